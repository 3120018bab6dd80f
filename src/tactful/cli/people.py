"""Commands for people, and for what a platform says of their messages."""

from typing import Any

import click

from tactful.cli import options, output
from tactful.cli.app import App, command, given
from tactful.errors import NotFound


@command("people", host=True)
@click.argument("query", required=False)
def people(app: App, query: str | None) -> None:
    """List everyone who has spoken or is on a member list. QUERY is part of an id or a name."""
    found = app.store.people(**given(query=query))
    rows = ((one.id, ", ".join(one.display_names), len(one.rooms), one.turns) for one in found)
    app.show(found, lambda: output.table(["person", "names", "rooms", "turns"], rows, "Nobody."))


@command("conversation")
@click.argument("id")
@click.option("--before", type=int, help="[default: 5]")
@click.option("--after", type=int, help="[default: 5]")
@options.reach
def conversation(app: App, id: str, **values: Any) -> None:
    """Print the turns around one, given by its id or the platform's."""
    turns = app.view.conversation(id, **given(**values))
    app.show(turns, lambda: output.memories(turns))


@command("message")
@click.argument("id")
@click.option("--text", help="What it now says.")
@click.option("--deleted", is_flag=True, help="Delete it and the replies to it, and never store it again.")
def message(app: App, id: str, text: str | None, deleted: bool) -> None:
    """Follow the edit or the deletion of a message, given by the platform's id."""
    if deleted == (text is not None):
        raise click.UsageError("Give --text or --deleted.")
    view = app.view
    where = {"person": view.person} if view.room is None else {"room": view.room}
    if text is None:
        done = app.store.delete_messages([id], **where)
        app.show(done, lambda: click.echo(f"Deleted {len(done.ids)}."))
    elif app.store.edit_message(id, text, **where):
        app.show({"found": True}, lambda: click.echo("Edited."))
    else:
        raise NotFound("No message with that id is stored here.", code="message_not_found")
