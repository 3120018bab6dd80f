"""The output of mem0's `get_all`: a list of memories, bare or under "results"."""

import math
import re
from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo
from decimal import Decimal
from typing import Any

from tactful.sources.jsonfile import JsonFile
from tactful.sources.records import Note, Person, Reason, Record, Skip, digest
from tactful.sources.values import Json, as_dict, as_label, as_text, as_time

_ROOTS = ("results.item", "memories.item", "results.results.item", "item.results.item", "item", "")
_FIELDS = ("user_id", "agent_id", "app_id", "run_id", "actor_id", "role", "categories", "expiration_date")
_MAX_METADATA_DEPTH = 20
_DAY = re.compile(r"\d{4}[-/]\d\d[-/]\d\d")
_NEVER = datetime(9000, 1, 1, tzinfo=UTC)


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
    stated = memory.get("expiration_date") or metadata.get("expiration_date")
    if (expires := _expiry(stated, zone)) is None and stated:
        return Skip(Reason.BROKEN, place, "expiration_date is not a date such as 2026-03-14")
    at = as_time(memory.get("created_at"), zone)
    return Note(key, "mem0", text, at, _plain(metadata), place, speaker, expires)


def _expiry(stated: object, zone: tzinfo) -> datetime | None:
    """A memory with only a date lasts through that day."""
    if isinstance(stated, str) and (day := _DAY.fullmatch(stated.strip())):
        stated = f"{day[0]}T23:59:59"
    return _NEVER if str(stated).startswith("9999-") else as_time(stated, zone)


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
