"""What one keyed memory says, as reconciliation sees it."""

import math
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple, cast

import msgspec
from pydantic_core import to_json

from tactful.access.model import Label
from tactful.facts.labels import MATTERS
from tactful.facts.record import Fact
from tactful.index.arrays import Array
from tactful.storage.rows import Details
from tactful.text.dates_shifts import FURTHEST
from tactful.units import FOREVER

_NO_FACT = Fact()


class Claim(msgspec.Struct, order=True, gc=False):
    """Decoded from a memory's `Details`, whose names it has, when it is needed. Claims sort oldest first."""

    # These four are in columns of their own.
    at: int = 0
    written: int = 0
    id: int = 0
    label: Label = cast(Label, None)

    key: str = ""
    value: str = ""
    confidence: float = 1.0
    sources: tuple[int, ...] = ()
    cited: int | None = None
    folds: str | None = None
    """Why it is never listed."""
    fact: Fact = _NO_FACT
    about: str | None = None
    display_name: str | None = None
    due: int = FOREVER
    until: int = FOREVER
    corrected: bool = False
    moved_by: tuple[int, ...] = ()
    """Never stored. For a plan as later news has left it, the last shift."""

    def complete(self, label: Label) -> None:
        self.label = label
        if self.cited is not None:
            self.sources = self.sources[: self.cited]
        if self.fact is _NO_FACT:
            self.fact = Fact.of({"key": self.key})

    @property
    def called(self) -> str | None:
        """Whom it is about: someone else as they were called, or else the speaker's display name."""
        return self.about or self.display_name

    @property
    def shown_as(self) -> int:
        """A fact learned from a note gives way to the note."""
        return self.sources[0] if self.folds else self.id

    @property
    def names(self) -> Sequence[str]:
        """By which it is looked up: at most two."""
        if self.fact.handles or not self.fact.matter or not self.label.owner:
            return self.fact.handles
        return [name.casefold() for name in (self.label.owner, self.called) if name]

    @property
    def topic(self) -> str:
        return MATTERS[self.fact.matter][0] if self.fact.matter else f"key {self.key}"

    @property
    def project(self) -> str | None:
        """Keys and rules are per project. What people say of themselves is true of them in any."""
        is_bound = self.fact.matter in (None, "convention", "decision") or not self.sources
        return self.label.project if is_bound else None


class Subject(NamedTuple):
    """Claims bear on one another only within one of these."""

    person: Hashable
    """Their accounts. Unowned claims count as their home's."""
    topic: str
    """Or the key of a claim that has no topic."""
    of_others: bool = False
    project: str | None = None


_decode = msgspec.json.Decoder(list[Claim]).decode


class Stored(NamedTuple):
    """Claims as the index holds them: an array for each of these, and no object."""

    at: Array
    written: Array
    id: Array
    label: Array
    details: Array
    changed: Array

    def common_start(self, other: "Stored") -> int:
        """How many of the first are the same in both."""
        size = min(len(self.id), len(other.id))
        differ = (self.id[:size] != other.id[:size]) | (self.changed[:size] != other.changed[:size])
        return int(differ.argmax()) if differ.any() else size

    def take(self, rows: Array | Sequence[int]) -> "Stored":
        return Stored(*[column.take(rows) for column in self])

    def read(self) -> list[Claim]:
        *columns, details = [column.tolist() for column in self[:-1]]
        claims = _decode(b"[%b]" % b",".join(details))
        for claim, claim.at, claim.written, claim.id, label in zip(claims, *columns, strict=True):
            claim.complete(label)
        return claims


def is_readable(details: Details) -> bool:
    """For details from outside. One that is not would stop every read of its home."""
    try:
        (claim,) = _decode(to_json([details]))
    except msgspec.DecodeError:
        return False
    if any(abs(days) > FURTHEST for days in claim.fact.shift or ()) or not 0 <= claim.fact.hint <= 1:
        return False
    return {claim.fact.matter, *claim.fact.near} <= {None, *MATTERS} and len(claim.fact.handles) <= 2


def joint_confidence(claims: Iterable[Claim]) -> float:
    return round(1 - math.prod(1 - claim.confidence for claim in claims), 6)
