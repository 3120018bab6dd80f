"""The close look: each signal's value for each memory on a shortlist.

A signal is named "group.name", and `explain` reports the groups. One that does not apply to a query is
left out. Their weights are fitted by benchmarks/fit_weights.py.
"""

from itertools import pairwise
from math import log1p, sqrt

import numpy as np

from tactful.language import wording
from tactful.recall import bm25, graph, timing
from tactful.recall.arrays import Array, distinct
from tactful.recall.evidence import Evidence
from tactful.recall.layout import REACH, SUMMARY, TURN
from tactful.recall.shortlist import Shortlist
from tactful.recall.speakers import spoken_by

Signals = dict[str, Array]

# How much of the turns from three back to three on counts as a turn's own words: alone, closely, widely.
_WINDOWS = np.array(
    [[0, 0, 0, 1, 0, 0, 0], [0, 0.3, 0.6, 1, 0.3, 0, 0], [0.4, 0.6, 0.8, 1, 0.8, 0.6, 0.4]], np.float32
)
_ANSWERS = {
    "wants_time": wording.TELLS_TIME,
    "wants_number": wording.HAS_NUMBER,
    "wants_name": wording.HAS_NAME,
}
_BITS = {1 << bit: (np.arange(256) >> bit & 1).astype(np.float64) for bit in range(8)}
_SHORT_QUERY = 8
_OPENING_TERMS = 128
_BUCKET_BITS = 13

_ECHOES = 16
# How loud a good turn is at each distance from it: to its neighbours, and through its conversation.
_NEAR = np.array([1 / step if 0 < step <= 6 else 0 for step in range(49)])
_FAR = np.minimum(np.linspace(1.3, 0, 49), 1)


def measure(found: Evidence, shortlist: Shortlist) -> Signals:
    """The signals that depend only on the query, a memory and its adjacent turns."""
    corpus, rows, meaning = found.corpus, shortlist.rows, found.meaning
    window = found.layout.around.values.take(rows, axis=0).T.astype(np.intp, order="C")
    every_flags, kinds = corpus.column("traits")["flags"], corpus.column("kind")[rows]
    flags, previous, turns = every_flags[rows], window[REACH - 1], kinds == TURN
    # In standard deviations above the corpus's mean, which is comparable across embedders.
    before, closeness = (meaning.cosines[window[REACH - 1 : REACH + 1]] - meaning.mean) / meaning.spread
    lengths, openings = found.layout.lengths.values[rows], corpus.openings(rows, _OPENING_TERMS)
    signals = _meaning(found, rows, closeness) | _words(found, shortlist, window)
    signals |= _speaker(found, window, turns)
    signals |= {
        # Both kinds of match say partly the same thing, so together they count for less than their sum.
        "keyword.agrees": np.minimum(closeness, 4) * signals["keyword.bm25"],
        "context.answers": (previous >= 0)
        * _BITS[wording.ASKS][every_flags[previous]]
        * np.maximum(before, 0),
        "keyword.phrase": _phrases(found.terms, *openings, len(rows)),
        "context.same_words": _same_words(*openings, shortlist.lead),
        "form.first_person": _BITS[wording.FIRST_PERSON][flags],
        "form.length": np.log1p(lengths),
        "form.scrap": 2 / (2 + lengths),
        "form.asks": _BITS[wording.ASKS][flags],
        "form.summary": kinds == SUMMARY,
    }
    if "of_asker" in found.intents:
        signals["semantic.of_asker"] = closeness
        # What people say of themselves is short; a long turn with "I" in it is mostly pasted material.
        signals["form.length_of_asker"] = (signals["form.length"] - 2) * turns
    for intent in sorted(found.intents & _ANSWERS.keys()):
        signals["form." + intent] = _BITS[_ANSWERS[intent]][flags]
    if found.periods:
        signals |= timing.fit(found.periods, corpus.column("at")[rows], corpus.column("traits")[rows])
        # The less else a query says, the more its date has to decide.
        signals["time.short_query"] = signals["time.near"] * min(_SHORT_QUERY / max(len(found.terms), 1), 1)
    return signals


def echoes(places: Array, scores: Array) -> Signals:
    """What each memory gains from lying near the best ones in a conversation, given their scores so far."""
    loud = scores.argsort(kind="stable")[-_ECHOES:]
    strength = np.exp((scores[loud] - scores[loud[-1]]) / 1.5)
    distance = np.minimum(np.abs(places[loud, None] - places), len(_NEAR) - 1)
    return {
        "context.nearby": np.sqrt(strength @ _NEAR[distance]),
        "context.conversation": (_FAR[distance] * strength[:, None]).max(axis=0),
    }


def _meaning(found: Evidence, rows: Array, closeness: Array) -> Signals:
    meaning, vectors = found.meaning, found.corpus.vectors(rows).astype(np.float32)
    if meaning.query is None or not vectors.size:
        return {}
    scales = 1 / np.sqrt(np.vecdot(vectors, vectors) + 1e-9)
    query = meaning.query.astype(np.float32)
    opening = np.vecdot(vectors, query) * scales / sqrt(query @ query + 1e-9)
    # A memory that resembles all the other candidates is close to many queries, and answers few.
    others = np.vecdot(vectors, np.einsum("i,ij->j", scales, vectors)) * scales
    return {
        "semantic.closeness": closeness,
        "semantic.buried": np.minimum(closeness - (opening - meaning.mean) / meaning.spread, 2),
        "semantic.generic": (others - others.sum() / len(rows)) / ((len(rows) + 10) * meaning.spread),
    }


