"""What callers may pass, and its limits. Python, the CLI and HTTP all validate against these types."""

import json
import re
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import cache, wraps
from typing import Annotated, Any, Literal, NotRequired, ParamSpec, TypeVar
from uuid import UUID

import pydantic
from pydantic import AfterValidator, AwareDatetime, BeforeValidator, ConfigDict, Field, with_config
from typing_extensions import TypedDict

from tactful import forks
from tactful.errors import InvalidInput
from tactful.records import Kind, Scene, Scope, Sensitivity

MAX_TEXT_BYTES = 2**20
MAX_ITEMS = 10_000
MAX_CALL_CHARS = 200_000_000
MAX_NAME = 256
MAX_TITLE = 1_000
MAX_TAGS = 100
MAX_MEMBERS = 100_000
MAX_METADATA_BYTES = 2**16
MAX_METADATA_DEPTH = 16

_SURROGATE = re.compile("[\ud800-\udfff]")
_CONTROL = re.compile("[\x00-\x1f\x7f]")


def clean(text: str) -> str:
    """The text with U+FFFD for each lone surrogate, which no encoding can hold."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def bounded(text: Any) -> Any:
    if not isinstance(text, str):
        return text
    if len(text) > MAX_TEXT_BYTES or len((text := clean(text)).encode()) > MAX_TEXT_BYTES:
        raise ValueError(f"is over the limit of 1 MB ({MAX_TEXT_BYTES:,} bytes); split it")
    return text


def _not_blank(text: str) -> str:
    if not text or text.isspace():
        raise ValueError("is empty")
    return text


def _printable(name: str) -> str:
    if _CONTROL.search(name):
        raise ValueError("has a control character")
    return _not_blank(name)


def _sane_year(moment: datetime) -> datetime:
    if not 100 <= moment.year <= 9000:
        raise ValueError("must be in the years 100 to 9000")
    return moment


def _check_shape(value: Any, depth: int, budget: list[int]) -> None:
    budget[0] -= 1 + len(value) if isinstance(value, str) else 1
    if budget[0] < 0:
        raise ValueError(f"is over the limit of {MAX_METADATA_BYTES:,} bytes")
    if not isinstance(value, dict | list | tuple):
        return
    if depth > MAX_METADATA_DEPTH:
        raise ValueError(f"is nested deeper than the limit of {MAX_METADATA_DEPTH}")
    if isinstance(value, dict) and not all(isinstance(key, str) for key in value):
        raise ValueError("has a key that is not a string")
    for item in (*value, *value.values()) if isinstance(value, dict) else value:
        _check_shape(item, depth + 1, budget)


def _json_object(value: Any) -> Any:
    _check_shape(value, 1, [MAX_METADATA_BYTES])
    try:
        encoded = clean(json.dumps(value, allow_nan=False, ensure_ascii=False, separators=(",", ":")))
    except TypeError as error:
        raise ValueError(f"is not JSON: {error}") from None
    except ValueError:
        raise ValueError("has NaN or infinity, which JSON cannot hold") from None
    if len(encoded.encode()) > MAX_METADATA_BYTES:
        raise ValueError(f"is over the limit of {MAX_METADATA_BYTES:,} bytes")
    return json.loads(encoded)


def _modest(items: Any) -> Any:
    """Refuse a batch whose texts are too much together, before any of them is read."""
    if isinstance(items, list | tuple) and len(items) <= MAX_ITEMS:
        texts = (one.get("text") or one.get("content") for one in items if isinstance(one, dict))
        if sum(len(text) for text in texts if isinstance(text, str)) > MAX_CALL_CHARS:
            raise ValueError(f"is over the limit of {MAX_CALL_CHARS:,} characters in one call; split it")
    return items


def _not_just_digits(value: Any) -> Any:
    """Pydantic would read "2026" or 20260102 as seconds since 1970."""
    small = isinstance(value, int | float) and abs(value) < 10**8
    if small or (isinstance(value, str) and re.fullmatch(r"[-+]?[\d.]+", value)):
        raise ValueError("must be a time with a zone, such as 2026-01-02T09:30:00+08:00")
    return value


def _seconds(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a duration, or a number of seconds")
    return float(value) if isinstance(value, str) and re.fullmatch(r"\d+(\.\d+)?", value) else value


def as_text(id: Any) -> Any:
    """Platforms number their messages."""
    return str(id) if isinstance(id, int | UUID) and not isinstance(id, bool) else id


Text = Annotated[str, Field(strict=True), BeforeValidator(bounded), AfterValidator(_not_blank)]
Title = Annotated[str, Field(strict=True, max_length=MAX_TITLE), BeforeValidator(bounded)]
Name = Annotated[str, Field(strict=True, min_length=1, max_length=MAX_NAME), AfterValidator(_printable)]
Names = Annotated[list[Name], Field(max_length=MAX_MEMBERS)]
Id = Annotated[str, Field(strict=True)]
Ids = Annotated[list[Id], Field(max_length=MAX_ITEMS)]
MessageId = Annotated[Name, BeforeValidator(as_text, json_schema_input_type=str | int)]
MessageIds = Annotated[list[MessageId], Field(max_length=MAX_ITEMS)]
Kinds = Annotated[list[Kind], Field(max_length=MAX_ITEMS)]
Tags = Annotated[list[Name], Field(max_length=MAX_TAGS)]
When = Annotated[AwareDatetime, AfterValidator(_sane_year), BeforeValidator(_not_just_digits)]
Duration = Annotated[timedelta, Field(gt=timedelta(0), le=timedelta(days=365_000)), BeforeValidator(_seconds)]
"""A timedelta, or a number of seconds."""
Fraction = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]
Signed = Annotated[float, Field(ge=-1, le=1, allow_inf_nan=False)]
Weight = Annotated[float, Field(ge=0, le=1000, allow_inf_nan=False)]
Count = Annotated[int, Field(ge=1, le=MAX_ITEMS)]
Metadata = Annotated[dict[str, Any], BeforeValidator(_json_object)]
NoteScope = Literal["private", "room", "global"]

closed = with_config(ConfigDict(extra="forbid"))


@closed
class Message(TypedDict):
    """An OpenAI-style message. The fields from `display_name` to `mentions` are Tactful's own."""

    role: Literal["user", "assistant", "system", "developer", "tool", "function"]
    content: NotRequired[str | Annotated[list[str | dict[str, Any]], Field(max_length=MAX_ITEMS)] | None]
    name: NotRequired[Name | None]
    display_name: NotRequired[Name | None]
    at: NotRequired[When | None]
    sensitivity: NotRequired[Sensitivity | None]
    metadata: NotRequired[Metadata | None]
    id: NotRequired[Annotated[Any, Field(description="The platform's id: a string or a whole number.")]]
    reply_to: NotRequired[MessageId | None]
    mentions: NotRequired[Annotated[list[Name], Field(max_length=MAX_ITEMS)] | None]
    # What OpenAI-compatible APIs put beside the content. Of these, only a transcript in `audio` is stored.
    annotations: NotRequired[Any]
    audio: NotRequired[Any]
    function_call: NotRequired[Any]
    phase: NotRequired[Any]
    reasoning: NotRequired[Any]
    reasoning_content: NotRequired[Any]
    refusal: NotRequired[Any]
    status: NotRequired[Any]
    tool_call_id: NotRequired[Any]
    tool_calls: NotRequired[Any]
    type: NotRequired[Any]


