"""The Cursor CLI's store.db: one conversation, as JSON blobs among protobuf ones."""

from collections.abc import Iterator
from contextlib import suppress

from tactful.sources.database import Database
from tactful.sources.formats import cursor
from tactful.sources.jsonfile import parse
from tactful.sources.records import Conversation, Reason, Record, Skip
from tactful.sources.source import decode
from tactful.sources.values import Json, as_dict, as_label, as_text, as_time


def recognise(database: Database) -> bool:
    return database.has("blobs", "id", "data") and database.has("meta", "value")


def read(database: Database) -> Iterator[Record]:
    meta = _meta(database)
    name = as_label(meta.get("agentId")) or as_text(database.source.path.parent.name)
    conversation = Conversation("cursor", name, as_label(meta.get("name")))
    turns = _turns(database, is_sub_agent=bool(meta.get("subagentInfo")))
    return cursor.messages(conversation, turns, as_time(meta.get("createdAt"), database.source.zone))


def _turns(database: Database, *, is_sub_agent: bool) -> Iterator[cursor.Turn | Skip]:
    # In the order written. The protobuf root lists only what is left after the last compaction.
    for row in database.rows("blobs", "id data", "WHERE hex(substr(data, 1, 2)) = '7B22' ORDER BY rowid"):
        place = f"blob {as_label(row['id'])}"
        blob = parse(row["data"])
        if not isinstance(blob, dict):
            yield Skip(Reason.BROKEN, place, "not valid JSON")
        elif is_sub_agent:
            yield Skip(Reason.SUB_AGENT)
        elif as_dict(as_dict(blob.get("providerOptions")).get("cursor")).get("isSummary"):
            yield Skip(Reason.SUMMARY)
        else:
            yield cursor.turn(blob.get("role"), blob.get("content"), place)


def _meta(database: Database) -> Json:
    for row in database.rows("meta", "value"):
        with suppress(ValueError):
            return as_dict(parse(decode(bytes.fromhex(as_text(row["value"])))))
    return {}
