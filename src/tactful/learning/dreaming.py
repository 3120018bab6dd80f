"""Running the tasks: all at once on request, or a little at a time in the background."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Literal

from tactful import units
from tactful.engine import auditing
from tactful.engine.core import Engine
from tactful.errors import Error
from tactful.learning import extraction, identity, knowledge, rules, upkeep
from tactful.learning.identity import Suggestion
from tactful.learning.queue import FAILED_AFTER, SECOND, Lost, Queue, reason
from tactful.learning.tasks import Counts
from tactful.storage import jobs
from tactful.storage.jobs import JobState
from tactful.storage.spaces import Tx

log = logging.getLogger("tactful")

_POLL = 1.0
_MODEL_POLL = 30.0
"""Longer, so that a prompt holds a stretch of conversation and not one line."""
_SLICE = 0.25
_POLL_SHARE = 0.02
"""The most of its time that a store spends looking for work."""
_RETRY_PAUSES = (0.1, 0.5)
_NOT_WORTH_RETRYING = ("llm_timeout", "llm_not_configured")
_GIVE_UP_AFTER = 3
"""Homes failing in a row, which says that the fault is not theirs."""


@dataclass(frozen=True, slots=True)
class Job:
    """One task's unfinished work in one home."""

    task: str
    home: str
    room: str | None
    state: Literal["pending", "running", "retrying", "failed"]
    backlog: int
    """The memories that it has yet to read."""
    attempts: int
    retry_at: datetime | None
    error: str | None


@dataclass(frozen=True, slots=True)
class Dream:
    """What one `dream` changed."""

    facts: int = 0
    summaries: int = 0
    experiences: int = 0
    knowledge: int = 0
    merged: int = 0
    rescored: int = 0
    promoted: int = 0
    archived: int = 0
    links_dropped: int = 0
    suggestions: tuple[Suggestion, ...] = ()
    """Accounts that may be one person. These are listed until they are linked, and change nothing."""
    failures: tuple[Job, ...] = ()
    """The jobs that are left failing. Their turns are stored, and they will be tried again."""


class Dreamer:
    def __init__(self, engine: Engine) -> None:
        self._engine, settings = engine, engine.settings
        self._ultra = settings.mode == "ultra"
        tasks = [] if settings.mode == "lite" else [rules.FACTS]
        if self._ultra:
            tasks += [knowledge.FILING, upkeep.MERGING]
        if tasks and (settings.llm_url or settings.llm_model):
            tasks.append(extraction.MODEL)
        if self._ultra:
            tasks.append(upkeep.TENDING)
        if self._ultra and settings.max_memories:
            tasks.append(upkeep.CAPPING)
        self._tasks = tasks
        # In the background, batches are small, so that no caller waits long for the write lock.
        sizes = {task.name: settings.promote_batch if task.timed else min(task.batch, 64) for task in tasks}
        self._queues = [Queue(engine, replace(task, batch=sizes[task.name])) for task in tasks]
        self._watches = [_Watch(queue) for queue in self._queues]
        self._waiting_on_model: threading.Thread | None = None

    def dream(self) -> Dream:
        engine, counts, failing = self._engine, Counts(), False
        auditing.write_down_reads(engine)
        for task in self._tasks:
            failing |= not _finish(Queue(engine, task), counts)
        if self._ultra:
            counts["links_dropped"] = upkeep.drop_dead_links(engine)
        failures = tuple(job for job in self.jobs() if job.error) if failing else ()
        suggestions = tuple(identity.suggestions(engine)) if self._ultra else ()
        return Dream(**counts, suggestions=suggestions, failures=failures)

    def jobs(self) -> list[Job]:
        found = []
        with self._engine.space.read() as (tx, _):
            for task in self._tasks:
                for state in jobs.behind(tx, task.name, None):
                    if waiting := len(jobs.backlog(tx, state.home, state.progress)):
                        found.append(_describe(task.name, state, waiting))
        return sorted(found, key=lambda job: (-job.attempts, job.task, job.room or "", job.home))

    def count_pending(self, tx: Tx) -> int:
        return sum(jobs.count_behind(tx, task.name) for task in self._tasks if not task.timed)

    def schedule(self) -> None:
        engine = self._engine
        for watch in self._watches:
            if watch.queue.task.slow:
                engine.background.every(_POLL, "start the language model", partial(self._consult, watch))
            else:
                engine.background.every(0, f"learn ({watch.queue.task.name})", watch.work)
        if self._ultra:
            every = engine.settings.upkeep_every.total_seconds()
            engine.background.every(every, "drop dead links", lambda: upkeep.drop_dead_links(engine))

    def _consult(self, watch: "_Watch") -> None:
        """In a thread of its own, so that neither the other chores nor `close` wait for a model."""
        if self._waiting_on_model and self._waiting_on_model.is_alive():
            return

        def work() -> None:
            with suppress(Error):  # The store has closed, or the database is away: the job stays pending.
                while watch.work():
                    pass

        if watch.is_due:
            self._waiting_on_model = threading.Thread(target=work, name="tactful-model", daemon=True)
            self._waiting_on_model.start()

    def stop(self) -> None:
        """Give back the lease of a call that is still out, so that another process need not wait for it."""
        if self._waiting_on_model and self._waiting_on_model.is_alive():
            for queue in self._queues:
                queue.stopped = True
                if queue.task.slow:
                    self._engine.background.attempt("release a lease", queue.release)


