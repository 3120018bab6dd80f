"""Whom a sentence tells of: a relation, a name or both. Also the other accounts that a speaker claims."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from tactful.text import voice
from tactful.text.cues import Phrasebook, field_spans, fold
from tactful.text.terms import STOP_WORDS, has_han, word_lists

_BOOK = Phrasebook("people.txt")
_NAME = r"[A-Za-zÀ-ɏ]{2,20}(?:[ -][A-ZÀ-Þ][a-zß-ɏ]+)?"
_NAMED_AFTER = re.compile(
    rf"(?:,? |(?P<said>(?:'s name)? is (?:called |named )?| (?:called|named) ))(?P<name>{_NAME})"
)
_LEADING_NAME = re.compile(rf"@?({_NAME})")
_DECLARED = re.compile(rf"({_NAME})(?:(?: is|'s) my (?:\w+ )?| and I are (?:\w+ )?)$")
_DECLARED_ZH = re.compile(r"([一-鿿]{2,3}?)(?<![不也就还都经前他她这那])[也就]?是我的?(?:最?好的?)?$")
_PROPER_TAGS = ("nr", "nrt", "nrfg")


class Person(NamedTuple):
    called: str
    """The name as written, or else the word for the relation."""
    name: str | None
    relation: str | None
    """One word for all that mean the same: "mother" for "mum" and "妈妈"."""

    @property
    def handles(self) -> list[str]:
        """The forms by which one mention is matched with another."""
        return [one for one in (self.name and self.name.casefold(), self.relation) if one]

    @property
    def circle(self) -> str | None:
        """family, partner, friend or colleague."""
        found = self.relation and _BOOK.table["circles"].get(self.relation, "family")
        return None if found == "none" else found


def relation_words() -> list[str]:
    return list(_BOOK.table["relations"])


def relation_of(word: str) -> str | None:
    """The relation that "my mum", "Mother" or "我妈" names."""
    return _BOOK.table["relations"].get(re.sub(r"^(?:my |our |我家|我的|我)", "", fold(word).strip()))


@cache
def _relation_pattern() -> re.Pattern[str]:
    words = sorted(relation_words(), key=len, reverse=True)
    english, chinese = ("|".join(one for one in words if has_han(one) == han) for han in (False, True))
    return re.compile(
        rf"(?:\b(?P<my>(?:my|our) (?:[\w-]+ ){{0,2}}?))?\b(?P<english>{english})(?P<plural>s)?\b"
        rf"|(?P<my_zh>[我俺咱]们?[家的]?(?:[大小二三亲老好]|最好的|[一有]个)?)?(?P<chinese>{chinese})",
        re.ASCII,
    )


def is_first_person(text: str) -> bool:
    return _BOOK.pattern["first_person"].search(fold(text)) is not None


def is_possessive(text: str) -> bool:
    return _BOOK.pattern["possessive"].search(fold(text)) is not None


def is_third_person(text: str) -> bool:
    return _BOOK.pattern["third_person"].search(fold(text)) is not None


def relatives(text: str) -> Iterator[tuple[Person, int]]:
    """Each relation that the text mentions, with any name given to it, and where the mention starts."""
    for found in _relation_pattern().finditer(fold(text)):
        word = found["english"] or found["chinese"]
        name = _name_after(text, found.end()) or _name_before(text, found)
        yield Person(name or word, name, _BOOK.table["relations"][word]), found.start()


def subject(sentence: str, *, any_name: bool) -> Person | None:
    """Whom a sentence opens with. With `any_name` it is known to tell of someone, so more passes for one."""
    opener = _BOOK.pattern["opener"].match(fold(sentence))
    start = opener.end() if opener else 0
    mentioned = list(relatives(sentence))
    for person, at in mentioned:
        if at <= start or (person.name and sentence.startswith(person.name, start)):
            return person
    if not any_name:
        return None
    name = _leading_name(sentence[start:])
    return Person(name, name, None) if name else next((person for person, _ in mentioned), None)


def _is_name(word: str) -> bool:
    first = fold(word).split()[0]
    common = first in STOP_WORDS or first in _BOOK.table["relations"] or is_third_person(first)
    looks_verbal = _BOOK.pattern["no_name"].fullmatch(first) and (word.islower() or not first.endswith("s"))
    is_plain_word = not word.istitle() and first in _common_words()
    return not (common or looks_verbal or is_plain_word or is_first_person(first))


@cache
def _common_words() -> frozenset[str]:
    return frozenset(word for line in word_lists("common_words.txt") for word in line)


def _name_after(text: str, end: int) -> str | None:
    rest = text[end:].replace("’", "'")
    if found := _NAMED_AFTER.match(rest):
        # In lower case, "my sister ida loves" has a name, and "my sister is vegan" has none.
        plain = found["name"].islower() and (found["said"] or "").endswith(" is ") and "name" not in found[0]
        return found["name"] if _is_name(found["name"]) and not plain else None
    called = re.match(rf"名?叫(?![我你他她])([一-鿿]{{2,3}}?(?![一-鿿])|{_NAME})|\s?({_NAME})", rest)
    if called and has_han(text):
        return called[1] or called[2]
    named = _BOOK.pattern["name_zh"].match(rest)
    return named[0] if named else None


def _name_before(text: str, relation: re.Match[str]) -> str | None:
    """As in "Bob is my colleague", but not "Bob is my friend's boss"."""
    if text.startswith(("'s", "’s", "的"), relation.end()):
        return None
    lead = text[: relation.start("english" if relation["english"] else "chinese")]
    found = _DECLARED.search(lead) or _DECLARED_ZH.search(lead)
    return found[1] if found and (has_han(found[1]) or _is_name(found[1])) else None


def _leading_name(text: str) -> str | None:
    if found := _LEADING_NAME.match(text):
        word = found[1]
        # "toms" is "tom's", unless a verb follows.
        if word.islower() and word.endswith("s") and word not in STOP_WORDS:
            following = text[found.end() :].split()[:1]
            is_whole = (
                following and _BOOK.pattern["verbal"].fullmatch(following[0]) and following[0][-1] == "s"
            )
            word = word.capitalize() if is_whole else word[:-1]
        return word if _is_name(word) else None
    if not has_han(text := text.removeprefix("@")):
        return None
    import rjieba  # Its dictionary is slow to load.

    word, tag = next(iter(rjieba.tag(text)), ("", ""))
    named = _BOOK.pattern["name_zh"].match(text) or re.match(
        r"([一-鿿])\1|[一-鿿][姐哥叔总]|[一-鿿]老师", text
    )
    return str(word) if tag in _PROPER_TAGS and len(word) > 1 else named[0] if named else None


def find_relations(text: str) -> list[tuple[str, str]]:
    """Each name as written, with "friend", "colleague", "family" or "partner"."""
    found = (
        (person.name, person.circle)
        for start, end in voice.own_sentences(text)
        if not (sentence := text[start:end]).endswith(("?", "？", "吗"))
        for person, at in relatives(sentence)
        if person.name and person.circle and not person.name.islower() and _is_ours(sentence, at)
    )
    return list(dict.fromkeys(found))


def _is_ours(sentence: str, at: int) -> bool:
    return fold(sentence).startswith(("my ", "our ", "我"), at) or " and I are " in sentence[:at]


def find_handle(sentence: str) -> str | None:
    """The speaker's own account elsewhere, as written but for a leading "@"."""
    if not (found := _BOOK.pattern["handle"].search(fold(sentence))):
        return None
    handle = sentence[slice(*field_spans(found)["handle"])]
    return None if _BOOK.pattern["no_handle"].fullmatch(handle.lower()) else handle.lstrip("@")
