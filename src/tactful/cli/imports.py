"""The commands for imports and connected sources."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import click

from tactful.cli import options, output
from tactful.cli.app import App, command, given, group
from tactful.errors import InvalidInput, Unavailable

if TYPE_CHECKING:
    from tactful.sources.results import (
        ConnectedSource,
        Import,
        OnProgress,
        PastImport,
        Problem,
        Progress,
        Sync,
    )

_PROBLEMS_SHOWN = 10
_SPEAKERS_SHOWN = 5
_ROOM_OUTCOMES = {
    "created": "new",
    "existing": "exists, and keeps its member list",
    "private": "exists, but is open or does not list you: this chat goes to your own home",
}

_reading = options.several(
    click.option(
        "--format", help="Such as hermes, claude-code, chatgpt or whatsapp. [default: by structure]"
    ),
    click.option("--timezone", metavar="NAME", help="For times that state no zone. [default: the machine's]"),
    click.option("--date-order", metavar="dmy|mdy|ymd", help="For dates that could be read in two ways."),
    click.option(
        "--me", multiple=True, metavar="SPEAKER", help="Your name or id in the chats; may be repeated."
    ),
)
_no_embed = click.option(
    "--no-embed", is_flag=True, help="Store the text only. A later run adds the vectors."
)
_only = click.option("--as", "person", metavar="PERSON", help="Only this person's sources.")


@contextmanager
def _bars() -> Iterator[OnProgress | None]:
    """A progress bar for each stage, on a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress as rich
    from rich.console import Console

    bars = rich.Progress(console=Console(stderr=True), transient=True)
    tasks: dict[str, rich.TaskID] = {}

    def show(progress: Progress) -> None:
        bars.start()
        if progress.stage not in tasks:
            if progress.stage == "embedding":
                bars.console.print("The text is in, and keyword search works. Now adding vectors.")
            tasks[progress.stage] = bars.add_task(progress.stage.capitalize())
        bars.update(tasks[progress.stage], completed=progress.done, total=progress.total)

    try:
        yield show
    finally:
        bars.stop()


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _summary(report: Import) -> Iterator[str]:
    new = [f"{_count(report.turns, 'turn')} in {_count(report.conversations, 'conversation')}"] * bool(
        report.turns
    )
    new += [_count(report.notes, "note")] * bool(report.notes)
    formats = f" ({', '.join(report.formats)})" if report.formats else ""
    verb = "Would store" if report.dry_run else "Stored"
    yield f"{verb} {' and '.join(new) or 'nothing new'} from {_count(report.files, 'file')}{formats}."
    if report.known:
        yield f"Imported before: {report.known:,}."
    if report.retired:
        yield f"No longer in their file, so archived: {_count(report.retired, 'note')}."
    for room in report.rooms:
        title = f" ({room.title})" if room.title else ""
        yield f"Room {room.id}{title}, {_count(len(room.members), 'member')}: {_ROOM_OUTCOMES[room.outcome]}."
    if report.speakers:
        names = [f"{name} ({turns:,})" for name, turns in list(report.speakers.items())[:_SPEAKERS_SHOWN]]
        yield f"Speakers other than you: {', '.join(names)}{', …' * (len(report.speakers) > len(names))}."
    if report.skipped:
        yield "Skipped:"
        yield from (f"{number:>9,}  {reason}" for reason, number in report.skipped.items())
    if report.problems:
        yield "Could not read:"
        yield from (f"  {one.place}{_after(one)}: {one.detail}" for one in report.problems[:_PROBLEMS_SHOWN])
        if len(report.problems) > _PROBLEMS_SHOWN:
            yield "  … and more. --json lists the first 100."
    if report.partial:
        yield "The embedder failed, so the new text is found by keyword only. Run this again to add vectors."
    if report.id:
        yield f"To undo it: tactful imports undo {report.id}"


def _after(problem: Problem) -> str:
    return f" (after the message of {problem.after:%Y-%m-%d})" if problem.after else ""


def _print(lines: Iterator[str], indent: str = "") -> None:
    for line in lines:
        click.echo(indent + output.safe(line).replace("\n", " "))


def _own_home(app: App) -> str:
    if app.room is not None:
        raise InvalidInput(
            "History goes to a person's own home, so leave out --room. See `import --as-rooms`."
        )
    return app.person


@command("import", creates=True)
@click.argument("path")
@_reading
@click.option(
    "--as-rooms", is_flag=True, help="Make group chats into rooms, with their speakers and members."
)
@click.option("--dry-run", is_flag=True, help="Say what would be stored, and store nothing.")
@_no_embed
def import_(app: App, path: str, no_embed: bool, **how: Any) -> None:
    """Import an agent's history or a chat export: a file, a folder or a zip.

    Importing again adds only what is new. Only words marked as yours are learned as facts about you, so
    for a chat with other people, preview with --dry-run and then say which speaker you are with --me.
    """
    with _bars() as progress:
        report = app.store.import_history(
            path, _own_home(app), embed=not no_embed, progress=progress, **given(**how, project=app.project)
        )
    app.show(report, lambda: _print(_summary(report)))


@group.group()
def imports() -> None:
    """List, mend and undo past imports."""


@command("list", parent=imports, host=True)
@click.option("--as", "person", metavar="PERSON", help="Only this person's imports.")
def list_imports(app: App, person: str | None) -> None:
    """List the imports that stored something, the newest first."""
    past = app.store.imports(person)
    rows = (
        (one.id, one.person, one.started_at, one.report.turns + one.report.notes, _state(one), one.name)
        for one in past
    )
    app.show(
        past,
        lambda: output.table(["id", "person", "started", "stored", "state", "name"], rows, "No imports."),
    )


