"""Homes, with their ties and labels."""

import json
from collections.abc import Collection, Iterable, Mapping
from functools import cache, lru_cache
from itertools import groupby
from typing import cast

from msgspec.structs import astuple
from pydantic_core import from_json, to_json

from tactful.access.model import Home, Label, Membership
from tactful.access.roster import LARGE, Roster
from tactful.access.spans import Spans
from tactful.storage.database import Record
from tactful.storage.spaces import Tx

_NAME = "(SELECT name FROM room_names n WHERE n.space = homes.space AND n.home = homes.id)"
_COLUMNS = f"id, room, access, members_known, public, clock, version, partial, erasing, latest, {_NAME}"


def room_id(tx: Tx, room: str) -> int:
    return tx.vault.digest("room", room)


def own_id(tx: Tx, person: str) -> int:
    return tx.vault.digest("person", person)


def label_id(tx: Tx, label: Label) -> int:
    return tx.vault.digest("label", _stored(label) if label.project is None else astuple(label))


def _stored(label: Label) -> tuple[object, ...]:
    """All but its project. Newer fields are left out unless set, so a label from format 1 keeps its id."""
    return astuple(label)[: -1 if label.imported else -2 if label.harmless else -3]


def _home(tx: Tx, record: Record) -> Home:
    id, room, access, known, public, clock, version, partial, erasing, latest, sealed = record
    name = sealed and tx.vault.unseal(sealed, "name", id).decode()
    home = Home(id, room, access, bool(known), bool(public), clock, version, bool(partial), name, latest)
    if erasing:
        home.erasing = from_json(erasing)
    return home


def fetch(tx: Tx, ids: Iterable[int]) -> list[Home]:
    """The homes that exist among `ids`, without their ties and labels."""
    sql = f"SELECT {_COLUMNS} FROM homes WHERE space = ? AND id IN [?]"
    return [_home(tx, record) for record in tx.db.run(sql, [tx.space, list(ids)])]


def every(tx: Tx) -> list[Home]:
    return [_home(tx, r) for r in tx.db.run(f"SELECT {_COLUMNS} FROM homes WHERE space = ?", [tx.space])]


def being_erased(tx: Tx) -> list[Home]:
    sql = "SELECT id FROM homes WHERE space = ? AND erasing IS NOT NULL"
    ids = [id for (id,) in tx.db.run(sql, [tx.space])]
    return fetch(tx, ids) if ids else []


def last_write(tx: Tx) -> int:
    return tx.db.run("SELECT max(latest) FROM homes WHERE space = ?", [tx.space])[0][0] or 0


def tied_to(tx: Tx, accounts: Collection[str]) -> list[int]:
    # With DISTINCT, SQLite would walk every tie of the space to save a sort.
    sql = "SELECT home FROM ties WHERE space = ? AND person IN [?]"
    return sorted({home for (home,) in tx.db.run(sql, [tx.space, list(accounts)])})


def clocks_in_reach(tx: Tx, accounts: Collection[str], also: int) -> dict[int, int]:
    """The clock of every home where this person could hear something, and of the home `also`."""
    return dict(
        tx.db.run(
            "SELECT id, clock FROM homes WHERE space = ? AND id IN ("
            " SELECT home FROM ties WHERE space = ? AND person IN [?]"
            " UNION ALL SELECT id FROM homes WHERE space = ? AND public = 1"
            " UNION ALL SELECT CAST(? AS BIGINT))",
            [tx.space, tx.space, list(accounts), tx.space, also],
        )
    )


def lock(tx: Tx, id: int, room: str | None) -> Home:
    """The home, made if need be, and locked until the transaction ends."""
    (record,) = tx.db.run(
        "INSERT INTO homes (space, id, room, access, members_known, public, clock, version)"
        " VALUES (?, ?, ?, 'closed', 0, 0, 0, 0)"
        f" ON CONFLICT (space, id) DO UPDATE SET clock = homes.clock RETURNING {_COLUMNS}",
        [tx.space, id, room],
    )
    return _home(tx, record)


def save(tx: Tx, home: Home) -> None:
    """All but its name, its memberships and its labels."""
    flags = map(int, (home.members_known, home.partial, home.public))
    erasing = json.dumps(home.erasing) if home.erasing else None
    tx.db.run(
        "UPDATE homes SET members_known = ?, partial = ?, public = ?, access = ?, clock = ?, version = ?,"
        " latest = ?, erasing = ? WHERE space = ? AND id = ?",
        [*flags, home.access, home.clock, home.version, home.latest, erasing, tx.space, home.id],
    )


def save_name(tx: Tx, home: Home) -> None:
    tx.db.run("DELETE FROM room_names WHERE space = ? AND home = ?", [tx.space, home.id])
    if home.name:
        sealed = tx.vault.seal(home.name.encode(), "name", home.id)
        tx.db.run("INSERT INTO room_names VALUES (?, ?, ?)", [tx.space, home.id, sealed])


