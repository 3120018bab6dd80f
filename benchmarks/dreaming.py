"""Measure dreaming without a language model, the writes beside it, and the reads of what it learned.

python benchmarks/dreaming.py FOLDER [--turns 10000] [--store FILE] [--show]

Two people in one room say the turns of the chat sets of FOLDER, repeated if need be. A store kept with
`--store` is filled only once.
"""

import argparse
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice
from pathlib import Path

from eval_sets import read_sets

import tactful

_PEOPLE = ["ana", "ben"]
_BATCH = 1_000
_EVERY = timedelta(minutes=5)


def write(store, texts, turns):
    start = datetime.now(UTC) - turns * _EVERY
    messages = [
        {"role": "user", "name": _PEOPLE[n % 2], "content": text, "at": start + n * _EVERY}
        for n, text in islice(enumerate(cycle(texts)), turns)
    ]
    store.set_room("room", members=_PEOPLE)
    for first in range(0, turns, _BATCH):
        store.view("ana", "room").observe(messages[first : first + _BATCH], session=str(first))


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def say(view, text):
    view.observe([{"role": "user", "content": text}])


def dream_beside_a_writer(store, turns):
    waits, start = [], time.perf_counter()
    with ThreadPoolExecutor(1) as pool:
        dreaming = pool.submit(store.dream)
        while not dreaming.done():
            waits.append(timed(lambda: say(store.view("cy"), f"message {len(waits)}")) * 1000)
            time.sleep(0.1)
    took = time.perf_counter() - start
    print(f"First dream: {took:.1f} s, {turns / took:,.0f} turns a second, {dreaming.result().facts} facts")
    print(f"Writes meanwhile: median {statistics.median(waits):.0f} ms, slowest {max(waits):.0f} ms")


def time_reads(store):
    view, hobbies = store.view("ana"), iter(["jazz", "chess", "rooibos", "sailing", "opera", "curry"])

    def after_a_fact():
        say(view, f"I love {next(hobbies)}")
        store.dream()
        return timed(view.profile)

    reads = {
        "`profile`": lambda: timed(view.profile),
        "`profile` after one new fact": after_a_fact,
        "`profile(about=…)`": lambda: timed(lambda: view.profile(about="ben")),
        "`profile_versions`": lambda: timed(view.profile_versions),
        "`summary`": lambda: timed(view.summary),
    }
    print("\n| Call | First ms | Median of 5 more, ms |\n|---|---:|---:|")
    for name, read in reads.items():
        cold, *warm = (read() * 1000 for _ in range(6))
        print(f"| {name} | {cold:.0f} | {statistics.median(warm):.1f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="+", default=["locomo"])
    parser.add_argument("--turns", type=int, default=10_000)
    parser.add_argument("--store", type=Path)
    parser.add_argument("--show", action="store_true", help="print one person's profile")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        tactful.open(options.store or Path(folder, "memory.db"), background=False) as store,
    ):
        if not store.rooms():
            spaces = [space for some in read_sets(options.folder, options.sets).values() for space in some]
            texts = [turn.text for space in spaces for session in space.sessions for turn in session.turns]
            write(store, texts, options.turns)
        if store.jobs():
            dream_beside_a_writer(store, options.turns)
        for topic, entries in store.view("ana").profile().by_topic().items() if options.show else ():
            print(f"## {topic}", *(one.text for one in entries), sep="\n")
        time_reads(store)


if __name__ == "__main__":
    main()
