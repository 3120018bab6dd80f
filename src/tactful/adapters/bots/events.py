"""What an adapter tells the layer about its platform."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Protocol

from tactful.inputs import Message
from tactful.sources.records import Person
from tactful.sources.speakers import display_name

Send = Callable[[str], Awaitable[object]]
"""Sends plain text, which the platform must not read as markup or mentions."""


class Place(NamedTuple):
    """A group chat's room, or the person whose direct messages these are."""

    room: str | None = None
    person: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Said:
    """One message."""

    place: Place
    id: str
    text: str
    """Its words, caption or transcript. It is empty for a bare picture or sticker."""
    person: str | None = None
    """From the account, never the nickname. None for the bot itself and for anonymous senders."""
    by_bot: bool = False
    name: str | None = None
    at: datetime | None = None
    session: str | None = None
    reply_to: str | None = None
    quoted: "Said | None" = None
    """The message that it replies to, where the platform sends that along."""
    mentions: Sequence[str] = ()
    addressed: bool = False
    """It is a direct message, mentions the bot, or replies to it."""
    borrowed: bool = False
    """It is forwarded, or not shown to the whole chat. It is never stored, nor taken for a command."""

    def message(self) -> Message:
        return {
            "role": "assistant" if self.by_bot else "user",
            "content": self.text,
            "name": self.person,
            "display_name": None if self.by_bot else display_name(Person("", self.name)),
            "id": self.id,
            "reply_to": self.reply_to,
            "mentions": list(self.mentions),
            "at": self.at,
        }


@dataclass(frozen=True, slots=True)
class Listing:
    members: list[str] | None
    """Without the bot. None where the platform cannot list them."""
    complete: bool = False
    """The platform vouches that nobody else can read the chat."""
    name: str | None = None


class Group(Protocol):
    """How to ask a platform about one group chat. Either call may fail."""

    async def listing(self) -> Listing: ...

    async def size(self) -> int | None:
        """How many members it has now, without the bot. None if a missed join need not be feared."""
