"""What follows when a person edits or forgets something that was learned."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, cast

import msgspec

from tactful import units
from tactful.access.model import SECRET
from tactful.access.rule import Audience
from tactful.engine.embedder import analyse_rows
from tactful.engine.reader import visible_now
from tactful.errors import InvalidInput
from tactful.facts.plans import due, new_day
from tactful.facts.record import EXTRACTOR, Fact, unkeyed
from tactful.storage import memories, threads
from tactful.storage.rows import Details, Row
from tactful.text.dates_shifts import find_shift
from tactful.text.sentences import sentences
from tactful.text.slots import find_slot
from tactful.text.subject_words import subject_words

if TYPE_CHECKING:
    from tactful.engine.change import Change

Fate = Literal["removed", "reworded", "relabelled"]
"""What became of a source. `relabelled` is any change but to its words, such as to its audience or life."""


SESSION = "model:session"
"""The origin of what a language model learns from a whole stretch of conversation."""
UNQUOTED = (SESSION, "merge")
"""The origins of what quotes no sentence, so that forgetting it leaves a mark on its sources."""

_GAP = "…"


def survives(change: Change, learned: Row, changed: Sequence[Row], fate: Fate) -> bool:
    """Whether a learned row stays, as it is adjusted here, when these sources meet that fate.

    What a person has edited cannot be learned again, so it narrows with its sources. Once they are gone or
    reworded, what the person put in their own words stands as a note.
    """
    sources = [row for row in changed if row.id in learned.details["sources"]]
    if learned.version == 1 or any(row.label.home != learned.label.home for row in sources):
        return False
    every = (learned, *sources)
    level = max(row.label.sensitivity for row in every)
    if fate != "relabelled" or level == SECRET:
        if all(one["text"] == learned.text for one in memories.revisions(change.tx, learned.id)):
            return False
        memories.detach(change.tx, learned)
        learned.version, learned.details = 1, _as_note(learned.details, withheld=level == SECRET)
    learned.label = learned.label._replace(sensitivity=level)
    learned.expires = min((row.expires for row in every if row.expires is not None), default=None)
    return True


def _as_note(details: Details, *, withheld: bool) -> Details:
    kept = {name: value for name, value in details.items() if name not in ("sources", "cited", "origin")}
    return cast(Details, kept | {"withheld": True} if withheld else kept)


def is_forgotten(source: Row, what: str) -> bool:
    return "forgotten" in source.details and _mark(source, what) in source.details["forgotten"]


def _mark(source: Row, what: str) -> str:
    """Names one thing learned from a source as it is now worded. New words may teach it again."""
    text = source.details.get("whole", source.text)
    return hashlib.blake2b(f"{what}\0{text}".encode(), digest_size=6).hexdigest()


def keep_forgotten(change: Change, rows: Iterable[Row]) -> None:
    """See that learned rows which are deleted or corrected do not come back. Their homes are locked."""
    learned = [row for row in rows if "sources" in row.details]
    if not learned:
        return
    sources = memories.fetch(change.tx, {id for row in learned for id in row.details["sources"]})
    said, marked = [], {}
    for row in learned:
        origin, cited = row.details.get("origin", ""), row.details["sources"][: row.details.get("cited")]
        for source in (sources[id] for id in cited if id in sources):
            if origin in UNQUOTED:
                if not is_forgotten(source, origin):
                    marked[source.id] = source
                    source.details.setdefault("forgotten", []).append(_mark(source, origin))
            elif "corrected" not in row.details:
                said += [(source.id, sentence) for sentence in _stated_in(source, row)]
    change.save(list(marked.values()))
    hide(change, said, spare={row.id for row in learned})


def _stated_in(source: Row, fact: Row) -> list[str]:
    """The words that a fact quotes or, for a paraphrase, the sentences nearest to it."""
    if fact.text in source.text:
        return [fact.text]
    wanted = set(subject_words(fact.text))
    shared = {one: len(wanted.intersection(subject_words(one))) for one in sentences(source.text)}
    if "whole" in source.details and not any(shared.values()):
        return []  # They are hidden already.
    return [one for one, count in shared.items() if count == max(shared.values())]


def hide(
    change: Change,
    said: Iterable[tuple[int, str]],
    settled: Collection[int] = (),
    spare: Collection[int] = (),
) -> list[Row]:
    """Take sentences, each given with its turn's id, out of all that is searched or put in a prompt.

    So go the sentences in which a reply repeats them, and whatever else was learned from either. The turns
    keep their whole text for `get` and `list`. Those `settled` no longer need their marks.
    """
    by_turn: defaultdict[int, list[str]] = defaultdict(list)
    for id, sentence in said:
        by_turn[id].append(sentence)
    turns = memories.fetch(change.tx, by_turn) if by_turn else {}
    for turn in list(turns.values()):
        words = {one for sentence in by_turn[turn.id] for one in subject_words(sentence)}
        for reply in threads.replies_to(change.tx, [turn]):
            if echoes := [one for one in sentences(reply.text) if words.intersection(subject_words(one))]:
                turns.setdefault(reply.id, reply)
                by_turn[reply.id] += echoes
    rows = list(turns.values())
    for row in rows:
        _cut(row, by_turn[row.id])
        if row.id in settled:
            row.details.pop("forgotten", None)
    analyse_rows(rows)
    change.save(rows)
    words = {one for some in by_turn.values() for sentence in some for one in subject_words(sentence)}
    others = [one for one in memories.learned_from(change.tx, turns) if one.id not in spare] if rows else []
    change.remove([one for one in others if one.version == 1 and _repeats(one, turns, words)])
    return rows


def _cut(row: Row, said: Iterable[str]) -> None:
    row.details.setdefault("whole", row.text)
    for sentence in said:
        row.text = row.text.replace(sentence, _GAP)
    if not any(map(str.isalnum, row.text)):
        row.text, row.details["silent"], row.vector = _GAP, True, b""


def _repeats(learned: Row, cut: Mapping[int, Row], words: set[int]) -> bool:
    """Whether a learned row holds something of what was cut from its sources."""
    source = cut.get(learned.details["sources"][0])
    if source and learned.text in source.details["whole"]:
        return learned.text not in source.text
    return learned.details.get("origin") == SESSION or not words.isdisjoint(subject_words(learned.text))


def drop_repeats(change: Change, audience: Audience, ids: list[int]) -> None:
    """A fact that is corrected or forgotten takes its repeats with it, or one would take its place."""
    if ids:
        locked = change.lock_rows(memories.fetch(change.tx, ids).values())
        rows = visible_now(change.tx, audience, locked.values())
        theirs = [row for row in rows if row.label.owner in audience.asker or row.label.owner is None]
        keep_forgotten(change, theirs)
        change.remove(theirs)


def reworded(learned: Row) -> dict[str, Any]:
    """The details that a learned row's new words call for."""
    found: dict[str, Any] = {"corrected": True}
    fact, key = Fact.of(learned.details), learned.details.get("key", "")
    said = units.moment(learned.at, learned.details.get("zone", 0))
    shift = find_shift(learned.text) if fact.shift else None
    period = new_day(shift, said) if shift else due(learned.text, said, has_moved=fact.change)
    if fact.matter:
        words = tuple(subject_words(shift.rest if shift else learned.text))
        days = shift.days if shift and not period else None
        found["fact"] = msgspec.structs.replace(
            fact, extractor=EXTRACTOR, words=words, sketch="", tentative=False, shift=days
        ).stored()
    if fact.matter and not fact.handles and (slot := find_slot(learned.text, fact.matter)):
        found |= {"key": slot.key, "value": slot.value}
    elif ":" in key:  # Such a key quotes the old words.
        found |= {"key": unkeyed(learned.text), "value": "said"}
    if "until" in learned.details and period:
        found |= {"due": units.micros(period.start), "until": units.micros(period.end)}
    return found


def require_within_sources(change: Change, row: Row) -> None:
    for source in memories.fetch(change.tx, row.details.get("sources", ())).values():
        outlives = (row.expires or units.FOREVER) > (source.expires or units.FOREVER)
        if outlives or row.label.sensitivity < source.label.sensitivity:
            raise InvalidInput(
                "A learned memory cannot be less sensitive than its sources, nor outlive them. "
                "Change those, or remember it as a note."
            )


def unmerge(change: Change, row: Row) -> None:
    """A note that is edited or shared stands by itself again."""
    if row.digest is not None:
        learned = memories.learned_from(change.tx, [row.id])
        change.remove([mark for mark in learned if mark.details.get("folds") == "duplicate"])
