"""Tactful inside other agents. Each adapter imports its host's package only when it is itself imported."""

from importlib.util import find_spec


def require(extra: str, package: str) -> None:
    if find_spec(package) is None:
        raise ModuleNotFoundError(f'This needs the `{extra}` extra: pip install ".[{extra}]"', name=package)
