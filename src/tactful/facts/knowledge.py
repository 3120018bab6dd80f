"""Filing the general knowledge that people tell in chat."""

from collections.abc import Callable

from tactful import units
from tactful.engine.change import Change
from tactful.engine.core import Engine
from tactful.engine.notes import value_of
from tactful.facts import corrections
from tactful.facts.record import ORIGIN
from tactful.jobs.tasks import Counts, Outcome, Task, in_own_voice, learned, still_founded, teaches
from tactful.storage import memories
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


def _prepare(engine: Engine, rows: list[Row], _: Callable[[], None]) -> Outcome:
    now = units.now()
    # Each has its own key, so that telling it again confirms it and nothing else outdates it.
    new = [
        learned([row], "knowledge", text, nth, origin=ORIGIN, key=key, value="told", confidence=0.6)
        for row in rows
        if row.label.kind == "turn" and teaches(row, now) and in_own_voice(row)
        for nth, (key, text) in enumerate(
            {f"told:{value_of(gist(one))}": one for one in general_statements(row.text)}.items()
        )
        if not corrections.is_forgotten(row, key)
    ]
    if not new:
        return Outcome()
    engine.embedder.prepare(new)
    outcome = Outcome()

    def commit(change: Change) -> Counts:
        founded = still_founded(change, new, rows)
        known = set(map(_slot, memories.learned_from(change.tx, {_slot(row)[0] for row in founded})))
        outcome.rows = [row for row in founded if _slot(row) not in known]
        change.add(outcome.rows)
        return Counts(knowledge=len(outcome.rows))

    outcome.commit = commit
    return outcome


def _slot(row: Row) -> tuple[int, str]:
    return row.details["sources"][0], row.details.get("key", "")


FILING = Task("knowledge", _prepare)
