"""OpenAI-style `{role, content}` messages: bare, in lists, or under "messages"."""

from collections.abc import Iterator
from datetime import datetime, tzinfo

from tactful.sources.jsonfile import JsonFile
from tactful.sources.records import Conversation, Keys, Message, Person, Reason, Record, Skip, digest
from tactful.sources.values import (
    BAD_TIME,
    Json,
    as_label,
    as_role,
    as_time,
    content_text,
    why_no_role,
    why_no_text,
    without_reasoning,
)

_ROOTS = ("", "item", "conversations.item", "data.item")
_LISTS = ("messages", "conversation")
_TIMES = ("timestamp", "created_at", "createdAt", "create_time", "created", "time", "at")
_CONVERSATION_IDS = ("conversation_id", "session_id", "thread_id")


def recognise(file: JsonFile) -> bool:
    return _root(file) is not None


def read(file: JsonFile) -> Iterator[Record]:
    keys = Keys("openai")
    loose = _Thread({}, keys, file.source.zone)
    for place, value in file.values(_root(file) or ""):
        chat = {"messages": value} if isinstance(value, list) else value
        if isinstance(chat, Skip):
            yield chat
        elif isinstance(chat, dict) and isinstance(
            messages := chat.get("messages", chat.get("conversation")), list
        ):
            thread = _Thread(chat, keys, file.source.zone)
            for number, message in enumerate(messages, 1):
                yield thread.record(message, f"{place}, message {number}")
        else:
            yield loose.record(chat, place)


def _root(file: JsonFile) -> str | None:
    """The path of the conversations or, where the file is one flat list, of the messages."""
    if file.is_lines and file.find("role", "content", under=["item"]):
        return ""  # A list of messages on each line.
    for prefix in (*(f"{name}.item." for name in _LISTS), "", "item."):
        if (root := file.find(f"{prefix}role", f"{prefix}content", under=_ROOTS)) is not None:
            return root
    return None


class _Thread:
    def __init__(self, chat: Json, keys: Keys, zone: tzinfo) -> None:
        self._keys, self._zone = keys, zone
        self._id = _first_label(chat, "id", *_CONVERSATION_IDS)
        self._title = _first_label(chat, "title", "name")
        self._started = self._time(chat)
        self._opening: str | None = None
        self._previous: dict[str | None, str] = {}

    def record(self, message: object, place: str) -> Record:
        if not isinstance(message, dict) or not ("role" in message or "type" in message):
            return Skip(Reason.BROKEN, place, "not a message with a role")
        if (role := as_role(message.get("role"))) is None:
            return Skip(why_no_role(message.get("role")))
        text = content_text(message.get("content"))
        if role == "assistant":
            text = without_reasoning(text)
        if not text:
            called = message.get("tool_calls") or message.get("function_call")
            return Skip(Reason.TOOL if called else why_no_text(message.get("content")))
        at = self._time(message)
        if at is None and any(message.get(field) for field in _TIMES):
            return Skip(Reason.BROKEN, place, BAD_TIME)
        name = _first_label(message, "name", "speaker") if role == "user" else None
        stated = self._id or _first_label(message, *_CONVERSATION_IDS)
        # With no time, only what came before tells this "yes" from one in another file.
        key = self._keys.next(stated, at or self._previous.get(stated, self._started), role, name, text)
        self._previous[stated] = key
        self._opening = self._opening or digest(key)
        conversation = Conversation("openai", stated or self._opening, self._title)
        speaker = Person(name, name) if name else None
        return Message(key, conversation, role, text, at or self._started, speaker, place=place)

    def _time(self, value: Json) -> datetime | None:
        return next(
            filter(None, (as_time(value[field], self._zone) for field in _TIMES if field in value)), None
        )


def _first_label(value: Json, *fields: str) -> str | None:
    return next(filter(None, (as_label(value.get(field)) for field in fields)), None)
