"""Learning with a language model.

Every turn of a prompt can shape the output, so a prompt holds one audience only, and all its turns become
the sources of whatever is learned from it. The model chooses words and citations, and nothing else.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from tactful import units
from tactful.engine.change import Change
from tactful.engine.core import Engine
from tactful.engine.notes import value_of
from tactful.facts import corrections, model
from tactful.inputs import MAX_NAME, clean
from tactful.jobs.tasks import (
    Counts,
    Outcome,
    Task,
    called,
    in_own_voice,
    learned,
    membership_changes,
    still_founded,
    teaches,
)
from tactful.llm import LLM
from tactful.records import Kind
from tactful.storage import memories
from tactful.storage.rows import Row
from tactful.text import blocks, credentials
from tactful.text.cues import has_chinese
from tactful.text.gist import gist
from tactful.text.statements_values import normalised

_PERSONAL, _SESSION = "model", "model:session"
_TURN_CHARS = 1_500
_PROMPT_BYTES = 6_000
_WORTH_A_SUMMARY = 4
_MOST_ITEMS = 30
_LONGEST = 2_000
_CONFIDENCE = 0.7
_SLOTS = (
    "name",
    "age",
    "location",
    "employer",
    "occupation",
    "timezone",
    "diet",
    "likes",
    "allergy",
    "style",
)
_COUNTED_AS = {"summary": "summaries", "procedural": "experiences"}


class Statement(BaseModel):
    kind: Literal["profile", "fact", "preference", "intention"]
    text: str
    key: str | None = None
    value: str | None = None
    due: str | None = None
    turns: list[int]


class Statements(BaseModel):
    memories: list[Statement]


class Recap(BaseModel):
    summary: str | None
    turns: list[int]


class Fact(BaseModel):
    text: str
    turns: list[int]


class Experience(BaseModel):
    task: str
    solution: str
    limits: str = ""
    turns: list[int]


class Work(BaseModel):
    facts: list[Fact]
    experiences: list[Experience]
    summary: str | None = None
    turns: list[int] = []


class _Item(NamedTuple):
    kind: Kind
    text: str
    turns: list[int]
    details: dict[str, Any]


def _prepare(engine: Engine, rows: list[Row], lease: Callable[[], None]) -> Outcome:
    now = units.now()
    turns = sorted((r for r in rows if r.label.kind == "turn" and teaches(r, now)), key=lambda row: row.stamp)
    if not turns:
        return Outcome()
    with engine.space.read() as (tx, _):
        edges = membership_changes(tx, turns[0].label.home)
        earlier = memories.learned_from(tx, [row.id for row in turns])
    done = {(id, row.details.get("origin")) for row in earlier for id in row.details["sources"]}
    llm, new = model.configured(engine.settings), list[Row]()
    for origin, group in _groups(turns, edges):
        fresh = [r for r in group if (r.id, origin) not in done and not corrections.is_forgotten(r, origin)]
        for planned in _prompts(fresh):
            if origin == _PERSONAL and not any(map(in_own_voice, planned)):
                continue
            lease()
            if told := _unchanged(engine, planned):
                items = _about_person(llm, told) if origin == _PERSONAL else _about_session(llm, told)
                new += _rows(told, list(items)[:_MOST_ITEMS], origin)
    engine.embedder.prepare(new)
    outcome = Outcome()

    def commit(change: Change) -> Counts:
        outcome.rows = still_founded(change, _new_to_rules(change, new), turns)
        change.add(outcome.rows)
        _ask_again(change, new, turns)
        return Counts(_COUNTED_AS.get(row.label.kind, "facts") for row in outcome.rows)

    outcome.commit = commit if new else None
    return outcome


MODEL = Task("model", _prepare, batch=32, slow=True)


def _groups(turns: Sequence[Row], edges: list[int]) -> Iterator[tuple[str, list[Row]]]:
    """Each session's turns by audience. What is learned of a person comes from their own, so they own it."""
    sessions: defaultdict[Hashable, list[Row]] = defaultdict(list)
    for row in turns:
        audience = (
            row.label.sensitivity,
            row.label.was_open,
            row.label.agent,
            # Output lasts no longer than any turn of its prompt.
            row.expires and (row.expires - row.written).bit_length(),
            bisect_right(edges, row.stamp),
        )
        sessions[audience, row.details.get("session"), row.details.get("scene")].append(row)
    for session in sessions.values():
        working = session[0].details.get("scene") == "working"
        if not working:
            for owner in dict.fromkeys(row.label.owner for row in session if row.label.owner):
                yield _PERSONAL, [row for row in session if row.label.owner == owner]
        if working or len(session) >= _WORTH_A_SUMMARY:
            yield _SESSION, session


def _prompts(turns: list[Row]) -> Iterator[list[Row]]:
    held, size = list[Row](), 0
    for row in turns:
        cost = len(row.text[:_TURN_CHARS].encode())
        if held and size + cost > _PROMPT_BYTES:
            yield held
            held, size = [], 0
        held, size = [*held, row], size + cost
    if held:
        yield held


