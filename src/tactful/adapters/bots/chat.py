"""What a handler is given."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from tactful.adapters.bots.backlog import report
from tactful.adapters.bots.events import Said
from tactful.adapters.bots.recorder import Recorder
from tactful.aio import AsyncView
from tactful.errors import Forbidden, Unavailable
from tactful.inputs import Message
from tactful.records import Memory
from tactful.text.blocks import one_line
from tactful.text.media import is_placeholder
from tactful.view import View

_RECENT = timedelta(minutes=30)


class ChatMemory:
    """The memory of one message's chat, as its sender and all who are listening may hear it."""

    def __init__(self, recorder: Recorder, said: Said, timeout: float) -> None:
        self._recorder, self._said, self._timeout = recorder, said, timeout
        self.person, self.room = said.person, said.place.room
        self.addressed = said.addressed
        """It is a direct message, mentions the bot, or replies to it."""

    @property
    def text(self) -> str:
        return self._said.text

    async def view(self) -> AsyncView:
        """The sender's view, once the store knows who is listening. Unlike the other calls, it may raise."""
        try:
            async with asyncio.timeout(self._timeout):
                return AsyncView(await self._view())
        except TimeoutError:
            raise Unavailable("The store or the platform did not answer in time.", code="timed_out") from None

    async def context(self, **options: Any) -> str:
        """`view.context` for the message and the one that it quotes, or "" if the store fails."""
        return (await self._read(0, options))[0]

    async def prompt(self, instructions: str = "", *, turns: int = 8, **options: Any) -> list[Any]:
        """OpenAI-style messages: the instructions with the context, the last few turns, and this message."""
        block, conversation = await self._read(turns, options)
        system = "\n\n".join(filter(None, (instructions, block)))
        return [*([{"role": "system", "content": system}] if system else ()), *map(self._shown, conversation)]

    def transcribed(self, text: str) -> None:
        """Keep the transcript of a voice message, or a picture's description, as this message's words."""
        self._said = replace(self._said, text="\n".join(filter(None, (self._said.text, text))))
        self._recorder.edited(self._said)

    async def _view(self, but: str | None = None) -> View:
        if self.person is None:
            raise Forbidden("An anonymous sender has no view.", code="not_a_member")
        await self._recorder.before_reading(but)
        return self._recorder.shared.store.view(self.person, self.room)

    async def _read(self, turns: int, options: dict[str, Any]) -> tuple[str, list[Message]]:
        conversation = self._conversation([])
        if self.person is None:
            return "", conversation
        if options.get("reach") == "own":  # They agreed to those who are here now, not to newcomers.
            self._recorder.guard(self._said.id, "private")

        async def attempt(but: str | None) -> tuple[str, list[Message]]:
            read = self._recorder.shared.read
            await read.give_way()  # First, so that nobody joins between the member list and the read.
            return await read(self._recall, await self._view(but), turns, options)

        try:
            async with asyncio.timeout(self._timeout):
                # Storing this message need not come first, unless that is what gets its sender listed.
                with suppress(Forbidden):
                    return await attempt(self._said.id)
                return await attempt(None)
        except Exception as error:
            report("recall anything for a message", error)
            return "", conversation

    def _recall(self, view: View, turns: int, options: dict[str, Any]) -> tuple[str, list[Message]]:
        said, since = self._said, (self._said.at or datetime.now(UTC)) - _RECENT
        recent = view.recent(limit=turns + 1, since=since, session=said.session) if turns else []
        # A view also hears other chats, and only `context` masks a secret.
        here = [
            turn
            for turn in recent
            if (turn.room, turn.session) == (self.room, said.session)
            and turn.sensitivity != "secret"
            and turn.message_id != said.id
        ]
        conversation = self._conversation(here[-turns:])
        if not said.text.strip() or is_placeholder(said.text):
            return "", conversation
        if said.borrowed:
            options = {"reach": None, **options}
        # Given a lone string, `context` looks at the latest turns itself.
        return view.context(conversation if len(conversation) > 1 else said.text, **options), conversation

    def _conversation(self, recent: list[Memory]) -> list[Message]:
        quoted = self._said.quoted
        messages: list[Message] = [
            {
                "role": turn.role or "user",
                "content": turn.text,
                "name": turn.speaker,
                "display_name": turn.display_name,
            }
            for turn in recent
            if not quoted or turn.message_id != quoted.id
        ]
        return [*messages, *([quoted.message()] if quoted and quoted.text else ()), self._said.message()]

    def _shown(self, message: Message) -> dict[str, Any]:
        """Model APIs refuse most names, so in a group each turn starts with its speaker's."""
        text = message.get("content")
        if self.room and message["role"] == "user":
            text = f"{one_line(message.get('display_name') or message.get('name') or 'anonymous')}: {text}"
        return {"role": message["role"], "content": text}
