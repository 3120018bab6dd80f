"""The feature matrix: each feature's value for each candidate.

A feature is named "group.name", and `explain` reports the groups. One that does not apply to a query is 0.
Their weights are fitted by benchmarks/fit_weights.py.
"""

from math import log1p, sqrt
from typing import Any

import numpy as np

from tactful.index.arrays import Array
from tactful.index.layout import REACH, SUMMARY, TURN, Layout
from tactful.index.speakers import spoken_by
from tactful.ranking import bm25, graph, overlap, periods
from tactful.ranking.candidates import Candidates
from tactful.ranking.first_stage import Matched
from tactful.text import wording

ECHOES = ("context.nearby", "context.conversation")
"""These depend on the scores that the others give, so they come last."""
NAMES = (
    *("semantic.closeness", "semantic.generic", "semantic.common", "semantic.of_asker"),
    *(
        "keyword.bm25",
        "keyword.agrees",
        "keyword.covered",
        "keyword.window",
        "keyword.phrase",
        "keyword.title",
    ),
    *("form.first_person", "form.length", "form.length_of_asker", "form.scrap", "form.asks", "form.answer"),
    *("form.summary", "semantic.fact", "keyword.fact"),
    *("speaker.named", "speaker.assistant", "speaker.asker", "speaker.for_advice"),
    *("time.during", "time.near"),
    *graph.EDGES,
    *("context.answers", "context.answers_words", "context.opening", "context.same_words", *ECHOES),
)
INDEX = {name: nth for nth, name in enumerate(NAMES)}

Values = dict[str, Array]

# How much of the turns from three back to three on counts as a turn's own words.
_WINDOW = np.array([0.4, 0.6, 0.8, 1, 0.8, 0.6, 0.4], np.float32)
_ANSWERS = {
    "wants_time": wording.TELLS_TIME,
    "wants_number": wording.HAS_NUMBER,
    "wants_name": wording.HAS_NAME,
}
_SHORT_QUERY_CHARS = 80
_LATER_NAME = 0.3
# By the `personal` column: how much a memory says of its speaker's tastes.
_FOR_ADVICE = np.array([0, 1, 1.5, 0])

_ECHOES = 16
# How loud a good turn is at each distance from it: to its neighbours, and through its conversation.
_NEAR = np.array([1 / step if 0 < step <= REACH else 0 for step in range(49)])
_FAR = np.minimum(np.linspace(1.3, 0, 49), 1)


def matrix(found: Matched, chosen: Candidates) -> Array:
    """A row for each of `NAMES`, and a column for each candidate. The rows of `ECHOES` are left at 0."""
    table = np.zeros((len(NAMES), len(chosen.rows)))
    for name, values in _measure(found, chosen).items():
        table[INDEX[name]] = values
    return table


def _measure(found: Matched, chosen: Candidates) -> Values:
    snapshot, rows, meaning = found.snapshot, chosen.rows, found.meaning
    window = found.layout.around(rows)
    present, pair = window >= 0, window[REACH - 1 : REACH + 1]
    flags, kinds = snapshot.column("traits")["flags"][pair], snapshot.column("kind")[rows]
    asked, asks = flags & wording.ASKS > 0
    # In standard deviations above the snapshot's mean, which is comparable across embedders.
    before, closeness = (found.cosines[pair] - meaning.mean) / meaning.spread
    all_lengths, (words_before, own) = found.layout.lengths[window], found.words.own_scores[pair]
    asked &= present[REACH - 1]
    if found.layout.has_replies:  # A person who quotes a turn answers it, whether or not it is a question.
        asked |= (found.layout.parents(rows) >= 0) & ~snapshot.column("assistant")[rows]
    lengths, turns = all_lengths[REACH], kinds == TURN
    values = {
        "keyword.bm25": own * (1 + log1p(len(found.words.weights)) / 2),
        # Both kinds of match say partly the same thing, so together they count for less than their sum.
        "keyword.agrees": np.minimum(closeness, 4) * own,
        "context.answers": np.maximum(before, 0) * asked,
        "context.answers_words": words_before * asked,
        # People tell their news in the first two turns.
        "context.opening": (present[REACH - 1] | present[REACH + 1]) > present[REACH - 2],
        "form.first_person": flags[1] & wording.FIRST_PERSON > 0,
        "form.length": np.log1p(lengths / 15),
        "form.scrap": 2 / (2 + lengths),
        "form.asks": asks,
        **_meaning(found, rows, closeness),
        **_words(found, window, all_lengths, present),
        **_speaker(found, rows, turns),
        **overlap.measure(snapshot, found.terms, rows, chosen.lead),
    }
    if len(found.layout.learned):
        values["semantic.fact"] = (meaning.cosines[rows] - found.cosines[rows]) / meaning.spread
        values["keyword.fact"] = found.words.scores[rows] - own
    if not turns.all():
        values["form.summary"] = kinds == SUMMARY
    if chosen.reached is not None:
        values.update(zip(graph.EDGES, np.sqrt(np.minimum(chosen.reached, 1.5)), strict=True))
    if "of_asker" in found.intents:
        values["semantic.of_asker"] = closeness
        # What people say of themselves is short; a long turn with "I" in it is mostly pasted material.
        values["form.length_of_asker"] = (np.log1p(lengths) - 2) * turns
    if wanted := sum(_ANSWERS.get(intent, 0) for intent in found.intents):
        values["form.answer"] = flags[1] & wanted > 0
    if found.periods:
        during, near = periods.fit(
            found.periods, snapshot.column("at")[rows], snapshot.column("traits")[rows]
        )
        # The less else a query says, the more its date has to decide.
        values |= {
            "time.during": during,
            "time.near": near * min(_SHORT_QUERY_CHARS / len(found.query.text), 1),
        }
    return values


