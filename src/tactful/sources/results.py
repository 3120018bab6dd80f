"""What imports and connected sources report."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

DateOrder = Literal["dmy", "mdy", "ymd"]


@dataclass(frozen=True, slots=True)
class Problem:
    """A record or a file that could not be read."""

    place: str
    detail: str
    after: datetime | None = None
    """The time of the last message that was read from that file before it."""


@dataclass(frozen=True, slots=True)
class ImportedRoom:
    id: str
    title: str | None
    members: list[str]
    """As the export has them. A room that already existed keeps its own list."""
    outcome: Literal["created", "existing", "private"]
    """`private`: the room exists and may not take this history, which went to the importer's own home."""


@dataclass(slots=True)
class Import:
    """What an import stored or, in a dry run, would store."""

    dry_run: bool = False
    files: int = 0
    formats: list[str] = field(default_factory=list)
    conversations: int = 0
    """Those with something new."""
    turns: int = 0
    notes: int = 0
    known: int = 0
    """Messages and notes that were imported before, whether or not they have since been forgotten."""
    retired: int = 0
    """Notes archived because their file no longer holds them."""
    skipped: dict[str, int] = field(default_factory=dict)
    """How many records were left out, by reason."""
    problems: list[Problem] = field(default_factory=list)
    """The first 100. `skipped` counts them all."""
    speakers: dict[str, int] = field(default_factory=dict)
    """New turns by the 20 most frequent speakers who were not taken for the importer."""
    rooms: list[ImportedRoom] = field(default_factory=list)
    partial: bool = False
    """The embedder failed. Until it works, the new text is found by keyword only."""
    id: str | None = None
    """For `undo_import`. None if nothing was stored, and for a sync."""


@dataclass(frozen=True, slots=True)
class PastImport:
    id: str
    person: str
    name: str
    """That of the file or folder."""
    started_at: datetime
    finished: bool
    """False while it runs, and if it was stopped. Importing the file again adds the rest."""
    report: Import
    """Without `speakers`, or its rooms' members."""


@dataclass(frozen=True, slots=True)
class Speaker:
    """Someone in an import who was not taken for the importer."""

    id: str
    name: str
    turns: int


@dataclass(frozen=True, slots=True)
class Progress:
    stage: Literal["surveying", "storing", "embedding"]
    done: int
    total: int
    """Bytes of the files or, while embedding, memories."""


OnProgress = Callable[[Progress], object]


@dataclass(frozen=True, slots=True)
class DiscoveredSource:
    format: str
    path: str
    profile: str | None
    """The name of a Hermes profile."""
    connected: bool


@dataclass(frozen=True, slots=True)
class ConnectedSource:
    id: str
    person: str
    path: str
    format: str | None
    """None for a folder that is no agent's own. Each of its files is recognised by itself."""
    synced_at: datetime | None
    """When it was last read without an error."""
    error: str | None = None
    """Why the latest sync failed, if it did."""


@dataclass(frozen=True, slots=True)
class Sync:
    """One source's news. `error` says why it could not be read at all."""

    source: ConnectedSource
    imported: Import
    error: str | None = None
