"""Wording that changes who may hear a memory, and the phrasebooks in which wording is listed."""

import re
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Generic, TypeVar

_T = TypeVar("_T")
_HAN = re.compile("[\u4e00-\u9fff]")
_REFERENCE = re.compile(r"\{([a-z_]+)\}")
_FIELD = re.compile(r"(?<!\\)\(([a-z_]+):")
_ONLY_WORDS = bytes(byte if chr(byte).isalnum() else 32 for byte in range(128)).ljust(256)


class _Lazy(dict[str, _T], Generic[_T]):
    def __init__(self, make: Callable[[str], _T]) -> None:
        self._make = make

    def __missing__(self, name: str) -> _T:
        made = self[name] = self._make(name)
        return made


class Phrasebook:
    """A data file of named sections, each read and compiled on first use.

    A section starts with `[name]` and lists words, `word=meaning` pairs, or one pattern a line. In a
    pattern, `{name}` stands for any line of that section and a space for any white space. An indented
    line continues the one above. Word boundaries are ASCII, so that Chinese may touch an English word.
    `(name:...)` is a group whose name may be used more than once: read such groups with `fields`.
    """

    def __init__(self, file_name: str) -> None:
        self._path = Path(__file__).with_name(file_name)
        self.pattern = _Lazy(lambda name: self._compile(self._source(name)))
        self.patterns = _Lazy(lambda name: [self._compile(self._expand(x)) for x in self.lines[name]])
        self.words = _Lazy(lambda name: frozenset(" ".join(self.lines[name]).split()))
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
def _plain_forms() -> dict[int, int]:
    forms = {wide: ord(chr(wide - 0xFEE0).lower()) for wide in range(0xFF01, 0xFF5F)}
    forms |= dict.fromkeys([0xA0, 0x3000, 0x202F, *range(0x2000, 0x200C)], ord(" "))
    return forms | {ord(pair[0]): ord(pair[1]) for pair in _BOOK.words["plain_forms"]}


def fold(text: str) -> str:
    """Lower case, plain punctuation and simplified characters, with every offset unchanged."""
    return text.lower() if text.isascii() else text.translate(_plain_forms()).lower()


def has_chinese(text: str) -> bool:
    return not text.isascii() and _HAN.search(text) is not None


def ascii_words(text: str) -> list[str]:
    """The runs of ASCII letters and digits: a prefilter several times cheaper than a pattern."""
    return text.encode("ascii", "replace").translate(_ONLY_WORDS).decode().split()


def asks_for_discretion(text: str) -> bool:
    """Whether the speaker asks that what they say goes no further."""
    folded = fold(text)
    if has_chinese(folded) and _BOOK.pattern["discretion_zh"].search(folded):
        return True
    if _BOOK.words["discretion_triggers"].isdisjoint(ascii_words(folded)):
        return False
    return _BOOK.pattern["discretion"].search(folded) is not None


def asks_to_be_remembered(query: str) -> bool:
    """Whether the asker plainly asks what is known about them, rather than about anything else."""
    folded = fold(query)
    if has_chinese(folded) and _BOOK.pattern["remember_me_zh"].search(folded):
        return True
    if _BOOK.words["remember_me_triggers"].isdisjoint(ascii_words(folded)):
        return False
    return _BOOK.pattern["remember_me"].search(folded) is not None
