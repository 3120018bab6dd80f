"""What commands share: their options, the store they open, and how they fail."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any

import click

import tactful
from tactful.cli import output

if TYPE_CHECKING:
    from tactful import Store, View

EXIT_CODES = {
    tactful.InvalidInput: 2,
    tactful.NotFound: 3,
    tactful.Forbidden: 4,
    tactful.Conflict: 5,
    tactful.Unavailable: 6,
}


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="tactful")
def group() -> None:
    """Long-term memory for agents and chat bots that knows who is listening.

    Options such as --db, --as, --room and --json follow the command. To see it work: tactful demo
    """


class App:
    """One run of a command."""

    def __init__(
        self, db: str | None, space: str | None, person: str, room: str | None, as_json: bool
    ) -> None:
        self.db, self.space, self.person, self.room, self.json = db, space, person, room, as_json

    @property
    def is_remote(self) -> bool:
        return (self.db or "").startswith(("http://", "https://"))

    def open(self, **settings: Any) -> Store:
        """The store, which closes when the command ends. It does no background work unless told to."""
        if self.is_remote:
            raise tactful.InvalidInput("This command needs the database itself, not a server's URL.")
        store = tactful.open(self.db, **{"space": self.space, "background": False, **settings})
        return click.get_current_context().with_resource(store)

    @cached_property
    def store(self) -> Store:
        return self.open()

    @cached_property
    def view(self) -> View:
        return self.store.view(self.person, self.room)

    def show(self, value: object, plainly: Callable[[], object] | None = None) -> None:
        """Print a result: as JSON if asked, else by `plainly`, else field by field."""
        if self.json:
            click.echo(output.as_json(value))
        elif plainly:
            plainly()
        else:
            output.fields(value)


_STORE_OPTIONS = [
    click.option(
        "--db", envvar="TACTFUL_DB", metavar="PATH|URL", help="The store. [default: your data folder]"
    ),
    click.option("--space", help="The tenant. [default: default]"),
]
_VIEW_OPTIONS = [
    click.option(
        "--as",
        "as_",
        envvar="TACTFUL_AS",
        default="local",
        metavar="PERSON",
        show_default=True,
        help="Who is asking.",
    ),
    click.option(
        "--room", "in_room", envvar="TACTFUL_ROOM", metavar="ROOM", help="The room that is listening."
    ),
]
_JSON_OPTION = click.option("--json", "as_json", is_flag=True, help="Print JSON.")

Handler = Callable[..., None]


def command(
    name: str, *, parent: click.Group = group, host: bool = False
) -> Callable[[Handler], click.Command]:
    """Register a function that takes an `App` first. A `host` command acts as no person, in no room."""

    def register(handler: Handler) -> click.Command:
        @wraps(handler)
        def run(
            db: str | None,
            space: str | None,
            as_json: bool,
            as_: str = "local",
            in_room: str | None = None,
            **values: Any,
        ) -> None:
            try:
                handler(App(db, space, as_, in_room, as_json), **values)
            except tactful.Error as error:
                problem = {"code": error.code, "detail": str(error)}
                click.echo(
                    json.dumps(problem) if as_json else f"tactful: {output.safe(str(error))}", err=True
                )
                sys.exit(next((code for kind, code in EXIT_CODES.items() if isinstance(error, kind)), 1))

        registered = parent.command(name)(run)
        for option in (*_STORE_OPTIONS, *(() if host else _VIEW_OPTIONS), _JSON_OPTION):
            option(registered)
        return registered

    return register


def given(**values: Any) -> dict[str, Any]:
    """The options that were set, so that the library's defaults hold for the rest."""
    return {
        name: list(v) if isinstance(v, tuple) else v
        for name, v in values.items()
        if v is not None and v != ()
    }
