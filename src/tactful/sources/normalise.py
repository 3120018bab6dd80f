"""From a reader's records to turns and notes that are within Tactful's limits."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime, tzinfo
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from tactful import inputs
from tactful.engine.turns import Turn
from tactful.folders import CODING_AGENTS
from tactful.inputs import MAX_TEXT_BYTES, MAX_TITLE, clean
from tactful.sources.records import Message, Note
from tactful.sources.speakers import Cast, as_name, display_name


def pieces(text: str) -> Iterator[str]:
    """The text or, if it is over the limit, its parts, cut between lines or words where possible."""
    data = clean(text).encode()
    start = 0
    while len(data) - start > MAX_TEXT_BYTES:
        half, end = start + MAX_TEXT_BYTES // 2, start + MAX_TEXT_BYTES
        end = data.rfind(b"\n", half, end) + 1 or data.rfind(b" ", half, end) + 1 or end
        while data[end] & 0xC0 == 0x80:  # Inside a character.
            end -= 1
        if not (piece := data[start:end].decode()).isspace():
            yield piece
        start = end
    yield data[start:].decode()


def moment(stated: datetime | None, modified: datetime, zone: tzinfo) -> datetime:
    return (stated if stated and 100 < stated.year < 9000 else modified).astimezone(zone)


def turn(message: Message, text: str, at: datetime, cast: Cast, *, in_room: bool) -> Turn:
    chat, speaker = message.conversation, message.speaker
    about = {"title": chat.title, "workspace": chat.workspace}
    name = shown = None
    if message.role == "user":
        name = cast.account(chat, speaker) if in_room else cast.label(chat, speaker)
        shown = display_name(speaker) if speaker and name else None
    return Turn(
        text=text,
        role=message.role,
        name=name,
        display_name=None if shown == name else shown,
        at=at,
        session=as_name(f"{chat.source}:{chat.id}"),
        scene="working" if chat.source in CODING_AGENTS else None,
        metadata={field: clean(value[:MAX_TITLE]) for field, value in about.items() if value},
        origin=chat.source,
    )


def note(record: Note, text: str, at: datetime, cast: Cast) -> inputs.Note:
    own: inputs.Note = {
        "text": text,
        "scope": "private",
        "at": at,
        "metadata": _within_limits(record.metadata),
    }
    if record.speaker is None or record.speaker.id == cast.person or cast.is_me(record.speaker):
        return own
    # Nothing is learned from knowledge, so someone else's "I" does not become the importer.
    return {**own, "kind": "knowledge", "title": display_name(record.speaker)}


@cache
def _metadata() -> TypeAdapter[dict[str, Any]]:
    return TypeAdapter(inputs.Metadata)


def _within_limits(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """The metadata, or as much of it as fits: its smallest entries."""
    entries = list(metadata.items())
    while entries:
        with suppress(ValidationError):
            return _metadata().validate_python(dict(entries))
        entries = sorted(entries, key=lambda entry: len(str(entry)))[: len(entries) * 9 // 10]
    return {}
