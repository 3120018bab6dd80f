"""Changing what a whole space is stored with: its key, or its embedder."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tactful.embedding.calibration import unit_vectors
from tactful.engine import vectors
from tactful.engine.change import changing
from tactful.engine.core import Engine
from tactful.engine.embedder import Embedder
from tactful.engine.journal import event
from tactful.errors import InvalidInput
from tactful.storage import audit, memories, sealed, spaces, vault
from tactful.storage.database import Database
from tactful.storage.keys import Key
from tactful.storage.spaces import Space

_SAMPLE, _SAMPLE_PASSAGES = 8, 16
_SAME_VECTOR = 0.97
"""One model's vectors differ a little from machine to machine."""
_SAME_PASSAGES = 0.8
"""A long text may also have been cut in other places."""
_SCRUB_PATIENCE = 5


@dataclass(frozen=True, slots=True)
class Rekeyed:
    spaces: list[str]
    pending: bool
    """A reader keeps the old bytes in the files for now. The next process to get the chance removes them."""


def rekey(database: Database, only: str | None, old: Key | None, new: Key | None) -> Rekeyed:
    """One transaction a space. A space that has the new key already is accepted, so a rerun completes."""
    with database.read() as db:
        found = spaces.listing(db, only)
    opened = [Space(database, name, _key_of(name, stored, old, new)) for name, (_, stored) in found.items()]
    for space in opened:
        with space.write(alone=True) as tx:
            sealed.reseal(tx, vault.create(new, tx.vault.hash_key))
            audit.add(tx, [event("key", None, detail="encrypted" if new else "decrypted")])
    return Rekeyed(list(found), pending=not database.scrub(_SCRUB_PATIENCE))


def _key_of(name: str, stored: bytes, old: Key | None, new: Key | None) -> Key | None:
    if not vault.is_encrypted(stored):
        return None
    try:
        vault.unlock(stored, old, name)
    except InvalidInput:
        return new or old
    return old


def reembed(engine: Engine, progress: Callable[[int, int], object] | None) -> int:
    """Switch to the engine's embedder. A rerun keeps the vectors that it has made."""
    embedder = engine.embedder
    dimension = embedder.encoder.encode(["Does this embedder work?"]).shape[1]
    if not _made_the_stored_vectors(engine, dimension):
        with changing(engine, None, alone=True) as change:
            memories.drop_vectors(change.tx)
            spaces.set_embedder(change.tx, embedder.encoder.name, embedder.source, dimension)
            change.record("reembed", detail=embedder.encoder.name)
    engine.embedder = Embedder(engine.settings, engine.space)
    with engine.space.read() as (tx, _):
        total = memories.count_unembedded(tx)
    return vectors.backfill(engine, progress and (lambda done: progress(done, total)))


def _made_the_stored_vectors(engine: Engine, dimension: int) -> bool:
    """Names are not proof: two functions, or two endpoints' models, may share one."""
    with engine.space.read() as (tx, _):
        if (tx.state.embedder, tx.state.dimension) != (engine.embedder.encoder.name, dimension):
            return False
        rows = memories.embedded(tx, _SAMPLE)
        stored = memories.vectors_of(tx, [row.id for row in rows])
    engine.embedder.extend(rows, _SAMPLE_PASSAGES, dimension, None)
    return all(_alike(row.vector or b"", stored[row.id] or b"", dimension) for row in rows)


def _alike(ours: bytes, theirs: bytes, dimension: int) -> bool:
    if not any(ours) or not any(theirs) or len(theirs) % dimension:
        return ours == theirs
    a, b = (np.frombuffer(one, np.int8).reshape(-1, dimension)[:_SAMPLE_PASSAGES] for one in (ours, theirs))
    least = _SAME_VECTOR if len(a) == len(b) == 1 else _SAME_PASSAGES
    first, second = (unit_vectors(one.mean(axis=0).astype(np.float32)) for one in (a, b))
    return bool(first @ second >= least)
