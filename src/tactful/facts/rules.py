"""Learning without a model: one row for each thing that a turn or a note states."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from tactful import units
from tactful.engine.change import Change
from tactful.engine.core import Engine
from tactful.facts import corrections
from tactful.jobs.tasks import (
    Counts,
    Outcome,
    Task,
    called,
    in_own_voice,
    learned,
    still_founded,
    teaches,
)
from tactful.records import Kind
from tactful.storage import accounts, memories
from tactful.storage.rows import Row
from tactful.text.cues import has_chinese
from tactful.text.statements import Statement, find_handles, find_statements
from tactful.text.statements_clauses import BOOK

HANDLE = "handle:"

Lesson = tuple[Kind, str, dict[str, Any]]
"""A kind, a text, and details that include a key and a value."""

_REGION = re.compile(r", ([A-Z][a-z]+(?: [A-Z][a-z]+)?)")


def by_rule(name: str, find: Callable[[Row], Iterator[Lesson]]) -> Task:
    """A task that stores each lesson of each row once. `name` is also what it counts them as."""

    def lessons(row: Row) -> Iterator[tuple[Row, Lesson]]:
        yield from ((row, lesson) for lesson in find(row))
        if "again" in row.details:
            later = replace(row, at=row.details["again"])
            yield from ((later, lesson) for lesson in find(later) if lesson[2].get("folds"))

    def prepare(engine: Engine, rows: list[Row], _: Callable[[], None]) -> Outcome:
        now = units.now()
        new = [
            learned([said], kind, text, nth, origin="rules", **details)
            for row in rows
            if teaches(row, now) and in_own_voice(row)
            for nth, (said, (kind, text, details)) in enumerate(lessons(row))
            if not corrections.is_forgotten(row, details["key"])
        ]
        if not new:
            return Outcome()
        engine.embedder.prepare(new)
        outcome = Outcome()

        def commit(change: Change) -> Counts:
            founded = still_founded(change, new, rows)
            earlier = memories.learned_from(change.tx, {row.details["sources"][0] for row in founded})
            known = {_slot(row) for row in earlier if row.details.get("origin") == "rules"}
            outcome.rows = [row for row in founded if _slot(row) not in known]
            change.add(outcome.rows)
            handles = [row.id for row in (*earlier, *outcome.rows) if _slot(row)[1].startswith(HANDLE)]
            accounts.note_handles(change.tx, handles)
            return Counts({name: len(outcome.rows)})

        outcome.commit = commit
        return outcome

    return Task(name, prepare)


def _slot(row: Row) -> tuple[int, str]:
    return row.details["sources"][0], row.details.get("key", "")


def _facts(row: Row) -> Iterator[Lesson]:
    if row.label.kind == "knowledge":
        return
    who, folds = called(row), None if row.label.kind == "turn" else "note"
    at = units.moment(row.at, row.details.get("zone", 0))
    for said in find_statements(row.text, speaker=who, at=at):
        if said.key != row.details.get("key"):
            text, value = _with_region(said, row.text)
            details = {
                "key": said.key,
                "value": value,
                "confidence": said.confidence,
                "valence": said.valence,
            }
            dates = (
                {"due": units.micros(said.due.start), "until": units.micros(said.due.end)} if said.due else {}
            )
            yield said.kind, text, details | dates | {"folds": folds}
    for handle in find_handles(row.text):
        text = f"{who} 的另一个账号是 {handle}" if has_chinese(row.text) else f"{who} also goes by {handle}"
        yield "profile", text, {"key": HANDLE + handle, "value": "own", "confidence": 0.8, "folds": folds}


def _with_region(said: Statement, words: str) -> tuple[str, str]:
    """ "Porto, Portugal" refines "Portugal", where "Porto" alone would replace it."""
    if said.key == "location" and said.text.casefold().endswith(said.value):
        place = said.text[-len(said.value) :]
        region = _REGION.match(words.partition(place)[2])
        if region and BOOK.pattern["known_place"].fullmatch(region[1].lower()):
            return said.text + region[0], said.value + region[0].lower()
    return said.text, said.value


FACTS = by_rule("facts", _facts)
