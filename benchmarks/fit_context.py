"""Fit the weights by which `context()` chooses, on all sets at once, and report with each set left out.

python benchmarks/fit_context.py FOLDER [--cache FILE] [--by-likeness] [--write]
"""

import argparse
import json
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from embedding_cache import cached_embedder
from prompts import Moment, moments
from scipy.optimize import minimize
from scipy.special import expit

from tactful import units
from tactful.context import association, corrections, features, need, relevance
from tactful.index import selection
from tactful.ranking.features import NAMES as RANKED
from tactful.ranking.hybrid import WEIGHTS
from tactful.storage.scans import Depth

DEPTH = 15
PULL, GATE_PULL = 0.0015, 0.0005
# A block that should have been empty costs this much against one that should not have been.
FALSE_ALARM = 0.5
# A set that marks no corrections weighs at most this much against the chats.
UNMARKED = 0.05


class Example(NamedTuple):
    set: str
    matrix: np.ndarray
    mix: np.ndarray
    gate: np.ndarray
    wanted: np.ndarray
    """For each candidate, its share of the evidence."""
    is_idle: bool
    pairs: dict[tuple[int, int], tuple[np.ndarray, bool]]
    """Of each likely candidate with each later change: the features, and whether that corrects it."""


def example(moment: Moment) -> Example | None:
    view = moment.view
    asked = need.read(view._engine, view.person, moment.messages, moment.now)
    with view._reading(None, None) as reader:
        snapshot = reader.snapshot(Depth.FULL)
        allowed = selection.allowed(snapshot, {}, snapshot.claims)
        embedder = reader.engine.embedder
        associations = association.Associations(snapshot, embedder.encoder.name, embedder.calibration())
        found = features.measure(snapshot, snapshot.claims, allowed, asked, associations)
        if found is None or asked.is_filler:
            return None
        ids = [units.parse_id(id) for id, _ in moment.evidence]
        wanted = np.isin(snapshot.column("id")[found.rows], ids) / max(len(ids), 1)
        pairs = (
            pairs_of(moment, found, corrections.Corrections(snapshot, allowed, associations)) if ids else {}
        )
    return Example(moment.set, found.matrix.astype(np.float32), found.mix, found.gate, wanted, not ids, pairs)


def pairs_of(moment: Moment, found: features.Candidates, finder: corrections.Corrections) -> dict:
    """Only the chats mark corrections. The other sets show how alike long turns are by chance."""
    ids, marked = found.found.snapshot.column("id"), [(old[0], new[0]) for old, new in moment.corrected]
    marked = [tuple(map(units.parse_id, pair)) for pair in marked]
    likely = ids[found.rows[np.argsort(-relevance.judge(found)[0])[:DEPTH]]].tolist()
    finder.suspect(found.changes)
    if (pairs := finder.pairs(likely)) is None:
        return {}
    values = np.stack(np.broadcast_arrays(*map(pairs.features.get, corrections.NAMES)), -1, dtype=np.float32)
    old, new = ids[pairs.old].tolist(), ids[pairs.new].tolist()
    later = zip(*(pairs.is_later & np.isin(old, likely)[:, None]).nonzero(), strict=True)
    return {(old[i], new[j]): (values[i, j], (old[i], new[j]) in marked) for i, j in later}


def fit_corrections(examples: list[Example]) -> np.ndarray:
    """A logistic model over distinct pairs."""
    pairs = {ids: (*pair, one.set) for one in examples for ids, pair in one.pairs.items()}
    values, sides, sets = map(np.array, zip(*pairs.values(), strict=True))
    of_chats, sizes = np.char.startswith(sets, "chats"), Counter(sets.tolist())
    each = UNMARKED * of_chats.sum()
    costs = np.where(of_chats, 1, [min(each / sizes[one], 1) for one in sets.tolist()])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = values @ weights
        value = costs @ (np.logaddexp(0, odds) - sides * odds) + weights @ weights / 2
        return value, (costs * (expit(odds) - sides)) @ values + weights

    # The classifier has seen these chats, so a fit would trust its hints too far. They count as a prior.
    bounds = [(1, 1) if name == "new.hint" else (None, None) for name in corrections.NAMES]
    return minimize(loss, np.zeros(values.shape[1]), jac=True, method="L-BFGS-B", bounds=bounds).x


