"""The parts of a message that its sender says in their own voice, as far as its form shows."""

import re
from collections.abc import Iterator

from tactful.text.cues import Phrasebook, fold
from tactful.text.sentences import sentence_spans

Span = tuple[int, int]

_BOOK = Phrasebook("voice.txt")
_READ_CHARS = 20_000
_LONGEST_TITLE = 50


def has(cue: str, text: str) -> bool:
    """Whether the text has wording of one section of voice.txt."""
    return _BOOK.pattern[cue].search(_folded(text)) is not None


def own_sentences(text: str) -> Iterator[Span]:
    """Each sentence that is not code, a quotation, a letter or someone else's line, without its prefix.

    One that holds a quotation ends where that begins.
    """
    text = text[:_READ_CHARS]
    folded = _BOOK.pattern["wrapped"].sub(lambda found: "\n" * len(found[0]), _folded(text))
    if document := _BOOK.pattern["document"].search(folded):
        folded = folded[: document.start()]
    elif _BOOK.pattern["signed"].search(folded):
        return
    folded = _BOOK.pattern["quoted"].sub(_blanked, folded)
    kept = "".join(b if b == "\n" else a for a, b in zip(text, folded, strict=False))
    borrowed_until = 0
    for start, end in sentence_spans(kept):
        if prefix := _BOOK.pattern["prefix"].match(folded, start, end):
            start = prefix.end()
        if start < end and start >= borrowed_until and not _ends_a_report(text, start, end):
            yield start, end
            if _BOOK.pattern["attributed"].match(folded, start, end):
                borrowed_until = folded.find("\n", end) % (len(folded) + 1)


def _ends_a_report(text: str, start: int, end: int) -> bool:
    """As the last words of: my friend says "I'm vegan" but eats cheese."""
    follows_quotation = text[max(start - 3, 0) : start].rstrip(", ").endswith(('"', "”"))
    return (
        follows_quotation and text[start].islower() and not re.search(r"(?i)\b(?:i|im|my)\b", text[start:end])
    )


def is_attributed(sentence: str) -> bool:
    return _BOOK.pattern["attributed"].match(_folded(sentence)) is not None


def _folded(text: str) -> str:
    return fold(text.replace("İ", "I"))  # The one letter whose lower case is longer.


def _blanked(quoted: re.Match[str]) -> str:
    is_title = len(quoted[0]) < _LONGEST_TITLE and not _BOOK.pattern["speech"].search(quoted[0])
    return quoted[0] if is_title else "\n" * len(quoted[0])
