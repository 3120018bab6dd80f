"""Deleting chosen memories, and those that have expired or grown stale."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime

from tactful import units
from tactful.access import rights
from tactful.access.model import SECRET, Caller
from tactful.access.rule import Audience
from tactful.engine import copies, edits
from tactful.engine.change import Change, changing, in_steps
from tactful.engine.core import Engine
from tactful.engine.reader import extent, fresh_audience, not_found, reading, visible_now
from tactful.errors import Forbidden
from tactful.facts import corrections
from tactful.records import Erasure
from tactful.storage import homes, memories, requests
from tactful.storage.rows import Row
from tactful.storage.scans import Depth
from tactful.storage.spaces import Tx


class _Rehearsed(Exception):
    """Rolls a dry run back. Doing the deletion is the one way to know all that it takes."""


def forget(engine: Engine, caller: Caller, id: str, *, sources: bool, dry_run: bool) -> Erasure:
    done = forget_many(engine, caller, [id], sources=sources, dry_run=dry_run)
    if not done.matched:
        raise not_found()
    return done


def forget_many(
    engine: Engine, caller: Caller, ids: Sequence[str], *, sources: bool, dry_run: bool
) -> Erasure:
    """All or nothing, but for ids that are missing or hidden, which are passed over."""
    wanted = list(dict.fromkeys(map(units.parse_id, ids)))
    repeats = edits.repeats_of(engine, caller, wanted)
    with reading(engine, caller, extent(engine, caller, None), None) as reader:
        claims = reader.snapshot(Depth.STANDING).claims
    went: list[int] = []
    with suppress(_Rehearsed), changing(engine, caller) as change:
        audience, rows = _chosen(change, caller, wanted)
        if not rows:
            return Erasure([], matched=False)
        also = [id for row in rows for id in repeats.get(row.id, ())]
        if sources:
            rows += _sources(change, audience, [*rows, *memories.fetch(change.tx, also).values()])
        remove_with_copies(change, rows)
        corrections.drop_repeats(change, audience, also)
        change.record("forget", change.removed)
        # What else went may be hidden from this view, and so is not named.
        others = [row for row in change.removed.values() if row.is_listed]
        went = list(dict.fromkeys(row.id for row in (*rows, *visible_now(change.tx, audience, others))))
        if dry_run:
            raise _Rehearsed
    if not dry_run:
        edits.embed_what_was_cut(change)
    current = [units.show_id(claim.id) for claim in claims.current_without(change.removed)]
    return Erasure(list(map(units.show_id, went)), not dry_run and not engine.scrub(), current=current)


def _chosen(change: Change, caller: Caller, ids: list[int]) -> tuple[Audience, list[Row]]:
    """The rows that the view may forget, locked. An expired one exists only for those who may."""
    tx, settings = change.tx, change.engine.settings
    found = change.lock_rows(memories.fetch(tx, ids).values())
    audience = fresh_audience(change.engine, tx, caller)
    rows = []
    for row in visible_now(tx, audience, (found[id] for id in ids if id in found), expired_too=True):
        try:
            rights.require(settings, caller, "write")
            rights.require_delete(settings, audience, row.label)
            rows.append(row)
        except Forbidden:
            if (row.expires or units.FOREVER) > units.now():
                raise
    return audience, rows


def _sources(change: Change, audience: Audience, learned: Sequence[Row]) -> list[Row]:
    cited = [id for row in learned for id in row.details.get("sources", [])[: row.details.get("cited")]]
    return _chosen(change, audience.caller, list(dict.fromkeys(cited)))[1]


def remove_with_copies(change: Change, rows: Sequence[Row]) -> None:
    """Delete rows with every copy of their words."""
    tx = change.tx
    secrets = [row for row in rows if row.label.sensitivity == SECRET]
    twins = [twin for row in rows for twin in copies.twins(tx, row, copies.merges(tx, row))]
    echoes = [echo for row in secrets for echo in copies.echoes(change, row)]
    corrections.keep_forgotten(change, rows)
    change.remove([*rows, *twins, *copies.replies(change, rows), *echoes])
    for row in secrets:
        requests.drop_content(tx, row.id)


def cleanup(
    engine: Engine,
    caller: Caller | None,
    before: datetime | None,
    keep_important: float | None,
    dry_run: bool,
) -> Erasure:
    """Delete what has expired or is older than `before`: in the space, or of a view's own memories."""
    if caller:
        rights.require(engine.settings, caller, "write")
    keep = math.inf if keep_important is None else keep_important
    stale = memories.Stale(units.now(), units.micros(before) if before else None, keep)
    with engine.space.read() as (tx, _):
        ids = list(_stale_ids(engine, tx, caller, stale))
    if not dry_run:
        ids = _remove_stale(engine, caller, ids, stale, "cleanup")
    return Erasure(list(map(units.show_id, ids)), pending=bool(ids) and not dry_run and not engine.scrub())


def _stale_ids(engine: Engine, tx: Tx, caller: Caller | None, stale: memories.Stale) -> Iterator[int]:
    audience = caller and fresh_audience(engine, tx, caller)
    for home in homes.fetch(tx, homes.tied_to(tx, audience.asker)) if audience else homes.every(tx):
        homes.load_labels(tx, {home.id: home})
        labels = [id for id, one in home.labels.items() if not audience or one.owner in audience.asker]
        ids = memories.stale_with_labels(tx, home.id, labels, stale)
        if audience:
            rows = visible_now(tx, audience, memories.fetch(tx, ids).values(), expired_too=True)
            ids = [row.id for row in sorted(rows, key=lambda row: row.written)]
        yield from ids


def _remove_stale(
    engine: Engine, caller: Caller | None, ids: list[int], stale: memories.Stale, why: str
) -> list[int]:
    """Those of `ids` that went. One that was renewed since they were read stays."""
    gone: set[int] = set()
    for step in in_steps(engine, ids):
        with changing(engine, caller) as change:
            rows = change.lock_rows(memories.fetch(change.tx, step).values())
            change.remove([rows[id] for id in memories.stale_among(change.tx, list(rows), stale)])
            if change.removed:
                change.record("forget", change.removed, why)
        gone.update(change.removed)
    return [id for id in ids if id in gone]


def drop_expired(engine: Engine, now: int) -> None:
    """Delete what had expired by `now`, which no view has seen since."""
    with engine.space.read() as (tx, _):
        ids = memories.expired(tx, now)
    if _remove_stale(engine, None, ids, memories.Stale(now, None, 0), "expired"):
        engine.scrub()


def schedule(engine: Engine) -> None:
    """Delete what has expired in the background, by a time that a clock set far ahead cannot have moved.

    That is this store's opening or the space's last write, whichever is earlier, plus the time it has run.
    """
    opened, started = units.now(), time.monotonic()

    def drop() -> None:
        with engine.space.read() as (tx, _):
            if not memories.expired(tx, units.now()):
                return
            sure = min(opened, homes.last_write(tx) + units.SLIP)
        drop_expired(engine, min(units.now(), sure + int((time.monotonic() - started) * 1e6)))

    engine.background.every(2, "delete what has expired", drop)
