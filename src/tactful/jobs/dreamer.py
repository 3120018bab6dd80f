"""The tasks of each mode, and what a store reports of them."""

import threading
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Literal

from tactful import units
from tactful.engine import audit_log, identity, vectors
from tactful.engine.core import Engine
from tactful.engine.identity import Suggestion
from tactful.errors import Error, Unavailable
from tactful.facts import extraction, knowledge, llm_extraction
from tactful.jobs import upkeep
from tactful.jobs.queue import FAILED_AFTER, Queue
from tactful.jobs.tasks import Counts
from tactful.jobs.worker import Watch, finish
from tactful.storage import jobs
from tactful.storage.jobs import JobState
from tactful.storage.spaces import Tx

Status = Literal["pending", "running", "retrying", "failed"]


@dataclass(frozen=True, slots=True)
class Job:
    """One task's unfinished work in one home."""

    task: str
    home: str
    room: str | None
    state: Status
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
    skipped: int = 0
    """The turns that the language model was excused from."""
    suggestions: tuple[Suggestion, ...] = ()
    """Accounts that may be one person. These are listed until they are linked, and change nothing."""
    failures: tuple[Job, ...] = ()
    """The jobs that are left failing. Their turns are stored, and they will be tried again."""


class Dreamer:
    def __init__(self, engine: Engine) -> None:
        self._engine, settings = engine, engine.settings
        self._ultra = settings.mode == "ultra"
        tasks = [] if settings.mode == "lite" else [extraction.FACTS]
        if self._ultra:
            tasks += [knowledge.FILING, upkeep.MERGING]
        if tasks and (settings.llm_url or settings.llm_model):
            tasks.append(llm_extraction.MODEL)
        if self._ultra:
            tasks.append(upkeep.TENDING)
        if self._ultra and settings.max_memories:
            tasks.append(upkeep.CAPPING)
        self._tasks = tasks
        # In the background, batches are small, so that no caller waits long for the write lock.
        sizes = {task.name: settings.promote_batch if task.timed else min(task.batch, 64) for task in tasks}
        self._queues = [Queue(engine, replace(task, batch=sizes[task.name])) for task in tasks]
        self._watches = [Watch(queue) for queue in self._queues]
        self._waiting_on_model: threading.Thread | None = None

    def dream(self, skip_unreadable: bool) -> Dream:
        engine, counts = self._engine, Counts()
        audit_log.write_down_reads(engine)
        with suppress(Unavailable):  # The embedder has logged it, and facts are learned without vectors.
            vectors.backfill(engine)
        sound = [task for task in self._tasks if finish(Queue(engine, task), counts, skip_unreadable)]
        failing = len(sound) < len(self._tasks)
        for task in sound if counts.total() else ():  # Each has yet to pass what the later ones wrote.
            failing |= not finish(Queue(engine, task), counts, skip_unreadable)
        if self._ultra:
            counts["links_dropped"] = upkeep.drop_dead_links(engine)
        failures = tuple(job for job in self.jobs() if job.error) if failing else ()
        suggestions = tuple(identity.suggestions(engine)) if self._ultra else ()
        return Dream(**counts, suggestions=suggestions, failures=failures)

    def jobs(self) -> list[Job]:
        found = []
        with self._engine.space.read() as (tx, _):
            for task in self._tasks:
                for state in jobs.behind(tx, task.name, task.version or None):
                    since = state.progress if task.timed or state.era == task.version else 0
                    if (waiting := len(jobs.backlog(tx, state.home, since))) or state.attempts:
                        found.append(_describe(task.name, state, waiting))
        return sorted(found, key=lambda job: (-job.attempts, job.task, job.room or "", job.home))

    def count_pending(self, tx: Tx) -> int:
        return sum(jobs.count_behind(tx, task.name) for task in self._tasks if not task.timed)

    def schedule(self) -> None:
        engine = self._engine
        for watch in self._watches:
            if watch.queue.task.slow:
                engine.background.every(0, "start the language model", partial(self._consult, watch))
            else:
                engine.background.every(0, f"learn ({watch.queue.task.name})", watch.work)
        if self._ultra:
            every = engine.settings.upkeep_every.total_seconds()
            engine.background.every(every, "drop dead links", lambda: upkeep.drop_dead_links(engine))

    def _consult(self, watch: Watch) -> None:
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
    failing: Status = "failed" if state.attempts >= FAILED_AFTER else "retrying"
    return Job(
        task=task,
        home=units.show_id(state.home),
        room=state.room,
        state="running" if running else failing if state.attempts else "pending",
        backlog=backlog,
        attempts=state.attempts,
        retry_at=units.moment(state.due) if state.attempts and not running else None,
        error=state.error,
    )
