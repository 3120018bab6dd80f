"""The audience rule. Every read is decided here and nowhere else.

For one label the answer is a set of commit stamps: a memory is visible when its stamp is in the set.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Literal

from tactful.access.model import (
    EVERY_PROJECT,
    NORMAL,
    PRIVATE,
    SECRET,
    Accounts,
    Caller,
    Home,
    Label,
    Membership,
)
from tactful.access.roster import Listeners
from tactful.access.spans import ALWAYS, NEVER, Spans, intersection, union
from tactful.errors import Forbidden
from tactful.units import FOREVER

Extent = Literal["here", "harmless", "wide", "own"]
"""A `reach`, once `auto` has been settled: to `harmless` if the asker asks to be remembered."""

STRANGER: Accounts = frozenset()


@dataclass(frozen=True, slots=True)
class Audience:
    """A view at one moment: who asks, and who is listening."""

    caller: Caller
    asker: Accounts
    listeners: Collection[Accounts]
    reach: Extent
    sharing: bool
    globals: bool
    links: Mapping[str, Accounts] = field(compare=False)

    def accounts(self, person: str) -> Accounts:
        return self.links.get(person) or frozenset([person])


def gather(
    caller: Caller,
    room: Home | None,
    links: Mapping[str, Accounts],
    reach: Extent,
    *,
    sharing: bool,
    globals: bool,
) -> Audience:
    """Work out the listeners. `room` is the view's room, with all its memberships, or None when alone."""
    asker = links.get(caller.person) or frozenset([caller.person])
    admit(caller, asker, room)
    if reach == "own" and not caller.limits.host:
        raise Forbidden('Only the host may set reach="own".', code="host_only")
    if room is None:
        listeners: Collection[Accounts] = (asker,)
    elif room.members_known:
        listeners = Listeners(room.memberships, links)
    else:
        listeners = (asker, STRANGER)
    return Audience(caller, asker, listeners, reach, sharing, globals, links)


def admit(caller: Caller, asker: Accounts, room: Home | None) -> None:
    """Refuse a view on a room that its person is not in, in the same words whether or not it exists."""
    if room is None:
        return
    allowed = caller.limits.rooms is None or caller.room in caller.limits.rooms
    memberships = list(_memberships(room, asker))
    # Short of a complete list, the host vouches for anyone but those whom it took off a partial one.
    vouched = not room.members_known and not (room.partial and any(one.left for one in memberships))
    inside = any(one.is_member for one in memberships) or (vouched and caller.limits.host)
    if not (allowed and inside):
        raise Forbidden(
            f"{caller.person!r} is not a member of the room {caller.room!r} as far as this view knows. "
            "The host can add them to its member list.",
            code="not_a_member",
        )


def windows(audience: Audience, home: Home, labels: Mapping[int, Label]) -> dict[int, Spans]:
    """For each of a home's labels, the stamps at which its memories are visible to this audience."""
    hearing: dict[tuple[bool, bool], tuple[defaultdict[Spans, list[Accounts]], Iterator[Accounts]]] = {}

    def window(label: Label) -> Spans:
        level = max(label.sensitivity, PRIVATE if home.access == "confidential" else NORMAL)
        if not _in_range(audience.caller, label) or (level == SECRET and not _may_keep(audience, label)):
            return NEVER
        if level < SECRET and ((label.is_global and audience.globals) or _brought(audience, label, level)):
            return ALWAYS
        if level == NORMAL and home.room is not None and home.room == audience.caller.room:
            return ALWAYS  # Every listener is present.
        return heard_by_all(label, level)

    def heard_by_all(label: Label, level: int) -> Spans:
        """Listeners are gone through only until one hears nothing, and grouped by what they hear."""

        def depend_on_the_room(some: list[Accounts]) -> bool:
            return not all(_hears_anyway(audience, listener, home, label, level) for listener in some)

        if (case := (level == NORMAL, label.was_open)) not in hearing:
            hearing[case] = defaultdict(list), iter(audience.listeners)
        groups, rest = hearing[case]
        if depend_on_the_room(groups[NEVER]):
            return NEVER
        for listener in rest:
            groups[spans := _heard_in_room(audience, listener, home, *case)].append(listener)
            if not spans and depend_on_the_room([listener]):
                return NEVER
        return reduce(intersection, (spans for spans in groups if depend_on_the_room(groups[spans])), ALWAYS)

    if home.erasing:
        return {id: intersection(window(label), _unerased(home, label)) for id, label in labels.items()}
    return {id: window(label) for id, label in labels.items()}


def _in_range(caller: Caller, label: Label) -> bool:
    """A view's limits and its project only ever narrow it."""
    if label.project is None or caller.project in (label.project, EVERY_PROJECT):
        return caller.limits.cover(label)
    return caller.project is None and label.imported and caller.limits.cover(label)


def _unerased(home: Home, label: Label) -> Spans:
    """While a person is being erased, what nobody owns waits too: it may answer them, or tell of them."""
    mark = max(home.erasing.values()) if label.owner is None else home.erasing.get(label.owner, 0)
    return ((mark, FOREVER),)


def _may_keep(audience: Audience, label: Label) -> bool:
    """A secret stays in views on its own home, or with its owner alone."""
    room = audience.caller.room
    return label.owner in audience.asker if room is None else label.room == room


def _brought(audience: Audience, label: Label, level: int) -> bool:
    """Whether the asker's reach brings this memory of their own into the room."""
    if label.owner not in audience.asker:
        return False
    reached = audience.reach == "wide" or (audience.reach == "harmless" and label.harmless)
    return audience.reach == "own" or (level == NORMAL and (label.room is None or reached))


def _heard_in_room(audience: Audience, listener: Accounts, home: Home, normal: bool, was_open: bool) -> Spans:
    """What a listener hears through the room itself."""
    if home.room is None:
        return NEVER
    memberships = list(_memberships(home, listener))
    present = home.room == audience.caller.room or any(membership.is_member for membership in memberships)
    if not normal:
        return union(span for membership in memberships for span in membership.listed) if present else NEVER
    if present or (was_open and home.access == "open"):
        return ALWAYS
    if home.members_known:
        return NEVER
    return union(
        (0, membership.spoke + 1) for membership in memberships if membership.spoke and not membership.left
    )


def _hears_anyway(audience: Audience, listener: Accounts, home: Home, label: Label, level: int) -> bool:
    """They own it, hold a grant on it, or were answered by it in a room whose members are unknown."""
    if label.owner in listener:
        return True
    if level < SECRET and audience.sharing and any(person in listener for person, _ in label.grants):
        return True
    # A reply either answers their latest turn still, or they have spoken since: both let them hear it.
    return (
        label.answered in listener
        and level == NORMAL
        and not home.members_known
        and not home.memberships.get(label.answered, Membership()).left
    )


def _memberships(home: Home, person: Accounts) -> Iterator[Membership]:
    return filter(None, map(home.memberships.get, person))
