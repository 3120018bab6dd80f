"""The vocabulary, and the plain values that calls return."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, Literal, TypeVar

Kind = Literal[
    "turn",
    "fact",
    "preference",
    "profile",
    "knowledge",
    "task",
    "context",
    "learning",
    "emotional",
    "procedural",
    "episodic",
    "semantic",
    "summary",
    "intention",
]
Topic = Literal[
    "name", "home", "work", "study", "family", "pets", "health", "diet", "money", "tastes", "style", "plans",
    "other",
]  # fmt: skip
Sensitivity = Literal["normal", "private", "secret"]
Scope = Literal["private", "room", "shared", "global"]
Scene = Literal["chat", "working"]
Role = Literal["user", "assistant"]
Reach = Literal["here", "wide", "own", "auto"]
Level = Literal["read", "write", "full"]
RoomAccess = Literal["closed", "open", "confidential"]
Method = Literal["hybrid", "keyword", "semantic", "graph"]
Permission = Literal["read", "write", "share", "publish", "moderate"]


@dataclass(frozen=True, kw_only=True)
class Memory:
    """One record as a view sees it: a verbatim turn, a note, or something learned from `sources`."""

    id: str
    text: str
    kind: Kind
    title: str | None
    key: str | None
    tags: list[str]
    keywords: list[str]
    metadata: dict[str, Any]
    importance: float
    confidence: float
    valence: float
    owner: str | None
    room: str | None
    """The room it was made in, or None for its owner's own home."""
    scope: Scope
    sensitivity: Sensitivity
    grants: dict[str, Level]
    """Whom it is shared with. Empty unless only its owner is listening."""
    speaker: str | None
    display_name: str | None
    role: Role | None
    origin: str
    """What brought it in: `observe`, `remember`, a learner or an importer."""
    sources: list[str]
    session: str | None
    agent: str | None
    scene: Scene
    at: datetime
    """When it happened."""
    created_at: datetime
    updated_at: datetime
    expires_at: datetime | None
    due_at: datetime | None
    """When a plan is for."""
    version: int
    archived: bool
    superseded_by: str | None
    """A newer memory, visible here, that outdates this one or a fact learned from it."""
    outdated: bool
    access_count: int = field(compare=False)
    last_accessed_at: datetime | None = field(compare=False)
    topic: Topic | None = None
    """What a learned fact or an entry of a profile is about."""
    about: str | None = None
    """Whom a learned fact tells of, as they were called, if that is not its speaker."""
    project: str | None = None
    withheld: bool = False
    """It is secret for more than a credential, so none of its text may reach a model."""
    message_id: str | None = None
    """The platform's id, which the message had as `id`."""
    reply_to: str | None = None
    """The platform's id of the message that it replies to."""
    mentions: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Hit(Memory):
    """A memory that a recall found."""

    score: float
    similarity: float
    """The plain cosine with the query; 0 where either has no vector."""
    explanation: dict[str, float] | None
    """Each signal's share of the score, with `explain=True`."""


M = TypeVar("M", bound=Memory)


def made(shape: type[M], fields: dict[str, Any]) -> M:
    """A record that takes over a dict of all its fields. A frozen `__init__` is ten times slower."""
    record = object.__new__(shape)
    object.__setattr__(record, "__dict__", fields)
    return record


class Hits(list[Hit]):
    """Hits, best first. `partial` is true when some of the search could only be done by keyword."""

    def __init__(self, items: Iterable[Hit] = (), partial: bool = False) -> None:
        super().__init__(items)
        self.partial = partial


class Matches(list[Hit]):
    """One page of a search, out of `total`. `partial` is as for `Hits`."""

    def __init__(self, items: Iterable[Hit] = (), total: int = 0, partial: bool = False) -> None:
        super().__init__(items)
        self.total, self.partial = total, partial


