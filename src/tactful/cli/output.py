"""Tables on a terminal, and tab-separated lines in a pipe."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from tactful.folders import short_name

if TYPE_CHECKING:
    from tactful import Memory

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_CELL_CHARS = 300


def safe(text: str) -> str:
    """Stored text that cannot steer a terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def _plain(value: object) -> Any:
    from pydantic_core import to_jsonable_python

    return to_jsonable_python(value)


def as_json(value: object) -> str:
    return json.dumps(_plain(value), ensure_ascii=False, indent=2 if sys.stdout.isatty() else None)


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}"
    if isinstance(value, float):
        return f"{value:.2f}"
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    return safe(json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else str(value))


def say(text: str) -> None:
    """A remark for the person at the keyboard, kept out of pipes."""
    click.echo(safe(text), err=True)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "Nothing.") -> None:
    """The last column takes the width that the others leave."""
    lines = [[" ".join(_cell(value).split()) for value in row] for row in rows]
    if not lines:
        say(empty)
    elif not sys.stdout.isatty():
        click.echo("\n".join("\t".join(line) for line in lines))
    else:
        from rich import box
        from rich.console import Console
        from rich.table import Table
        from rich.text import Text

        grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for heading in headings:
            last = heading == headings[-1]
            grid.add_column(heading, no_wrap=not last, overflow="fold", style="" if last else "dim")
        for line in lines:
            grid.add_row(*(Text(cell[:_CELL_CHARS] + "…" * (len(cell) > _CELL_CHARS)) for cell in line))
        Console().print(grid)


def fields(value: object) -> None:
    """A record, one field a line, without those that are empty."""
    shown = {name: item for name, item in _plain(value).items() if item not in (None, [], {})}
    width = max(map(len, shown), default=0) + 2
    for name, item in shown.items():
        click.echo(f"{name + ':':<{width}}{_cell(item)}".replace("\n", "\n" + " " * width))


def marked(memory: Memory) -> str:
    """Its text, after its project and whether it is outdated."""
    project = f"[{short_name(memory.project)}] " if memory.project else ""
    return project + ("(outdated) " if memory.outdated else "") + memory.text


def memories(found: Iterable[Memory], empty: str = "No memories here.") -> None:
    rows = ((one.id, one.at.date(), one.kind, one.speaker, marked(one)) for one in found)
    table(["id", "date", "kind", "from", "text"], rows, empty)
