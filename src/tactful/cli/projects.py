"""Listing projects, and lifting a memory out of one."""

import click

from tactful.cli import output
from tactful.cli.app import App, command


@command("projects")
def projects(app: App) -> None:
    """List your projects, the latest in use first."""
    found = app.view_of(app.project or "*").projects()
    rows = [(one.name, one.memories, one.last_at.astimezone(), one.id) for one in found]
    app.show(found, lambda: output.table(["name", "memories", "last used", "id"], rows, "No projects."))


@command("lift")
@click.argument("id")
def lift(app: App, id: str) -> None:
    """Make a memory, such as a convention, hold in every project."""
    lifted = app.view.lift(id)
    app.show(lifted, lambda: click.echo(lifted.id))