def _state(past: PastImport) -> str:
    return "unfinished" if not past.finished else "parts missing" if past.report.problems else "finished"


@command("speakers", parent=imports, host=True)
@click.argument("id")
def speakers(app: App, id: str) -> None:
    """List who speaks in an import, other than its importer."""
    found = app.store.import_speakers(id)
    rows = ((one.name, one.turns, one.id) for one in found)
    app.show(found, lambda: output.table(["name", "turns", "id"], rows, "Nobody else speaks in it."))


@command("claim", parent=imports, host=True)
@click.argument("id")
@click.argument("speaker")
def claim(app: App, id: str, speaker: str) -> None:
    """Say which speaker of an import is its importer, as --me would have."""
    turns = app.store.claim_speaker(id, speaker)
    app.show(
        {"turns": turns}, lambda: click.echo(f"{_count(turns, 'turn')} now count as the importer's own.")
    )


@command("undo", parent=imports, host=True)
@click.argument("id")
def undo(app: App, id: str) -> None:
    """Delete what an import stored, and what was learned from that. It can be imported again."""
    gone = app.store.undo_import(id)
    app.show(gone, lambda: click.echo(f"Undone. Memories deleted: {len(gone.ids):,}."))


@group.group()
def sources() -> None:
    """Keep local agents' folders in step. Nothing is read until it is connected."""


@command("discover", parent=sources, host=True, creates=True)
def discover(app: App) -> None:
    """List the agents' folders on this machine."""
    found = app.store.discover_sources()

    def plainly() -> None:
        rows = ((one.format, one.profile, "yes" if one.connected else "no", one.path) for one in found)
        output.table(["agent", "profile", "connected", "path"], rows, "No agent's folder was found.")
        if not all(one.connected for one in found):
            output.say("To connect one: tactful sources connect PATH")

    app.show(found, plainly)


def _table(connected: list[ConnectedSource]) -> None:
    rows = (
        (one.id, one.person, one.format, one.synced_at.astimezone() if one.synced_at else "never", one.path)
        for one in connected
    )
    output.table(["id", "person", "agent", "synced", "path"], rows, "No source is connected.")
    _print(f"{one.id} cannot be read: {one.error}" for one in connected if one.error)


@command("connect", parent=sources, creates=True)
@click.argument("path")
@_reading
def connect(app: App, path: str, **how: Any) -> None:
    """Connect a folder as the history of the person named by --as.

    Two people's folders may not overlap. With Hermes, give each person one profile's folder, never
    `profiles` itself; only `local` may keep the Hermes home above them. A person's id need not equal
    the profile's name.
    """
    source = app.store.connect_source(path, _own_home(app), **given(**how))

    def plainly() -> None:
        _table([source])
        output.say("Connected. To read it: tactful sources sync")

    app.show(source, plainly)


@command("list", parent=sources, host=True)
@_only
def list_(app: App, person: str | None) -> None:
    """List the connected sources."""
    connected = app.store.sources(person)
    app.show(connected, lambda: _table(connected))


def _print_syncs(results: list[Sync]) -> None:
    if not results:
        output.say("No source is connected. To find one: tactful sources discover")
    for result in results:
        _print(iter([f"{result.source.path} ({result.source.person})"]))
        report = result.imported
        if result.error or not (report.files or report.problems or report.retired or report.partial):
            _print(iter([result.error or "Nothing new."]), "  ")
        else:
            _print(_summary(report), "  ")


@command("sync", parent=sources, host=True)
@click.argument("source", required=False)
@_only
@click.option("--watch", is_flag=True, help="Go on until interrupted, and print only news.")
@click.option(
    "--every", type=click.FloatRange(0.1, 86_400), default=2, help="Seconds between looks, with --watch."
)
@_no_embed
def sync(app: App, source: str | None, person: str | None, watch: bool, every: float, no_embed: bool) -> None:
    """Import what is new in every source, or in the one with this id or path."""

    def once() -> list[Sync]:
        with _bars() as progress:
            return app.store.sync_sources(source, person=person, embed=not no_embed, progress=progress)

    def show(results: list[Sync]) -> None:
        app.show(results, lambda: _print_syncs(results))

    show(latest := once())
    if not watch and any(result.error for result in latest):
        sys.exit(2)
    with suppress(KeyboardInterrupt):
        while watch:
            time.sleep(every)
            try:
                before, latest = [_trouble(result) for result in latest], once()
            except Unavailable as error:
                output.say(f"tactful: {error}")
                continue
            if news := [result for result in latest if _is_news(result, before)]:
                show(news)


def _trouble(result: Sync) -> tuple[object, ...]:
    return result.source.id, result.error, result.imported.problems


def _is_news(result: Sync, troubles: list[tuple[object, ...]]) -> bool:
    report = result.imported
    is_new_trouble = (result.error or report.problems) and _trouble(result) not in troubles
    return bool(report.turns or report.notes or report.retired or is_new_trouble)


@command("disconnect", parent=sources, host=True)
@click.argument("source")
@_only
@click.option("--erase", is_flag=True, help="Also delete what came from it, and what was learned from that.")
def disconnect(app: App, source: str, person: str | None, erase: bool) -> None:
    """Stop reading the source with this id or path. Its files are never touched."""
    gone = app.store.disconnect_source(source, person=person, erase=erase)
    kept = f"Memories deleted: {len(gone.ids):,}." if erase else "Its memories stay."
    app.show(gone, lambda: click.echo(f"Disconnected. {kept}"))
