"""ChatGPT's export: conversations, each a tree of messages with one visible thread."""

import re
from collections.abc import Iterator
from datetime import tzinfo

from tactful.sources.jsonfile import JsonFile, parse
from tactful.sources.records import Conversation, Message, Reason, Record, Skip, digest
from tactful.sources.values import (
    Json,
    ancestry,
    as_dict,
    as_label,
    as_list,
    as_role,
    as_text,
    as_time,
    content_text,
    why_no_role,
)

_ROOTS = ("", "item", "conversations.item")
_NOT_DIALOGUE = {
    "user_editable_context": Reason.INJECTED,
    "model_editable_context": Reason.INJECTED,
    "thoughts": Reason.REASONING,
    "reasoning_recap": Reason.REASONING,
    "system_error": Reason.NOTICE,
}
_ENTITY = re.compile("\ue200(?:product_)?entity\ue202([^\ue200\ue201]*)\ue201")
_CITATION = re.compile(" ?\ue200[^\ue200\ue201]*\ue201|[\ue200-\ue206]|【[^【】†]{1,20}†[^【】]*】")


def recognise(file: JsonFile) -> bool:
    root = file.find("mapping", under=_ROOTS)
    marks = (".message", ".parent", ".children")
    return root is not None and any(path.endswith(marks) for path in file.shape)


def read(file: JsonFile) -> Iterator[Record]:
    root = file.find("mapping", under=_ROOTS)
    return file.read(root, lambda chat, place: _conversation(chat, place, file.source.zone))


def _conversation(chat: Json, place: str, zone: tzinfo) -> Iterator[Record]:
    nodes = chat.get("mapping")
    if not isinstance(nodes, dict):
        yield Skip(Reason.BROKEN, place, "a conversation with no mapping")
        return
    messages = {name: node["message"] for name, node in nodes.items() if as_dict(node).get("message")}
    if chat.get("is_do_not_remember"):
        yield from (Skip(Reason.DO_NOT_REMEMBER) for _ in messages)
        return
    at = as_time(chat.get("create_time"), zone)
    name = as_label(chat.get("conversation_id") or chat.get("id")) or digest(at, next(iter(messages), ""))
    conversation = Conversation("chatgpt", name, as_label(chat.get("title")))
    for node in _visible(chat, nodes, messages, zone):
        if (message := messages.pop(node, None)) is None:
            continue
        role = as_dict(as_dict(message).get("author")).get("role")
        if role is None:
            yield Skip(Reason.BROKEN, f"{place}, message {as_text(node)}", "a message with no author")
        elif (speaker := as_role(role)) is None:
            yield Skip(why_no_role(role))
        elif isinstance(text := _words(message), Reason):
            yield Skip(text)
        else:
            at = as_time(message.get("create_time"), zone) or at
            yield Message(digest("chatgpt", name, node), conversation, speaker, text, at, place=place)
    yield from (Skip(Reason.WITHDRAWN) for _ in messages)


def _visible(chat: Json, nodes: Json, messages: Json, zone: tzinfo) -> list[str]:
    parents = {name: as_label(as_dict(node).get("parent")) for name, node in nodes.items()}
    thread = ancestry(as_label(chat.get("current_node")), parents)
    if thread and parents[thread[0]] is None and nodes[thread[0]]:
        return thread

    def written(name: str) -> float:
        at = as_time(as_dict(messages.get(name)).get("create_time"), zone)
        return at.timestamp() if at else 0

    inner = set(parents.values())
    if not thread and (leaves := [name for name in nodes if name not in inner]):
        thread = ancestry(max(reversed(leaves), key=written), parents)
        if parents[thread[0]] is None and nodes[thread[0]]:
            return thread
    # The thread is cut, so what lies above the cut cannot be told from an abandoned branch. Keep it.
    return sorted(messages, key=written)


def _words(message: Json) -> str | Reason:
    content = as_dict(message.get("content"))
    kind = as_text(content.get("content_type")) or "text"
    if kind not in ("text", "multimodal_text"):
        return _NOT_DIALOGUE.get(kind, Reason.TOOL)
    if message.get("recipient") not in ("all", None):
        return Reason.TOOL
    metadata = as_dict(message.get("metadata"))
    if metadata.get("is_visually_hidden_from_conversation") or metadata.get("is_user_system_message"):
        return Reason.INJECTED
    if message.get("channel") == "analysis" or metadata.get("is_thinking_preamble_message"):
        return Reason.REASONING
    text = content_text(content.get("parts"))
    if "\ue200" in text or "\ue203" in text or "†" in text:
        text = _CITATION.sub("", _ENTITY.sub(_entity_name, text)).strip()
    return text or Reason.NO_TEXT


def _entity_name(match: re.Match[str]) -> str:
    """An entity marker stands for a name in the sentence: ["city", "Porto", "Portugal"]."""
    fields = as_list(parse(match[1]))
    return as_text(fields[1]) if len(fields) > 1 else ""