def fit_lines(examples: list[Example]) -> np.ndarray:
    """A softmax over each message's candidates, pulled towards the weights of `recall`."""
    examples = [one for one in examples if one.wanted.any()]
    sizes = Counter(one.set for one in examples)
    matrix = np.concatenate([one.matrix.T for one in examples])
    owners = np.repeat(np.arange(len(examples)), [len(one.wanted) for one in examples])
    mixes = np.array([one.mix for one in examples], np.float32)[owners]
    wanted = np.concatenate([one.wanted / sizes[one.set] for one in examples]) / len(sizes)
    mass = np.bincount(owners, wanted)
    prior = np.zeros((mixes.shape[1], matrix.shape[1]))
    prior[0, : len(RANKED)] = [WEIGHTS[name] for name in RANKED]
    # The sets have no links, summaries or groups that ask with "I" to fit these on.
    free = np.array([name not in ("graph.link", "form.summary") for name in features.NAMES])

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        offsets = flat.reshape(prior.shape) * free
        scores = np.vecdot(matrix @ (prior + offsets).T.astype(np.float32), mixes).astype(np.float64)
        odds = np.exp(scores)
        totals = np.bincount(owners, odds)
        errors = ((odds * (mass / totals)[owners] - wanted)[:, None] * mixes).astype(np.float32)
        value = mass @ np.log(totals) - wanted @ scores + PULL * (offsets**2).sum()
        return value, ((errors.T @ matrix + 2 * PULL * offsets) * free).ravel()

    best = minimize(loss, np.zeros(prior.size), jac=True, method="L-BFGS-B", options={"maxiter": 80})
    return prior + best.x.reshape(prior.shape) * free


def signs(examples: list[Example], lines: np.ndarray) -> np.ndarray:
    return np.array(
        [
            relevance.signs(one.gate, one.matrix, relevance.chances(lines, one.mix, one.matrix))
            for one in examples
        ]
    )


def fit_gate(examples: list[Example], lines: np.ndarray) -> np.ndarray:
    """A logistic model of whether a message needs anything. Idle chatter weighs as off-topic questions do."""
    groups = [(one.set, one.is_idle, one.is_idle and one.set.startswith("chats")) for one in examples]
    sizes = Counter(groups)
    kinds = Counter(group[1:] for group in sizes)
    values, sides = signs(examples, lines), np.array([-1 if one.is_idle else 1 for one in examples])
    costs = np.array([(FALSE_ALARM / 2) ** one[1] / sizes[one] / kinds[one[1:]] for one in groups])

    def loss(weights: np.ndarray) -> float:
        return costs @ np.logaddexp(0, -sides * (values @ weights)) + GATE_PULL * weights[:-1] @ weights[:-1]

    return minimize(loss, np.zeros(values.shape[1])).x


def found(examples: list[Example], lines: np.ndarray) -> float:
    needed = [one for one in examples if not one.is_idle]
    ranks = (np.argsort(-(one.mix @ lines @ one.matrix))[:DEPTH] for one in needed)
    return np.mean([one.wanted[best].sum() for one, best in zip(needed, ranks, strict=True)])


def opened(examples: list[Example], lines: np.ndarray, gate: np.ndarray, *, is_idle: bool) -> str:
    return f"{np.mean(signs([one for one in examples if one.is_idle == is_idle], lines) @ gate > 0):.3f}"


def fit(examples: list[Example]) -> tuple[np.ndarray, np.ndarray]:
    lines = fit_lines(examples)
    return lines, fit_gate(examples, lines)


def report(examples: list[Example], file: Path | None) -> None:
    whole = fit(examples)
    measures = (f"In the best {DEPTH}", "Opens when needed", "Opens when idle")
    print("| Set | A candidate | " + "".join(f"{name} | Left out | " for name in measures).strip())
    print("|---" + "|---:" * 7 + "|")
    for name in dict.fromkeys(one.set for one in examples):
        own, rest = ([one for one in examples if (one.set == name) == is_own] for is_own in (True, False))
        fits, reachable = (whole, fit(rest)), np.mean([one.wanted.sum() for one in own if not one.is_idle])
        cells = [f"{reachable:.3f}", *(f"{found(own, lines):.3f}" for lines, _ in fits)]
        cells += [opened(own, *one, is_idle=is_idle) for is_idle in (False, True) for one in fits]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    if file:
        write_weights(file, *whole)


def write_weights(file: Path, lines: np.ndarray, gate: np.ndarray) -> None:
    by_name = zip(features.NAMES, lines.T.round(2).tolist(), strict=True)
    rows = ",\n".join(f"    {json.dumps(name)}: {json.dumps(weights)}" for name, weights in by_name)
    gates = json.dumps(dict(zip(relevance.SIGNS, gate.round(2).tolist(), strict=True)), indent=4)
    file.write_text(f'{{\n  "lines": {{\n{rows}\n  }},\n  "gate": {gates[:-1]}  }}\n}}\n')


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cache", type=Path, help="keep embeddings in this file")
    parser.add_argument("--write", action="store_true", help="replace the weights in the package")
    parser.add_argument(
        "--by-likeness", action="store_true", help="fit without associations, for other embedders"
    )
    options = parser.parse_args()
    if options.by_likeness:
        association.DEFAULT_MODEL = None
    embedder = cached_embedder(options.cache) if options.cache else None
    measured = map(example, moments(options.folder, [], fitted=True, embedder=embedder))
    examples = [one for one in measured if one]
    report(examples, relevance.WEIGHTS_FILES[not options.by_likeness] if options.write else None)
    if options.write and not options.by_likeness:
        weights = dict(zip(corrections.NAMES, fit_corrections(examples).round(2).tolist(), strict=True))
        corrections.WEIGHTS_FILE.write_text(json.dumps(weights, indent=2) + "\n")


if __name__ == "__main__":
    main()
