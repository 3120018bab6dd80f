"""The readers, in the order they are tried: the most particular structure first."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from tactful.sources.database import Database
from tactful.sources.formats import (
    chatgpt,
    claude_ai,
    claude_code,
    codex,
    cursor_cli,
    cursor_ide,
    cursor_transcript,
    hermes_db,
    hermes_memory,
    hermes_session,
    mem0,
    openai_messages,
    slack,
    telegram,
    whatsapp,
)
from tactful.sources.jsonfile import JsonFile
from tactful.sources.records import Record
from tactful.sources.source import Source

T = TypeVar("T")


@dataclass(frozen=True)
class Reader(Generic[T]):
    format: str
    recognise: Callable[[T], bool]
    read: Callable[[T], Iterator[Record]]
    accept: Callable[[T], bool] | None = None
    """A looser test than `recognise`, for when the user has named the format."""


DATABASE_READERS: tuple[Reader[Database], ...] = (
    Reader("hermes", hermes_db.recognise, hermes_db.read),
    Reader("cursor", cursor_ide.recognise, cursor_ide.read),
    Reader("cursor", cursor_cli.recognise, cursor_cli.read),
)
JSON_READERS: tuple[Reader[JsonFile], ...] = (
    Reader("claude-code", claude_code.recognise, claude_code.read, claude_code.accept),
    Reader("codex", codex.recognise, codex.read, codex.accept),
    Reader("cursor", cursor_transcript.recognise, cursor_transcript.read),
    Reader("hermes", hermes_session.recognise, hermes_session.read, hermes_session.accept),
    Reader("chatgpt", chatgpt.recognise, chatgpt.read),
    Reader("claude-ai", claude_ai.recognise, claude_ai.read),
    Reader("slack", slack.recognise, slack.read),
    Reader("telegram", telegram.recognise, telegram.read),
    Reader("mem0", mem0.recognise, mem0.read),
    Reader("openai", openai_messages.recognise, openai_messages.read),
)
TEXT_READERS: tuple[Reader[Source], ...] = (
    Reader("whatsapp", whatsapp.recognise, whatsapp.read, whatsapp.accept),
    Reader("cursor", cursor_transcript.recognise_text, cursor_transcript.read_text),
    Reader("hermes", hermes_memory.recognise, hermes_memory.read, hermes_memory.accept),
)
FORMATS = tuple(
    sorted({reader.format for reader in JSON_READERS} | {reader.format for reader in TEXT_READERS})
)
