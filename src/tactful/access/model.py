"""The facts that access is decided on."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple, get_args

import msgspec

from tactful.access.spans import NEVER, Spans
from tactful.errors import InvalidInput
from tactful.records import Kind, Level, RoomAccess, Scope, Sensitivity
from tactful.units import FOREVER

SENSITIVITIES: tuple[Sensitivity, ...] = get_args(Sensitivity)
NORMAL, PRIVATE, SECRET = range(3)

EVERY_PROJECT = "*"

Accounts = frozenset[str]
"""One person: every account confirmed to be theirs."""


class Label(msgspec.Struct, frozen=True, gc=False, cache_hash=True):
    """All that the rule knows of a memory, but for when it was committed. Many memories share one.

    A cache holds one for each speaker in each room, so the garbage collector must not have to visit them.
    """

    home: int
    room: str | None
    kind: Kind
    owner: str | None
    sensitivity: int
    agent: str | None = None
    answered: str | None = None
    """For an assistant's turn in a room, the person whose latest turn it answered."""
    was_open: bool = False
    is_global: bool = False
    grants: tuple[tuple[str, Level], ...] = ()
    harmless: bool = False
    """It is a fact on a harmless topic, which its owner may bring to another room just by asking."""
    imported: bool = False
    """An import gave it its project. Nobody named one, so a view that names none hears it too."""
    project: str | None = None

    def _replace(self, **changes: object) -> "Label":
        return msgspec.structs.replace(self, **changes)

    @property
    def scope(self) -> Scope:
        if self.is_global:
            return "global"
        if self.grants:
            return "shared"
        return "private" if self.room is None else "room"

    @property
    def people(self) -> set[str]:
        named = (self.owner, self.answered, *(person for person, _ in self.grants))
        return {person for person in named if person is not None}


class Membership(NamedTuple):
    """What one account has to do with one home."""

    listed: Spans = NEVER
    """When it was on the member list."""
    spoke: int = 0
    """The stamp of its latest turn."""
    left: bool = False

    @property
    def is_member(self) -> bool:
        return bool(self.listed) and self.listed[-1][1] == FOREVER


@dataclass(slots=True, weakref_slot=True)
class Home:
    """A person's own home or a room."""

    id: int
    room: str | None
    access: RoomAccess = "closed"
    members_known: bool = False
    """The host has given the complete member list. Otherwise a stranger is listening."""
    public: bool = False
    """It has been open, or held a global memory, so that every view must look at it."""
    clock: int = 0
    """Counts the changes committed here. A memory's stamp is the clock when it was committed."""
    version: int = 0
    """The clock when the member list, access or name last changed."""
    partial: bool = False
    """It has a member list, though not a complete one."""
    name: str | None = None
    """What people call the room."""
    latest: int = 0
    """When its last memory was written. The next is later, even if the machine's clock has stepped back."""
    erasing: dict[str, int] = field(default_factory=dict)
    """For each account whose erasure is under way, the stamp before which nothing of theirs counts."""
    memberships: dict[str, Membership] = field(default_factory=dict)
    labels: dict[int, Label] = field(default_factory=dict)

    @property
    def has_list(self) -> bool:
        return self.members_known or self.partial


@dataclass(frozen=True, slots=True)
class Limits:
    """Narrows a view for an app that is trusted less than the host. An empty list allows nothing."""

    host: bool = False
    """Whether it may name other speakers, use `reach="own"`, and open rooms with unknown members."""
    read_only: bool = False
    agents: Collection[str] | None = None
    rooms: Collection[str] | None = None
    kinds: Collection[Kind] | None = None

    def __post_init__(self) -> None:
        for name in ("agents", "rooms", "kinds"):
            allowed = getattr(self, name)
            if isinstance(allowed, str):
                raise InvalidInput(f"{name}: give a list, not one string.")
            object.__setattr__(self, name, None if allowed is None else frozenset(allowed))
        if unknown := set(self.kinds or ()) - set(get_args(Kind)):
            raise InvalidInput(f"kinds: unknown kind {min(unknown)!r}.")

    def cover(self, label: Label) -> bool:
        return (
            (self.agents is None or label.agent in self.agents)
            and (self.rooms is None or label.room in self.rooms)
            and (self.kinds is None or label.kind in self.kinds)
        )


UNLIMITED = Limits(host=True)


@dataclass(frozen=True, slots=True)
class Caller:
    """Whom a view stands for."""

    person: str
    room: str | None = None
    limits: Limits = UNLIMITED
    project: str | None = None

    @property
    def writes_to(self) -> str | None:
        """The project of what it stores."""
        return None if self.project == EVERY_PROJECT else self.project