def _words(found: Evidence, shortlist: Shortlist, window: Array) -> Signals:
    layout, words, rows = found.layout, found.words, shortlist.rows
    # Slot 0 takes the matches of every other memory, and the last one stands for "no such turn".
    slots = np.zeros(layout.size + 1, np.int16)
    slots[window.ravel()] = np.arange(1, window.size + 1)
    slots[-1] = window.size + 1
    table = np.zeros((window.size + 2, len(words.weights)), np.float32)
    table[slots[words.matches.rows], words.matches.which] = words.matches.counts
    counts = _WINDOWS @ table.take(slots[window], axis=0).reshape(len(window), -1)
    counts = counts.reshape(len(_WINDOWS), len(rows), -1)
    present = (window >= 0).astype(np.float32)
    lengths = (_WINDOWS @ (layout.lengths.values[window] * present)) / (_WINDOWS @ present)
    matched = bm25.saturate(counts, lengths[:, :, None], layout.total_length / layout.size)
    close, wide = _share(matched[1:] @ words.weights)
    covered = (counts[0] > 0) @ words.weights / words.total
    own = words.scores[rows]
    # A note is its own window. That keeps it level with turns, and among notes alone it adds nothing.
    signals = {
        "keyword.bm25": own,
        "keyword.bm25_long_query": own * (log1p(len(words.weights)) / 3),
        "keyword.covered": covered**2,
        "keyword.window": close * covered.max(),
        "keyword.wide_window": wide * min(5 * layout.human_turns / layout.size, 1),
    }
    if found.titles is not None:
        signals["keyword.title"] = found.titles[rows]
    if shortlist.reached is not None:
        reached = np.sqrt(np.minimum(shortlist.reached, 1.5))
        signals.update(zip(graph.EDGES, reached, strict=True))
        # The second hop should hold the words of the query that the first left unexplained.
        rest = _share(matched[0] @ (words.weights * (counts[0, shortlist.lead.argmax()] == 0)))
        signals["graph.completes"] = rest * np.minimum(reached.sum(axis=0), 1)
    return signals


def _phrases(asked: list[int], terms: Array, holders: Array, count: int) -> Array:
    """How often each memory has two of the query's terms side by side, as the query does."""
    wanted = np.array(sorted({first >> 1 ^ second for first, second in pairwise(asked)} or {0}), np.uint32)
    pairs = terms[:-1] >> 1 ^ terms[1:]
    hits = (wanted[wanted[:-1].searchsorted(pairs)] == pairs) & (holders[:-1] == holders[1:])
    counts = np.bincount(holders[1:][hits], minlength=count)
    found: Array = np.log1p(counts) / log1p(counts.max() + 1)
    return found


def _same_words(terms: Array, holders: Array, lead: Array) -> Array:
    """How far each memory uses the words of the best ones, counting those that few others here use."""
    count = len(lead)
    norms = 1 / np.sqrt(np.bincount(holders, minlength=count) + 5)
    # Terms are cut short to make room for their holder's index, so that one sort drops the repeats.
    pairs = distinct(terms >> (32 - _BUCKET_BITS) << 16 | holders.astype(np.uint32)).astype(np.intp)
    buckets, holders = pairs >> 16, pairs & 0xFFFF
    said = (lead * norms)[holders]
    shared = (np.bincount(buckets, said)[buckets] - said) / np.bincount(buckets)[buckets]
    scores: Array = np.bincount(holders, shared, count) * norms
    return scores / (float(scores.max()) + 0.01)


def _share(scores: Array) -> Array:
    found: Array = scores / (scores.max(axis=-1, keepdims=True) + 1e-9)
    return found


def _speaker(found: Evidence, window: Array, turns: Array) -> Signals:
    rows = window[REACH]
    corpus, personal = found.corpus, found.layout.personal.values[rows]
    assistant, on_self = personal < 0, personal > 0
    signals = {}
    if found.speakers:
        speakers = corpus.column("speaker")[window] * ((window >= 0) & turns)
        spoke = speakers == np.array(found.speakers)[:, None, None]
        named = spoke[:, REACH].any(axis=0)
        signals["speaker.present"] = spoke.any(axis=1).sum(axis=0) / len(spoke)
        signals["speaker.named"] = named
        signals["speaker.named_on_self"] = named & on_self
        signals["speaker.named_first"] = spoken_by(speakers[REACH], found.first_speakers)
    signals["speaker.named_first" if "of_assistant" in found.intents else "speaker.assistant"] = assistant
    if "of_asker" in found.intents:
        if found.asker and not found.speakers and "of_asker_alone" in found.intents:
            signals["speaker.asker"] = spoken_by(corpus.column("owner")[rows], found.asker) & ~assistant
        advice = "_for_advice" if "wants_advice" in found.intents else ""
        signals["speaker.on_self" + advice] = on_self
        signals["speaker.standing" + advice] = personal > 1
    return signals
