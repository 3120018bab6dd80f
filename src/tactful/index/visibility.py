"""The audience rule's verdicts, and the one way in which they are applied to rows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from tactful.access import rule
from tactful.access.model import Caller, Home, Label
from tactful.access.rule import Audience, Extent
from tactful.access.spans import ALWAYS, NEVER, Spans, contains
from tactful.index.arrays import Array
from tactful.index.segment import Segment
from tactful.settings import Settings
from tactful.storage import accounts
from tactful.storage.rows import Row
from tactful.storage.spaces import Tx

Windows = dict[Label, Spans]
"""For labels of one home, the stamps at which their memories are visible."""


def audience_now(tx: Tx, settings: Settings, caller: Caller, room: Home | None, reach: Extent) -> Audience:
    """The audience of a view, given its room with all its memberships."""
    others = accounts.linked_in(tx, room.id) if room and room.members_known else ()
    links = accounts.same_person(tx, [caller.person, *others])
    return rule.gather(
        caller, room, links, reach, sharing=settings.allow_sharing, globals=settings.allow_global
    )


def judge(audience: Audience, home: Home, labels: Iterable[Label]) -> Windows:
    numbered = dict(enumerate(labels))
    return {numbered[nth]: spans for nth, spans in rule.windows(audience, home, numbered).items()}


@dataclass(frozen=True, slots=True)
class Verdicts:
    """A memory is visible if its stamp is in its label's window and it has not expired."""

    by_home: Mapping[int, Windows]

    def window(self, label: Label) -> Spans:
        return self.by_home[label.home].get(label, NEVER) if label.home in self.by_home else NEVER

    def admit(self, row: Row, now: int) -> bool:
        window = self.window(row.label)
        return (window == ALWAYS or contains(window, row.stamp)) and (
            row.expires is None or row.expires > now
        )

    def mask(self, segment: Segment, now: int) -> Array:
        """`admit`, for every row of a segment."""
        visible, windows = segment.live.copy(), list(map(self.window, segment.labels))
        visible[segment.expiring[segment.column("expires")[segment.expiring] <= now]] = False
        if limited := [number for number, window in enumerate(windows) if window != ALWAYS]:
            bounds = np.zeros((max(len(windows[number]) for number in limited), 2, len(windows)), np.int64)
            for number in limited:
                for nth, span in enumerate(windows[number]):
                    bounds[nth, :, number] = span
            doubtful = np.zeros(len(windows), bool)
            doubtful[limited] = True
            rows = np.flatnonzero(doubtful.take(segment.column("label_number")))
            spans, stamps = bounds[:, :, segment.column("label_number")[rows]], segment.column("stamp")[rows]
            visible[rows] &= ((spans[:, 0] <= stamps) & (stamps < spans[:, 1])).any(axis=0)
        return visible
