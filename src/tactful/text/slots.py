"""The few statements that have an exact value, which a newer one supersedes: "I live in Porto"."""

import re
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from tactful.text.cues import Phrasebook, fields, fold
from tactful.text.terms import has_han

GONE = "not "
"""Opens a value that is taken back: "I no longer work at Acme" gives `not acme`."""

_BOOK = Phrasebook("slots.txt")
_SLOTTED = ("name", "age", "place", "job", "diet", "allergy", "tastes", "style")
_COMPANY_FORM = re.compile(r" (?:inc|ltd|llc|corp|gmbh)$|(?<=..)(?:有限)?公司$")
_PRONOUN = re.compile(r"\b(?:it|this|that|you|your|them|him|her|here|there)\b|[这那]")
_PROPER_TAGS = ("ns", "nr", "nrt", "nz")
_LANGUAGES = {"中文": "chinese", "英文": "english", "英语": "english", "日语": "japanese", "日文": "japanese"}


class Slot(NamedTuple):
    key: str
    value: str
    valence: float = 0.0


def find_slot(sentence: str, matter: str) -> Slot | None:
    folded = fold(sentence)
    if matter not in _SLOTTED or (matter in ("place", "job") and _BOOK.pattern["adds"].search(folded)):
        return None
    for pattern in _BOOK.patterns[matter]:
        if found := pattern.search(folded):
            said = fields(found)
            gone = said.pop("gone", None) is not None
            ((name, words),) = said.items()
            return _slot(name, normalised(words), gone) if _can_be(name, words) else None
    return None


def _can_be(name: str, words: str) -> bool:
    """Chinese says "at Tencent", "in Shenzhen" and "in the dormitory" alike."""
    if not (has_han(words) and name in ("location", "employer")):
        return not _PRONOUN.search(words)
    import rjieba  # Its dictionary is slow to load.

    tags = {tag for _, tag in rjieba.tag(words)}
    return tags != {"ns"} if name == "employer" else is_region(words) or not tags.isdisjoint(_PROPER_TAGS)


def _slot(name: str, words: str, gone: bool) -> Slot:
    match name:
        case "allergy":
            plural = "s" if words.endswith(("nut", "egg", "cat", "dog", "bee")) else ""
            return Slot(f"allergy:{words}{plural}", GONE * gone + "allergic")
        case "likes" | "dislikes":
            return Slot(f"likes:{words}", name, 0.6 if name == "likes" else -0.6)
        case "brief" | "detailed":
            return Slot("style:length", name)
        case "language":
            return Slot("style:language", _LANGUAGES.get(words, words))
    return Slot(name, GONE * gone + ("vegetarian" if words == "素" else _COMPANY_FORM.sub("", words)))


def normalised(folded: str) -> str:
    return " ".join(re.sub(r'(?<!\S)(?:an?|the|my)\s|["《》]', "", folded).split())


def is_region(place: str) -> bool:
    """Whether a place is a country or the like, so that living there says nothing against any town."""
    return place in _countries() or _BOOK.pattern["region"].fullmatch(place) is not None


@cache
def _countries() -> frozenset[str]:
    lines = files("tzdata").joinpath("zoneinfo/iso3166.tab").read_text(encoding="utf-8").splitlines()
    return frozenset(line.split("\t")[1].lower() for line in lines if not line.startswith("#"))
