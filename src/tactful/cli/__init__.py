"""The `tactful` command. Its modules import the library only when a command runs, so help is instant."""

import atexit
import gc
import pkgutil
from importlib import import_module

import click

from tactful.cli.app import group


def commands() -> click.Group:
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return group


def main() -> None:
    # Imports make many objects and little garbage. Looking through them, then and at exit, slows a command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    commands()(prog_name="tactful")
