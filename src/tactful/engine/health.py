"""How an open store is doing."""

from dataclasses import dataclass
from typing import Literal

from tactful.engine.core import Engine
from tactful.engine.timings import Timing
from tactful.errors import Error
from tactful.storage import memories


@dataclass(frozen=True, slots=True)
class Metrics:
    """Counters are this process's, since it opened the store. Storage is the whole database's."""

    calls: dict[str, Timing]
    """By the name of a view's call, such as `recall`."""
    cache_hits: int
    cache_misses: int
    cache_hit_rate: float | None
    cache_bytes: int
    storage_bytes: int
    connections: int
    connections_in_use: int
    queues: dict[str, int]
    """How much work of each kind is waiting."""
    audit_dropped: int


@dataclass(frozen=True, slots=True)
class Health:
    status: Literal["ok", "degraded", "down"]
    """A `degraded` store can be read, but has `problems`."""
    problems: list[str]
    database: str
    """`sqlite` or `postgresql`."""


def metrics(engine: Engine) -> Metrics:
    index, usage = engine.index, engine.space.database.usage()
    queues = {"embedding": memories.count_unembedded, **engine.queues}
    with engine.space.read() as (tx, _):
        waiting = {name: count(tx) for name, count in queues.items()}
    lookups = index.hits + index.misses
    return Metrics(
        calls=engine.timings.summary(),
        cache_hits=index.hits,
        cache_misses=index.misses,
        cache_hit_rate=index.hits / lookups if lookups else None,
        cache_bytes=index.nbytes,
        storage_bytes=usage.bytes,
        connections=usage.connections,
        connections_in_use=usage.in_use,
        queues={**waiting, "audit": engine.journal.waiting},
        audit_dropped=engine.journal.dropped,
    )


def health(engine: Engine) -> Health:
    kind = engine.space.database.kind
    try:
        with engine.space.read() as (tx, _):
            state = tx.state
    except Error as error:
        return Health("down", [str(error)], kind)
    problems = [f"Could not {chore}: {why}" for chore, why in dict(engine.background.failures).items()]
    if failure := engine.space.disk_failure:
        problems.append(f"The last write failed. {failure}")
    elif engine.space.database.is_full():
        problems.append("The store's disk is full, so writes fail. Reads, exports and backups still work.")
    if failure := engine.embedder.failure:
        problems.append(f"{failure} Until it works, new text is found by keyword only.")
    try:
        engine.embedder.require_match(state)
    except Error as error:
        problems.append(str(error))
    if engine.scrub_blocked:
        problems.append("Deleted text is still in the files. It goes as soon as no reader is in the way.")
    return Health("degraded" if problems else "ok", problems, kind)