@closed
class NoteFields(TypedDict, total=False):
    """What a note may carry beside its text."""

    kind: Kind | None
    title: Title | None
    key: Name | None
    scope: NoteScope | None
    sensitivity: Sensitivity | None
    at: When | None
    ttl: Duration | None
    importance: Fraction | None
    confidence: Fraction | None
    valence: Signed | None
    tags: Tags | None
    keywords: Tags | None
    metadata: Metadata | None
    session: Name | None
    agent: Name | None
    scene: Scene | None


@closed
class Note(NoteFields):
    text: Text


@closed
class Edits(TypedDict, total=False):
    """What `update` may change. `ttl=None` or `expires_at=None` removes the expiry."""

    text: Text
    title: Title | None
    kind: Kind
    tags: Tags
    metadata: Metadata
    importance: Fraction
    confidence: Fraction
    valence: Signed
    ttl: Duration | None
    expires_at: When | None
    sensitivity: Sensitivity
    scope: NoteScope
    archived: bool


@closed
class Filters(TypedDict, total=False):
    """The filters of `list` and `recall`. All must hold, and an empty list matches nothing."""

    kinds: Kinds | None
    tags: Tags | None
    scope: Scope | None
    rooms: Annotated[list[Name], Field(max_length=MAX_ITEMS)] | None
    sensitivity: Sensitivity | None
    speaker: Name | None
    session: Name | None
    agent: Name | None
    scene: Scene | None
    since: When | None
    until: When | None
    min_importance: Fraction | None
    max_importance: Fraction | None
    metadata: Metadata | None
    as_of: When | None
    archived: bool | None
    exclude_session: Name | None
    exclude_since: When | None
    """With `exclude_session`, leaves out only what dates from this time on."""


