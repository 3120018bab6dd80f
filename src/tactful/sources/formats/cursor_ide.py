"""The Cursor editor's state.vscdb: conversations ("composers") and their messages ("bubbles")."""

from collections.abc import Iterable, Iterator
from datetime import tzinfo

from tactful.sources.database import Database
from tactful.sources.formats import cursor
from tactful.sources.jsonfile import parse
from tactful.sources.records import Conversation, Reason, Record, Skip
from tactful.sources.values import Json, as_dict, as_label, as_list, as_text, as_time

_ROLES = {"1": "user", "2": "assistant", "user": "user", "ai": "assistant"}
_OLDER = {"composer.composerData": "allComposers", "workbench.panel.aichat.view.aichat.chatdata": "tabs"}


def recognise(database: Database) -> bool:
    return database.has("cursorDiskKV", "key", "value") or database.has("ItemTable", "key", "value")


def read(database: Database) -> Iterator[Record]:
    if database.has("cursorDiskKV", "key", "value"):
        yield from _composers(database)
    if database.has("ItemTable", "key", "value"):
        yield from _older_chats(database)


def _composers(database: Database) -> Iterator[Record]:
    names = [key for key, _ in _entries(database, "composerData:", "key")]
    # Bubbles can outlive their conversation's row.
    names += [key.partition(":")[0] for key, _ in _entries(database, "bubbleId:", "key")]
    for name in dict.fromkeys(names):
        place = f"composerData:{name}"
        text = next(
            (row["value"] for row in database.rows("cursorDiskKV", "value", "WHERE key = ?", place)), None
        )
        composer = as_dict(parse(str(text)))
        if text and not composer:
            yield Skip(Reason.BROKEN, place, "not a JSON object")
        yield from _conversation(name, composer, _bubbles(database, name, composer), database.source.zone)


def _bubbles(database: Database, name: str, composer: Json) -> list[tuple[str, Json | Skip]]:
    prefix = f"bubbleId:{name}:"
    stored: dict[str, Json | Skip] = {}
    inner_ids: dict[str, str] = {}
    for key, text in _entries(database, prefix, "key value"):
        bubble = parse(str(text))
        if isinstance(bubble, dict):
            stored[key] = _slim(bubble)
            inner_ids[as_text(bubble.get("bubbleId", key))] = key
        else:
            stored[key] = (
                Skip(Reason.BROKEN, prefix + key, "not a JSON object") if text else Skip(Reason.NO_TEXT)
            )
    listed = [
        as_text(as_dict(header).get("bubbleId"))
        for header in as_list(composer.get("fullConversationHeadersOnly"))
    ]
    if not listed and (inline := as_list(composer.get("conversation"))):
        return [(f"composerData:{name}", as_dict(bubble)) for bubble in inline]
    order = dict.fromkeys(key if key in stored else inner_ids.get(key, key) for key in listed or stored)
    # Editing a prompt drops the later bubbles from the list, but leaves their rows.
    dropped = [(prefix + key, Skip(Reason.WITHDRAWN)) for key in stored if key not in order]
    return [*((prefix + key, stored[key]) for key in order if key in stored), *dropped]


def _slim(bubble: Json) -> Json:
    """Without the file contents and tool output, which run to megabytes."""
    kept = ("type", "text", "rawText", "createdAt", "timingInfo", "timestamp")
    return {field: value if field in kept else bool(value) for field, value in bubble.items()}


def _older_chats(database: Database) -> Iterator[Record]:
    for key, field in _OLDER.items():
        for row in database.rows("ItemTable", "value", "WHERE key = ?", key):
            for chat in map(as_dict, as_list(as_dict(parse(str(row["value"]))).get(field))):
                name = as_label(chat.get("composerId") or chat.get("tabId")) or key
                bubbles = as_list(chat.get("conversation") or chat.get("bubbles"))
                placed = [(key, as_dict(bubble)) for bubble in bubbles]
                yield from _conversation(name, chat, placed, database.source.zone)


def _conversation(
    name: str, chat: Json, bubbles: Iterable[tuple[str, Json | Skip]], zone: tzinfo
) -> Iterator[Record]:
    if chat.get("subagentInfo") or chat.get("isBestOfNSubcomposer") or name.startswith("task-"):
        return (Skip(Reason.SUB_AGENT) for _ in bubbles)
    workspace = as_label(as_dict(as_dict(chat.get("workspaceIdentifier")).get("uri")).get("fsPath"))
    conversation = Conversation(
        "cursor", name, as_label(chat.get("name") or chat.get("chatTitle")), workspace
    )
    turns = (bubble if isinstance(bubble, Skip) else _turn(bubble, place, zone) for place, bubble in bubbles)
    return cursor.messages(
        conversation, turns, as_time(chat.get("createdAt") or chat.get("lastSendTime"), zone)
    )


def _turn(bubble: Json, place: str, zone: tzinfo) -> cursor.Turn | Skip:
    text = as_text(bubble.get("text") or bubble.get("rawText"))
    if bubble.get("isThought") or (not text and bubble.get("thinking")):
        return Skip(Reason.REASONING)
    if not text and bubble.get("toolFormerData"):
        return Skip(Reason.TOOL)
    if bubble.get("isSimulatedMsg"):
        return Skip(Reason.INJECTED)
    sent = as_dict(bubble.get("timingInfo")).get("clientRpcSendTime")
    at = as_time(bubble.get("createdAt") or sent or bubble.get("timestamp"), zone)
    return cursor.turn(_ROLES.get(as_label(bubble.get("type")) or ""), text, place, at)


def _entries(database: Database, prefix: str, columns: str) -> Iterator[tuple[str, object]]:
    """The rest of each key that starts with `prefix`, and its value, in the order written."""
    # A range uses the index; ";" is the character after the prefix's closing ":".
    clause = "WHERE key >= ? AND key < ? ORDER BY rowid"
    for row in database.rows("cursorDiskKV", columns, clause, prefix, prefix[:-1] + ";"):
        yield as_text(row["key"]).removeprefix(prefix), row.get("value")
