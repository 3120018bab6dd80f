"""Writing down reads, and reading and trimming the audit log."""

import re
import time
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Literal

from tactful import units
from tactful.engine.change import changing
from tactful.engine.core import Engine
from tactful.errors import InvalidInput
from tactful.records import Event
from tactful.storage import audit, homes, memories
from tactful.storage.database import briefly

Action = Literal[
    "write", "update", "read", "widen", "share", "revoke", "forget", "erase", "refuse", "room",
    "export", "restore", "key", "reembed", "source", "token", "gap", "account",
]  # fmt: skip


class Events(list[Event]):
    """One page of the audit log. Pass `cursor` back for the next; it is None on the last."""

    def __init__(self, items: Iterable[Event] = (), cursor: str | None = None) -> None:
        super().__init__(items)
        self.cursor = cursor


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


def catch_up(engine: Engine) -> None:
    """Write down the reads for a caller who is only reading, and whom no lock or full disk may stop."""
    with briefly():
        engine.background.attempt("record reads", lambda: write_down_reads(engine))


def trim(engine: Engine) -> None:
    if (retention := engine.settings.audit_retention) is None:
        return
    running = int((time.monotonic() - engine.opened) * 1e6)
    with engine.space.read() as (tx, _):
        # Not by the clock alone, or one that is set a year ahead would empty the log.
        now = min(units.now(), homes.last_write(tx) + units.SLIP + running)
        edge = now - retention // units.MICROSECOND
        if not audit.has_older(tx, edge):
            return
    with engine.space.write(quiet=True) as tx:
        audit.drop_older(tx, edge)


def page(
    engine: Engine,
    equal: Mapping[str, str | None],
    memory: str | None,
    period: tuple[int, int],
    limit: int,
    cursor: str | None,
) -> Events:
    before, start = (period[1], 0), (memory or "").strip().lower()
    if memory is not None and not re.fullmatch(r"[0-9a-f]{6,16}", start):
        raise InvalidInput("memory: must be a memory's id, or at least its first six characters.")
    if cursor is not None:
        if not re.fullmatch(r"([0-7][0-9a-f]{15}){2}", cursor):
            raise InvalidInput("cursor: pass the cursor of the previous page.")
        before = min(before, (int(cursor[:16], 16), int(cursor[16:], 16)))
    catch_up(engine)
    with briefly():
        engine.background.attempt("trim the audit log", lambda: trim(engine))
    with engine.space.read() as (tx, _):
        events = audit.newest_first(tx, equal, period[0], before)
        naming = (one for one in events if not start or any(id.startswith(start) for id in one[1].ids))
        found = list(islice(naming, limit + 1))
    following = "".join(map(units.show_id, found[limit - 1][0])) if len(found) > limit else None
    return Events((event for _, event in found[:limit]), following)
