"""What recall needs to know about one memory, worked out once when it is written."""

import struct
from collections import Counter
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from tactful.text.dates import find_periods
from tactful.text.names import names, subject
from tactful.text.passages import passages
from tactful.text.terms import (
    MENTION,
    STOP_WORDS,
    SUBJECT,
    TITLE_WORD,
    has_han,
    in_field,
    term,
    terms,
    words,
)
from tactful.text.wording import HAS_NAME, TELLS_TIME, manner

__all__ = ["TRAITS", "Analysis", "analyse", "keywords", "passages"]

TRAITS = np.dtype(
    [
        ("length", "<u2"),  # word terms, with repeats
        ("title_length", "u1"),  # distinct terms of the title
        ("flags", "u1"),  # the bits of `wording`
        ("since", "<i2"),  # the period that the text refers to starts this many days after `at`
        ("days", "<u2"),  # and lasts this long; 0 if there is none
    ]
)
_RECORD = struct.Struct("<HBBhH")
# Dates are looked for only this far into a text: a long one is not about any single day.
_DATED_CHARS = 400


@dataclass(frozen=True, slots=True)
class Analysis:
    terms: bytes
    """Little-endian uint32 hashes, with repeats."""
    traits: bytes
    """One `TRAITS` record."""


def analyse(text: str, *, title: str | None, at: datetime) -> Analysis:
    """Analyse one memory. The result depends on nothing but the arguments."""
    title_terms = terms(title) if title else []
    word_terms = title_terms + terms(text)
    mentioned = names(f"{title}\n{text}" if title else text)
    about = subject(text, title, mentioned)
    title_words = {in_field(found, TITLE_WORD) for found in title_terms}
    found = [
        *word_terms,
        *sorted(title_words),
        *(in_field(term(name), MENTION) for name in mentioned if name != about),
        *([in_field(term(about), SUBJECT)] if about else []),
    ]
    flags = manner(text) | HAS_NAME * bool(mentioned)
    period = _period(text, at) if flags & TELLS_TIME else (0, 0)
    traits = _RECORD.pack(min(len(word_terms), 0xFFFF), min(len(title_words), 0xFF), flags, *period)
    return Analysis(struct.pack(f"<{len(found)}I", *found), traits)


def _period(text: str, at: datetime) -> tuple[int, int]:
    """The first period that the text names: its start in days after `at`, and its length in days."""
    for period in find_periods(text[:_DATED_CHARS], at):
        since, days = (period.start.date() - at.date()).days, (period.end - period.start).days
        if abs(since) <= 0x7FFF and 0 < days <= 0xFFFF:
            return since, days
    return 0, 0


def keywords(text: str, limit: int = 8) -> list[str]:
    """The most telling words of one text, for display: the most repeated first, then the longest."""
    counts: Counter[str] = Counter()
    for word in words(text):
        counts.update(_chinese_words(word) if has_han(word) else [word.removesuffix("'s")])
    telling = [word for word in counts if len(word) > 1 and not _is_filler(word)]
    return sorted(telling, key=lambda word: (-counts[word], -len(word.encode())))[:limit]


def _is_filler(word: str) -> bool:
    return word in STOP_WORDS or (has_han(word) and STOP_WORDS.issuperset(word))


def _chinese_words(run: str) -> list[str]:
    import rjieba  # Its dictionary is slow to load, and search does not need it.

    return list(rjieba.cut(run))
