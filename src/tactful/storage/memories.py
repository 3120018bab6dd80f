"""Writing and fetching memories."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from tactful.access.model import Label
from tactful.storage.database import Record, Values
from tactful.storage.homes import parse_label
from tactful.storage.rows import NEEDS_TERMS, NEEDS_VECTORS, Row, StoredLink
from tactful.storage.spaces import Tx
from tactful.units import FOREVER

# In the order of the fields of `Row`.
_PLAIN = "at, written, stamp, changed, revised, answers, version, updated, expires, importance, uses, used"
_MUTABLE = f"home, label, standing, {_PLAIN}, archived, digest, thread, details, links, text"
_INSERT = (
    f"INSERT INTO memories ({_MUTABLE}, space, id, analysis, vector, backlog) VALUES ({', '.join('?' * 26)})"
)
_UPDATE = f"UPDATE memories SET {' = ?,'.join(_MUTABLE.split(','))} = ? WHERE space = ? AND id = ?"
# Unlike a join, a subquery is always a look-up by key, whatever the planner believes of the tables.
_OF_LABEL = "FROM labels l WHERE l.space = m.space AND l.home = m.home AND l.id = m.label"
_SELECT = (
    f"SELECT id, home, label, (SELECT body {_OF_LABEL}), (SELECT project {_OF_LABEL}), text, details, links,"
    f" archived, digest, {_PLAIN} FROM memories m WHERE m.space = ? AND "
)
_WHOLE = f"backlog & {NEEDS_VECTORS} = 0"
NO_VECTORS = "memories WHERE space = ? AND vector IS NULL"
SOME_VECTORS = (
    "memories WHERE space = ? AND vector IS NOT NULL"
    f" AND backlog > 0 AND backlog IN ({NEEDS_VECTORS}, {NEEDS_VECTORS | NEEDS_TERMS})"
)

LabelIds = Callable[[Label], int]


class Stale(NamedTuple):
    """What has expired by `now`, or happened before `before` and neither is nor taught anything important."""

    now: int
    before: int | None
    important: float


def thread(tx: Tx, session: str | None) -> int:
    return tx.vault.digest("session", session)


def _values(tx: Tx, row: Row, label_id: LabelIds) -> tuple[Any, ...]:
    seal, id = tx.vault.seal, row.id
    return (
        *(row.label.home, label_id(row.label), int(row.standing), row.at, row.written, row.stamp),
        *(row.changed, row.revised, row.answers, row.version, row.updated, row.expires, row.importance),
        *(row.uses, row.used, int(row.archived), row.digest),
        thread(tx, row.details.get("session")) if row.label.kind == "turn" else 0,
        seal(to_json(row.details), "details", id),
        seal(to_json(row.links), "links", id) if row.links else None,
        seal(row.text.encode(), "text", id),
        *(tx.space, id),
    )


def _search_values(tx: Tx, row: Row) -> tuple[bytes, bytes | None, int]:
    assert row.analysis is not None
    seal = tx.vault.seal
    return (
        seal(row.analysis, "analysis", row.id),
        row.vector and seal(row.vector, "vector", row.id),
        row.backlog,
    )


def insert(tx: Tx, rows: Sequence[Row], label_id: LabelIds) -> None:
    tx.db.run_many(_INSERT, [_values(tx, row, label_id) + _search_values(tx, row) for row in rows])
    _note_sources(tx, rows)


def update(tx: Tx, rows: Sequence[Row], label_id: LabelIds) -> None:
    """Write rows back. Where `analysis` is set, it and the vector are replaced too."""
    tx.db.run_many(_UPDATE, [_values(tx, row, label_id) for row in rows])
    if searched := [(*_search_values(tx, row), tx.space, row.id) for row in rows if row.analysis is not None]:
        sql = "UPDATE memories SET analysis = ?, vector = ?, backlog = ? WHERE space = ? AND id = ?"
        tx.db.run_many(sql, searched)
    _note_sources(tx, rows)


def _note_sources(tx: Tx, rows: Sequence[Row]) -> None:
    if pairs := [(tx.space, source, row.id) for row in rows for source in row.details.get("sources", ())]:
        tx.db.run_many("INSERT INTO sources VALUES (?, ?, ?) ON CONFLICT DO NOTHING", pairs)


def drop_vectors(tx: Tx) -> None:
    tx.db.run("UPDATE memories SET vector = NULL WHERE space = ?", [tx.space])


def add_uses(tx: Tx, uses: Iterable[tuple[int, int, int, int, int]]) -> None:
    """Each entry is (count, last use, new `changed`, home, id)."""
    tx.db.run_many(
        "UPDATE memories SET uses = uses + ?, used = ?, changed = ? WHERE home = ? AND id = ? AND space = ?",
        [(*entry, tx.space) for entry in uses],
    )


def delete(tx: Tx, rows: Sequence[Row]) -> None:
    ids = [row.id for row in rows]
    if ids:
        tx.db.needs_scrub()
    tx.db.run("DELETE FROM memories WHERE space = ? AND id IN [?]", [tx.space, ids])
    tx.db.run("DELETE FROM revisions WHERE space = ? AND memory IN [?]", [tx.space, ids])
    tx.db.run_many(
        "DELETE FROM sources WHERE space = ? AND source = ? AND memory = ?",
        [(tx.space, source, row.id) for row in rows for source in row.details.get("sources", ())],
    )


def detach(tx: Tx, row: Row) -> None:
    """Part a learned row from its sources, and from its earlier wordings, which quote them."""
    pairs = [(tx.space, source, row.id) for source in row.details["sources"]]
    tx.db.run_many("DELETE FROM sources WHERE space = ? AND source = ? AND memory = ?", pairs)
    tx.db.run("DELETE FROM revisions WHERE space = ? AND memory = ?", [tx.space, row.id])


def release_sources(tx: Tx, ids: list[int]) -> None:
    """For deleted rows, once what was learned from them has gone or stands by itself."""
    tx.db.run("DELETE FROM sources WHERE space = ? AND source IN [?]", [tx.space, ids])


def add_tombstones(tx: Tx, entries: Iterable[tuple[int, int, int]]) -> None:
    """Each entry is (home, changed, id)."""
    tx.db.run_many("INSERT INTO tombstones VALUES (?, ?, ?, ?)", [(tx.space, *entry) for entry in entries])


def parse_links(unsealed: bytes) -> list[StoredLink]:
    return [StoredLink(*link) for link in from_json(unsealed)]


def _row(tx: Tx, record: Record) -> Row:
    id, home, label_id, label, project, text, details, links, archived, digest, *plain = record
    unseal = tx.vault.unseal
    row = Row(
        id,
        parse_label(tx, home, label_id, label, project),
        unseal(text, "text", id).decode(),
        from_json(unseal(details, "details", id)),
        *plain,
    )
    row.archived, row.digest = bool(archived), digest
    if links:
        row.links = parse_links(unseal(links, "links", id))
    return row


def select(tx: Tx, condition: str, values: Values) -> list[Row]:
    """Rows by a condition on `m`. For this package only: SQL stays in it."""
    return [_row(tx, record) for record in tx.db.run(_SELECT + condition, [tx.space, *values])]


def fetch(tx: Tx, ids: Iterable[int]) -> dict[int, Row]:
    """Rows by id, whoever may see them. What is shown to a person goes through `engine.reading`."""
    return {row.id: row for row in select(tx, "m.id IN [?]", [list(ids)])}


def with_digests(tx: Tx, digests: Iterable[int]) -> list[Row]:
    return select(tx, "digest IS NOT NULL AND digest IN [?]", [list(digests)])


def learned_from(tx: Tx, sources: Iterable[int]) -> list[Row]:
    condition = "m.id IN (SELECT memory FROM sources WHERE space = ? AND source IN [?])"
    return select(tx, condition, [tx.space, list(sources)])


def neighbours(tx: Tx, row: Row, labels: list[int]) -> list[Row]:
    """The rows just before and just after this one, among those of its home with one of `labels`."""
    among = "SELECT id FROM memories WHERE space = ? AND home = ? AND label IN [?] AND"
    values = [tx.space, row.label.home, labels, row.stamp]
    before = select(tx, f"m.id = ({among} stamp < ? ORDER BY stamp DESC LIMIT 1)", values)
    after = f"m.id = ({among} changed > ? AND stamp > ? ORDER BY stamp LIMIT 1)"
    return before + select(tx, after, [*values, row.stamp])


def ids_with_labels(tx: Tx, home: int, labels: Iterable[int], *, before: int = FOREVER) -> list[int]:
    sql = (
        "SELECT id FROM memories WHERE space = ? AND home = ? AND label IN [?] AND stamp < ? ORDER BY written"
    )
    return [id for (id,) in tx.db.run(sql, [tx.space, home, list(labels), before])]


def labels_in_use(tx: Tx, home: int, labels: list[int], *, since: int) -> set[int]:
    sql = "SELECT label FROM memories WHERE space = ? AND home = ? AND changed >= ? AND label IN [?]"
    return {label for (label,) in tx.db.run(sql, [tx.space, home, since, labels])}


def stale_with_labels(tx: Tx, home: int, labels: list[int], stale: Stale) -> list[int]:
    return _stale(tx, "home = ? AND label IN [?]", [home, labels], stale)


def stale_among(tx: Tx, ids: list[int], stale: Stale) -> list[int]:
    return _stale(tx, "id IN [?]", [ids], stale)


def _stale(tx: Tx, condition: str, values: Values, stale: Stale) -> list[int]:
    records = tx.db.run(
        f"SELECT id FROM memories m WHERE space = ? AND {condition} AND (expires <= ?"
        " OR (at < ? AND importance < ? AND NOT EXISTS (SELECT 1 FROM sources s"
        " JOIN memories f ON f.space = s.space AND f.id = s.memory"
        " WHERE s.space = m.space AND s.source = m.id AND f.importance >= ?))) ORDER BY written",
        [tx.space, *values, *stale, stale.important],
    )
    return [id for (id,) in records]


def expired(tx: Tx, now: int) -> list[int]:
    return [
        id for (id,) in tx.db.run("SELECT id FROM memories WHERE space = ? AND expires <= ?", [tx.space, now])
    ]


def embedded(tx: Tx, limit: int) -> list[Row]:
    return select(tx, f"length(vector) > 0 AND {_WHOLE} LIMIT ?", [limit])


def vectors_of(tx: Tx, ids: list[int]) -> dict[int, bytes | None]:
    """None for a row that does not have all its vectors yet."""
    sql = f"SELECT id, CASE WHEN {_WHOLE} THEN vector END FROM memories WHERE space = ? AND id IN [?]"
    found = tx.db.run(sql, [tx.space, ids])
    return {id: vector and tx.vault.unseal(vector, "vector", id) for id, vector in found}


def count_unembedded(tx: Tx) -> int:
    counts = (tx.db.run(f"SELECT count(*) FROM {some}", [tx.space]) for some in (NO_VECTORS, SOME_VECTORS))
    return sum(int(count) for ((count,),) in counts)


def add_revision(tx: Tx, id: int, version: int, body: dict[str, Any]) -> None:
    sealed = tx.vault.seal(to_json(body), f"revision {version}", id)
    tx.db.run("INSERT INTO revisions VALUES (?, ?, ?, ?)", [tx.space, id, version, sealed])


def revisions(tx: Tx, id: int) -> list[dict[str, Any]]:
    sql = "SELECT version, body FROM revisions WHERE space = ? AND memory = ? ORDER BY version"
    return [
        from_json(tx.vault.unseal(body, f"revision {n}", id)) for n, body in tx.db.run(sql, [tx.space, id])
    ]
