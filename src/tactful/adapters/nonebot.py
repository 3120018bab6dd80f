"""Memory for a QQ bot: NoneBot2 with OneBot 11."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Annotated, Any

from tactful.adapters import bots, require
from tactful.adapters.bots import BotMemory, Listing, Place, Said
from tactful.aio import AsyncStore
from tactful.store import Store

require("nonebot", "nonebot")

import nonebot  # noqa: E402
from nonebot.adapters import Bot  # noqa: E402
from nonebot.adapters.onebot import v11  # noqa: E402
from nonebot.exception import IgnoredException  # noqa: E402
from nonebot.matcher import current_event  # noqa: E402
from nonebot.message import event_preprocessor  # noqa: E402
from nonebot.params import Depends  # noqa: E402
from nonebot.typing import T_State  # noqa: E402

_ROOMS, _STATE = "qq-group:", "tactful_memory"
_SENDING = ("send_msg", "send_group_msg", "send_private_msg")


async def _of_this_event(state: T_State, event: v11.MessageEvent) -> bots.ChatMemory:
    memory: bots.ChatMemory = state[_STATE]
    return memory


ChatMemory = Annotated[bots.ChatMemory, Depends(_of_this_event)]
"""Give a handler a parameter of this type."""


def attach(store: Store | AsyncStore | None = None, **options: Any) -> BotMemory:
    """Remember every chat of every OneBot 11 account. Call it once, after `nonebot.init()`."""
    memory, driver = BotMemory(store, rooms=_ROOMS, **options), nonebot.get_driver()

    async def on_connection(bot: v11.Bot) -> None:
        memory.start()
        memory.missed_events()

    async def on_event(bot: v11.Bot, event: v11.Event, state: T_State) -> None:
        if not isinstance(event, v11.MessageEvent):
            _follow(memory, event)
        elif chat := _hear(memory, bot, event):
            state[_STATE] = chat
        else:
            raise IgnoredException("a command about memory")

    async def on_call(bot: Bot, error: Exception | None, api: str, data: dict[str, Any], result: Any) -> None:
        if isinstance(bot, v11.Bot) and api in _SENDING and not error and result:
            memory.replied(_sent(api, data, result))

    driver.on_bot_connect(on_connection)
    driver.on_bot_disconnect(on_connection)
    driver.on_shutdown(memory.close)
    event_preprocessor(on_event)
    Bot.on_called_api(on_call)
    return memory


def _person(id: object) -> str:
    return f"qq:{id}"


def _room(id: object) -> str:
    return f"{_ROOMS}{id}"


def _time(seconds: int) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if seconds > 0 else None


@dataclass(frozen=True, slots=True)
class _Group:
    bot: v11.Bot
    id: int

    async def listing(self) -> Listing:
        """Clients have returned stale and short lists, so one counts only if the group's size agrees."""
        found = await self.bot.call_api("get_group_member_list", group_id=self.id, no_cache=True)
        about = await self.bot.get_group_info(group_id=self.id, no_cache=True)
        ids = {str(member["user_id"]) for member in found}
        members = [_person(id) for id in sorted(ids - {self.bot.self_id})]
        return Listing(members, len(members) + 1 == about.get("member_count"), about.get("group_name"))

    async def size(self) -> int:
        return int((await self.bot.get_group_info(group_id=self.id, no_cache=True))["member_count"]) - 1


def _text(message: v11.Message) -> str:
    def words(segment: v11.MessageSegment) -> str:
        if segment.type == "at":
            return f"@{str(segment.data.get('name') or segment.data.get('qq')).removeprefix('@')}"
        return segment.data.get("text", "") if segment.is_text() else ""

    return "".join(map(words, message)).strip() if message.extract_plain_text().strip() else ""


def _reply_to(message: v11.Message) -> str | None:
    return next((str(one.data.get("id")) for one in message if one.type == "reply"), None)


def _hear(memory: BotMemory, bot: v11.Bot, event: v11.MessageEvent) -> bots.ChatMemory | None:
    group = _Group(bot, event.group_id) if isinstance(event, v11.GroupMessageEvent) else None
    place = Place(_room(group.id)) if group else Place(person=_person(event.user_id))
    mentioned = [str(one.data.get("qq")) for one in event.original_message if one.type == "at"]
    # All anonymous speakers share one account.
    nobody = event.user_id == event.self_id or getattr(event, "anonymous", None)
    said = Said(
        place=place,
        id=str(event.message_id),
        text=_text(event.message),
        person=None if nobody else _person(event.user_id),
        name=event.sender.card or event.sender.nickname,
        at=_time(event.time),
        reply_to=_reply_to(event.original_message),
        mentions=[_person(id) for id in mentioned if id not in ("all", bot.self_id)],
        addressed=event.to_me,
    )
    if (quote := event.reply) is not None:
        by_bot = quote.sender.user_id == event.self_id
        quoted = Said(
            place=place,
            id=str(quote.message_id),
            text=_text(quote.message),
            person=None if by_bot else _person(quote.sender.user_id),
            by_bot=by_bot,
            name=quote.sender.card or quote.sender.nickname,
        )
        said = replace(said, quoted=quoted)
    is_talk = memory.heard(
        said,
        group,
        answer=lambda text: bot.send(event, v11.MessageSegment.text(text)),
        whisper=lambda text: bot.send_private_msg(user_id=event.user_id, message=text, auto_escape=True),
    )
    return memory.chat(said) if is_talk else None


def _sent(api: str, data: dict[str, Any], result: dict[str, Any]) -> Said:
    private = api == "send_private_msg" or data.get("message_type") == "private" or not data.get("group_id")
    place = Place(person=_person(data.get("user_id"))) if private else Place(_room(data["group_id"]))
    given = data.get("message", "")
    if isinstance(given, str) and data.get("auto_escape"):
        given = v11.MessageSegment.text(given)
    # The API also takes segments as the protocol writes them, which `Message` does not.
    message = v11.Message(
        v11.MessageSegment(one["type"], one.get("data") or {}) if isinstance(one, dict) else one
        for one in (given if isinstance(given, list | tuple) else [given])
    )
    reply_to, event = _reply_to(message), current_event.get(None)
    if not reply_to and isinstance(event, v11.MessageEvent):
        group = getattr(event, "group_id", None)
        here = Place(_room(group)) if group else Place(person=_person(event.user_id))
        reply_to = str(event.message_id) if here == place else None
    return Said(
        place=place, id=str(result["message_id"]), text=_text(message), by_bot=True, reply_to=reply_to
    )


def _follow(memory: BotMemory, event: v11.Event) -> None:
    match event:
        case v11.GroupIncreaseNoticeEvent() | v11.GroupDecreaseNoticeEvent() if (
            event.user_id == event.self_id
        ):
            memory.missed_events(_room(event.group_id))
        case v11.GroupIncreaseNoticeEvent():
            memory.joined(_room(event.group_id), _person(event.user_id))
        case v11.GroupDecreaseNoticeEvent():
            memory.left(_room(event.group_id), _person(event.user_id), _time(event.time))
        case v11.GroupRecallNoticeEvent():
            memory.deleted(Place(_room(event.group_id)), [str(event.message_id)])
        case v11.FriendRecallNoticeEvent():
            memory.deleted(Place(person=_person(event.user_id)), [str(event.message_id)])
        # The client may lose QQ, or restart behind HTTP, while its connection to the bot stands.
        case v11.LifecycleMetaEvent():
            memory.missed_events()
        case v11.HeartbeatMetaEvent() if not event.status.online:
            memory.missed_events()