class Page(list[Memory]):
    """One page of memories, out of `total`. Pass `cursor` back for the next; it is None on the last."""

    def __init__(self, items: Iterable[Memory] = (), cursor: str | None = None, total: int = 0) -> None:
        super().__init__(items)
        self.cursor, self.total = cursor, total


@dataclass(frozen=True, slots=True)
class Receipt:
    """What a write stored."""

    ids: list[str]
    """One id for each stored message, in order. A repeat has the id that it was given the first time."""
    skipped: dict[str, int]
    """Messages left out, counted by reason: `tool`, `system`, `developer`, `empty`, `media`, `repeat`."""
    partial: bool = False
    """The embedder failed: the text is stored and found by keyword, and its vectors will follow."""


@dataclass(frozen=True, slots=True)
class Revision:
    """One version of a memory."""

    version: int
    text: str
    title: str | None
    tags: list[str]
    metadata: dict[str, Any]
    by: str | None
    at: datetime
    secret: bool = False
    """It was a secret at this version."""


@dataclass(frozen=True, slots=True)
class Erasure:
    """What a deletion removed or, in a dry run, would remove."""

    ids: list[str]
    pending: bool = False
    """Gone from every query, but a reader keeps old bytes in the files for now. It is retried."""
    matched: bool = True
    """False if the person, or every id, was unknown, so that there was nothing to delete."""
    current: list[str] = field(default_factory=list)
    """After `forget`: the older memories that are no longer outdated."""


@dataclass(frozen=True, slots=True)
class Stats:
    """Totals over what a view can see."""

    total: int
    by_kind: dict[str, int]
    by_scope: dict[str, int]
    people: int
    sessions: int
    mean_importance: float | None
    last_update: datetime | None


@dataclass(frozen=True, slots=True)
class Day:
    date: date
    count: int


@dataclass(frozen=True, slots=True)
class Hearer:
    person: str
    reason: str
    """`owner`, `member`, `spoke there`, or a grant such as `read grant`."""


Remedy = Literal["mark_normal", "share", "reach_wide"]


@dataclass(frozen=True, slots=True)
class KeptOut:
    """Why a memory does not surface in a room."""

    room: str
    people: list[str]
    """The listeners there who may not hear it."""
    stranger: bool
    """The room has no complete list, and the stranger who is taken to be listening may not hear it."""
    secret: bool
    remedies: list[Remedy]
    """Each would let it in: making it `normal`, sharing it with `people`, or asking with `reach="wide"`."""


@dataclass(frozen=True, slots=True)
class Hearers:
    """Who can hear a memory now."""

    everyone: bool
    people: list[Hearer]
    """Those who hear it when alone. Accounts linked to theirs do too."""
    rooms: list[str]
    """The asker's rooms in which it surfaces for them at the default reach."""
    kept_out: list[KeptOut] = field(default_factory=list)
    """The asker's other rooms."""


@dataclass(frozen=True, slots=True)
class Room:
    id: str
    members: list[str] | None
    access: RoomAccess
    name: str | None = None
    complete: bool = False
    """Whether `members` is everyone. Otherwise a stranger is taken to be listening too."""


@dataclass(frozen=True, slots=True)
class Person:
    id: str
    display_name: str | None
    display_names: list[str]
    """All that they have spoken under, the latest first."""
    rooms: list[str]
    """Where they are on the list, or have spoken and not left."""
    turns: int
    last_spoke_at: datetime | None


@dataclass(frozen=True, slots=True)
class Project:
    id: str
    """What `store.view` takes. For a coding agent's project, the path of its repository."""
    name: str
    """The last part of that path, or else the id."""
    memories: int
    last_at: datetime


@dataclass(frozen=True, slots=True)
class Event:
    """One entry of the audit log. It holds ids and never text."""

    at: datetime
    action: str
    person: str | None
    """Whose view was used; None for a call on the store."""
    room: str | None
    ids: list[str]
    detail: str | None
    actor: str | None = None
    """Who acted, if they came through the server: the person of their token. Otherwise the host did."""
    token: str | None = None
    """That token's id."""
