"""The job that learns facts with no language model: one row for each statement of a turn or a note."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from itertools import takewhile
from typing import Any

import numpy as np

from tactful import units
from tactful.engine.change import Change
from tactful.engine.core import Engine
from tactful.errors import Unavailable
from tactful.facts import conversation, record, relearning, retractions
from tactful.facts.classifier import Classifier
from tactful.facts.hints import hinted, only_hint
from tactful.facts.labels import MATTERS
from tactful.facts.record import EXTRACTOR, HANDLE, ORIGIN, Fact
from tactful.facts.statements import Statement, sentences, statements
from tactful.jobs.tasks import Counts, Outcome, Task, in_own_voice, learned, still_founded, teaches
from tactful.storage import accounts, memories
from tactful.storage.rows import Row
from tactful.text import people, voice
from tactful.text.subject_words import subject_words

_UNDATED_PLAN = timedelta(days=30) // units.MICROSECOND
_ANTECEDENT_WITHIN = 6
_REFERABLE, _FORGETTABLE = 40, 3000
"""How many rows of its home a turn can point back over, to correct them and to have them forgotten."""
_OF_A_LIFE = ("name", "home", "work", "study", "other")


class _Batch:
    """Reads the rows of one batch, before any lock is taken."""

    def __init__(self, engine: Engine, rows: Sequence[Row]) -> None:
        self._engine, self._classify = engine, Classifier(engine.embedder)
        self._frames = conversation.Frames(self._classify)
        self._classify.prepare(sentence for row in rows for sentence in sentences(row.text))
        self._said = {row.id: self._statements(row) for row in rows}
        self._kept = {row.id: self._with_hint(row) for row in rows}
        requests = {row.id: one for row in rows if (one := retractions.request(row, self._classify))}
        disowning = {row.id for row in rows if any(map(self._frames.disowns, sentences(row.text)[:1]))}
        heeded = (row for row in rows if self._kept[row.id] or row.id in requests or row.id in disowning)
        with engine.space.read() as (tx, _):
            self._histories = conversation.histories(tx, (row for row in heeded if row.label.kind == "turn"))
            named = {
                row.id: conversation.across_sessions(tx, row, _FORGETTABLE)
                for row in rows
                if row.id in requests
            }
            self._referable = self._histories | {
                row.id: conversation.across_sessions(tx, row, _REFERABLE)
                for row in rows
                if self._histories.get(row.id) == [] and any(one.elliptical for one in self._said[row.id])
            }
        self.retracted: list[int] = []
        self.antecedents: list[Row] = []
        self.borrowed: set[int] = set()
        for row in rows:
            history = self._histories.get(row.id, [])
            if row.id in requests:
                at = row.local_time(engine.settings.timezone)
                found = retractions.referred(
                    row, at, requests[row.id], history, named[row.id], self._classify
                )
                self.retracted += [one.id for one in found]
            elif row.id in disowning:
                self.borrowed.update(
                    [one.id for one in history[:2] if conversation.same_speaker(one, row)][:1]
                )
            if history and self._kept[row.id] and self._frames.is_borrowed(row, history):
                self.borrowed.add(row.id)

    def _statements(self, row: Row) -> list[Statement]:
        return statements(row.text, row.local_time(self._engine.settings.timezone), self._classify)

    def _with_hint(self, row: Row) -> list[Statement]:
        """Where the first extractor's facts were forgotten, a hint could be the very sentence."""
        said = self._said[row.id]
        return said if "forgotten" in row.details else hinted(row.text, said, self._classify)

    def facts(self, row: Row) -> Iterator[Row]:
        if row.id in self.borrowed or row.id in self.retracted:
            return
        found = [fact for one in self._kept[row.id] if (fact := self._fact(row, one))]
        found += (
            _handle(row, one, handle) for one in sentences(row.text) if (handle := people.find_handle(one))
        )
        found = [one for one in {fact.text: fact for fact in found}.values() if not _is_key_of(row, one)]
        # A note that was said again states the same at a later time.
        again = [
            replace(one, id=units.new_id(), at=row.details["again"], details=one.details.copy())
            for one in found
            if "again" in row.details
        ]
        for nth, fact in enumerate((*found, *again)):
            fact.written += nth
            yield fact

    def _fact(self, row: Row, said: Statement) -> Row | None:
        sources, refers = [row], 0
        if (said.by_pronoun or said.elliptical) and (earlier := self._antecedent(row, said)):
            source, other = earlier
            self.antecedents.append(source)
            if said.by_pronoun:
                sources, said = [row, source], replace(said, about=other.about, by_pronoun=False)
            elif said.shift:
                refers = source.id * (other.matter == "plans" and self._follows_directly(row, source))
            else:
                refers = source.id
                ends = said.ends and self._follows_directly(row, source)
                said = replace(
                    said, matter=other.matter, about=other.about, harmless=False, slot=None, ends=ends
                )
        elif said.elliptical and said.matter in ("background", "things"):
            said = replace(said, tentative=True)  # It says nothing by itself.
        if said.by_pronoun:
            if not said.hint:
                return None
            said = only_hint(said.text, said.matter, said.hint)
        if said.about and said.about.called.casefold() in own_names(row):
            said = replace(said, about=None)
        return fact_row(sources, said, refers=refers, origin=ORIGIN, cited=1 if len(sources) > 1 else None)

    def _antecedent(self, row: Row, said: Statement) -> tuple[Row, Statement] | None:
        """The speaker's last statement, if the same people heard it."""
        history = self._referable.get(row.id, [])
        own = [one for one in history if conversation.same_speaker(one, row)]
        for earlier in own[:_ANTECEDENT_WITHIN]:
            if earlier.label != row.label or earlier.label.grants or not teaches(earlier, units.now()):
                return None
            for other in reversed(self._said.get(earlier.id) or self._statements(earlier)):
                if other.about or not said.by_pronoun:
                    return earlier, other
        return None

    def _follows_directly(self, row: Row, earlier: Row) -> bool:
        """Nothing between the two gave "turns out I'm not" another thing to deny."""
        for between in takewhile(lambda one: one.id != earlier.id, self._referable[row.id]):
            if between.by_assistant and not between.text.rstrip().endswith(("?", "？")):
                continue
            if between.by_assistant or self._classify(between.text).acts["idle"] < 0.5:
                return False
        return True


