"""A QQ bot with a memory. Point a OneBot 11 client at ws://127.0.0.1:8080/onebot/v11/ws."""

import os

import nonebot
from nonebot.adapters.onebot.v11 import Adapter, MessageSegment
from openai import AsyncOpenAI

from tactful.adapters.nonebot import ChatMemory, attach

nonebot.init()
nonebot.get_driver().register_adapter(Adapter)
attach()
llm, chat = AsyncOpenAI(), nonebot.on_message(rule=nonebot.rule.to_me())


@chat.handle()
async def answer(memory: ChatMemory) -> None:
    messages = await memory.prompt("You are a friendly chat bot. Be brief.")
    done = await llm.chat.completions.create(model=os.environ["BOT_MODEL"], messages=messages)
    await chat.send(MessageSegment.text(done.choices[0].message.content or "…"))


nonebot.run()
