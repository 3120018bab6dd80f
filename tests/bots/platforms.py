"""A mock of each platform on loopback, with the example bot connected to it through its real library."""

import asyncio
import runpy
import threading
import time
from collections import Counter
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from aiohttp import web

BOT = 1000
numbers = count(2000)


def eventually(look, seconds=60):
    end = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < end, "It never happened."
        time.sleep(0.005)
    return found


@dataclass
class Sent:
    id: int
    text: str
    group: int | None = None
    to: int | None = None


class Platform:
    """Tests call it from their own thread. The bot and the mock share one event loop in another."""

    example: str

    def __init__(self, store, model, patch):
        self.store, self.model, self.patch = store, model, patch
        self.groups, self.sent, self.calls, self.messages = {}, [], Counter(), {}
        self.unreachable = set()
        """People to whom the bot may not write first."""
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.wait(self.start())

    def wait(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(120)

    def close(self):
        self.wait(self.stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()

    def load_example(self):
        return runpy.run_path(str(Path(__file__).parents[2] / "examples" / self.example))

    async def serve(self, *routes):
        app = web.Application()
        app.add_routes(routes)
        self.runner = web.AppRunner(app, shutdown_timeout=0.1, handler_cancellation=True)
        await self.runner.setup()
        await web.TCPSite(self.runner, "127.0.0.1", 0).start()
        return f"http://127.0.0.1:{self.runner.addresses[0][1]}"

    def group(self, *members):
        self.groups[id := next(numbers)] = list(members)
        return id

    def ask(self, who, text, group=None, **more):
        """Address the bot, and return what its model was told."""
        self.command(who, text, group, **more)
        return self.model.requests[-1].text

    def command(self, who, text, group=None, *, answers=1, addressed=True, **more):
        """Address the bot, and return its answers."""
        before = len(self.sent)
        self.say(who, text, group, addressed=addressed, **more)
        eventually(lambda: len(self.sent) >= before + answers)
        return self.sent[before:]

    def turns(self, who):
        """All that a person can hear when alone."""
        return [turn.text for turn in self.store.view(self.person(who)).list(kinds=["turn"], sort="oldest")]

    def stored(self, who, text, group=None, **more):
        id = self.say(who, text, group, **more)
        eventually(lambda: text in self.turns(who))
        return id

    def listed(self, group):
        room = self.store.room(self.room(group))
        return room.members, room.complete
