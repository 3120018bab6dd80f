"""Find the names in a text: the people, places and works that tie one memory to another.

A name is returned in a plain form, lower case with single spaces, so that its spellings compare equal.
"""

import re
from functools import lru_cache

from tactful.text.terms import HAN, STOP_WORDS, has_han, words

_CAPITAL = "A-ZÀ-ÖØ-ÞĀ-ŽΑ-ΩА-Я"
_JOINER = "of|the|and|for|on|in|to|at|an?|de[lrns]?|della|d[aiou]|l[ae]s?|v[ao]n|al|el|bin|ibn|y|&"
_REST = rf"(?:\.|(?:[^\W{HAN}]|['’-](?=[{_CAPITAL}a-rt-z]))*)"
# The capital comes before the look behind it, so that the search can skip to the next capital.
_RUN = re.compile(rf"[{_CAPITAL}](?<![^\W{HAN}].){_REST}(?:(?: (?:{_JOINER})){{0,2}} [{_CAPITAL}]{_REST})*")
_JOINT = re.compile(rf" (?:(?:{_JOINER}) )+")
_STARTS_SENTENCE = re.compile(r"(?:^|[.!?:\n*\[-])\s{0,2}$")
_QUALIFIER = re.compile(r"[(（][^()（）]*[)）]\s*$")
_WORK = re.compile(r"《([^《》\n]{1,40})》")
_PROPER_TAGS = frozenset({"nr", "nrt", "nrfg", "ns", "nt", "nz"})
_FILLERS = STOP_WORDS | {"hey", "hi", "hello", "oh", "ok", "okay", "thanks", "wow", "yeah", "yes"}


def names(text: str) -> list[str]:
    """The distinct names in a text, in order of first appearance within each script."""
    found = capitalised_names(text)
    return _distinct(found + _chinese_names(text)) if has_han(text) else found


def capitalised_names(text: str) -> list[str]:
    """The names that capital letters give away. Unlike `names`, this never loads a dictionary."""
    return _distinct([name for match in _RUN.finditer(text) for name in _in_run(match)])


def _distinct(found: list[str]) -> list[str]:
    return [name for name in dict.fromkeys(found) if len(name) > 1]


def subject(text: str, title: str | None, found: list[str]) -> str | None:
    """What a memory is about: its title or, without one, the name among `found` that it opens with."""
    if title:
        return plain(_QUALIFIER.sub("", title)) or None
    opening = plain(text[:80]) if found else ""
    return next((name for name in found if opening.startswith(name)), None)


def plain(name: str) -> str:
    """The form in which names are compared."""
    parts = words(name)
    while parts and parts[0].removesuffix("'s") in _FILLERS:
        del parts[0]
    return " ".join(parts)


_plain_word = lru_cache(maxsize=1 << 14)(plain)


def _in_run(match: re.Match[str]) -> list[str]:
    run, text = match[0], match.string
    if run.lower() in _FILLERS:
        return []
    if " " in run:
        # "Bank of England" is one name, "Ana and Ben" are two, and only a reader can tell: keep both.
        parts = _JOINT.split(run)
        return [plain(name) for name in ([run, *parts] if len(parts) > 1 else parts)]
    exclaimed = text[match.end() : match.end() + 1] in ",!.?"
    if exclaimed and _STARTS_SENTENCE.search(text[max(match.start() - 3, 0) : match.start()]):
        return []
    return [_plain_word(run)]


def _chinese_names(text: str) -> list[str]:
    import rjieba  # Its dictionary is slow to load, and only writes of Chinese text need it.

    tagged = [word for word, tag in rjieba.tag(text) if tag in _PROPER_TAGS]
    return [plain(name) for name in tagged + _WORK.findall(text)]
