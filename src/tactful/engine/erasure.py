"""Deleting: one memory, a person, or what has grown stale."""

import math
from collections.abc import Iterator, Sequence
from datetime import datetime

from tactful import units
from tactful.access import rights
from tactful.access.model import Caller, Home
from tactful.engine import edits
from tactful.engine.change import Change, changing
from tactful.engine.core import Engine
from tactful.engine.reader import fresh_audience, visible_now
from tactful.facts import corrections
from tactful.records import Erasure
from tactful.storage import accounts, homes, imports, memories, requests, spaces, tokens
from tactful.storage.rows import Row

_BATCH = 2_000


def _in_batches(change: Change, ids: Sequence[int]) -> Iterator[list[Row]]:
    """Each batch is read only when it is due, since deleting one may take rows of the next with it."""
    for start in range(0, len(ids), _BATCH):
        yield list(memories.fetch(change.tx, ids[start : start + _BATCH]).values())


def _lock(change: Change, found: Sequence[Home]) -> list[Home]:
    change.lock({home.id: home.room for home in found})
    locked = {home.id: change.homes[home.id] for home in found}
    homes.load_labels(change.tx, locked)
    return list(locked.values())


def forget(engine: Engine, caller: Caller, id: str) -> Erasure:
    _, repeats = edits.peek(engine, caller, id)
    with edits.holding(engine, caller, id) as (change, audience, row):
        rights.require_delete(engine.settings, audience, row.label)
        corrections.keep_forgotten(change, [row])
        change.remove([row])
        corrections.drop_repeats(change, audience, repeats)
        change.record("forget", change.deleted)
    # What else went with it may have been hidden from this view.
    return Erasure([id], pending=not engine.scrub())


def erase(engine: Engine, person: str) -> Erasure:
    """Everything of a person's, under each of their accounts. Member lists are the host's, and stay."""
    with changing(engine, None, alone=True) as change:
        tx = change.tx
        theirs = accounts.same_person(tx, [person]).get(person, frozenset([person]))
        for home in _lock(change, homes.fetch(tx, homes.tied_to(tx, theirs))):
            _erase_from(change, home, theirs)
        for account in theirs:
            requests.blank(tx, account)
            imports.drop_person(tx, account)
            accounts.unlink(tx, account)
        tokens.erase(tx, theirs)
        spaces.drop_caches(tx)
        tx.db.needs_scrub()
        change.record("erase", change.deleted, person)
    engine.index.clear()
    return Erasure(list(map(units.show_id, change.deleted)), pending=not engine.scrub())


def _erase_from(change: Change, home: Home, theirs: frozenset[str]) -> None:
    tx = change.tx
    naming = {id: label for id, label in home.labels.items() if label.people & theirs}
    owned = {id for id, label in naming.items() if label.owner in theirs or label.answered in theirs}
    for rows in _in_batches(change, memories.ids_with_labels(tx, home.id, owned)):
        change.remove(rows)
    for rows in _in_batches(change, memories.ids_with_labels(tx, home.id, naming.keys() - owned)):
        for row in rows:
            row.label = row.label._replace(grants=tuple(g for g in row.label.grants if g[0] not in theirs))
        change.save(rows)
    homes.load_memberships(tx, {home.id: home}, people=theirs)
    for account in theirs & home.memberships.keys():
        homes.drop_person(tx, home, account, naming)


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
    edge = units.micros(before) if before else None
    keep = math.inf if keep_important is None else keep_important
    chosen: list[int] = []
    with changing(engine, caller) as change:
        tx = change.tx
        audience = caller and fresh_audience(engine, tx, caller)
        places = homes.fetch(tx, homes.tied_to(tx, audience.asker)) if audience else homes.every(tx)
        for home in _lock(change, places):
            labels = [id for id, one in home.labels.items() if not audience or one.owner in audience.asker]
            for rows in _in_batches(change, memories.stale_ids(tx, home.id, labels, units.now(), edge, keep)):
                stale = visible_now(tx, audience, rows, expired_too=True) if audience else rows
                chosen += [row.id for row in sorted(stale, key=lambda row: row.written)]
                if not dry_run:
                    change.remove(stale)
        if change.deleted:
            change.record("forget", change.deleted, "cleanup")
    return Erasure(list(map(units.show_id, chosen)), pending=bool(change.deleted) and not engine.scrub())