def _describe(task: str, state: JobState, backlog: int) -> Job:
    running = state.worker is not None and state.due > units.now()
    failing = "failed" if state.attempts >= FAILED_AFTER else "retrying"
    return Job(
        task=task,
        home=units.show_id(state.home),
        room=state.room,
        state="running" if running else failing if state.attempts else "pending",  # type: ignore[arg-type]
        backlog=backlog,
        attempts=state.attempts,
        retry_at=units.moment(state.due) if state.attempts and not running else None,
        error=state.error,
    )


def _finish(queue: Queue, counts: Counts) -> bool:
    """Bring every home up to where it stood when this began, whatever its back-off. False if one failed."""
    states = queue.behind()
    goals, failures = {state.home: state.clock for state in states}, Counts()
    given_up: set[int] = set()
    streak: set[int] = set()
    while states and not queue.engine.background.stopping.is_set():
        free = [state for state in states if not (queue.task.slow and queue.leased_elsewhere(state))]
        pause = 0.0 if free else _RETRY_PAUSES[0]
        for batch in queue.batches(free):
            try:
                counts.update(queue.run(batch))
            except Lost:
                continue
            except Exception as error:
                for home in (share.state.home for share in batch):
                    tries = failures[str(home)] = failures[str(home)] + 1
                    if tries > len(_RETRY_PAUSES) or getattr(error, "code", "") in _NOT_WORTH_RETRYING:
                        given_up.add(home)
                    else:
                        pause = max(pause, _RETRY_PAUSES[tries - 1])
                    if queue.task.slow and getattr(error, "code", "") != "llm_bad_output":
                        streak.add(home)
                if len(streak) >= _GIVE_UP_AFTER and streak & given_up:
                    return False
                if len(streak) >= _GIVE_UP_AFTER:
                    break
            else:
                streak.clear()
                goals.update({share.state.home: 0 for share in batch if share.is_last})
        time.sleep(pause)
        goals = {home: goal for home, goal in goals.items() if goal and home not in given_up}
        again = queue.behind() if goals else []
        states = [s for s in again if s.home in goals and (s.progress < goals[s.home] or s.era != queue.era)]
        states.sort(key=lambda state: state.home not in streak)
    return not given_up


class _Watch:
    """One task in the background. While nothing changes, looking for work costs one read of the mark."""

    def __init__(self, queue: Queue) -> None:
        self.queue = queue
        upkeep_every = queue.engine.settings.upkeep_every.total_seconds()
        self._every = upkeep_every if queue.task.timed else _POLL
        if queue.task.slow:
            self._every = min(_MODEL_POLL, upkeep_every)
        self._next_look = time.monotonic() + min(self._every, upkeep_every)
        self._seen: object = None
        self._wake = units.FOREVER
        self._steps: Iterator[None] | None = None

    @property
    def is_due(self) -> bool:
        return self._steps is not None or time.monotonic() >= self._next_look

    def work(self) -> bool:
        """Work for one slice of time. True if there is more."""
        if not self.is_due:
            return False
        steps, self._steps = self._steps or self._round(), None
        end = time.monotonic() + _SLICE
        for _ in steps:
            if self.queue.stopped or self.queue.engine.background.stopping.is_set():
                break
            if time.monotonic() >= end:
                self._steps = steps
                return True
        return False

    def _round(self) -> Iterator[None]:
        queue, began = self.queue, time.monotonic()
        self._next_look = began + self._every
        with queue.engine.space.read() as (_, mark):
            seen = (mark, queue.era)
        if seen == self._seen and units.now() < self._wake:
            return
        states, now = queue.behind(), units.now()
        self._next_look = began + max(self._every, (time.monotonic() - began) / _POLL_SHARE)
        self._wake = min((state.due for state in states if state.due > now), default=units.FOREVER)
        for batch in queue.batches([state for state in states if state.due <= now]):
            started, failed = time.monotonic(), False
            try:
                queue.run(batch)
            except Lost:
                self._wake = min(self._wake, units.now() + SECOND)
            except Exception as error:
                if not queue.stopped:
                    log.warning(
                        "Could not learn (%s); it will be tried again: %s", queue.task.name, reason(error)
                    )
                self._wake, failed = 0, True
            if failed and queue.task.slow:
                return
            if not queue.task.slow:  # Leave the interpreter and the write lock to callers half the time.
                queue.engine.background.stopping.wait(min(time.monotonic() - started, _SLICE))
            yield
        self._seen = seen
