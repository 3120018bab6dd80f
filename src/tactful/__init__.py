"""Long-term memory for agents and chat bots that knows who is listening."""

from importlib import import_module
from typing import TYPE_CHECKING

from tactful.errors import Conflict, Error, Forbidden, InvalidInput, NotFound, Unavailable

if TYPE_CHECKING:
    from tactful.access.model import Limits
    from tactful.http.client import connect
    from tactful.jobs.importance import importance
    from tactful.maintenance import reembed, rekey
    from tactful.records import Hit, Memory, Receipt
    from tactful.store import Store, open
    from tactful.view import View

__all__ = [
    "Conflict",
    "Error",
    "Forbidden",
    "Hit",
    "InvalidInput",
    "Limits",
    "Memory",
    "NotFound",
    "Receipt",
    "Store",
    "Unavailable",
    "View",
    "connect",
    "importance",
    "open",
    "reembed",
    "rekey",
]

# Imported on first use, so that `tactful --help` need not wait for NumPy.
_MODULES = {
    "Hit": "records",
    "Limits": "access.model",
    "Memory": "records",
    "Receipt": "records",
    "Store": "store",
    "View": "view",
    "connect": "http.client",
    "importance": "jobs.importance",
    "open": "store",
    "reembed": "maintenance",
    "rekey": "maintenance",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'tactful' has no attribute {name!r}")
        return getattr(import_module(f"tactful.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
