"""The command for rooms."""

from typing import Any

import click

from tactful.cli import output
from tactful.cli.app import App, command, given


@command("room", host=True)
@click.argument("id", required=False)
@click.option("--members", metavar="A,B,...", help="The whole member list.")
@click.option("--unknown-members", is_flag=True, help="Say that the members cannot be told.")
@click.option("--access", metavar="closed|open|confidential")
@click.option("--join", multiple=True, metavar="PERSON")
@click.option("--leave", multiple=True, metavar="PERSON")
def room(
    app: App,
    id: str | None,
    members: str | None,
    unknown_members: bool,
    access: str | None,
    join: tuple[str, ...],
    leave: tuple[str, ...],
) -> None:
    """List the rooms, or show or change one."""
    changes: dict[str, Any] = given(access=access)
    if members is not None and unknown_members:
        raise click.UsageError("Give --members or --unknown-members, not both.")
    if members is not None or unknown_members:
        changes["members"] = None if members is None else [n.strip() for n in members.split(",") if n.strip()]
    if id is None:
        if changes or join or leave:
            raise click.UsageError("Name the room to change.")
        rooms = app.store.rooms()
    else:
        if changes:
            app.store.set_room(id, **changes)
        for person in join:
            app.store.join(id, person)
        for person in leave:
            app.store.leave(id, person)
        rooms = [app.store.room(id)]
    rows = ((one.id, one.access, "(unknown)" if one.members is None else one.members) for one in rooms)
    app.show(
        rooms if id is None else rooms[0],
        lambda: output.table(["room", "access", "members"], rows, "No rooms."),
    )
