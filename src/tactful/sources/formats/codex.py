"""Codex's rollouts, which hold each message twice: as an event, and as an item sent to the model."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime

from tactful.sources.formats import failures
from tactful.sources.jsonfile import JsonFile
from tactful.sources.records import Conversation, Keys, Message, Reason, Record, Role, Skip, digest
from tactful.sources.values import (
    Json,
    as_dict,
    as_label,
    as_object,
    as_role,
    as_text,
    as_time,
    text_blocks,
    why_no_role,
    without_tags,
)

_EVENT_ROLES: dict[str, Role] = {
    "user_message": "user",
    "UserMessage": "user",
    "agent_message": "assistant",
    "AgentMessage": "assistant",
}
_INJECTED_STARTS = (
    *("# AGENTS.md", "<environment_context", "<INSTRUCTIONS>", "<user_instructions>", "<skill>"),
    *("<permissions instructions>", "<recommended_plugins>", "<codex_internal_context", "<heartbeat"),
    *("<turn_aborted>", "<subagent_notification>", "<user_shell_command>", "<user_action>", "<goal_context>"),
    *("<codex_delegation>", "<image name=", "<image>", "</image>"),
)
_SUB_AGENTS = ("subagent", "guardian_review")
_TYPED_IN = (None, "cli", "vscode")
"""The sources of sessions that a person types in. The desktop app counts as vscode; early ones name none."""
_EXIT = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d+)$", re.MULTILINE)
_SUMMARY_START = "Another language model started to solve this problem"
# The editor extension and the desktop app put their context above this heading.
_REQUEST_HEADING = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)


@dataclass
class _Turn:
    stream: str
    role: Role
    text: str
    at: datetime | None
    place: str
    withdrawn: bool = False


@dataclass
class _Rollout:
    header: Json = field(default_factory=dict)
    origin: str | None = None
    """The thread that the first turns were spoken in; a fork starts with a copy of them."""
    title: str | None = None
    turns: list[_Turn] = field(default_factory=list)
    commands: dict[str, str] = field(default_factory=dict)
    """By call id, those that have not returned yet."""


def recognise(file: JsonFile) -> bool:
    marks = (
        *(("payload", f"type={kind}") for kind in ("session_meta", "response_item", "event_msg")),
        *(("record_type", "type=message"), ("id", "timestamp", "instructions")),
    )
    return any(file.find(*keys) is not None for keys in marks)


def accept(file: JsonFile) -> bool:
    return recognise(file) or file.find("type=message", "role") is not None


def read(file: JsonFile) -> Iterator[Record]:
    rollout = _Rollout()
    for place, line in file.objects(None):
        if isinstance(line, Skip):
            yield line
        elif reason := _take(rollout, line, place, as_time(line.get("timestamp"), file.source.zone)):
            yield Skip(reason)
    header = rollout.header
    if "subagent" in as_dict(header.get("source")) or header.get("thread_source") in _SUB_AGENTS:
        yield from (Skip(Reason.SUB_AGENT) for _ in rollout.turns)
    elif header.get("source") not in _TYPED_IN or header.get("thread_source") not in (None, "user"):
        yield from (Skip(Reason.AUTOMATED) for _ in rollout.turns)
    elif rollout.turns:
        yield from _messages(rollout, as_time(header.get("timestamp"), file.source.zone))


def _take(rollout: _Rollout, line: Json, place: str, at: datetime | None) -> Reason | None:
    """Add a line to the rollout, or say why it is no message."""
    # The earliest rollouts have a bare header, then bare items.
    payload = as_dict(line.get("payload", line))
    wrapper = line.get("type") if "payload" in line else "response_item" if "type" in line else None
    kind = as_text(payload.get("type"))
    if wrapper == "session_meta" or (wrapper is None and "id" in line):
        rollout.header = rollout.header or payload
        if not rollout.turns:
            rollout.origin = as_label(payload.get("forked_from_id") or payload.get("id"))
    elif wrapper == "response_item" and kind == "message":
        role = as_role(payload.get("role"))
        if role is None:
            return why_no_role(payload.get("role"))
        return _add(rollout, _Turn("item", role, "", at, place), payload.get("content"))
    elif wrapper == "response_item" and (failure := _failure(rollout.commands, payload)):
        rollout.turns.append(_Turn("failure", "assistant", failure, at, place))
        return None
    elif wrapper == "response_item":
        return {"reasoning": Reason.REASONING, "agent_message": Reason.SUB_AGENT}.get(kind, Reason.TOOL)
    elif wrapper == "event_msg":
        return _take_event(rollout, payload, place, at)
    return Reason.SUMMARY if wrapper == "compacted" else Reason.NOTICE


def _failure(commands: dict[str, str], item: Json) -> str | None:
    """What to keep of an item, if it is the output of a command that failed."""
    call = as_text(item.get("call_id"))
    if item.get("type") in ("function_call", "local_shell_call"):
        given = as_dict(item.get("action")) or as_object(as_text(item.get("arguments")))
        if command := given.get("cmd") or given.get("command"):
            parts = list(map(as_text, command)) if isinstance(command, list) else [as_text(command)]
            commands[call] = parts[-1] if parts[1:2] in (["-lc"], ["-c"]) else " ".join(parts)
    elif item.get("type") == "function_call_output" and call in commands:
        command, output = commands.pop(call), as_text(item.get("output"))
        if wrapped := as_object(output):
            output, failed = as_text(wrapped.get("output")), as_dict(wrapped.get("metadata")).get("exit_code")
        else:
            failed = (code := _EXIT.search(output[:500])) and code[1] != "0"
        return failures.summary(command, output) if failed else None
    return None


def _take_event(rollout: _Rollout, event: Json, place: str, at: datetime | None) -> Reason | None:
    item = as_dict(event.get("item")) if event.get("type") == "item_completed" else event
    kind = as_text(item.get("type"))
    if role := _EVENT_ROLES.get(kind):
        return _add(rollout, _Turn(kind, role, "", at, place), item.get("message", item.get("content")))
    if kind == "thread_name_updated":
        rollout.title = as_label(event.get("thread_name"))
    elif kind == "thread_rolled_back" and isinstance(count := event.get("num_turns"), int):
        for turn in reversed(_one_stream(rollout.turns)):
            if count > 0 and not turn.withdrawn:
                turn.withdrawn = True
                count -= turn.role == "user"
    return Reason.NOTICE


def _add(rollout: _Rollout, turn: _Turn, content: object) -> Reason | None:
    if not (blocks := [block.strip() for block in text_blocks(content)]):
        return Reason.NO_TEXT
    if blocks[0].startswith(_SUMMARY_START):
        return Reason.SUMMARY
    if turn.role == "user":
        typed = (_typed(block) for block in blocks)
        turn.text = "\n\n".join(filter(None, typed))
    else:
        turn.text = without_tags("\n\n".join(blocks), "oai-mem-citation")
    if not turn.text:
        return Reason.INJECTED
    rollout.turns.append(turn)
    return None


def _typed(block: str) -> str:
    if block.startswith(_INJECTED_STARTS):
        return ""
    return _REQUEST_HEADING.split(block, maxsplit=1)[-1].strip() if block.startswith(("#", "<")) else block


def _one_stream(turns: list[_Turn]) -> list[_Turn]:
    """Events where the file has them, since items also carry context that no list of markers can cover."""
    with_events = {turn.role for turn in turns if turn.stream not in ("item", "failure")}
    kept: list[_Turn] = []
    for turn in turns:
        if turn.stream == "item" and turn.role in with_events:
            continue
        last = kept[-1] if kept else None
        if not (last and last.stream != turn.stream and (last.role, last.text) == (turn.role, turn.text)):
            kept.append(turn)
    return kept


def _messages(rollout: _Rollout, started: datetime | None) -> Iterator[Record]:
    turns = _one_stream(rollout.turns)
    yield from (Skip(Reason.COPY) for _ in range(len(rollout.turns) - len(turns)))
    name = as_label(rollout.header.get("id")) or digest(turns[0].at, turns[0].text)
    conversation = Conversation("codex", name, rollout.title, as_label(rollout.header.get("cwd")))
    keys = Keys("codex", rollout.origin or name)
    prompt = ""
    for turn in turns:
        # With the prompt before it, the same words said in a thread and in its fork get different keys.
        key = keys.next(prompt, turn.role, failures.keyed_part(turn.text))
        if turn.role == "user":
            prompt = digest(turn.text)
        if turn.withdrawn:
            yield Skip(Reason.WITHDRAWN)
        else:
            yield Message(key, conversation, turn.role, turn.text, turn.at or started, place=turn.place)
