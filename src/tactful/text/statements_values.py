"""Judges and normalises what a rule captured for each slot."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from tactful.text.cues import fields, has_chinese
from tactful.text.dates_calendar import number
from tactful.text.statements_clauses import BOOK, Clause

_Said = dict[str, str]
_AGES = range(5, 111)


@dataclass(frozen=True)
class Reading:
    key: str
    value: str
    wording: str
    """Which sentence of the phrasebook states it."""
    shown: str
    valence: float = 0.0


def normalised(folded: str) -> str:
    return " ".join(BOOK.pattern["insignificant"].sub("", folded).split())


def _head(phrase: Clause, section: str) -> Clause:
    """The phrase up to the first thing that a section says is no part of it."""
    stop = BOOK.pattern[section].search(phrase.folded)
    return phrase.cut(0, stop.start() if stop else None).stripped()


def _single(slot: str, value: str, shown: str, said: _Said) -> Reading:
    if "retracted" in said:
        return Reading(slot, "not " + value, "not_" + slot, shown)
    return Reading(slot, value, slot, shown)


def proper_name(phrase: Clause, *, any_case: bool) -> Clause | None:
    """The name that a phrase consists of. Lower case passes only where the wording leaves no doubt."""
    words = phrase.folded.split()
    if has_chinese(phrase.folded):
        plain = not BOOK.pattern["no_name_zh"].search(phrase.folded)
        return phrase if plain and 2 <= len(phrase.text) <= 20 else None
    if not 1 <= len(words) <= 5 or not BOOK.pattern["name_characters"].fullmatch(phrase.folded):
        return None
    written = [word for word in phrase.text.split() if word not in BOOK.words["name_joiners"]]
    if not written or words[0] in BOOK.words["no_names"] or words[-1] in BOOK.words["no_names"]:
        return None
    if all(not word.islower() for word in written) and not words[0].isdigit():
        return phrase
    plain = len(words) <= 3 and BOOK.words["no_names"].isdisjoint(words) and not words[0].isdigit()
    return phrase if any_case and plain and phrase.text.islower() else None


def _named(slot: str, phrase: Clause, said: _Said) -> Iterator[Reading]:
    head = _head(phrase, "after_name")
    known = slot == "location" and BOOK.pattern["known_place"].fullmatch(head.folded)
    name = head if known else proper_name(head, any_case="unsure" not in said)
    if (
        name
        and not BOOK.pattern["no_" + slot].fullmatch(name.folded)
        and not BOOK.pattern["bygone"].search(phrase.folded)
    ):
        value = BOOK.pattern["name_suffix"].sub("", normalised(name.folded))
        yield _single(slot, value, name.text, said)


def _age(phrase: Clause, said: _Said) -> Iterator[Reading]:
    age = number(phrase.folded)
    if age in _AGES:
        yield _single("age", str(age), str(age), said)


def _occupation(phrase: Clause, said: _Said) -> Iterator[Reading]:
    if not BOOK.pattern["no_occupation"].search(phrase.folded):
        article = "" if phrase.chinese else "an " if BOOK.pattern["vowel_sound"].match(phrase.text) else "a "
        yield _single("occupation", normalised(phrase.folded), article + phrase.text, said)


def _timezone(phrase: Clause, said: _Said) -> Iterator[Reading]:
    zone = re.sub(r" (?:standard |daylight )?time$", "", phrase.folded).replace(" ", "")
    zone = re.sub(r"(?<=[+-])0(?=\d)|:00$", "", zone.replace("gmt", "utc"))
    yield _single("timezone", BOOK.table["zones"].get(zone, zone), phrase.text, said)


def _diet(phrase: Clause, said: _Said) -> Iterator[Reading]:
    yield _single("diet", "vegetarian" if phrase.chinese else phrase.folded, phrase.folded, said)


def _is_one_thing(items: list[str]) -> bool:
    """Whether the members share a word, as in "loud and crowded bars" or "spicy soups and stews"."""
    if any(map(BOOK.pattern["binds_list"].search, items[:-1])) or BOOK.pattern["qualified"].search(items[-1]):
        return True
    if " " in items[-1]:
        return not BOOK.pattern["whole_noun"].search(items[-2])
    return BOOK.pattern["modified"].search(items[0]) is not None


def _items(phrase: Clause, *, always_a_list: bool) -> Iterator[Clause]:
    """The members of a list, up to the first that is not a thing; or the phrase whole."""
    folded = phrase.folded
    breaks = [found.span() for found in BOOK.pattern["list_break"].finditer(folded)]
    spans = list(
        zip([0, *(end for _, end in breaks)], [*(start for start, _ in breaks), len(folded)], strict=True)
    )
    items = [phrase.cut(*span).stripped() for span in spans]
    if phrase.chinese:
        items = [phrase] if "的" in folded else items
    elif not always_a_list and len(items) > 1:
        if folded[slice(*breaks[-1])].strip() == ",":
            # With no "and", a comma starts a remark or joins adjectives, as in "dry, factual books".
            remark = BOOK.pattern["remark"].match(items[-1].folded)
            items = list(_items(phrase.cut(0, breaks[-1][0]), always_a_list=False)) if remark else [phrase]
        elif _is_one_thing([item.folded for item in items]):
            items = [phrase]
    for item in items:
        if BOOK.pattern["no_thing_zh" if has_chinese(item.folded) else "no_thing"].search(item.folded):
            return
        if (
            item.text.startswith("the ")
            and item.text.islower()
            and not BOOK.pattern["generic_the"].match(item.text)
        ):
            return
        yield item


def _allergy(phrase: Clause, said: _Said) -> Iterator[Reading]:
    value = "not allergic" if "retracted" in said else "intolerant" if "intolerant" in said else "allergic"
    for item in _items(_head(phrase, "after_thing"), always_a_list=True):
        if len(item.text.split()) <= 3:
            # "A peanut allergy" and "allergic to peanuts" share a slot.
            plural = "s" if BOOK.pattern["countable_allergen"].search(item.folded) else ""
            key = "allergy:" + normalised(item.folded) + plural
            yield Reading(key, value, value.replace(" ", "_"), item.text + plural)


def _taste(value: str, valence: float, phrase: Clause, said: _Said) -> Iterator[Reading]:
    wording = "prefers" if "prefers" in said else "avoids" if "avoids" in said else value
    for item in _items(_head(phrase, "after_thing"), always_a_list=False):
        shown = BOOK.pattern["my"].sub("their", item.text)
        yield Reading("likes:" + normalised(item.folded), value, wording, shown, valence)


def _style(phrase: Clause, said: _Said) -> Iterator[Reading]:
    for word in BOOK.pattern["style_word"].finditer(phrase.folded):
        facet, _, value = next(iter(fields(word))).partition("_")
        if facet == "language":
            value = BOOK.table["languages"].get(word[0], word[0])
            yield Reading("style:language", value, "language", word[0].capitalize())
        else:
            yield Reading("style:" + facet, value, f"{facet}_{value}", "")


READERS: dict[str, Callable[[Clause, _Said], Iterator[Reading]]] = {
    "name": partial(_named, "name"),
    "location": partial(_named, "location"),
    "employer": partial(_named, "employer"),
    "age": _age,
    "occupation": _occupation,
    "timezone": _timezone,
    "diet": _diet,
    "allergy": _allergy,
    "likes": partial(_taste, "likes", 0.6),
    "dislikes": partial(_taste, "dislikes", -0.6),
    "style": _style,
}
"""The reader of each field that a rule may capture."""
