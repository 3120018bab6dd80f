"""Rooms and their member lists."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum

from tactful.access.model import Home, Membership
from tactful.engine.change import changing
from tactful.engine.core import Engine
from tactful.errors import InvalidInput
from tactful.records import Room, RoomAccess
from tactful.storage import homes
from tactful.units import FOREVER


class Unchanged(Enum):
    """Stands for a member list that was not given, since None means that it is unknown."""

    UNCHANGED = "unchanged"


def _describe(home: Home) -> Room:
    assert home.room is not None
    members = sorted(person for person, membership in home.memberships.items() if membership.is_member)
    return Room(home.room, members if home.members_known else None, home.access)


def listing(engine: Engine, only: str | None = None) -> list[Room]:
    with engine.space.read() as (tx, _):
        found = homes.every(tx) if only is None else homes.fetch(tx, [homes.room_id(tx, only)])
        rooms = {home.id: home for home in found if home.room is not None}
        homes.load_memberships(tx, rooms)
    return sorted(map(_describe, rooms.values()), key=lambda room: room.id)


@contextmanager
def _editing(engine: Engine, room: str, people: list[str] | None, act: str) -> Iterator[tuple[Home, int]]:
    """The room with the memberships of `people` (None: all), and the tick at which changes take effect."""
    with changing(engine, None) as change:
        home = change.lock_home("", room)
        homes.load_memberships(change.tx, {home.id: home}, people=people)
        settings, memberships = (home.access, home.members_known), dict(home.memberships)
        yield home, home.clock + 1
        changed = [
            person for person, membership in home.memberships.items() if membership != memberships.get(person)
        ]
        if changed or settings != (home.access, home.members_known):
            home.version = change.tick(home.id)
            home.public |= home.access == "open"
            homes.save_memberships(change.tx, home, changed)
            change.record("room", detail=f"{act} {room}")


def _list(home: Home, person: str, tick: int) -> None:
    membership = home.memberships.get(person, Membership())
    listed = (
        membership.listed
        if membership.is_member or not home.members_known
        else (*membership.listed, (tick, FOREVER))
    )
    home.memberships[person] = Membership(listed, membership.spoke, left=False)


def _unlist(home: Home, person: str, tick: int, *, left: bool) -> None:
    membership = home.memberships.get(person, Membership())
    listed = (
        (*membership.listed[:-1], (membership.listed[-1][0], tick))
        if membership.is_member
        else membership.listed
    )
    home.memberships[person] = Membership(listed, membership.spoke, left or membership.left)


def set_room(
    engine: Engine, room: str, members: list[str] | Unchanged | None, access: RoomAccess | None
) -> Room:
    with _editing(engine, room, None, "set") as (home, tick):
        home.access = access or home.access
        if not isinstance(members, Unchanged):
            home.members_known = members is not None
            # A list that leaves someone out says that they are gone. No list says nothing.
            for person in home.memberships.keys() - set(members or ()):
                membership = home.memberships[person]
                _unlist(
                    home,
                    person,
                    tick,
                    left=members is not None and (membership.is_member or membership.spoke > 0),
                )
            for person in members or ():
                _list(home, person, tick)
        if home.access == "confidential" and not home.members_known:
            raise InvalidInput("A confidential room needs a member list. Give `members`.")
    return _describe(home)


def join(engine: Engine, room: str, person: str) -> None:
    with _editing(engine, room, [person], f"{person} joins") as (home, tick):
        _list(home, person, tick)


def leave(engine: Engine, room: str, person: str) -> None:
    with _editing(engine, room, [person], f"{person} leaves") as (home, tick):
        _unlist(home, person, tick, left=True)
