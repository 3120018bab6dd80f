"""Ranking the memories of a snapshot for a query."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tactful import units
from tactful.facts.reconcile import Claims
from tactful.index.arrays import Array, best, largest
from tactful.index.cosines import Cosines
from tactful.index.layout import TURN, layout_of
from tactful.index.snapshot import Snapshot
from tactful.ranking import bm25, features, first_stage, hybrid, meaning, repeats
from tactful.ranking.boosts import boosts
from tactful.ranking.query import Query, Ranked
from tactful.text.terms import terms

_PLAIN = ("keyword", "semantic")
_PLAIN_POOL = 64
# A turn may have matched for something else than what is outdated in it, so its successor rises only so far.
_MOST_PROMOTION = 0.8
_STEP = 0.001
# A learned memory is shown in its source's stead only if it matches this much better than the source and
# its siblings. Otherwise the source, which holds them all, says more.
_CLEARLY_BETTER = 0.05


class _Candidates(NamedTuple):
    rows: Array
    scores: Array
    shares: Callable[[], dict[str, Array]]
    """What each group of features adds to the scores."""
    cosines: Cosines
    direct: Callable[[list[int]], Array]
    """How well memories match by their own text alone."""
    about_the_past: bool = False
    rest: Array | None = None
    """The first-stage scores, which order the memories beyond the candidates."""


def rank(snapshot: Snapshot, query: Query, allowed: Array, claims: Claims, limit: int) -> list[Ranked]:
    """The best of the allowed memories, best first. A longer list starts with the shorter one."""
    if query.method in _PLAIN:
        found = _plain(snapshot, query, allowed, max(limit, _PLAIN_POOL))
    else:
        found = _hybrid(snapshot, query, allowed, claims)
    if found is None:
        return []
    written = snapshot.column("written")
    rows, scores, shares = found.rows, found.scores, found.shares() if query.explain else {}
    if claims.successors and not found.about_the_past:
        shares["successor"] = _promotions(snapshot, claims, found, scores, allowed)
        scores = scores + shares["successor"]
    scores = scores.round(6)
    order = largest([scores, written[rows]], len(rows))
    if query.method not in _PLAIN:
        said = snapshot.column("wording")[rows[order]].tolist()
        if len(set(said)) < len(said):
            order = order[np.sort(np.unique(said, return_index=True)[1])]
    order = order[:limit]
    positions, values = rows[order].tolist(), scores[order].tolist()
    explained = [_explain(shares, nth) if query.explain else None for nth in order.tolist()]
    if limit > len(order) and found.rest is not None:
        found.rest[np.isin(snapshot.column("wording"), said)] = -np.inf
        more, _ = repeats.best_distinct(snapshot, found.rest, limit - len(order))
        behind = (found.rest[more] - found.rest[more[:1]]).astype(np.float64) * hybrid.SCALE
        below = (values[-1] - _STEP + behind).round(6)
        positions += more.tolist()
        values += below.tolist()
        explained += [{"first_pass": value} if query.explain else None for value in below.tolist()]
    if offspring := layout_of(snapshot).offspring(positions):
        if query.threshold is not None:
            allowed = allowed & (found.cosines.rough >= query.threshold - 5e-7)
        positions = [
            _shown(one, _listed(snapshot, claims, offspring.get(one), allowed), found.direct)
            for one in positions
        ]
    similarities = np.minimum(np.maximum(found.cosines[positions], -1, dtype=float), 1).round(6).tolist()
    return list(map(Ranked, positions, values, similarities, explained))


def _hybrid(snapshot: Snapshot, query: Query, allowed: Array, claims: Claims) -> _Candidates | None:
    found, extras = first_stage.match(snapshot, query), boosts(snapshot, query)
    first = first_stage.scores(found, allowed)
    for values in extras.values():
        first += values / hybrid.SCALE
    if (scored := hybrid.score(found, first, claims)) is None:
        return None
    rows, scores, matrix, weights = scored.rows, scored.scores, scored.matrix, scored.weights
    extras = {name: values[rows] for name, values in extras.items()}
    asks, covered = (matrix[features.INDEX[name]] for name in ("form.asks", "keyword.covered"))
    if (lowered := repeats.demotions(found, rows, scores, asks, covered)) is not None:
        extras["repeat"] = lowered

    def shares() -> dict[str, Array]:
        groups: dict[str, Array] = {}
        for name, weight, values in zip(features.NAMES, weights, matrix, strict=True):
            if values.any():
                group = name.partition(".")[0]
                groups[group] = groups.get(group, 0) + weight * values
        return groups | extras

    def direct(some: list[int]) -> Array:
        matched: Array = found.cosines[some] / found.meaning.spread + 3 * found.words.own_scores[some]
        return matched * hybrid.SCALE

    past = any(end <= units.micros(query.now) for _, end in found.periods)
    return _Candidates(rows, sum(extras.values(), scores), shares, found.cosines, direct, past, first)


def _plain(snapshot: Snapshot, query: Query, allowed: Array, count: int) -> _Candidates | None:
    """One feature alone: the cosine, or BM25 as a share of the best."""
    layout = layout_of(snapshot)
    own = cosines = meaning.scan(snapshot, query)
    if query.method == "keyword":
        wanted = list(dict.fromkeys(terms(query.text)))
        matches = snapshot.postings(wanted)
        holders = np.bincount(matches.which, minlength=len(wanted))
        own = bm25.scores(layout, matches, bm25.idf(holders, layout.size))
        own /= max(float(own.max()), 1e-9)
    matched = layout.lend(own)
    if query.method == "keyword":
        allowed = allowed & (matched > 0)
    weight = query.weights.get("keyword" if query.method == "keyword" else "semantic", 1)
    parts = {str(query.method): matched * weight, **boosts(snapshot, query)}
    total = np.sum(list(parts.values()), axis=0)
    first_stage.rule_out(layout, query, total, cosines, allowed)
    rows = best(total, snapshot.column("written"), count)
    shares = {name: values[rows].astype(np.float64) for name, values in parts.items()}
    return (
        _Candidates(rows, np.sum(list(shares.values()), axis=0), shares.copy, Cosines(cosines), own.take)
        if len(rows)
        else None
    )


def _promotions(
    snapshot: Snapshot, claims: Claims, candidates: _Candidates, scores: Array, allowed: Array
) -> Array:
    """What takes each successor among the candidates to just above the memory that it made outdated."""
    rows, found = candidates.rows, np.zeros(len(candidates.rows))
    ids = snapshot.column("id")[rows].tolist()
    if not (stale := {nth: int(rows[nth]) for nth, id in enumerate(ids) if id in claims.successors}):
        return found
    offspring = layout_of(snapshot).offspring(list(stale.values()))
    newer_ids = {
        nth: _successor(snapshot, claims, row, offspring.get(row, []), candidates.direct)
        for nth, row in stale.items()
    }
    if not (outdated := [nth for nth, id in newer_ids.items() if id >= 0]):
        return found
    index = {row: nth for nth, row in enumerate(rows.tolist())}
    at, written, kinds = (snapshot.column(name)[rows] for name in ("at", "written", "kind"))
    # The oldest first, so that in a chain of changes each rises above one that has already risen.
    outdated.sort(key=lambda nth: (at[nth], written[nth]))
    successors = snapshot.positions([newer_ids[nth] for nth in outdated])
    sources = layout_of(snapshot).origins(successors)
    for nth, successor, source in zip(outdated, successors.tolist(), sources.tolist(), strict=True):
        newer = index.get(successor, index.get(source, nth))
        gap = scores[nth] + found[nth] - scores[newer] + _STEP
        row = stale[nth]
        if newer != nth and (
            gap <= _MOST_PROMOTION
            or kinds[nth] != TURN
            # The fact itself matched.
            or _shown(row, _listed(snapshot, claims, offspring.get(row), allowed), candidates.direct) != row
        ):
            found[newer] = max(found[newer], gap)
    return found


def _successor(
    snapshot: Snapshot, claims: Claims, position: int, facts: list[int], direct: Callable[[list[int]], Array]
) -> int:
    """What replaced the fact that the query asks of an outdated memory. -1 if that one still holds."""
    ids = snapshot.column("id")
    if len(facts) < 2:
        return claims.successors[int(ids[position])]
    matched = direct(facts)
    order = largest([matched, snapshot.column("written")[facts]], len(facts))
    asked = [facts[nth] for nth in order.tolist() if matched[nth] >= matched.max() - _CLEARLY_BETTER]
    return next(filter(None, map(claims.successors.get, ids[asked].tolist())), -1)


def _listed(snapshot: Snapshot, claims: Claims, learned: list[int] | None, allowed: Array) -> list[int]:
    return [
        one for one in learned or () if allowed[one] and not claims.is_repeat(snapshot.column("id").item(one))
    ]


def _shown(source: int, learned: list[int], direct: Callable[[list[int]], Array]) -> int:
    if not learned:
        return source
    family = [source, *learned]
    matched = direct(family)
    ahead = matched >= matched.max() - _CLEARLY_BETTER
    return family[int(ahead.argmax())] if np.count_nonzero(ahead) == 1 else source


def _explain(shares: dict[str, Array], nth: int) -> dict[str, float]:
    return {group: round(float(values[nth]), 6) + 0.0 for group, values in shares.items()}
