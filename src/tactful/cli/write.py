"""Commands that store, change and delete."""

import sys
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from tactful.cli import options, output
from tactful.cli.app import App, command, given
from tactful.errors import InvalidInput, NotFound

if TYPE_CHECKING:
    from tactful import Memory

_BATCH = 10_000
_PENDING = "A reader still holds the old bytes. They go when the store is next written to or closed."

_note_options = options.several(
    click.option("--kind", help="fact (the default), preference, profile, knowledge, task and others."),
    click.option("--title"),
    click.option("--scope", metavar="private|room|global"),
    options.sensitivity,
    click.option("--ttl", type=options.duration, help="How long it lasts, such as 12h or 30d."),
    click.option("--importance", type=float, help="From 0 to 1."),
    options.tags,
    options.metadata,
)
_write_options = options.several(
    click.option("--at", type=options.when, help="When it happened. [default: now]"),
    options.place,
    click.option("--request-id", help="Makes it safe to run the same command again."),
)


def _text(text: str | None) -> str | None:
    return options.read_text(sys.stdin.buffer).strip() if text == "-" else text


@command("remember", creates=True)
@click.argument("text")
@click.option("--key", help="Supersede the earlier value of this key.")
@_note_options
@_write_options
def remember(app: App, text: str, **values: Any) -> None:
    """Store a note and print its id. "-" reads standard input."""
    memory = app.view.remember(_text(text) or "", **given(**values))
    app.show(memory, lambda: click.echo(memory.id))


@command("observe", creates=True)
@click.argument("file", type=click.File("rb"), default="-")
@options.sensitivity
@options.metadata
@_write_options
def observe(app: App, file: BinaryIO, **values: Any) -> None:
    """Store a JSON array of OpenAI-style messages.

    They come from FILE or standard input, and may be wrapped as {"messages": [...]}.
    """
    receipt = app.view.observe(options.read_messages(file), **given(**values))

    def plainly() -> None:
        for id in receipt.ids:
            click.echo(id)
        skipped = "".join(f", skipped {count} {reason}" for reason, count in receipt.skipped.items())
        output.say(f"Stored {max(len(receipt.ids) - receipt.skipped.get('repeat', 0), 0)}{skipped}.")

    app.show(receipt, plainly)


@command("edit")
@click.argument("id")
@click.argument("words", metavar="[TEXT]", required=False)
@click.option("--text", help='The new text, if not given after the id. "-" reads standard input.')
@_note_options
@click.option("--keep", is_flag=True, help="Remove its expiry.")
@click.option("--archive/--unarchive", "archived", default=None)
@click.option("--expected-version", type=int, help="Fail if it has been edited since this version.")
def edit(app: App, id: str, words: str | None, text: str | None, keep: bool, **values: Any) -> None:
    """Change a memory."""
    changes = given(text=_text(words if text is None else text), **values)
    if keep:
        changes["expires_at"] = None
    app.show(app.view.update(id, **changes))


@command("forget")
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--matching", metavar="TEXT", help="In place of ids: all that is about this.")
@click.option("--all", "everything", is_flag=True, help="In place of ids: all of --project.")
@click.option("--yes", is_flag=True, help="Forget by filter without asking.")
@options.filters
@click.option("--sources", is_flag=True, help="Also delete the turns that a fact was learned from.")
@click.option("--dry-run", is_flag=True, help="Only list what would go.")
def forget(
    app: App,
    ids: tuple[str, ...],
    matching: str | None,
    everything: bool,
    yes: bool,
    sources: bool,
    dry_run: bool,
    **filters: Any,
) -> None:
    """Delete memories, the replies to them and all that was learned from them.

    Give ids, or choose your own memories by filter. With --project, a filter takes only that project's.
    """
    filters = given(**filters)
    by_filter = matching is not None or everything or bool(filters.keys() - {"reach"})
    if bool(ids) == by_filter:
        raise InvalidInput("Give either ids, or filters such as --matching, --session or --until.")
    if everything and app.project in (None, "*"):
        raise InvalidInput("--all needs --project. To delete all of a person's: tactful erase")
    if by_filter:
        _forget_chosen(app, _chosen(app, matching, filters), sources, dry_run=dry_run, yes=yes)
        return
    done = app.view.forget_many(list(ids), sources=sources, dry_run=dry_run)
    missing = [id for id in dict.fromkeys(ids) if id not in done.ids]

    def plainly() -> None:
        if dry_run and done.ids:
            output.say(f"Would forget {len(done.ids)}:")
            output.memories(app.view.get_many(done.ids))
        elif done.ids:
            count = f" {len(done.ids)} memories" * (len(done.ids) > 1)
            click.echo(f"Forgotten{count}. {_PENDING * done.pending}".strip())
        if done.current:
            output.say("Would be current again:" if dry_run else "Current again:")
            output.memories(app.view.get_many(done.current))
        for id in missing:
            click.echo(output.safe(f"Nothing matched {id}: it is already gone, or not in this view."))

    result = {"ids": done.ids, "missing": missing, "already_gone": not done.ids, "pending": done.pending}
    result["current"] = done.current
    app.show({"id": ids[0], **result}, plainly)


