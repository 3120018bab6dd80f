"""What Hermes Agent's database and session files share. A session in both gets the same keys."""

import re
from dataclasses import dataclass
from datetime import tzinfo

from tactful.sources.jsonfile import parse
from tactful.sources.records import (
    Conversation,
    Gateway,
    Keys,
    Message,
    Person,
    Reason,
    Record,
    Role,
    Skip,
    digest,
)
from tactful.sources.values import (
    BAD_TIME,
    Json,
    ancestry,
    as_dict,
    as_label,
    as_role,
    as_time,
    content_text,
    why_no_role,
    without_reasoning,
    without_tags,
)

# Any other surface is taken for a gateway, where other people can write.
OWNER_SURFACES = (None, "cli", "tui", "webui", "desktop", "local", "acp")
MACHINE_SURFACES = ("cron", "api_server", "kanban", "tool", "webhook", "batch")
_DIRECT_CHATS = (None, "dm", "private", "direct")

_JSON_CONTENT = "\0json:"
_SUMMARY_STARTS = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]:")
_SUMMARY_END = "--- END OF CONTEXT SUMMARY — respond to the message below, not the summary above ---"
_PRIOR_START = "[PRIOR CONTEXT — for reference only; not a new message]"
_PRIOR_END = "[END OF PRIOR CONTEXT — COMPACTION SUMMARY BELOW]"
_SKILL_STARTS = ("[SYSTEM: The user has invoked the ", "[IMPORTANT: The user has invoked the ")
_SKILL_REQUESTS = ("instruction alongside the skill invocation:", "\nUser instruction:")
_SKILL_TRAILERS = re.compile(r"\n\n\[(?:Runtime note:|Loaded as part of the )")
_NOTICE_STARTS = (
    *("[SYSTEM:", "[System:", "[IMPORTANT: Background process", '[IMPORTANT: The "'),
    *("[Your active task list was preserved", "You've reached the maximum number of tool-calling iterations"),
)
_VOICE = re.compile(r'\A\[The user sent a voice message~ Here\'s what they said: "(.*?)"\]', re.DOTALL)
_PREAMBLE = re.compile(
    r"\[(?:System note:|Replying to[ :]|The user (?:sent|attached) |If you need a closer look"
    r"|You can examine it).*?\](?:\n+(?=\[)|\n\n|\Z)",
    re.DOTALL,
)
_SENDER = re.compile(r"\[([^\[\]\n]{1,80})\] ")


@dataclass(frozen=True)
class _Session:
    conversation: Conversation
    lineage: str
    start: object
    """As written."""
    excluded: Reason | None


