"""Slack's export: a folder of day files for each conversation, beside lists of users and channels."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC
from functools import lru_cache
from pathlib import PurePath

from tactful.sources.jsonfile import JsonFile
from tactful.sources.records import Conversation, Message, Person, Reason, Record, Skip, digest
from tactful.sources.source import Source, Tree
from tactful.sources.values import Json, as_dict, as_label, as_list, as_text, as_time

_USER_LISTS = ("org_users.json", "users.json")
_CHANNEL_LISTS = ("channels.json", "groups.json", "mpims.json", "dms.json")
_INDEXES = (
    *_USER_LISTS,
    *_CHANNEL_LISTS,
    *("integration_logs.json", "canvases.json", "lists.json", "file_conversations.json"),
    *("huddle_transcripts.json", "content_flags.json"),
)
_SPOKEN = (None, "thread_broadcast", "reply_broadcast", "file_share", "me_message")
_WITHDRAWN = ("message_changed", "message_deleted", "tombstone")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_MARKUP = re.compile(r"<([@#!]|(?=[a-z][\w+.-]*:))([^<>|]+)(?:\|([^<>]*))?>")


@dataclass(frozen=True)
class _Workspace:
    people: dict[str, Person]
    bots: set[str]
    by_folder: dict[str, Conversation]
    channel_names: dict[str, str | None]


def recognise(file: JsonFile) -> bool:
    return _is_index(file) or any(
        file.find(*marks) is not None for marks in (("ts", "type=message"), ("ts", "user", "text"))
    )


def _is_index(file: JsonFile) -> bool:
    """One of the lists at the top of an export, which hold no messages."""
    tree, path = file.source.tree, file.source.path
    return path.name in _INDEXES and all(
        any(tree.fingerprint(path.with_name(name)) for name in names)
        for names in (_USER_LISTS, _CHANNEL_LISTS)
    )


def read(file: JsonFile) -> Iterator[Record]:
    if _is_index(file):
        return iter(())
    tree, folder = file.source.tree, file.source.path.parent
    stamps = tuple(tree.fingerprint(folder.parent / name) for name in _USER_LISTS + _CHANNEL_LISTS)
    workspace = _workspace(tree, folder.parent, stamps)
    name = as_text(folder.name)
    conversation = workspace.by_folder.get(name) or _unlisted(file, name)
    return file.read(None, lambda message, place: [_message(message, place, conversation, workspace)])


def _unlisted(file: JsonFile, folder: str) -> Conversation:
    if _DAY.fullmatch(file.source.path.stem):
        return Conversation("slack", folder, folder, is_group=True, folder=str(file.source.path.parent))
    # A renamed file may lie anywhere, so its folder says nothing.
    first = next((value for path, _, value in file.events() if path in ("ts", "item.ts")), None)
    return Conversation("slack", digest(as_time(first, UTC)), is_group=True)


def _message(message: Json, place: str, conversation: Conversation, workspace: _Workspace) -> Record:
    user, subtype = as_label(message.get("user")), message.get("subtype")
    if message.get("bot_id") or subtype == "bot_message" or user in workspace.bots:
        return Skip(Reason.AUTOMATED)
    if subtype not in _SPOKEN or message.get("type") not in ("message", None):
        return Skip(Reason.WITHDRAWN if subtype in _WITHDRAWN else Reason.NOTICE)
    at = as_time(message.get("ts"), UTC)
    if user is None or at is None:
        return Skip(Reason.BROKEN, place, "a message with no user or no time")
    raw = as_text(message.get("text"))
    if not (text := _plain(raw, workspace)):
        shared = any(
            as_dict(attachment).get("is_share") for attachment in as_list(message.get("attachments"))
        )
        return Skip(Reason.FORWARDED if shared else Reason.NO_TEXT)
    speaker = workspace.people.get(user) or Person(user, _name({"profile": message.get("user_profile")}))
    # The alias finds a day file again when it is read away from its folder.
    key, alias = digest("slack", conversation.id, at, user), digest("slack", at, user, raw)
    return Message(key, conversation, "user", text, at, speaker, alias, place)


def _plain(text: str, workspace: _Workspace) -> str:
    def render(match: re.Match[str]) -> str:
        sign, target, label = match.groups()
        if sign == "@":
            return f"@{workspace.people.get(target, Person(target)).name or label or target}"
        if sign == "#":
            return f"#{label or workspace.channel_names.get(target) or target}"
        if sign == "!":
            return label or f"@{target}"
        if label and not target.endswith(label):
            return f"{label} ({target})"
        return label or target

    # Slack escapes only these three, so html.unescape would spoil a URL's "&copy=1".
    text = _MARKUP.sub(render, text)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").strip()


@lru_cache(maxsize=1)
def _workspace(tree: Tree, root: PurePath, stamps: tuple[str | None, ...]) -> _Workspace:
    """Read once for an export's thousands of day files. `stamps` renews it when a list changes."""
    present = {name for name, stamp in zip(_USER_LISTS + _CHANNEL_LISTS, stamps, strict=True) if stamp}

    def entries(names: tuple[str, ...]) -> Iterator[tuple[str, str, Json]]:
        for name in filter(present.__contains__, names):
            for _, entry in JsonFile(Source(tree, root / name, UTC)).objects("item"):
                if isinstance(entry, dict) and (identifier := as_label(entry.get("id"))):
                    yield name, identifier, entry

    workspace = _Workspace({}, {"USLACKBOT"}, {}, {})
    for _, identifier, user in entries(_USER_LISTS):
        workspace.people[identifier] = Person(identifier, _name(user))
        if user.get("is_bot"):
            workspace.bots.add(identifier)
    for listing, identifier, channel in entries(_CHANNEL_LISTS):
        title = workspace.channel_names[identifier] = as_label(channel.get("name"))
        conversation = Conversation("slack", identifier, title, is_group=listing != "dms.json")
        if isinstance(channel.get("members"), list):
            ids = [name for name in map(as_label, channel["members"]) if name and name not in workspace.bots]
            members = tuple(workspace.people.get(name, Person(name)) for name in ids)
            conversation = replace(conversation, members=members)
        workspace.by_folder[identifier] = workspace.by_folder[title or identifier] = conversation
    return workspace


def _name(user: Json) -> str | None:
    profile = as_dict(user.get("profile"))
    return as_label(
        profile.get("display_name") or profile.get("real_name") or user.get("real_name") or user.get("name")
    )
