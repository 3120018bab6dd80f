"""Working a queue: to its end on request, or a little at a time in the background."""

import logging
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext, suppress

from tactful import units
from tactful.jobs.queue import SECOND, Lost, Queue, Share, reason
from tactful.jobs.tasks import Counts

log = logging.getLogger("tactful")

_POLL = 1.0
_MODEL_POLL = 30.0
"""Longer, so that a prompt holds a stretch of conversation and not one line."""
_SLICE = 1.0
_POLL_SHARE = 0.02
"""The most of its time that a task spends looking for work."""
_RETRY_PAUSES = (0.1, 0.5)
_NOT_WORTH_RETRYING = ("llm_timeout", "llm_not_configured")
_GIVE_UP_AFTER = 3
"""Homes failing in a row, which says that the fault is the endpoint's."""


class _Setbacks:
    """The failures of one `finish`, and what they call for."""

    def __init__(self) -> None:
        self.tries: Counter[int] = Counter()
        self.given_up: set[int] = set()
        self.streak: set[int] = set()
        self.pause = 0.0

    def add(self, batch: list[Share], code: str) -> None:
        for home in (share.state.home for share in batch):
            self.tries[home] += 1
            if self.tries[home] > len(_RETRY_PAUSES) or code in _NOT_WORTH_RETRYING:
                self.given_up.add(home)
            else:
                self.pause = max(self.pause, _RETRY_PAUSES[self.tries[home] - 1])
            if code.startswith("llm_") and code != "llm_bad_output":
                self.streak.add(home)

    @property
    def outage(self) -> bool:
        return len(self.streak) >= _GIVE_UP_AFTER


def finish(queue: Queue, counts: Counts, skip_unreadable: bool) -> bool:
    """Bring every home up to where it stood when this began, whatever its back-off. False if one failed."""
    states, setbacks = queue.behind(), _Setbacks()
    goals = {state.home: state.clock for state in states}
    while states and not queue.engine.background.stopping.is_set():
        # Quick work is taken over rather than waited for: whoever commits a batch first has done it.
        free = [state for state in states if not (queue.task.slow and queue.leased_elsewhere(state))]
        setbacks.pause = 0.0 if free else _RETRY_PAUSES[0]
        for batch in queue.batches(free):
            if _attempt(queue, batch, counts, setbacks, skip_unreadable):
                setbacks.streak.clear()
                goals |= {share.state.home: 0 for share in batch if share.is_last}
            elif setbacks.outage:
                break
        if setbacks.outage and setbacks.streak & setbacks.given_up:
            return False
        time.sleep(setbacks.pause)
        goals = {home: goal for home, goal in goals.items() if goal and home not in setbacks.given_up}
        again = queue.behind() if goals else []
        states = [s for s in again if s.home in goals and (s.progress < goals[s.home] or s.era != queue.era)]
        states.sort(key=lambda state: state.home not in setbacks.streak)
    return not setbacks.given_up


def _attempt(queue: Queue, batch: list[Share], counts: Counts, setbacks: _Setbacks, skipping: bool) -> bool:
    try:
        counts.update(queue.run(batch))
    except Lost:
        return False
    except Exception as error:
        code = str(getattr(error, "code", ""))
        if not (code == "llm_filtered" or (skipping and code == "llm_bad_output")):
            setbacks.add(batch, code)
        elif sum(len(share.ids) for share in batch) == 1:  # Each failure halves the batch, down to this.
            with suppress(Lost):
                queue.skip(batch)
                counts["skipped"] += 1
        return False
    return True


class Watch:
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
            failed = False
            try:
                with nullcontext() if queue.task.slow else queue.engine.background.giving_way():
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
            yield
        self._seen = seen
