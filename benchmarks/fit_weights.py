"""Fit the ranking's weights on every retrieval set in a folder, and say how well they carry over.

    python benchmarks/fit_weights.py FOLDER [--cache FILE] [--ablate] [--write]

Each question is a softmax over its shortlist, with the signals that the product itself measures.
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from embedding_cache import cached_embedder
from eval_sets import Space, load, read_sets

import tactful
from tactful.recall import hybrid, signals
from tactful.recall.arrays import Array
from tactful.recall.query import Query
from tactful.storage.scans import Depth

RIDGE = 1.5e-3
# A set counts for its number of questions to this power: more than a small one, but not in proportion.
SET_POWER = 0.3
FOLDS = 5
ECHOES = list(signals.echoes(np.zeros(1, np.int64), np.zeros(1)))


@dataclass(frozen=True)
class Case:
    """One question's shortlist."""

    set: str
    fold: int
    depth: int
    signals: dict[str, Array]
    places: Array
    credit: Array
    """What each row would add to this question's recall."""


def cases(space: Space, nth: int | None, cache: Path | None) -> Iterator[Case]:
    """`nth` is the space's number in its set; a set's only space is split into folds by question."""
    with tactful.open(
        ":memory:", embedder=cached_embedder(cache) if cache else None, background=False
    ) as store:
        view, turn_of = load(store, space)
        for number, question in enumerate(space.questions):
            vector = view._engine.embedder.query(question.text)
            query = Query(question.text, vector, question.now or datetime.now(UTC))
            with view._reading("recall", None) as reader:
                corpus = reader.corpus(Depth.FULL)
                everything = np.ones(len(corpus), bool)
                seen = hybrid.examine(corpus, query, corpus.cosines(vector), everything, corpus.claims, {})
                turns = [turn_of[tactful.units.show_id(id)] for id in corpus.column("id")[seen.rows].tolist()]
            credit = np.array([turn in question.evidence for turn in turns]) / len(question.evidence)
            places = seen.found.layout.places.values[seen.rows]
            fold = (number if nth is None else nth) % FOLDS
            yield Case(space.set, fold, space.depth, seen.signals, places, credit)


