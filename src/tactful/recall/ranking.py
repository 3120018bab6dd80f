"""Ranking the memories of a corpus for a query."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import numpy as np

from tactful.inputs import Weights
from tactful.language.terms import terms
from tactful.recall.arrays import Array, largest
from tactful.recall.claims import Claims
from tactful.recall.corpus import Corpus
from tactful.records import Method


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    vector: Array | None
    """int8; None for a keyword search, or when the embedder failed."""
    now: datetime
    method: Method
    weights: Weights
    threshold: float | None
    relevant_only: bool
    """Leave out what is merely the best of a bad lot."""
    explain: bool


class Ranked(NamedTuple):
    position: int
    score: float
    similarity: float
    explanation: dict[str, float] | None


def rank(corpus: Corpus, query: Query, allowed: Array, claims: Claims, limit: int) -> list[Ranked]:
    """The best of the allowed memories, best first."""
    keyword = np.zeros(len(corpus), np.float32)
    for term in set(terms(query.text)) if query.method != "semantic" else ():
        positions, _ = corpus.postings(term)
        keyword[positions] += np.log1p((len(corpus) - len(positions) + 0.5) / (len(positions) + 0.5))
    keyword /= max(keyword.max(), 1e-9)
    cosines = np.zeros(len(corpus), np.float32) if query.vector is None else corpus.cosines(query.vector)
    if query.vector is None:
        allowed = allowed & (keyword > 0)
    if query.threshold is not None:
        allowed = allowed & (cosines >= query.threshold)
    if query.relevant_only:
        allowed = allowed & ((cosines >= 0.3) | (keyword > 0))
    positions = np.flatnonzero(allowed)
    scores = (cosines + 0.5 * keyword)[positions].astype(np.float64).round(6)
    best = largest([scores, corpus.column("written")[positions]], limit)
    return [Ranked(int(positions[n]), float(scores[n]), float(cosines[positions[n]]), None) for n in best]
