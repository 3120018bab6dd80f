"""The store's calls for rooms and for deleting."""

from typing import Any

from tactful.engine import erasure, rooms
from tactful.face.base import StoreBase
from tactful.inputs import Fraction, Name, Names, When, checked
from tactful.records import Erasure, Room, RoomAccess

_UNCHANGED: Any = rooms.Unchanged.UNCHANGED


class Hosting(StoreBase):
    @checked
    def set_room(
        self, id: Name, members: Names | None = _UNCHANGED, access: RoomAccess | None = None
    ) -> Room:
        """Create or change a room, leaving alone what is not given. `members=None` says they are unknown."""
        return rooms.set_room(self._engine, id, members, access)

    @checked
    def join(self, room: Name, person: Name) -> None:
        """Add a person to a room. Where the members are unknown, this only undoes a `leave`."""
        rooms.join(self._engine, room, person)

    @checked
    def leave(self, room: Name, person: Name) -> None:
        """Take a person out of a room. They keep only what they own."""
        rooms.leave(self._engine, room, person)

    @checked
    def room(self, id: Name) -> Room:
        """A room's members and access. One never set has unknown members."""
        return next(iter(rooms.listing(self._engine, id)), Room(id, None, "closed"))

    def rooms(self) -> list[Room]:
        """Every room of the space."""
        return rooms.listing(self._engine)

    @checked
    def erase(self, person: Name) -> Erasure:
        """Delete all that a person owns, the replies to them, and what was learned from either."""
        return erasure.erase(self._engine, person)

    @checked
    def cleanup(
        self, *, older_than: When | None = None, keep_important: Fraction | None = 0.7, dry_run: bool = False
    ) -> Erasure:
        """`view.cleanup`, for everyone in the space."""
        return erasure.cleanup(self._engine, None, older_than, keep_important, dry_run)
