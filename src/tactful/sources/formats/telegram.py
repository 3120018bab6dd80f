"""Telegram Desktop's result.json: one chat, or a whole account."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, tzinfo
from itertools import chain, repeat

from tactful.sources.jsonfile import JsonFile, join
from tactful.sources.records import Conversation, Keys, Message, Person, Reason, Record, Role, Skip, digest
from tactful.sources.values import Json, as_dict, as_label, as_text, as_time

_ROOTS = ("", "item", "chats.list.item", "left_chats.list.item")
_DIRECT = ("personal_chat", "bot_chat", "saved_messages", "replies", "verification_codes")
_HEADER_FIELDS = {join(root, name): (root, name) for root in _ROOTS for name in ("id", "name", "type")}
_MESSAGE_PATHS = {join(root, "messages.item"): root for root in _ROOTS}


@dataclass
class _Chat:
    header: Json = field(default_factory=dict)
    size: int = 0


def recognise(file: JsonFile) -> bool:
    if {"chats.list", "left_chats.list", "personal_information.user_id"} & file.shape:
        return True
    marks = (
        *(
            ("messages.item.type", "messages.item.text", f"messages.item.{time}")
            for time in ("date", "date_unixtime")
        ),
        *(("messages", f"type={kind}") for kind in ("personal_chat", "private_group", "private_supergroup")),
    )
    return any(file.find(*keys) is not None for keys in marks)


def read(file: JsonFile) -> Iterator[Record]:
    # One chat can be larger than the memory, so a first pass takes the chats' headers and sizes.
    chats, owner = _survey(file)
    for root, found in chats.items():
        readers = [_ChatReader(chat.header, owner, file.source.zone) for chat in found]
        turns = chain.from_iterable(
            repeat(reader, chat.size) for reader, chat in zip(readers, found, strict=True)
        )
        for place, message in file.objects(join(root, "messages.item")):
            reader = next(turns, readers[-1])
            yield message if isinstance(message, Skip) else reader.record(message, place)


def _survey(file: JsonFile) -> tuple[dict[str, list[_Chat]], str | None]:
    chats: dict[str, list[_Chat]] = {}
    owner = None
    for path, event, value in file.events():
        if event in ("map_key", "end_map", "end_array"):
            continue
        if path in _MESSAGE_PATHS and _MESSAGE_PATHS[path] in chats:
            chats[_MESSAGE_PATHS[path]][-1].size += 1
        elif path in _HEADER_FIELDS and _HEADER_FIELDS[path][0] in chats:
            root, name = _HEADER_FIELDS[path]
            chats[root][-1].header[name] = value
        elif path in _ROOTS and event == "start_map":
            chats.setdefault(path, []).append(_Chat())
        elif path == "personal_information.user_id":
            owner = _user_id(value)
    # An account's own object is not a chat.
    if "" in chats and len(chats) > 1:
        del chats[""]
    return chats, owner


class _ChatReader:
    def __init__(self, header: Json, owner: str | None, zone: tzinfo) -> None:
        self._kind, self._owner, self._zone = as_label(header.get("type")), owner, zone
        self._partner = _user_id(header.get("id"))
        name, title = as_label(header.get("id")) or "", as_label(header.get("name"))
        is_group = self._kind is not None and self._kind not in _DIRECT
        self._conversation = Conversation("telegram", name, title, is_group=is_group)
        self._keys = Keys("telegram")

    def record(self, message: Json, place: str) -> Record:
        if not self._conversation.id:
            # Old exports give a chat no id, and two chats may have one title.
            opening = digest(self._conversation.title, *(as_label(message.get(f)) for f in ("id", "date")))
            self._conversation = replace(self._conversation, id=opening)
        if message.get("type") != "message":
            return Skip(Reason.NOTICE)
        # The field is null when the first author's account is deleted.
        if "forwarded_from" in message:
            return Skip(Reason.FORWARDED)
        if not (text := _text(message.get("text"))):
            return Skip(Reason.NO_TEXT)
        at = as_time(message.get("date_unixtime"), self._zone) or as_time(message.get("date"), self._zone)
        name = as_label(message.get("from"))
        sender = _user_id(message.get("from_id")) or name or "unknown"
        key = self._key(message, at, sender, text)
        role: Role = "assistant" if self._kind == "bot_chat" and sender == self._partner else "user"
        speaker = Person(sender, name, self._is_owner(sender)) if role == "user" else None
        return Message(key, self._conversation, role, text, at, speaker, place=place)

    def _key(self, message: Json, at: datetime | None, sender: str, text: str) -> str:
        chat, number = self._conversation.id, as_label(message.get("id"))
        # Each member of a basic group has their own numbers for its messages.
        if self._kind == "private_group" and message.get("date_unixtime"):
            return self._keys.next(chat, at, sender)
        return digest("telegram", chat, number) if number else self._keys.next(chat, at, sender, text)

    def _is_owner(self, sender: str) -> bool:
        if self._owner:
            return sender == self._owner
        if self._kind in ("personal_chat", "bot_chat") and self._partner:
            # The chat's id is the other side's. Exports from 2021 add a multiple of 2**32 to some ids.
            numbers = [name.removeprefix("user") for name in (sender, self._partner)]
            return all(n.isdecimal() and len(n) < 20 for n in numbers) and (
                (int(numbers[0]) - int(numbers[1])) % 2**32 != 0
            )
        return self._kind == "saved_messages"


def _user_id(value: object) -> str | None:
    name = as_label(value)
    return f"user{name}" if name and name.isdecimal() else name


def _text(value: object) -> str:
    pieces = []
    for part in value if isinstance(value, list) else [value]:
        entity = as_dict(part)
        pieces.append(as_text(entity.get("text") if entity else part))
        if link := as_text(entity.get("href")):
            pieces.append(f" ({link})")
    return "".join(pieces).strip()
