"""Who said each message, and in which room, in Tactful's own names."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from tactful.errors import InvalidInput
from tactful.inputs import MAX_NAME, clean
from tactful.sources.records import Conversation, Message, Note, Person, digest

_CONTROL = re.compile("[\x00-\x1f\x7f]")
_NAMES_SHOWN = 10

_ChatId = tuple[str, str, str | None]


def as_name(text: str) -> str:
    """A valid id. Different texts give different ids."""
    name = _CONTROL.sub(" ", clean(text))
    if name == text and len(name) <= MAX_NAME:
        return name
    return f"{name[: MAX_NAME - 17]}~{digest(text)[:16]}"


def display_name(person: Person) -> str | None:
    return " ".join(_CONTROL.sub(" ", clean(person.name or "")).split())[:MAX_NAME] or None


def _platform(chat: Conversation) -> str:
    return f"{chat.source}:{chat.gateway.platform}" if chat.gateway else chat.source


def _chat_id(chat: Conversation) -> _ChatId:
    # An agent starts many sessions in one chat.
    return _platform(chat), (chat.gateway and chat.gateway.chat_id) or chat.id, chat.folder


def _has_id(person: Person) -> bool:
    return person.id not in (person.name, "unknown")


@dataclass(slots=True)
class Group:
    room: str
    title: str | None
    members: set[str] = field(default_factory=set)


class Cast:
    def __init__(self, person: str, me: Collection[str]) -> None:
        self.person = person
        self.groups: dict[_ChatId, Group] = {}
        """The chats that become rooms."""
        self._me = frozenset(me)
        self._room_ids: dict[_ChatId, str] = {}

    def is_me(self, speaker: Person) -> bool:
        return speaker.is_owner or speaker.id in self._me or speaker.name in self._me

    def room(self, chat: Conversation) -> str | None:
        group = self.groups.get(_chat_id(chat)) if self.groups and chat.is_group else None
        return group.room if group else None

    def room_id(self, message: Message) -> str:
        """The room that a message's chat becomes in any import `as_rooms`. Ask about the first one first."""
        platform, id, folder = key = _chat_id(message.conversation)
        if key not in self._room_ids:
            # A folder's name is only a title, so its first message tells such a chat from its namesakes.
            name = id if folder is None else digest(id, message.alias or message.key)
            self._room_ids[key] = as_name(f"{platform}:{name}")
        return self._room_ids[key]

    def identities(self, record: Message | Note) -> list[str]:
        """What its speaker is known by in anyone's import of it."""
        if (speaker := record.speaker) is None:
            return []
        if isinstance(record, Note):
            return [as_name(f"{record.source}:{speaker.id}")]
        if _has_id(speaker):
            return [as_name(f"{_platform(record.conversation)}:{speaker.id}")]
        # Another member's copy may start later, and so be another chat, but has the same messages.
        return [as_name(f"{self.room_id(record)}:{speaker.id}"), *record.keys]

    def account(self, chat: Conversation, speaker: Person | None) -> str:
        """A speaker's id. No display name can make it one of the host's own."""
        if speaker is None or self.is_me(speaker):
            return self.person
        if _has_id(speaker):
            return as_name(f"{_platform(chat)}:{speaker.id}")
        # The same name in another chat may be someone else's.
        return as_name(f"{self.room(chat) or f'{_platform(chat)}:{chat.id}'}:{speaker.id}")

    def label(self, chat: Conversation, speaker: Person | None) -> str | None:
        """What a speaker is called in the importer's own home, where only their own words have no label."""
        if speaker is None or self.is_me(speaker):
            return None
        name = display_name(speaker)
        return name if name and name != self.person else self.account(chat, speaker)

    def survey(self, messages: Iterable[Message | Note], *, as_rooms: bool, whole: bool) -> None:
        """Settle what must be known before anything is stored: each room's members, and who "me" is."""
        speakers: dict[tuple[str, Person], None] = {}
        for message in messages:
            platform = message.source if isinstance(message, Note) else _platform(message.conversation)
            if message.speaker:
                speakers[platform, message.speaker] = None
            if as_rooms and isinstance(message, Message) and message.conversation.is_group:
                self._enrol(message)
        for name in sorted(self._me):
            _check_me(name, speakers.keys(), must_speak=whole)

    def _enrol(self, message: Message) -> None:
        chat = message.conversation
        if (group := self.groups.get(key := _chat_id(chat))) is None:
            group = self.groups[key] = Group(self.room_id(message), chat.title, {self.person})
            group.members.update(self.account(chat, member) for member in chat.members or ())
        if not chat.members and message.role == "user":
            group.members.add(self.account(chat, message.speaker))


def _check_me(name: str, speakers: Collection[tuple[str, Person]], *, must_speak: bool) -> None:
    found: dict[str, set[str]] = {}
    for platform, speaker in speakers:
        if name in (speaker.id, speaker.name):
            found.setdefault(platform, set()).add(speaker.id)
    if ids := next((ids for ids in found.values() if len(ids) > 1), None):
        raise InvalidInput(
            f"Several speakers are called {name!r}. Give --me your id: {', '.join(sorted(ids))}.",
            code="ambiguous_speaker",
        )
    if must_speak and not found:
        names = list(dict.fromkeys(display_name(speaker) or speaker.id for _, speaker in speakers))
        shown = ", ".join(map(repr, names[:_NAMES_SHOWN])) + ", …" * (len(names) > _NAMES_SHOWN)
        advice = f"Give --me one of: {shown}." if names else "It names no speakers, so leave out --me."
        raise InvalidInput(f"Nobody in this history is called {name!r}. {advice}", code="unknown_speaker")
