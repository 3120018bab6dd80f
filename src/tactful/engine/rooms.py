"""Rooms and their member lists."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum

from tactful.access.model import Home, Membership
from tactful.engine.change import Change, changing
from tactful.engine.core import Engine
from tactful.errors import InvalidInput
from tactful.records import Room, RoomAccess
from tactful.storage import homes
from tactful.units import FOREVER

log = logging.getLogger("tactful")


class Unchanged(Enum):
    """Stands for a member list or a name that was not given, since None means that there is none."""

    UNCHANGED = "unchanged"


def _describe(home: Home) -> Room:
    assert home.room is not None
    members = sorted(person for person, membership in home.memberships.items() if membership.is_member)
    return Room(home.room, members if home.has_list else None, home.access, home.name, home.members_known)


def listing(engine: Engine, only: str | None = None) -> list[Room]:
    with engine.space.read() as (tx, _):
        found = homes.every(tx) if only is None else homes.fetch(tx, [homes.room_id(tx, only)])
        rooms = []
        for home in (home for home in found if home.room is not None):
            homes.load_memberships(tx, {home.id: home})
            rooms.append(_describe(home))
            home.memberships = {}  # Those of all rooms at once would take far more than their names.
    return sorted(rooms, key=lambda room: room.id)


@contextmanager
def _editing(change: Change, room: str, people: list[str] | None, act: str) -> Iterator[tuple[Home, int]]:
    """The room with the memberships of `people` (None: all), and the tick at which changes take effect."""
    home = change.lock_home("", room)
    homes.load_memberships(change.tx, {home.id: home}, people=people)
    settings = (home.access, home.members_known, home.partial, home.name)
    memberships = dict(home.memberships.items())
    home.memberships = memberships.copy()
    yield home, home.clock + 1
    changed = [person for person, now in home.memberships.items() if now != memberships.get(person)]
    if changed or settings != (home.access, home.members_known, home.partial, home.name):
        home.version = change.tick(home.id)
        home.public |= home.access == "open"
        homes.save_memberships(change.tx, home, changed)
        if home.name != settings[-1]:
            homes.save_name(change.tx, home)
        change.record("room", detail=f"{act} {room}")


def _list(home: Home, person: str, tick: int) -> None:
    membership = home.memberships.get(person, Membership())
    if home.has_list and not membership.is_member:
        home.memberships[person] = Membership((*membership.listed, (tick, FOREVER)), membership.spoke)
    elif membership.left:
        home.memberships[person] = membership._replace(left=False)


def _unlist(home: Home, person: str, tick: int, *, left: bool) -> None:
    membership = home.memberships.get(person, Membership())
    listed = (
        (*membership.listed[:-1], (membership.listed[-1][0], tick))
        if membership.is_member
        else membership.listed
    )
    home.memberships[person] = Membership(listed, membership.spoke, left or membership.left)


def set_room(
    engine: Engine,
    room: str,
    members: list[str] | Unchanged | None,
    access: RoomAccess | None,
    name: str | Unchanged | None,
    complete: bool | None,
) -> Room:
    with changing(engine, None) as change, _editing(change, room, None, "set") as (home, tick):
        home.access = access or home.access
        if not isinstance(name, Unchanged):
            home.name = name or None
        given = not isinstance(members, Unchanged)
        has_list = members is not None if given else home.has_list
        if complete and not has_list:
            raise InvalidInput("complete: the room has no member list. Give `members`.")
        if home.access == "confidential" and not has_list:
            raise InvalidInput("A confidential room needs a member list. Give `members`.")
        if given or complete is not None:
            home.members_known = has_list and complete is not False
            home.partial = has_list and complete is False
            _relist(home, _describe(home).members if isinstance(members, Unchanged) else members, tick)
    return _describe(home)


def _relist(home: Home, members: list[str] | None, tick: int) -> None:
    """A complete list says that those it leaves out are gone. A partial list, or none, says nothing."""
    for person in home.memberships.keys() - set(members or ()):
        _unlist(home, person, tick, left=home.members_known and _is_inside(home.memberships[person]))
    for person in members or ():
        _list(home, person, tick)


def _is_inside(membership: Membership) -> bool:
    return membership.is_member or (membership.spoke > 0 and not membership.left)


def join(engine: Engine, room: str, person: str) -> bool:
    with changing(engine, None) as change:
        if not _exists(change, room):
            return False
        with _editing(change, room, [person], f"{person} joins") as (home, tick):
            before = home.memberships.get(person, Membership())
            if joins := before.left or (home.has_list and not before.is_member):
                _list(home, person, tick)
    return joins


def leave(engine: Engine, room: str, person: str) -> bool:
    before = Membership()
    with changing(engine, None) as change:
        if _exists(change, room):
            with _editing(change, room, [person], f"{person} leaves") as (home, tick):
                before = home.memberships.get(person, before)
                # Where the list does not say it all, a turn that arrives late must not let them back in.
                if _is_inside(before) or not home.members_known:
                    _unlist(home, person, tick, left=True)
    if not (_is_inside(before) or before.left):
        log.warning("leave: the room %r has no %r, so nobody left. Ids are compared exactly.", room, person)
    return _is_inside(before)


def _exists(change: Change, room: str) -> bool:
    return bool(homes.fetch(change.tx, [homes.room_id(change.tx, room)]))
