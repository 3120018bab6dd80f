"""The order of a segment's turns, and where their conversations begin."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tactful.index.arrays import NO_ROWS, Array, inserted

# A pause this long, in microseconds, ends a conversation.
_PAUSE = 4 * 3600 * 10**6


class Threads(NamedTuple):
    """Turns by home, session and commit order."""

    keys: Array = np.empty(0, complex)
    """Complex numbers sort by their real part, the thread, and then by the other, the stamp."""
    rows: Array = NO_ROWS
    opens: Array = np.empty(0, bool)
    """Whether each opens a conversation, to someone who sees them all."""

    def extended(self, turns: Array, column: Callable[[str], Array]) -> "Threads":
        if not len(turns):
            return self
        threads, stamps = (column("home")[turns] ^ column("session")[turns]) >> 12, column("stamp")[turns]
        order = np.lexsort((stamps, threads))
        added = Threads((threads + 1j * stamps)[order], turns[order], np.ones(len(turns), bool))
        at = self.keys.searchsorted(added.keys, "right")
        later = Threads(*(inserted(old, at, new) for old, new in zip(self, added, strict=True)))
        at += np.arange(len(at))
        seams = np.concatenate([at[at > 0], at[at < len(later.rows) - 1] + 1])
        later.opens[seams] = later._apart(seams - 1, seams, column("at"))
        return later

    def among(self, visible: Array, times: Array) -> tuple[Array, Array]:
        """`rows` and `opens` as they would be had the hidden rows never been written."""
        seen, opens = visible.take(self.rows), self.opens.copy()
        edges = np.diff(seen, prepend=False, append=False).nonzero()[0]
        resumed, ended = edges[2::2], edges[1:-1:2] - 1
        opens[edges[:1]], opens[resumed] = True, self._apart(ended, resumed, times)
        return self.rows[seen], opens[seen]

    def _apart(self, first: Array, second: Array, times: Array) -> Array:
        pauses = np.abs(times[self.rows[second]] - times[self.rows[first]])
        found: Array = (pauses > _PAUSE) | (self.keys[first].real != self.keys[second].real)
        return found
