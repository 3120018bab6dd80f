"""Hermes Agent's MEMORY.md and USER.md: entries separated by a line that holds only "§"."""

import re
from collections.abc import Iterator

from tactful.sources.records import Note, Record, digest
from tactful.sources.source import HEAD_CHARS, Source
from tactful.sources.values import as_text

_SEPARATOR = re.compile(r"^[ \t]*§[ \t]*$", re.MULTILINE)
NOTEBOOKS = {"memory.md": "agent", "user.md": "user"}


def recognise(source: Source) -> bool:
    if len(source.head) == HEAD_CHARS:
        return False
    if _SEPARATOR.search(source.head):
        return True
    # A single entry has no structure to go by. Other agents' files of the same name have headings.
    is_plain = source.path.parent.name != "memory" and not source.head.lstrip().startswith(("#", "- ["))
    return source.path.name.lower() in NOTEBOOKS and is_plain


def accept(source: Source) -> bool:
    # Not any Markdown file: a Hermes home also holds its persona and skills.
    return recognise(source) or source.path.name.lower() in NOTEBOOKS


def read(source: Source) -> Iterator[Record]:
    about = NOTEBOOKS.get(source.path.name.lower())
    entries = _SEPARATOR.split("\n".join(line for _, line in source.lines()))
    for number, entry in enumerate(entries, 1):
        if text := as_text(entry).strip():
            metadata = {"about": about} if about else {}
            yield Note(digest("hermes", text), "hermes", text, metadata=metadata, place=f"entry {number}")
