"""How the memories of a snapshot relate: which turn follows which, and what was learned from what."""

import numpy as np

from tactful.index.arrays import Array, Growing
from tactful.index.segment import KINDS
from tactful.index.snapshot import Snapshot
from tactful.index.speakers import Speakers
from tactful.text.wording import FIRST_PERSON, STANDING

TURN, SUMMARY = KINDS.index("turn"), KINDS.index("summary")

REACH = 3
# A pause this long, in microseconds, ends a conversation.
_PAUSE = 4 * 3600 * 10**6
_APART = 1 << 32


class Layout:
    """Derived from one snapshot, and extended as that grows."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._reset()

    def _reset(self) -> None:
        self.size = self.total_length = self.unembedded = self.human_turns = self.assistant_turns = 0
        self.has_titles = self.has_notes = False
        self.speakers = Speakers()
        self.lengths = Growing(np.float32)
        self.handicaps = Growing(np.float32)
        """For the first pass: scraps answer nothing, and long texts match much by chance."""
        self.personal = Growing(np.int8)
        """-1 for the assistant's words; 1 for a note or a person's words about themselves; 2 for a taste."""
        self.around = Growing(np.int32, 2 * REACH + 1)
        """Each memory's position, between those of the turns before and after it; -1 where there is none."""
        self.places = Growing(np.int64)
        """Turns of one conversation have consecutive places. All else is far apart."""
        self.learned, self.sources = Growing(np.intp), Growing(np.intp)
        """The positions of learned memories, and of the first source of each."""
        self.offspring: dict[int, list[int]] = {}
        """The same, by source."""
        self._tails: dict[tuple[int, int], int] = {}

    def origins(self, positions: Array) -> Array:
        """The positions, with each learned memory's replaced by its source's."""
        if not len(self.learned):
            return positions
        at = self.learned.values[:-1].searchsorted(positions)
        return np.where(self.learned.values[at] == positions, self.sources.values[at], positions)

    def rule_out(self, scores: Array, allowed: Array) -> None:
        """Set to minus infinity what is not allowed, and what competes through a source that is."""
        if not allowed.all():
            scores[~allowed] = -np.inf
        if len(self.learned):
            scores[self.learned.values[allowed[self.sources.values]]] = -np.inf

    def _extend(self, snapshot: Snapshot) -> None:
        new = slice(self.size, len(snapshot))
        positions = np.arange(new.start, new.stop)
        kinds, traits = snapshot.column("kind")[new], snapshot.column("traits")[new]
        turns = positions[kinds == TURN]
        self.around.extend(np.full((len(positions), 2 * REACH + 1), -1, np.int32))
        self.around.values[new, REACH] = positions
        self.places.extend(positions * _APART)
        if len(turns) and not self._thread(snapshot, turns):
            self._reset()
            self._extend(snapshot)
            return
        self.speakers.extend(snapshot, turns)
        replies = int(snapshot.column("assistant")[turns].sum())
        self.assistant_turns += replies
        self.human_turns += len(turns) - replies
        self.lengths.extend(traits["length"])
        lengths = self.lengths.values[new]
        self.handicaps.extend(7 / (2 + lengths) + 0.6 * np.log1p(lengths))
        self.total_length += int(traits["length"].sum())
        on_self = (traits["flags"] & FIRST_PERSON > 0) | (kinds != TURN)
        personal = on_self.astype(np.int8) + (traits["flags"] & STANDING > 0)
        self.personal.extend(np.where(snapshot.column("assistant")[new], -1, personal))
        self.has_titles |= bool(traits["title_length"].any())
        self.unembedded += len(positions) - int(snapshot.column("embedded")[new].sum())
        if len(turns) < len(positions):
            sources = snapshot.column("source")[new]
            self.has_notes |= bool(((kinds != TURN) & (sources == 0)).any())
            self._attach(snapshot, positions[(sources != 0) & (kinds != SUMMARY)])
        self.size = len(snapshot)

    def _attach(self, snapshot: Snapshot, learned: Array) -> None:
        """Membership each learned memory to its first source, unless that was itself learned."""
        if len(learned):
            cited = snapshot.column("source")
            sources = snapshot.positions(cited[learned])
            held = (sources >= 0) & (cited[sources] == 0)
            self.learned.extend(learned[held])
            self.sources.extend(sources[held])
            for source, one in zip(sources[held].tolist(), learned[held].tolist(), strict=True):
                self.offspring.setdefault(source, []).append(one)

    def _thread(self, snapshot: Snapshot, turns: Array) -> bool:
        """Chain new turns to their conversations. False if one belongs before a turn already chained."""
        homes, sessions, stamps, at = map(snapshot.column, ("home", "session", "stamp", "at"))
        turns = turns[np.lexsort((stamps[turns], sessions[turns], homes[turns]))]
        before = np.concatenate([[-1], turns[:-1]])
        opens = (homes[turns] != homes[before]) | (sessions[turns] != sessions[before])
        opens[0] = True
        firsts = opens.nonzero()[0]
        threads = list(zip(homes[turns[firsts]].tolist(), sessions[turns[firsts]].tolist(), strict=True))
        before[firsts] = [self._tails.get(thread, -1) for thread in threads]
        if ((before >= 0) & (stamps[before] > stamps[turns])).any():
            return False
        self._tails.update(zip(threads, turns[np.append(firsts[1:], len(turns)) - 1].tolist(), strict=True))
        before[np.abs(at[turns] - at[before]) > _PAUSE] = -1
        joined, steps = before >= 0, np.arange(len(turns))
        around, later, earlier = self.around.values, turns[joined], before[joined]
        for step in range(1, REACH + 1):
            around[later, REACH - step], around[earlier, REACH + step] = earlier, later
            earlier = around[earlier, REACH - 1]
            later, earlier = later[earlier >= 0], earlier[earlier >= 0]
        places = self.places.values
        heads = np.maximum.accumulate(np.where(opens | ~joined, steps, 0))
        places[turns] = np.where(joined, places[before] + 1, places[turns])[heads] + steps - heads
        return True


def layout_of(snapshot: Snapshot) -> Layout:
    layout = snapshot.derived(Layout)
    if layout.size < len(snapshot):
        layout._extend(snapshot)
    return layout
