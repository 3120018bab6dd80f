"""Hermes Agent's older session files, and its sessions or rows exported as JSON."""

import re
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from datetime import UTC
from functools import lru_cache
from pathlib import PurePath

import apsw

from tactful.errors import InvalidInput
from tactful.sources.database import Database
from tactful.sources.formats import hermes_db
from tactful.sources.formats.hermes import History
from tactful.sources.jsonfile import JsonFile
from tactful.sources.records import Keys, Message, Record, Skip, digest
from tactful.sources.source import Source, Tree
from tactful.sources.values import Json, as_dict, as_label, as_list, as_text

_SESSION_ID = re.compile(r"\d{8}_\d{6}_[0-9a-f]+")


def recognise(file: JsonFile) -> bool:
    marks = (
        ("role=session_meta",),
        ("session_id", "session_start"),
        ("session_id", "platform", "messages"),
        ("source", "started_at", "messages"),
        *(("session_id", "role", "timestamp", column) for column in ("active", "tool_name", "finish_reason")),
    )
    if any(file.find(*keys) is not None for keys in marks):
        return True
    return file.find("role", "content") == "" and _SESSION_ID.fullmatch(file.source.path.stem) is not None


def accept(file: JsonFile) -> bool:
    # Failed API calls are dumped beside the sessions; their messages lie deeper, and are not matched.
    return recognise(file) or any(file.find(key) is not None for key in ("role", "messages.item.role"))


def read(file: JsonFile) -> Iterator[Record]:
    sessions: dict[str, Json] = {}
    rows: list[tuple[str, Json, str]] = []
    log, aliases = None, None
    for place, entry in file.objects(None):
        if isinstance(entry, Skip):
            yield entry
        elif "messages" in entry:
            name = as_label(entry.get("session_id") or entry.get("id")) or digest(entry.get("session_start"))
            messages = as_list(entry.pop("messages"))
            sessions[name] = entry
            rows += [(name, as_dict(row), f"{place}, message {n}") for n, row in enumerate(messages, 1)]
        elif (row_session := as_label(entry.get("session_id"))) and entry.get("role") != "session_meta":
            rows.append((row_session, entry, place))
        else:
            if log is None:
                # A log does not hold its session's id. Its first line finds it again once renamed.
                opening = digest(str(entry.get("timestamp")), as_text(entry.get("content")))
                named = _SESSION_ID.search(file.source.path.name)
                log = as_label(entry.get("session_id")) or (named[0] if named else _stem(file) or opening)
                aliases = Keys("hermes", opening) if entry.get("timestamp") else None
            if entry.get("role") == "session_meta":
                sessions[log] = entry
            rows.append((log, entry, place))
    history = History(sessions | _stored_sessions(file.source), file.source.zone)
    for name, row, place in rows:
        record = history.record(name, row, place)
        if name == log and aliases and isinstance(record, Message):
            record = replace(record, alias=aliases.next(record.role, record.text))
        yield record


def _stem(file: JsonFile) -> str | None:
    path = file.source.path
    return as_label(path.stem) if path.parent.name == "sessions" else None


def _stored_sessions(source: Source) -> dict[str, Json]:
    """Only the home's database says whose chat a session was, and whether a sub-agent ran it."""
    path = source.path.parent.parent / "state.db"
    stamp = source.tree.fingerprint(path) if source.path.parent.name == "sessions" else None
    return _read_sessions(source.tree, path, stamp) if stamp else {}


@lru_cache(maxsize=1)
def _read_sessions(tree: Tree, path: PurePath, stamp: str) -> dict[str, Json]:
    # A damaged database is reported when it is read itself.
    with suppress(apsw.Error, InvalidInput):
        if (connection := tree.database(path)) is not None:
            with closing(connection):
                return hermes_db.sessions(Database(Source(tree, path, UTC), connection))
    return {}
