"""Storing what happens in one chat."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from tactful.adapters.bots.backlog import Backlog, Threads
from tactful.adapters.bots.events import Place, Said
from tactful.adapters.bots.members import Members
from tactful.adapters.bots.opt_outs import OptOuts
from tactful.errors import Forbidden, Unavailable
from tactful.records import Sensitivity
from tactful.store import Store

Fate = Literal["private", "unstored"]

_ANSWERED_WITHIN, _GUARDED_SECONDS = 120, 3600
_HANDLER_STARTS = 0.005


@dataclass(slots=True)
class Shared:
    """What all the chats of a bot use."""

    store: Store
    agent: str | None
    opt_outs: OptOuts
    write: Threads = field(default_factory=lambda: Threads("write", 2))
    read: Threads = field(default_factory=lambda: Threads("read", 2))
    erased: dict[str, float] = field(default_factory=dict)
    """When each person asked to be forgotten. What they had said by then may still wait in a backlog."""


class Recorder:
    def __init__(self, shared: Shared, place: Place) -> None:
        self.shared, self.place, self.backlog = shared, place, Backlog()
        self.members = Members(shared.store, shared.write, place.room, self.backlog) if place.room else None
        self._guarded: dict[str, tuple[Fate, float]] = {}

    @property
    def is_spent(self) -> bool:
        """It knows nothing that a new one would not."""
        self._drop_old_guards()
        return self.members is None and self.backlog.is_idle and not self._guarded

    def said(self, said: Said) -> None:
        arrived = time.monotonic()
        self.backlog.add("store a message", lambda: self._store(said, arrived), message=said.id)

    def edited(self, said: Said) -> None:
        arrived = time.monotonic()
        self.backlog.add("follow an edit", lambda: self._edit(said, arrived))

    def deleted(self, ids: Sequence[str]) -> None:
        self.backlog.add("follow a deletion", lambda: self._delete(ids))

    def guard(self, id: str, fate: Fate) -> None:
        """Say what becomes of the bot's answer to a message."""
        self._drop_old_guards()
        if self._guarded.get(id, ("private",))[0] != "unstored":
            self._guarded[id] = (fate, time.monotonic())

    async def before_reading(self, but: str | None = None) -> None:
        """Wait until the store has everyone who is listening, and all that was heard `but` one message."""
        await self.backlog.reached(but)
        if (members := self.members) is None:
            return
        await members.check_size()
        if not members.is_current:
            self.backlog.add("fetch a member list", members.before_writing)
            await self.backlog.reached()
        while members.pending:
            await self.backlog.reached()
        if not members.is_sound:
            raise Unavailable("The store does not have this room's member list.")

    def _drop_old_guards(self) -> None:
        edge = time.monotonic() - _GUARDED_SECONDS
        self._guarded = {id: guard for id, guard in self._guarded.items() if guard[1] > edge}

    def _fates(self, reply: Said, arrived: float) -> set[Fate]:
        """A reply that names no message may answer any of the last minutes."""
        if reply.reply_to:
            return {self._guarded[reply.reply_to][0]} if reply.reply_to in self._guarded else set()
        return {fate for fate, since in self._guarded.values() if since > arrived - _ANSWERED_WITHIN}

    async def _is_unwanted(self, person: str, arrived: float) -> bool:
        shared = self.shared
        opted_out = await shared.write(shared.opt_outs.__contains__, person)
        return opted_out or arrived <= shared.erased.get(person, -1)

    async def _store(self, said: Said, arrived: float) -> None:
        if said.by_bot:
            return await self._store_reply(said, self._fates(said, arrived))
        if said.person is None or said.borrowed:
            return None
        if await self._is_unwanted(said.person, arrived):
            return self.guard(said.id, "unstored")
        if self.members is None:
            return await self._observe(said.person, said)
        await self.members.before_writing(said.person, said.at)
        try:
            await self._observe(said.person, said)
        except Forbidden as error:
            if error.code != "not_a_member" or not await self.members.admits_after_all(said.person):
                raise
            await self._observe(said.person, said)
        self.members.anyone = said.person
        return None

    async def _store_reply(self, said: Said, fates: set[Fate]) -> None:
        if said.borrowed or "unstored" in fates:
            return
        if self.members and self.members.group:
            await self.members.before_writing()
        person = self.members.anyone if self.members else self.place.person
        if person and not (self.place.person and await self._is_unwanted(person, time.monotonic())):
            await self._observe(person, said, "private" if fates else None)

    async def _observe(self, person: str, said: Said, sensitivity: Sensitivity | None = None) -> None:
        shared, view = self.shared, self.shared.store.view(person, self.place.room)
        # Someone waits for each read, and nobody for a write.
        await asyncio.sleep(_HANDLER_STARTS if said.addressed else 0)
        await shared.read.give_way()
        # An empty message still shows whether its speaker is on the list.
        await shared.write(
            view.observe, [said.message()], session=said.session, agent=shared.agent, sensitivity=sensitivity
        )

    async def _edit(self, said: Said, arrived: float) -> None:
        if said.borrowed:
            return
        if said.person and await self._is_unwanted(said.person, arrived):
            await self._delete([said.id])  # The old words are withdrawn, and the new are not to be kept.
            return
        edit, (room, person) = self.shared.store.edit_message, self.place
        if not await self.shared.write(edit, said.id, said.text, room=room, person=person) and said.person:
            await self._store(said, arrived)  # A picture has gained a caption.

    async def _delete(self, ids: Sequence[str]) -> None:
        room, person = self.place
        await self.shared.write(self.shared.store.delete_messages, list(ids), room=room, person=person)
