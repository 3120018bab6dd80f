"""A QQ bot with a memory, for NoneBot2 and OneBot 11. It remembers every chat, and answers when addressed.

    pip install ".[nonebot]"
    export OPENAI_API_KEY=... BOT_MODEL=... TACTFUL_ADMINS=qq:10001
    python examples/nonebot_memory.py

Then point a OneBot client at ws://127.0.0.1:8080/onebot/v11/ws. To add it to a bot that you have, load this
file as a plugin.
"""

import os
from typing import Annotated

import nonebot
from nonebot.adapters.onebot.v11 import (
    Adapter,
    Bot,
    GroupDecreaseNoticeEvent,
    GroupIncreaseNoticeEvent,
    GroupMessageEvent,
    Message,
    MessageEvent,
    MessageSegment,
)
from nonebot.params import ArgPlainText, CommandArg
from nonebot.typing import T_State
from openai import AsyncOpenAI

import tactful
import tactful.aio

if __name__ == "__main__":
    nonebot.init()
    nonebot.get_driver().register_adapter(Adapter)

Words = Annotated[Message, CommandArg()]

YES = {"yes", "y", "是", "好", "同意"}

store: tactful.aio.AsyncStore
listed: set[int] = set()
"""The groups whose members have been fetched since the bot connected."""


@nonebot.get_driver().on_startup
async def open_store() -> None:
    global store
    store = await tactful.aio.open()


@nonebot.get_driver().on_shutdown
async def close_store() -> None:
    await store.close()


@nonebot.get_driver().on_bot_connect
async def doubt_member_lists() -> None:
    listed.clear()  # People came and went unannounced while the bot was away.


def person(user_id: int) -> str:
    """From the account and never the nickname, which anyone can take."""
    return f"qq:{user_id}"


def room(group_id: int) -> str:
    return f"qq-group:{group_id}"


async def view_of(bot: Bot, event: MessageEvent, *, reading: bool) -> tactful.aio.AsyncView:
    if not isinstance(event, GroupMessageEvent):
        return store.view(person(event.user_id))
    # Before every read, since one missed notice would leave a listener off the list.
    if reading or event.group_id not in listed:
        members = await bot.get_group_member_list(group_id=event.group_id, no_cache=True)
        ids = {member["user_id"] for member in members} - {event.self_id}
        await store.set_room(room(event.group_id), members=[person(id) for id in sorted(ids)])
        listed.add(event.group_id)
    return store.view(person(event.user_id), room(event.group_id))


async def answer(memories: str, question: str) -> str:
    async with AsyncOpenAI() as client:
        done = await client.chat.completions.create(
            model=os.environ["BOT_MODEL"],
            messages=[
                {"role": "system", "content": f"You are a friendly chat bot. Be brief.\n\n{memories}"},
                {"role": "user", "content": question},
            ],
        )
    return done.choices[0].message.content or "…"


chat = nonebot.on_message(priority=99, block=False)


@chat.handle()
async def listen(bot: Bot, event: MessageEvent) -> None:
    # An anonymous message has an account that all anonymous speakers share.
    if not (text := event.get_plaintext().strip()) or getattr(event, "anonymous", None):
        return
    view = await view_of(bot, event, reading=event.to_me)
    memories = await view.context(text) if event.to_me else ""
    name = " ".join((event.sender.card or event.sender.nickname or "").split()) or None
    await view.observe([{"role": "user", "content": text, "display_name": name}])
    if event.to_me:
        reply = await answer(memories, text)
        await view.observe([{"role": "assistant", "content": reply}])
        await chat.finish(MessageSegment.text(reply))


@nonebot.on_notice(block=False).handle()
async def follow_members(event: GroupIncreaseNoticeEvent | GroupDecreaseNoticeEvent) -> None:
    if event.user_id == event.self_id:
        listed.discard(event.group_id)
    elif isinstance(event, GroupIncreaseNoticeEvent):
        await store.join(room(event.group_id), person(event.user_id))
    else:
        await store.leave(room(event.group_id), person(event.user_id))


mine = nonebot.on_command("mine", block=True)


@mine.handle()
async def take_question(event: GroupMessageEvent, state: T_State, words: Words) -> None:
    """/mine QUESTION answers in a group from the asker's private memories too, once they have agreed."""
    state["question"] = words.extract_plain_text().strip()
    if not state["question"] or event.anonymous:
        await mine.finish("Under your own name, write: /mine QUESTION")


# NoneBot waits for the same person in the same group, so nobody can agree for another.
@mine.got("agreed", prompt="The answer may tell this group things you told me in private. Go on? (yes/no)")
async def answer_if_agreed(
    bot: Bot, event: GroupMessageEvent, state: T_State, agreed: str = ArgPlainText()
) -> None:
    if agreed.strip().lower() not in YES:
        await mine.finish("All right, I won't.")
    view = await view_of(bot, event, reading=True)
    reply = await answer(await view.context(state["question"], reach="own"), state["question"])
    # They agreed to those who are here now, so people who join later must not inherit it.
    await view.observe(
        [{"role": "user", "content": state["question"]}, {"role": "assistant", "content": reply}],
        sensitivity="private",
    )
    await mine.finish(MessageSegment.text(reply))


publish = nonebot.on_command("publish", block=True)


@publish.handle()
async def publish_note(event: MessageEvent, words: Words) -> None:
    """/publish TEXT tells every chat. Only the store's admins may, and a group's own admins are not those."""
    try:
        await store.view(person(event.user_id)).remember(words.extract_plain_text(), scope="global")
    except tactful.Forbidden:
        await publish.finish("Only my admins can publish.")
    except tactful.InvalidInput:
        await publish.finish("Write: /publish TEXT")
    await publish.finish("Published.")


if __name__ == "__main__":
    nonebot.run()
