"""Run Tactful, Chroma, LanceDB and mem0 side by side: the latency of recall and, if asked, its quality.

The peers need an environment of their own:

    export UV_PROJECT_ENVIRONMENT=.venv-peers
    uv sync --no-dev --group peers && uv run --no-sync spacy download en_core_web_sm
    uv run --no-sync benchmarks/compare.py FOLDER [--whole] [--quality] [--chart docs/latency.svg]

For the search alone, all have the same vectors, computed beforehand; workload.py says how the turns are made.
With --whole, Tactful and LanceDB each store real turns and answer with their own model.
"""

import argparse
import json
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, closing
from importlib.metadata import version
from pathlib import Path

import numpy as np
import quality
from eval_sets import READER, ROOM, Space, read_sets, recall_at
from measuring import figure, interleave, ms, row, seconds, table
from peers import PEERS, LanceDB, MiniLM, Peer
from workload import BATCH, Workload, arguments, batches, message

import tactful
from tactful.embedding.encoders import DEFAULT_MODEL

_SIZES = [1_000, 10_000, 100_000]
_WHOLE_TURNS, _TURNS_A_CALL = 2_000, 20
_OURS = "Tactful"

Times = dict[str, list[float]]


def kept_peer(workload: Workload, name: str, size: int) -> Peer:
    folder = workload.work / f"{name}-{version(name)}" / str(size)
    if not (finished := folder / "finished").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        start = time.perf_counter()
        with closing(PEERS[name](folder, workload.embed)) as peer:
            for nth, batch in enumerate(batches(workload.turns(size), BATCH)):
                peer.add(
                    nth * BATCH, [one.labelled for one in batch], np.stack([one.vector for one in batch])
                )
            peer.finish()
        finished.touch()
        print(f"Built {folder} in {time.perf_counter() - start:.0f} s.", file=sys.stderr)
    return PEERS[name](folder, workload.embed)


def latency(workload: Workload, size: int, options: argparse.Namespace) -> Times:
    with ExitStack() as stack:
        store = stack.enter_context(workload.open(workload.room_store(size)))
        searches = {_OURS: store.view(READER, ROOM).recall}
        for name in options.peers:
            if name != "mem0ai" or size <= options.mem0_up_to:
                searches |= stack.enter_context(closing(kept_peer(workload, name, size))).searches
        for name, search in searches.items():
            if len(search(workload.queries[-1])) != 10:
                raise SystemExit(f"{name} did not return ten hits, so its time would mean nothing.")
        return interleave(searches, workload.queries[: options.queries])


def speed(workload: Workload, options: argparse.Namespace) -> None:
    results: dict[int, Times] = {}
    table("Recall latency", "System", "Turns", "Queries", "Median ms", "95th percentile ms")
    for size in options.sizes:
        results[size] = latency(workload, size, options)
        for name, times in results[size].items():
            row(name, f"{size:,}", len(times), ms(times), ms(times, 95))
    table("Against the fastest peer", "Turns", "Fastest peer", "Tactful is faster by")
    for size, times in results.items():
        if others := {name: ms(some) for name, some in times.items() if name != _OURS}:
            best = min(others, key=others.__getitem__)
            row(f"{size:,}", best, f"{others[best] / ms(times[_OURS]):.2f}×")
    draw(results, options.chart or workload.work / "latency.svg")


def whole(workload: Workload, options: argparse.Namespace) -> None:
    """Storing a session at a time and then recalling, each system with its own encoder."""
    turns, encode = workload.real_turns[:_WHOLE_TURNS], MiniLM(options.onnx)
    with (
        tempfile.TemporaryDirectory(dir=workload.work) as folder,
        tactful.open(Path(folder, "memory.db"), background=False) as store,
    ):
        store.set_room(ROOM, members=[READER, *workload.speakers])
        view, lance = store.view(READER, ROOM), LanceDB(Path(folder), encode)

        def add(first: int, texts: list[str]) -> None:
            lance.add(first, texts, encode(texts))

        stored: Times = defaultdict(list)
        for first in range(0, len(turns), options.batch):
            some = turns[first : first + options.batch]
            stored[_OURS].append(seconds(view.observe, [message(one.speaker, one.text) for one in some]))
            stored["LanceDB"].append(seconds(add, first, [f"{one.speaker}: {one.text}" for one in some]))
        lance.finish()
        times = interleave({_OURS: view.recall, **lance.searches}, workload.queries[: options.queries])
    # The first call of each loads its model.
    rates = {name: (len(turns) - options.batch) / sum(some[1:]) for name, some in stored.items()}
    table(f"Storing, {options.batch} turns a call", "System", "Turns a second", "Tactful is faster by")
    for name, rate in rates.items():
        row(name, rate, f"{rates[_OURS] / rate:.2f}×")
    table(
        f"Whole recall of {len(turns):,} turns",
        "System",
        "Median ms",
        "95th percentile ms",
        "Tactful is faster by",
    )
    for name, some in times.items():
        row(name, ms(some), ms(some, 95), f"{ms(some) / ms(times[_OURS]):.2f}×")


