"""What the wording of a memory says about it, and what the wording of a query asks for."""

import re
from collections.abc import Iterable
from functools import cache

from tactful.text.cues import Phrasebook, ascii_words, fold, has_chinese
from tactful.text.dates import asks_when, mentions_time
from tactful.text.terms import terms

# What a memory is like, as bits.
FIRST_PERSON, STANDING, ASKS, TELLS_TIME, HAS_NUMBER, HAS_NAME = (1 << bit for bit in range(6))

_BOOK = Phrasebook("wording.txt")
_DIGIT = re.compile(r"\d")
_SMALL_TALK_CHARS = 40
_QUERY_PATTERNS = ("of_assistant", "wants_advice", "wants_number", "wants_name")


def manner(text: str) -> int:
    """The bits that describe a memory's text, but for `HAS_NAME`."""
    folded = fold(text)
    words, chinese = set(ascii_words(folded)), has_chinese(folded)
    flags = (
        ASKS * ("?" in folded) | TELLS_TIME * mentions_time(text) | HAS_NUMBER * bool(_DIGIT.search(folded))
    )
    if not _is_first_person(folded, words):
        return flags
    english = not words.isdisjoint(_BOOK.words["standing_triggers"]) and _BOOK.pattern["standing"].search(
        folded
    )
    standing = english or (chinese and _BOOK.pattern["standing_zh"].search(folded))
    return flags | FIRST_PERSON | STANDING * bool(standing)


def intents(query: str) -> set[str]:
    """What a query is after: whom it is "of_", and whether it "wants_" advice, a number, a name or a time."""
    folded = fold(query)
    found = {name for name in _QUERY_PATTERNS if _BOOK.pattern[name].search(folded)}
    if "of_assistant" not in found and _is_first_person(folded, set(ascii_words(folded))):
        found.add("of_asker")
        if _BOOK.pattern["asker_alone"].search(folded):
            found.add("of_asker_alone")
    if asks_when(query):
        found.add("wants_time")
    return found


@cache
def framing_terms() -> frozenset[int]:
    """The terms of words that frame a question and say little about its subject."""
    return frozenset(terms(" ".join(_BOOK.words["framing"])))


def subject_terms(query_terms: Iterable[int]) -> set[int]:
    """Those of a query's terms that say what it is about, not how it asks."""
    return set(query_terms) - framing_terms() - _recap_terms()


@cache
def _recap_terms() -> frozenset[int]:
    return frozenset(terms(" ".join(_BOOK.words["recapping"])))


def points_back(text: str) -> bool:
    """Whether it picks from, or goes on from, what was just said: "went with the second"."""
    return _BOOK.pattern["points_back"].search(fold(text)) is not None


def is_answer(text: str) -> bool:
    """Whether a scrap can answer a question, as "yes" can and "lol" cannot."""
    return _BOOK.pattern["reaction"].search(fold(text)) is None


def asks_what_happened(query: str) -> bool:
    """In Chinese, which needs no question mark for it."""
    return _BOOK.pattern["what_happened"].search(fold(query)) is not None


def asks_of_own_doings(query: str) -> bool:
    return _BOOK.pattern["own_doings"].search(fold(query)) is not None


def is_from_now(date: str) -> bool:
    """Whether the words of a date name another day each time that they are said."""
    return _BOOK.pattern["from_now"].search(fold(date)) is not None


def is_small_talk(query: str) -> bool:
    """Whether a query is only a greeting, thanks or assent, to which nothing in memory is relevant."""
    return (
        len(query) < _SMALL_TALK_CHARS and _BOOK.pattern["only_small_talk"].fullmatch(fold(query)) is not None
    )


def _is_first_person(folded: str, words: set[str]) -> bool:
    if not words.isdisjoint(_BOOK.words["first_person"]):
        return True
    return not folded.isascii() and _BOOK.pattern["first_person_zh"].search(folded) is not None
