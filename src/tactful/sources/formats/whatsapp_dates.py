"""The date and time that start a WhatsApp line, in the layout of the phone's locale."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, time
from itertools import pairwise

from tactful.errors import InvalidInput

DATE_ORDERS = ("dmy", "mdy", "ymd")
INVISIBLE = re.compile("[\u200e\u200f\u061c\u202a-\u202e\u2066-\u2069\ufeff]")

_MORNING = r"a\.?\s?m\.?|vorm\.|上午|凌晨|清晨|早上|午前|오전|ص"
_AFTERNOON = r"p\.?\s?m\.?|nachm\.|下午|中午|傍晚|晚上|午後|오후|م"
_HALF = f"{_MORNING}|{_AFTERNOON}"
_DATE = r"(?P<a>\d{1,4})[./年-]\s?(?P<b>\d\d?)[./月-]\s?(?P<c>\d{1,4})[.日]?"
_TIME = (
    rf"(?:(?P<before>{_HALF})\s?)?(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d))?"
    rf"(?:\s?(?P<after>{_HALF}))?"
)
_GAP = r"(?P<comma>[,،，])?\s{1,2}(?:(?:klo|kl\.|à|às|um|at)\s)?"
_LAYOUTS = {
    name: re.compile(pattern, re.IGNORECASE)
    for name, pattern in {
        "ios": rf"\s*\[{_DATE}{_GAP}{_TIME}\]\s?",
        "android": rf"\s*{_DATE}{_GAP}{_TIME}\s[-–]\s?",
        "web": rf"\s*\[{_TIME}{_GAP}{_DATE}\]\s?",
        "old": rf"{_DATE}{_GAP}{_TIME}:\s",
    }.items()
}
_IS_MORNING = re.compile(_MORNING, re.IGNORECASE)

Fields = tuple[int, int, int]


@dataclass(frozen=True, slots=True)
class Header:
    layout: str
    fields: Fields
    """The date's numbers, in the order written."""
    clock: time | None
    has_comma: bool
    rest: str


def parse_header(line: str, like: Header | None = None) -> Header | None:
    """The line's header, if it has one in the layout of `like`, comma included; by default, in any."""
    visible = INVISIBLE.sub("", line)
    for name in [like.layout] if like else _LAYOUTS:
        match = _LAYOUTS[name].match(visible)
        if match and (like is None or like.has_comma == bool(match["comma"])):
            # The marks after the header stay: on iOS they set notices apart from messages.
            end = match.end()
            for mark in INVISIBLE.finditer(line):
                end += mark.start() < end
            return Header(
                name,
                (int(match["a"]), int(match["b"]), int(match["c"])),
                _clock(match),
                bool(match["comma"]),
                line[end:],
            )
    return None


def to_date(fields: Fields, order: str) -> date | None:
    year, month, day = (fields[order.index(letter)] for letter in "ymd")
    # Thai phones count years from the Buddhist era.
    year += 2000 if year < 100 else -543 if year > 2500 else 0
    try:
        return date(year, month, day) if year >= 1970 else None
    except ValueError:
        return None


def decide_order(dates: Sequence[Fields], stated: str | None) -> str:
    """The one order in which the dates exist, else the stated one, else the one that runs forward."""
    readings = {order: [to_date(fields, order) for fields in dates] for order in DATE_ORDERS}
    fewest = min(days.count(None) for days in readings.values())
    possible = {order: days for order, days in readings.items() if days.count(None) == fewest}
    if stated in possible:
        return stated
    forward = {order: days for order, days in possible.items() if _runs_forward(days)}
    # Nearly any two-digit date also reads year first, which few phones write. That needs evidence.
    for choice in (forward, possible):
        if len(choice) > 1:
            choice.pop("ymd", None)
    first, *others = choice = forward or possible
    if all(choice[other] == choice[first] for other in others):
        return first
    example = next(fields for fields in dates if to_date(fields, "dmy") != to_date(fields, "mdy"))
    raise InvalidInput(
        f"Its dates, such as {'/'.join(f'{n:02}' for n in example)}, could be day first or month first. "
        "Say which with --date-order dmy or --date-order mdy.",
        code="ambiguous_dates",
    )


def _runs_forward(days: list[date | None]) -> bool:
    return all(earlier <= later for earlier, later in pairwise(filter(None, days)))


def _clock(match: re.Match[str]) -> time | None:
    hour, half = int(match["hour"]), match["before"] or match["after"]
    if half and hour <= 12:
        is_morning = _IS_MORNING.fullmatch(half) or (half, hour) in (("中午", 11), ("晚上", 12))
        hour = hour % 12 + (0 if is_morning else 12)
    try:
        return time(hour, int(match["minute"]), int(match["second"] or 0))
    except ValueError:
        return None
