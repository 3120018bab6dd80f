"""Time every feature through each interface that has it, on stores of several sizes.

    python benchmarks/features.py FOLDER [--sizes 1000 100000] [--features recall ...] [--interfaces cli ...]

Times include the default encoder, and the command line's include starting a process. The work is done on a
copy. The bulk features come first, each in a new process, so the rest meet a store that has dreamed.
"""

import argparse
import json
import signal
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from shutil import copyfile
from urllib.parse import quote

from eval_sets import ROOM
from interfaces import INTERFACES, Feature, Interface
from measuring import figure, in_fresh_process, megabytes, ms, row, seconds, table
from workload import Workload, arguments, message

_IMPORTED = 300
_NEWCOMER = "newcomer"
_ROUNDS = 10
_SECONDS_A_CELL = 1.0
_FIRST = "first recall"


@dataclass(frozen=True)
class Inputs:
    """What one interface works with. Every call takes the next query, text or id, so none is a repeat."""

    folder: Path
    person: str
    friend: str
    queries: list[str]
    texts: list[str]
    ids: list[str]

    @property
    def store(self) -> Path:
        return self.folder / "memory.db"

    @property
    def history(self) -> Path:
        return self.folder / "history.json"


def everyday(given: Inputs) -> list[Feature]:
    query, text = cycle(given.queries).__next__, cycle(given.texts).__next__
    kept, doomed = cycle(given.ids[::3]).__next__, iter(given.ids[1::3] + given.ids[2::3]).__next__
    friend, chat = given.friend, given.folder / "chat.json"

    def said() -> list[dict[str, str]]:
        return [message(given.person, text())]

    def said_in_file() -> str:
        chat.write_text(json.dumps(said()))
        return str(chat)

    def page(address: str) -> Feature:
        def filled() -> str:
            path = address.format(query=quote(query()), id=kept(), room=ROOM, person=quote(given.person))
            return f"{path}{'&' if '?' in path else '?'}in={ROOM}"

        return Feature(f"console {address}", page=filled)

    recall = (
        lambda v: v.recall(query()),
        lambda: ["recall", query()],
        lambda: ("recall", {"query": query()}),
    )
    return [
        Feature(_FIRST, *recall),
        Feature("recall", *recall),
        Feature("context", lambda v: v.context(query()), lambda: ["context", query()]),
        Feature("search_history", tool=lambda: ("search_history", {"query": query()})),
        Feature("get", lambda v: v.get(kept()), lambda: ["show", kept()]),
        Feature("list", lambda v: v.list(), lambda: ["list"]),
        Feature("recent", lambda v: v.recent(), lambda: ["recent"]),
        Feature("stats", lambda v: v.stats(), lambda: ["stats"]),
        Feature("profile", lambda v: v.profile(), lambda: ["profile"], lambda: ("profile", {})),
        Feature("graph", lambda v: v.graph(kept()), lambda: ["graph", kept()]),
        page("/"),
        page("/library"),
        page("/library?q={query}"),
        page("/library/new"),
        page("/memories/{id}"),
        page("/memories/{id}/edit"),
        page("/profile"),
        page("/graph"),
        page("/view-as?q={query}&right_room={room}"),
        page("/rooms"),
        page("/room?id={room}"),
        page("/people"),
        page("/person?id={person}"),
        page("/sources"),
        page("/tokens"),
        page("/audit"),
        Feature("observe", lambda v: v.observe(said()), lambda: ["observe", said_in_file()]),
        Feature(
            "remember",
            lambda v: v.remember(text()),
            lambda: ["remember", text()],
            lambda: ("remember", {"text": text()}),
        ),
        Feature("update", lambda v: v.update(kept(), text=text()), lambda: ["edit", kept(), text()]),
        Feature("share", lambda v: v.share(kept(), friend), lambda: ["share", kept(), friend]),
        Feature(
            "forget",
            lambda v: v.forget(doomed()),
            lambda: ["forget", doomed()],
            lambda: ("forget", {"id": doomed()}),
        ),
        *(Feature(f"recall after {one}", recall[0], after=one) for one in ("update", "share", "forget")),
    ]


def bulk(given: Inputs) -> list[Feature]:
    """`import` stores a few hundred messages for a newcomer, and `erase` removes them."""
    history, export = str(given.history), str(given.folder / "export.jsonl")
    return [
        Feature("dream", lambda s: s.dream(), lambda: ["dream"], host=True),
        Feature(
            "import",
            lambda s: s.import_history(history, _NEWCOMER),
            lambda: ["import", history, "--as", _NEWCOMER],
            host=True,
        ),
        Feature("erase", lambda s: s.erase(_NEWCOMER), lambda: ["erase", _NEWCOMER, "--yes"], host=True),
        Feature("export", lambda s: s.export(export), lambda: ["export", export], host=True, remote=False),
    ]


