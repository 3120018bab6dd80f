"""A busy group bot: 200 groups of 2,000 members, 50 messages a second, and `context()` on a tenth of them.

Messages arrive at random moments, whether or not the bot keeps up, and go through the layer that the three
adapters share. The store is a SQLite file with the default encoder, and learns in the background.
Run it once with --build, which is slow, and then without.
"""

import asyncio
import logging
import random
import shutil
import sys
import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from eval_sets import read_sets
from measuring import figure, megabytes, ms, row, table
from workload import Workload, arguments, batches

import tactful
from tactful.adapters.bots import BotMemory, Listing, Place, Said

GROUPS, MEMBERS, PEOPLE, TALKERS, HISTORY = 200, 2_000, 200_000, 100, 200
RATE, ASKED, REPLIES, MOVES = 50, 0.1, 0.15, 0.005


def members(group: int) -> list[str]:
    """On average a person is in two groups. The first few of each do the talking."""
    return [f"qq:{id}" for id in random.Random(group).sample(range(PEOPLE), MEMBERS)]


@dataclass
class Group:
    number: int
    newcomers: list[str]

    async def listing(self) -> Listing:
        return Listing(members(self.number) + self.newcomers, complete=True)

    async def size(self) -> int:
        return MEMBERS + len(self.newcomers)


def build(workload: Workload) -> Path:
    def fill(store: tactful.Store) -> None:
        chance = random.Random(0)
        for group, turns in enumerate(batches(workload.turns(GROUPS * HISTORY), HISTORY)):
            people, room = members(group), f"qq-group:{group}"
            store.set_room(room, members=people)
            said = [replace(one, speaker=chance.choice(people[:TALKERS])) for one in turns]
            workload.observe(store.view(people[0], room), said)
        store.dream()

    return workload.built("groups", fill)


class Bot:
    def __init__(self, memory: BotMemory, texts: list[str], questions: list[str]) -> None:
        self.memory, self.texts, self.questions, self.chance = memory, texts, questions, random.Random(1)
        self.groups = [Group(number, []) for number in range(GROUPS)]
        self.talkers = [members(number)[:TALKERS] for number in range(GROUPS)]
        self.latest: dict[int, str] = {}
        self.waits: list[float] = []
        self.stalls: list[float] = []
        self.empty = self.sent = 0

    def receive(self, number: int, text: str, *, addressed: bool = False) -> Said:
        self.sent += 1
        said = Said(
            place=Place(f"qq-group:{number}"),
            id=str(self.sent),
            text=text,
            addressed=addressed,
            person=self.chance.choice(self.talkers[number]),
            at=datetime.now(UTC),
            reply_to=self.latest.get(number) if self.chance.random() < REPLIES else None,
        )
        self.latest[number] = said.id
        self.memory.heard(said, self.groups[number], answer=asyncio.sleep, whisper=asyncio.sleep)
        return said

    async def answer(self, said: Said, due: float) -> None:
        self.empty += not await self.memory.chat(said).context()
        self.waits.append(time.perf_counter() - due)
        reply = self.chance.choice(self.texts)
        self.memory.replied(
            Said(place=said.place, id=f"r{said.id}", text=reply, by_bot=True, reply_to=said.id)
        )

    async def start(self) -> None:
        """Each group's list is fetched on its first message."""
        for number in range(GROUPS):
            self.receive(number, self.chance.choice(self.texts))
            await self.memory.flush()

    async def warm(self, groups: int) -> None:
        """One question in each, as in a bot's first few minutes. Later askers are mostly others."""
        for number in range(groups):
            await self.memory.chat(self.receive(number, self.chance.choice(self.questions))).context()

    async def play(self, seconds: float) -> None:
        due = start = time.perf_counter()
        async with asyncio.TaskGroup() as answers:
            while (due := due + self.chance.expovariate(RATE)) < start + seconds:
                await asyncio.sleep(due - time.perf_counter())
                self.stalls.append(time.perf_counter() - due)
                number, asks = self.chance.randrange(GROUPS), self.chance.random() < ASKED
                if self.chance.random() < MOVES:
                    self.groups[number].newcomers.append(newcomer := f"qq:new{self.sent}")
                    self.memory.joined(f"qq-group:{number}", newcomer)
                said = self.receive(
                    number, self.chance.choice(self.questions if asks else self.texts), addressed=asks
                )
                if asks:
                    answers.create_task(self.answer(said, due))
        await self.memory.flush()


async def measure(path: Path, folder: Path, seconds: float, cache_mb: float | None, cold: bool) -> None:
    spaces = read_sets(folder, ["locomo"])["locomo"]
    texts = [turn.text for space in spaces for one in space.sessions for turn in one.turns]
    questions = [question.text for space in spaces for question in space.questions]
    del spaces
    with tactful.open(":memory:") as empty:
        empty.view("ana").remember("I live in Porto")
        empty.view("ana").context("Where do I live?")
        fresh, unmapped = megabytes("VmRSS"), megabytes("RssAnon")
        with tactful.open(path, **({"cache_mb": cache_mb} if cache_mb else {})) as store:
            bot = Bot(BotMemory(store, rooms="qq-group:"), texts, questions)
            began = time.perf_counter()
            await bot.start()
            fetching = time.perf_counter() - began
            await bot.warm(1 if cold else GROUPS)
            started, cpu, before = time.perf_counter(), time.process_time(), bot.sent
            await bot.play(seconds)
            took, metrics = time.perf_counter() - started, store.metrics()
            table("A busy group bot", "", "")
            row("Fetching every list after a start, s", fetching)
            row("Messages stored a second", (bot.sent - before) / took)
            row("Contexts, and how many were empty", f"{len(bot.waits)}, {bot.empty}")
            for name, times in {
                "From a message to its context": bot.waits,
                "Event loop late": bot.stalls,
            }.items():
                row(f"{name}: median, 95th, 99th, ms", ", ".join(figure(ms(times, p)) for p in (50, 95, 99)))
            row("Cores busy", (time.process_time() - cpu) / took)
            row("Turns not yet learned from", sum(job.backlog for job in store.jobs() if job.task == "facts"))
            # The model's table of words is a mapped file, which comes into memory as words are met.
            model = unmapped + megabytes("RssFile")
            row("Python and the model: at the start, and at the end, MB", f"{fresh:.0f}, {model:.0f}")
            row(
                "`cache_mb`, and the cache, MB",
                f"{store.settings.cache_mb:g}, {metrics.cache_bytes / 1e6:.0f}",
            )
            peak = megabytes("VmHWM")
            row("Peak memory, and that less Python and the model, MB", f"{peak:.0f}, {peak - model:.0f}")


class Abort(logging.Handler):
    """The layer logs a failure and goes on, which would pass for speed."""

    def emit(self, record: logging.LogRecord) -> None:
        sys.exit(self.format(record))


def main() -> None:
    logging.getLogger("tactful").addHandler(Abort(logging.WARNING))
    parser = arguments(__doc__)
    parser.add_argument("--build", action="store_true", help="only build the store")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--cache-mb", type=float)
    parser.add_argument("--cold", action="store_true", help="start with no group in the cache")
    options = parser.parse_args()
    if options.build:
        build(Workload(options))
        return
    copy = options.work / "playing"
    shutil.rmtree(copy, ignore_errors=True)
    copy.mkdir()
    path = shutil.copyfile(options.work / "tactful" / "groups.db", copy / "groups.db")
    asyncio.run(measure(path, options.folder, options.seconds, options.cache_mb, options.cold))


if __name__ == "__main__":
    main()
