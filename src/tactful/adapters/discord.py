"""Memory for a Discord bot made with discord.py."""

import asyncio
from dataclasses import dataclass
from typing import Any

from tactful.adapters import require
from tactful.adapters.bots import BotMemory, ChatMemory, Listing, Place, Said
from tactful.adapters.bots.backlog import Backlog
from tactful.aio import AsyncStore
from tactful.store import Store

require("discord", "discord")

import discord  # noqa: E402

__all__ = ["Client", "MemoryMixin"]

_ROOMS = "discord-channel:"
_BETWEEN_BREATHS = 250
_PREVIEWED = {"DISCOVERABLE", "PREVIEW_ENABLED"}
_GUILD_CHANGES = {
    *("member_join", "member_remove", "guild_update", "guild_available", "guild_join"),
    *("guild_role_update", "guild_role_delete", "guild_channel_update"),
}
# The last two are the bot's own: while it is out of a private thread, it does not hear who comes in.
_THREAD_CHANGES = {
    *("thread_member_join", "raw_thread_member_remove", "thread_update", "thread_join", "thread_remove")
}


class MemoryMixin:
    """Put it before any of discord.py's clients: `class Bot(MemoryMixin, commands.Bot)`."""

    def __init__(
        self,
        *args: Any,
        store: Store | AsyncStore | None = None,
        memory_options: dict[str, Any] | None = None,
        intents: discord.Intents | None = None,
        **kwargs: Any,
    ) -> None:
        client: Any = self
        if intents is None:
            intents = discord.Intents.default() | discord.Intents(members=True, message_content=True)
        self.bot_memory = BotMemory(store, rooms=_ROOMS, **(memory_options or {}))
        self._tactful = _Adapter(client, self.bot_memory)
        super().__init__(*args, intents=intents, **kwargs)  # type: ignore[call-arg]

    def memory(self, message: discord.Message) -> ChatMemory:
        """The memory of a message's chat."""
        return self.bot_memory.chat(self._tactful.said(message), self._tactful.group(message.channel.id))

    def dispatch(self, event: str, /, *args: Any, **kwargs: Any) -> None:
        # Here events come in order, and before any handler, whichever way those are registered.
        if self._tactful.follow(event, *args):
            super().dispatch(event, *args, **kwargs)  # type: ignore[misc]

    async def close(self) -> None:
        await super().close()  # type: ignore[misc]
        await self.bot_memory.close()


class Client(MemoryMixin, discord.Client):  # type: ignore[misc, unused-ignore]
    """A `discord.Client` that remembers. Unless given `intents`, it asks for members and message content."""


def _person(id: int) -> str:
    return f"discord:{id}"


def _room(id: int) -> str:
    return f"{_ROOMS}{id}"


@dataclass(frozen=True, slots=True)
class _Channel:
    adapter: "_Adapter"
    id: int

    async def listing(self) -> Listing:
        """Whoever can read it. For a thread, that is neither who has joined it nor what `members` has."""
        client = self.adapter.client
        channel = client.get_channel(self.id) or await client.fetch_channel(self.id)  # An archived thread.
        if not isinstance(channel, discord.abc.GuildChannel | discord.Thread):
            return Listing([])
        guild, invited = channel.guild, None
        self.adapter.guilds[self.id] = guild.id
        if isinstance(channel, discord.Thread) and channel.is_private():
            invited = {member.id for member in await channel.fetch_members()}
        members = []
        for nth, member in enumerate(guild.members, 1):
            may = channel.permissions_for(member)
            inside = invited is None or member.id in invited or may.manage_threads
            if may.view_channel and inside and member != guild.me:
                members.append(_person(member.id))
            if nth % _BETWEEN_BREATHS == 0:
                await asyncio.sleep(0)
        # Other servers may follow announcements, and anyone may look into a server that has a preview.
        previewed = invited is None and channel.permissions_for(guild.default_role).view_channel
        public = channel.type == discord.ChannelType.news or (previewed and _PREVIEWED & {*guild.features})
        watched = client.intents.members and guild.chunked and not guild.unavailable
        complete = watched and not public and not self.adapter.is_away(guild)
        return Listing(members, complete, f"{guild.name} #{channel.name}")

    async def size(self) -> None:
        """The gateway numbers its events, and replays on resuming those that were missed."""


