"""What an open store does by itself, and what it finishes when it closes."""

from tactful.engine import vectors
from tactful.engine.change import changing
from tactful.engine.core import Engine
from tactful.storage import audit, memories


def write_down_reads(engine: Engine) -> None:
    events, uses = engine.journal.take()
    try:
        if uses:
            with changing(engine, None) as change:
                change.lock({home: room for _, _, home, room in uses.values()})
                entries = [
                    (count, at, change.tick(home), home, id) for id, (count, at, home, _) in uses.items()
                ]
                memories.add_uses(change.tx, entries)
                audit.add(change.tx, events)
        elif events:
            with engine.space.write(quiet=True) as tx:
                audit.add(tx, events)
    except BaseException:
        engine.journal.put_back(events, uses)
        raise


def _finish_scrub(engine: Engine) -> None:
    if engine.scrub_pending:
        engine.scrub()


def _trim(engine: Engine) -> None:
    with engine.index.lock:
        engine.index.trim()


def schedule(engine: Engine) -> None:
    engine.background.every(2, "record reads", lambda: write_down_reads(engine))
    engine.background.every(0.5, "finish an erasure", lambda: _finish_scrub(engine))
    engine.background.every(5, "embed stored text", lambda: vectors.backfill(engine))
    engine.background.every(10, "trim the cache", lambda: _trim(engine))


def close(engine: Engine) -> None:
    if engine.background.stopping.is_set():
        return
    engine.background.stop()
    engine.background.attempt("record reads", lambda: write_down_reads(engine))
    engine.background.attempt("finish an erasure", lambda: _finish_scrub(engine))
    engine.space.database.close()
    engine.index.clear()
