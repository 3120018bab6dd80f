"""Documents, kept as `knowledge` notes, one for each section."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Unpack, cast

import numpy as np
from pydantic_core import to_json
from typing_extensions import TypedDict

from tactful import units
from tactful.access import rights
from tactful.access.model import PRIVATE, Caller
from tactful.engine import drafts, notes, vectors
from tactful.engine.change import Change, changing
from tactful.engine.core import Engine
from tactful.engine.reader import extent, fresh_audience, reading, visible_now
from tactful.errors import InvalidInput
from tactful.index.selection import HasMetadata
from tactful.inputs import MAX_ITEMS, MAX_TITLE, Name, Note, NoteScope, Tags, closed
from tactful.records import Sensitivity
from tactful.storage import homes, jobs, memories
from tactful.storage.rows import DOCUMENT, Details, Row
from tactful.storage.scans import Depth


@closed
class DocumentFields(TypedDict, total=False):
    """What every section of a document is given."""

    scope: NoteScope | None
    sensitivity: Sensitivity | None
    tags: Tags | None
    agent: Name | None


@dataclass(frozen=True, slots=True)
class Document:
    """What `learn` or `unlearn` did."""

    name: str
    ids: list[str]
    """Its sections, in order."""
    added: int
    removed: int


def learn(engine: Engine, caller: Caller, name: str, text: str, **fields: Unpack[DocumentFields]) -> Document:
    """Make the document's sections these. Those that did not change keep their ids, grants and links."""
    rights.require(engine.settings, caller, "write")
    if (
        text
        and caller.room is not None
        and (fields.get("scope") or engine.settings.default_scope) == "private"
    ):
        raise InvalidInput('scope: a room cannot see a private document. Use a view with no room, or "room".')
    rows = [notes.draft(engine, caller, note, DOCUMENT) for note in _notes(name, text, fields)]
    if any(row.label.sensitivity == PRIVATE for row in rows):  # "Keep this between us" means all of it.
        for row in rows:
            row.label = row.label._replace(sensitivity=max(row.label.sensitivity, PRIVATE))
    old, clock = _sections(engine, caller, name)
    known = {_words(row) for row in old}
    waiting = [row for row in rows if _words(row) not in known]
    while True:
        engine.embedder.prepare(waiting)
        with changing(engine, caller) as change:
            home = drafts.enter(change, caller)
            for row in rows:
                drafts.settle(row, home, fields.get("sensitivity"))
                row.digest = notes.digest(change.tx, row)
            final, stale = _match(rows, _still_held(change, caller, name, old, home.id, clock))
            new = [row for row in final if not row.changed]
            # Old words under new settings need a vector too, which is not made while a lock is held.
            if not (waiting := [row for row in new if row.analysis is None]):
                _replace(change, new, stale)
                break
    if stale:
        engine.scrub()
    vectors.finish(engine, new)
    return Document(name, [units.show_id(row.id) for row in final], len(new), len(stale))


def _notes(name: str, text: str, fields: DocumentFields) -> list[Note]:
    from tactful.text.sections import sections

    common = {"kind": "knowledge", "metadata": {DOCUMENT: name}, **fields}
    found = [
        cast(
            Note,
            {"text": words, "title": (" > ".join(path) or PurePosixPath(name).stem)[-MAX_TITLE:], **common},
        )
        for path, words in sections(text)
    ]
    if len(found) > MAX_ITEMS:
        raise InvalidInput(f"text: has more than {MAX_ITEMS:,} sections; split it.")
    return found


def _is_of(details: Details, name: str) -> bool:
    return details.get("origin") == DOCUMENT and details.get("metadata", {}).get(DOCUMENT) == name


def _sections(engine: Engine, caller: Caller, name: str) -> tuple[list[Row], int]:
    """The visible sections of documents of this name, and the clock of the view's home at that moment."""
    with reading(engine, caller, extent(engine, caller, None), None) as reader:
        tx, snapshot = reader.tx, reader.snapshot(Depth.HEADS)
        home = homes.own_id(tx, caller.person) if caller.room is None else homes.room_id(tx, caller.room)
        mask = snapshot.where_details(HasMetadata(to_json(DOCUMENT), to_json(name)))
        rows = [row for row in reader.rows_at(snapshot, np.flatnonzero(mask)) if _is_of(row.details, name)]
        return rows, sum(one.clock for one in homes.fetch(tx, [home]))


def _still_held(
    change: Change, caller: Caller, name: str, old: list[Row], home: int, clock: int
) -> list[Row]:
    """The caller's sections in this locked home and project, with any that another write has just added."""
    tx = change.tx
    ids = {row.id for row in old} | {id for _, id in jobs.backlog(tx, home, clock)}
    audience = fresh_audience(change.engine, tx, caller)
    rows = [
        row
        for row in memories.fetch(tx, ids).values()
        if (row.label.home, row.label.project) == (home, caller.writes_to)
        and row.label.owner in audience.asker
        and _is_of(row.details, name)
    ]
    return sorted(visible_now(tx, audience, rows), key=lambda row: row.written)


def _words(row: Row) -> Hashable:
    return row.details.get("title"), row.text


def _match(rows: Sequence[Row], held: Sequence[Row]) -> tuple[list[Row], list[Row]]:
    """For each draft, the stored section that it repeats or else itself; and the sections left over."""
    spare: defaultdict[Hashable, list[Row]] = defaultdict(list)
    for row in held:
        spare[_words(row)].append(row)

    def fits(old: Row, new: Row) -> bool:
        same = [(row.label.is_global, row.label.agent) for row in (old, new)]
        tagged = set(new.details.get("tags", ())) <= set(old.details.get("tags", ()))
        return same[0] == same[1] and tagged and old.label.sensitivity >= new.label.sensitivity

    final = []
    for row in rows:
        alike = spare[_words(row)]
        nth = next((nth for nth, old in enumerate(alike) if fits(old, row)), None)
        final.append(row if nth is None else alike.pop(nth))
    return final, [row for some in spare.values() for row in some]


def _replace(change: Change, new: list[Row], stale: list[Row]) -> None:
    if stale:
        change.remove(stale)
        change.record("forget", change.deleted, DOCUMENT)
    if new:
        change.add(new)
        change.record("write", [row.id for row in new], DOCUMENT)
