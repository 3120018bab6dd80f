"""Claude Code's session logs."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, tzinfo
from mmap import ACCESS_READ, mmap
from pathlib import Path

from tactful.sources.formats import failures
from tactful.sources.jsonfile import JsonFile
from tactful.sources.records import Conversation, Gateway, Message, Person, Reason, Record, Skip, digest
from tactful.sources.values import (
    Json,
    as_dict,
    as_label,
    as_object,
    as_role,
    as_text,
    as_time,
    text_blocks,
    why_no_text,
    without_tags,
)

_HARNESS_STARTS = (
    *("<command-name>", "<command-message>", "<local-command-", "Caveat: The messages below"),
    *("<bash-input>", "<bash-stdout>", "<bash-stderr>", "<task-notification>", "<teammate-message"),
    *("[Request interrupted", "Stop hook feedback:", "Base directory for this skill:", "[Image: source:"),
)
_INJECTED_TAGS = (
    *("system-reminder", "ide_opened_file", "ide_selection", "ide_diagnostics"),
    *("user-prompt-submit-hook", "session-start-hook"),
)
_PEOPLE = (None, "human", "channel")
"""The origins of what a person wrote. Older versions name none."""
_SHELLS = ("Bash", "PowerShell")
_REFUSALS = ("The user doesn't want", "Permission ", "<tool_use_error>", "[Request interrupted")
_TAIL_BYTES = 2**18
_COMPACTED = re.compile(rb'"subtype": ?"compact_boundary"')
# Weakest first: a title that the user gave wins.
_TITLES = ("summary", "aiTitle", "customTitle")
_CHANNEL = re.compile(r"<channel\b([^>]*)>(.*)</channel>", re.DOTALL)
_ATTRIBUTE = re.compile(r'\b(\w+)="([^"]*)"')


def recognise(file: JsonFile) -> bool:
    marks = (
        *(("parentUuid",), ("leafUuid",), ("type=file-history-snapshot",)),
        *(("type", "sessionId"), ("type", "uuid", "message.role")),
    )
    return any(file.find(*keys) is not None for keys in marks)


def accept(file: JsonFile) -> bool:
    return recognise(file) or file.find("type", "message") is not None


def read(file: JsonFile) -> Iterator[Record]:
    # A session's title is written after its first messages, so these are held until the end.
    messages: dict[str, Message] = {}
    titles: dict[tuple[str | None, str], str] = {}
    commands: dict[str, str] = {}
    for place, entry in file.objects(None):
        if isinstance(entry, Skip):
            yield entry
            continue
        for field in _TITLES:
            if title := as_label(entry.get(field)):
                titles[as_label(entry.get("sessionId") or entry.get("leafUuid")), field] = title
        record = _entry(_failure(entry, commands) or entry, place, file.source.zone)
        if isinstance(record, Skip):
            yield record
        elif messages.setdefault(record.key, record) is not record:
            yield Skip(Reason.COPY)
        if summary := titles.get((as_label(entry.get("uuid")), "summary")):
            titles[as_label(entry.get("sessionId")), "summary"] = summary
    for message in messages.values():
        found = (titles.get((message.conversation.id, field)) for field in reversed(_TITLES))
        title = next(filter(None, found), None)
        yield replace(message, conversation=replace(message.conversation, title=title)) if title else message


def _failure(entry: Json, commands: dict[str, str]) -> Json | None:
    """A failed command's result, as a line by the assistant. `commands` collects those that it starts."""
    content, told = as_dict(entry.get("message")).get("content"), list[str]()
    for block in map(as_dict, content if isinstance(content, list) else ()):
        if block.get("type") == "tool_use" and block.get("name") in _SHELLS:
            commands[as_text(block.get("id"))] = as_text(as_dict(block.get("input")).get("command"))
        elif block.get("type") == "tool_result":
            command = commands.pop(as_text(block.get("tool_use_id")), None)
            output = "\n".join(text_blocks(block.get("content"))) if block.get("is_error") else ""
            if command is not None and output and not output.startswith(_REFUSALS):
                told += filter(None, [failures.summary(command, output)])
    if not told or text_blocks(content):
        return None
    return entry | {"type": "assistant", "message": {"content": "\n".join(told)}}


