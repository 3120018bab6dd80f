"""The `tactful` command. Its modules import the library only when a command runs, so help is instant."""

import pkgutil
from importlib import import_module

import click

from tactful.cli.app import group


def commands() -> click.Group:
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return group


def main() -> None:
    commands()(prog_name="tactful")
