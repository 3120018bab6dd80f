"""The store's calls for running it in production."""

from collections.abc import Callable
from typing import Literal

from tactful import units
from tactful.engine import auditing, vitals
from tactful.engine.auditing import Action, Events
from tactful.engine.vitals import Health, Metrics
from tactful.face.base import StoreBase
from tactful.inputs import Count, Id, Name, When, checked
from tactful.records import Event
from tactful.storage import checks


class Operating(StoreBase):
    def check(self) -> list[str]:
        """The problems found in the store; none if it is sound."""
        space = self._engine.space
        damage = space.database.problems()
        with space.read() as (tx, _):
            return damage + checks.problems(tx)

    def health(self) -> Health:
        """Whether the store works right now. It is cheap, and never raises."""
        return vitals.health(self._engine)

    def metrics(self) -> Metrics:
        """Call times, cache, storage, connections and queues."""
        return vitals.metrics(self._engine)

    @checked
    def on(self, event: Literal[Action, "*"], callback: Callable[[Event], object]) -> Callable[[], None]:
        """Call back after each such event on this handle, or after any with "*". Returns what stops that."""
        return self._engine.journal.on(event, callback)

    @checked
    def audit(
        self,
        *,
        person: Name | None = None,
        action: Action | None = None,
        room: Name | None = None,
        memory: Id | None = None,
        since: When | None = None,
        until: When | None = None,
        limit: Count = 100,
        cursor: str | None = None,
    ) -> Events:
        """The audit log, newest first. `person` is who acted, and `until` is exclusive."""
        period = (units.micros(since) if since else 0, units.micros(until) if until else units.FOREVER)
        equal = {"person": person, "action": action, "room": room}
        return auditing.page(self._engine, equal, memory, period, limit, cursor)
