"""The hook for Claude Code, and the commands that install Tactful into agents."""

import json
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from tactful.cli import output
from tactful.cli.app import App, command, group
from tactful.errors import Error, Forbidden, InvalidInput, Unavailable

_WAIT_SECONDS = 5
_LINGER_SECONDS = 1800


class _NeverBlocking(click.Command):
    """Claude Code takes exit code 2, which a usage error has, as an order to drop the prompt."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            _complain(error.format_message())
            ctx.exit(1)


def _complain(message: str) -> None:
    click.echo(f"tactful: {output.safe(message)}", err=True)


@group.command("hook", cls=_NeverBlocking)
@click.option("--db", metavar="PATH|URL", help="The store. [default: your data folder]")
@click.option("--space", help="The tenant. [default: default]")
@click.option("--token", help="For a --db that is a server's URL.")
@click.option("--as", "as_", metavar="PERSON", help="Whose memory. [default: local, or the token's person]")
@click.option(
    "--variables", metavar="FILE", help="TACTFUL_* variables as JSON, as the installer writes them."
)
@click.option(
    "--wait",
    type=click.FloatRange(0, 600),
    default=_WAIT_SECONDS,
    show_default=True,
    help="Seconds, at most.",
)
@click.option(
    "--linger",
    type=click.FloatRange(0, 86_400),
    envvar="TACTFUL_LINGER",
    default=_LINGER_SECONDS,
    show_default=True,
    help="Seconds for which the idle worker keeps the model loaded.",
)
def hook(variables: str | None, wait: float, linger: float, **options: str | None) -> None:
    """Answer a Claude Code hook, given on standard input: add context, or sync a transcript.

    A failure is told on standard error with exit code 1, which lets the prompt go through. A sync that
    outlasts --wait goes on in the background. To set it up: tactful install claude-code
    """
    from tactful.adapters.claude_code.hook import read, respond

    job: dict[str, Any] = {}
    failures: list[str] = []

    def work() -> None:
        try:
            saved = json.loads(Path(variables).read_bytes()) if variables else {}
            given = {f"TACTFUL_{name.strip('_').upper()}": v for name, v in options.items() if v is not None}
            if "" in given.values():
                raise InvalidInput("An option is empty.")
            job.update(read(sys.stdin.buffer.read()) or {})
            if job and (answer := respond(job, saved | given, linger)):
                click.echo(answer)
        except Exception as error:  # Whatever it is, the prompt must go through.
            failures.append(
                str(error) if isinstance(error, Error | OSError) else f"The hook failed: {error!r}"
            )

    working = threading.Thread(target=work, daemon=True)
    working.start()
    working.join(wait)
    if working.is_alive():
        _complain(f"Not done after {wait:g} seconds, so not waiting. The work goes on.")
        # An ordinary exit would want the locks of the streams that the thread is reading.
        os._exit(0 if "transcript" in job else 1)
    if failures:
        _complain(failures[0])
        sys.exit(1)


@group.group("install")
def install() -> None:
    """Give an agent on this machine a memory, in the store and as the person that the options name."""


_remove = click.option("--remove", is_flag=True, help="Undo it. The memories stay.")


def _variables(app: App) -> dict[str, str]:
    """What an agent needs to reach this store from any folder. It is opened first, to fail now if it must."""
    from tactful import settings

    if app.room is not None or app.named_project is not None:
        raise InvalidInput("An agent finds its rooms and projects itself, so leave out --room and --project.")
    if app.location == ":memory:":
        raise InvalidInput('--db: an agent would forget a ":memory:" store at once. Give a path or a URL.')
    app.view.list(limit=1)
    found = {"TACTFUL_DB": app.location, "TACTFUL_AS": app.person}
    if "://" not in app.location:
        found["TACTFUL_DB"] = str(Path(app.location).expanduser().resolve())
    found |= (
        {"TACTFUL_TOKEN": app.token or ""} if app.is_remote else {"TACTFUL_SPACE": app.store.settings.space}
    )
    if config := settings.config_file():
        found["TACTFUL_CONFIG"] = str(config.resolve())
    if unsaved := sorted(name for name in os.environ if name.startswith("TACTFUL_") and name not in found):
        output.say(f"Not saved, so set them where the agent runs, or in tactful.toml: {', '.join(unsaved)}.")
    return found


@contextmanager
def _installing() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise Unavailable(str(error), code="missing_extra") from None
    except OSError as error:
        raise InvalidInput(f"Cannot change {error.filename}: {error.strerror}.") from None


def _report(app: App, path: Path, remove: bool, *advice: str, **more: Any) -> None:
    lines = [f"Removed from {path}."] if remove else [f"Installed in {path}.", *advice]
    app.show({"path": str(path), "installed": not remove, **more}, lambda: click.echo("\n".join(lines)))


@command("claude-code", parent=install, creates=True)
@click.option("--folder", type=Path, help="Claude Code's own. [default: CLAUDE_CONFIG_DIR, or ~/.claude]")
@_remove
def claude_code(app: App, folder: Path | None, remove: bool) -> None:
    """Add `tactful hook` to Claude Code's settings, keeping all that is there."""
    from tactful.adapters.claude_code import install as installer

    folder = (folder or installer.default_folder()).expanduser().absolute()
    with _installing():
        path = installer.remove(folder) if remove else installer.install(folder, _variables(app))
    _report(app, path, remove, "It starts with Claude Code's next session.")


@command("hermes", parent=install, creates=True)
@click.option("--folder", type=Path, help="A Hermes home or profile. [default: HERMES_HOME, or ~/.hermes]")
@click.option("--keep-builtin", is_flag=True, help="Leave Hermes's own memory on, if only you talk to it.")
@_remove
def hermes(app: App, folder: Path | None, keep_builtin: bool, remove: bool) -> None:
    """Make Tactful the memory provider of Hermes Agent, in place of its own memory."""
    with _installing():
        from tactful.adapters.hermes import install as installer

        folder, replaced = (folder or installer.default_folder()).expanduser().absolute(), None
        if remove:
            installer.remove(folder)
        elif app.is_remote and not app.remote.whoami().host:
            message = (
                "Hermes speaks for many people, so it needs a host token: `tactful token create --host`."
            )
            raise Forbidden(message, code="host_only")
        else:
            replaced = installer.install(folder, _variables(app), app.view.tools(), keep_builtin=keep_builtin)
    advice = [f"It replaces the provider {replaced}, which --remove brings back."] * bool(replaced)
    if not keep_builtin:
        advice.append(
            "Hermes's own memory and session search are now off, since they ignore who is listening. "
            f"To bring in what they hold: tactful import {folder}"
        )
    advice.append("Restart Hermes.")
    _report(app, folder, remove, *advice, replaced=replaced)
