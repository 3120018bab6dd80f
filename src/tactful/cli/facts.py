"""Commands for what the store has learned."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tactful.cli import options, output
from tactful.cli.app import App, command, given
from tactful.errors import InvalidInput, NotFound

if TYPE_CHECKING:
    from tactful.facts.profile import Profile
    from tactful.jobs.dreamer import Job

_DOCUMENTS = (".md", ".markdown", ".txt", ".text")


def _jobs(found: Iterable[Job]) -> None:
    rows = (
        (job.task, job.room or job.home, job.state, job.backlog, job.attempts, job.error) for job in found
    )
    output.table(["task", "home", "state", "backlog", "attempts", "error"], rows, "Nothing is waiting.")


@command("dream", host=True)
@click.option("--skip-unreadable", is_flag=True, help="Move the language model past turns that it fails on.")
def dream(app: App, skip_unreadable: bool) -> None:
    """Finish learning, and do the upkeep. Exits with 6 if a job failed."""
    done = app.store.dream(skip_unreadable=skip_unreadable)

    def plainly() -> None:
        counts = [
            f"{name.replace('_', ' ')}: {n}" for name, n in asdict(done).items() if type(n) is int and n
        ]
        click.echo("\n".join(counts) or "Nothing changed.")
        for one in done.suggestions:
            output.say(f"{' and '.join(one.accounts)} may be one person. See `tactful account link`.")
        for error in dict.fromkeys(job.error for job in done.failures):
            output.say(f"Failed, and will be tried again: {error} See `tactful jobs`.")

    app.show(done, plainly)
    if done.failures:
        sys.exit(6)


@command("jobs", host=True)
def jobs(app: App) -> None:
    """List the learning that is waiting or failing."""
    found = app.store.jobs()
    app.show(found, lambda: _jobs(found))


@command("importance", host=True)
@click.argument("text")
def importance(app: App, text: str) -> None:
    """Score how much a text is worth keeping, from 0 to 1."""
    from tactful.jobs.importance import importance

    score = importance(text)
    app.show({"importance": score}, lambda: click.echo(score))


def _by_topic(found: Profile) -> None:
    rows = (
        (topic, one.id, one.at.date(), one.speaker or one.owner, one.text)
        for topic, entries in found.by_topic().items()
        for one in entries
    )
    empty = "No profile yet. `tactful dream` learns one from what was said."
    output.table(["topic", "id", "date", "from", "text"], rows, empty)
    if found.people:
        output.say(f"Has told of {', '.join(found.people)}. See --about.")


@command("profile")
@click.option("--about", help="Someone else: a member, a name, or a relation such as 'sister'.")
@click.option("--versions", is_flag=True, help="List its changes.")
@click.option("--as-of", type=options.when, help="As it stood then.")
@click.option("--limit", type=int, help="The most of each part. [default: a few of each topic]")
@options.reach
def profile(app: App, versions: bool, **values: Any) -> None:
    """Show what is currently known about the asker, by topic."""
    if not versions:
        found = app.view.profile(**given(**values))
        app.show(found, lambda: _by_topic(found))
        return
    if values["about"] or values["as_of"]:
        raise InvalidInput("--versions lists all the asker's own changes. Leave out --about and --as-of.")
    history = app.view.profile_versions(**given(**values))
    rows = (
        (one.version, one.at, change.text + (f" (was: {change.replaces})" if change.replaces else ""))
        for one in history
        for change in one.changes
    )
    app.show(history, lambda: output.table(["version", "at", "change"], rows))


@command("summary")
@click.option("--limit", type=int, help="How many to show of each kind. [default: 5]")
@options.reach
def summary(app: App, **values: Any) -> None:
    """Give an overview of a view's memories, by kind."""
    found = app.view.summary(**given(**values))
    rows = ((group.kind, group.count, one.id, one.text) for group in found.groups for one in group.memories)
    app.show(found, lambda: output.table(["kind", "of", "id", "text"], rows, "No memories here."))


