"""Claude.ai's export: conversations, each a flat list of messages that may hold edited branches."""

from collections.abc import Iterator
from datetime import tzinfo

from tactful.sources.jsonfile import JsonFile
from tactful.sources.records import Conversation, Keys, Message, Reason, Record, Skip, digest
from tactful.sources.values import (
    Json,
    ancestry,
    as_dict,
    as_label,
    as_role,
    as_text,
    as_time,
    content_text,
    why_no_text,
    without_tags,
)

_ROOTS = ("", "item", "conversations.item")
_NO_PARENT = "00000000-0000-4000-8000-000000000000"
_TOOL_PLACEHOLDER = "```\nThis block is not supported on your current device yet.\n```"


def recognise(file: JsonFile) -> bool:
    return file.find("chat_messages", under=_ROOTS) is not None


def read(file: JsonFile) -> Iterator[Record]:
    root = file.find("chat_messages", under=_ROOTS)
    return file.read(root, lambda chat, place: _conversation(chat, place, file.source.zone))


def _conversation(chat: Json, place: str, zone: tzinfo) -> Iterator[Record]:
    if not isinstance(chat.get("chat_messages"), list):
        yield Skip(Reason.BROKEN, place, "a conversation with no chat_messages")
        return
    messages = [as_dict(message) for message in chat["chat_messages"]]
    at = as_time(chat.get("created_at"), zone)
    title = as_label(chat.get("name"))
    conversation = Conversation("claude-ai", as_label(chat.get("uuid")) or digest(at, title), title)
    replaced = _replaced(chat, messages)
    keys = Keys("claude-ai", conversation.id)
    for number, message in enumerate(messages, 1):
        role, name = as_role(message.get("sender")), as_label(message.get("uuid"))
        if role is None:
            yield Skip(Reason.BROKEN, f"{place}, message {number}", "a message with no known sender")
        elif name in replaced:
            yield Skip(Reason.WITHDRAWN)
        elif text := _words(message):
            at = as_time(message.get("created_at"), zone) or at
            yield Message(keys.next(name or text), conversation, role, text, at, place=place)
        else:
            yield Skip(why_no_text(message.get("content")))


def _words(message: Json) -> str:
    # Where there are blocks, `text` repeats them with the reasoning mixed in.
    blocks = message.get("content")
    text = content_text(blocks)
    if not text and why_no_text(blocks) is Reason.NO_TEXT:
        text = as_text(message.get("text"))
    if message["sender"] == "assistant":
        text = without_tags(text.replace(_TOOL_PLACEHOLDER, ""), "antThinking", "antArtifact")
    return text.strip()


def _replaced(chat: Json, messages: list[Json]) -> set[str]:
    """The messages off the newest branch, if the export links that branch all the way to its start."""
    named = {name: message for message in messages if (name := as_label(message.get("uuid")))}
    parents = {name: as_label(message.get("parent_message_uuid")) for name, message in named.items()}
    newest = max(reversed(named), key=lambda name: as_text(named[name].get("created_at")), default=None)
    thread = ancestry(as_label(chat.get("current_leaf_message_uuid")) or newest, parents)
    if len(thread) < 2 or parents[thread[0]] != _NO_PARENT or None in parents.values():
        return set()
    # A reply can share its prompt's time and come before it in the list.
    if thread[-1] in parents.values() and not chat.get("current_leaf_message_uuid"):
        thread += [name for name, parent in parents.items() if parent == thread[-1]]
    return named.keys() - thread
