"""Giving today's terms to rows from an older format. A migration cannot, since it has no key to read them."""

from contextlib import suppress

from tactful.engine.change import changing
from tactful.engine.core import Engine
from tactful.engine.embedder import analyse_rows
from tactful.errors import Unavailable
from tactful.storage import backlog

_BATCH = 500


def begin(engine: Engine) -> None:
    """At opening, one step, which is all that a small store needs. `vectors.backfill` takes the rest."""
    with suppress(Unavailable):
        step(engine)


def step(engine: Engine) -> bool:
    """Bring one batch up to date, if any is left. Until then, its old terms match every whole word."""
    with engine.space.read() as (tx, _):
        rows = backlog.with_old_terms(tx, _BATCH)
    if not rows:
        return False
    analyse_rows(rows)
    with changing(engine, None) as change:
        current = change.lock_rows(rows)
        old = backlog.old_analyses(change.tx, list(current))  # An edit meanwhile has brought its own.
        rows = [row for row in rows if row.id in old]
        for row in rows:
            now = current[row.id]
            row.changed = now.changed if row.analysis == old[row.id] else change.tick(now.label.home)
        backlog.set_analyses(change.tx, rows)
    return True
