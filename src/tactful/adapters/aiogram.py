"""Memory for a Telegram bot made with aiogram."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

from tactful.adapters import require
from tactful.adapters.bots import BotMemory, ChatMemory, Listing, Place, Said
from tactful.aio import AsyncStore
from tactful.store import Store

require("aiogram", "aiogram")

from aiogram import Bot, Dispatcher, methods, types  # noqa: E402

__all__ = ["ChatMemory", "attach"]

_ROOMS = "telegram:"
_SUPERGROUPS = -(10**12)
"""The Bot API's id of a supergroup is this, less the id that an export gives it."""

_answering: ContextVar[Said | None] = ContextVar("answering", default=None)


def attach(dispatcher: Dispatcher, store: Store | AsyncStore | None = None, **options: Any) -> BotMemory:
    """Remember every chat. A handler of a message or an edit may then take `memory: ChatMemory`."""
    adapter = _Adapter(BotMemory(store, rooms=_ROOMS, **options))
    dispatcher.update.outer_middleware(adapter.on_update)
    dispatcher.shutdown.register(adapter.memory.close)
    # aiogram asks Telegram only for the kinds of update that have a handler.
    for observer in (dispatcher.message, dispatcher.edited_message, dispatcher.chat_member):
        observer.register(_never, _never)
    return adapter.memory


async def _never(_: object) -> bool:
    return False


def _person(id: int) -> str:
    return f"telegram:user{id}"


def _place(chat_id: int) -> Place:
    if chat_id > 0:
        return Place(person=_person(chat_id))
    return Place(f"{_ROOMS}{_SUPERGROUPS - chat_id if chat_id < _SUPERGROUPS else chat_id}")


def _id(bot: Bot, chat_id: int, message_id: int) -> str:
    """Outside supergroups, each account has its own numbers for a chat's messages."""
    return str(message_id) if chat_id < _SUPERGROUPS else f"{bot.id}:{message_id}"


@dataclass(frozen=True, slots=True)
class _Group:
    """A bot cannot list members, and only an admin hears of every departure. So nobody is ever listed."""

    title: str | None

    async def listing(self) -> Listing:
        return Listing(None, name=self.title)

    async def size(self) -> None:
        return None


def _said(bot: Bot, message: types.Message, username: str | None = None) -> Said:
    chat, sender, quote = message.chat, message.from_user, message.reply_to_message
    text = message.text or message.caption or ""
    entities = message.entities or message.caption_entities or ()
    handle = f"@{username}".casefold()
    calls = [
        words[-len(handle) :]
        for one in entities
        if one.type in ("mention", "bot_command")
        and (words := one.extract_from(text)).casefold().endswith(handle)
    ]
    for call in calls:
        text = text.replace(call, "", 1).strip()
    # In a forum, every message of a topic replies to the notice that opened it.
    quoted = _said(bot, quote) if quote and not quote.forum_topic_created else None
    # On behalf of a chat, `from_user` is an account that all such senders share.
    is_person = sender is not None and not sender.is_bot and message.sender_chat is None
    return Said(
        place=_place(chat.id),
        id=_id(bot, chat.id, message.message_id),
        text=text,
        person=_person(sender.id) if sender and is_person else None,
        by_bot=sender is not None and sender.id == bot.id,
        name=sender.full_name if sender else None,
        at=message.date,
        session=f"topic {message.message_thread_id}" if message.is_topic_message else None,
        reply_to=quoted.id if quoted else None,
        quoted=quoted,
        mentions=[_person(one.user.id) for one in entities if one.user],
        addressed=chat.id > 0 or bool(calls) or bool(quoted and quoted.by_bot),
        borrowed=bool(message.forward_origin or message.receiver_user or message.business_connection_id)
        or bool(chat.is_direct_messages),
    )


def _is_inside(member: types.ChatMember) -> bool:
    gone = isinstance(member, types.ChatMemberLeft | types.ChatMemberBanned)
    return not gone and bool(getattr(member, "is_member", True))


class _Adapter:
    def __init__(self, memory: BotMemory) -> None:
        self.memory = memory

    async def on_update(
        self, handler: Callable[..., Awaitable[Any]], update: Any, data: dict[str, Any]
    ) -> Any:
        bot: Bot = data["bot"]
        if self.on_request not in bot.session.middleware:
            bot.session.middleware(self.on_request)
        if change := update.chat_member:
            self._moved(change.chat, change.new_chat_member.user, _is_inside(change.new_chat_member), change)
        if (message := update.message or update.edited_message) is None:
            return await handler(update, data)
        for user in message.new_chat_members or ():
            self._moved(message.chat, user, True, message)
        if message.left_chat_member:
            self._moved(message.chat, message.left_chat_member, False, message)
        said, group = _said(bot, message, (await bot.me()).username), _Group(message.chat.title)
        if update.edited_message:
            self.memory.edited(said, group)
        elif said.text and not self.memory.heard(
            said,
            group,
            answer=lambda text: bot(message.answer(text, parse_mode=None)),
            whisper=lambda text: bot.send_message(message.from_user.id, text, parse_mode=None),
        ):
            return None
        token = _answering.set(said)
        try:
            return await handler(update, data | {"memory": self.memory.chat(said, group)})
        finally:
            _answering.reset(token)

    def _moved(
        self, chat: types.Chat, user: types.User, inside: bool, event: types.Message | types.ChatMemberUpdated
    ) -> None:
        if (room := _place(chat.id).room) is None or user.is_bot:
            return
        if inside:
            self.memory.joined(room, _person(user.id))
        else:
            self.memory.left(room, _person(user.id), event.date)

    async def on_request(self, make_request: Callable[..., Awaitable[Any]], bot: Bot, method: Any) -> Any:
        """Telegram sends a bot neither its own messages nor anyone's deletions."""
        result = await make_request(bot, method)
        if isinstance(method, methods.DeleteMessage | methods.DeleteMessages):
            if isinstance(chat := method.chat_id, int):
                ids = [method.message_id] if isinstance(method, methods.DeleteMessage) else method.message_ids
                self.memory.deleted(_place(chat), [_id(bot, chat, id) for id in ids])
            return result
        for message in result if isinstance(result, list) else [result]:
            if isinstance(message, types.Message) and (said := _said(bot, message)).by_bot:
                if message.edit_date:
                    self.memory.edited(said)
                    continue
                asked = _answering.get()
                if asked and asked.place == said.place and not said.reply_to:
                    said = replace(said, reply_to=asked.id)
                self.memory.replied(said)
        return result
