"""Who can hear a memory: the audience rule, asked on behalf of each person and room in turn."""

from tactful.access import rights, rule
from tactful.access.model import Caller, Home, Label
from tactful.access.spans import contains
from tactful.engine.reader import Reader, extent
from tactful.errors import Forbidden
from tactful.records import Hearer, Hearers
from tactful.storage import accounts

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

    def hears(viewer: Caller, room: Home | None = None) -> bool:
        allowed = {"sharing": settings.allow_sharing, "globals": settings.allow_global}
        try:
            audience = rule.gather(viewer, room, links, extent(reader.engine, viewer, None), **allowed)
        except Forbidden:  # They have left that room.
            return False
        return contains(rule.windows(audience, home, {0: row.label})[0], row.stamp)

    # Others are tied to a home only by memories that this view may not see.
    named = row.label.people | {
        person for person, membership in home.memberships.items() if membership.is_member or membership.spoke
    }
    known = [one for one in rooms if caller.limits.rooms is None or one.room in caller.limits.rooms]
    reader.shown.append(row.id)
    return Hearers(
        everyone=hears(Caller(_ANYONE)),
        people=[Hearer(p, _why(p, home, row.label)) for p in sorted(named) if hears(Caller(p))],
        rooms=sorted(one.room for one in known if one.room and hears(Caller(caller.person, one.room), one)),
    )


def _why(person: str, home: Home, label: Label) -> str:
    if person == label.owner:
        return "owner"
    if level := dict(label.grants).get(person):
        return f"{level} grant"
    return "member" if home.memberships[person].is_member else "spoke there"