def changed_memberships(tx: Tx, home: int, since: int) -> dict[str, Membership]:
    sql = "SELECT person, listed, spoke, has_left FROM ties WHERE space = ? AND home = ? AND changed > ?"
    found = tx.db.run(sql, [tx.space, home, since])
    # Those who were listed together share one object.
    shared = cache(lambda listed, spoke, left: Membership(_spans(listed), spoke, bool(left)))
    return {person: shared(*tie) for person, *tie in found}


def load_memberships(tx: Tx, homes: Mapping[int, Home], *, people: Iterable[str] | None = None) -> None:
    """Read into each home its ties, for everyone or only for `people`.

    All those of a large home come as a `Roster`, which a writer must copy.
    """
    sql = (
        "SELECT home, listed, spoke, has_left, CAST(json_agg(person) AS TEXT) FROM ties"
        " WHERE space = ? AND home IN [?]"
    )
    values: list[object] = [tx.space, list(homes)]
    if people is not None:
        sql, values = f"{sql} AND person IN [?]", [*values, list(people)]
    found = tx.db.run(f"{sql} GROUP BY home, listed, spoke, has_left ORDER BY home", values)
    for id, records in groupby(found, lambda record: record[0]):
        groups = [
            (Membership(_spans(listed), spoke, bool(left)), from_json(some, cache_strings=False))
            for _, listed, spoke, left, some in records
        ]
        if people is None and sum(len(some) for _, some in groups) >= LARGE:
            homes[id].memberships = cast(dict[str, Membership], Roster(groups))
        else:
            homes[id].memberships |= {person: one for one, some in groups for person in some}


@lru_cache(maxsize=256)
def _spans(listed: str) -> Spans:
    return tuple(map(tuple, from_json(listed)))


def save_memberships(tx: Tx, home: Home, people: Iterable[str]) -> None:
    ties = ((person, home.memberships[person]) for person in people)
    tx.db.run_many(
        "INSERT INTO ties VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (space, home, person) DO UPDATE SET"
        " listed = excluded.listed, spoke = excluded.spoke, has_left = excluded.has_left,"
        " changed = excluded.changed",
        [(tx.space, home.id, p, json.dumps(t.listed), t.spoke, int(t.left), home.clock) for p, t in ties],
    )


def parse_label(tx: Tx, home: int, id: int, body: str, project: bytes | None) -> Label:
    return _parsed(body, tx.vault.unseal(project, f"project {id}", home).decode() if project else None)


@lru_cache(maxsize=4_096)
def _parsed(body: str, project: str | None) -> Label:
    label = Label(*from_json(body))
    return label._replace(grants=tuple((person, level) for person, level in label.grants), project=project)


def load_labels(tx: Tx, homes: Mapping[int, Home], *, since: int = -1) -> None:
    """Read into each home the labels first used after `since`."""
    sql = "SELECT home, id, body, project FROM labels WHERE space = ? AND home IN [?] AND changed > ?"
    for home, id, *stored in tx.db.run(sql, [tx.space, list(homes), since]):
        homes[home].labels[id] = parse_label(tx, home, id, *stored)


def add_labels(tx: Tx, home: Home, labels: Mapping[Label, int]) -> None:
    """Store the labels that are new, and tie everyone they name to the home."""

    def record(label: Label, id: int) -> tuple[object, ...]:
        project = label.project and tx.vault.seal(label.project.encode(), f"project {id}", home.id)
        return tx.space, home.id, id, to_json(_stored(label)).decode(), home.clock, project

    tx.db.run_many(
        "INSERT INTO labels VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
        [record(*one) for one in labels.items()],
    )
    tx.db.run_many(
        "INSERT INTO ties VALUES (?, ?, ?, '[]', 0, 0, ?) ON CONFLICT DO NOTHING",
        [(tx.space, home.id, person, home.clock) for person in {p for one in labels for p in one.people}],
    )


def forget_speech(tx: Tx, home: Home, people: Iterable[str]) -> None:
    """Their tails stay without a name, since a reply may still be due to what others said before them."""
    where, values = "WHERE space = ? AND home = ? AND person IN [?]", [tx.space, home.id, list(people)]
    tx.db.run(f"UPDATE tails SET person = '', hushed = 0 {where}", values)
    tx.db.run(f"UPDATE ties SET spoke = 0 {where}", values)


def drop_labels(tx: Tx, home: Home, ids: list[int]) -> None:
    tx.db.run("DELETE FROM labels WHERE space = ? AND home = ? AND id IN [?]", [tx.space, home.id, ids])


def drop_ties(tx: Tx, home: Home, people: Iterable[str]) -> None:
    sql = "DELETE FROM ties WHERE space = ? AND home = ? AND person IN [?]"
    tx.db.run(sql, [tx.space, home.id, list(people)])