def own_names(row: Row) -> set[str]:
    """How a note that a model wrote speaks of its owner."""
    names = ("user", "用户", row.label.owner, row.details.get("display_name"))
    return {name.casefold() for name in names if name}


def _is_key_of(note: Row, fact: Row) -> bool:
    return fact.details["key"] == note.details.get("key")


def fact_row(sources: Sequence[Row], said: Statement, *, refers: int = 0, **details: Any) -> Row:
    """The row for a statement of the first source, still without its analysis and its sketch."""
    source, (topic, kind), shift = sources[0], MATTERS[said.matter], said.shift
    words = subject_words(shift.rest if shift else said.text)
    if said.about:  # All that is said of one person names them, whatever it is on.
        words = [word for word in words if word not in subject_words(said.about.called)]
    marks = (said.change, said.ends, said.past, said.delicate, said.tentative, _is_of_family(said))
    handles = tuple(said.about.handles) if said.about else ()
    fact = Fact(
        EXTRACTOR,
        said.matter,
        said.near,
        handles,
        *marks,
        voice.has("lists", said.text),
        tuple(words),
        said.hint,
        refers=refers,
        shift=shift and shift.days,
        further=bool(shift and shift.is_further),
    )
    # What is only tentative must not count as a repeat of the same words, once they were believed.
    key, value, valence = said.slot or (record.unkeyed("maybe " * said.tentative + said.text), "said", 0.0)
    details = {"key": key, "value": value, "valence": valence, "confidence": said.confidence} | details
    if said.matter == "plans" and not said.past:
        details["until"] = units.micros(said.due.end) if said.due else source.at + _UNDATED_PLAN
        details["due"] = said.due and units.micros(said.due.start)
        if said.due and words and not said.slot and not said.change and not said.about:
            # The same plan on another day has moved.
            details |= {"key": record.unkeyed(str(sorted(words))), "value": str(said.due.start.date())}
    row = learned(
        sources,
        "fact" if said.about or (kind == "intention" and (said.ends or said.past)) else kind,
        said.text,
        0,
        fact=fact.stored(),
        topic=topic,
        about=said.about and said.about.called,
        display_name=source.details.get("display_name"),
        folds=None if source.label.kind == "turn" else "note",
        **details,
    )
    row.label = row.label._replace(harmless=said.harmless)
    return row


def _is_of_family(said: Statement) -> bool:
    """A relative's tastes or health could be taken for the speaker's, and someone with a name has a card."""
    if not said.about or said.about.circle not in ("family", "partner"):
        return False
    topic = MATTERS[said.matter][0]
    return topic == "family" or said.matter == "name" or (not said.about.name and topic in _OF_A_LIFE)


def _handle(row: Row, sentence: str, handle: str) -> Row:
    return fact_row(
        [row], Statement(sentence, "things", 0.8), origin=ORIGIN, key=HANDLE + handle, value="own"
    )


def embed_facts(engine: Engine, rows: Sequence[Row]) -> None:
    """Give them their analysis, their vectors and, from those, their sketches. No fact is a secret."""
    if not rows:
        return
    engine.embedder.prepare(rows)
    if engine.embedder.encoder.remote:
        with suppress(Unavailable):
            engine.embedder.embed(rows)
    calibration, size = engine.embedder.calibration(), engine.embedder.dimension
    for row in rows:
        if row.vector and size and "fact" in row.details:
            centred = calibration.centred(np.frombuffer(row.vector, np.int8)[:size])
            row.details["fact"] = row.details["fact"] | {"sketch": record.sketch(centred)}


def _prepare(engine: Engine, rows: list[Row], _: Callable[[], None]) -> Outcome:
    now = units.now()
    rows = [row for row in rows if teaches(row, now) and in_own_voice(row) and row.label.kind != "knowledge"]
    if not rows:
        return Outcome()
    batch = _Batch(engine, rows)
    new = [fact for row in rows for fact in batch.facts(row)]
    embed_facts(engine, new)
    stored: list[Row] = []

    def commit(change: Change) -> Counts:
        archived = retractions.archive(change, batch.retracted) if batch.retracted else 0
        _disown(change, batch.borrowed)
        by_source: defaultdict[int, list[Row]] = defaultdict(list)
        for fact in still_founded(change, new, [*rows, *batch.antecedents]):
            by_source[fact.details["sources"][0]].append(fact)
        added, stored[:] = relearning.store(
            change, [row for row in rows if row.id not in batch.borrowed], by_source
        )
        held = memories.learned_from(change.tx, by_source)
        accounts.note_handles(
            change.tx, [row.id for row in held if row.details.get("key", "").startswith(HANDLE)]
        )
        return Counts(facts=added, archived=archived)

    return Outcome(commit=commit if new or batch.retracted or batch.borrowed else None, rows=stored)


def _disown(change: Change, ids: set[int]) -> None:
    """Withdraw what was learned from turns that have turned out not to be their speaker's own word."""
    held = memories.learned_from(change.tx, ids) if ids else []
    change.remove([row for row in held if row.details.get("origin") == ORIGIN and row.version == 1])


FACTS = Task("facts", _prepare, version=EXTRACTOR)
