"""Packing memories into a prompt."""

import re
from collections.abc import Collection, Mapping, Sequence

from tactful.records import Memory
from tactful.text import blocks, credentials
from tactful.text.blocks import count_tokens
from tactful.text.terms import terms

_SENTENCES = re.compile(r"(?<=[.!?])\s+|(?<=[。！？；])|\n+")
_LEAST_TOKENS = 12
_LONGEST = 240
"""The most tokens one memory takes while others wait for room."""


def pack(
    groups: Mapping[str, Sequence[Memory]], query: str, max_tokens: int, withheld: Collection[str]
) -> str:
    """A block of as many memories as fit, or "" if none does.

    Groups take turns, so a long profile cannot crowd out the hits. `withheld` holds the ids of secrets
    that are secret for more than a credential, of which not even its label is shown.
    """
    budget = max_tokens - count_tokens(f"{blocks.OPENING}\n{blocks.CLOSING}")
    lines: dict[str, list[str]] = {name: [] for name in groups}
    queue = [(nth, name, memory) for name, group in groups.items() for nth, memory in enumerate(group)]
    longest = max(_LONGEST, budget // max(len(queue), 1))
    wanted = set(terms(query))
    for _, name, memory in sorted(queue, key=lambda entry: entry[0]):
        heading = "" if lines[name] else f"## {name}\n"
        lead = heading + attribution(memory)
        room = min(longest, budget - count_tokens(lead) - 1)
        text = "[secret]" if memory.id in withheld else _body(memory, wanted, room)
        if text and (cost := count_tokens(lead + text) + 1) <= budget:
            lines[name].append(lead + text)
            budget -= cost
    body = [line for group in lines.values() for line in group]
    return "\n".join([blocks.OPENING, *body, blocks.CLOSING]) if body else ""


def attribution(memory: Memory) -> str:
    who = memory.speaker or "the room"
    if memory.role == "assistant" and who != "assistant":
        who = f"assistant {who}"
    elif memory.display_name and memory.display_name != who:
        who = f"{who} ({memory.display_name})"
    notes = [
        memory.at.date().isoformat(),
        who if memory.kind == "turn" else f"{memory.kind} from {who}",
        *([f"in {memory.room}"] if memory.room else []),
        *(
            [f"due {memory.due_at.date()}"]
            if memory.due_at and str(memory.due_at.date()) not in memory.text
            else []
        ),
        *(["outdated"] if memory.outdated else []),
    ]
    return f"- [{blocks.one_line(', '.join(notes)).replace('[', '(').replace(']', ')')}] "


def excerpt(memory: Memory, query: str, max_tokens: int) -> str:
    """One memory's text as a prompt may hold it."""
    return _body(memory, set(terms(query)), max_tokens)


def _body(memory: Memory, wanted: set[int], room: int) -> str:
    """The text, masked; if it is too long, the stretch that starts where the query's words are."""
    mask = credentials.label_only if memory.sensitivity == "secret" else credentials.mask
    masked = mask(f"{memory.title}: {memory.text}" if memory.title else memory.text)
    if len(masked) <= 8 * room and count_tokens(line := blocks.one_line(masked)) <= room:
        return line
    if room < _LEAST_TOKENS:
        return ""
    sentences = _SENTENCES.split(masked)
    start = max(range(len(sentences)), key=lambda nth: len(wanted.intersection(terms(sentences[nth]))))
    line = ("… " if start else "") + blocks.one_line(" ".join(sentences[start:])[: 8 * room])
    whole = len(line)
    while (cost := count_tokens(line) + 2) > room:
        line = line[: min(len(line) - 1, len(line) * room // cost)]
    return line if len(line) == whole else f"{line}…"
