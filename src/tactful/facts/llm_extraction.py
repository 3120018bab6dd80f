"""Learning with a language model.

Every turn of a prompt can shape the output, so a prompt holds one audience only, and all its turns become
the sources of whatever is learned from it. The model chooses words and citations, and nothing else.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, Field

from tactful import units
from tactful.engine.change import Change
from tactful.engine.core import Engine
from tactful.facts import corrections, llm_changes, model
from tactful.facts.corrections import SESSION
from tactful.facts.extraction import embed_facts, fact_row, own_names
from tactful.facts.labels import Matter, matter_of_key
from tactful.facts.llm_changes import Citations
from tactful.facts.record import ORIGIN, Fact
from tactful.facts.statements import Statement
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
from tactful.text import blocks, credentials, people
from tactful.text.cues import has_chinese
from tactful.text.dates import Period
from tactful.text.slots import Slot, normalised

_PERSONAL = "model"
_TURN_CHARS = 1_500
_PROMPT_BYTES = 6_000
_WORTH_A_SUMMARY = 4
_MOST_ITEMS = 30
_LONGEST = 2_000
_CONFIDENCE = 0.7
_NAME_WORDS = 3
_SLOTS = ("name", "age", "location", "employer", "occupation", "timezone")
_COUNTED_AS = {"summary": "summaries", "procedural": "experiences"}


class Memory(BaseModel):
    text: str
    matter: Matter
    about: str | None = None
    key: str | None = None
    value: str | None = None
    due: str | None = None
    over: bool = False
    turns: Citations


class Memories(BaseModel):
    memories: Annotated[list[Memory], Field(json_schema_extra={"maxItems": _MOST_ITEMS})]


class Recap(BaseModel):
    summary: str | None
    turns: Citations


class Finding(BaseModel):
    text: str
    turns: Citations


class Experience(BaseModel):
    task: str
    solution: str
    limits: str = ""
    turns: Citations


class Work(BaseModel):
    facts: list[Finding]
    experiences: list[Experience]
    summary: str | None = None
    turns: Citations = []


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
            if not (told := _unchanged(engine, planned)):
                continue
            if origin == SESSION:
                new += _rows(told, list(_about_session(llm, told))[:_MOST_ITEMS])
            else:
                new += _about_person(engine, llm, told, lease)
    embed_facts(engine, new)
    outcome = Outcome()

    def commit(change: Change) -> Counts:
        outcome.rows = _with_their_facts(change, still_founded(change, new, turns))
        change.add(outcome.rows)
        _ask_again(change, [row for row in new if not row.changed])
        return Counts(
            _COUNTED_AS.get(row.label.kind, "facts") for row in outcome.rows if "folds" not in row.details
        )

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
            row.label.project,
            row.label.imported,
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
            yield SESSION, session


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


def _about_person(engine: Engine, llm: LLM, turns: Sequence[Row], lease: Callable[[], None]) -> list[Row]:
    """New facts, and verdicts on the known ones. What the classifier has quoted is not said again."""
    own = {number: row for number, row in enumerate(turns, 1) if in_own_voice(row)}
    if not own:
        return []
    system = model.prompt("personal").format(who=blocks.one_line(called(own[max(own)])))
    found = llm.json(system, _transcript(turns), Memories).memories[:_MOST_ITEMS]
    with engine.space.read() as (tx, _):
        held = memories.learned_from(tx, [row.id for row in turns])
    quoted = [row for row in held if "topic" in row.details and row.details.get("origin") == ORIGIN]
    quoted = [row for row in quoted if not Fact.of(row.details).tentative]
    new: dict[str, Row] = {}
    for nth, one in enumerate(found):
        cited = [own[number] for number in dict.fromkeys(one.turns) if number in own]
        if cited and (row := _fact(one, cited, turns)) and not any(_covers(quote, row) for quote in quoted):
            row.written += _MOST_ITEMS + nth
            new.setdefault(row.details["key"], row)
    facts = [*quoted, *new.values()]
    known = llm_changes.known_facts(engine, turns, facts)
    lease()
    judged = list(llm_changes.verdicts(llm, _transcript(turns), turns, known, facts, _PERSONAL))
    verdicts = [verdict for row in judged if (verdict := Fact.of(row.details).verdict)]
    own_ids = {row.id for row in facts}
    needless = {later for action, earlier, later in verdicts if action == "confirm" and earlier in own_ids}
    needless -= {later for action, _, later in verdicts if action != "confirm"}
    return [*(row for row in new.values() if row.id not in needless), *judged]


def _fact(one: Memory, cited: Sequence[Row], turns: Sequence[Row]) -> Row | None:
    if not (text := _fit(one.text, one.key, one.value, one.about)):
        return None
    key, value, about = (clean(part or "").strip()[:MAX_NAME] for part in (one.key, one.value, one.about))
    if about.casefold() in own_names(cited[-1]):
        about = ""
    elif about and not (people.relation_of(about) or _is_named(about, turns)):
        return None
    relation, is_keyed = people.relation_of(about), value and not about and key.casefold() in _SLOTS
    said = Statement(
        text,
        (is_keyed and matter_of_key(key.casefold())) or one.matter,
        _CONFIDENCE,
        about=people.Person(about, None if relation else about, relation) if about else None,
        slot=Slot(key.casefold(), normalised(value.casefold())) if is_keyed and not one.over else None,
        due=None if one.over else _day(one.due, _said_at(cited[-1])),
        ends=one.over,
    )
    sources = list({row.id: row for row in (*cited, *turns)}.values())
    return fact_row(sources, said, origin=_PERSONAL, cited=len(cited))


def _is_named(name: str, turns: Sequence[Row]) -> bool:
    return len(name.split()) <= _NAME_WORDS and any(name.casefold() in row.text.casefold() for row in turns)


def _covers(quote: Row, fact: Row) -> bool:
    """A quotation that names nothing, such as "turns out I'm not", is worth saying again in full."""
    is_cited = quote.details["sources"][0] in fact.details["sources"][: fact.details["cited"]]
    ours, theirs = Fact.of(quote.details), Fact.of(fact.details)
    shared = len(set(ours.words).intersection(theirs.words))
    return is_cited and shared >= (1 if quote.details["topic"] == fact.details["topic"] else 2)


def _fit(text: str, *beside: str | None) -> str | None:
    """The text as it may be stored, unless it is too long or holds anything like a credential."""
    text = blocks.strip_blocks(clean(text)).strip()
    whole = f"{text}\n{' '.join(filter(None, beside))}"
    return text if 0 < len(text) <= _LONGEST and not credentials.has_credential(whole) else None


def _day(due: str | None, said: datetime) -> Period | None:
    try:
        start = datetime.combine(date.fromisoformat(due or ""), time.min, said.tzinfo)
    except ValueError:
        return None
    return Period(start, start + timedelta(days=1), (0, 0), False) if 1900 < start.year < 9000 else None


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


def _rows(turns: Sequence[Row], items: Sequence[_Item]) -> Iterator[Row]:
    """An item is dropped unless it cites a turn of its prompt."""
    for nth, item in enumerate({one.text: one for one in items}.values()):
        cited = [turns[number - 1] for number in dict.fromkeys(item.turns) if 1 <= number <= len(turns)]
        if cited and (text := _fit(item.text)):
            sources = list({row.id: row for row in (*cited, *turns)}.values())
            details = {"cited": len(cited), "origin": SESSION, "confidence": _CONFIDENCE, **item.details}
            yield learned(sources, item.kind, text, _MOST_ITEMS + nth, **details)


def _with_their_facts(change: Change, rows: list[Row]) -> list[Row]:
    """The rows, without verdicts whose later fact is gone. The others are tied to theirs, and go with it."""
    later = {row.id: fact.verdict[2] for row in rows if (fact := Fact.of(row.details)).verdict}
    present = {row.id for row in rows} | memories.fetch(change.tx, later.values()).keys()
    kept = [row for row in rows if later.get(row.id, row.id) in present]
    for row in (row for row in kept if row.id in later):
        row.details["sources"] = [*row.details["sources"], later[row.id]]
    return kept


def _ask_again(change: Change, voided: list[Row]) -> None:
    """A turn that changed under a prompt voids its output, so the other turns go back in the queue."""
    ids = {id for row in voided for id in row.details["sources"]}
    others = [row for row in memories.fetch(change.tx, ids).values() if row.label.home in change.homes]
    for row in others:
        row.revised = change.tick(row.label.home)
    change.save(others)
