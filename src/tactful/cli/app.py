"""What commands share: their options, the store they open, and how they fail."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import tactful
from tactful.cli import output

if TYPE_CHECKING:
    from tactful import Store, View
    from tactful.http.client import Remote

EXIT_CODES = {
    tactful.InvalidInput: 2,
    tactful.NotFound: 3,
    tactful.Forbidden: 4,
    tactful.Conflict: 5,
    tactful.Unavailable: 6,
}
_NEVER_EMPTY = ("TACTFUL_AS", "TACTFUL_ROOM", "TACTFUL_PROJECT")


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Refuse what Click passes over: all but the last of an option's values, and an empty variable."""
        given = self.make_parser(ctx).parse_args(list(args))[2]
        for option in self.params:
            if not isinstance(option, click.Option):
                continue
            if given.count(option) > 1 and not (option.multiple or option.is_flag):
                raise click.UsageError(f"{option.opts[0]} takes one value, and is given twice.", ctx)
            if option not in given and option.envvar in _NEVER_EMPTY and os.environ.get(option.envvar) == "":
                raise click.UsageError(f"{option.envvar} is empty. Give it a value, or unset it.", ctx)
        return super().parse_args(ctx, args)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="tactful")
def group() -> None:
    """Long-term memory for agents and chat bots that knows who is listening.

    Options such as --db, --as, --room and --json follow the command. To see it work: tactful demo
    """


class App:
    """One run of a command."""

    def __init__(
        self,
        db: str | None,
        space: str | None,
        person: str | None,
        room: str | None,
        as_json: bool,
        token: str | None = None,
        creates: bool = False,
        project: str | None = None,
    ) -> None:
        self.named_project = project
        self.creates = creates
        """Whether the command may make the store or the space that it names."""
        self.db, self.space, self.room, self.json, self.token = db, space, room, as_json, token
        self.named_person = person

    @cached_property
    def location(self) -> str:
        from tactful import settings

        return settings.load({}).db if self.db is None else self.db

    @property
    def is_remote(self) -> bool:
        return self.location.lower().startswith(("http://", "https://"))

    @property
    def person(self) -> str:
        if self.named_person is not None:
            return self.named_person
        return self.view.person if self.is_remote else "local"

    def open(self, **settings: Any) -> Store:
        """The store, which closes when the command ends. It does no background work unless told to."""
        if self.is_remote:
            message = "This command needs the database itself, not a server's URL."
            raise tactful.InvalidInput(message, code="local_only")
        context = click.get_current_context()
        if context.get_parameter_source("with_token") is click.ParameterSource.COMMANDLINE:
            raise tactful.InvalidInput("--token limits nothing on a database. Give the server's URL as --db.")
        if not self.creates:
            self._require_store()
        store = tactful.open(self.db, **{"space": self.space, "background": False, **settings})
        return context.with_resource(store)

    def _require_store(self) -> None:
        """A mistyped name must not pass for an empty store. The default one cannot be mistyped."""
        from tactful import settings
        from tactful.storage import spaces

        chosen = settings.load({"db": self.db, "space": self.space})
        if chosen.db not in ("", ":memory:") and chosen.model_fields_set & {"db", "space"}:
            spaces.require(chosen.db, chosen.space)

    @cached_property
    def remote(self) -> Remote:
        from tactful.http.client import connect

        if self.space is not None:
            raise tactful.InvalidInput("A server holds one space, so leave out --space.")
        return click.get_current_context().with_resource(connect(self.location, self.token))

    @cached_property
    def store(self) -> Store:
        """On a server, its calls need a host token."""
        return self.remote.store if self.is_remote else self.open()

    def view_of(self, project: str | None) -> View:
        if self.is_remote:
            return self.remote.view(self.named_person, self.room, project=project)
        return self.store.view(self.person, self.room, project=project)

    @cached_property
    def project(self) -> str | None:
        """--project may be a project's id or short name, or a path that starts with a dot or a slash."""
        from tactful import folders

        given = self.named_project
        if not given or given == "*":
            return given
        if given.startswith((".", "~")) or Path(given).is_absolute():
            return folders.project_of(str(Path(given).expanduser().resolve()))
        return folders.meant(given, [one.id for one in self.view_of("*").projects()]) or given

    @cached_property
    def view(self) -> View:
        """Alone at the terminal, people look through all their projects unless they name one."""
        return self.view_of("*" if self.project is None and self.room is None else self.project)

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
    click.option("--token", "with_token", envvar="TACTFUL_TOKEN", help="For a --db that is a server's URL."),
]
_VIEW_OPTIONS = [
    click.option(
        "--as",
        "as_",
        envvar="TACTFUL_AS",
        metavar="PERSON",
        help="Who is asking. [default: local, or the token's person]",
    ),
    click.option(
        "--room", "in_room", envvar="TACTFUL_ROOM", metavar="ROOM", help="The room that is listening."
    ),
    click.option(
        "--project",
        "in_project",
        envvar="TACTFUL_PROJECT",
        metavar="NAME|FOLDER|*",
        help="The project to work in; . is this folder's.",
    ),
]
_JSON_OPTION = click.option("--json", "as_json", is_flag=True, help="Print JSON.")

Handler = Callable[..., None]


def command(
    name: str, *, parent: click.Group = group, host: bool = False, creates: bool = False
) -> Callable[[Handler], click.Command]:
    """Register a function that takes an `App` first. A `host` command acts as no person, in no room.

    Only a command that `creates` makes a store or a space that is not there.
    """

    def register(handler: Handler) -> click.Command:
        @wraps(handler)
        def run(
            db: str | None,
            space: str | None,
            as_json: bool,
            with_token: str | None,
            as_: str | None = None,
            in_room: str | None = None,
            in_project: str | None = None,
            **values: Any,
        ) -> None:
            try:
                handler(App(db, space, as_, in_room, as_json, with_token, creates, in_project), **values)
            except tactful.Error as error:
                problem = {"code": error.code, "detail": str(error)}
                click.echo(
                    json.dumps(problem) if as_json else f"tactful: {output.safe(str(error))}", err=True
                )
                sys.exit(next((code for kind, code in EXIT_CODES.items() if isinstance(error, kind)), 1))

        registered = parent.command(name, cls=_Command)(run)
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
