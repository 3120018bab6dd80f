"""Embedding what was stored without all its vectors."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from tactful import forks
from tactful.access.model import SECRET
from tactful.embedding.endpoint_embeddings import Wait
from tactful.engine import reanalysis
from tactful.engine.change import changing
from tactful.engine.core import Engine
from tactful.errors import Unavailable
from tactful.storage import backlog, memories
from tactful.storage.rows import Row

# One step takes well under a second, so that closing the store never waits long.
BATCH_ROWS, _BATCH_BYTES, _STEP_PASSAGES = 256, 2**16, 128
_SORTED_AT_ONCE = 50_000
_LONGEST_WAIT = 120
# With no background thread, a write takes a small step this often.
_CATCH_UP_PASSAGES, _CATCH_UP_EVERY = 32, 10


def _basis(row: Row) -> tuple[object, ...]:
    """What a row's vector depends on."""
    return row.text, row.details.get("title"), row.label.sensitivity == SECRET


def _save(engine: Engine, rows: Sequence[Row]) -> None:
    with changing(engine, None) as change:
        engine.embedder.require_match(change.tx.state)
        current = change.lock_rows(rows)
        kept = [row for row in rows if row.id in current and _basis(current[row.id]) == _basis(row)]
        for row in kept:
            row.changed = change.tick(current[row.id].label.home)
        backlog.set_vectors(change.tx, kept)


def _step(engine: Engine, ids: list[int], most: int, wait: Wait | None = None) -> int:
    """Embed up to `most` further passages of each, and count those that are then finished."""
    with engine.space.read() as (tx, _):
        engine.embedder.require_match(tx.state)
        done, begun = memories.vectors_of(tx, ids), backlog.first_passages(tx, ids)
        found = memories.fetch(tx, [id for id in done if done[id] is None])
        dimension = tx.state.dimension
    rows = [found[id] for id in ids if id in found]
    for row in rows:
        row.vector = begun.get(row.id)
    if rows:
        engine.embedder.extend(rows, most, dimension, wait)
        _save(engine, rows)
    return sum(not row.backlog for row in rows)


def finish(engine: Engine, rows: Sequence[Row]) -> bool:
    """After a write, embed what had to wait for it. False if any row is left without a vector."""
    waiting = [row for row in rows if row.analysis is not None and row.vector is None]
    if waiting and not engine.embedder.encoder.remote:
        return False
    if waiting:
        try:
            engine.embedder.embed(waiting)
            _save(engine, waiting)
        except Unavailable:
            return False
    if not engine.settings.background and not any(row.backlog for row in rows):
        _catch_up(engine)
    return True


def _catch_up(engine: Engine) -> None:
    if time.monotonic() >= engine.embedder.catch_up_at:
        with suppress(Unavailable):  # The write itself is done.
            with engine.space.read() as (tx, _):
                ids = backlog.unfinished(tx, 4)
            if ids:
                engine.embedder.catch_up_at = time.monotonic() + _CATCH_UP_EVERY
                _step(engine, ids, _CATCH_UP_PASSAGES // len(ids))


def backfill(engine: Engine, progress: Callable[[int], Any] | None = None) -> int:
    """Give every row today's terms and all its vectors, and count those embedded. Safe to interrupt."""
    stopping, done = engine.background.stopping, 0

    def wait(seconds: float) -> bool:
        with forks.resting():
            return seconds <= _LONGEST_WAIT and not stopping.wait(seconds)

    while not stopping.is_set() and reanalysis.step(engine):
        pass
    for ids in _batches(engine):
        finished = _step(engine, ids, _STEP_PASSAGES, wait)
        done += finished
        if progress:
            progress(finished)
    return done


def _batches(engine: Engine) -> Iterator[list[int]]:
    """Ids in order of urgency, until none waits or the store closes."""
    waiting: list[tuple[int, int]] = []
    while not engine.background.stopping.is_set():
        if not waiting:
            with engine.space.read() as (tx, _):
                waiting = backlog.unembedded(tx, _SORTED_AT_ONCE)[::-1]
        batch: list[int] = []
        room = _BATCH_BYTES
        while waiting and room > 0 and len(batch) < BATCH_ROWS:
            id, size = waiting.pop()
            batch.append(id)
            room -= size
        if not batch:
            return
        yield batch
