"""Making rooms of group chats."""

from tactful.access.model import Home, Membership
from tactful.engine.change import changing
from tactful.engine.core import Engine
from tactful.inputs import MAX_TITLE, clean
from tactful.sources.results import ImportedRoom
from tactful.sources.speakers import Group
from tactful.storage import accounts, homes
from tactful.storage.spaces import Tx
from tactful.units import FOREVER


def open_room(engine: Engine, person: str, group: Group, *, dry_run: bool) -> ImportedRoom:
    """Create a group's room with those known to be in it. A room that exists is never changed."""
    if dry_run:
        with engine.space.read() as (tx, _):
            return _judge(
                tx, person, group, next(iter(homes.fetch(tx, [homes.room_id(tx, group.room)])), None)
            )
    with changing(engine, None) as change:
        home = change.lock_home(person, group.room)
        room = _judge(change.tx, person, group, home)
        if room.outcome == "created":
            # An export misses those who never spoke, or who have joined since.
            home.partial, home.name = True, clean(group.title or "")[:MAX_TITLE] or None
            homes.save_name(change.tx, home)
            home.version = change.tick(home.id)
            home.memberships = dict.fromkeys(room.members, Membership(((home.version, FOREVER),)))
            homes.save_memberships(change.tx, home, room.members)
            change.record("room", detail=f"import {group.room}")
    return room


def _judge(tx: Tx, person: str, group: Group, home: Home | None) -> ImportedRoom:
    described = (group.room, group.title, sorted(group.members))
    if home is None or home.clock == 0:
        return ImportedRoom(*described, "created")
    homes.load_memberships(
        tx, {home.id: home}, people=accounts.same_person(tx, [person]).get(person, [person])
    )
    # Holding an export admits nobody, and an open room would tell the chat to the whole space.
    inside = home.access != "open" and any(tie.is_member for tie in home.memberships.values())
    return ImportedRoom(*described, "existing" if inside else "private")
