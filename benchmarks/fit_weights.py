"""Fit the ranking's weights on every retrieval set in a folder, and say how well they carry over.

    python benchmarks/fit_weights.py FOLDER [--cache FILE] [--model NAME] [--ablate] [--write]

The features are those that the product itself measures for each question's candidates, before and after
dreaming. The loss blends a softmax, which cares for the first place, with a smoothed recall@k.
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from embedding_cache import cached_embedder
from eval_sets import Question, Space, load, read_sets

import tactful
from tactful.embedding.encoders import DEFAULT_MODEL
from tactful.index import selection
from tactful.index.arrays import Array
from tactful.index.layout import Layout
from tactful.ranking import features, first_stage, hybrid
from tactful.ranking.features import ECHOES, INDEX
from tactful.ranking.query import Query
from tactful.storage.scans import Depth

RIDGE = 1.5e-3
# A set counts for its number of questions to this power: more than a small one, but not in proportion.
SET_POWER = 0.3
FOLDS = 5
STEPS, SOFTMAX_STEPS = 30, 10
SOFTMAX_SHARE, RECALL_SHARE, SOFTNESS = 0.25, 4.0, 0.5


@dataclass(frozen=True)
class Case:
    """One question's candidates."""

    set: str
    dreamt: bool
    fold: int
    depth: int
    matrix: Array
    layout: Layout
    rows: Array
    credit: Array
    """What each row would add to this question's recall."""


def cases(space: Space, nth: int | None, options: argparse.Namespace) -> Iterator[Case]:
    """`nth` is the space's number in its set; a set's only space is split into folds by question."""
    embedder = cached_embedder(options.cache, options.model) if options.cache else options.model
    with tactful.open(":memory:", embedder=embedder, background=False) as store:
        view, turn_of = load(store, space)
        for dreamt in (False, True):
            if dreamt:
                store.dream()
            for number, question in enumerate(space.questions):
                seen, ids = _scored(view, question)
                credit = np.array([turn_of.get(id) in question.evidence for id in ids]) / len(
                    question.evidence
                )
                fold = (number if nth is None else nth) % FOLDS
                yield Case(
                    space.set, dreamt, fold, space.depth, seen.matrix, seen.found.layout, seen.rows, credit
                )


def _scored(view: tactful.View, question: Question) -> tuple[hybrid.Scored, list[str]]:
    query = Query(
        question.text, view._engine.embedder.query(question.text), question.now or datetime.now(UTC)
    )
    with view._reading("recall", None) as reader:
        snapshot = reader.snapshot(Depth.FULL)
    found, claims = first_stage.match(snapshot, query), snapshot.claims
    seen = hybrid.score(found, first_stage.scores(found, selection.allowed(snapshot, {}, claims)), claims)
    return seen, list(map(tactful.units.show_id, snapshot.column("id")[seen.rows].tolist()))


