"""Commands for running a store in production."""

import sys

import click

from tactful.cli.app import App, command


@command("check", host=True)
def check(app: App) -> None:
    """Look for damage in the store. Exits with 1 if there is any."""
    problems = app.store.check()
    app.show(problems, lambda: click.echo("\n".join(problems) or "No problems found."))
    if problems:
        sys.exit(1)
