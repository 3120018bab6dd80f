"""Measure how Tactful holds up with many turns, people and rooms.

    python benchmarks/scale.py FOLDER [--sections turns people ...] [--work DIR]

The encoder's time is left out, but for `load` and `commands`.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from shutil import copyfile

import numkong
import numpy as np
from eval_sets import READER, ROOM, load
from measuring import figure, in_fresh_process, interleave, megabytes, ms, row, seconds, table
from workload import Workload, arguments, batches, message

import tactful
from tactful.embedding.encoders import load_encoder
from tactful.index.vectors import quantise
from tactful.text.passages import passages

_QUERIES = 210
_OWN_TURNS = 1000
_TURNS_A_ROOM = 20
_CHANGES = 30
_LOAD_ROUNDS = 3
_COMMAND_RUNS = 5

Options = argparse.Namespace


def note(work: str, value: float, unit: str, detail: str = "") -> None:
    row(work, f"{figure(value)}{unit}", detail)


def ratio(work: str, ours: list[float], base: list[float]) -> None:
    detail = f"{figure(ms(ours))} against {figure(ms(base))} ms; 95th percentile {figure(ms(ours, 95))} ms"
    note(work, ms(ours) / ms(base), "×", detail)


def turns(workload: Workload, options: Options) -> None:
    base = workload.dreamt_store if options.dream else workload.room_store
    in_fresh_process(_many_turns, base(options.turns), options)


def _many_turns(path: Path, options: Options) -> None:
    workload, size = Workload(options), f"{options.turns:,} visible turns"
    with workload.open(path) as store:
        view = store.view(READER, ROOM)
        note(f"{size}: first recall", seconds(view.recall, workload.queries[-1]), " s", "loads the index")
        for query in workload.queries[-30:]:
            view.recall(query)
        resident, peak = megabytes("VmRSS"), megabytes("VmHWM")
        load_encoder().encode(workload.queries[:1])
        encoder = megabytes("VmRSS") - resident
        detail = f"{figure(resident)} MB once loaded; the default encoder adds {figure(encoder)} MB"
        note(f"{size}: peak memory", peak, " MB", detail)
        vectors = {query: quantise(workload.embed([query])) for query in workload.queries}
        matrix = np.resize(np.concatenate(list(vectors.values())), (options.turns, vectors[query].shape[1]))

        def scan(query: str) -> None:
            numkong.cdist(vectors[query], matrix, metric="dot", out_dtype="float32")

        times = interleave({"ours": view.recall, "scan": scan}, workload.queries[:_QUERIES])
        ratio(f"{size}: recall against a bare int8 scan", times["ours"], times["scan"])


def people(workload: Workload, options: Options) -> None:
    def fill(count: int, store: tactful.Store) -> None:
        others = enumerate(batches(workload.turns(2 * count, seed=1), 2), 1)
        sessions = list(batches(workload.turns(_OWN_TURNS), 10))
        for session in sessions:  # Spread through the table, as they would be in use.
            workload.observe(store.view(READER), session)
            for number, said in islice(others, -(-(count - 1) // len(sessions))):
                if number < count:
                    workload.observe(store.view(f"person-{number}"), said)

    crowd, alone = (workload.built(f"people-{n}", partial(fill, n)) for n in (options.people, 1))
    _against(workload, f"One person's {_OWN_TURNS:,} turns among {options.people:,} people", crowd, alone)


def rooms(workload: Workload, options: Options) -> None:
    size = options.rooms * _TURNS_A_ROOM

    def fill(store: tactful.Store) -> None:
        seen, unseen = (batches(workload.turns(size, seed), _TURNS_A_ROOM) for seed in (0, 1))
        for number, pair in enumerate(zip(seen, unseen, strict=True)):
            for member, said in zip((READER, "another"), pair, strict=True):
                room = f"{member}-{number}"
                store.set_room(room, members=[member, *{one.speaker for one in said}])
                workload.observe(store.view(member, room), said)

    many = workload.built(f"rooms-{options.rooms}", fill)
    work = (
        f"One person's {size:,} turns in {options.rooms:,} of {2 * options.rooms:,} rooms, against one room"
    )
    _against(workload, work, many, workload.room_store(size))


def _against(workload: Workload, work: str, full: Path, plain: Path) -> None:
    """The reader's recall in a full store, against one that holds only what they see."""
    with workload.open(full) as first, workload.open(plain) as second:
        views = {"full": first.view(READER), "plain": second.view(READER)}
        if views["full"].stats().total != views["plain"].stats().total:
            raise SystemExit(f"The reader sees different turns in {full} and {plain}. Delete both.")
        times = interleave({name: view.recall for name, view in views.items()}, workload.queries[:_QUERIES])
    ratio(work, times["full"], times["plain"])
    cold = []
    for path in (full, plain):
        with workload.open(path) as store:
            cold.append(1000 * seconds(store.view(READER).recall, workload.queries[-1]))
    note("Its first recall", cold[0], " ms", f"against {figure(cold[1])} ms; loads the index")


