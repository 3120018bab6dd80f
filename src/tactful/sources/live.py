"""When a Hermes home's plugin was storing its turns itself, so that importing them would store them twice."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from pydantic import AwareDatetime, BaseModel, TypeAdapter

from tactful.settings import Settings
from tactful.sources.records import Message

FILE = "tactful-periods.json"
"""In the Hermes home. It outlasts the plugin."""


class Period(BaseModel):
    db: str | None
    """The path of the store. None for a server or PostgreSQL, whose URLs vary and may hold passwords."""
    space: str | None
    since: AwareDatetime
    until: AwareDatetime | None = None


PERIODS = TypeAdapter(list[Period])


def read(home: Path) -> list[Period]:
    with suppress(OSError, ValueError):
        return PERIODS.validate_json((home / FILE).read_bytes())
    return []


def path_of(db: str) -> str | None:
    return None if "://" in db else str(Path(db).expanduser().resolve())


def of(file: Path, settings: Settings) -> list[Period]:
    """Those in which the home of this database or session file fed this store."""
    found = (one for home in file.parents[:2] for one in read(home))
    own = (path_of(settings.db), settings.space)
    return [one for one in found if one.space is None or (one.db, one.space) == own]


def covers(periods: list[Period], record: object) -> bool:
    if not (periods and isinstance(record, Message) and record.conversation.source == "hermes" and record.at):
        return False
    return any(one.since <= record.at <= (one.until or datetime.max.replace(tzinfo=UTC)) for one in periods)
