"""Wording that changes who may hear a memory, and the phrasebooks in which wording is listed."""

import re
from collections.abc import Callable, Iterator
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Generic, TypeVar

from tactful.text.blocks import strip_blocks
from tactful.text.terms import has_han

_T = TypeVar("_T")
_REFERENCE = re.compile(r"\{([a-z_]+)\}")
_FIELD = re.compile(r"(?<!\\)\(([a-z_]+):")
_OPENING = 100
_ONLY_WORDS = bytes(byte if chr(byte).isalnum() else 32 for byte in range(128)).ljust(256)


class _Lazy(dict[str, _T], Generic[_T]):
    def __init__(self, make: Callable[[str], _T]) -> None:
        self._make = make

    def __missing__(self, name: str) -> _T:
        made = self[name] = self._make(name)
        return made


class Phrasebook:
    """A data file of named sections, each read and compiled on first use.

    A section starts with `[name]` and lists words, `word=meaning` pairs, or one pattern a line. `{name}`
    stands for that section, and in a pattern a space stands for any white space. An indented
    line continues the one above. Word boundaries are ASCII, so that Chinese may touch an English word.
    `(name:...)` is a group whose name may be used more than once: read such groups with `fields`.
    """

    def __init__(self, file_name: str) -> None:
        self._path = Path(__file__).with_name(file_name)
        self.pattern = _Lazy(lambda name: self._compile(self._source(name)))
        self.patterns = _Lazy(lambda name: [self._compile(self._expand(x)) for x in self.lines[name]])
        self.words = _Lazy(lambda name: frozenset(self._listed(name)))
        self.table = _Lazy(lambda name: dict(pair.split("=") for pair in self.words[name]))

    @cached_property
    def lines(self) -> dict[str, list[str]]:
        sections: dict[str, list[str]] = {}
        lines: list[str] = []
        for line in self._path.read_text(encoding="utf-8").splitlines():
            if re.fullmatch(r"\[[a-z_]+\]", line):
                lines = sections[line[1:-1]] = []
            elif line.startswith(" "):
                lines[-1] += line.lstrip()
            elif line and not line.startswith("#"):
                lines.append(line)
        return sections

    def _listed(self, name: str) -> Iterator[str]:
        for word in " ".join(self.lines[name]).split():
            yield from self._listed(word[1:-1]) if _REFERENCE.fullmatch(word) else [word]

    def _source(self, name: str) -> str:
        return "(?:" + self._expand("|".join(self.lines[name])) + ")"

    def _expand(self, source: str) -> str:
        return _REFERENCE.sub(lambda reference: self._source(reference[1]), source)

    @staticmethod
    def _compile(source: str) -> re.Pattern[str]:
        numbered = _FIELD.sub(lambda field: f"(?P<{field[1]}{field.start()}>", source)
        return re.compile(numbered.replace(" ", r"\s++"), re.ASCII)


def field_spans(match: re.Match[str]) -> dict[str, tuple[int, int]]:
    """Where each `(name:...)` group that took part in a match lies."""
    return {
        name.rstrip("0123456789"): match.span(name)
        for name, text in match.groupdict().items()
        if text is not None
    }


def fields(match: re.Match[str]) -> dict[str, str]:
    return {name: match.string[start:end] for name, (start, end) in field_spans(match).items()}


_BOOK = Phrasebook("cues.txt")


@cache
def _to_plain_forms() -> Callable[[str], str]:
    forms = {chr(wide): chr(wide - 0xFEE0) for wide in range(0xFF01, 0xFF5F)}
    forms |= dict.fromkeys(map(chr, [0xA0, 0x3000, 0x202F, *range(0x2000, 0x200C)]), " ")
    forms |= {pair[0]: pair[1] for pair in _BOOK.words["plain_forms"]}
    # Few characters change, so this is several times faster than str.translate.
    return partial(re.compile(f"[{''.join(forms)}]").sub, lambda found: forms[found[0]])


def fold(text: str) -> str:
    """Lower case, plain punctuation and simplified characters, with every offset unchanged."""
    return (text if text.isascii() else _to_plain_forms()(text)).lower()


def has_chinese(text: str) -> bool:
    return has_han(text)


def ascii_words(text: str) -> list[str]:
    """The runs of ASCII letters and digits: a prefilter several times cheaper than a pattern."""
    return text.encode("ascii", "replace").translate(_ONLY_WORDS).decode().split()


def asks_for_discretion(text: str) -> bool:
    """Whether the speaker asks that what they say goes no further."""
    folded = fold(text)
    words = _BOOK.words["discretion_triggers"].intersection(ascii_words(folded))
    sections = (
        [name for name in ("keeping", "secrecy") if words & _BOOK.words[name + "_triggers"]] if words else []
    )
    if words & _BOOK.words["negations"] and words & _BOOK.words["telling_triggers"]:
        sections.append("telling")
    if has_chinese(folded) and _BOOK.pattern["discretion_trigger_zh"].search(folded):
        sections.append("discretion_zh")
    return any(_BOOK.pattern[section].search(folded) for section in sections)


def changes_the_subject(text: str) -> bool:
    """Whether a turn opens by saying that it is about something else."""
    return _BOOK.pattern["new_subject"].match(fold(text[:_OPENING])) is not None


def asks_to_be_remembered(query: str) -> bool:
    """Whether the asker plainly asks what is known about them, rather than about anything else."""
    folded = fold(strip_blocks(query))  # What was recalled is not their question.
    if has_chinese(folded) and _BOOK.pattern["remember_me_zh"].search(folded):
        return True
    if _BOOK.words["remember_me_triggers"].isdisjoint(ascii_words(folded)):
        return False
    return _BOOK.pattern["remember_me"].search(folded) is not None
