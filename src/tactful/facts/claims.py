"""What one keyed memory says, as reconciliation sees it."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from tactful.access.model import Label
from tactful.facts.record import Fact
from tactful.storage.rows import Details
from tactful.units import FOREVER


class Claim(NamedTuple):
    """Claims sort oldest first."""

    at: int
    written: int
    id: int
    label: Label
    key: str
    value: str
    confidence: float
    sources: list[int]
    folds: str | None
    """Why it is never listed. See `Details.folds`."""
    fact: Fact
    due: int
    until: int
    called: str | None
    """Whom it is about: someone else as they were called, or else the speaker's display name."""

    @classmethod
    def read(cls, at: int, written: int, id: int, label: Label, details: Details) -> "Claim":
        sources = details.get("sources", [])[: details.get("cited")]
        said = (details["key"], details["value"], details.get("confidence", 1.0), sources)
        period = (details.get("due", FOREVER), details.get("until", FOREVER))
        called = details.get("about") or details.get("display_name")
        return cls(at, written, id, label, *said, details.get("folds"), Fact.of(details), *period, called)

    @property
    def shown_as(self) -> int:
        """A fact learned from a note gives way to the note."""
        return self.sources[0] if self.folds else self.id


def joint_confidence(claims: Iterable[Claim]) -> float:
    return round(1 - math.prod(1 - claim.confidence for claim in claims), 6)
