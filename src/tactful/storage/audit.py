"""The audit log."""

from collections.abc import Iterator, Mapping, Sequence

from tactful import units
from tactful.records import Event
from tactful.storage.spaces import Tx

Position = tuple[int, int]
"""An event's time, and a random number that tells simultaneous events apart."""

_BATCH = 500


def add(tx: Tx, events: Sequence[Event]) -> None:
    rows = [
        (units.micros(e.at), units.new_id(), e.action, e.person, e.room, pack_ids(e.ids), e.detail)
        for e in events
    ]
    tx.db.run_many("INSERT INTO audit VALUES (?, ?, ?, ?, ?, ?, ?, ?)", [(tx.space, *row) for row in rows])


def pack_ids(ids: Sequence[str]) -> bytes:
    return bytes.fromhex("".join(ids))


def unpack_ids(packed: bytes) -> list[str]:
    return packed.hex(" ", 8).split()


def newest_first(
    tx: Tx, equal: Mapping[str, str | None], since: int, before: Position
) -> Iterator[tuple[Position, Event]]:
    """The events whose columns have the given values, where those are not None."""
    wanted = {name: value for name in ("action", "person", "room") if (value := equal[name]) is not None}
    conditions = "".join(f" AND {name} = ?" for name in wanted)
    sql = (
        "SELECT at, id, action, person, room, ids, detail FROM audit"
        f" WHERE space = ? AND at >= ? AND at <= ? AND (at < ? OR id < ?){conditions}"
        f" ORDER BY at DESC, id DESC LIMIT {_BATCH}"
    )
    while records := tx.db.run(sql, [tx.space, since, before[0], *before, *wanted.values()]):
        for at, id, action, person, room, ids, detail in records:
            before = (at, id)
            yield before, Event(units.moment(at), action, person, room, unpack_ids(ids), detail)


def has_older(tx: Tx, edge: int) -> bool:
    return bool(tx.db.run("SELECT 1 FROM audit WHERE space = ? AND at < ? LIMIT 1", [tx.space, edge]))


def drop_older(tx: Tx, edge: int) -> None:
    tx.db.run("DELETE FROM audit WHERE space = ? AND at < ?", [tx.space, edge])
