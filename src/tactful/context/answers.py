"""Answering a question from memories, with a language model."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tactful.access.model import Caller
from tactful.context import packing
from tactful.facts import model
from tactful.llm import LLM
from tactful.records import Memory
from tactful.text import blocks, credentials

_MEMORY_TOKENS = 300
_CITATION = re.compile(r"[\[【](\d{1,3}(?:\s*[,，、]\s*\d{1,3})*)[\]】]")


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    """It cites memories by number, as in "[2]"."""
    citations: dict[int, str]
    """The id of the memory that each number stands for."""
    sources: list[Memory]
    """The memories cited, in order of first mention."""


def answer(
    llm: LLM, caller: Caller, question: str, today: str, found: Sequence[Memory]
) -> Iterator[str | Answer]:
    """The pieces of the answer as they come, then the whole. Secrets stay here, whatever the view sees."""
    offered = [memory for memory in found if memory.sensitivity != "secret"]
    lines = (
        f"[{n}] {packing.attribution(memory).removeprefix('- ')}"
        f"{packing.excerpt(memory, question, _MEMORY_TOKENS)}"
        for n, memory in enumerate(offered, 1)
    )
    asked = f"Today is {today}. {blocks.one_line(caller.person)} asks: {credentials.mask(question)}"
    user = "\n".join([blocks.OPENING, *lines, blocks.CLOSING, asked])
    pieces = []
    for piece in llm.stream(model.prompt("ask"), user):
        pieces.append(piece)
        yield piece
    text = "".join(pieces)
    numbers = (int(n) for listed in _CITATION.findall(text) for n in re.findall(r"\d+", listed))
    cited = {n: offered[n - 1] for n in numbers if 1 <= n <= len(offered)}
    yield Answer(text, {n: memory.id for n, memory in cited.items()}, list(cited.values()))
