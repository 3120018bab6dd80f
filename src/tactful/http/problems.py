"""Errors as problem+json."""

import logging
import traceback
from http import HTTPStatus

from pydantic_core import to_json
from starlette.responses import Response

from tactful.errors import Conflict, Error, Forbidden, InvalidInput, NotFound, Unavailable
from tactful.inputs import clean

log = logging.getLogger("tactful.server")

MEDIA_TYPE = "application/problem+json"

_BY_CLASS = {InvalidInput: 422, NotFound: 404, Forbidden: 403, Conflict: 409, Unavailable: 503}
_BY_CODE = {
    "token_required": 401,
    "invalid_token": 401,
    "method_not_allowed": 405,
    "body_too_large": 413,
    "host_not_allowed": 421,
    "rate_limited": 429,
    "timed_out": 504,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}


def status_of(error: Error) -> int:
    by_class = (status for kind, status in _BY_CLASS.items() if isinstance(error, kind))
    return _BY_CODE.get(error.code) or next(by_class, 500)


def body(error: Error, status: int | None = None) -> bytes:
    status = status or status_of(error)
    title = HTTPStatus(status).phrase
    return to_json({"title": title, "status": status, "code": error.code, "detail": clean(str(error))})


def response(error: Error) -> Response:
    status = status_of(error)
    return Response(body(error), status, _HEADERS.get(status), MEDIA_TYPE)


def unexpected(error: Exception) -> Error:
    """Log where a bug struck, without its message, which may hold stored text."""
    log.error("%s at\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)).rstrip())
    return Error("Tactful failed on this request. The server's log says where.", code="internal_error")
