"""Commands for the projects of coding agents."""

from pathlib import Path

import click

from tactful import folders
from tactful.cli import output
from tactful.cli.app import App, command, given
from tactful.errors import NotFound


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


@command("briefing")
@click.option("--max-tokens", type=int, help="[default: 1500]")
def briefing(app: App, max_tokens: int | None) -> None:
    """Print a project's conventions and decisions, and where it was left off. By default, this folder's."""
    block = app.view_of(app.project or folders.project_of(str(Path.cwd()))).briefing(
        **given(max_tokens=max_tokens)
    )
    app.show({"context": block}, lambda: click.echo(block) if block else output.say("Nothing yet."))


@command("exclude", host=True)
@click.argument("folder", type=Path, required=False)
@click.option("--remove", is_flag=True, help="Undo it.")
def exclude(app: App, folder: Path | None, remove: bool) -> None:
    """Give coding agents no memory in a folder of this machine, or list the folders that are excluded.

    What is stored already stays. To delete it: tactful forget --project FOLDER --all
    """
    from tactful.adapters import launching

    excluded = folders.exclusions()
    if folder is not None:
        path = folder.expanduser().resolve()
        if remove and str(path) not in excluded:
            raise NotFound(f"{path} is not among the excluded folders.", code="folder_not_found")
        if not remove and not path.is_dir():
            raise NotFound(f"There is no folder {path}.", code="folder_not_found")
        excluded = sorted({*excluded} - {str(path)} if remove else {*excluded, str(path)})
        launching.write_json(folders.exclusions_file(), excluded, private=True)
    app.show(excluded, lambda: output.table(["excluded"], [[one] for one in excluded], "None is excluded."))
