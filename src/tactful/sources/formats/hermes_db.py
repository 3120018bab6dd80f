"""Hermes Agent's state.db."""

from collections.abc import Iterator

from tactful.sources.database import Database
from tactful.sources.formats.hermes import History
from tactful.sources.records import Record
from tactful.sources.values import Json, as_label

_SESSION_COLUMNS = (
    "id source created_source user_id chat_id chat_type display_name title cwd "
    "parent_session_id started_at end_reason model_config"
)
_MESSAGE_COLUMNS = (
    "id session_id role content timestamp tool_calls active compacted _compressed_summary display_kind"
)


def recognise(database: Database) -> bool:
    return database.has("messages", "id", "session_id", "role", "content", "timestamp")


def read(database: Database) -> Iterator[Record]:
    history = History(sessions(database), database.source.zone)
    for row in database.rows("messages", _MESSAGE_COLUMNS, "ORDER BY id"):
        yield history.record(as_label(row["session_id"]) or "unknown", row, f"message {row['id']}")


def sessions(database: Database) -> dict[str, Json]:
    return {as_label(row.get("id")) or "": row for row in database.rows("sessions", _SESSION_COLUMNS)}
