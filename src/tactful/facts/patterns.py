"""Habits: the topics that the asker raises on one weekday, or at one time of day, more than chance would."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, tzinfo
from typing import NamedTuple

import numpy as np

from tactful import units
from tactful.engine.reader import Reader
from tactful.index import selection
from tactful.jobs.tasks import in_own_voice, teaches
from tactful.storage.rows import Row
from tactful.storage.scans import Depth
from tactful.text.analysis import keywords
from tactful.text.terms import has_han, word_terms

_LATEST = 3_000
_READ_CHARS = 400
_LEAST_DAYS = 4
_LEAST_SHARE = 0.6
_FALSE_ALARMS = 0.01
"""The chance of reporting any habit where there is none."""
_TOPIC_WORDS = 3
_MOST_EVIDENCE = 20

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_PARTS = ("night", "morning", "afternoon", "evening")
_ENGLISH = {day: f"on {day}s" for day in _WEEKDAYS} | {part: f"in the {part}" for part in _PARTS}
_CHINESE = dict(
    zip(_ENGLISH, (*(f"周{day}" for day in "一二三四五六日"), "凌晨", "上午", "下午", "晚上"), strict=True)
)


@dataclass(frozen=True, slots=True)
class Pattern:
    text: str
    """Such as "asks about sales reports on Mondays"."""
    topic: str
    when: str
    """A weekday, or night, morning, afternoon or evening, in the zone that each turn was said in."""
    confidence: float
    """The estimated chance that the next day on which the topic comes up fits."""
    days: int
    """The days that fit."""
    evidence: list[str]
    """The ids of the latest turns that fit."""


class _Said(NamedTuple):
    row: Row
    day: date
    slots: tuple[str, str]
    words: dict[tuple[int, ...], str]
    """Its telling words, by their stems."""


def patterns(reader: Reader) -> list[Pattern]:
    turns = _own_turns(reader)
    found: list[tuple[Pattern, set[int]]] = []
    for when, mentions, days in _habits(turns):
        fitting = [one for one in mentions if when in one.slots]
        ids = {one.row.id for one in fitting}
        if not any(known.when == when and 2 * len(ids & theirs) > len(ids) for known, theirs in found):
            found.append((_pattern(when, fitting, days, turns), ids))
    reader.shown += {units.parse_id(id) for pattern, _ in found for id in pattern.evidence}
    return [pattern for pattern, _ in found]


def _own_turns(reader: Reader) -> list[_Said]:
    snapshot = reader.snapshot(Depth.HEADS)
    mask = selection.allowed(snapshot, {"kinds": ["turn"]}, snapshot.claims) & ~snapshot.column("assistant")
    mask &= np.isin(snapshot.column("owner"), snapshot.asker)
    rows = reader.rows_at(snapshot, selection.page(snapshot, mask, "time", _LATEST, None)[0])
    zone = reader.engine.settings.timezone
    return [_read(row, zone) for row in rows if in_own_voice(row) and teaches(row, reader.now)]


def _read(row: Row, zone: tzinfo | None) -> _Said:
    at = row.local_time(zone)
    words = {
        word_terms(word): word for word in keywords(row.text[:_READ_CHARS], limit=30) if not word.isdigit()
    }
    return _Said(row, at.date(), (_WEEKDAYS[at.weekday()], _PARTS[at.hour // 6]), words)


def _habits(turns: Sequence[_Said]) -> Iterator[tuple[str, list[_Said], int]]:
    """Each slot and topic that pass, the surest first, with the number of days on which the topic came up.

    A day counts once, since one long conversation is no habit. Chance is the person's own rhythm, by
    turns or by sittings, whichever explains more; and every topic and slot that was tried is allowed for.
    """
    by_word: defaultdict[tuple[int, ...], list[_Said]] = defaultdict(list)
    for one in turns:
        for stem in one.words:
            by_word[stem].append(one)
    topics = {tuple(one.row.id for one in some): some for some in by_word.values()}.values()
    daily = [(some, first) for some in topics if len(first := {one.day: one for one in some}) >= _LEAST_DAYS]
    sittings = {(one.day, one.slots): one for one in turns}.values()
    rhythms = [(len(all), Counter(s for one in all for s in one.slots)) for all in (turns, sittings)]
    passed = []
    for nth, (mentions, first) in enumerate(daily):
        for when, hits in Counter(slot for one in first.values() for slot in one.slots).items():
            if hits >= max(_LEAST_DAYS, _LEAST_SHARE * len(first)):
                chance = max(_tail(total, counts[when], len(first), hits) for total, counts in rhythms)
                if chance * len(daily) * len(_ENGLISH) < _FALSE_ALARMS:
                    passed.append((chance, nth, when, mentions, len(first)))
    return (found[2:] for found in sorted(passed, key=lambda found: found[:3]))


def _tail(total: int, marked: int, drawn: int, hits: int) -> float:
    """The chance of at least `hits` marked ones among those drawn without replacement."""
    most = min(marked, drawn)
    ways = sum(math.comb(marked, k) * math.comb(total - marked, drawn - k) for k in range(hits, most + 1))
    return ways / math.comb(total, drawn)


def _pattern(when: str, fitting: list[_Said], days: int, turns: Sequence[_Said]) -> Pattern:
    inside = Counter(stem for one in fitting for stem in one.words)
    overall = Counter(stem for one in turns for stem in one.words if stem in inside)
    best = sorted(inside, key=lambda stem: -(inside[stem] ** 2) / overall[stem])[:_TOPIC_WORDS]
    best = [stem for stem in best if inside[stem] >= 0.7 * inside[best[0]]]
    sample = max(fitting, key=lambda one: sum(stem in one.words for stem in best))
    words = sorted((sample.words[s] for s in best if s in sample.words), key=sample.row.text.casefold().find)
    asks = 2 * sum("?" in one.row.text or "？" in one.row.text for one in fitting) > len(fitting)
    if has_han(topic := " ".join(words)):
        topic = "".join(words)
        text = f"常在{_CHINESE[when]}{'问起' if asks else '谈到'}{topic}"
    else:
        text = f"{'asks' if asks else 'talks'} about {topic} {_ENGLISH[when]}"
    hits = len({one.day for one in fitting})
    evidence = [units.show_id(one.row.id) for one in fitting[:_MOST_EVIDENCE]]
    return Pattern(text, topic, when, round((hits + 1) / (days + 2), 3), hits, evidence)
