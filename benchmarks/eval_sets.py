"""Read retrieval sets from a folder, and load them into a store through the public interface.

A set is a JSON Lines file with one memory space a line; docs/benchmarks.md describes the format.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import tactful

READER = "reader"
ROOM = "room"
_BATCH = 5000
# The multi-hop sets are reported at 5 by convention.
_DEPTHS = {"2wiki": 5, "musique": 5, "hotpotqa": 5}


@dataclass(frozen=True)
class Turn:
    id: str
    speaker: str | None
    text: str


@dataclass(frozen=True)
class Session:
    id: str
    at: datetime | None
    title: str | None
    turns: list[Turn]


@dataclass(frozen=True)
class Question:
    text: str
    now: datetime | None
    category: str
    evidence: frozenset[str]


@dataclass(frozen=True)
class Space:
    set: str
    id: str
    kind: str
    sessions: list[Session]
    questions: list[Question]

    @property
    def depth(self) -> int:
        """The k of this set's recall@k."""
        return _DEPTHS.get(self.set, 10)


def read_sets(folder: Path, only: Sequence[str] = ()) -> dict[str, list[Space]]:
    """Every set in the folder by name, or just those named."""
    paths = [folder / f"{name}.jsonl" for name in only] or sorted(folder.glob("*.jsonl"))
    if not paths:
        raise SystemExit(f"No .jsonl sets in {folder}.")
    return {
        path.stem: [_space(path.stem, json.loads(line)) for line in path.read_bytes().splitlines()]
        for path in paths
    }


def load(store: tactful.Store, space: Space) -> tuple[tactful.View, dict[str, str]]:
    """Write a space into an empty store. Returns the view to ask as, and the turn that each id stands for."""
    turns = [(session, turn) for session in space.sessions for turn in session.turns]
    if space.kind == "room":
        store.set_room(ROOM, members=sorted({READER, *(turn.speaker for _, turn in turns if turn.speaker)}))
    view = store.view(READER, room=ROOM if space.kind == "room" else None)
    ids: list[str] = []
    if space.kind == "notes":
        notes = [
            {"text": turn.text, "title": one.title, "at": one.at, "kind": "knowledge"} for one, turn in turns
        ]
        for start in range(0, len(notes), _BATCH):
            ids += [memory.id for memory in view.remember_many(notes[start : start + _BATCH])]
    else:
        for session in space.sessions:
            ids += view.observe([_message(space, turn) for turn in session.turns], at=session.at).ids
    return view, dict(zip(ids, (turn.id for _, turn in turns), strict=True))


def _message(space: Space, turn: Turn) -> dict[str, Any]:
    if space.kind == "room":
        return {"role": "user", "name": turn.speaker, "content": turn.text}
    return {"role": turn.speaker, "content": turn.text}


def recall_at(depth: int, found: Iterable[str], evidence: frozenset[str]) -> float:
    """The share of the evidence among the first `depth` turns found."""
    return len(evidence.intersection(list(found)[:depth])) / len(evidence)


def _space(name: str, raw: dict[str, Any]) -> Space:
    sessions = [
        Session(
            str(session["id"]),
            _time(session["at"]),
            session["title"],
            [Turn(turn["id"], turn["speaker"], turn["text"]) for turn in session["turns"]],
        )
        for session in raw["sessions"]
    ]
    questions = [
        Question(
            question["text"],
            _time(question["asked_at"]) or sessions[-1].at,
            question["category"],
            frozenset(question["evidence"]),
        )
        for question in raw["questions"]
    ]
    return Space(name, raw["id"], raw["kind"], sessions, questions)


def _time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None
