"""Erasing a person. One short write hides all of theirs, and later ones delete it a step at a time.

Between the two, each of their homes is marked (`Home.erasing`), so any process can finish the work.
"""

import logging
from collections.abc import Collection, Mapping, Sequence
from functools import partial

from tactful import units
from tactful.access.model import Home
from tactful.engine import copies
from tactful.engine.change import STEP, Change, changing, in_steps
from tactful.engine.core import Engine
from tactful.records import Erasure
from tactful.storage import accounts, homes, imports, memories, requests, spaces, tokens
from tactful.storage.spaces import Tx

log = logging.getLogger("tactful")


def erase(engine: Engine, person: str) -> Erasure:
    """Everything of a person's, under each of their accounts. Member lists are the host's, and stay."""
    with engine.space.read() as (tx, _):
        theirs, places = _whereabouts(tx, person)
        everything = dict.fromkeys(theirs, units.FOREVER)
        ids = [id for home in places for id in _doomed(tx, home, everything)]
    with changing(engine, None, alone=True) as change:
        tx = change.tx
        theirs, places = _whereabouts(tx, person)
        matched = bool(places) or len(theirs) > 1 or any(one.person == person for one in tokens.every(tx))
        places = _lock(change, places)
        for home in places:
            _hide(change, home, theirs)
        if len(ids) <= STEP:
            _delete(change, [id for home in places for id in _doomed(tx, home, home.erasing)])
            _close(change, places)
        for account in theirs:
            requests.blank(tx, account)
            imports.drop_person(tx, account)
            accounts.unlink(tx, account)
        tokens.erase(tx, theirs)
        spaces.drop_caches(tx)
        tx.db.needs_scrub()
        ids = list(dict.fromkeys([*ids, *change.removed]))
        change.record("erase", ids, person)
    ids = list(dict.fromkeys([*ids, *finish(engine)]))
    engine.index.clear()
    if not matched:
        log.warning("erase: the space knows no %r, so nothing was erased. Ids are compared exactly.", person)
    pending = not engine.scrub() or engine.background.stopping.is_set()
    return Erasure(list(map(units.show_id, ids)), pending, matched)


def finish(engine: Engine) -> list[int]:
    """Delete what erasures have hidden, whoever began them, and return its ids. Safe to interrupt."""
    gone: list[int] = []
    while not engine.background.stopping.is_set():
        with engine.space.read() as (tx, _):
            if not (places := homes.being_erased(tx)):
                break
            ids = [id for home in places for id in _doomed(tx, home, home.erasing)]
        for step in in_steps(engine, ids):
            with changing(engine, None) as change:
                _delete(change, step)
            gone += change.removed
        if not ids:
            with changing(engine, None, alone=True) as change:
                marks = {home.id: home.erasing for home in places}
                _close(change, [home for home in _lock(change, places) if home.erasing == marks[home.id]])
                spaces.drop_caches(change.tx)
                change.tx.db.needs_scrub()
    return gone


def schedule(engine: Engine) -> None:
    """Finish an erasure that a crash cut short: in the background or, where there is none, now."""
    name, work = "delete what an erasure hid", partial(finish, engine)
    engine.background.every(2, name, work)
    if not engine.settings.background:
        engine.background.attempt(name, work)


def _whereabouts(tx: Tx, person: str) -> tuple[frozenset[str], list[Home]]:
    theirs = accounts.same_person(tx, [person]).get(person, frozenset([person]))
    return theirs, homes.fetch(tx, homes.tied_to(tx, theirs))


def _lock(change: Change, found: Sequence[Home]) -> list[Home]:
    change.lock({home.id: home.room for home in found})
    locked = {home.id: change.homes[home.id] for home in found}
    homes.load_labels(change.tx, locked)
    return list(locked.values())


def _doomed(tx: Tx, home: Home, marks: Mapping[str, int]) -> list[int]:
    """What each account owned, or was answered by, before its mark."""
    homes.load_labels(tx, {home.id: home})
    ids = []
    for account, mark in marks.items():
        labels = [id for id, label in home.labels.items() if account in (label.owner, label.answered)]
        ids += memories.ids_with_labels(tx, home.id, labels, before=mark) if labels else []
    return ids


def _hide(change: Change, home: Home, theirs: Collection[str]) -> None:
    tx = change.tx
    granted = [id for id, label in home.labels.items() if any(one in theirs for one, _ in label.grants)]
    rows = (
        list(memories.fetch(tx, memories.ids_with_labels(tx, home.id, granted)).values()) if granted else []
    )
    for row in rows:
        row.label = row.label._replace(grants=tuple(g for g in row.label.grants if g[0] not in theirs))
    change.save(rows)
    home.version = change.tick(home.id)
    home.erasing = home.erasing | dict.fromkeys(theirs, home.version)
    homes.forget_speech(tx, home, theirs)


def _delete(change: Change, ids: list[int]) -> None:
    rows = list(change.lock_rows(memories.fetch(change.tx, ids).values()).values())
    # A reply that answers several people is labelled with only the last of them.
    heard = [row for row in rows if row.label.room is not None or "replies" in row.details]
    change.remove([*rows, *copies.replies(change, heard)])


def _close(change: Change, places: Sequence[Home]) -> None:
    """Drop the labels and ties that name the erased, but for those that memories made since then need."""
    tx = change.tx
    for home in places:
        homes.load_labels(tx, {home.id: home})
        homes.load_memberships(tx, {home.id: home}, people=home.erasing)
        naming = [id for id, label in home.labels.items() if label.people & home.erasing.keys()]
        used = memories.labels_in_use(tx, home.id, naming, since=min(home.erasing.values()))
        homes.drop_labels(tx, home, [id for id in naming if id not in used])
        needed = {person for id in used for person in home.labels[id].people}
        members = {person for person, membership in home.memberships.items() if membership.is_member}
        homes.drop_ties(tx, home, home.erasing.keys() - needed - members)
        home.erasing, home.version = {}, change.tick(home.id)
