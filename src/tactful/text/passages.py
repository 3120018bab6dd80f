"""Cut a memory into passages short enough for an encoder to read whole."""

import re
from collections.abc import Iterator

from tactful.text.terms import HAN

# The default encoder reads 128 tokens. Sizes here are estimates, so leave room for error and for the label.
_BUDGET = 96
_LABEL_CHARS = 60

_TOKEN = re.compile(r"[A-Za-z][a-z]{0,5}|\d{1,2}|\S")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?=\s)|(?<=[。！？；\n])")
_CLAUSE_END = re.compile(r"(?<=[，、,;:])")
_WORD_END = re.compile(rf"(?<=[\s{HAN}])")


def passages(text: str, *, title: str | None, speaker: str | None) -> list[str]:
    """The strings to embed for one memory: at least one, and between them all of its text."""
    label = title or speaker
    prefix = f"{label[:_LABEL_CHARS]}: " if label else ""
    if len(text) <= _BUDGET or _size(text) <= _BUDGET:
        return [prefix + text]
    return [prefix + passage for passage in _pack(text)] or [prefix + text]


def _size(text: str) -> int:
    """Roughly how many tokens a multilingual tokenizer makes of a text."""
    return len(_TOKEN.findall(text))


def _pack(text: str) -> Iterator[str]:
    """Join whole sentences into passages of about equal size, so that none is a scrap."""
    pieces = list(_pieces(text, (_SENTENCE_END, _CLAUSE_END, _WORD_END)))
    total = sum(size for _, size in pieces)
    even = total / -(-total // _BUDGET)
    held, filled = "", 0
    for piece, size in pieces:
        if size and (filled + size > _BUDGET or filled >= even):
            yield held.strip()
            held, filled = "", 0
        held += piece
        filled += size
    if filled:
        yield held.strip()


def _pieces(text: str, cuts: tuple[re.Pattern[str], ...]) -> Iterator[tuple[str, int]]:
    """Sentences with their sizes; one that is too long is cut at the next finer boundary."""
    if cuts:
        parts = cuts[0].split(text)
    else:
        parts = [text[start : start + _BUDGET] for start in range(0, len(text), _BUDGET)]
    for part in parts:
        size = _size(part)
        if size <= _BUDGET:
            yield part, size
        else:
            yield from _pieces(part, cuts[1:])