def in_prompt(path: Path) -> tuple[list[Message], datetime | None]:
    """The last messages of a live transcript, and when it was last compacted. It reads little of it."""
    with (
        suppress(OSError, ValueError),
        path.open("rb") as file,
        mmap(file.fileno(), 0, access=ACCESS_READ) as data,
    ):
        start, compacted = max(len(data) - _TAIL_BYTES, 0), None
        if marks := [mark.start() for mark in _COMPACTED.finditer(data)]:
            line = data.rfind(b"\n", 0, marks[-1]) + 1
            data.seek(line)
            start, compacted = max(start, line), as_time(as_object(data.readline()).get("timestamp"), UTC)
        found = (_entry(as_object(line), "", UTC) for line in data[start:].splitlines())
        return [one for one in found if isinstance(one, Message)], compacted
    return [], None


def _entry(entry: Json, place: str, zone: tzinfo) -> Message | Skip:
    attachment = as_dict(entry.get("attachment"))
    if attachment.get("type") == "queued_command":
        entry = entry | attachment | {"type": "user", "message": {"content": attachment.get("prompt")}}
    if (role := as_role(entry.get("type"))) is None:
        return Skip(Reason.NOTICE)
    message = entry.get("message")
    if not isinstance(message, dict) or "content" not in message:
        return Skip(Reason.BROKEN, place, "a message with no content")
    if reason := _why_not_dialogue(entry, message):
        return Skip(reason)
    if not (blocks := text_blocks(message["content"])):
        return Skip(why_no_text(message["content"]))
    if role == "user":
        blocks = [without_tags(block, *_INJECTED_TAGS) for block in blocks]
        blocks = [block for block in blocks if block and not block.startswith(_HARNESS_STARTS)]
    text, speaker, gateway = _unwrap_channel("\n\n".join(blocks).strip(), entry)
    if not text:
        return Skip(Reason.INJECTED)
    if role == "user" and text.startswith("This session is being continued"):
        return Skip(Reason.SUMMARY)
    session = as_label(entry.get("sessionId")) or "unknown"
    conversation = Conversation("claude-code", session, workspace=as_label(entry.get("cwd")), gateway=gateway)
    at = as_time(entry.get("timestamp"), zone)
    # Not the session: a resumed one copies earlier lines under its own id.
    key = digest(
        "claude-code",
        as_label(entry.get("uuid")) or (session, at or place),
        role,
        at,
        failures.keyed_part(text),
    )
    return Message(key, conversation, role, text, at, speaker, place=place)


def _why_not_dialogue(entry: Json, message: Json) -> Reason | None:
    origin = as_dict(entry.get("origin"))
    if entry.get("isSidechain") or origin.get("senderTaskId"):
        return Reason.SUB_AGENT
    if entry.get("isCompactSummary"):
        return Reason.SUMMARY
    if entry.get("isApiErrorMessage") or message.get("model") == "<synthetic>":
        return Reason.NOTICE
    if "toolUseResult" in entry and why_no_text(message["content"]) is Reason.TOOL:
        return Reason.TOOL
    if entry.get("isMeta") and origin.get("kind") != "channel":
        return Reason.INJECTED
    if entry.get("type") != "user":
        return Reason.AUTOMATED if entry.get("turnOrigin") == "sdk" else None
    origins = (origin.get("kind") if origin else entry.get("origin") or None, entry.get("turnOrigin"))
    by_person = all(one in _PEOPLE for one in origins) and entry.get("commandMode") in (None, "prompt")
    return None if by_person else Reason.AUTOMATED


def _unwrap_channel(text: str, entry: Json) -> tuple[str, Person | None, Gateway | None]:
    """A message relayed from a chat platform, where anyone may have written it."""
    if as_dict(entry.get("origin")).get("kind") != "channel":
        return text, None, None
    match = _CHANNEL.match(text, max(text.find("<channel"), 0))
    fields = dict(_ATTRIBUTE.findall(match[1])) if match else {}
    user = fields.get("user_id") or fields.get("user")
    gateway = Gateway(as_text(fields.get("source")) or "channel", user, fields.get("chat_id"))
    return match[2].strip() if match else text, Person(user or "unknown", fields.get("user")), gateway
