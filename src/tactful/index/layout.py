"""How the memories of a snapshot relate: which turn follows which, and what was learned from what."""

import numkong
import numpy as np

from tactful.index.arrays import NO_ROWS, Array, joined
from tactful.index.columns import SUMMARY, TURN
from tactful.index.snapshot import Part, Snapshot
from tactful.index.speakers import Speakers

__all__ = ["REACH", "SUMMARY", "TURN", "Layout", "layout_of"]

REACH = 3
_STEPS = np.arange(-REACH, REACH + 1)[:, None]


class Layout:
    """A bot stores each message before it reads, so this is worked out for almost every read."""

    def __init__(self, snapshot: Snapshot) -> None:
        column, parts = snapshot.column, snapshot.parts
        turns = column("kind") == TURN
        self.size, self.lengths, turn_count = len(snapshot), column("length"), _count(turns)
        self.unembedded = self.size - _count(column("embedded"))
        self.assistant_turns = _count(column("assistant") & turns)
        self.human_turns = turn_count - self.assistant_turns
        self.has_notes = turn_count < self.size and _count((column("source") == 0) > turns) > 0
        self.has_titles = self.has_notes and bool(column("traits")["title_length"].any())
        self.silent = column("silent").nonzero()[0]
        voices = [
            (part.segment.voices, part.take(part.segment.column("voice")), turns[part.start :][: part.size])
            for part in parts
        ]
        self.speakers = Speakers(column("speaker"), turns, voices)
        self.learned, self.sources = map(joined, zip(*map(_learned, parts), strict=True))
        """The positions of learned memories, ascending, and of the first source of each."""
        self.own_words = np.ones(self.size, bool)
        """False for those. They repeat their sources, so no statistic counts them."""
        self.own_words[self.learned] = False
        self.counted = max(self.size - len(self.learned), 1)
        self.with_vector = _count(column("embedded") & self.own_words)
        self.mean_length = self.moments(self.lengths)[0] / self.counted
        turns, opens = map(joined, zip(*map(_conversations, parts), strict=True))
        firsts = opens.nonzero()[0]
        # All turns lie in one line, with a gap before each conversation. All else points to the first gap.
        self._firsts = firsts + np.arange(len(_STEPS), len(_STEPS) + REACH * len(firsts), REACH)
        taken = np.ones(len(turns) + REACH * len(firsts) + len(_STEPS), bool)
        taken[: len(_STEPS)] = taken[-REACH:] = taken[self._firsts + _STEPS[:REACH]] = False
        self._slots, self._line = np.full(self.size + 1, REACH, np.int32), np.full(len(taken), -1)
        self._line[taken] = turns
        self._slots[self._line] = np.arange(len(taken), dtype=np.int32)
        replies = parents = (column("parent") != 0).nonzero()[0]
        if len(replies):
            replies = replies[column("written")[replies].argsort()]
            parents = snapshot.positions(column("parent")[replies])
        self._replies, self._parents = replies[parents >= 0], parents[parents >= 0]
        self.has_replies = bool(len(self._replies))
        """Whether any turn names, in `reply_to`, one that is visible too."""
        self._parent_of = np.full(self.size if self.has_replies else 0, -1, np.int32)
        self._parent_of[self._replies] = self._parents

    def moments(self, values: Array) -> tuple[float, float]:
        """The sum of a value for each memory, and of its square, without what was learned."""
        total, squares = numkong.moments(values)
        if len(self.learned):
            left_out = numkong.moments(values[self.learned])
            return total - left_out[0], squares - left_out[1]
        return total, squares

    def parents(self, positions: Array) -> Array:
        """The turn that each names in `reply_to`, however far back; -1 for none."""
        return self._parent_of.take(positions) if self.has_replies else np.full(len(positions), -1)

    def replies(self, position: int) -> Array:
        """The turns that name this one, the earliest first."""
        found: Array = self._replies[self._parents == position]
        return found

    def around(self, positions: Array) -> Array:
        """A column for each: its position, between those of `REACH` turns on each side; -1 for none.

        The turn before a reply is the one that it names.
        """
        found: Array = self._line[self._slots[positions] + _STEPS]
        found[REACH] = positions
        if self.has_replies:
            parents = self.parents(positions)
            named, earlier = parents >= 0, found[: REACH - 1]
            np.copyto(earlier, found[REACH - 1], where=named & (earlier == parents))
            found[REACH - 1, named] = parents[named]
        return found

    def places(self, positions: Array) -> Array:
        """Turns of one conversation have consecutive places. All else is far apart."""
        slots = self._slots[positions]
        found: Array = np.where(slots == REACH, -positions, self._firsts.searchsorted(slots, "right")) << 32
        found += slots
        return found

    def origins(self, positions: Array) -> Array:
        """The positions, with each learned memory's replaced by its source's."""
        if not len(self.learned):
            return positions
        at = self.learned[:-1].searchsorted(positions)
        return np.where(self.learned[at] == positions, self.sources[at], positions)

    def lend(self, values: Array) -> Array:
        """Raise each source to the best of what was learned from it, so that the two compete as one."""
        if len(self.learned):
            values = values.copy()
            np.maximum.at(values, self.sources, values[self.learned])
        return values

    def learned_from(self, positions: Array | list[int]) -> tuple[Array, Array]:
        """What was learned from these, and the source of each."""
        wanted = np.zeros(self.size, bool)
        wanted[positions] = True
        at = wanted.take(self.sources).nonzero()[0]
        return self.learned[at], self.sources[at]

    def offspring(self, positions: list[int]) -> dict[int, list[int]]:
        """What was learned from each of these, for those that taught anything."""
        found: dict[int, list[int]] = {}
        if len(self.learned):
            learned, sources = self.learned_from(positions)
            for source, one in zip(sources.tolist(), learned.tolist(), strict=True):
                found.setdefault(source, []).append(one)
        return found


def _count(mask: Array) -> int:
    return int(np.count_nonzero(mask))


def _learned(part: Part) -> tuple[Array, Array]:
    if not len((segment := part.segment).learned):
        return NO_ROWS, NO_ROWS
    learned, sources = part.positions(segment.learned), part.positions(segment.sources)
    held = (learned >= 0) & (sources >= 0) & (segment.sources >= 0)
    return learned[held], sources[held]


def _conversations(part: Part) -> tuple[Array, Array]:
    """The visible turns, one conversation after another, and whether each opens one."""
    _, rows, opens = threads = part.segment.threads
    if part.size < len(part.segment):
        rows, opens = threads.among(part.visible, part.segment.column("at"))
    return part.positions(rows), opens


def layout_of(snapshot: Snapshot) -> Layout:
    return snapshot.shared(Layout)
