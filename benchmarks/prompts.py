"""The moments at which a prompt block is judged: questions of retrieval sets, and marked lines of chats."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import groupby
from pathlib import Path

import tactful

CHATS = Path(__file__).with_name("data") / "chats"
SETS = ("locomo", "lifebench_zh", "beam", "prefeval", "live/locomo_plus", "live/realmem", "live/mtrag")
_IDLE = re.compile(r"^\? \S+: (.*) \| idle$", re.MULTILINE)
_STALE = re.compile(r"\| stale: *(.*?) *-> *([^|\n]*?) *(?:\||$)", re.MULTILINE)
READER, ROOM = "reader", "room"

Said = tuple[str, str]
"""A memory's id, and its words."""


@dataclass(frozen=True)
class Moment:
    set: str
    view: tactful.View
    messages: list[dict]
    now: datetime | None
    said: list[str]
    """Every turn so far, as a line with its date and speaker. It is one list for a space, and it grows."""
    evidence: list[Said] = field(default_factory=list)
    """What is needed. Nothing is where the block should be empty."""
    stale: tuple[str, str] | None = None
    """Words that were corrected, and the words that corrected them."""
    corrected: list[tuple[Said, Said]] = field(default_factory=list)
    """All such pairs so far, whatever this message is about."""


def read(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def _time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None


def of_space(store: tactful.Store, name: str, space: dict, idle: list[str] = ()) -> Iterator[Moment]:
    """Load a space into an empty store, and stop at each question when its time has come."""
    turns = [(session, turn) for session in space["sessions"] for turn in session["turns"]]
    room = ROOM if space["kind"] == "room" else None
    if room:
        store.set_room(room, members=sorted({READER, *(turn["speaker"] for _, turn in turns)}))
    places = {turn["id"]: nth for nth, (_, turn) in enumerate(turns)}
    ids: list[str] = []
    said: list[str] = []
    last = _time(space["sessions"][-1]["at"])
    for question in sorted(space["questions"], key=lambda one: places.get(one.get("before"), len(turns))):
        if new := turns[len(ids) : places.get(question.get("before"), len(turns))]:
            ids += _store(store.view(READER, room), space["kind"], new)
            said += [
                _line(one["at"], one["title"] if space["kind"] == "notes" else turn["speaker"], turn["text"])
                for one, turn in new
            ]
            store.dream()
        evidence = [(ids[places[id]], turns[places[id]][1]["text"]) for id in question["evidence"]]
        messages = [*(question.get("history") or ()), {"role": "user", "content": question["text"]}]
        view = store.view(question.get("asker") or READER, room)
        yield Moment(name, view, messages, _time(question["asked_at"]) or last, said, evidence)
    for text in idle:
        yield Moment(name, store.view(READER, room), [{"role": "user", "content": text}], last, said)


def _line(at: str | None, speaker: str | None, text: str) -> str:
    return f"[{(at or '')[:10]}] {speaker or ''}: {text}"


def _store(view: tactful.View, kind: str, turns: list[tuple[dict, dict]]) -> list[str]:
    if kind == "notes":
        notes = [
            {"text": turn["text"], "title": one["title"], "at": _time(one["at"]), "kind": "knowledge"}
            for one, turn in turns
        ]
        return [memory.id for memory in view.remember_many(notes)]
    ids = []
    for session, some in groupby(turns, lambda pair: pair[0]):
        messages = [
            {"content": turn["text"]}
            | ({"role": "user", "name": turn["speaker"]} if view.room else {"role": turn["speaker"]})
            for _, turn in some
        ]
        ids += view.observe(messages, at=_time(session["at"])).ids
    return ids


def of_chat(store: tactful.Store, path: Path) -> Iterator[Moment]:
    """Play a chat as a bot would: the prompt holds the sitting so far, and a message is observed after it."""
    lines = [line for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]
    people = sorted(
        {line.removeprefix("? ").partition(": ")[0] for line in lines if line[0] != "="} - {"bot"}
    )
    room = ROOM if len(people) > 1 else None
    if room:
        store.set_room(room, members=people)
    stored: list[Said] = []
    so_far: list[str] = []
    pairs = list(dict.fromkeys(_STALE.findall("\n".join(lines))))

    def said_first(words: str) -> Said | None:
        return next(((id, words) for id, text in stored if words in text), None)

    for line in lines:
        if line.startswith("= "):
            at, sitting = datetime.fromisoformat(line[2:].strip()).replace(tzinfo=UTC), []
            store.dream()
            continue
        said, *marks = line.removeprefix("? ").split(" | ") if line[0] == "?" else [line]
        speaker, _, text = said.partition(": ")
        at, view = at + timedelta(minutes=1), store.view(people[0] if speaker == "bot" else speaker, room)
        sitting.append(
            {"content": text}
            | ({"role": "assistant"} if speaker == "bot" else {"role": "user", "name": speaker})
        )
        if marks:
            given = {name: rest.strip() for name, _, rest in (mark.partition(":") for mark in marks)}
            needed = [words.strip() for words in given["need"].split(";;")] if "need" in given else []
            evidence, stale = list(map(said_first, needed)), next(iter(_STALE.findall(line)), None)
            corrected = list(filter(all, (tuple(map(said_first, pair)) for pair in pairs)))
            yield Moment(
                f"chats {path.stem[:2]}", view, list(sitting), at, so_far, evidence, stale, corrected
            )
        so_far.append(_line(at.isoformat(), speaker, text))
        stored += [(id, text) for id in view.observe(sitting[-1:], at=at).ids]


def moments(folder: Path | None, only: list[str], *, fitted: bool, **settings) -> Iterator[Moment]:
    """Every moment of the named sets, each while its store is as it was then.

    Of the chats and of the off-topic questions, one part is for fitting and the other for measuring.
    """
    chats = sorted(CHATS.glob("fitted/*.txt" if fitted else "measured/*.txt"))

    def fresh() -> tactful.Store:
        return tactful.open(":memory:", background=False, timezone="UTC", **settings)

    for name in SETS if folder else ():
        if not only or Path(name).name in only:
            spaces = read(folder / f"{name}.jsonl")
            idle = [one["text"] for one in read(folder / "live/offtopic.jsonl")[not fitted :: 2]]
            if name == "live/mtrag":  # They are its own questions.
                idle = [text for path in chats for text in _IDLE.findall(path.read_text(encoding="utf-8"))]
            for nth, space in enumerate(spaces):
                with fresh() as store:
                    yield from of_space(store, Path(name).name, space, idle[nth :: len(spaces)])
    for path in chats if not only or "chats" in only else ():
        with fresh() as store:
            yield from of_chat(store, path)