class History:
    """Turns message rows into records, given the sessions' rows by id."""

    def __init__(self, sessions: dict[str, Json], zone: tzinfo) -> None:
        self._rows = sessions
        self._parents = {name: as_label(row.get("parent_session_id")) for name, row in sessions.items()}
        self._zone = zone
        self._sessions: dict[str, _Session] = {}
        self._keys = Keys("hermes")
        self._first_keys: dict[str, str] = {}
        self._given: set[str] = set()

    def record(self, name: str, row: Json, place: str) -> Record:
        if name not in self._sessions:
            self._sessions[name] = self._session(name)
        session = self._sessions[name]
        role = as_role(row.get("role"))
        if row.get("role") is None:
            return Skip(Reason.BROKEN, place, "a message with no role")
        if session.excluded or role is None:
            return Skip(session.excluded or why_no_role(row["role"]))
        text = _words(role, row)
        return Skip(text) if isinstance(text, Reason) else self._message(session, role, text, row, place)

    def _message(self, session: _Session, role: Role, text: str, row: Json, place: str) -> Record:
        at = as_time(row.get("timestamp"), self._zone)
        # Compaction and branching write a row again, with its first time.
        original = digest(session.lineage, role, text, at or place)
        if original not in self._first_keys:
            # No time in the key: the session files and the database record different ones.
            self._first_keys[original] = self._keys.next(session.conversation.id, role, text)
        key = self._first_keys[original]
        if row.get("active") == 0 and not row.get("compacted"):
            return Skip(Reason.WITHDRAWN)
        stated = row.get("timestamp") or session.start
        if (at := at or as_time(stated, self._zone)) is None and stated:
            return Skip(Reason.BROKEN, place, BAD_TIME)
        if key in self._given:
            return Skip(Reason.COPY)
        self._given.add(key)
        speaker = None
        if role == "user" and (gateway := session.conversation.gateway):
            speaker = Person(gateway.user_id or "unknown")
            # Where several people share a session, only this label tells them apart.
            if session.conversation.is_group and (label := _SENDER.match(text)):
                speaker, text = Person(label[1], label[1]), text[label.end() :].strip()
        return Message(key, session.conversation, role, text, at, speaker, place=place)

    def _session(self, name: str) -> _Session:
        lineage = ancestry(name, self._parents) or [name]
        rows = [self._rows.get(ancestor, {}) for ancestor in lineage]
        # A continuation need not repeat whose chat it is.
        row = {field: value for ancestor in rows for field, value in ancestor.items() if value is not None}
        surface = as_label(row.get("source") or row.get("platform"))
        if surface == "local":
            surface = as_label(row.get("created_source"))
        excluded = Reason.AUTOMATED if surface in MACHINE_SURFACES else None
        if surface in ("delegate", "subagent") or any(map(_is_delegated, rows, [None, *rows])):
            excluded = Reason.SUB_AGENT
        gateway = None
        if surface and surface not in OWNER_SURFACES:
            gateway = Gateway(
                surface, *(as_label(row.get(field)) for field in ("user_id", "chat_id", "chat_type"))
            )
        is_group = gateway is not None and _is_shared(gateway)
        title = as_label(row.get("title") or row.get("display_name"))
        conversation = Conversation(
            "hermes", name, title, as_label(row.get("cwd")), is_group, gateway=gateway
        )
        return _Session(conversation, lineage[0], row.get("started_at") or row.get("session_start"), excluded)


def _is_shared(gateway: Gateway) -> bool:
    # Hermes calls a Slack group DM a "dm" too.
    is_group_dm = gateway.platform == "slack" and not (gateway.chat_id or "D").startswith("D")
    return is_group_dm or gateway.chat_type not in _DIRECT_CHATS


def _is_delegated(row: Json, parent: Json | None) -> bool:
    config = row.get("model_config")
    config = as_dict(parse(config) if isinstance(config, str) else config)
    if config.get("_delegate_from"):
        return True
    if parent is None or parent.get("end_reason") in ("compression", "branched"):
        return False
    return not (config.get("_branched_from") or config.get("_reset_from"))


def _words(role: Role, row: Json) -> str | Reason:
    if row.get("display_kind") == "hidden":
        return Reason.INJECTED
    content = row.get("content")
    if isinstance(content, str) and content.startswith(_JSON_CONTENT):
        content = parse(content.removeprefix(_JSON_CONTENT)) or content.removeprefix(_JSON_CONTENT)
    text = content_text(content)
    if row.get("_compressed_summary") or text.startswith((*_SUMMARY_STARTS, _PRIOR_START)):
        prior = text.partition(_PRIOR_START)[2].partition(_PRIOR_END)[0].strip()
        text = "\n\n".join(filter(None, (prior, text.partition(_SUMMARY_END)[2].strip())))
        if not text:
            return Reason.SUMMARY
    if not text:
        return Reason.TOOL if row.get("tool_calls") else Reason.NO_TEXT
    if role == "assistant":
        return without_reasoning(text) or Reason.REASONING
    return typed(text) or Reason.INJECTED


def typed(text: str) -> str:
    """A user row without what Hermes wrapped around it."""
    text = without_tags(text, "memory-context").rpartition("\n\n[New message]\n")[2]
    text = _VOICE.sub(r"\1", text.partition("\n\n--- Attached Context ---\n")[0])
    while preamble := _PREAMBLE.match(text):
        text = text[preamble.end() :]
    if text.startswith(_SKILL_STARTS):
        request = next((text.rpartition(marker)[2] for marker in _SKILL_REQUESTS if marker in text), "")
        text = _SKILL_TRAILERS.split(request)[0]
    return "" if text.startswith(_NOTICE_STARTS) else text.strip()