class Problem:
    """All cases as one table of case by candidate by feature, padded to the most candidates."""

    def __init__(self, every: Sequence[Case], without: Sequence[str] = ()) -> None:
        self.cases = every
        self.names = [name for name in features.NAMES if name not in (*without, *hybrid.SET_BY_DESIGN)]
        fitted = [INDEX[name] for name in self.names]
        sizes = np.array([len(case.credit) for case in every])
        self.padding = np.where(np.arange(sizes.max()) < sizes[:, None], 0, -40).astype(np.float32)
        self.credit = np.zeros_like(self.padding)
        self.table = np.zeros((*self.padding.shape, len(self.names)), np.float32)
        for nth, case in enumerate(every):
            self.credit[nth, : sizes[nth]] = case.credit
            self.table[nth, : sizes[nth]] = case.matrix[fitted].T
        self.sets = np.array([case.set for case in every])
        self.folds = np.array([case.fold for case in every])
        self.depths = np.array([[case.depth] for case in every])
        _, index, counts = np.unique(self.sets, return_inverse=True, return_counts=True)
        self.worth = counts[index] ** (SET_POWER - 1)

    def _scores(self, weights: Array) -> Array:
        flat = self.table.reshape(-1, len(weights)) @ weights.astype(np.float32)
        return flat.reshape(self.padding.shape) + self.padding

    def _echo(self, weights: Array) -> None:
        """Measure the features that depend on the others' scores."""
        own = self._scores(weights * [name not in ECHOES for name in self.names])
        for nth, case in enumerate(self.cases):
            echoes = features.echoes(case.layout, case.rows, own[nth, : len(case.rows)])
            for name, values in zip(ECHOES, echoes, strict=True):
                if name in self.names:
                    self.table[nth, : len(values), self.names.index(name)] = values

    def fit(self, chosen: Array) -> Array:
        """Weights for the chosen cases, from nothing: Newton steps on the softmax, then on the blend."""
        worth = (self.worth * chosen / (self.worth @ chosen)).astype(np.float32)[:, None]
        mass, weights = worth * self.credit.sum(axis=1, keepdims=True), np.zeros(len(self.names))
        curve = 0.05 * np.eye(len(weights))
        self._echo(weights)
        for step in range(STEPS):
            scores = self._scores(weights)
            chances = np.exp(scores - scores.max(axis=1, keepdims=True))
            chances /= chances.sum(axis=1, keepdims=True)
            pull = mass * chances - worth * self.credit
            if step < SOFTMAX_STEPS:
                curve = (curve + self._curve(mass, chances)) / 2
            else:
                pull = SOFTMAX_SHARE * pull + RECALL_SHARE * worth * self._recall_slope(scores)
            slope = pull.ravel() @ self.table.reshape(pull.size, -1) + RIDGE * weights
            move = np.linalg.solve(curve, slope)
            # The curvature is the softmax's, so it is only a guide: keep every step short.
            longest = 0.8 if step < SOFTMAX_STEPS else 0.3 * (STEPS - step) / (STEPS - SOFTMAX_STEPS)
            weights -= np.clip(move * 0.6, -longest, longest)
            # Echoes and weights depend on each other, so they take turns.
            if step % 8 == 4:
                self._echo(weights)
        self._echo(weights)
        return weights

    def _curve(self, mass: Array, chances: Array) -> Array:
        means = (chances[:, None] @ self.table)[:, 0]
        spread = (self.table * np.sqrt(mass * chances)[:, :, None]).reshape(chances.size, -1)
        return spread.T @ spread - (means * mass).T @ means + RIDGE * np.eye(len(self.names))

    def _recall_slope(self, scores: Array) -> Array:
        """How misses change with each score, if the cut at k were soft. What rises pushes its rivals out."""
        cut = np.take_along_axis(-np.sort(-scores), self.depths - 1, axis=1)
        near_cut = (1 - np.tanh((scores - cut) / (2 * SOFTNESS)) ** 2) / (4 * SOFTNESS)
        gain = self.credit * near_cut
        return gain.sum(axis=1, keepdims=True) * near_cut / near_cut.sum(axis=1, keepdims=True) - gain

    def recalls(self, weights: Array) -> Array:
        ranked = np.take_along_axis(self.credit, np.argsort(-self._scores(weights)), axis=1)
        return np.take_along_axis(ranked.cumsum(axis=1), self.depths - 1, axis=1)[:, 0]

    def left_out(self, groups: Array) -> Array:
        """Each case's recall under weights fitted without its group."""
        found = np.zeros(len(self.cases))
        for group in np.unique(groups):
            out = groups == group
            found[out] = self.recalls(self.fit(~out))[out]
        return found

    def report(self, label: str, recalls: Array) -> None:
        dreamt = np.array([case.dreamt for case in self.cases])
        for name, chosen in ((label, ~dreamt), ("The same after `dream()`", dreamt)):
            means = [recalls[chosen & (self.sets == one)].mean() for one in np.unique(self.sets)]
            print(
                f"| {name} | " + " | ".join(f"{mean:.3f}" for mean in (*means, np.mean(means))) + " |",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cache", type=Path, help="keep embeddings in this file between runs")
    parser.add_argument("--model", default=DEFAULT_MODEL, help="the encoder to fit for")
    parser.add_argument("--ablate", action="store_true", help="also leave out each feature in turn")
    parser.add_argument("--write", action="store_true", help="replace the package's weights")
    options = parser.parse_args()
    sets = read_sets(options.folder)
    every = [
        case
        for spaces in sets.values()
        for nth, space in enumerate(spaces)
        for case in cases(space, nth if len(spaces) > 1 else None, options)
    ]
    problem, everything = Problem(every), np.ones(len(every), bool)
    weights = problem.fit(everything)
    print("| Recall | " + " | ".join(sorted(sets)) + " | mean |\n" + "|---" * (len(sets) + 2) + "|")
    problem.report("Among the candidates", np.array([case.credit.sum() for case in every]))
    problem.report("Fitted on everything", problem.recalls(weights))
    if options.write:
        fitted = {name: round(float(weight), 2) for name, weight in zip(problem.names, weights, strict=True)}
        hybrid.WEIGHTS_FILE.write_text(json.dumps(fitted, indent=2, sort_keys=True) + "\n")
    problem.report("Space left out", problem.left_out(problem.folds))
    problem.report("Whole set left out", problem.left_out(problem.sets))
    for name in problem.names if options.ablate else ():
        fewer = Problem(every, [name])
        fewer.report(f"Set left out, no {name}", fewer.left_out(fewer.sets))


if __name__ == "__main__":
    main()
