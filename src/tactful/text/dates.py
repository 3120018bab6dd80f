"""Finds the days, weeks, months, seasons and years that English and Chinese text refers to."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time
from itertools import chain, islice
from typing import Literal

from tactful.errors import InvalidInput
from tactful.text.cues import ascii_words, fields, fold, has_chinese
from tactful.text.dates_calendar import BOOK, Days, Fields, is_relative, resolve

_FAMILIES = ("month", "weekday", "named", "unit", "season")
_TENSE_REACH = 80
_TRIGGER_REACH = 48
_LEAD_REACH = 24
# More than this many is a pasted table, whose every date would cost tens of microseconds.
_MOST_MATCHES = 2_000


@dataclass(frozen=True)
class Period:
    """From `start` up to, but not including, `end`."""

    start: datetime
    end: datetime
    span: tuple[int, int]
    """Character offsets of the expression."""
    relative: bool
    """Whether it depended on `now`."""
    is_feast: bool = False
    """It is a named day, such as Easter."""


@dataclass(frozen=True)
class _Mention:
    start: int
    end: int
    fields: Fields
    doubtful: bool
    """It could be a name, a verb or a quantity, and counts only as one end of a range."""


def find_periods(
    text: str,
    now: datetime,
    *,
    prefer: Literal["past", "future", "auto"] = "auto",
    in_plan: bool = False,
    bare_days: bool = False,
) -> list[Period]:
    """The periods that `text` names, in order, in the zone of `now`. Weeks start on Monday.

    `prefer` places a date with no year or a bare weekday; "auto" follows the sentence's tense, or
    else takes the nearest. With `bare_days`, "the 22nd" is a date whatever word leads up to it.
    `in_plan` adds such wording as "a week on Friday" and "中秋". What is read without it is part of
    the store's format, through `analysis.py`.
    """
    if now.tzinfo is None:
        raise InvalidInput("`now` has no time zone. Pass an aware datetime, such as datetime.now(UTC).")
    if prefer not in ("past", "future", "auto"):
        raise InvalidInput(f"prefer={prefer!r} is not known. Use 'past', 'future' or 'auto'.")
    folded = fold(text)
    mentions = _mentions(text, folded, in_plan=in_plan)
    periods: list[Period] = []
    while mentions:
        first = last = mentions.pop()
        lean = _tense(folded, first) if prefer == "auto" and _floats(first.fields) else prefer
        days = _range(folded, first, mentions[-1], now.date(), lean) if mentions else None
        if days:
            last = mentions.pop()
        elif (not first.doubtful or (bare_days and _is_bare_day(first))) and not _is_duration(folded, first):
            days = resolve(first.fields, now.date(), lean)
        if days:
            offset, days = _counted_from(folded, first.start, days)
            # "The Friday before 8 May" names no Friday of its own.
            while periods and periods[-1].span[1] > offset:
                periods.pop()
            unsure = in_plan and BOOK.pattern["unsure_in_plan"].match(folded, offset)
            if unsure and unsure.end() >= last.end:
                continue
            start, end = (datetime.combine(day, time.min, now.tzinfo) for day in days)
            relative = is_relative(first.fields | last.fields)
            is_feast = offset == first.start and not first.fields.keys().isdisjoint(("feast", "holiday"))
            periods.append(Period(start, end, (offset, last.end), relative, is_feast))
    return periods


def asks_when(query: str) -> bool:
    """Whether the answer to a question is a time."""
    folded = fold(query)
    return bool(
        BOOK.pattern["when"].search(folded)
        or (has_chinese(folded) and BOOK.pattern["when_zh"].search(folded))
    )


def mentions_time(text: str) -> bool:
    """Whether the text has any wording of time: a date, a time of day, a duration or a frequency."""
    folded = fold(text)
    words = ascii_words(folded)
    if not BOOK.words["time_words"].isdisjoint(words):
        return True
    if has_chinese(folded) and BOOK.pattern["time_zh"].search(folded):
        return True
    if (_has_digit(folded) or not BOOK.words["time_triggers"].isdisjoint(words)) and BOOK.pattern[
        "time"
    ].search(folded):
        return True
    return any(not mention.doubtful for mention in _mentions(text, folded))


def _has_digit(text: str) -> bool:
    return BOOK.pattern["digit"].search(text) is not None


def _matches(folded: str) -> Iterator[re.Match[str]]:
    """Each family of patterns runs only near its trigger words, and most turns have none."""
    triggers = BOOK.words["triggers"].intersection(ascii_words(folded))
    for family in _FAMILIES if triggers else ():
        if words := triggers & BOOK.words[family + "_triggers"]:
            start, end = min(map(folded.find, words)), max(map(folded.rfind, words))
            yield from BOOK.pattern[family + "_dates"].finditer(
                folded, start - _TRIGGER_REACH, end + 2 * _TRIGGER_REACH
            )
    if number := BOOK.pattern["number_trigger"].search(folded):
        yield from BOOK.pattern["number_dates"].finditer(folded, number.start() - _TRIGGER_REACH)
    if has_chinese(folded) and (unit := BOOK.pattern["trigger_zh"].search(folded)):
        yield from BOOK.pattern["dates_zh"].finditer(folded, unit.start() - _TRIGGER_REACH // 4)


def _mentions(text: str, folded: str, *, in_plan: bool = False) -> list[_Mention]:
    """The longest expression at each place, last first."""
    mentions: list[_Mention] = []
    done = 0
    of_plans = BOOK.pattern["plan_dates"].finditer(folded) if in_plan else ()
    matches = islice(chain(of_plans, _matches(folded)), _MOST_MATCHES)
    for match in sorted(matches, key=lambda match: (match.start(), -match.end())):
        if match.start() >= done:
            done = match.end()
            if not _leads("habit", folded, match.start()):
                found = fields(match)
                mentions.append(_Mention(*match.span(), found, _is_doubtful(text, match, found)))
    return mentions[::-1]


def _leads(section: str, folded: str, start: int) -> bool:
    return BOOK.pattern[section].search(folded, max(0, start - _LEAD_REACH), start) is not None


def _is_doubtful(text: str, match: re.Match[str], found: Fields) -> bool:
    folded = match.string
    if "end_only" in found:
        return True
    if "needs" in found:
        return not _leads("lead_" + ("year" if "year" in found else "day"), folded, match.start())
    month = found.get("month", "")
    if month not in BOOK.words["ambiguous_months"] or "year" in found or "year_shift" in found:
        return False
    if month in BOOK.words["verb_months"] and month in text[match.start() : match.end()]:
        if BOOK.pattern["after_verb"].match(folded, match.end()) and "day" not in found:
            return True
        if "day" in found and match[0].endswith(month) and " of " not in match[0]:
            return not _leads("lead_day", folded, match.start())
    return len(found) == 1 and not _leads("lead_month", folded, match.start())


def _is_bare_day(mention: _Mention) -> bool:
    return mention.fields.keys() - {"needs", "end_only"} == {"day"}


def _is_duration(folded: str, mention: _Mention) -> bool:
    """In the past tense "in two days" says how long, not when."""
    return "hence" in mention.fields and _tense(folded, mention) == "past"


def _counted_from(folded: str, start: int, days: Days) -> tuple[int, Days]:
    """The start and the days of a whole phrase such as "two days before" that leads up to a day."""
    if (days[1] - days[0]).days == 1 and folded.endswith(("before ", "after ", "of ", "from "), 0, start):
        lead = BOOK.pattern["lead_anchor"].search(folded, max(0, start - _TRIGGER_REACH), start)
        if lead and (moved := resolve(fields(lead), days[0], "nearest")):
            return lead.start(), moved
    return start, days


def _floats(found: Fields) -> bool:
    """Whether tense could move it: finding the tense costs more than all the rest."""
    if not found.keys().isdisjoint(("year", "year_shift", "near", "count")):
        return False
    return "shift" not in found or found["shift"] in ("this", "这", "本")


def _tense(folded: str, mention: _Mention) -> str:
    """That of the nearest cue before the mention in its sentence, or else of the first one after."""
    stops = BOOK.pattern["sentence_stop"]
    before = stops.split(folded[max(0, mention.start - _TENSE_REACH) : mention.start])[-1]
    after = stops.split(folded[mention.end : mention.end + _TENSE_REACH], 1)[0]
    if has_chinese(before + after):
        if _leads("moved_to_zh", folded, mention.start):
            return "future"
        cue = BOOK.pattern["tense_zh"].search(after) or BOOK.pattern["tense_zh"].search(before)
    else:
        cues = list(BOOK.pattern["tense"].finditer(before))
        cue = cues[-1] if cues else BOOK.pattern["tense"].search(after)
    return (cue and cue.lastgroup) or "nearest"


def _range(folded: str, first: _Mention, last: _Mention, today: date, lean: str) -> Days | None:
    """Two mentions as one period, each lending the other the year or month that it leaves out."""
    link = BOOK.pattern["range_link"].fullmatch(folded, first.end, last.start)
    if not link or "end_only" in first.fields:
        return None
    between = _leads("lead_range", folded, first.start) or folded.startswith("之间", last.end)
    if not between and (link.lastgroup == "and" or (first.doubtful and last.doubtful)):
        return None
    borrowed = (
        is_relative(first.fields)
        and "month" in first.fields
        and len(first.fields.keys() - {"day", "part"}) == 1
    )
    if borrowed and not is_relative(last.fields):
        closing = resolve(last.fields, today, lean)
        opening = closing and resolve(first.fields, closing[0], "past")
    else:
        opening = resolve(first.fields, today, lean)
        floating = not last.fields.keys() - {
            "month",
            "day",
            "weekday",
            "part",
            "season",
            "end_only",
            "holiday",
            "feast",
            "feast_day",
        }
        closing = opening and resolve(last.fields, opening[0] if floating else today, "future")
    return (opening[0], closing[1]) if opening and closing and opening[0] < closing[1] else None
