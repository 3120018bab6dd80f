"""How an item is laid out as notes.

A put writes a new version whole, in one transaction. Its first note, the head, has the indexed text as its
text and the value's JSON in its metadata; JSON too long for that continues in further notes. Every note of
an item has the same `session`, by which it is found, and a head has a tag for each prefix of its namespace.
Both are hashes of JSON, so no two namespaces meet, whatever their labels hold.
"""

import hashlib
import json
import secrets
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from langgraph.store.base import PutOp, get_text_at_path

from tactful.errors import InvalidInput
from tactful.inputs import MAX_TAGS, Note
from tactful.records import Memory

AGENT = "langgraph"
INDEXED = "indexed"

# JSON held in a string may double in size, and must still fit in a note's metadata beside the address.
_PIECE_CHARS = 24_000
_MAX_ADDRESS_CHARS = 8_000
_MAX_VALUE_CHARS = 16 * 2**20
_MAX_INDEXED_CHARS = 100_000
_MAX_DEPTH = MAX_TAGS - 2


def _digest(*parts: object) -> str:
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=16).hexdigest()


def item_name(namespace: Sequence[str], key: str) -> str:
    return _digest(namespace, key)


def prefix_tag(prefix: Sequence[str]) -> str:
    return _digest(prefix)


def is_head(note: Memory) -> bool:
    return "address" in note.metadata


def address(head: Memory) -> tuple[tuple[str, ...], str]:
    *namespace, key = json.loads(head.metadata["address"])
    return tuple(namespace), key


def version(note: Memory) -> tuple[int, int]:
    """The highest is current. It counts puts and reads no clock; writers that tie are told apart by lot."""
    number, lot = note.metadata["version"]
    return number, lot


def current(notes: Sequence[Memory]) -> list[Memory]:
    """Of all the notes of one item, those of its current version, the head first."""
    head = max(filter(is_head, notes), key=version, default=None)
    if head is None:
        return []
    found = [note for note in notes if version(note) == version(head)]
    found.sort(key=lambda note: note.metadata["nth"])
    return found if len(found) == head.metadata["pieces"] else []


def value(notes: Sequence[Memory]) -> dict[str, Any]:
    found: dict[str, Any] = json.loads("".join(note.metadata["json"] for note in notes))
    return found


def lay_out(op: PutOp, fields: Sequence[str], earlier: Sequence[Memory]) -> list[Note]:
    """The notes of a version that will replace the `earlier` notes of the same item."""
    encoded, place = _encode(op.value), json.dumps([*op.namespace, op.key])
    if len(place) > _MAX_ADDRESS_CHARS or len(op.namespace) > _MAX_DEPTH:
        limits = f"{_MAX_DEPTH} labels, or {_MAX_ADDRESS_CHARS:,} characters of JSON"
        raise InvalidInput(f"The namespace and key are over the limit of {limits}.")
    name = item_name(op.namespace, op.key)
    mark = [max((version(note)[0] for note in earlier), default=0) + 1, secrets.randbits(48)]
    created = next((note.at for note in current(earlier)), datetime.now(UTC))
    pieces = [encoded[start : start + _PIECE_CHARS] for start in range(0, len(encoded), _PIECE_CHARS)]
    text = _indexed_text(json.loads(encoded), fields if op.index is None else op.index or ())

    def note(nth: int, **more: Any) -> Note:
        return {
            "text": "(not indexed)",
            # Nothing is learned from knowledge, and notes with keys are never merged.
            "kind": "knowledge",
            "key": f"{name}:{nth}",
            "scope": "private",
            "agent": AGENT,
            "session": name,
            "at": created,
            "ttl": None if op.ttl is None else timedelta(minutes=op.ttl),
            "metadata": {"version": mark, "nth": nth, "json": pieces[nth], **more},
        }

    head = note(0, address=place, pieces=len(pieces), ttl=op.ttl)
    tags = [prefix_tag(op.namespace[:depth]) for depth in range(len(op.namespace) + 1)]
    head.update({"text": text, "tags": [*tags, INDEXED]} if text else {"tags": tags})
    return [head, *map(note, range(1, len(pieces)))]


def _encode(value: object) -> str:
    """As ASCII, which can also hold a NUL or a lone surrogate."""
    if not isinstance(value, Mapping):
        raise InvalidInput("value: give a dict.")
    try:
        encoded = json.dumps(dict(value), separators=(",", ":"))
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInput(f"value: is not JSON: {error}.") from None
    if len(encoded) > _MAX_VALUE_CHARS:
        raise InvalidInput(f"value: is over the limit of {_MAX_VALUE_CHARS:,} characters of JSON; split it.")
    return encoded


def _indexed_text(value: dict[str, Any], fields: Sequence[str]) -> str:
    if isinstance(fields, str):
        raise InvalidInput("index: give a list of field paths, or False.")
    texts = (text for field in fields for text in get_text_at_path(value, field))
    return "\n".join(texts).strip()[:_MAX_INDEXED_CHARS]
