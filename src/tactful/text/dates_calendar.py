"""Turns the fields of a date expression, in either language, into days of the calendar."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, timedelta

from tactful.text.cues import Phrasebook

BOOK = Phrasebook("dates.txt")
_MOVABLE = Phrasebook("dates_movable.txt")

Days = tuple[date, date]
"""The first day, and the day after the last."""
Fields = dict[str, str]

_DAY = timedelta(days=1)
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12, "decade": 120}
_DAYS_IN = {"day": 1, "week": 7, "weekend": 7, "fortnight": 14}
_WITHIN_A_YEAR = frozenset({"month", "season", "quarter", "half", "holiday", "feast"})


def number(text: str) -> int:
    """The value of digits, or of English or Chinese number words below a thousand."""
    if text.isascii() and text.isdigit():
        return int(text)
    values = BOOK.table["numbers"]
    if text.isascii():
        return sum(int(values[word]) for word in text.replace("-", " ").split())
    digits = [int(values[character]) for character in text]
    if max(digits) < 10:
        return int("".join(map(str, digits)))
    total = pending = 0
    for digit in digits:
        total, pending = (total, digit) if digit < 10 else (total + (pending or 1) * digit, 0)
    return total + pending


def is_relative(fields: Fields) -> bool:
    return "year" not in fields and "decade" not in fields


def resolve(fields: Fields, today: date, lean: str) -> Days | None:
    """The days meant, or None for a date that no calendar has. `lean` is past, future or nearest."""
    try:
        if not _WITHIN_A_YEAR.isdisjoint(fields):
            return _in_some_year(fields, today, lean)
        if "weeks" in fields:  # "A week on Friday"
            weeks = number(fields.get("count", "1")) * (2 if fields["weeks"] == "fortnight" else 1)
            return _days(_moved(_whole(fields, today, "future")[0], "week", weeks))
        return _narrow(_whole(fields, today, lean), fields)
    except (ValueError, OverflowError):
        return None


def _meaning(table: str, fields: Fields, name: str | None = None) -> str:
    return BOOK.table[table]["_".join(fields[name or table].replace("'", "").split())]


def _months(year: int, month: int, count: int = 1) -> Days:
    start, end = divmod(year * 12 + month - 1, 12), divmod(year * 12 + month - 1 + count, 12)
    return date(start[0], start[1] + 1, 1), date(end[0], end[1] + 1, 1)


def _days(first: date, count: int = 1) -> Days:
    return first, first + count * _DAY


def _moved(today: date, unit: str, steps: int) -> date:
    if unit in _DAYS_IN:
        return today + steps * _DAYS_IN[unit] * _DAY
    start, end = _months(today.year, today.month + steps * _MONTHS_IN[unit])
    return min(start + (today.day - 1) * _DAY, end - _DAY)


def _around(day: date, unit: str) -> Days:
    """The calendar unit that holds a day."""
    if unit == "day":
        return _days(day)
    if unit == "weekend":
        return _days(day + (5 - day.weekday()) * _DAY, 2)
    if unit in _DAYS_IN:
        return _days(day - day.weekday() * _DAY, 7)
    size = min(_MONTHS_IN[unit], 12)
    return _months(day.year, day.month - (day.month - 1) % size, size)


def _choose(
    make: Callable[[int], Days], steps: Iterable[int], fields: Fields, today: date, lean: str
) -> Days:
    """The occurrence of a recurring period that "last", "next" or the lean picks out."""
    options = []
    for step in steps:
        with suppress(ValueError):
            options.append(make(step))
    shift = int(_meaning("shift", fields)) if "shift" in fields else 0
    if shift < 0:
        return max(days for days in options if days[1] <= today)
    if shift > 0:
        return min(days for days in options if days[0] > today)
    if lean == "past":
        return max(days for days in options if days[0] <= today)
    if lean == "future":
        return min(days for days in options if days[1] > today)
    return min(options, key=lambda days: max(days[0] - today, today - days[1] + _DAY))


def _year(fields: Fields, today: date) -> int | None:
    if "year_shift" in fields:
        return today.year + int(_meaning("shift", fields, "year_shift"))
    if "year" not in fields:
        return None
    year = number(fields["year"])
    return year if len(fields["year"]) > 2 else year + (2000 if year < 70 else 1900)


def _in_some_year(fields: Fields, today: date, lean: str) -> Days:
    def make(year: int) -> Days:
        return _narrow(_in_year(fields, year), fields)

    year = _year(fields, today)
    if year is not None:
        return make(year)
    if fields.get("shift") == "this" and lean == "nearest":
        lean = "future" if fields.get("season") == "winter" else lean
        if lean == "nearest":
            return make(today.year)
    reach = 8 if fields.get("day") in ("29", "二十九") else 2
    return _choose(make, range(today.year - reach, today.year + reach + 1), fields, today, lean)


def _feast(fields: Fields, year: int) -> Days:
    day, *span = _meaning("feast", fields).split(",")
    if column := _MOVABLE.table["columns"].get(day):
        if str(year) not in _MOVABLE.table["years"]:
            raise ValueError(year)
        day = _MOVABLE.table["years"][str(year)].split(",")[int(column)]
    offset, *count = map(int, span or ["0"])
    offset += number(fields.get("feast_day", "1")) - 1
    return _days(date(year, *map(int, day.split("-"))) + offset * _DAY, *count)


def _in_year(fields: Fields, year: int) -> Days:
    if "feast" in fields:
        return _feast(fields, year)
    if "holiday" in fields:
        month, day = map(int, _meaning("holiday", fields).split("-"))
        return _days(date(year, month, day))
    if "season" in fields:
        return _months(year, int(_meaning("season", fields)), 3)
    if "quarter" in fields:
        return _months(
            year, (_ordinal(fields["quarter"]) - 1) % 4 * 3 + 1 if fields["quarter"] != "last" else 10, 3
        )
    if "half" in fields:
        return _months(year, 1 if fields["half"] in ("1", "上") else 7, 6)
    name = fields["month"]
    month = int(BOOK.table["month"][name[:3]]) if name[:3] in BOOK.table["month"] else number(name)
    if not 1 <= month <= 12:
        raise ValueError(name)
    return _months(year, month)


def _ordinal(text: str) -> int:
    return -1 if text in ("last", "final", "最后一") else number(text)


def _whole(fields: Fields, today: date, lean: str) -> Days:
    """The period that the expression names, before any day or part of it is picked."""
    year = _year(fields, today)
    if year is not None:
        return _months(year, 1, 12)
    if "decade" in fields:
        return _months(_year({"year": fields["decade"]}, today) or 0, 1, 120)
    if "near" in fields:
        first, _, count = _meaning("near", fields).partition("+")
        return _days(today + int(first) * _DAY, int(count or 1))
    if "unit" in fields:
        return _by_unit(fields, today, lean)
    if "weekday" in fields:
        monday = _around(today, "week")[0] + int(_meaning("weekday", fields)) * _DAY
        lean = "future" if "shift" in fields and lean == "nearest" else lean
        after = today + _DAY * (fields.get("shift") == "next")  # Nobody calls tomorrow "next Thursday".
        return _choose(lambda weeks: _days(monday + weeks * 7 * _DAY), (-1, 0, 1, 2), fields, after, lean)
    return _choose(
        lambda step: _narrow(_months(today.year, today.month + step), fields), range(-2, 3), {}, today, lean
    )


def _by_unit(fields: Fields, today: date, lean: str) -> Days:
    unit = _meaning("unit", fields)
    if fields.keys().isdisjoint(("count", "window", "and_half")):
        steps = int(_meaning("shift", fields)) if "shift" in fields else 0
        if unit == "weekend" and steps == 0 and lean == "past" and today.weekday() < 5:
            steps = -1
        return _around(_moved(today, unit, steps), unit)
    unit, fewest, most = _amount(fields, unit)
    if "window" in fields:
        if int(_meaning("shift", fields, "window")) > 0:
            return today, _moved(today, unit, most) + _DAY
        return _moved(today, unit, -most), today + _DAY
    first, last = (-most, -fewest) if "ago" in fields else (fewest, most)
    return _around(_moved(today, unit, first), unit)[0], _around(_moved(today, unit, last), unit)[1]


def _amount(fields: Fields, unit: str) -> tuple[str, int, int]:
    """A unit, and the fewest and most of it that "three", "a few" or "one and a half" may mean."""
    count = fields.get("count", "1")
    vague = BOOK.table["vague_counts"].get(count)
    fewest, most = map(int, vague.split("-")) if vague else (number(count),) * 2
    if "and_half" not in fields:
        return unit, fewest, most
    unit, size = {"year": ("month", 12), "month": ("day", 30), "week": ("day", 7)}.get(unit, (unit, 1))
    whole = fewest if "count" in fields else 0
    return unit, whole * size + size // 2, whole * size + size // 2


def length(fields: Fields) -> tuple[int, int]:
    """The fewest and the most days that an amount of time may be."""
    unit, fewest, most = _amount(fields, _meaning("unit", fields))
    if unit in _DAYS_IN:
        return fewest * _DAYS_IN[unit], most * _DAYS_IN[unit]
    return fewest * _MONTHS_IN[unit] * 30 - 2, most * _MONTHS_IN[unit] * 31


def _narrow(days: Days, fields: Fields) -> Days:
    """The day, week or part of a period that the expression picks."""
    start, end = days
    if "day" in fields:
        first = start.replace(day=number(fields["day"]))
        last = start.replace(day=number(fields.get("last_day", fields["day"])))
        return first, max(first, last) + _DAY
    if "nth" in fields:
        return _nth(days, _ordinal(fields["nth"]), _meaning("nth_of", fields))
    if "weekday" in fields and "unit" in fields:
        return _days(start + int(_meaning("weekday", fields)) * _DAY)
    if "part" in fields and end - start > 2 * _DAY:
        return _part(days, *map(int, _meaning("part", fields).split("/")))
    return days


def _nth(days: Days, nth: int, what: str) -> Days:
    start, end = days
    if what in ("week", "day"):
        size = _DAYS_IN[what]
        first = end - size * _DAY if nth < 0 else start + (nth - 1) * size * _DAY
    else:
        size, weekday = (2, 5) if what == "weekend" else (1, int(what))
        week = end - 7 * _DAY if nth < 0 else start + (nth - 1) * 7 * _DAY
        first = week + (weekday - week.weekday()) % 7 * _DAY
    if not start <= first < end:
        raise ValueError(nth)
    return first, first + size * _DAY if what == "weekend" else min(first + size * _DAY, end)


def _part(days: Days, which: int, parts: int) -> Days:
    start, end = days
    length = (end - start).days
    months = round(length / 30.4)
    if months >= parts:
        size = months // parts
        return _months(start.year, start.month + (which - 1) * size, size)
    size = (30 if months == 1 else length) // parts
    return start + (which - 1) * size * _DAY, end if which == parts else start + which * size * _DAY
