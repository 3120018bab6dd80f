"""A Discord bot with a memory. Turn on its Server Members and Message Content intents first."""

import os

import discord
from openai import AsyncOpenAI

from tactful.adapters.discord import Client

llm, client = AsyncOpenAI(), Client(allowed_mentions=discord.AllowedMentions.none())


@client.event
async def on_message(message: discord.Message) -> None:
    if (memory := client.memory(message)).addressed:
        messages = await memory.prompt("You are a friendly chat bot. Be brief.")
        done = await llm.chat.completions.create(model=os.environ["BOT_MODEL"], messages=messages)
        await message.reply(done.choices[0].message.content or "…")


client.run(os.environ["BOT_TOKEN"])
