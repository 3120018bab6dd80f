"""Measure what a large view loses by estimating cosines, against an exact scan of the same view.

python benchmarks/estimates.py FOLDER --cache FILE

Every space of every set goes into one person's view. The shortlist is cut to a hundredth of it, the share
that it has from 50,000 memories on.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from embedding_cache import cached_embedder
from eval_sets import READER, load, read_sets, recall_at
from measuring import row, table

import tactful
from tactful.index import cosines
from tactful.ranking import meaning


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cache", type=Path, required=True, help="keep embeddings in this file")
    options = parser.parse_args()
    sets, cosines.SHORTLIST = read_sets(options.folder), 1
    with tactful.open(":memory:", embedder=cached_embedder(options.cache), background=False) as store:
        loaded = {name: [(one, load(store, one)[1]) for one in spaces] for name, spaces in sets.items()}
        view, every = store.view(READER), []
        table(f"{view.stats().total:,} memories", "Set", "Recall@k, exact", "Estimated", "Hits in common")
        for name, spaces in loaded.items():
            results = []
            for space, turn_of in spaces:
                for question in space.questions:
                    found = []
                    for meaning.ESTIMATED_FROM in (sys.maxsize, 0):
                        found.append([hit.id for hit in view.recall(question.text, now=question.now)])
                    recalls = (
                        recall_at(space.depth, map(turn_of.get, ids), question.evidence) for ids in found
                    )
                    results.append([*recalls, len(set(found[0]) & set(found[1])) / 10])
            every.append(np.mean(results, axis=0))
            row(name, *(f"{mean:.3f}" for mean in every[-1]))
        row("Mean", *(f"{mean:.3f}" for mean in np.mean(every, axis=0)))


if __name__ == "__main__":
    main()
