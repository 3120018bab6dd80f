"""Working one task through the homes that it is behind in.

Progress commits with a batch's results, and only if it is still where the batch began, so work lands once
however many processes try it. A lease merely spares the others from trying.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from tactful import forks, units
from tactful.engine import vectors
from tactful.engine.change import changing
from tactful.engine.core import Engine
from tactful.errors import Error
from tactful.jobs.tasks import Counts, Outcome, Task
from tactful.ranking import related
from tactful.storage import homes, jobs, memories
from tactful.storage.jobs import JobState
from tactful.storage.spaces import Tx

SECOND = 1_000_000
FAILED_AFTER = 5
"""Failures in a row. A failed job is still tried once an hour, and by every `dream`."""

_LEASE = 10 * SECOND
_FIRST_RETRY = 5 * SECOND
_LAST_RETRY = 3600 * SECOND
_HOMES_A_BATCH = 64


@dataclass(slots=True)
class Share:
    """One home's part of a batch."""

    state: JobState
    ids: list[int]
    reaches: int
    """The progress that finishing it makes."""
    era: int

    @property
    def is_last(self) -> bool:
        return self.reaches == self.state.clock


class Lost(Exception):
    """Another worker got to a batch first."""


class Queue:
    def __init__(self, engine: Engine, task: Task) -> None:
        self.engine, self.task = engine, task
        self.worker = units.new_id()
        self.stopped = False
        forks.watch(self)

    def after_fork(self) -> None:
        self.worker = units.new_id()

    @property
    def era(self) -> int:
        return (
            units.now() // related.step(self.engine.settings.half_life)
            if self.task.timed
            else self.task.version
        )

    def behind(self) -> list[JobState]:
        with self.engine.space.read() as (tx, _):
            return jobs.behind(tx, self.task.name, self.era)

    def leased_elsewhere(self, state: JobState) -> bool:
        return state.worker not in (None, self.worker) and state.due > units.now()

    def batches(self, states: list[JobState]) -> Iterator[list[Share]]:
        """Small homes share a batch, since each costs a disk sync. One that has failed goes alone."""
        era, batch, room = self.era, list[Share](), self.task.batch
        for state in states:
            alone = self.task.slow or state.attempts > 0
            since = state.progress if state.era == era else 0
            with self.engine.space.read() as (tx, _):
                found = jobs.backlog(tx, state.home, since, any_change=self.task.timed)
            # Later rows wait for the next round, so that a busy writer cannot keep this one from ending.
            waiting = [entry for entry in found if entry[0] <= state.clock][: 1 if self.task.whole else None]
            if batch and (len(waiting) > room or len(batch) == _HOMES_A_BATCH or (alone and waiting)):
                yield batch
                batch, room = [], self.task.batch
            start = 0
            while len(waiting) - start > (size := max(self.task.batch >> state.attempts, 1)):
                part, start = waiting[start : start + size], start + size
                yield [share := Share(state, [id for _, id in part], part[-1][0], era)]
                if state.progress != share.reaches:
                    break
            else:
                batch.append(Share(state, [id for _, id in waiting[start:]], state.clock, era))
                room -= len(waiting) - start
                if alone and waiting:
                    yield batch
                    batch, room = [], self.task.batch
        if batch:
            yield batch

    def run(self, batch: list[Share]) -> Counts:
        """Do a batch, and update its states. Raises `Lost`, or records a failure and raises that."""
        ids = [id for share in batch for id in share.ids]
        try:
            with self.engine.space.read() as (tx, _):
                self._require_unmoved(tx, batch)
                found = memories.fetch(tx, ids)
            rows = [
                row
                for s in batch
                for id in s.ids
                if (row := found.get(id)) and row.label.home == s.state.home
            ]
            outcome = self.task.prepare(self.engine, rows, lambda: self._lease(batch)) if rows else Outcome()
            counts = self._commit(batch, outcome)
        except Lost:
            raise
        except Exception as error:
            self._fail(batch, error)
            raise
        vectors.finish(self.engine, outcome.rows)
        return counts

    def release(self) -> None:
        with self.engine.space.write(quiet=True) as tx:
            jobs.release(tx, self.worker)

    def _require_unmoved(self, tx: Tx, batch: list[Share]) -> dict[int, JobState]:
        stored = jobs.fetch(tx, self.task.name, [share.state.home for share in batch])
        for state in (share.state for share in batch):
            now = stored.get(state.home)
            if now is None or (now.progress, now.era) != (state.progress, state.era):
                raise Lost
        return stored

    @contextmanager
    def _locked(self, batch: list[Share]) -> Iterator[tuple[Tx, dict[int, JobState]]]:
        """A write that changes only the jobs, and so wakes no cache."""
        with self.engine.space.write(quiet=True) as tx:
            for state in sorted((share.state for share in batch), key=lambda state: state.home):
                homes.lock(tx, state.home, state.room)
            yield tx, self._require_unmoved(tx, batch)

    def _lease(self, batch: list[Share]) -> None:
        until = units.now() + int(self.engine.settings.llm_timeout * SECOND) + _LEASE
        with self._locked(batch) as (tx, stored):
            if self.stopped or any(map(self.leased_elsewhere, stored.values())):
                raise Lost
            jobs.save(
                tx, self.task.name, [replace(s, worker=self.worker, due=until) for s in stored.values()]
            )

    def skip(self, batch: list[Share]) -> None:
        self._commit(batch, Outcome())

    def _commit(self, batch: list[Share], outcome: Outcome) -> Counts:
        counts = Counts()
        if outcome.commit is None:
            with self._locked(batch) as (tx, stored):
                done = [self._after(s, *[stored[s.state.home].clock] * 2) for s in batch]
                jobs.save(tx, self.task.name, done)
        else:
            with changing(self.engine, None) as change:
                change.lock({share.state.home: share.state.room for share in batch})
                stored = self._require_unmoved(change.tx, batch)
                counts = outcome.commit(change)
                done = [
                    self._after(s, stored[s.state.home].clock, change.homes[s.state.home].clock)
                    for s in batch
                ]
                jobs.save(change.tx, self.task.name, done)
        for state, new in zip((share.state for share in batch), done, strict=True):
            state.progress, state.era, state.ours, state.attempts = new.progress, new.era, new.ours, 0
        return counts

    def _after(self, share: Share, before: int, after: int) -> JobState:
        """The job once a share has committed, given its home's clock before and after the results."""
        state = replace(share.state, progress=share.reaches, era=share.era, attempts=0, error=None)
        state.ours = after if before == (state.ours or state.clock) else -1
        if not share.is_last:
            return replace(state, worker=self.worker, due=units.now() + _LEASE)
        return replace(state, progress=max(state.progress, state.ours), worker=None, due=0)

    def _fail(self, batch: list[Share], error: Exception) -> None:
        with self._locked(batch) as (tx, stored):
            for state in stored.values():
                state.attempts, state.worker, state.error = state.attempts + 1, None, reason(error)
                wait = (
                    _LAST_RETRY
                    if state.attempts >= FAILED_AFTER
                    else _FIRST_RETRY * 4 ** (state.attempts - 1)
                )
                state.due = units.now() + wait
            jobs.save(tx, self.task.name, stored.values())


def reason(error: Exception) -> str:
    """Only our own messages are sure to hold no stored text."""
    return str(error) if isinstance(error, Error) else type(error).__name__
