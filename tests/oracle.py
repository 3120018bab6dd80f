"""The audience rule, stated as naively as possible and sharing no code with the product."""

from dataclasses import dataclass, field

NORMAL, PRIVATE, SECRET = range(3)
STRANGER = "<stranger>"


@dataclass
class Room:
    members: set | None = None
    complete: bool = False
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
    in_run: bool = False
    """A request for discretion covers it, and may cover its speaker's next turn."""
    imported: bool = False
    erased: bool = False
    replied_to: bool = False
    is_global: bool = False
    grants: dict = field(default_factory=dict)
    gone: bool = False
    key: str | None = None
    project: str | None = None

    @property
    def mark(self):
        """A word that only this memory has."""
        return f"x{self.order}x"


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
        place, them = self.rooms[room], self.accounts(person)
        if place.members is None:
            return [person, STRANGER]
        if place.complete:
            return list(place.members) if them & place.members else None
        return [person, *place.members, STRANGER] if them & place.members or not them & place.left else None

    def turns(self, person, room):
        """The conversation in a room or in a person's home, with the turns that are gone."""
        turns = [m for m in self.memories if m.kind == "turn" and m.room == room and not m.imported]
        return turns if room else [turn for turn in turns if turn.owner == person]

    def raise_to(self, turn, level):
        if not turn.gone:
            for memory in self.memories:
                if (memory is turn or turn in memory.asked) and not memory.gone:
                    memory.level, memory.peak = max(memory.level, level), max(memory.peak, level)

    def hush_run(self, turn, *, backwards):
        """Make private the speaker's run of turns on one side of this one. Ten minutes part two orders."""
        said = [one for one in self.turns(turn.owner, turn.room) if not one.gone and not one.is_reply]
        beyond = said[: said.index(turn)][::-1] if backwards else said[said.index(turn) + 1 :]
        last, pause, others = turn, 36 if backwards else 3, 0
        for one in beyond:
            others = 0 if one.owner == turn.owner else others + 1
            if others > 5 or (not others and abs(one.order - last.order) > pause):
                break
            if not others:
                self.raise_to(one, PRIVATE)
                last, pause = one, 3
        last.in_run |= last is not turn and not backwards

    def forget(self, gone):
        for memory in self.memories:
            memory.gone |= memory is gone or gone in memory.asked

    def erase(self, person):
        them = self.accounts(person)
        for memory in self.memories:
            if memory.owner in them and not memory.gone:
                self.forget(memory)
            memory.gone |= bool(memory.answers and memory.answers.owner in them and not memory.answers.erased)
        for memory in self.memories:
            memory.grants = {p: held for p, held in memory.grants.items() if p not in them}
            if memory.owner in them:
                memory.erased, memory.hushed, memory.in_run = True, False, False
            if memory.room:
                memory.listed -= them - (self.rooms[memory.room].members or set())
        for room in self.rooms.values():
            room.left -= them
            room.spoke = {p: order for p, order in room.spoke.items() if p not in them}
        self.groups = [group for group in self.groups if group != them]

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
        member = them & (room.members or set()) or (memory.room == view_room and not room.complete)
        if member and (level == NORMAL or them & memory.listed):
            return True
        if level == NORMAL and memory.was_open and room.access == "open":
            return True
        return (
            level == NORMAL
            and not room.complete
            and any(
                room.spoke[account] >= memory.order
                or (memory.answers is not None and room.spoke[account] == memory.answers.order)
                for account in them - room.left
                if account in room.spoke
            )
        )

    def visible(self, memory, person, room, reach="here", project=None):
        level, own = self.level(memory), memory.owner in self.accounts(person)
        if memory.gone:
            return False
        if memory.project and project not in (memory.project, "*") and not (memory.imported and not project):
            return False
        if level == SECRET and not (own if room is None else memory.room == room):
            return False
        if all(self.may_hear(listener, memory, room) for listener in self.listeners(person, room)):
            return True
        if own and level == NORMAL and (memory.room is None or reach in ("wide", "own")):
            return True
        return own and level == PRIVATE and reach == "own"
