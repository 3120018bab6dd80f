"""Filing the general knowledge that people tell in chat."""

from collections.abc import Iterator

from tactful.engine.notes import value_of
from tactful.facts.rules import Lesson, by_rule
from tactful.storage.rows import Row
from tactful.text.cues import Phrasebook, fold
from tactful.text.gist import gist

_BOOK = Phrasebook("knowledge.txt")
_LONGEST_TURN = 600
"""Anything longer was more likely pasted than told."""


def general_statements(text: str) -> list[str]:
    """The sentences that define or describe something, and are about nobody present."""
    if len(text) > _LONGEST_TURN or not _BOOK.pattern["trigger"].search(folded := fold(text)):
        return []
    if len(folded) != len(text):
        return []
    found = []
    for sentence in _BOOK.pattern["sentence"].finditer(folded):
        end = sentence.end()
        lead = _BOOK.pattern["lead"].match(folded, end - len(sentence[0].lstrip()), end)
        start = lead.end() if lead else sentence.start()
        said = folded[start:end]
        if _BOOK.pattern["general"].fullmatch(said) and not _BOOK.pattern["personal"].search(said):
            found.append(text[start:end])
    return found


def _lessons(row: Row) -> Iterator[Lesson]:
    if row.label.kind == "turn":
        # Its own key, so that telling it again confirms it and nothing else outdates it.
        for key, text in {f"told:{value_of(gist(one))}": one for one in general_statements(row.text)}.items():
            yield "knowledge", text, {"key": key, "value": "told", "confidence": 0.6}


FILING = by_rule("knowledge", _lessons)
