"""The command for rooms."""

from typing import TYPE_CHECKING, Any

import click

from tactful.cli import output
from tactful.cli.app import App, command, given
from tactful.errors import NotFound

if TYPE_CHECKING:
    from tactful.records import Room


@command("room", host=True)
@click.argument("id", required=False)
@click.option("--members", multiple=True, metavar="A,B,...", help="The whole member list; may be repeated.")
@click.option("--unknown-members", is_flag=True, help="Say that the members cannot be told.")
@click.option("--complete/--partial", default=None, help="Whether the list has everyone who is listening.")
@click.option("--name", help="What people call it.")
@click.option("--access", metavar="closed|open|confidential")
@click.option("--join", multiple=True, metavar="PERSON")
@click.option("--leave", multiple=True, metavar="PERSON")
def room(
    app: App,
    id: str | None,
    members: tuple[str, ...],
    unknown_members: bool,
    join: tuple[str, ...],
    leave: tuple[str, ...],
    **values: Any,
) -> None:
    """List the rooms, or show or change one."""
    changes = given(**values)
    if members and unknown_members:
        raise click.UsageError("Give --members or --unknown-members, not both.")
    if members or unknown_members:
        changes["members"] = None if unknown_members else _names(members)
    if id is None and (changes or join or leave):
        raise click.UsageError("Name the room to change.")
    app.creates = bool(changes)
    if id is None:
        rooms = app.store.rooms()
    else:
        if changes:
            app.store.set_room(id, **changes)
        _move(app, id, join, leave)
        rooms = [app.store.room(id)]
    rows = ((one.id, one.access, _members(one), *filter(None, [one.name])) for one in rooms)
    headings = ["room", "access", "members", *["name"] * any(one.name for one in rooms)]
    app.show(rooms if id is None else rooms[0], lambda: output.table(headings, rows, "No rooms."))


def _names(lists: tuple[str, ...]) -> list[str]:
    if lists == ("",):
        return []  # It admits nobody.
    # An unset shell variable leaves a gap, and a list without that person would be taken as complete.
    names = [name.strip() for some in lists for name in some.split(",")]
    if "" in names:
        raise click.UsageError("--members has an empty name.")
    return names


def _move(app: App, id: str, join: tuple[str, ...], leave: tuple[str, ...]) -> None:
    """Carry out all that can be, and then name what matched nothing."""
    store = app.store
    missed = [
        f"There is no room {id!r} with a member list for {person!r} to join."
        for person in join
        if not store.join(id, person) and person not in (store.room(id).members or ())
    ]
    missed += [f"{person!r} is not in the room {id!r}." for person in leave if not store.leave(id, person)]
    if missed:
        raise NotFound(f"{' '.join(missed)} Ids are compared exactly.", code="member_not_found")


def _members(room: "Room") -> str:
    if room.members is None:
        return "(unknown)"
    return ", ".join(room.members) + ("" if room.complete else " (and others)")