def _chosen(app: App, matching: str | None, filters: dict[str, Any]) -> list[str]:
    found: list[Memory] = []
    for archived in [True] if filters.pop("archived", None) else [False, True]:
        if matching is not None:
            found += app.view.search(matching, limit=_BATCH, archived=archived, **filters)
            continue
        found += (page := app.view.list(limit=_BATCH, archived=archived, **filters))
        while page.cursor:
            found += (page := app.view.list(limit=_BATCH, cursor=page.cursor, archived=archived, **filters))
    person = app.person
    return [one.id for one in found if one.owner == person and app.project in (None, "*", one.project)]


def _forget_chosen(app: App, ids: list[str], sources: bool, *, dry_run: bool, yes: bool) -> None:
    def delete(*, dry_run: bool) -> tuple[list[str], bool]:
        batches = (ids[start : start + _BATCH] for start in range(0, len(ids), _BATCH))
        done = [app.view.forget_many(some, sources=sources, dry_run=dry_run) for some in batches]
        return list(dict.fromkeys(id for one in done for id in one.ids)), any(one.pending for one in done)

    if ids and not (dry_run or yes):
        if not sys.stdin.isatty():
            raise InvalidInput(f"That chooses {len(ids)}. See them with --dry-run, or confirm with --yes.")
        click.confirm(f"Forget {len(delete(dry_run=True)[0])} memories, for good?", abort=True)
    went, pending = delete(dry_run=dry_run)

    def plainly() -> None:
        if dry_run and went:
            output.say(f"Would forget {len(went)}:")
            starts = range(0, len(went), _BATCH)
            output.memories(one for n in starts for one in app.view.get_many(went[n : n + _BATCH]))
        else:
            click.echo(f"Forgotten {len(went)}. {_PENDING * pending}".strip() if went else "Nothing matched.")

    app.show({"ids": went, "pending": pending}, plainly)


@command("share")
@click.argument("id")
@click.argument("person")
@click.argument("how", metavar="[LEVEL]", required=False)
@click.option("--level", metavar="read|write|full", help="[default: read]")
def share(app: App, id: str, person: str, how: str | None, level: str | None) -> None:
    """Let another person hear a memory."""
    memory = app.view.share(id, person, **given(level=level or how))
    app.show(memory, lambda: click.echo(f"Shared with {person}."))


@command("revoke")
@click.argument("id")
@click.argument("person")
def revoke(app: App, id: str, person: str) -> None:
    """Take back a grant."""
    app.show(app.view.revoke(id, person), lambda: click.echo(f"No longer shared with {person}."))


@command("cleanup")
@click.option("--older-than", type=options.when, help="Also what happened before this date, or 90d ago.")
@click.option("--keep-important", type=float, help="Keep what is at least this important. [default: 0.7]")
@click.option("--everyone", is_flag=True, help="In the whole space, not only your own memories.")
@click.option("--dry-run", is_flag=True, help="Only count.")
def cleanup(app: App, everyone: bool, dry_run: bool, **values: Any) -> None:
    """Delete expired or old memories."""
    done = (app.store if everyone else app.view).cleanup(dry_run=dry_run, **given(**values))
    app.show(done, lambda: click.echo(f"{'Would delete' if dry_run else 'Deleted'} {len(done.ids)}."))


@command("erase", host=True)
@click.argument("person")
@click.option("--yes", is_flag=True, help="Do not ask. Without a terminal, it never asks.")
def erase(app: App, person: str, yes: bool) -> None:
    """Delete everything of a person's."""
    if not yes and sys.stdin.isatty():
        click.confirm(f"Erase everything of {person}'s, for good?", abort=True)
    if not (done := app.store.erase(person)).matched:
        raise NotFound(f"The space knows no {person!r}. Ids are compared exactly.", code="person_not_found")
    app.show(done, lambda: click.echo(f"Erased {len(done.ids)}. {_PENDING * done.pending}".strip()))
