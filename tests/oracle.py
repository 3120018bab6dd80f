"""The audience rule, stated as naively as possible and sharing no code with the product."""

from dataclasses import dataclass, field

NORMAL, PRIVATE, SECRET = range(3)
STRANGER = "<stranger>"


@dataclass
class Room:
    members: set | None = None
    access: str = "closed"
    left: set = field(default_factory=set)
    spoke: dict = field(default_factory=dict)


@dataclass(eq=False)
class Said:
    """A turn or a note."""

    id: str
    order: int
    text: str
    kind: str
    room: str | None
    owner: str | None
    level: int
    listed: frozenset
    was_open: bool
    answers: "Said | None" = None
    asked: "list[Said]" = field(default_factory=list)
    """For a reply, every turn that it answers. `answers` is the last."""
    peak: int = NORMAL
    """The highest level that a turn has had since the next was said."""
    is_reply: bool = False
    hushed: bool = False
    replied_to: bool = False
    is_global: bool = False
    grants: dict = field(default_factory=dict)
    gone: bool = False
    key: str | None = None


class World:
    def __init__(self, rooms):
        self.rooms = {name: Room() for name in rooms}
        self.memories = []
        self.groups = []

    def accounts(self, person):
        return next((group for group in self.groups if person in group), {person})

    def listeners(self, person, room):
        """None if the view is forbidden."""
        if room is None:
            return [person]
        members = self.rooms[room].members
        if members is None:
            return [person, STRANGER]
        return list(members) if self.accounts(person) & members else None

    def level(self, memory):
        confidential = memory.room and self.rooms[memory.room].access == "confidential"
        return max(memory.level, PRIVATE if confidential else NORMAL)

    def may_hear(self, listener, memory, view_room):
        them, level = self.accounts(listener), self.level(memory)
        if memory.owner in them:
            return True
        if level != SECRET and (memory.is_global or them & memory.grants.keys()):
            return True
        if memory.room is None:
            return False
        room = self.rooms[memory.room]
        member = memory.room == view_room if room.members is None else bool(them & room.members)
        if member and (level == NORMAL or them & memory.listed):
            return True
        if level == NORMAL and memory.was_open and room.access == "open":
            return True
        return (
            level == NORMAL
            and room.members is None
            and any(
                room.spoke[account] >= memory.order
                or (memory.answers is not None and room.spoke[account] == memory.answers.order)
                for account in them - room.left
                if account in room.spoke
            )
        )

    def visible(self, memory, person, room, reach="here"):
        level, own = self.level(memory), memory.owner in self.accounts(person)
        if memory.gone:
            return False
        if level == SECRET and not (own if room is None else memory.room == room):
            return False
        if all(self.may_hear(listener, memory, room) for listener in self.listeners(person, room)):
            return True
        if own and level == NORMAL and (memory.room is None or reach in ("wide", "own")):
            return True
        return own and level == PRIVATE and reach == "own"
