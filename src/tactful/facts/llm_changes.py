"""Asking a language model what new turns do to the facts already known.

It answers with numbers and actions only. So no word of a known fact can pass into what is stored, and a
verdict counts only in views that see both facts.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from tactful import units
from tactful.access.model import NORMAL, SECRET, Caller, Limits
from tactful.engine.core import Engine
from tactful.engine.reader import reading
from tactful.errors import Forbidden
from tactful.facts import model
from tactful.facts.extraction import fact_row
from tactful.facts.record import EXTRACTOR, Fact
from tactful.facts.statements import Statement
from tactful.jobs.tasks import called, in_own_voice, learned
from tactful.llm import LLM
from tactful.storage.rows import Row
from tactful.storage.scans import Depth
from tactful.text import blocks, credentials
from tactful.text.subject_words import subject_words

_MOST_KNOWN, _LATEST_A_TOPIC = 40, 200
_MOST_VERDICTS = 30
_QUOTED_CHARS = 300


# A small model that is held to a schema goes on with a list until it is stopped.
Citations = Annotated[list[int], Field(json_schema_extra={"maxItems": 8})]


class Verdict(BaseModel):
    earlier: int
    later: int | None = None
    action: Literal["confirm", "refine", "replace", "end"]
    turns: Citations


class Verdicts(BaseModel):
    changes: Annotated[list[Verdict], Field(json_schema_extra={"maxItems": _MOST_VERDICTS})]


def known_facts(engine: Engine, turns: Sequence[Row], new: Sequence[Row]) -> list[Row]:
    """The speaker's current facts that those who heard these turns may hear, the most related ones."""
    label, ids = turns[0].label, {row.id for row in turns}
    words = {word for row in turns for word in subject_words(row.text)}
    topics = {row.details["topic"] for row in new}
    limits = Limits(host=True, agents=None if label.agent is None else [label.agent])
    caller = Caller(label.owner or "", label.room, limits, label.project)
    with suppress(Forbidden), reading(engine, caller, "here", None) as reader:  # They may have left the room.
        claims, asker = reader.snapshot(Depth.STANDING).claims, reader.audience.asker
        current = (
            ((topic in topics) + len(words.intersection(claim.fact.words)) + 1 / (2 + nth), claim)
            for of_others in (False, True)
            for topic, verdicts in claims.of(asker, of_others=of_others).items()
            for nth, claim in enumerate(verdicts.current[:_LATEST_A_TOPIC])
            # Whoever joins later hears a normal turn, but not a private fact.
            if claim.label.sensitivity <= (NORMAL if label.room and not label.sensitivity else SECRET - 1)
            and ids.isdisjoint(claim.sources)
        )
        return reader.rows(claim.id for _, claim in sorted(current, reverse=True)[:_MOST_KNOWN])
    return []


def verdicts(
    llm: LLM, transcript: str, turns: Sequence[Row], known: Sequence[Row], new: Sequence[Row], origin: str
) -> Iterator[Row]:
    """A row for each verdict, after a quotation of the turn where no new fact speaks for it."""
    facts = sorted([*known, *new], key=lambda row: (row.at, row.written))
    if len(facts) < 2 and not known:
        return
    lines = (
        f"[{number}] {units.moment(row.at, row.details.get('zone', 0)):%a %Y-%m-%d}"
        f"{' (new)' if row in new else ''} {blocks.one_line(credentials.mask(row.text)[:_QUOTED_CHARS])}"
        for number, row in enumerate(facts, 1)
    )
    who = blocks.one_line(called(next(row for row in reversed(turns) if in_own_voice(row))))
    asked = "\n".join(["Facts:", *lines, "", "Turns:", transcript])
    reply = llm.json(model.prompt("reconcile").format(who=who), asked, Verdicts)
    by_number, own = (
        dict(enumerate(facts, 1)),
        {n: row for n, row in enumerate(turns, 1) if in_own_voice(row)},
    )
    for nth, one in enumerate(reply.changes[:_MOST_VERDICTS]):
        earlier, later = by_number.get(one.earlier), by_number.get(one.later or 0)
        cited = [own[number] for number in one.turns if number in own]
        if not earlier or not cited or later is earlier or (later and later not in new):
            continue
        if one.action == "confirm" and later and Fact.of(later.details).change:
            continue  # A weak model's mistake here would leave the older statement standing alone.
        fact = Fact.of(earlier.details)
        if later is None:
            if one.action not in ("replace", "end") or len(cited[-1].text) > _QUOTED_CHARS:
                continue
            said = Statement(
                cited[-1].text, "family" if fact.handles else fact.matter or "things", 0.7, past=True
            )
            yield (later := fact_row([cited[-1]], said, origin=origin))
        # Where the earlier fact is about someone else, so is the verdict; but it must not keep their name.
        verdict = (one.action, earlier.id, later.id)
        record = Fact(EXTRACTOR, fact.matter, handles=("*",) if fact.handles else (), verdict=verdict)
        sources = list({row.id: row for row in (*cited, *turns)}.values())
        details = {"key": f"verdict:{earlier.id}", "value": one.action, "folds": "verdict", "cited": 1}
        yield learned(sources, "fact", later.text, 60 + nth, fact=record.stored(), origin=origin, **details)
