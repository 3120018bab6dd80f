"""One bot's memory. An adapter reports each event here, on the event loop, and never waits for the store."""

import asyncio
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

import tactful
from tactful.adapters.bots import commands
from tactful.adapters.bots.backlog import Backlog, report
from tactful.adapters.bots.chat import ChatMemory
from tactful.adapters.bots.events import Group, Place, Said, Send
from tactful.adapters.bots.members import Members
from tactful.adapters.bots.opt_outs import OptOuts
from tactful.adapters.bots.recorder import Recorder, Shared
from tactful.aio import AsyncStore
from tactful.errors import Unavailable
from tactful.store import Store

_IDLE_CHATS = 1_000


class BotMemory:
    """`rooms` is how the ids of this platform's rooms start. A handler waits `timeout` seconds at most."""

    def __init__(
        self,
        store: Store | AsyncStore | None = None,
        *,
        rooms: str,
        agent: str | None = None,
        timeout: float = 5,
        commands: bool = True,
    ) -> None:
        self.store = store.sync if isinstance(store, AsyncStore) else store or tactful.open()
        self._shared = Shared(self.store, agent, OptOuts(self.store))
        self._prefix, self._timeout, self._has_commands = rooms, timeout, commands
        self._recorders: dict[Place, Recorder] = {}
        self._tidy_at = _IDLE_CHATS
        self._startup = Backlog()
        self._started = False
        self._commands: set[asyncio.Task[None]] = set()
        self._own_words: deque[int] = deque(maxlen=1_000)

    def _recorder(self, place: Place, group: Group | None = None) -> Recorder:
        self.start()
        if place not in self._recorders:
            if len(self._recorders) >= self._tidy_at:
                self._recorders = {key: one for key, one in self._recorders.items() if not one.is_spent}
                self._tidy_at = len(self._recorders) + _IDLE_CHATS
            self._recorders[place] = Recorder(self._shared, place)
        recorder = self._recorders[place]
        if group and recorder.members:
            recorder.members.group = group
        return recorder

    def _members(self, room: str, group: Group | None = None) -> Members:
        members = self._recorder(Place(room), group).members
        assert members is not None
        return members

    # Messages

    def chat(self, said: Said, group: Group | None = None) -> ChatMemory:
        """For a handler. It stores nothing."""
        return ChatMemory(self._recorder(said.place, group), said, self._timeout)

    def heard(self, said: Said, group: Group | None, *, answer: Send, whisper: Send) -> bool:
        """Store a person's message, or carry out the command that it is and return False.

        `answer` writes to its chat, and `whisper` to its sender alone.
        """
        recorder = self._recorder(said.place, group)
        if command := self._has_commands and commands.find(said):
            task = asyncio.create_task(self._obey(recorder, command, said, answer, whisper))
            self._commands.add(task)
            task.add_done_callback(self._commands.discard)
            return False
        recorder.said(said)
        return True

    def replied(self, said: Said) -> None:
        """Store the bot's own message, unless it answers one of the commands."""
        if _fingerprint(said.text) not in self._own_words:
            self._recorder(said.place).said(said)

    def edited(self, said: Said, group: Group | None = None) -> None:
        self._recorder(said.place, group).edited(said)

    def deleted(self, place: Place, ids: Sequence[str]) -> None:
        self._recorder(place).deleted(ids)

    # Members

    @property
    def rooms(self) -> list[str]:
        return [place.room for place in self._recorders if place.room]

    def joined(self, room: str, person: str) -> None:
        self._members(room).joined(person)

    def left(self, room: str, person: str, at: datetime | None = None) -> None:
        self._members(room).left(person, at or datetime.now(UTC))

    def changed(self, room: str, group: Group) -> None:
        """Who can read this chat may have changed, so its list is fetched now."""
        self._members(room, group).refresh()

    def missed_events(self, room: str | None = None) -> None:
        """The bot was or is away, from one room or all. Their lists are partial until fetched again."""
        for one in [room] if room else self.rooms:
            self._members(one).doubt()

    # Starting and stopping

    def start(self) -> None:
        """Mark as partial the lists that a crash left complete. The first event does it too."""
        if not self._started:
            self._started = True
            self._startup.add("read the rooms", self._doubt_stored_lists)

    async def _doubt_stored_lists(self) -> None:
        def stored() -> list[tuple[str, bool]]:
            return [(one.id, one.complete) for one in self.store.rooms() if one.id.startswith(self._prefix)]

        for room, complete in await self._shared.read(stored):
            if not (members := self._members(room)).is_sound and complete:
                members.doubt()

    async def flush(self) -> None:
        """Wait until all that was reported is stored. It raises `Unavailable` while the store fails."""
        await self._startup.reached()
        await asyncio.gather(*self._commands)
        for recorder in list(self._recorders.values()):
            await recorder.backlog.reached()

    async def close(self) -> None:
        """Store what waits, and leave no list complete. The store stays open."""
        self.missed_events()
        with suppress(TimeoutError, Unavailable):
            await asyncio.wait_for(self.flush(), 6 * self._timeout)
        for backlog in (self._startup, *(one.backlog for one in self._recorders.values())):
            backlog.stop()

    # Commands

    async def _obey(
        self, recorder: Recorder, command: commands.Command, said: Said, answer: Send, whisper: Send
    ) -> None:
        try:
            await asyncio.wait_for(recorder.backlog.reached(), self._timeout)
            text, personal = await self._shared.write(commands.carry_out, self._shared, command, said)
        except Exception as error:
            report("carry out a command", error)
            text, personal = command.says["failed"], False
        if personal and said.place.room:
            text = command.says["sent" if await self._say(whisper, text) else "unsent"]
        await self._say(answer, text)

    async def _say(self, send: Send, text: str) -> bool:
        try:
            for piece in commands.pieces(text):
                self._own_words.append(_fingerprint(piece))
                await send(piece)
        except Exception as error:
            report("answer a command", error)
            return False
        return True


def _fingerprint(text: str) -> int:
    return hash("".join(text.split()))
