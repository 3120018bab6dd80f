"""Measure dreaming without a language model, and the reads of what it learned, in CPU time.

python benchmarks/dreaming.py FOLDER [--turns 100000] [--homes 1]

The turns are the chat sets of FOLDER, repeated. A hashing embedder stands in for the model.
"""

import argparse
import statistics
import tempfile
import time
import zlib
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from eval_sets import read_sets
from numpy.typing import NDArray

import tactful

_TABLE = np.random.default_rng(0).standard_normal((4096, 384), np.float32)
_START = datetime(2024, 1, 1, tzinfo=UTC)
_PEOPLE = ["ana", "ben"]


def embed(texts: Sequence[str]) -> NDArray[np.float32]:
    return _TABLE[[zlib.crc32(text.encode()) % len(_TABLE) for text in texts]]


def write(store: tactful.Store, texts: Sequence[str], first: int, count: int, homes: int) -> None:
    messages = [
        {"role": "user", "name": _PEOPLE[n % 2], "content": text, "at": _START + timedelta(minutes=5 * n)}
        for n, text in islice(enumerate(cycle(texts)), first, first + count)
    ]
    size = min(max(count // homes, 1), 5_000)
    for nth, start in enumerate(range(0, count, size)):
        store.view("ana", f"room{nth % homes}").observe(messages[start : start + size])


def cpu(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="+", default=["locomo"])
    parser.add_argument("--turns", type=int, default=100_000)
    parser.add_argument("--homes", type=int, default=1)
    options = parser.parse_args()
    spaces = [space for some in read_sets(options.folder, options.sets).values() for space in some]
    texts = [turn.text for space in spaces for session in space.sessions for turn in session.turns]
    with (
        tempfile.TemporaryDirectory() as folder,
        tactful.open(Path(folder, "memory.db"), embedder=embed, background=False) as store,
    ):
        for n in range(options.homes):
            store.set_room(f"room{n}", members=_PEOPLE)
        write(store, texts, 0, options.turns, options.homes)
        first = cpu(lambda: print(store.dream()))
        print(f"First dream: {first:.1f} s, {options.turns / first:,.0f} turns a second")
        print(f"With nothing new: {cpu(store.dream) * 1000:.1f} ms")
        write(store, texts, options.turns, 100, 1)
        print(f"With 100 new turns: {cpu(store.dream) * 1000:.1f} ms\n")
        view = store.view("ana")
        note = view.remember("The launch is on March 3").id
        reads: dict[str, Callable[[], object]] = {
            "profile": view.profile,
            "profile_versions": view.profile_versions,
            "summary": view.summary,
            "patterns": view.patterns,
            "relations": view.relations,
            "links": lambda: view.links(note),
            "graph(id)": lambda: view.graph(view.profile(limit=1).preferences[0].id),
            "graph": view.graph,
            "context": lambda: view.context("when is the launch?"),
        }
        print("| Call | First ms | Median of 5 more, ms |\n|---|---:|---:|")
        for name, read in reads.items():
            cold, *warm = (cpu(read) * 1000 for _ in range(6))
            print(f"| `{name}` | {cold:.0f} | {statistics.median(warm):.1f} |", flush=True)


if __name__ == "__main__":
    main()
