"""Keeping a room's list no more complete than the bot can know it to be."""

import asyncio
import time
from datetime import datetime
from typing import Any

from tactful.adapters.bots.backlog import Backlog, Threads, Work, report
from tactful.adapters.bots.events import Group, Listing
from tactful.errors import Unavailable
from tactful.inputs import MAX_MEMBERS, MAX_TITLE
from tactful.store import Store

_TRUSTED_SECONDS, _RETRY_SECONDS, _FETCH_SECONDS = 15 * 60, 60, 20
_DEPARTURES_KEPT = 1_000


class Members:
    """One room. Whatever changes its list is a job of the room's backlog, so no two overlap."""

    def __init__(self, store: Store, write: Threads, room: str, backlog: Backlog) -> None:
        self._store, self._write, self._room, self._backlog = store, write, room, backlog
        self.group: Group | None = None
        self.anyone: str | None = None
        """A member, through whose view the bot's own messages are stored."""
        self.pending = 0
        """How many changes have been heard of, and not yet stored."""
        self._sound = False
        """The store has what this process last knew. A list that an earlier one left proves nothing."""
        self._size: int | None = None
        """Of the list, while that is complete."""
        self._due = 0.0
        self._refreshing = False
        self._left: dict[str, datetime] = {}

    # Events

    def joined(self, person: str) -> None:
        self._change("follow a join", lambda: self._join(person))

    def left(self, person: str, at: datetime) -> None:
        self._change("follow a departure", lambda: self._leave(person, at))

    def doubt(self) -> None:
        """Events may have been missed. The list is partial until it is next needed, and fetched."""
        self._change("mark a member list as partial", self._downgrade)

    def refresh(self) -> None:
        """Something changed who can read the chat. A burst of such events costs one fetch."""

        async def fetch() -> None:
            self._refreshing = False
            await self.fetch()

        if not self._refreshing:
            self._refreshing = True
            self._change("fetch a member list", fetch)

    def _change(self, what: str, work: Work) -> None:
        async def job() -> None:
            try:
                await work()
            except Unavailable:
                raise  # It is tried again, and still pending.
            except Exception as error:
                report(what, error)
                self._sound, self._due = False, 0
            self.pending -= 1

        self.pending += 1
        self._backlog.add(what, job)

    async def _join(self, person: str) -> None:
        self._left.pop(person, None)
        if await self._write(self._store.join, self._room, person) and self._size is not None:
            self._size += 1

    async def _leave(self, person: str, at: datetime) -> None:
        self._left[person] = at
        if len(self._left) > _DEPARTURES_KEPT:
            del self._left[next(iter(self._left))]
        if await self._write(self._store.leave, self._room, person) and self._size is not None:
            self._size -= 1

    async def _downgrade(self) -> None:
        self._size, self._due = None, 0
        if (await self._write(self._store.room, self._room)).complete:
            await self._write(self._store.set_room, self._room, complete=False)

    # Before a write or a read

    @property
    def is_sound(self) -> bool:
        return self._sound

    async def before_writing(self, person: str | None = None, at: datetime | None = None) -> None:
        if person in self._left and at and at > self._left[person]:  # They came back unannounced.
            await self._join(person)
        if time.monotonic() >= self._due:
            await self.fetch()

    @property
    def is_current(self) -> bool:
        return self._sound and not self.pending and time.monotonic() < self._due

    async def check_size(self) -> None:
        """A count is cheap, and shows a silent newcomer whose notice was lost."""
        if self._size is not None and self.group:
            try:
                size = await self.group.size()
            except Exception as error:
                report("count a group's members", error)
                size = -1
            if size not in (None, self._size):
                self.refresh()

    async def admits_after_all(self, speaker: str) -> bool:
        """For a speaker whom the list refuses. Unless their message was overtaken, their join was missed."""
        if speaker in self._left:
            return False
        await self.fetch(speaker)
        return True

    async def fetch(self, speaker: str | None = None) -> None:
        self._sound, self._size, self._due = False, None, 0
        listing = await self._ask()
        name: dict[str, Any] = {"name": listing.name[:MAX_TITLE]} if listing.name else {}
        if listing.members is None:
            await self._downgrade()
            await self._write(self._store.set_room, self._room, **name)
        else:
            members = list(dict.fromkeys(listing.members))
            complete = listing.complete and len(members) <= MAX_MEMBERS and speaker in (None, *members)
            await self._write(
                self._store.set_room, self._room, members[:MAX_MEMBERS], complete=complete, **name
            )
            self._size, self.anyone = len(members) if complete else None, next(iter(members), self.anyone)
        settled = self._size is not None or listing.members is None
        self._sound, self._due = True, time.monotonic() + (_TRUSTED_SECONDS if settled else _RETRY_SECONDS)

    async def _ask(self) -> Listing:
        """Failing an answer, nobody is listed: those who were may have left, and must not hear more."""
        try:
            if self.group:
                return await asyncio.wait_for(self.group.listing(), _FETCH_SECONDS)
        except Exception as error:
            report("fetch a member list", error)
        return Listing([])
