"""Finding the member lists that format 1 took as complete without the host's word.

An import listed those it found in a chat, and a restore of one person listed only them. Format 1 did not
record who gave a list, so it is told from the audit log and from the list's own history. In doubt a list
becomes partial, which only keeps things out of its room. No key is needed.
"""

from collections import defaultdict
from dataclasses import dataclass, field

from pydantic_core import from_json

from tactful.storage.database import Connection
from tactful.units import FOREVER


@dataclass(slots=True)
class _Log:
    """What the audit log says of one room."""

    imported: bool = False
    first_set: int | None = None
    """When the host first called `set_room`, perhaps only to change its access."""
    moved: set[str] = field(default_factory=set)
    """Who came or went by `join` and `leave`."""


def mark_partial(db: Connection, space: int) -> None:
    """For a space in format 1: on migration, or once its whole export has been restored."""
    logs = _room_logs(db, space)
    sql = "SELECT detail, min(at) FROM audit WHERE space = ? AND action = 'restore' GROUP BY detail"
    restored: dict[str, int] = dict(db.run(sql, [space]))
    linked = set(db.run("SELECT account, other FROM accounts WHERE space = ?", [space]))
    sql = "SELECT id, room, version FROM homes WHERE space = ? AND members_known = 1"
    for home, room, version in db.run(sql, [space]):
        log = logs[room]
        ties = db.run("SELECT person, listed FROM ties WHERE space = ? AND home = ?", [space, home])
        spans = {person: found for person, listed in ties if (found := from_json(listed))}
        given = {person: listed for person, listed in spans.items() if person not in log.moved}
        if log.imported or (log.first_set is None and _began_with_an_import(db, space, home)):
            # An import lists everyone at the first tick. Any other span is from a list that the host gave.
            partial = log.first_set is None or all(listed == [[1, FOREVER]] for listed in given.values())
        elif not all(a == b or (a, b) in linked for a in list(given)[:1] for b in given):
            partial = False
        elif log.first_set is None:
            partial = True
        else:
            was_restored = any(restored.get(person, FOREVER) < log.first_set for person in spans)
            partial = was_restored and all(listed[-1][0] < version for listed in given.values())
        if partial:
            db.run(
                "UPDATE homes SET members_known = 0, partial = 1 WHERE space = ? AND id = ?", [space, home]
            )


def _room_logs(db: Connection, space: int) -> defaultdict[str, _Log]:
    logs: defaultdict[str, _Log] = defaultdict(_Log)
    sql = "SELECT at, detail FROM audit WHERE space = ? AND action = 'room' ORDER BY at DESC"
    for at, detail in db.run(sql, [space]):
        verb, _, room = detail.partition(" ")
        if verb == "import":
            logs[room].imported = True
        elif verb == "set":
            logs[room].first_set = at
        for move in (" joins ", " leaves "):
            person, found, room = detail.partition(move)
            if found:
                logs[room].moved.add(person)
    return logs


def _began_with_an_import(db: Connection, space: int, home: int) -> bool:
    """For a room whose first events have left the audit log."""
    first = "SELECT id FROM memories WHERE space = ? AND home = ? ORDER BY stamp LIMIT 1"
    sql = f"SELECT 1 FROM imported WHERE space = ? AND memory = ({first}) LIMIT 1"
    return bool(db.run(sql, [space, space, home]))
