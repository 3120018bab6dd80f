"""Splitting Markdown and plain text by heading."""

import re
from collections.abc import Iterator
from itertools import pairwise

from markdown_it import MarkdownIt

from tactful.text.chunks import chunks

_LONGEST = 2_000
_FRONT_MATTER = re.compile(r"\A---\n(?=[\w-]+:).*?\n---\n", re.DOTALL)


def sections(text: str) -> Iterator[tuple[list[str], str]]:
    """Each stretch of text with the headings above it. One too long for a prompt comes in parts."""
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    start = front.end() if (front := _FRONT_MATTER.match(text)) else 0
    if front:  # Markdown would take its last line for a heading.
        yield from (([], part) for part in _parts(front[0][4:-4]))
    lines = text[start:].split("\n")
    tokens = MarkdownIt("commonmark").disable("inline").parse(text[start:])
    headings = [
        (token.map[0], token.map[1], int(token.tag[1]), inline.content)
        for token, inline in pairwise(tokens)
        if token.type == "heading_open" and token.level == 0 and token.map
    ]
    path: list[tuple[int, str]] = []
    for (_, body, level, title), (end, _, below, _) in pairwise(
        [(0, 0, 0, ""), *headings, (len(lines), 0, 0, "")]
    ):
        path = [*(above for above in path if above[0] < level), (level, title)]
        # A heading with nothing under it would otherwise be lost.
        words = "\n".join(lines[body:end]).strip() or (title if below <= level else "")
        yield from (([name for _, name in path if name], part) for part in _parts(words))


def _parts(text: str) -> list[str]:
    return chunks(text, _LONGEST, len, by_paragraph=True)
