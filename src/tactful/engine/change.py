"""One write transaction, with the bookkeeping that keeps caches and learned memories right."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import groupby

from tactful import units
from tactful.access.model import Caller, Home, Label
from tactful.engine.core import Engine
from tactful.engine.journal import event
from tactful.facts import corrections
from tactful.records import Event
from tactful.storage import audit, homes, memories, scans, tails, threads
from tactful.storage.rows import Row
from tactful.storage.spaces import Tx

STEP = 250
"""How many rows one write of a long deletion takes."""
_BETWEEN_STEPS = 0.01


class Change:
    """A row changes only while its home is locked, and each change takes the next tick of that clock."""

    def __init__(self, engine: Engine, tx: Tx, caller: Caller | None) -> None:
        self.engine, self.tx, self.caller = engine, tx, caller
        self.homes: dict[int, Home] = {}
        self.events: list[Event] = []
        self.removed: dict[int, Row] = {}
        self.cut = False
        """Whether a turn lost a sentence, and now waits for a vector."""
        self._opening_clocks: dict[int, int] = {}
        self._labels: dict[Label, int] = {}

    @property
    def deleted(self) -> list[int]:
        return list(self.removed)

    def lock(self, wanted: Mapping[int, str | None]) -> None:
        """Lock homes, given by id with their rooms. Name all in one call: the order prevents deadlock."""
        for id in sorted(wanted.keys() - self.homes.keys()):
            self.homes[id] = homes.lock(self.tx, id, wanted[id])
            self._opening_clocks[id] = self.homes[id].clock

    def lock_home(self, person: str, room: str | None) -> Home:
        """Lock the room or, if it is None, the person's own home."""
        id = homes.own_id(self.tx, person) if room is None else homes.room_id(self.tx, room)
        self.lock({id: room})
        return self.homes[id]

    def lock_rows(self, rows: Iterable[Row], also: Mapping[int, str | None] | None = None) -> dict[int, Row]:
        """Lock the homes of rows read earlier, and read them again. Those gone from there are left out."""
        seen = {row.id: row.label for row in rows}
        self.lock({label.home: label.room for label in seen.values()} | dict(also or {}))
        return {
            id: row for id, row in memories.fetch(self.tx, seen).items() if row.label.home == seen[id].home
        }

    def tick(self, home: int) -> int:
        self.homes[home].clock += 1
        return self.homes[home].clock

    def record(self, action: str, ids: Iterable[int] = (), detail: str | None = None) -> None:
        self.events.append(event(action, self.caller, ids, detail))

    def _label_id(self, label: Label) -> int:
        if label not in self._labels:
            self._labels[label] = homes.label_id(self.tx, label)
        return self._labels[label]

    def _store_labels(self, rows: Sequence[Row]) -> None:
        if any(row.vector for row in rows):
            self.engine.embedder.require_match(self.tx.state)
        new = sorted({row.label for row in rows} - self._labels.keys(), key=lambda label: label.home)
        for id, some in groupby(new, lambda label: label.home):
            labels = {label: self._label_id(label) for label in some}
            homes.add_labels(self.tx, self.homes[id], labels)
            self.homes[id].public |= any(label.is_global for label in labels)

    def stamp(self, row: Row) -> None:
        """Give a new row its place in commit order. A learned row keeps the stamp of its last source."""
        row.changed = row.revised = self.tick(row.label.home)
        if not row.stamp:
            home, undated = self.homes[row.label.home], row.at == row.written
            row.stamp = row.changed
            row.written = home.latest = units.not_before(row.written, home.latest)
            row.at = row.written if undated else row.at

    def add(self, rows: Sequence[Row]) -> None:
        """Store new, analysed rows."""
        for row in rows:
            if not row.changed:
                self.stamp(row)
        self._store_labels(rows)
        memories.insert(self.tx, rows, self._label_id)

    def save(self, rows: Sequence[Row]) -> None:
        """Write back rows whose changes leave what was learned from them true."""
        for row in rows:
            row.changed = self.tick(row.label.home)
            self.cut |= row.analysis is not None and row.vector is None and "whole" in row.details
        self._store_labels(rows)
        memories.update(self.tx, rows, self._label_id)

    def revise(self, rows: Sequence[Row], *, reworded: bool = False) -> None:
        """Write back rows whose words or audience changed. What was learned from them is learned again."""
        for row in rows:
            row.revised = self.tick(row.label.home)
        self.save(rows)
        self.withdraw(rows, "reworded" if reworded else "relabelled")

    def withdraw(self, sources: Sequence[Row], fate: corrections.Fate) -> None:
        """Remove what was learned from these. Its other sources will be learned from again."""
        learned = memories.learned_from(self.tx, [row.id for row in sources])
        if spared := {row.id: row for row in learned if corrections.survives(self, row, sources, fate)}:
            self.save(list(spared.values()))
        if not (learned := [row for row in learned if row.id not in spared]):
            return
        self.remove(learned)
        others = {id for row in learned for id in row.details["sources"]} - {row.id for row in sources}
        survivors = list(memories.fetch(self.tx, others).values())
        for row in survivors:
            row.revised = self.tick(row.label.home)
        self.save(survivors)

    def remove(self, rows: Sequence[Row]) -> None:
        """Delete rows, their earlier wordings and all that was learned from them."""
        if not (rows := list({row.id: row for row in rows if row.id not in self.removed}.values())):
            return
        memories.delete(self.tx, rows)
        self.leave_tombstones(rows)
        self.removed.update((row.id, row) for row in rows)
        self.withdraw(rows, "removed")
        memories.release_sources(self.tx, [row.id for row in rows])

    def leave_tombstones(self, rows: Sequence[Row]) -> None:
        memories.add_tombstones(
            self.tx, [(row.label.home, self.tick(row.label.home), row.id) for row in rows]
        )
        scans.prune_tombstones(self.tx, {row.label.home for row in rows})

    def raise_to(self, rows: Iterable[Row], sensitivity: int) -> None:
        """Raise turns of one home, and the replies to them, to at least this sensitivity."""
        if not (turns := list(rows)):
            return
        found = {row.id: row for row in (*turns, *threads.replies_to(self.tx, turns))}
        low = [row for row in found.values() if row.label.sensitivity < sensitivity]
        for row in low:
            row.label = row.label._replace(sensitivity=sensitivity)
            row.details["withheld"] = True
            tails.follow(self.tx, row.label.home, row)
        self.revise(low)

    def finish(self) -> None:
        for id, home in self.homes.items():
            if home.clock != self._opening_clocks[id]:
                homes.save(self.tx, home)
        if self.events:
            audit.add(self.tx, self.events)


def in_steps(engine: Engine, ids: list[int]) -> Iterator[list[int]]:
    """Ids for one short write after another, with time between for other writers. Closing ends it."""
    for start in range(0, len(ids), STEP):
        if start:
            time.sleep(_BETWEEN_STEPS)
        if engine.background.stopping.is_set():
            return
        yield ids[start : start + STEP]


@contextmanager
def changing(engine: Engine, caller: Caller | None, *, alone: bool = False) -> Iterator[Change]:
    """A write by a view, or by the host if `caller` is None. Never begin a read inside it."""
    with engine.space.write(alone=alone) as tx:
        change = Change(engine, tx, caller)
        yield change
        change.finish()
    engine.journal.announce(change.events)
