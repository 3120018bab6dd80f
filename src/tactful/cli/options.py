"""Options that several commands take, and how their values are spelled."""

import json
import re
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any, BinaryIO, TypeVar

import click

from tactful.errors import InvalidInput

F = TypeVar("F", bound=Callable[..., Any])

_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_MAX_INPUT_BYTES = 2**28


def duration(text: str) -> timedelta:
    """Such as 90, 45m, 12h, 30d or 2w."""
    if not (found := re.fullmatch(r"(\d{1,8}(?:\.\d+)?)([smhdw]?)", text)):
        raise ValueError("give a duration such as 90s, 45m, 12h, 30d or 2w")
    return timedelta(seconds=float(found[1]) * _UNITS[found[2]])


def when(text: str) -> datetime:
    """An ISO date or time, in the store's zone unless it names one; or a duration ago."""
    from tactful import settings

    try:
        if re.fullmatch(r"[\d.]+[smhdw]", text):
            return datetime.now().astimezone() - duration(text)
        moment = datetime.fromisoformat(text)
        if moment.tzinfo:
            return moment
        zone = settings.load({"db": ":memory:", "space": "any"}).timezone
        return moment.replace(tzinfo=zone).astimezone(zone)
    except InvalidInput as error:
        raise ValueError(str(error)) from None
    except (ValueError, OverflowError):
        raise ValueError(
            "give a time such as 2026-03-01, 2026-03-01T09:30+08:00, or 30d for 30 days ago"
        ) from None


def json_object(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"give a JSON object ({error})") from None


def read_text(file: BinaryIO) -> str:
    name = getattr(file, "name", "the input")
    if len(data := file.read(_MAX_INPUT_BYTES + 1)) > _MAX_INPUT_BYTES:
        raise InvalidInput(f"{name} is over the limit of 256 MB.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidInput(f"{name} is not UTF-8 (byte {error.start}). Save it as UTF-8.") from None


def read_messages(file: BinaryIO) -> Any:
    """A JSON array of messages, which may be wrapped as {"messages": [...]}."""
    try:
        messages = json.loads(read_text(file), strict=False)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(
            f"The input is not one JSON value ({error}). For JSON Lines, use `tactful import`."
        ) from None
    return messages.get("messages", [messages]) if isinstance(messages, dict) else messages


def several(*options: Callable[[F], F]) -> Callable[[F], F]:
    def add(handler: F) -> F:
        for option in reversed(options):
            handler = option(handler)
        return handler

    return add


reach = click.option(
    "--reach", metavar="here|wide|own|auto", help="Which of your own memories come into the room."
)
metadata = click.option("--metadata", type=json_object, metavar="JSON")
tags = click.option("--tag", "tags", multiple=True, help="May be repeated.")
place = several(
    click.option("--session"), click.option("--agent"), click.option("--scene", metavar="chat|working")
)
sensitivity = click.option("--sensitivity", metavar="normal|private|secret")

filters = several(
    click.option("--kind", "kinds", multiple=True, help="Any of these kinds; may be repeated."),
    tags,
    click.option("--scope", metavar="private|room|shared|global"),
    click.option("--made-in", "rooms", multiple=True, metavar="ROOM", help="Any of these; may be repeated."),
    sensitivity,
    click.option("--speaker"),
    place,
    click.option("--since", type=when, help="A date, a time, or a duration ago such as 30d."),
    click.option("--until", type=when),
    click.option("--as-of", type=when, help="What was known and current then."),
    click.option("--min-importance", type=float),
    click.option("--max-importance", type=float),
    metadata,
    click.option("--archived", is_flag=True, default=None, help="Look in the archive."),
    reach,
)
