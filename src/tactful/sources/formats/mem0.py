"""The output of mem0's `get_all`: a list of memories, bare or under "results"."""

import math
from collections.abc import Iterator
from datetime import tzinfo
from decimal import Decimal
from typing import Any

from tactful.sources.jsonfile import JsonFile
from tactful.sources.records import Note, Person, Reason, Record, Skip, digest
from tactful.sources.values import Json, as_dict, as_label, as_text, as_time

_ROOTS = ("results.item", "memories.item", "results.results.item", "item.results.item", "item", "")
_FIELDS = ("user_id", "agent_id", "app_id", "run_id", "actor_id", "role", "categories", "expiration_date")
_MAX_METADATA_DEPTH = 20


def recognise(file: JsonFile) -> bool:
    root = _root(file)
    return root is not None and not any(path.endswith("memory.item") for path in file.shape)


def read(file: JsonFile) -> Iterator[Record]:
    users = {as_label(one.get("user_id")) for _, one in file.objects(_root(file)) if isinstance(one, dict)}
    zone, shared = file.source.zone, len(users - {None}) > 1
    return file.read(_root(file), lambda memory, place: [_note(memory, place, zone, shared)])


def _root(file: JsonFile) -> str | None:
    return file.find("memory", under=_ROOTS[:-1]) or file.find("memory", "id", under=_ROOTS[-1:])


def _note(memory: Json, place: str, zone: tzinfo, shared: bool) -> Record:
    if not isinstance(memory.get("memory"), str):
        return Skip(Reason.BROKEN, place, 'no text under "memory"')
    if not (text := as_text(memory["memory"]).strip()):
        return Skip(Reason.NO_TEXT)
    metadata = as_dict(memory.get("metadata")) | {name: memory[name] for name in _FIELDS if memory.get(name)}
    # With the text, because mem0 rewrites a memory under the same id.
    key = digest("mem0", as_label(memory.get("id") or memory.get("user_id")), text)
    speaker = Person(user, user) if shared and (user := as_label(memory.get("user_id"))) else None
    return Note(key, "mem0", text, as_time(memory.get("created_at"), zone), _plain(metadata), place, speaker)


def _plain(value: Any, depth: int = 0) -> Any:
    """The value as JSON that any database takes."""
    if isinstance(value, dict | list) and depth > _MAX_METADATA_DEPTH:
        return None
    if isinstance(value, dict):
        return {as_text(name): _plain(item, depth + 1) for name, item in value.items()}
    if isinstance(value, list):
        return [_plain(item, depth + 1) for item in value]
    if isinstance(value, Decimal | float):
        return float(value) if math.isfinite(value) else None
    return as_text(value) if isinstance(value, str) else value
