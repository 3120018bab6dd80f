"""Commands for the server, its tokens and MCP."""

import json
import logging
from datetime import timedelta
from importlib.util import find_spec
from typing import Any

import click

from tactful.cli import options, output
from tactful.cli.app import App, command, given, group
from tactful.errors import InvalidInput, Unavailable


def _require(extra: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise Unavailable(f'This needs the `{extra}` extra: pip install ".[{extra}]"', code="missing_extra")


def _log_to_stderr() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("tactful").setLevel(logging.INFO)
    # The SDK's messages may quote what a client sent.
    logging.getLogger("mcp").setLevel(logging.CRITICAL)


@command("serve", creates=True)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8377, show_default=True, help="0 picks one.")
@click.option("--allow-host", "allowed_hosts", multiple=True, metavar="NAME", help="A name it is reached by.")
@click.option("--allow-origin", "origins", multiple=True, metavar="URL", help="A site that may call it.")
@click.option(
    "--max-body", type=click.FloatRange(0, 2**20, min_open=True), metavar="MB", help="[default: 64]"
)
@click.option(
    "--rate-limit", type=click.FloatRange(0, min_open=True), help="Requests a second a token. [default: 2000]"
)
@click.option("--access-log", is_flag=True, help="Log each request's route, status and time.")
def serve(
    app: App,
    port: int,
    allowed_hosts: tuple[str, ...],
    origins: tuple[str, ...],
    max_body: float | None,
    **values: Any,
) -> None:
    """Run the HTTP API, MCP, the console and the background worker."""
    _require("server", "fastapi", "uvicorn", "jinja2", "mcp", "prometheus_client")
    from tactful.adapters.claude_code.jobs import served_by
    from tactful.http import server
    from tactful.http.gate import Options

    def announce(url: str, sign_in: str | None) -> None:
        if app.json:
            click.echo(json.dumps({"url": url, "sign_in": sign_in}))
            return
        click.echo(f"Tactful is at {url}, with its API reference at {url}/docs")
        if sign_in:
            click.echo(f"Sign in to the console (the link works once): {sign_in}")

    _log_to_stderr()
    store = app.open(background=None)
    store.keep_sources_in_step()
    chosen = Options(
        allowed_hosts=allowed_hosts,
        allowed_origins=tuple(origin.rstrip("/") for origin in origins),
        person=store.view(app.person).person,
        **given(max_body=max_body and int(max_body * 2**20), **values),
    )
    with served_by(store):
        server.serve(store, port, chosen, announce)


@command("mcp", creates=True)
@click.option("--agent", help="Recorded on what the tools remember.")
@click.option("--session", help="The current session, which search_history leaves out.")
def mcp(app: App, agent: str | None, session: str | None) -> None:
    """Offer a view's tools to an MCP client, on standard input and output.

    They work in the project of the working folder, unless that is the home folder or one above it.
    """
    _require("mcp", "mcp")
    from pathlib import Path

    from tactful import folders, settings
    from tactful.http.mcp import serve_stdio
    from tactful.tools import Tools

    settings.ignore_working_folder()
    _log_to_stderr()
    if not app.is_remote:
        app.store = app.open(background=None)
    here, project = Path.cwd(), app.project
    if project is None and folders.is_excluded(str(here), folders.exclusions()):
        serve_stdio(Tools())
        return
    if project is None and app.room is None and folders.is_own(here):
        project = folders.project_of(str(here))
    serve_stdio(app.view_of(project).tools(agent=agent, session=session))


@group.group("token")
def token() -> None:
    """Create, list and revoke the tokens that apps use with the server."""


@command("create", parent=token, host=True, creates=True)
@click.option(
    "--as", "person", envvar="TACTFUL_AS", metavar="PERSON", help="Whom it acts for. [default: local]"
)
@click.option("--name", help="What it is for.")
@click.option("--host", is_flag=True, help="It may act for anyone, and manage rooms and tokens.")
@click.option("--read-only", is_flag=True)
@click.option("--agent", "agents", multiple=True, help="Only this agent's memories; may be repeated.")
@click.option("--room", "rooms", multiple=True, help="Only memories made in this room; may be repeated.")
@click.option("--kind", "kinds", multiple=True, help="Only this kind; may be repeated.")
@click.option("--ttl", "--expires", "ttl", type=options.duration, help="How long it lasts, such as 30d.")
def create(app: App, person: str | None, ttl: timedelta | None, **values: Any) -> None:
    """Print a new token. It is shown this once."""
    made = app.store.create_token(app.person if person is None else person, ttl=ttl, **given(**values))
    app.show(made, lambda: click.echo(made.secret))
    if not app.json:
        output.say(f"Token {made.id} for {made.person}. Keep it now: it is not stored.")


@command("list", parent=token, host=True)
def list_(app: App) -> None:
    """List the tokens, without their secrets."""
    tokens = app.store.tokens()
    rows = []
    for one in tokens:
        flags = [name for name, on in {"host": one.host, "read-only": one.read_only}.items() if on]
        only = {"agents": one.agents, "rooms": one.rooms, "kinds": one.kinds}
        flags += [f"{name}={'|'.join(allowed)}" for name, allowed in only.items() if allowed is not None]
        rows.append((one.id, one.person, one.state, one.expires_at, one.name, flags))
    headings = ["id", "person", "state", "expires", "name", "grant"]
    app.show(tokens, lambda: output.table(headings, rows, "No tokens."))


@command("revoke", parent=token, host=True)
@click.argument("id")
def revoke(app: App, id: str) -> None:
    """End a token, given its id or the token itself."""
    if id.startswith("tactful_"):
        if app.is_remote:
            raise InvalidInput("On a server, give the token's id. `tactful token list` shows the ids.")
        id = app.store.authenticate(id).id
    app.show(app.store.revoke_token(id), lambda: click.echo("Revoked."))
