"""What every reader yields: messages, notes, and a skip for whatever it leaves out."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from hashlib import blake2b
from typing import Any, Literal

Role = Literal["user", "assistant"]


@dataclass(frozen=True, slots=True)
class Person:
    """Someone as the source names them. `id` is unique only within that source."""

    id: str
    name: str | None = None
    is_owner: bool = False
    """The source shows that the history is this person's. False also means "not stated"."""


@dataclass(frozen=True, slots=True)
class Gateway:
    """The chat platform through which an agent was reached, perhaps by people other than its owner."""

    platform: str
    user_id: str | None = None
    chat_id: str | None = None
    chat_type: str | None = None


@dataclass(frozen=True, slots=True)
class Conversation:
    source: str
    id: str
    title: str | None = None
    workspace: str | None = None
    is_group: bool = False
    members: tuple[Person, ...] | None = None
    """None unless the export lists them."""
    gateway: Gateway | None = None
    folder: str | None = field(default=None, compare=False)
    """Where it lies, if `id` is only that folder's name and another chat may have the same."""


@dataclass(frozen=True, slots=True)
class Message:
    key: str
    """The same for every copy of this message, and different when the same words are said again."""
    conversation: Conversation
    role: Role
    text: str
    at: datetime | None
    speaker: Person | None = None
    """None for the assistant, and for the history's owner in a chat with their own assistant."""
    alias: str | None = None
    """A second key, where `key` depends on what may differ between copies. Either one finds a copy."""
    place: str = field(default="", compare=False)

    @property
    def keys(self) -> list[str]:
        return [self.key, self.alias] if self.alias else [self.key]


@dataclass(frozen=True, slots=True)
class Note:
    key: str
    source: str
    text: str
    at: datetime | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    place: str = field(default="", compare=False)
    speaker: Person | None = None
    """Whose note it is, where one file holds several people's."""
    expires: datetime | None = None

    @property
    def keys(self) -> list[str]:
        return [self.key]


class Reason(StrEnum):
    """Why something was left out, worded for a summary."""

    TOOL = "tool call or result"
    REASONING = "reasoning"
    INJECTED = "prompt or injected context"
    SUMMARY = "compaction summary"
    SUB_AGENT = "sub-agent traffic"
    AUTOMATED = "written by a program"
    NOTICE = "system notice or bookkeeping"
    NO_TEXT = "no text"
    WITHDRAWN = "undone, deleted or replaced"
    FORWARDED = "forwarded words"
    DO_NOT_REMEMBER = "marked as not to be remembered"
    EXCLUDED = "in an excluded folder"
    EXPIRED = "expired"
    ERASED = "erased or forgotten before"
    COPY = "copy of another message"
    LIVE = "already stored by the plugin"
    UNKNOWN_FILE = "file in no known format"
    BROKEN = "broken record"
    UNREADABLE = "unreadable file"


@dataclass(frozen=True, slots=True)
class Skip:
    reason: Reason
    place: str = ""
    """The file and the position in it, for a broken record or a file that was not read."""
    detail: str = ""
    after: datetime | None = field(default=None, compare=False)
    """The time of the last message that was read from that file before it."""


Record = Message | Note | Skip


def digest(*parts: object) -> str:
    return blake2b(ascii(parts).encode(), digest_size=16).hexdigest()


class Keys:
    """Keys for messages that have no id: what was said, and how often it was said before.

    Unlike a position, this survives when another copy of the conversation holds other records in between.
    """

    def __init__(self, *scope: object) -> None:
        self._scope = scope
        self._counts: Counter[str] = Counter()

    def next(self, *parts: object) -> str:
        content = digest(*self._scope, *parts)
        self._counts[content] += 1
        return digest(content, self._counts[content])
