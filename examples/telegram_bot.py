"""A Telegram bot with a memory. To let it hear a whole group, turn off its privacy mode in BotFather."""

import os

from aiogram import Bot, Dispatcher, types
from openai import AsyncOpenAI

from tactful.adapters.aiogram import ChatMemory, attach

llm, dispatcher = AsyncOpenAI(), Dispatcher()
attach(dispatcher)


@dispatcher.message()
async def answer(message: types.Message, memory: ChatMemory) -> None:
    if memory.addressed and memory.text:
        messages = await memory.prompt("You are a friendly chat bot. Be brief.")
        done = await llm.chat.completions.create(model=os.environ["BOT_MODEL"], messages=messages)
        await message.reply(done.choices[0].message.content or "…")


dispatcher.run_polling(Bot(os.environ["BOT_TOKEN"]))