@closed
class Weights(TypedDict, total=False):
    """How much each kind of evidence counts in a recall."""

    semantic: Weight
    keyword: Weight
    recency: Weight
    importance: Weight
    frequency: Weight


Messages = Annotated[list[Message], Field(max_length=MAX_ITEMS), BeforeValidator(_modest)]
Notes = Annotated[list[Note], Field(max_length=MAX_ITEMS), BeforeValidator(_modest)]

P = ParamSpec("P")
R = TypeVar("R")


def checked(function: Callable[P, R]) -> Callable[P, R]:
    """Validate a function's arguments against its annotations, raising `InvalidInput`."""
    # Built on first use, since a command needs few of them and starts sooner without the rest.
    validated = cache(lambda: pydantic.validate_call(function))
    positional = function.__code__.co_varnames[: function.__code__.co_argcount]

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            with forks.working():
                return validated()(*args, **kwargs)
        except pydantic.ValidationError as error:
            raise invalid(error, positional) from None

    return call


def invalid(error: pydantic.ValidationError, positional: Sequence[str] = ()) -> InvalidInput:
    """Name the fields at fault and why, never their values: errors reach logs."""
    problems = []
    faults = error.errors(include_input=False, include_url=False)
    # Where either of two types would do, the faults of the one that was given say most.
    telling = [one for one in faults if not (one["type"].endswith("_type") and _ends_in_branch(one["loc"]))]
    for found in (telling or faults)[:3]:
        place = [step for step in found["loc"] if not _ends_in_branch([step])]
        if place and isinstance(place[0], int) and place[0] < len(positional):
            place[0] = positional[place[0]]
        why = _REASONS.get(found["type"]) or found["msg"].removeprefix("Value error, ")
        problems.append(f"{'.'.join(map(str, place))[:200]}: {why}" if place else why)
    return InvalidInput(clean("; ".join(problems)) + ".")


def _ends_in_branch(place: Sequence[int | str]) -> bool:
    """Pydantic names each branch of a union after its validators, which mean nothing to the caller."""
    return bool(place) and str(place[-1]).startswith(("function-before[", "function-after["))


_REASONS = {
    "extra_forbidden": "unknown name",
    "unexpected_keyword_argument": "unknown name",
    "timezone_aware": "is a naive datetime; give it a timezone, such as UTC",
    "finite_number": "must be a finite number, not NaN or infinity",
}
