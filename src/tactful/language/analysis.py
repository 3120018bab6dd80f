"""What recall needs to know about one memory, worked out once when it is written."""

import struct
from collections import Counter
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from tactful.language.passages import passages
from tactful.language.terms import STOP_WORDS, is_han, terms, words

__all__ = ["TRAITS", "Analysis", "analyse", "keywords", "passages"]

TRAITS = np.dtype([("length", "<u2"), ("flags", "<u2"), ("since", "<i2"), ("days", "<u2")])


@dataclass(frozen=True, slots=True)
class Analysis:
    terms: bytes
    """Little-endian uint32 hashes, with repeats."""
    traits: bytes
    """One `TRAITS` record."""


def analyse(text: str, *, title: str | None, at: datetime) -> Analysis:
    """Analyse one memory. The result depends on nothing but the arguments."""
    found = terms(f"{title}\n{text}" if title else text)
    return Analysis(
        struct.pack(f"<{len(found)}I", *found), struct.pack("<HHhH", min(len(found), 0xFFFF), 0, 0, 0)
    )


def keywords(text: str, limit: int = 8) -> list[str]:
    """The most telling words of one text, for display: the most repeated first, then the longest."""
    counts: Counter[str] = Counter()
    for word in words(text):
        counts.update(_chinese_words(word) if is_han(word) else [word.removesuffix("'s")])
    telling = [word for word in counts if len(word) > 1 and not _is_filler(word)]
    return sorted(telling, key=lambda word: (-counts[word], -len(word.encode())))[:limit]


def _is_filler(word: str) -> bool:
    return word in STOP_WORDS or (is_han(word) and STOP_WORDS.issuperset(word))


def _chinese_words(run: str) -> list[str]:
    import rjieba  # Its dictionary is slow to load, and search does not need it.

    return list(rjieba.cut(run))
