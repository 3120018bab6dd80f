"""The audit log."""

import re
from collections.abc import Iterator, Mapping, Sequence

from tactful import units
from tactful.records import Event
from tactful.storage.spaces import Tx

Position = tuple[int, int]
"""An event's time, and a random number that tells simultaneous events apart."""

_BATCH = 500
_COLUMNS = {"action": "action", "person": "person, actor", "room": "room"}
"""Where each filter looks."""
_ROOM_CHANGE = re.compile(r"(?:(set|import)|(.+?) (joins|leaves)) (.+)")
_EXPIRED = "space = ? AND at < ? AND action <> 'account'"
"""Links between accounts outlast the retention, for `ever_linked`."""


def add(tx: Tx, events: Sequence[Event]) -> None:
    rows = [
        (
            units.micros(e.at),
            units.new_id(),
            e.action,
            e.person,
            e.room,
            pack_ids(e.ids),
            e.detail,
            e.actor,
            e.token,
        )
        for e in events
    ]
    tx.db.run_many(
        "INSERT INTO audit VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", [(tx.space, *row) for row in rows]
    )


def pack_ids(ids: Sequence[str]) -> bytes:
    return bytes.fromhex("".join(ids))


def unpack_ids(packed: bytes) -> list[str]:
    return packed.hex(" ", 8).split()


def newest_first(
    tx: Tx, equal: Mapping[str, str | None], since: int, before: Position
) -> Iterator[tuple[Position, Event]]:
    """The events whose columns have the given values, where those are not None."""
    wanted = {name: value for name in _COLUMNS if (value := equal[name]) is not None}
    # A change to a room is made in none, and names it in its detail.
    also = {"room": " OR action = 'room'"}
    conditions = "".join(f" AND (? IN ({_COLUMNS[name]}){also.get(name, '')})" for name in wanted)
    sql = (
        "SELECT at, id, action, person, room, ids, detail, actor, token FROM audit"
        f" WHERE space = ? AND at >= ? AND at <= ? AND (at < ? OR id < ?){conditions}"
        f" ORDER BY at DESC, id DESC LIMIT {_BATCH}"
    )
    while records := tx.db.run(sql, [tx.space, since, before[0], *before, *wanted.values()]):
        for at, id, action, person, room, ids, detail, *rest in records:
            before = (at, id)
            if action == "room" and (change := room_change(detail)):
                room = change[2]
            if wanted.get("room", room) == room:
                yield before, Event(units.moment(at), action, person, room, unpack_ids(ids), detail, *rest)


def room_change(detail: str) -> tuple[str, str | None, str] | None:
    """From a `room` event: `set`, `import`, `joins` or `leaves`; who came or went; and the room."""
    found = _ROOM_CHANGE.fullmatch(detail)
    return found and (found[1] or found[3], found[2], found[4])


def ever_linked(tx: Tx, account: str) -> set[str]:
    """The other accounts that are this one's person, or once were. An erasure leaves no other record."""
    sql = (
        "SELECT detail FROM audit WHERE space = ? AND action = 'account' AND replace(detail, ?, '') <> detail"
    )
    found, waiting = {account}, [account]
    while waiting:
        name = waiting.pop()
        for (detail,) in tx.db.run(sql, [tx.space, name]):
            verb, _, pair = detail.partition(" ")
            others = {pair.removeprefix(f"{name} "), pair.removesuffix(f" {name}")} - {pair} - found
            if verb == "link":
                found |= others
                waiting += others
    return found - {account}


def has_older(tx: Tx, edge: int) -> bool:
    return bool(tx.db.run(f"SELECT 1 FROM audit WHERE {_EXPIRED} LIMIT 1", [tx.space, edge]))


def drop_older(tx: Tx, edge: int) -> None:
    tx.db.run(f"DELETE FROM audit WHERE {_EXPIRED}", [tx.space, edge])