@command("grouped")
@click.argument("query")
@click.option("--limit", type=int, help="[default: 10]")
@options.filters
def grouped(app: App, query: str, **values: Any) -> None:
    """Recall in groups: profile, relevant and upcoming."""
    found = app.view.grouped(query, **given(**values))
    rows = ((name, one.id, one.text) for name, group in found.items() for one in group)
    app.show(found, lambda: output.table(["group", "id", "text"], rows, "Nothing found."))


@command("ask")
@click.argument("question")
@click.option("--limit", type=int, help="How many memories the model is given. [default: 10]")
@options.filters
def ask(app: App, question: str, **values: Any) -> None:
    """Answer a question from memory, with a language model."""
    if app.json:
        app.show(app.view.ask(question, **given(**values)))
        return
    for piece in app.view.ask_stream(question, **given(**values)):
        if isinstance(piece, str):
            click.echo(output.safe(piece), nl=False)
            continue
        click.echo()
        if piece.sources:
            rows = (
                (f"[{n}]", one.id, one.text) for n, one in zip(piece.citations, piece.sources, strict=True)
            )
            output.table(["", "id", "text"], rows)


@command("patterns")
@options.reach
def patterns(app: App, **values: Any) -> None:
    """List the asker's habits."""
    found = app.view.patterns(**given(**values))
    rows = ((one.confidence, one.days, one.text) for one in found)
    app.show(found, lambda: output.table(["confidence", "days", "habit"], rows, "No habits stand out."))


@command("relations")
@click.argument("person", required=False)
@options.reach
def relations(app: App, **values: Any) -> None:
    """List whom the asker, or PERSON, talks with or has named."""
    found = app.view.relations(**given(**values))
    rows = ((one.type, one.count, one.last_at, one.other + " (here)" * one.here) for one in found)
    app.show(found, lambda: output.table(["type", "turns", "last", "with"], rows, "No relations here."))


def _documents(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        for file in sorted(path.rglob("*")):
            hidden = any(part.startswith(".") for part in file.relative_to(path).parts)
            if file.suffix.lower() in _DOCUMENTS and file.is_file() and not hidden:
                yield file


@command("learn", creates=True)
@click.argument(
    "paths", nargs=-1, required=True, type=click.Path(exists=True, allow_dash=True, path_type=Path)
)
@click.option("--name", help="What one document is called. [default: its full path]")
@click.option("--scope", metavar="private|room|global")
@click.option("--agent")
@options.sensitivity
@options.tags
def learn(app: App, paths: tuple[Path, ...], name: str | None, **values: Any) -> None:
    """Store Markdown and text files, or folders of them, by section.

    Running it again replaces what changed. "-" reads standard input, and needs --name.
    """
    from tactful.inputs import MAX_TEXT_BYTES

    if not (files := list(_documents(paths))):
        raise InvalidInput(f"Found no documents. A folder is searched for {', '.join(_DOCUMENTS)} files.")
    if (name and len(files) > 1) or (not name and Path("-") in files):
        raise click.UsageError('--name names one document, and "-" needs it.')
    texts = {}
    for file in files:  # All are read first, so that a bad file leaves nothing half done.
        try:
            with click.open_file(file, "rb") as stream:
                text = texts[name or str(file.resolve())] = options.read_text(stream)  # type: ignore[arg-type]
        except OSError as error:
            raise InvalidInput(f"Cannot read {file}: {error.strerror}.") from None
        if "\0" in text or len(text.encode()) > MAX_TEXT_BYTES:
            raise InvalidInput(f"{file} is not a text file of at most 1 MB. Convert or split it.")
    done = []
    for called, text in texts.items():
        if text.strip():
            done.append(app.view.learn(text, called, **given(**values)))
            continue
        try:
            done.append(app.view.unlearn(called))
        except NotFound:
            output.say(f"Skipped {called}, which is empty.")
    rows = ((len(one.ids), one.added, one.removed, one.name) for one in done)
    app.show(done, lambda: output.table(["sections", "added", "removed", "document"], rows))


@command("unlearn")
@click.argument("name")
def unlearn(app: App, name: str) -> None:
    """Delete a document, by its name or its path."""
    try:
        done = app.view.unlearn(name)
    except NotFound:
        done = app.view.unlearn(str(Path(name).resolve()))
    app.show(done, lambda: click.echo(f"Deleted {done.removed} sections."))
