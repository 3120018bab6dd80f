"""Commands for links between memories, and between accounts."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import click

from tactful.cli import options, output
from tactful.cli.app import App, command, given, group
from tactful.errors import NotFound

if TYPE_CHECKING:
    from tactful.engine.links import Link

_type = click.option("--type", metavar="semantic|temporal|causal|thematic|hierarchical|reference|custom")
_strength = click.option("--strength", type=float, help="Above 0, and at most 1.")
_ends = options.several(click.argument("source"), click.argument("target"))


def _links(found: Iterable[Link], texts: Mapping[str, str]) -> None:
    rows = (
        (
            *(one.source, one.target, one.type + " (automatic)" * one.automatic, one.strength),
            " → ".join(texts[end] for end in (one.source, one.target) if end in texts),
        )
        for one in found
    )
    output.table(["source", "target", "type", "strength", "text"], rows, "No links.")


@command("link")
@_ends
@_type
@_strength
def link(app: App, **values: Any) -> None:
    """Link one memory to another."""
    app.show(app.view.link(**given(**values)))


@command("relink")
@_ends
@_type
@_strength
def relink(app: App, **values: Any) -> None:
    """Change a link's type or strength."""
    app.show(app.view.relink(**given(**values)))


@command("unlink")
@_ends
@_type
def unlink(app: App, **values: Any) -> None:
    """Remove a link between memories."""
    app.view.unlink(**given(**values))
    app.show(given(**values), lambda: click.echo("Unlinked."))


@command("links")
@click.argument("id")
@_type
@options.reach
def links(app: App, id: str, **values: Any) -> None:
    """List the links from and to a memory."""
    found = app.view.links(id, **given(**values))

    def plainly() -> None:
        others = [one.target if one.source == id else one.source for one in found]
        _links(found, {one.id: one.text for one in app.view.get_many(others, **given(reach=values["reach"]))})

    app.show(found, plainly)


@command("graph")
@click.argument("id", required=False)
@click.option("--depth", type=int, help="How many links away from ID. [default: 2]")
@click.option("--limit", type=int, help="The most memories. [default: 100]")
@options.reach
def graph(app: App, **values: Any) -> None:
    """Show the links around one memory, or among the foremost."""
    found = app.view.graph(**given(**values))
    app.show(found, lambda: _links(found.edges, {one.id: one.text for one in found.nodes}))
    if found.truncated:
        output.say("There are more memories than --limit.")


@group.group("account")
def account() -> None:
    """Link the accounts of one person."""


def _accounts(app: App, found: list[str]) -> None:
    app.show(found, lambda: output.table(["account"], ([one] for one in found)))


@command("list", parent=account)
def list_(app: App) -> None:
    """List the asker's accounts."""
    _accounts(app, app.view.accounts())


@command("link", parent=account, host=True, creates=True)
@click.argument("first")
@click.argument("second")
def link_accounts(app: App, first: str, second: str) -> None:
    """As the host, say that two accounts are one person."""
    _accounts(app, app.store.link_accounts(first, second))


@command("unlink", parent=account, host=True)
@click.argument("name", metavar="ACCOUNT")
def unlink_account(app: App, name: str) -> None:
    """Make an account its own person again."""
    if not app.store.unlink_account(name):
        raise NotFound(f"{name!r} is linked to no other account. Ids are compared exactly.")
    app.show([name], lambda: click.echo("Unlinked."))


@command("code", parent=account, creates=True)
def code(app: App) -> None:
    """Print a code for your other account to confirm."""
    offered = app.view.link_code()
    app.show(offered, lambda: click.echo(offered.code))
    output.say("It works once, for ten minutes. Whoever confirms it shares all your memories.")


@command("confirm", parent=account)
@click.argument("given_code", metavar="CODE")
def confirm(app: App, given_code: str) -> None:
    """Confirm the code of your other account."""
    _accounts(app, app.view.confirm_link(given_code))


@command("suggestions", parent=account, host=True)
def suggestions(app: App) -> None:
    """List the accounts that each named the other as their own."""
    found = app.store.account_suggestions()
    rows = ((*one.accounts, list(one.evidence)) for one in found)
    app.show(found, lambda: output.table(["account", "account", "evidence"], rows, "No suggestions."))