class Problem:
    """All cases as one table, a row for each shortlisted memory."""

    def __init__(self, every: Sequence[Case], without: Sequence[str] = ()) -> None:
        self.cases = every
        measured = {name for case in every for name in case.signals} - hybrid.SET_BY_DESIGN.keys()
        self.names = [name for name in (*sorted(measured), *ECHOES) if name not in without]
        sizes = [len(case.credit) for case in every]
        self.starts = np.cumsum([0, *sizes])
        self.case_of = np.repeat(np.arange(len(every)), sizes)
        self.credit = np.concatenate([case.credit for case in every]).astype(np.float32)
        self.table = np.zeros((len(self.credit), len(self.names)), np.float32)
        for nth, case in enumerate(every):
            self._fill(nth, case.signals)
        self.sets = np.array([case.set for case in every])
        self.folds = np.array([case.fold for case in every])
        _, index, counts = np.unique(self.sets, return_inverse=True, return_counts=True)
        self.worth = counts[index] ** (SET_POWER - 1)

    def _fill(self, nth: int, measured: dict[str, Array]) -> None:
        for column, name in enumerate(self.names):
            if name in measured:
                self.table[self.starts[nth] : self.starts[nth + 1], column] = measured[name]

    def echo(self, weights: Array) -> None:
        """Measure the signals that depend on the others' scores."""
        own = self.table @ (weights * [name not in ECHOES for name in self.names]).astype(np.float32)
        for nth, case in enumerate(self.cases):
            self._fill(nth, signals.echoes(case.places, own[self.starts[nth] : self.starts[nth + 1]]))

    def fit(self, chosen: Array, start: Array | None = None) -> Array:
        """Weights for the chosen cases. Echoes and weights depend on each other, so they take turns."""
        weights = np.zeros(len(self.names), np.float32) if start is None else start
        for _ in range(4 if start is None else 2):
            weights = self._newton(self.worth * chosen / (self.worth @ chosen), weights)
            self.echo(weights)
        return weights

    def _newton(self, worth: Array, weights: Array) -> Array:
        firsts, table = self.starts[:-1], self.table
        mass = worth * np.add.reduceat(self.credit, firsts)
        target = (worth[self.case_of] * self.credit).astype(np.float32) @ table

        def loss(weights: Array) -> tuple[float, Array]:
            scores = table @ weights
            peaks = np.maximum.reduceat(scores, firsts)
            odds = np.exp(scores - peaks[self.case_of])
            totals = np.add.reduceat(odds, firsts)
            value = mass @ (np.log(totals) + peaks) - target @ weights + RIDGE / 2 * weights @ weights
            return value, odds / totals[self.case_of]

        value, chances = loss(weights)
        for _ in range(20):
            means = np.add.reduceat(table * chances[:, None], firsts)
            slope = mass @ means - target + RIDGE * weights
            spread = table * np.sqrt(mass[self.case_of] * chances, dtype=np.float32)[:, None]
            curve = spread.T @ spread - (means.T * mass) @ means + RIDGE * np.eye(len(weights))
            step = np.linalg.solve(curve, slope).astype(np.float32)
            while (tried := loss(weights - step))[0] > value + 1e-5:
                step /= 2
            weights, (value, chances) = weights - step, tried
            if slope @ step < 2e-2:
                break
        return weights

    def recalls(self, weights: Array) -> Array:
        scores = np.split(self.table @ weights, self.starts[1:-1])
        pairs = zip(self.cases, scores, strict=True)
        return np.array([case.credit[np.argsort(-some)[: case.depth]].sum() for case, some in pairs])

    def left_out(self, groups: Array, start: Array) -> Array:
        """Each case's recall under weights fitted without its group."""
        found = np.zeros(len(self.cases))
        for group in np.unique(groups):
            out = groups == group
            found[out] = self.recalls(self.fit(~out, start))[out]
        return found

    def report(self, label: str, recalls: Array) -> None:
        means = [recalls[self.sets == name].mean() for name in np.unique(self.sets)]
        print(
            f"| {label} | " + " | ".join(f"{mean:.3f}" for mean in (*means, np.mean(means))) + " |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cache", type=Path, help="keep embeddings in this file between runs")
    parser.add_argument("--ablate", action="store_true", help="also leave out each signal in turn")
    parser.add_argument("--write", action="store_true", help="replace the package's weights")
    options = parser.parse_args()
    sets = read_sets(options.folder)
    every = [
        case
        for spaces in sets.values()
        for nth, space in enumerate(spaces)
        for case in cases(space, nth if len(spaces) > 1 else None, options.cache)
    ]
    problem, everything = Problem(every), np.ones(len(every), bool)
    weights = problem.fit(everything)
    print("| Recall | " + " | ".join(sorted(sets)) + " | mean |\n" + "|---" * (len(sets) + 2) + "|")
    problem.report("On the shortlist", np.array([case.credit.sum() for case in every]))
    problem.report("Fitted on everything", problem.recalls(weights))
    problem.report("Space left out", problem.left_out(problem.folds, weights))
    problem.report("Whole set left out", problem.left_out(problem.sets, weights))
    for name in problem.names if options.ablate else ():
        fewer = Problem(every, [name])
        fewer.report(f"Set left out, no {name}", fewer.left_out(fewer.sets, fewer.fit(everything)))
    if options.write:
        fitted = {name: round(float(weight), 2) for name, weight in zip(problem.names, weights, strict=True)}
        hybrid.WEIGHTS_FILE.write_text(json.dumps(fitted, indent=2, sort_keys=True) + "\n")


if __name__ == "__main__":
    main()