def draw(results: dict[int, Times], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    names = list(dict.fromkeys(name for times in results.values() for name in times))
    chart = Figure(figsize=(1.5 + 2.6 * len(results), 1.2 + 0.34 * len(names)), layout="constrained")
    panels = chart.subplots(1, len(results), sharey=True, squeeze=False)[0]
    for panel, (size, times) in zip(panels, results.items(), strict=True):
        medians = [ms(times[name]) if name in times else 0 for name in names]
        # The scale ends near the middle of the field, or the slowest would flatten the rest.
        edge = min(max(medians), 3 * float(np.median([median for median in medians if median])))
        colours = ["#0b7a75" if name == _OURS else "#aab2bb" for name in names]
        bars = panel.barh(names, np.minimum(medians, edge), color=colours)
        labels = [("⋯ " * (median > edge) + figure(median)) if median else "not run" for median in medians]
        panel.bar_label(bars, labels, padding=3)
        panel.set(title=f"{size:,} turns", xlim=(0, edge * 1.45), xticks=[])
        panel.tick_params(left=False)
        panel.spines[["top", "right", "bottom"]].set_visible(False)
    panels[0].invert_yaxis()
    chart.supxlabel("Median recall in ms, embedding left out. Each panel has its own scale.", fontsize=10)
    with rc_context({"svg.hashsalt": "tactful"}):
        chart.savefig(path, metadata={"Date": None})
    print(f"Drew {path}.", file=sys.stderr)


def peer_recalls(workload: Workload, name: str, spaces: list[Space]) -> dict[str, float]:
    """Mean recall for each of a peer's searches. It is kept, since one version always scores alike."""
    kept = workload.work / f"{name}-{version(name)}" / f"{spaces[0].set}.json"
    asked = [[space.id, len(space.questions)] for space in spaces]
    if kept.exists() and (earlier := json.loads(kept.read_text()))["asked"] == asked:
        return earlier["recall"]
    recalls = defaultdict(list)
    for space in spaces:
        turns = [(one.title or turn.speaker, turn) for one in space.sessions for turn in one.turns]
        texts = [f"{label}: {turn.text}" if label else turn.text for label, turn in turns]
        with (
            tempfile.TemporaryDirectory() as folder,
            closing(PEERS[name](Path(folder), workload.embed)) as peer,
        ):
            for start in range(0, len(texts), BATCH):
                peer.add(
                    start, texts[start : start + BATCH], workload.embed.real(texts[start : start + BATCH])
                )
            peer.finish()
            for label, search in peer.searches.items():
                for question in space.questions:
                    found = [turns[number][1].id for number in search(question.text)]
                    recalls[label].append(recall_at(space.depth, found, question.evidence))
    means = {label: float(np.mean(some)) for label, some in recalls.items()}
    kept.parent.mkdir(exist_ok=True)
    kept.write_text(json.dumps({"asked": asked, "recall": means}))
    return means


def score(workload: Workload, options: argparse.Namespace) -> None:
    defaults = argparse.Namespace(
        cache=workload.work / "embeddings.db",
        dream=False,
        every=1,
        depth=None,
        method="hybrid",
        rerank=False,
        model=DEFAULT_MODEL,
    )
    for nth, (set_name, spaces) in enumerate(read_sets(options.folder, options.sets).items()):
        means = {_OURS: np.mean([one[0] for space in spaces for one in quality.measure(space, defaults)])}
        for name in options.peers:
            means |= peer_recalls(workload, name, spaces)
        if nth == 0:
            table("Recall@k", "Set", "k", *means)
        row(set_name, spaces[0].depth, *(f"{mean:.3f}" for mean in means.values()))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--sizes", type=int, nargs="*", default=_SIZES, help="none skips the timing")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--mem0-up-to", type=int, default=10_000, help="it loads about 100 turns a second")
    parser.add_argument("--queries", type=int, default=310, help="of which the first ten only warm up")
    parser.add_argument("--chart", type=Path, help="an SVG file; by default, latency.svg in the work folder")
    parser.add_argument("--whole", action="store_true", help="also time whole calls, with the encoders")
    parser.add_argument(
        "--batch", type=int, default=_TURNS_A_CALL, help="turns stored in each of those calls"
    )
    parser.add_argument("--onnx", default="model.onnx", help="LanceDB's model file, or model_quantized.onnx")
    parser.add_argument("--quality", action="store_true", help="also score each system on the sets")
    parser.add_argument("--sets", nargs="+", default=(), help="the sets to score; by default, all")
    options = parser.parse_args()
    workload = Workload(options)
    print(", ".join(f"{name} {version(name)}" for name in ("tactful", *options.peers)))
    if options.sizes:
        speed(workload, options)
    if options.whole:
        whole(workload, options)
    if options.quality:
        score(workload, options)


if __name__ == "__main__":
    main()
