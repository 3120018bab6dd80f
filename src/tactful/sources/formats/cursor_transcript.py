"""Cursor's agent transcripts: JSON Lines, or plain text in older versions."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from tactful.sources.formats import cursor
from tactful.sources.jsonfile import JsonFile
from tactful.sources.records import Conversation, Reason, Record, Skip, digest
from tactful.sources.source import Source
from tactful.sources.values import as_dict, as_label, as_text

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_OPENING_TURNS = 4
_SPEAKERS = {"user:": "user", "assistant:": "assistant", "A:": "assistant"}
_SECTIONS = {"[Thinking]": Reason.REASONING, "[Tool call]": Reason.TOOL, "[Tool result]": Reason.TOOL}


def recognise(file: JsonFile) -> bool:
    return file.find("role", "message.content") is not None


def read(file: JsonFile) -> Iterator[Record]:
    turns = [
        line
        if isinstance(line, Skip)
        else cursor.turn(line.get("role"), as_dict(line.get("message")).get("content"), place)
        for place, line in file.objects(None)
    ]
    return _messages(file.source.path, turns)


def recognise_text(source: Source) -> bool:
    lines = source.head.split(maxsplit=1)
    return lines[0] == "user:" and ("<user_query>" in source.head or "\nassistant:\n" in source.head)


def read_text(source: Source) -> Iterator[Record]:
    sections: list[tuple[str | Reason, str, list[str]]] = []
    role, in_query = "", False
    for place, line in source.lines():
        marker = next((marker for marker in _SECTIONS if line.startswith(marker)), None)
        if line.rstrip() in _SPEAKERS and not in_query:
            role = _SPEAKERS[line.rstrip()]
            sections.append((role, place, []))
        elif marker and role == "assistant":
            sections.append((_SECTIONS[marker], place, []))
        elif sections and isinstance(sections[-1][0], Reason) and line[:1].strip():
            # A section's body is indented; the reply resumes at the margin.
            sections.append((role, place, [line]))
        elif sections:
            sections[-1][2].append(line)
            in_query = role == "user" and (in_query or "<user_query>" in line) and "</user_query>" not in line
    turns = [
        Skip(kind) if isinstance(kind, Reason) else cursor.turn(kind, as_text("\n".join(lines)), place)
        for kind, place, lines in sections
    ]
    return _messages(source.path, turns)


def _messages(path: PurePath, turns: list[cursor.Turn | Skip]) -> Iterator[Record]:
    if "subagents" in path.parts[-3:-1]:
        return (Skip(Reason.SUB_AGENT) for _ in turns)
    opening = [(turn.at, turn.text) for turn in turns if isinstance(turn, cursor.Turn)][:_OPENING_TURNS]
    project = None
    if "agent-transcripts" in path.parts[1:]:
        # The folder's name is the workspace path with dashes, which cannot be turned back.
        project = as_label(path.parts[path.parts.index("agent-transcripts", 1) - 1])
    # Only the file's name links it to the other stores. The first exchanges find it again once renamed.
    named = _UUID.search(path.name)
    name = named[0] if named else as_label(path.stem) if project else None
    conversation = Conversation("cursor", name or digest(opening[:1]), workspace=project)
    return cursor.messages(conversation, turns, alias=digest(opening) if len(opening) > 1 else None)
