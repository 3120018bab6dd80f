"""Commands that read."""

from typing import Any, BinaryIO

import click

from tactful.cli import options, output
from tactful.cli.app import App, command, given

_now = click.option("--now", type=options.when, help='What "yesterday" is counted from.')


@command("recall")
@click.argument("query")
@click.option("--limit", type=int, help="[default: 10]")
@click.option("--offset", type=int)
@click.option("--method", metavar="hybrid|keyword|semantic|graph")
@click.option("--sort", metavar="relevance|time|importance|use")
@click.option("--threshold", type=float, help="The least similarity.")
@click.option("--weights", type=options.json_object, metavar="JSON", help='Such as {"recency": 1}.')
@click.option("--explain", is_flag=True, help="Show each signal's share of the score.")
@click.option("--rerank", is_flag=True, help="Reorder the best hits with a cross-encoder.")
@_now
@options.filters
def recall(app: App, query: str, **values: Any) -> None:
    """Find the memories that best answer a query."""
    hits = app.view.recall(query, **given(**values))
    if hits.partial:
        output.say("Partial: some of this search could only be done by keyword.")

    def explained() -> None:
        why = ([f"{name} {share:+.2f}" for name, share in (hit.explanation or {}).items()] for hit in hits)
        rows = (
            (hit.id, hit.score, f"{hit.text} [{', '.join(shares)}]")
            for hit, shares in zip(hits, why, strict=True)
        )
        output.table(["id", "score", "text"], rows, "Nothing found.")

    app.show(hits, explained if values["explain"] else lambda: output.memories(hits, "Nothing found."))


@command("search")
@click.argument("query")
@click.option("--limit", type=int, help="[default: 100]")
@click.option("--offset", type=int)
@click.option("--sort", metavar="time|oldest|importance|use", help="[default: the best first]")
@click.option("--words-only", is_flag=True, help="Leave out what is only close in meaning.")
@options.filters
def search(app: App, query: str, **values: Any) -> None:
    """List and count every memory that is about a subject, archived ones too."""
    found = app.view.search(query, **given(**values))
    app.show(found, lambda: output.memories(found, "Nothing matches."))
    output.say(f"{found.total:,} in all.{' Some could only be matched by keyword.' * found.partial}")


@command("conversations")
@click.argument("query", required=False)
@click.option("--limit", type=int, help="[default: 100]")
@click.option("--offset", type=int)
@options.filters
def conversations(app: App, query: str | None, **values: Any) -> None:
    """List conversations, the latest first, or find them by title or room."""
    found = app.view.conversations(query, **given(**values))
    rows = ((one.first, one.ended_at, one.turns, one.room, one.title or one.opening) for one in found)
    app.show(found, lambda: output.table(["first", "ended", "turns", "room", "title"], rows, "None found."))


@command("facets")
@options.reach
def facets(app: App, **values: Any) -> None:
    """Count a view's memories by room, speaker, tag and agent."""
    found = app.view.facets(**given(**values))
    parts = {"room": found.rooms, "speaker": found.speakers, "tag": found.tags, "agent": found.agents}
    rows = ((by, one.id, one.count, one.name) for by, some in parts.items() for one in some)
    app.show(found, lambda: output.table(["by", "id", "memories", "name"], rows))


@command("permissions")
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
def permissions(app: App, ids: tuple[str, ...]) -> None:
    """Say what you may do to memories, and which of their fields you may change."""
    found = app.view.permissions(list(ids))
    app.show(found, lambda: output.table(["id", "may"], found.items(), "Nothing matched."))


@command("context")
@click.argument("query", required=False)
@click.option(
    "--messages", type=click.File("rb"), help="The conversation, as `observe` takes it; - for stdin."
)
@click.option("--max-tokens", type=int, help="[default: 1000]")
@click.option("--profile/--no-profile", default=None, help="Whether to include the asker's profile.")
@click.option("--explain", is_flag=True, help="Say why each line is there, and what was left out for room.")
@_now
@options.filters
def context(app: App, query: str | None, messages: BinaryIO | None, explain: bool, **values: Any) -> None:
    """Print a block of memories for a prompt, for one message or for a conversation."""
    if (query is None) == (messages is None):
        raise click.UsageError("Give either one message, or the conversation with --messages.")
    asked = options.read_messages(messages) if messages else query or ""
    if not explain:
        block = app.view.context(asked, **given(**values))
        app.show({"context": block}, lambda: click.echo(block, nl=bool(block)))
        return
    found = app.view.explain_context(asked, **given(**values))
    rows = [(line.id, str(line.section), f"{line.text} [{line.reason}]") for line in found.lines]
    rows += [(line.id, "left out", f"{line.text} [{line.reason}]") for line in found.left_out]

    def explained() -> None:
        click.echo(f"Needs: {found.need}")
        output.table(["id", "section", "text"], rows, "The block is empty.")

    app.show(found, explained)


@command("list")
@click.option("--limit", type=int, help="[default: 100]")
@click.option("--cursor", help="Where the last page ended.")
@click.option("--offset", type=int)
@click.option("--sort", metavar="time|oldest|importance|use")
@options.filters
def list_(app: App, **values: Any) -> None:
    """List memories, the newest first."""
    page = app.view.list(**given(**values))
    app.show(page, lambda: output.memories(page))
    if page.cursor:
        output.say(f"There are more: --cursor {page.cursor}")


@command("recent")
@click.option("--limit", type=int, help="[default: 100]")
@click.option("--max-chars", type=int, help="[default: 4000]")
@options.filters
def recent(app: App, **values: Any) -> None:
    """Print the latest turns, oldest first."""
    turns = app.view.recent(**given(**values))
    app.show(turns, lambda: output.memories(turns))


@command("show")
@click.argument("id")
@click.option("--history", is_flag=True, help="Show its versions.")
@options.reach
def show(app: App, id: str, history: bool, **values: Any) -> None:
    """Show one memory in full."""
    if not history:
        app.show(app.view.get(id, **given(**values)))
        return
    versions = app.view.history(id, **given(**values))
    rows = ((one.version, one.at, one.by, one.text) for one in versions)
    app.show(versions, lambda: output.table(["version", "at", "by", "text"], rows))


@command("stats")
@options.reach
def stats(app: App, **values: Any) -> None:
    """Count what a view can see."""
    app.show(app.view.stats(**given(**values)))
