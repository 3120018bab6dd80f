"""Writing a space, or one person's part of it, as JSON Lines."""

from collections import Counter
from collections.abc import Iterator
from typing import IO, Any

from pydantic_core import to_json

from tactful import units
from tactful.access.model import SENSITIVITIES, Accounts, Home
from tactful.engine import audit_log
from tactful.engine.core import Engine
from tactful.engine.journal import event
from tactful.errors import NotFound
from tactful.storage import accounts, homes, memories, sealed, tables
from tactful.storage.rows import Row
from tactful.storage.spaces import Tx
from tactful.transfer import Moved, lines

_BATCH = 500

Line = dict[str, Any]


def export(engine: Engine, file: IO[bytes], person: str | None) -> Moved:
    # All writing comes first, so that a restore at the other end of a pipe may hold the write lock.
    engine.journal.hold([event("export", None, detail=person)])
    # A full disk is when an export is needed most. Its event then waits with the reads.
    audit_log.catch_up(engine)
    counts: Counter[str] = Counter()
    with engine.space.read() as (tx, _):
        theirs = None
        if person is not None:
            theirs = accounts.same_person(tx, [person]).get(person, frozenset([person]))
            if len(theirs) == 1 and not homes.tied_to(tx, theirs):
                raise NotFound("The space holds nothing of that person. Ids are compared exactly.")
        for line in _lines(tx, engine.settings.space, theirs):
            present = {name: value for name, value in line.items() if value is not None}
            file.write(to_json(present, bytes_mode="base64") + b"\n")
            counts[line["type"]] += 1
    file.write(to_json({"type": "end", "lines": counts.total()}) + b"\n")
    file.flush()
    return Moved(counts["memory"], counts["home"])


def _lines(tx: Tx, space: str, theirs: Accounts | None) -> Iterator[Line]:
    yield {
        "type": "tactful",
        "format": lines.FORMAT,
        "space": space,
        "exported_at": units.moment(units.now()),
        "accounts": theirs and sorted(theirs),
        "hash_key": None if theirs else tx.vault.hash_key,
        "embedder": tx.state.embedder,
        "embedder_source": tx.state.embedder_source,
        "dimension": tx.state.dimension,
    }
    found = homes.fetch(tx, homes.tied_to(tx, theirs)) if theirs else homes.every(tx)
    found.sort(key=lambda home: home.id)
    own_ids = {id for home in found for id in _ids(tx, home, theirs)} if theirs else None
    for home in found:
        yield from _home(tx, home, theirs, own_ids)
    for table in ["accounts"] if theirs else tables.AS_ROWS:
        for row in tables.rows(tx.db, tx.space, table):
            if not theirs or row["account"] in theirs:
                values = lines.row_model(table).model_construct(**sealed.opened(tx, table, row)).model_dump()
                yield {"type": "row", "table": table, "values": values}


def _ids(tx: Tx, home: Home, theirs: Accounts | None) -> list[int]:
    homes.load_labels(tx, {home.id: home})
    labels = [id for id, label in home.labels.items() if theirs is None or label.owner in theirs]
    home.labels.clear()
    return memories.ids_with_labels(tx, home.id, labels)


def _home(tx: Tx, home: Home, theirs: Accounts | None, own_ids: set[int] | None) -> Iterator[Line]:
    homes.load_memberships(tx, {home.id: home}, people=theirs)
    ties, home.memberships = home.memberships, {}
    ids = _ids(tx, home, theirs)
    resident = next((person for person in ties if homes.own_id(tx, person) == home.id), None)
    only_granted = theirs and not ids and not any(tie.listed or tie.spoke for tie in ties.values())
    if only_granted or (home.room is None and resident is None and not ids):
        return
    place = {"room": home.room, "home": resident}
    yield {
        "type": "home",
        **place,
        **{name: getattr(home, name) for name in lines.FROM_HOME},
        "people": {
            person: tie._asdict()
            | {"listed": [(a, None if b == units.FOREVER else b) for a, b in tie.listed]}
            for person, tie in sorted(ties.items())
        },
    }
    for start in range(0, len(ids), _BATCH):
        batch = ids[start : start + _BATCH]
        rows, vectors = memories.fetch(tx, batch), memories.vectors_of(tx, batch)
        for row in (rows[id] for id in batch):
            if own_ids is not None:
                _cut_loose(row, own_ids)
            yield _memory(tx, row, place) | {"vector": vectors[row.id]}


def _cut_loose(row: Row, own_ids: set[int]) -> None:
    """Leave out what points at other people's memories."""
    row.links = [link for link in row.links if link.target in own_ids]
    if row.details.get("parent") not in own_ids:
        row.details.pop("parent", None)
    sources = row.details.get("sources", [])
    if "cited" in row.details:
        row.details["cited"] = len(own_ids.intersection(sources[: row.details["cited"]]))
    row.details["sources"] = [id for id in sources if id in own_ids]


def _memory(tx: Tx, row: Row, place: Line) -> Line:
    label, sources = row.label, row.details.pop("sources", [])
    history = memories.revisions(tx, row.id) if row.version > 1 else []
    times = {name: getattr(row, name) for name in lines.TIMES}
    return {
        "type": "memory",
        "id": units.show_id(row.id),
        "text": row.text,
        **place,
        **{name: getattr(label, name) for name in lines.FROM_LABEL},
        "sensitivity": SENSITIVITIES[label.sensitivity],
        "grants": dict(label.grants),
        **{name: units.moment(time) for name, time in times.items() if time is not None},
        **{name: getattr(row, name) for name in lines.FROM_ROW},
        "is_note": row.digest is not None,
        "details": row.details,
        "sources": [units.show_id(id) for id in sources],
        "links": [
            link._asdict() | {"target": units.show_id(link.target), "touched": units.moment(link.touched)}
            for link in row.links
        ],
        "history": [one | {"at": units.moment(one["at"])} for one in history],
    }
