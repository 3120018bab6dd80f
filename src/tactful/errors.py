"""Every error that Tactful raises.

Error
├── NotFound       missing, or hidden from this view: the two look the same
├── Forbidden      visible, but this person may not do that
├── Conflict       contradicts what is already stored
├── InvalidInput   the caller's mistake
└── Unavailable    the database, a model or an endpoint failed; trying again may work
"""


class Error(Exception):
    """The base class. `code` is stable, so programs may match on it."""

    code = "error"

    def __init__(self, message: str, *, code: str | None = None) -> None:
        super().__init__(message)
        if code is not None:
            self.code = code


class NotFound(Error):
    code = "not_found"


class Forbidden(Error):
    code = "forbidden"


class Conflict(Error):
    code = "conflict"


class InvalidInput(Error):
    code = "invalid_input"


class Unavailable(Error):
    code = "unavailable"