class _Adapter:
    def __init__(self, client: discord.Client, memory: BotMemory) -> None:
        self.client, self._memory = client, memory
        self.guilds: dict[int, int] = {}
        self._away: set[int] = set()
        self._lookups = Backlog()
        self._partners: dict[int, int] = {}
        """By direct channel, who is in it. Events there name only the channel, or the sender."""

    def is_away(self, guild: discord.Guild) -> bool:
        return guild.shard_id in self._away

    def group(self, channel: int) -> _Channel:
        return _Channel(self, channel)

    def follow(self, event: str, *args: Any) -> bool:
        """Whether the bot's own handlers should have the event too."""
        match event:
            case "message":
                return self._hear(args[0])
            case "raw_message_edit" if args[0].message.edited_at:  # Otherwise a link gained a preview.
                self._memory.edited(self.said(args[0].message), self.group(args[0].channel_id))
            case "raw_message_delete":
                self._deleted(args[0], [args[0].message_id])
            case "raw_bulk_message_delete":
                self._deleted(args[0], list(args[0].message_ids))
            case _:
                self._follow_connection(event, *args)
                self._follow_members(event, *args)
        return True

    def _follow_connection(self, event: str, *args: Any) -> None:
        if not isinstance(self.client, discord.AutoShardedClient):
            event, args = f"shard_{event}", (self.client.shard_id or 0,)
        if event == "shard_disconnect":
            self._away.add(args[0])
            self._memory.missed_events()
        elif event in ("shard_connect", "shard_resumed"):  # A new session starts with no members cached.
            self._away.discard(args[0])
            self._memory.start()
        if event in ("shard_ready", "shard_resumed"):
            self._refresh(None)

    def _follow_members(self, event: str, *args: Any) -> None:
        if event in _GUILD_CHANGES or (event == "member_update" and args[0].roles != args[1].roles):
            self._refresh(getattr(args[-1], "guild", args[-1]))
        elif event in _THREAD_CHANGES:
            id = args[0].id if isinstance(args[0], discord.Thread) else args[0].thread_id
            if _room(id) in self._memory.rooms:
                self._memory.changed(_room(id), self.group(id))
        elif event in ("guild_unavailable", "guild_remove"):
            gone = {_room(one.id) for one in (*args[0].channels, *args[0].threads)}
            for room in gone.intersection(self._memory.rooms):
                self._memory.missed_events(room)

    def _refresh(self, guild: discord.Guild | None) -> None:
        for room in self._memory.rooms:
            id = int(number) if (number := room.removeprefix(_ROOMS)).isdecimal() else 0
            if home := getattr(self.client.get_channel(id), "guild", None):
                self.guilds[id] = home.id
            if self.guilds.get(id) == guild.id if guild else home:
                self._memory.changed(room, self.group(id))

    def _place(self, message: discord.Message) -> Place:
        channel = message.channel
        if not isinstance(channel, discord.DMChannel):
            return Place(_room(channel.id))
        if partner := channel.recipient if message.author == self.client.user else message.author:
            self._partners[channel.id] = partner.id
        return self._direct(channel.id)

    def _direct(self, channel: int) -> Place:
        known = self.client.get_channel(channel)
        if isinstance(known, discord.DMChannel) and known.recipient:
            self._partners[channel] = known.recipient.id
        return Place(person=_person(self._partners[channel])) if channel in self._partners else Place()

    def said(self, message: discord.Message, *, quoting: bool = True) -> Said:
        me, author, reference = self.client.user, message.author, message.reference
        by_bot, text = author == me, message.content
        for user in () if by_bot else message.mentions:
            shown = "" if user == me else f"@{user.display_name}"
            text = text.replace(f"<@{user.id}>", shown).replace(f"<@!{user.id}>", shown)
        reference = reference if message.type == discord.MessageType.reply else None
        quote = reference.resolved if reference and quoting else None
        quoted = self.said(quote, quoting=False) if isinstance(quote, discord.Message) else None
        place = self._place(message)
        return Said(
            place=place,
            id=str(message.id),
            text="" if message.is_system() else text.strip(),
            person=None if author.bot or message.webhook_id else _person(author.id),
            by_bot=by_bot,
            name=author.display_name,
            at=message.created_at,
            reply_to=str(reference.message_id) if reference else None,
            quoted=quoted,
            mentions=[_person(user.id) for user in message.mentions if user != me],
            addressed=not author.bot
            and (place.room is None or me in message.mentions or bool(quoted and quoted.by_bot)),
            borrowed=message.flags.ephemeral or place == Place(),
        )

    def _hear(self, message: discord.Message) -> bool:
        said, nobody = self.said(message), discord.AllowedMentions.none()
        if said.by_bot:
            self._memory.replied(said)
            return True
        return self._memory.heard(
            said,
            self.group(message.channel.id),
            answer=lambda text: message.channel.send(text, allowed_mentions=nobody),
            whisper=lambda text: message.author.send(text, allowed_mentions=nobody),
        )

    def _deleted(self, event: Any, ids: list[int]) -> None:
        if event.guild_id:
            self._memory.deleted(Place(_room(event.channel_id)), list(map(str, ids)))
            return

        async def direct() -> None:
            if self._direct(event.channel_id) == Place():  # They have not written since the bot started.
                channel = await self.client.fetch_channel(event.channel_id)
                if isinstance(channel, discord.DMChannel) and channel.recipient:
                    self._partners[channel.id] = channel.recipient.id
            self._memory.deleted(self._direct(event.channel_id), list(map(str, ids)))

        self._lookups.add("follow a deletion", direct)
