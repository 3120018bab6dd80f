"""Commands for running a store in production."""

from __future__ import annotations

import os
import secrets
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tactful.cli import options, output
from tactful.cli.app import App, command, given
from tactful.errors import InvalidInput

if TYPE_CHECKING:
    from tactful import Store
    from tactful.records import Event

_PAGE = 10_000

overwrite_option = click.option("--overwrite", is_flag=True, help="Replace the file if it exists.")


def _location(app: App) -> str | None:
    if app.is_remote:
        raise InvalidInput("This command needs the database itself, not a server's URL.")
    return app.db


def _existing(app: App) -> Store:
    """A mistyped name must not pass for a sound, empty store."""
    from tactful import settings
    from tactful.storage import spaces

    chosen = settings.load({"db": _location(app), "space": app.space})
    spaces.require(chosen.db, chosen.space)
    return app.store


@command("check", host=True)
def check(app: App) -> None:
    """Look for damage in the store. Exits with 1 if there is any."""
    problems = _existing(app).check()
    app.show(problems, lambda: click.echo("\n".join(problems) or "No problems found."))
    if problems:
        sys.exit(1)


@command("doctor", host=True)
def doctor(app: App) -> None:
    """Explain what is wrong with the set-up. Exits with 1 if there is a problem."""
    from tactful.engine.doctor import diagnose

    findings = diagnose({"db": _location(app), "space": app.space})
    lines = (f"{one.status:<8}{one.topic:<11}{one.detail}" for one in findings)
    app.show(findings, lambda: click.echo(output.safe("\n".join(lines))))
    if any(one.status == "problem" for one in findings):
        sys.exit(1)


@command("audit", host=True)
@click.option("--person", help="Who acted, or was acted as.")
@click.option("--action", help="Such as write, read, share, widen, forget, erase or refuse.")
@click.option("--room")
@click.option("--memory", metavar="ID", help="Only events that touched this memory.")
@click.option("--since", type=options.when, help="A date, a time, or a duration ago such as 30d.")
@click.option("--until", type=options.when)
@click.option("--limit", type=click.IntRange(1, 10**9), metavar="N", default=50, show_default=True)
def audit(app: App, limit: int, **filters: Any) -> None:
    """Show who did what, newest first."""
    store = _existing(app)

    def every() -> Iterator[Event]:
        page = store.audit(limit=min(limit, _PAGE), **given(**filters))
        yield from page
        while page.cursor:
            yield from (page := store.audit(limit=_PAGE, cursor=page.cursor, **given(**filters)))

    events = list(islice(every(), limit))
    rows = (
        (f"{e.at:%Y-%m-%dT%H:%M:%SZ}", e.action, e.person, e.room, e.detail, e.ids, e.actor) for e in events
    )
    headings = ["time", "action", "person", "room", "detail", "ids", "actor"]
    app.show(events, lambda: output.table(headings, rows, "No such events."))


@command("export", host=True)
@click.argument("file", default="-")
@click.option("--person", help="Only what this person owns.")
@overwrite_option
def export(app: App, file: str, person: str | None, overwrite: bool) -> None:
    """Write the space as JSON Lines, unencrypted, to FILE or to standard output."""
    moved = _existing(app).export(
        sys.stdout.buffer if file == "-" else file, person=person, overwrite=overwrite
    )
    if file != "-":
        app.show(moved, lambda: output.say(f"Exported {moved.memories} memories to {file}."))


@command("restore", host=True, creates=True)
@click.argument("file")
def restore(app: App, file: str) -> None:
    """Read an export back from FILE, or from standard input if it is -."""
    moved = app.store.restore(sys.stdin.buffer if file == "-" else file)
    app.show(moved, lambda: output.say(f"Restored {moved.memories} memories."))


@command("backup", host=True)
@click.argument("file")
@overwrite_option
def backup(app: App, file: str, overwrite: bool) -> None:
    """Copy every space into a SQLite store at FILE. It needs no key, and others may go on writing."""
    from tactful.maintenance import backup

    path = backup(_location(app), file, overwrite=overwrite)
    app.show({"file": path, "bytes": path.stat().st_size}, lambda: output.say(f"Backed up to {path}."))


@command("key", host=True)
@click.option("--new-key-file", type=Path, metavar="PATH", help="Switch to the key in this file.")
@click.option("--generate", type=Path, metavar="PATH", help="Write a random key here, and switch to it.")
@click.option("--ask", is_flag=True, help="Switch to a passphrase that is typed in.")
@click.option("--decrypt", is_flag=True, help="Remove the encryption.")
def key(app: App, new_key_file: Path | None, generate: Path | None, ask: bool, decrypt: bool) -> None:
    """Encrypt the store or rotate its keys: every space, unless --space names one.

    The present key is TACTFUL_KEY. Without an option it stays, and the data gets new keys under it.
    """
    from tactful.maintenance import rekey

    if sum(map(bool, (new_key_file, generate, ask, decrypt))) > 1:
        raise click.UsageError("Give only one of --new-key-file, --generate, --ask and --decrypt.")
    location = _location(app)
    new: str | Path | None = _generate(generate) if generate else new_key_file
    if ask:
        new = click.prompt("New passphrase", hide_input=True, confirmation_prompt=True, err=True)
    done = rekey(location, new_key=new, decrypt=decrypt, space=app.space)
    said = f"{'Decrypted' if decrypt else 'Encrypted under new keys'}: {', '.join(done.spaces)}."
    said += " Set TACTFUL_KEY to the new key, and restart what has the store open." if new else ""
    said += " A reader keeps the old bytes in the files until it ends." if done.pending else ""
    app.show(done, lambda: output.say(said))


def _generate(path: Path) -> Path:
    """The key is on the disk before anything depends on it."""
    try:
        with open(
            path, "x", encoding="ascii", opener=lambda name, flags: os.open(name, flags, 0o600)
        ) as file:
            file.write(secrets.token_hex(32) + "\n")
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        message = f"Cannot create {path}: {error.strerror}. To use a key that exists, give --new-key-file."
        raise InvalidInput(message) from error
    return path


@command("reembed", host=True)
@click.option(
    "--embedder", metavar="NAME", help="A model, a folder or an endpoint. [default: the present one]"
)
def reembed(app: App, embedder: str | None) -> None:
    """Switch the space to another embedder, or fill in missing vectors. If interrupted, run it again."""
    from rich.console import Console
    from rich.progress import Progress

    from tactful.maintenance import reembed

    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task("Embedding", total=None)
        count = reembed(
            _location(app),
            embedder=embedder,
            progress=lambda done, total: bar.update(task, advance=done, total=total),
            space=app.space,
        )
    app.show({"embedded": count}, lambda: output.say(f"Embedded {count} memories."))
