"""Answering a question from memories, with a language model."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tactful.access.model import Caller
from tactful.context.attribution import attribution
from tactful.context.excerpts import Excerpts
from tactful.engine import search
from tactful.engine.reader import Reader
from tactful.engine.search import Search
from tactful.facts import model, profile
from tactful.index import selection
from tactful.index.arrays import Array
from tactful.llm import LLM
from tactful.records import Memory
from tactful.storage.scans import Depth
from tactful.text import blocks, credentials

_MEMORY_TOKENS, _PROFILE_LINES = 300, 12
_CITATION = re.compile(r"[\[【](\d{1,3}(?:\s*[,，、]\s*\d{1,3})*)[\]】]")


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    """It cites memories by number, as in "[2]"."""
    citations: dict[int, str]
    """The id of the memory that each number stands for."""
    sources: list[Memory]
    """The memories cited, in order of first mention."""


def offered(reader: Reader, wanted: Search, vector: Array | None) -> list[Memory]:
    """The asker's profile, and the best hits with all that has outdated them."""
    hits, rows = search.find(reader, wanted, vector)
    known = profile.profile(reader, None, wanted.filters.get("as_of"), _PROFILE_LINES)
    claims = selection.claims_for(reader.snapshot(Depth.STANDING), wanted.filters)
    newer = reader.memories(reader.rows(claims.replacements(row.id for row in rows)), claims)
    found = (*known.facts, *known.preferences, *hits, *newer, *known.upcoming)
    return list({memory.id: memory for memory in found}.values())


def answer(
    llm: LLM, caller: Caller, question: str, today: str, found: Sequence[Memory]
) -> Iterator[str | Answer]:
    """The pieces of the answer as they come, then the whole. Secrets stay here, whatever the view sees."""
    offered = [memory for memory in found if memory.sensitivity != "secret"]
    excerpts = Excerpts(question)
    lines = (
        f"[{n}] {attribution(memory).removeprefix('- ')}"
        f"{excerpts.of(f'{memory.title}: {memory.text}' if memory.title else memory.text, _MEMORY_TOKENS)}"
        for n, memory in enumerate(offered, 1)
    )
    asked = f"Today is {today}. {blocks.one_line(caller.person)} asks: {credentials.mask(question)}"
    user = "\n".join([blocks.OPENING, *lines, blocks.CLOSING, asked])
    pieces = []
    for piece in llm.stream(model.prompt("ask"), user):
        pieces.append(piece)
        yield piece
    # Some chat templates send only the closing tag of their reasoning, which a stream cannot foresee.
    text = "".join(pieces).rpartition("</think>")[2].lstrip()
    numbers = (int(n) for listed in _CITATION.findall(text) for n in re.findall(r"\d+", listed))
    cited = {n: offered[n - 1] for n in numbers if 1 <= n <= len(offered)}
    yield Answer(text, {n: memory.id for n, memory in cited.items()}, list(cited.values()))