def echoes(layout: Layout, rows: Array, scores: Array) -> tuple[Array, Array]:
    """What each memory gains from lying near the best ones in a conversation, given their scores so far."""
    places, loud = layout.places(rows), scores.argsort(kind="stable")[-_ECHOES:]
    strength = scores[loud]
    strength = np.exp((strength - strength[-1]) / 1.5)
    distance = np.abs(places[loud, None] - places)
    if layout.has_replies:
        parents = layout.parents(rows)
        distance[(rows[loud, None] == parents) | (parents[loud, None] == rows)] = 1
    # People answer one another across turns. With an assistant, each exchange stands alone.
    among_people = max(1 - 2 * layout.assistant_turns / layout.counted, 0)
    nearby = np.sqrt(strength @ _NEAR.take(distance, mode="clip")) * among_people
    return nearby, (_FAR.take(distance, mode="clip") * strength[:, None]).max(axis=0)


def _meaning(found: Matched, rows: Array, closeness: Array) -> Values:
    meaning, vectors = found.meaning, found.snapshot.vectors(rows).astype(np.float32)
    if found.query.vector is None or not vectors.size:
        return {}
    count, scales = len(rows), 1 / np.sqrt(np.vecdot(vectors, vectors) + 1e-9)
    # A memory that resembles all the other candidates is close to many queries, and answers few. And what
    # the closer candidates have in common is mostly the query's subject or form, not its answer.
    mixes = np.array([scales, scales * (closeness - closeness.sum() / count)]) @ vectors
    likeness = np.vecdot(vectors, mixes[:, None]) * (scales / (count + 10))
    generic, common = likeness - likeness.sum(axis=1, keepdims=True) / count
    return {
        "semantic.closeness": closeness,
        "semantic.generic": generic / meaning.spread,
        "semantic.common": common * 10,
    }


def _words(found: Matched, window: Array, lengths: Array, present: Array) -> Values:
    layout, words, matches = found.layout, found.words, found.words.matches
    # The last slot stands for "no such turn", and stays 0 like those of the memories outside every window.
    slots = np.zeros(layout.size + 1, np.int16)
    slots[window.ravel()] = np.arange(1, window.size + 1, dtype=np.int16)
    slots[-1] = 0
    places = slots[matches.rows]
    held = places.astype(bool).nonzero()[0]
    table = np.zeros((window.size + 1, len(words.weights)), np.float32)
    table[places[held], matches.which[held]] = matches.counts[held]
    counts = table.take(slots[window], axis=0)
    covered = (counts[REACH] > 0) @ words.weights / words.total
    # A note is its own window. That keeps it level with turns, and among notes alone it adds nothing.
    around = (_WINDOW @ counts.reshape(len(window), -1)).reshape(counts.shape[1:])
    mean_lengths = (_WINDOW @ (lengths * present)) / (_WINDOW @ present)
    wide = bm25.saturate(around, mean_lengths[:, None], layout.mean_length) @ words.weights
    worth = min(5 * layout.human_turns / layout.counted, 1) * sqrt(covered.max())
    values = {"keyword.covered": covered**2, "keyword.window": wide * (worth / (wide.max() + 1e-9))}
    if found.titles is not None:
        values["keyword.title"] = found.titles[window[REACH]]
    return values


def _speaker(found: Matched, rows: Array, turns: Array) -> Values:
    snapshot, personal = found.snapshot, found.snapshot.column("personal")[rows]
    assistant = personal < 0
    values: dict[str, Any] = {}
    if found.speakers:
        worth = {one: 1 if one in found.first_speakers else _LATER_NAME for one in found.speakers}
        speakers = snapshot.column("speaker")[rows] * turns
        values["speaker.named"] = sum((speakers == one) * share for one, share in worth.items())
    if "of_assistant" in found.intents:
        values["speaker.named"] = np.maximum(assistant, values.get("speaker.named", 0))
    elif found.layout.assistant_turns:
        values["speaker.assistant"] = assistant
    if "of_asker" in found.intents:
        if found.asker and not found.speakers and "of_asker_alone" in found.intents:
            values["speaker.asker"] = spoken_by(snapshot.column("owner")[rows], found.asker) & ~assistant
        if "wants_advice" in found.intents:
            values["speaker.for_advice"] = _FOR_ADVICE[personal]
    return values
