"""Embedding what was stored without a vector."""

from collections.abc import Callable, Sequence
from typing import Any

from tactful.access.model import SECRET
from tactful.engine.change import changing
from tactful.engine.core import Engine
from tactful.errors import Unavailable
from tactful.storage import memories
from tactful.storage.rows import Row

BATCH_ROWS = 256


def _basis(row: Row) -> tuple[object, ...]:
    """What a row's vector depends on."""
    return row.text, row.details.get("title"), row.label.sensitivity == SECRET


def _fill(engine: Engine, rows: Sequence[Row]) -> None:
    engine.embedder.embed(rows)
    with changing(engine, None) as change:
        engine.embedder.require_match(change.tx.state)
        current = change.lock_rows(rows)
        kept = [row for row in rows if row.id in current and _basis(current[row.id]) == _basis(row)]
        for row in kept:
            row.changed = change.tick(current[row.id].label.home)
        memories.set_vectors(change.tx, kept)


def finish(engine: Engine, rows: Sequence[Row]) -> bool:
    """After a write, embed what had to wait for it. False if any row is left without a vector."""
    waiting = [row for row in rows if row.analysis is not None and row.vector is None]
    if waiting and engine.embedder.encoder.remote:
        try:
            _fill(engine, waiting)
        except Unavailable:
            return False
        return True
    return not waiting


def backfill(engine: Engine, progress: Callable[[int], Any] | None = None) -> int:
    """Embed every row that has no vector, a batch at a time, and count them. Safe to interrupt."""
    done = 0
    while not engine.background.stopping.is_set():
        with engine.space.read() as (tx, _):
            rows = memories.unembedded(tx, BATCH_ROWS)
        if not rows:
            break
        _fill(engine, rows)
        done += len(rows)
        if progress:
            progress(len(rows))
    return done
