"""The feature matrix: each feature's value for each candidate.

A feature is named "group.name", and `explain` reports the groups. One that does not apply to a query is 0.
Their weights are fitted by benchmarks/fit_weights.py.
"""

from math import log1p, sqrt
from typing import Any

import numpy as np

from tactful.index.arrays import Array, peak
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
    asking = flags & wording.ASKS > 0
    # In standard deviations above the snapshot's mean, which is comparable across embedders.
    close = (found.cosines[pair].astype(np.float64) - meaning.mean) / meaning.spread
    all_lengths, words = found.layout.lengths[window], found.words.own_scores[pair].astype(np.float64)
    before, closeness, words_before, own = close[0], close[1], words[0], words[1]
    asked = asking[0] & present[REACH - 1]
    if found.layout.has_replies:  # A person who quotes a turn answers it, whether or not it is a question.
        asked |= (found.layout.parents(rows) >= 0) & ~snapshot.column("assistant")[rows]
    answers, lengths, turns = asked.astype(np.float64), all_lengths[REACH], kinds == TURN
    values = {
        "keyword.bm25": own * (1 + log1p(len(found.words.weights)) / 2),
        # Both kinds of match say partly the same thing, so together they count for less than their sum.
        "keyword.agrees": np.minimum(closeness, 4) * own,
        "context.answers": np.maximum(before, 0) * answers,
        "context.answers_words": words_before * answers,
        # People tell their news in the first two turns.
        "context.opening": (present[REACH - 1] | present[REACH + 1]) > present[REACH - 2],
        "form.first_person": flags[1] & wording.FIRST_PERSON > 0,
        "form.length": np.log1p(lengths / 15),
        "form.scrap": 2 / (2 + lengths),
        "form.asks": asking[1],
        **_meaning(found, rows, closeness),
        **_words(found, window, all_lengths, present),
        **_speaker(found, rows, turns),
        **overlap.measure(snapshot, found.terms, rows, chosen.lead),
    }
    if len(found.layout.learned):
        values["semantic.fact"] = (meaning.cosines[rows] - found.cosines[rows]) / meaning.spread
        values["keyword.fact"] = found.words.scores[rows] - own
    if np.count_nonzero(turns) < len(turns):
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
    nearby = np.sqrt(strength.dot(_NEAR.take(distance, mode="clip"))) * among_people
    return nearby, np.maximum.reduce(_FAR.take(distance, mode="clip") * strength[:, None])


def _meaning(found: Matched, rows: Array, closeness: Array) -> Values:
    vectors = found.snapshot.vectors(rows).astype(np.float32)
    if found.query.vector is None or not vectors.size:
        return {}
    scales = (np.vecdot(vectors, vectors) + 1e-9) ** -0.5
    # A memory that resembles all the other candidates is close to many queries, and answers few. And what
    # the closer candidates have in common is mostly the query's subject or form, not its answer.
    shares, weighted = scales / (len(rows) + 10), scales * _centred(closeness).astype(np.float32)
    generic, common = (vectors.dot(mix.dot(vectors)) * shares for mix in (scales, weighted))
    return {
        "semantic.closeness": closeness,
        "semantic.generic": _centred(generic) / found.meaning.spread,
        "semantic.common": _centred(common) * 10,
    }


def _centred(values: Array) -> Array:
    found: Array = values - np.add.reduce(values) / len(values)
    return found


def _words(found: Matched, window: Array, lengths: Array, present: Array) -> Values:
    layout, words, matches = found.layout, found.words, found.words.matches
    # The last slot stands for "no such turn", and stays 0 like those of the memories outside every window.
    slots, cells = np.zeros(layout.size + 1, np.int16), window.ravel()
    slots[cells] = np.arange(1, len(cells) + 1, dtype=np.int16)
    slots[-1] = 0
    places = slots[matches.rows]
    held, weights = places.astype(bool).nonzero()[0], words.weights
    table = np.zeros((len(weights), len(cells) + 1), np.float32)
    table[matches.which[held], places[held]] = matches.counts[held]
    counts = table.take(slots[window], axis=1)
    covered = weights.dot(counts[:, REACH] > 0) / words.total
    # A note is its own window. That keeps it level with turns, and among notes alone it adds nothing.
    within = present.astype(np.float32)
    mean_lengths = _WINDOW.dot(lengths * within) / _WINDOW.dot(within)
    wide = weights.dot(bm25.saturate(_WINDOW @ counts, mean_lengths, layout.mean_length))
    worth = min(5 * layout.human_turns / layout.counted, 1) * sqrt(peak(covered))
    values = {"keyword.covered": covered * covered, "keyword.window": wide * (worth / (peak(wide) + 1e-9))}
    if found.titles is not None:
        values["keyword.title"] = found.titles[window[REACH]]
    return values


def _speaker(found: Matched, rows: Array, turns: Array) -> Values:
    snapshot, personal = found.snapshot, found.snapshot.column("personal")[rows]
    assistant = personal < 0
    values: dict[str, Any] = {}
    if found.speakers:
        worth = {one: 1 if one in found.first_speakers else _LATER_NAME for one in found.speakers}
        named = values["speaker.named"] = np.zeros(len(rows))
        speakers = snapshot.column("speaker")[rows]
        for one, share in worth.items():
            named[(speakers == one) & turns] = share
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
