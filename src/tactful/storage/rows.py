"""A memory as it is stored."""

from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from typing import Any, Literal, NamedTuple

from typing_extensions import TypedDict

from tactful import units
from tactful.access.model import Label
from tactful.records import Kind, Role, Scene, Topic

PROFILE_KINDS: tuple[Kind, ...] = ("profile", "preference")
DOCUMENT = "document"
"""The origin of a document's sections, and the key of its name in their metadata."""
NEEDS_VECTORS, NEEDS_TERMS = 1, 2
"""The bits of a stored row's backlog."""


class FirstPassages(bytes):
    """The vectors of a text's opening. The rest are to follow."""


class Details(TypedDict, total=False):
    """Everything about a memory that may reveal content, but for its text. Defaults are left out."""

    title: str
    key: str
    value: str
    """What it says about its key, normalised so that a repeat is equal. By default, its text's hash."""
    tags: list[str]
    keywords: list[str]
    metadata: dict[str, Any]
    confidence: float
    valence: float
    speaker: str
    """By default, its owner."""
    display_name: str
    message_id: str
    reply_to: str
    """Both as the platform has them."""
    parent: int
    """The turn that `reply_to` named when this one was stored. It may be hidden, or gone."""
    mentions: list[str]
    role: Role
    session: str
    scene: Scene
    origin: str
    sources: list[int]
    cited: int
    """How many of `sources`, from the first, it cites. The rest only shared its prompt."""
    zone: int
    """The offset of `at`, in seconds east of UTC."""
    again: int
    """When a note that states a fact was last said again."""
    due: int
    until: int
    """The end of the period that starts at `due`."""
    folds: Literal["note", "duplicate", "verdict"]
    """On a learned row that is never listed: it restates a note, merges two, or is a model's verdict."""
    topic: Topic
    about: str
    fact: dict[str, Any]
    """A `facts.record.Fact`."""
    corrected: bool
    whole: str
    """Its text as it was said, when sentences that were forgotten as facts have been cut from `text`."""
    silent: bool
    """Every sentence has been cut."""
    retracted: bool
    """Its speaker asked in chat to have it forgotten."""
    forgotten: list[str]
    """What was learned from it and then forgotten."""
    worth: list[float]
    """Its importance as given, and as upkeep last left it."""
    editor: str
    replies: list[int]
    """The assistant's replies that named this turn from afar, or that it left behind in its room."""
    revoked: list[str]
    """Keyed hashes of the accounts whose grants were taken back."""
    withheld: bool
    """It is secret for some reason beyond a credential that masking would cover."""


class StoredLink(NamedTuple):
    """A link from the memory that holds it."""

    target: int
    type: str
    strength: float
    touched: int


@dataclass(slots=True)
class Row:
    id: int
    label: Label
    text: str
    details: Details
    at: int
    written: int
    stamp: int = 0
    changed: int = 0
    revised: int = 0
    answers: int | None = None
    version: int = 1
    updated: int | None = None
    expires: int | None = None
    importance: float = 0.5
    uses: int = 0
    used: int | None = None
    archived: bool = False
    digest: int | None = None
    links: list[StoredLink] = field(default_factory=list)
    analysis: bytes | None = None
    """Traits, then terms. This and `vector` are set for writing only; a fetch leaves them out."""
    vector: bytes | None = None

    @property
    def standing(self) -> bool:
        return "key" in self.details or self.label.kind in (*PROFILE_KINDS, "intention")

    @property
    def backlog(self) -> int:
        return NEEDS_VECTORS if isinstance(self.vector, FirstPassages) else 0

    @property
    def whole_text(self) -> str:
        """Its text as it was said, with any sentence that was cut when a fact was forgotten."""
        return self.details.get("whole", self.text)

    @property
    def by_assistant(self) -> bool:
        return self.details.get("role") == "assistant"

    def local_time(self, store_zone: tzinfo | None) -> datetime:
        """When it happened, on its speaker's calendar: in the store's zone, unless `at` named another.

        Platforms give times in UTC wherever people are, so that names no zone. None is the machine's.
        """
        zone = self.details.get("zone", 0)
        return units.moment(self.at, zone) if zone else units.moment(self.at).astimezone(store_zone)

    @property
    def is_listed(self) -> bool:
        """False for what was learned only for its bearing on other memories."""
        return "folds" not in self.details and not self.details.get("fact", {}).get("tentative")

    @property
    def speaker(self) -> str | None:
        return self.details.get("speaker", self.label.owner)
