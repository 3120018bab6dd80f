"""Storage on SQLite and on a throwaway PostgreSQL server, with default durability on both.

    python benchmarks/storing.py kills     # writers killed at random moments
    python benchmarks/storing.py recall    # warm recall: PostgreSQL against SQLite, encrypted against plain
    python benchmarks/storing.py writers   # writes a second, in one home and in different homes

The embedder is a hash of words, so that its time does not hide the database's.
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, nullcontext
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from databases import postgres_server
from storage.workers import kill_writers, open_quickly, processes
from support import say

from tactful.engine.change import changing


def sentence(chance, length=14):
    return " ".join(f"w{int(chance.paretovariate(0.3)) % 20_000}" for _ in range(length))


def kills(places, options):
    for name, place in places.items():
        acknowledged, wrong = kill_writers(place(), options.kills)
        print(f"{name}: {options.kills} kills, {acknowledged} memories acknowledged, {len(wrong)} problems")
        if wrong:
            sys.exit("\n".join(wrong))


def recall(places, options):
    """Queries alternate between the stores, so that the machine's load weighs on each alike."""
    chance = random.Random(0)
    turns = [{"role": "user", "content": sentence(chance)} for _ in range(options.memories)]
    queries = [sentence(chance, 5) for _ in range(options.queries)]
    with ExitStack() as stack:
        views = {}
        for name, place in places.items():
            for key in (None, "a passphrase"):
                view = stack.enter_context(open_quickly(place(), key=key)).view("alice")
                for start in range(0, len(turns), 2_000):
                    view.observe(turns[start : start + 2_000])
                views[name + ", encrypted" * bool(key)] = view
        times = {name: [] for name in views}
        for query in [*queries[:20], *queries]:
            for name in chance.sample(list(views), len(views)):
                start = time.perf_counter()
                views[name].recall(query)
                times[name].append((time.perf_counter() - start) * 1000)
    median = {name: statistics.median(taken[20:]) for name, taken in times.items()}
    print(f"Median of {len(queries)} warm recalls over {len(turns)} memories")
    for name, taken in median.items():
        print(f"  {name:22}{taken:6.2f} ms")
    print(f"PostgreSQL costs {median['postgresql'] - median['sqlite']:+.2f} ms")
    for name in places:
        print(f"Encryption on {name} costs {median[f'{name}, encrypted'] / median[name] - 1:+.1%}")


def write_for(location, person, seconds, barrier, results):
    with open_quickly(location) as store:
        view, chance, count = store.view(person), random.Random(0), 0
        say(view, "warming up")
        barrier.wait()
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            say(view, sentence(chance))
            count += 1
    results.put(count)


def write_rate(location, people, seconds, held=None):
    """Writes a second, with a process for each person. The home of `held` is locked throughout."""
    barrier, results = processes.Barrier(len(people)), processes.Queue()
    children = [
        processes.Process(target=write_for, args=(location, p, seconds, barrier, results)) for p in people
    ]
    with open_quickly(location) as store:
        say(store.view("first"), "hello")
        with changing(store._engine, None) if held else nullcontext() as change:
            if held:
                change.lock_home(held, None)
            for child in children:
                child.start()
            total = sum(results.get(timeout=seconds + 120) for _ in children)
    for child in children:
        child.join()
    return total / seconds


def writers(places, options):
    cases = {"one writer": ["a"], "four in one home": ["a"] * 4, "four in four homes": list("abcd")}
    for name, place in places.items():
        for case, people in cases.items():
            print(f"{name}, {case}: {write_rate(place(), people, options.seconds):.0f} writes a second")
    rate = write_rate(places["postgresql"](), ["a"], options.seconds, held="b")
    print(f"postgresql, one writer while another home stays locked: {rate:.0f} writes a second")


def main():
    benchmarks = {one.__name__: one for one in (kills, recall, writers)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--memories", type=int, default=10_000)
    parser.add_argument("--queries", type=int, default=500)
    parser.add_argument("--seconds", type=float, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, postgres_server() as server:
        places = {
            "sqlite": lambda: f"{tempfile.mkdtemp(dir=folder)}/memory.db",
            "postgresql": server.fresh_url,
        }
        benchmarks[options.benchmark](places, options)


if __name__ == "__main__":
    main()