def time_everyday(name: str, given: Inputs, wanted: list[str]) -> dict[str, str]:
    features = {one.name: one for one in everyday(given)}
    cells = {}
    with INTERFACES[name](given.store, given.person) as interface:
        for one in features.values():
            # Each command is a first call, and they are too slow to make twice.
            repeat = name == "cli" and one.name == _FIRST
            if one.name in wanted and interface.has(one) and not repeat:
                rounds = 1 if one.name == _FIRST else _ROUNDS
                cells[one.name] = _cell(
                    _repeat, interface, one, features.get(one.after), rounds, name != "cli"
                )
    return cells


def _cell(measure: Callable[..., str], *args: object) -> str:
    """A failure is shown in its cell, so that it does not cost the rest of a long run."""
    try:
        return measure(*args)
    except Exception:
        traceback.print_exc()
        return "**failed**"


def _repeat(interface: Interface, one: Feature, before: Feature | None, rounds: int, warm: bool) -> str:
    if warm and rounds > 1:
        interface.run(one)
    times: list[float] = []
    deadline = time.perf_counter() + _SECONDS_A_CELL
    while len(times) < rounds and time.perf_counter() < deadline:
        if before:
            interface.run(before)
        times.append(seconds(interface.run, one))
    return figure(ms(times))


class OutOfPatience(BaseException):
    """Not an Exception, so that no handler on the way takes it for a failure to work around."""


def time_bulk(name: str, given: Inputs, feature: str, patience: int) -> str:
    def give_up(*_: object) -> None:
        raise OutOfPatience

    one = next(one for one in bulk(given) if one.name == feature)
    signal.signal(signal.SIGALRM, give_up)
    with INTERFACES[name](given.store, given.person) as interface, _watching(interface.pids) as peak:
        if not interface.has(one):
            return ""
        signal.alarm(patience)
        try:
            took = figure(seconds(interface.run, one))
        except OutOfPatience:
            took = f"stopped at {patience}"
        signal.alarm(0)
        return f"{took} s, {figure(peak())} MB"


@contextmanager
def _watching(pids: list[int]) -> Iterator[Callable[[], float]]:
    """Follow the working process's peak memory, which cannot be read once a command has ended."""
    peaks, done = [], threading.Event()

    def peak() -> float:
        peaks.extend(megabytes("VmHWM", pid) for pid in pids[-1:])
        return max(peaks)

    def follow() -> None:
        while not done.wait(0.05):
            if pids:
                peak()

    threading.Thread(target=follow).start()
    try:
        yield peak
    finally:
        done.set()


def measure(workload: Workload, size: int, folder: Path, options: argparse.Namespace) -> None:
    source, count = workload.room_store(size), len(INTERFACES)
    texts = [one.text for one in workload.turns(_IMPORTED + 100 * count, seed=3)]
    inputs = {
        name: Inputs(
            folder,
            *workload.speakers[:2],
            *(some[nth::count] for some in (workload.queries, texts[_IMPORTED:], workload.own_ids(size))),
        )
        for nth, name in enumerate(INTERFACES)
    }
    given = inputs["python"]
    given.history.write_text(json.dumps([{"role": "user", "content": text} for text in texts[:_IMPORTED]]))

    def chosen(features: list[Feature]) -> list[str]:
        names = [one.name for one in features]
        return [name for name in names if not options.features or name.startswith(tuple(options.features))]

    copyfile(source, given.store)
    if wanted := chosen(bulk(given)):
        table(f"Bulk features at {size:,} turns: time and peak memory", "Interface", *wanted)
        names = [name for name in options.interfaces if name != "mcp"]
        for nth, name in enumerate(names[: None if size <= options.bulk_everywhere_up_to else 1]):
            if nth:
                for file in (*folder.glob("memory.db*"), *folder.glob("export.*")):
                    file.unlink()
                copyfile(source, given.store)
            row(
                name,
                *(_cell(in_fresh_process, time_bulk, name, given, one, options.patience) for one in wanted),
            )
    if wanted := chosen(everyday(given)):
        table(f"Features at {size:,} turns: median ms", "Feature", *options.interfaces)
        columns = [in_fresh_process(time_everyday, name, inputs[name], wanted) for name in options.interfaces]
        for feature in wanted:
            row(feature, *(column.get(feature, "") for column in columns))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 100_000, 1_000_000])
    parser.add_argument(
        "--features", nargs="+", default=(), help="the starts of their names; by default, all"
    )
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=list(INTERFACES))
    parser.add_argument("--patience", type=int, default=600, help="seconds before a bulk feature is stopped")
    parser.add_argument(
        "--bulk-everywhere-up-to",
        type=int,
        default=10_000,
        metavar="TURNS",
        help="in a larger store, bulk features go through the first interface only",
    )
    options = parser.parse_args()
    workload = Workload(options)
    for size in options.sizes:
        with tempfile.TemporaryDirectory(dir=options.work) as folder:
            measure(workload, size, Path(folder), options)


if __name__ == "__main__":
    main()