def _unchanged(engine: Engine, turns: list[Row]) -> list[Row]:
    """An earlier prompt may have taken minutes, in which a turn was forgotten or made secret."""
    with engine.space.read() as (tx, _):
        current = memories.fetch(tx, [row.id for row in turns])
    return [row for row in turns if row.id in current and current[row.id].revised == row.revised]


def _transcript(turns: Sequence[Row]) -> str:
    def line(number: int, row: Row) -> str:
        who = "assistant" if row.details.get("role") == "assistant" else called(row)
        said = credentials.mask(row.text)[:_TURN_CHARS]
        return blocks.one_line(f"[{number}] {_said_at(row):%a %Y-%m-%d} {who}: {said}")

    return "\n".join(line(number, row) for number, row in enumerate(turns, 1))


def _said_at(row: Row) -> datetime:
    return units.moment(row.at, row.details.get("zone", 0))


def _about_person(llm: LLM, turns: Sequence[Row]) -> Iterator[_Item]:
    own = {number: row for number, row in enumerate(turns, 1) if in_own_voice(row)}
    if not own:
        return
    system = model.prompt("personal").format(who=blocks.one_line(called(own[max(own)])))
    for one in llm.json(system, _transcript(turns), Statements).memories:
        if cited := [number for number in one.turns if number in own]:
            key, value = (
                normalised(clean(part or "").casefold())[:MAX_NAME] for part in (one.key, one.value)
            )
            if not value or key.partition(":")[0] not in _SLOTS or key in ("likes", "allergy", "style"):
                key, value = f"said:{value_of(gist(clean(one.text)))}", "said"
            dates = _period(one.due, _said_at(own[cited[-1]])) if one.kind == "intention" else {}
            yield _Item(one.kind, one.text, cited, {"key": key, "value": value, **dates})


def _period(due: str | None, said: datetime) -> dict[str, int]:
    """A plan with no date counts as upcoming for a month."""
    try:
        start = datetime.combine(date.fromisoformat(due or ""), time.min, said.tzinfo)
        if 1900 < start.year < 9000:
            return {"due": units.micros(start), "until": units.micros(start + timedelta(days=1))}
    except ValueError:
        pass
    return {"until": units.micros(said + timedelta(days=30))}


def _about_session(llm: LLM, turns: Sequence[Row]) -> Iterator[_Item]:
    recap: Recap | Work
    if turns[0].details.get("scene") != "working":
        recap = llm.json(model.prompt("chat"), _transcript(turns), Recap)
    else:
        recap = llm.json(model.prompt("working"), _transcript(turns), Work)
        yield from (_Item("fact", fact.text, fact.turns, {}) for fact in recap.facts)
        for one in recap.experiences:
            parts = {name: clean(getattr(one, name)).strip() for name in ("task", "solution", "limits")}
            names = ("任务", "做法", "局限") if has_chinese(one.solution) else ("Task", "Solution", "Limits")
            text = "\n".join(
                f"{name}: {part}" for name, part in zip(names, parts.values(), strict=True) if part
            )
            if parts["task"] and parts["solution"]:
                yield _Item("procedural", text, one.turns, {"metadata": parts})
    yield _Item("summary", recap.summary or "", recap.turns, {})


def _rows(turns: Sequence[Row], items: Sequence[_Item], origin: str) -> Iterator[Row]:
    """An item is dropped unless it cites a turn of its prompt, fits, and holds nothing like a credential."""
    seen = set()
    for nth, item in enumerate(items):
        cited = [turns[number - 1] for number in dict.fromkeys(item.turns) if 1 <= number <= len(turns)]
        text = blocks.strip_blocks(clean(item.text)).strip()
        slot = item.details.get("key", text)
        said = f"{text}\n{item.details.get('key', '')} {item.details.get('value', '')}"
        if cited and 0 < len(text) <= _LONGEST and slot not in seen and not credentials.has_credential(said):
            seen.add(slot)
            sources = list({row.id: row for row in (*cited, *turns)}.values())
            details = {"cited": len(cited), "origin": origin, "confidence": _CONFIDENCE, **item.details}
            yield learned(sources, item.kind, text, _MOST_ITEMS + nth, **details)


def _new_to_rules(change: Change, rows: list[Row]) -> list[Row]:
    """What a rule learned from the same turn, or someone then forgot, is not said again in other words."""
    ids = {id for row in rows for id in row.details["sources"]}
    sources = memories.fetch(change.tx, ids)
    known = {
        (row.details["sources"][0], row.details.get("key")) for row in memories.learned_from(change.tx, ids)
    }

    def is_new(row: Row) -> bool:
        key, cited = row.details.get("key"), row.details["sources"][: row.details["cited"]]
        return key is None or not any(
            (id, key) in known or (id in sources and corrections.is_forgotten(sources[id], key))
            for id in cited
        )

    return list(filter(is_new, rows))


def _ask_again(change: Change, drafted: list[Row], turns: list[Row]) -> None:
    """A turn that changed under a prompt voids its output, so the other turns go back in the queue."""
    voided = {row.id for row in drafted} - {row.id for row in still_founded(change, drafted, turns)}
    ids = {id for row in drafted if row.id in voided for id in row.details["sources"]}
    others = [row for row in memories.fetch(change.tx, ids).values() if row.label.home in change.homes]
    for row in others:
        row.revised = change.tick(row.label.home)
    change.save(others)