@contextmanager
def _copy_of(path: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        yield copyfile(path, Path(folder, path.name))


def changes(workload: Workload, options: Options) -> None:
    """The first recall after each kind of change, against the recalls in between."""
    new, ids = workload.turns(_CHANGES, seed=2), iter(workload.own_ids(options.changes))
    base = workload.dreamt_store if options.dream else workload.room_store
    with _copy_of(base(options.changes)) as path, workload.open(path) as store:
        view, owner, queries = (
            store.view(READER, ROOM),
            store.view(workload.speakers[0], ROOM),
            cycle(workload.queries),
        )
        kinds = {
            "an observe": lambda: workload.observe(view, [next(new)]),
            "a forget": lambda: owner.forget(next(ids)),
            "an edit": lambda: owner.update(next(ids), text=next(queries)),
            "a grant": lambda: store.view(owner.person).share(next(ids), "another"),
        }
        view.recall(next(queries))
        for name, change in kinds.items():
            after, warm = [], []
            for _ in range(_CHANGES):
                change()
                after.append(seconds(view.recall, next(queries)))
                warm += [seconds(view.recall, next(queries)) for _ in range(5)]
            ratio(f"Recall after {name} at {options.changes:,} turns, against a warm one", after, warm)


def bulk_load(workload: Workload, options: Options) -> None:
    encoder, bare, ours = load_encoder(), 0.0, 0.0
    encoder.encode(workload.queries[:100])
    with (
        tempfile.TemporaryDirectory(dir=workload.work) as folder,
        tactful.open(Path(folder, "a.db")) as store,
    ):
        store.set_room(ROOM, members=[READER, *workload.speakers])
        view = store.view(READER, ROOM)
        view.observe([message(READER, "Hello.")])
        for nth in range(_LOAD_ROUNDS):
            batch = workload.real_turns[nth::_LOAD_ROUNDS][: options.load // _LOAD_ROUNDS]
            texts = [text for one in batch for text in passages(one.text, title=None, speaker=one.speaker)]
            bare += seconds(encoder.encode, texts)
            ours += seconds(view.observe, [message(one.speaker, one.text) for one in batch])
        count = view.stats().total - 1
    detail = f"{count / ours:,.0f} against {count / bare:,.0f} turns a second"
    work = f"Bulk load of {count:,} LoCoMo turns, against the encoder alone"
    row(work, f"{bare / ours:.0%}", detail)


def disk(workload: Workload, options: Options) -> None:
    with tempfile.TemporaryDirectory(dir=workload.work) as folder:
        path, count = Path(folder, "memory.db"), len(workload.real_turns)

        def report(when: str) -> None:
            size = sum(file.stat().st_size for file in Path(folder).iterdir())
            detail = f"{size:,} bytes in all for {count:,} turns"
            note(f"Disk for a LoCoMo turn, {when}", size / count, " bytes", detail)

        for space in workload.spaces:
            with workload.open(path) as store:
                load(store, space)
        report("as stored")
        with workload.open(path) as store:
            store.dream()
        report("after `dream()`")


def commands(workload: Workload, options: Options) -> None:
    def run(*words: str) -> None:
        subprocess.run(
            [Path(sys.executable).with_name("tactful"), *words], check=True, stdout=subprocess.PIPE
        )

    def report(work: str, words: Callable[[str], list[str]]) -> None:
        _, *times = [seconds(run, *words(query)) for query in workload.queries[: 1 + _COMMAND_RUNS]]
        note(work, ms(times) / 1000, " s", f"a new process; the fastest took {min(times):.2f} s")

    size = f"{options.commands:,} turns"
    with _copy_of(workload.room_store(options.commands)) as path:
        recall = ["recall", "--db", str(path), "--as", READER, "--room", ROOM]
        report("`tactful --help`", lambda _: ["--help"])
        report(f"Keyword `tactful recall`, {size}", lambda query: [*recall, "--method", "keyword", query])
        report(f"Hybrid `tactful recall`, {size}", lambda query: [*recall, query])


SECTIONS = {
    "turns": turns,
    "people": people,
    "rooms": rooms,
    "changes": changes,
    "load": bulk_load,
    "disk": disk,
    "commands": commands,
}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--turns", type=int, default=1_000_000, help="visible turns, against the bare scan")
    parser.add_argument("--people", type=int, default=100_000, help="the others have two turns each")
    parser.add_argument("--rooms", type=int, default=500, help="rooms that the person is in")
    parser.add_argument("--changes", type=int, default=100_000, help="turns in that section's store")
    parser.add_argument("--dream", action="store_true", help="`turns` and `changes` with the turns' facts")
    parser.add_argument("--load", type=int, default=2700, help="real turns to load, at most all of LoCoMo")
    parser.add_argument("--commands", type=int, default=10_000, help="turns in that section's store")
    options = parser.parse_args()
    workload = Workload(options)
    table("Scale", "Work", "Measured", "Detail")
    for name in options.sections:
        SECTIONS[name](workload, options)


if __name__ == "__main__":
    main()
