"""The close look: each signal's value for each memory on a shortlist.

A signal is named "group.name", and `explain` reports the groups. One that does not apply to a query is
left out. Their weights are fitted by benchmarks/fit_weights.py.
"""

import numpy as np

from tactful.language import wording
from tactful.recall import bm25, graph, timing
from tactful.recall.arrays import Array
from tactful.recall.evidence import Evidence
from tactful.recall.layout import SUMMARY, TURN
from tactful.recall.shortlist import Shortlist
from tactful.recall.speakers import spoken_by

Signals = dict[str, Array]

# How much of the turns two back, one back, itself and one on counts as a turn's own words.
_WINDOW = np.array([0.3, 0.6, 1.0, 0.3], np.float32)
_BITS = ((np.arange(256) >> np.arange(8)[:, None]) & 1).astype(np.float64)
_ANSWERS = {
    "wants_time": wording.TELLS_TIME,
    "wants_number": wording.HAS_NUMBER,
    "wants_name": wording.HAS_NAME,
}
_ECHOES = 16


def measure(found: Evidence, shortlist: Shortlist) -> Signals:
    """The signals that depend only on the query, a memory and its adjacent turns."""
    corpus, before, rows = found.corpus, found.layout.before.values, shortlist.rows
    previous = before[rows]
    window = np.array(
        [np.where(previous >= 0, before[previous], -1), previous, rows, found.layout.after.values[rows]]
    )
    traits = corpus.column("traits")[rows]
    flags, kinds = traits["flags"], corpus.column("kind")[rows]
    signals = _meaning(found, rows) | _words(found, shortlist, window, kinds != TURN)
    signals |= _speaker(found, rows, flags, kinds == TURN)
    closeness = signals["semantic.closeness"]
    signals["keyword.agrees"] = np.minimum(closeness, 4) * signals["keyword.bm25"]
    answers = (previous >= 0) * _has(corpus.column("traits")["flags"][previous], wording.ASKS)
    signals["context.question_meaning"] = answers * np.maximum(_closeness(found, previous), 0)
    signals["context.question_words"] = answers * found.words.scores[previous]
    lengths = found.layout.lengths.values[rows]
    signals["form.length"] = np.log1p(lengths)
    signals["form.scrap"] = 2 / (2 + lengths)
    signals["form.asks"] = _has(flags, wording.ASKS)
    signals["form.summary"] = kinds == SUMMARY
    for intent in sorted(found.intents & _ANSWERS.keys()):
        signals["form." + intent] = _has(flags, _ANSWERS[intent])
    if found.periods:
        signals |= timing.fit(found.periods, corpus.column("at")[rows], traits)
    return signals


def echoes(places: Array, scores: Array) -> Signals:
    """What each memory gains from lying near the best ones in a conversation, given their scores so far."""
    loud = scores.argsort(kind="stable")[-_ECHOES:]
    strength = np.exp((scores[loud] - scores[loud[-1]]) / 1.5)
    distance = np.minimum(np.abs(places[:, None] - places[loud]), len(_NEAR) - 1)
    return {
        "context.nearby": np.sqrt(_NEAR[distance] @ strength),
        "context.conversation": (_FAR[distance] * strength).max(axis=1),
    }


_NEAR = np.array([1 / step if 0 < step <= 6 else 0 for step in range(49)])
_FAR = np.minimum(np.linspace(1.3, 0, 49), 1)


def _has(flags: Array, bit: int) -> Array:
    found: Array = _BITS[bit.bit_length() - 1][flags]
    return found


def _closeness(found: Evidence, rows: Array) -> Array:
    """Cosines in standard deviations above the corpus's mean, which is comparable across embedders."""
    scaled: Array = (found.meaning.cosines[rows] - found.meaning.mean) / found.meaning.spread
    return scaled


def _meaning(found: Evidence, rows: Array) -> Signals:
    vectors = found.corpus.vectors(rows).astype(np.float32)
    scales = 1 / np.sqrt(np.vecdot(vectors, vectors) + 1e-9)
    # A memory that resembles all the other candidates is close to many queries, and answers few.
    others = vectors @ (scales @ vectors) * scales
    return {
        "semantic.closeness": _closeness(found, rows),
        "semantic.generic": (others - others.sum() / len(rows)) / ((len(rows) + 10) * found.meaning.spread),
    }


def _words(found: Evidence, shortlist: Shortlist, window: Array, notes: Array) -> Signals:
    layout, words, rows = found.layout, found.words, shortlist.rows
    # Slot 0 takes the matches of every other memory, and the last one stands for "no such turn".
    slots = np.zeros(layout.size + 1, np.int16)
    slots[window.ravel()] = np.arange(1, window.size + 1)
    slots[-1] = window.size + 1
    table = np.zeros((window.size + 2, len(words.weights)), np.float32)
    table[slots[words.matches.rows], words.matches.which] = words.matches.counts
    counts = table.take(slots[window], axis=0)
    lengths = layout.lengths.values[window] * (window >= 0)
    mean_length = layout.total_length / layout.size

    own = bm25.saturate(counts[2], lengths[2, :, None], mean_length)
    pooled = (_WINDOW @ counts.reshape(4, -1)).reshape(own.shape)
    # A turn with no neighbours is judged as one of ordinary surroundings would be.
    pooled_lengths = (_WINDOW @ lengths) / (_WINDOW @ (window >= 0))
    in_window = _share(bm25.saturate(pooled, pooled_lengths[:, None], mean_length) @ words.weights)
    covered = (own > 0) @ words.weights / words.total
    long_query = np.log1p(len(words.weights)) / 3
    signals = {
        "keyword.bm25": words.scores[rows],
        "keyword.bm25_long_query": words.scores[rows] * long_query,
        "keyword.rare": _share(own @ words.weights**2),
        "keyword.covered": covered**2,
        "keyword.window": in_window * ~notes,
        "keyword.window_trusted": in_window * covered.max(),
    }
    if "wants_advice" in found.intents:
        signals["keyword.window_advice"] = in_window
    if found.titles is not None:
        signals["keyword.title"] = found.titles[rows]
    if shortlist.reached is not None:
        reached = np.sqrt(np.minimum(shortlist.reached, 1.5))
        signals.update(zip(graph.EDGES, reached, strict=True))
        # The second hop should hold the words of the query that the first left unexplained.
        rest = _share(own @ (words.weights * (own[shortlist.leader] == 0)))
        signals["graph.completes"] = rest * np.minimum(reached.sum(axis=0), 1)
        signals["graph.remainder"] = rest * notes
    return signals


def _share(scores: Array) -> Array:
    found: Array = scores / (scores.max() + 1e-9)
    return found


def _speaker(found: Evidence, rows: Array, flags: Array, turns: Array) -> Signals:
    corpus, personal = found.corpus, found.layout.personal.values[rows]
    assistant, own_account = personal < 0, personal > 0
    signals = {}
    if found.speakers:
        speakers = corpus.column("speaker")[rows]
        named = spoken_by(speakers, found.speakers) & turns
        signals["speaker.named"] = named
        signals["speaker.named_on_self"] = named & own_account
        signals["speaker.named_first"] = spoken_by(speakers, found.first_speakers) & turns
    signals["speaker.named_first" if "of_assistant" in found.intents else "speaker.assistant"] = assistant
    if "of_asker" in found.intents:
        signals["speaker.asker"] = spoken_by(corpus.column("owner")[rows], found.asker) & ~assistant
        signals["speaker.on_self"] = own_account
        signals["speaker.standing_advice" if "wants_advice" in found.intents else "speaker.standing"] = (
            personal > 1
        )
    return signals
