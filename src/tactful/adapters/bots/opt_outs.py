"""Who has asked not to be remembered. It is kept apart from their memories, so it outlasts an erasure."""

import time

from tactful.records import Memory
from tactful.store import Store

KEEPER = "bot:opt-outs"
"""The person whose notes these are. They are secret, so no model reads them."""

_FRESH_SECONDS = 30


class OptOuts:
    """Its calls block."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._people: set[str | None] = set()
        self._due = 0.0

    def __contains__(self, person: str) -> bool:
        if time.monotonic() >= self._due:  # Another process may have been asked.
            self._people = {note.key for note in self._notes()}
            self._due = time.monotonic() + _FRESH_SECONDS
        return person in self._people

    def _notes(self) -> list[Memory]:
        view = self._store.view(KEEPER)
        notes = page = view.list(limit=10_000)
        while page.cursor:
            notes += (page := view.list(limit=10_000, cursor=page.cursor))
        return notes

    def add(self, person: str) -> None:
        view = self._store.view(KEEPER)
        for account in self._store.accounts(person):
            note = view.remember(account, kind="context", key=account, sensitivity="secret", importance=1)
            if note.expires_at:
                view.update(note.id, ttl=None)
        self._due = 0

    def remove(self, person: str) -> None:
        accounts = self._store.accounts(person)
        self._store.view(KEEPER).forget_many([note.id for note in self._notes() if note.key in accounts])
        self._due = 0
