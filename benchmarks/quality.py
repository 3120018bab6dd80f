"""Measure recall and its latency on retrieval sets, through the public interface with default settings.

python benchmarks/quality.py FOLDER [--sets locomo ...] [--cache FILE] [--method M] [--rerank] [--dream]
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from embedding_cache import cached_embedder
from eval_sets import Space, load, read_sets, recall_at

import tactful
from tactful.embedding.encoders import DEFAULT_MODEL


def measure(space: Space, options: argparse.Namespace) -> Iterator[tuple[float, float]]:
    """The recall and the seconds of each question, in a fresh store."""
    embedder = cached_embedder(options.cache, options.model) if options.cache else options.model
    with (
        tempfile.TemporaryDirectory() as folder,
        tactful.open(Path(folder, "memory.db"), embedder=embedder, background=False) as store,
    ):
        view, turn_of = load(store, space)
        if options.dream:
            store.dream()
        for question in space.questions[:: options.every]:
            start = time.perf_counter()
            hits = view.recall(
                question.text, limit=10, now=question.now, method=options.method, rerank=options.rerank
            )
            seconds = time.perf_counter() - start
            found = [turn_of.get(hit.sources[0] if hit.sources else hit.id, "") for hit in hits]
            yield recall_at(options.depth or space.depth, found, question.evidence), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="+", default=(), help="the sets to run; by default, all")
    parser.add_argument(
        "--cache", type=Path, help="keep embeddings in this file; latency then omits the model"
    )
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--method", default="hybrid")
    parser.add_argument("--rerank", action="store_true")
    parser.add_argument("--dream", action="store_true", help="learn from the turns before asking")
    parser.add_argument("--every", type=int, default=1, help="ask only every nth question")
    parser.add_argument("--depth", type=int, choices=range(1, 11), help="the k; by default, the set's own")
    options = parser.parse_args()
    print(
        "| Set | Spaces | Questions | k | Recall@k | Median ms | 95th percentile ms |\n|---"
        + "|---:" * 6
        + "|"
    )
    for name, spaces in read_sets(options.folder, options.sets).items():
        recalls, seconds = np.array([one for space in spaces for one in measure(space, options)]).T
        median, slow = np.percentile(seconds * 1000, [50, 95])
        cells = (
            name,
            len(spaces),
            len(recalls),
            options.depth or spaces[0].depth,
            f"{recalls.mean():.3f}",
            f"{median:.1f}",
            f"{slow:.1f}",
        )
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)


if __name__ == "__main__":
    main()
