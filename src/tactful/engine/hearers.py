"""Who can hear a memory, and why a room cannot: the audience rule, asked on behalf of each in turn."""

from dataclasses import replace

from tactful.access import rights, rule
from tactful.access.model import NORMAL, SECRET, Caller, Home, Label
from tactful.access.rule import Audience
from tactful.access.spans import contains
from tactful.engine.reader import Reader, extent
from tactful.errors import Forbidden
from tactful.records import Hearer, Hearers, KeptOut, Remedy
from tactful.storage import accounts
from tactful.storage.rows import Row

_ANYONE = ""
"""No account has this id."""


def of(reader: Reader, id: str) -> Hearers:
    row, caller, settings = reader.row(id), reader.audience.caller, reader.engine.settings
    if not caller.limits.host and not rights.all_listeners_have(reader.audience, row.label, rights.OWNER):
        raise Forbidden("Only a memory's owner, alone, is told who can hear it.", code="owner_only")
    home = reader.homes[row.label.home]
    rooms = [
        one for one in reader.homes.values() if one.room and reader.audience.asker & one.memberships.keys()
    ]
    links = accounts.same_person(reader.tx, list({p for one in (home, *rooms) for p in one.memberships}))

    def audience(viewer: Caller, room: Home | None = None) -> Audience | None:
        allowed = {"sharing": settings.allow_sharing, "globals": settings.allow_global}
        try:
            viewer = replace(viewer, project=row.label.project)
            return rule.gather(viewer, room, links, extent(reader.engine, viewer, None), **allowed)
        except Forbidden:  # They have left that room.
            return None

    def hears(person: str) -> bool:
        return _hears(audience(Caller(person)), home, row)

    # Others are tied to a home only by memories that this view may not see.
    named = row.label.people | {
        person for person, membership in home.memberships.items() if membership.is_member or membership.spoke
    }
    known = {
        one.room: there
        for one in rooms
        if one.room and (caller.limits.rooms is None or one.room in caller.limits.rooms)
        if (there := audience(Caller(caller.person, one.room), one))
    }
    heard = sorted(room for room, there in known.items() if _hears(there, home, row))
    reader.shown.append(row.id)
    return Hearers(
        everyone=hears(_ANYONE),
        people=[Hearer(p, _why(p, home, row.label)) for p in sorted(named) if hears(p)],
        rooms=heard,
        kept_out=[_kept_out(room, known[room], home, row) for room in sorted(known.keys() - set(heard))],
    )


def _hears(audience: Audience | None, home: Home, row: Row, label: Label | None = None) -> bool:
    """With a `label`, whether they would if the memory had that one."""
    return audience is not None and contains(
        rule.windows(audience, home, {0: label or row.label})[0], row.stamp
    )


def _why(person: str, home: Home, label: Label) -> str:
    if person == label.owner:
        return "owner"
    if level := dict(label.grants).get(person):
        return f"{level} grant"
    return "member" if home.memberships[person].is_member else "spoke there"


def _kept_out(room: str, there: Audience, home: Home, row: Row) -> KeptOut:
    """Each answer comes from the rule, asked again with one thing changed."""
    label = row.label
    deaf = [one for one in there.listeners if not _hears(replace(there, listeners=(one,)), home, row)]
    people = sorted(min(one) for one in deaf if one and one != there.asker)
    grants = (*label.grants, *((person, "read") for person in people))
    changes: dict[Remedy, tuple[Audience, Label]] = {
        "mark_normal": (there, label._replace(sensitivity=NORMAL)),
        "share": (there, label._replace(grants=grants)),
        "reach_wide": (replace(there, reach="wide"), label),
    }
    remedies = [name for name, (audience, changed) in changes.items() if _hears(audience, home, row, changed)]
    return KeptOut(room, people, rule.STRANGER in deaf, label.sensitivity == SECRET, remedies)
