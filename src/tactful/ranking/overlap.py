"""The features that compare the wording of candidates: with the query, and with one another."""

from itertools import pairwise
from math import log1p

import numpy as np

from tactful.index.arrays import Array, distinct, peak
from tactful.index.snapshot import Snapshot

_OPENING_TERMS = 128


def measure(snapshot: Snapshot, asked: list[int], rows: Array, lead: Array) -> dict[str, Array]:
    """`asked` is the query's terms, in order. `lead` says how each row did in the first stage."""
    terms, holders = snapshot.openings(rows, _OPENING_TERMS)
    values = {"context.same_words": _same_words(terms, holders, lead)}
    if len(asked) > 1:
        values["keyword.phrase"] = _phrases(asked, terms, holders, len(rows))
    return values


def _phrases(asked: list[int], terms: Array, holders: Array, count: int) -> Array:
    """How often each memory has two of the query's terms side by side, as the query does."""
    wanted = {first >> 1 ^ second for first, second in pairwise(asked)}
    sieve, pairs = np.zeros(1 << 12, bool), terms[:-1] >> 1 ^ terms[1:]
    sieve[[pair >> 20 for pair in wanted]] = True
    likely = sieve.take(pairs >> 20).nonzero()[0]
    said = zip(pairs[likely].tolist(), holders[likely].tolist(), holders[likely + 1].tolist(), strict=True)
    if not (holding := [first for pair, first, second in said if first == second and pair in wanted]):
        return np.zeros(count)
    counts = np.bincount(holding, minlength=count)
    found: Array = np.log1p(counts) / log1p(max(counts.tolist()) + 1)
    return found


def _distinct_words(terms: Array, holders: Array) -> tuple[Array, Array]:
    """For each pair of a word and a memory that uses it: a number for the word, and the memory's index."""
    # Terms are cut short to make room for their holder's index, so that one sort drops the repeats.
    keys = distinct(terms & np.uint32(0xFFFFF000) | holders.astype(np.uint32)).astype(np.intp)
    terms, words = keys >> 12, np.zeros(len(keys), np.intp)
    words[1:] = terms[1:] != terms[:-1]
    return np.add.accumulate(words), keys & 0xFFF


def _same_words(terms: Array, holders: Array, lead: Array) -> Array:
    """How far each memory uses the words of the best ones, counting those that few others here use."""
    words, holders = _distinct_words(terms, holders)
    norms = (np.bincount(holders, minlength=len(lead)) + 5.0) ** -0.5
    said, sizes = (lead * norms)[holders], np.bincount(words).astype(np.float64)
    shared = (np.bincount(words, said)[words] - said) / sizes[words]
    scores: Array = np.bincount(holders, shared, len(lead)) * norms
    return scores / (peak(scores) + 0.01)
