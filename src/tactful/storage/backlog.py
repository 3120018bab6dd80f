"""Memories that are stored, but still wait for all their vectors, for today's terms or for a project."""

from collections.abc import Sequence

from tactful.storage.memories import NO_VECTORS, SOME_VECTORS, select
from tactful.storage.rows import NEEDS_TERMS, NEEDS_VECTORS, FirstPassages, Row
from tactful.storage.spaces import Tx

# People's own words and notes, then short replies, then long ones, then whatever is huge.
_URGENCY = "CASE WHEN size > 20000 THEN 3 WHEN answers IS NULL THEN 0 WHEN size <= 1000 THEN 1 ELSE 2 END"


def unembedded(tx: Tx, limit: int) -> list[tuple[int, int]]:
    """The id and size in bytes of those that lack any vector: the most urgent first, then the newest."""
    waiting = " UNION ALL ".join(
        f"SELECT id, at, answers, length(text) AS size FROM {some}" for some in (NO_VECTORS, SOME_VECTORS)
    )
    sql = f"SELECT id, size FROM ({waiting}) AS waiting ORDER BY {_URGENCY}, at DESC LIMIT ?"
    return [(id, size) for id, size in tx.db.run(sql, [tx.space, tx.space, limit])]


def unfinished(tx: Tx, limit: int) -> list[int]:
    """Some that have vectors for their first passages only."""
    return [id for (id,) in tx.db.run(f"SELECT id FROM {SOME_VECTORS} LIMIT ?", [tx.space, limit])]


def first_passages(tx: Tx, ids: list[int]) -> dict[int, FirstPassages]:
    found = tx.db.run(f"SELECT id, vector FROM {SOME_VECTORS} AND id IN [?]", [tx.space, ids])
    return {id: FirstPassages(tx.vault.unseal(vector, "vector", id)) for id, vector in found}


def set_vectors(tx: Tx, rows: Sequence[Row]) -> None:
    seal = tx.vault.seal
    tx.db.run_many(
        f"UPDATE memories SET vector = ?, backlog = (backlog & {NEEDS_TERMS}) + ?, changed = ?"
        " WHERE space = ? AND id = ?",
        [
            (
                row.vector and seal(row.vector, "vector", row.id),
                row.backlog,
                row.changed,
                tx.space,
                row.id,
            )
            for row in rows
        ],
    )


def with_old_terms(tx: Tx, limit: int) -> list[Row]:
    return select(tx, f"backlog > 0 AND backlog >= {NEEDS_TERMS} LIMIT ?", [limit])


def old_analyses(tx: Tx, ids: list[int]) -> dict[int, bytes]:
    sql = f"SELECT id, analysis FROM memories WHERE space = ? AND id IN [?] AND backlog >= {NEEDS_TERMS}"
    return {id: tx.vault.unseal(sealed, "analysis", id) for id, sealed in tx.db.run(sql, [tx.space, ids])}


def set_analyses(tx: Tx, rows: Sequence[Row]) -> None:
    tx.db.run_many(
        f"UPDATE memories SET analysis = ?, backlog = backlog & {NEEDS_VECTORS}, changed = ?"
        " WHERE space = ? AND id = ?",
        [
            (tx.vault.seal(row.analysis or b"", "analysis", row.id), row.changed, tx.space, row.id)
            for row in rows
        ],
    )


def unfiled(tx: Tx) -> list[int] | None:
    """The rows from format 1 that may be transcripts, in order; None once those have their projects."""
    if not tx.db.run("SELECT unfiled FROM spaces WHERE space = ?", [tx.space])[0][0]:
        return None
    own = "SELECT id FROM homes WHERE space = ? AND room IS NULL"
    sql = f"SELECT id FROM memories WHERE space = ? AND home IN ({own}) ORDER BY home, stamp"
    return [id for (id,) in tx.db.run(sql, [tx.space, tx.space])]


def mark_filed(tx: Tx) -> None:
    tx.db.run("UPDATE spaces SET unfiled = 0 WHERE space = ?", [tx.space])
