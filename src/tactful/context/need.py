"""Reading the message to be answered: what it needs of memory, and what conversation it goes on from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

import numpy as np

from tactful import cores, units
from tactful.access.model import SECRET
from tactful.engine.core import Engine
from tactful.engine.reader import Reader
from tactful.engine.turns import Turn, dialogue
from tactful.errors import InvalidInput
from tactful.facts.classifier import READ_CHARS, Classifier, Labels
from tactful.index.arrays import Array, largest
from tactful.index.columns import TURN
from tactful.index.snapshot import Snapshot
from tactful.inputs import Message
from tactful.storage import homes
from tactful.text import credentials
from tactful.text.wording import is_small_talk

Kind = Literal["answer", "advice", "experience", "recap", "nothing"]

_EARLIER_TURNS, _EARLIER_CHARS = 4, 240
_SURELY_IDLE = 0.97
_A_FEW_MINUTES = 10 * 60 * 10**6


@dataclass(frozen=True, slots=True)
class Need:
    text: str
    vector: Array | None
    labels: Labels
    now: datetime
    is_own: bool = True
    """The asker wrote it, so it may widen `auto`."""
    in_prompt: Sequence[str] = ()
    """Every message of the prompt, this one too."""
    earlier: str = ""
    """The conversation just before it, which a follow-up refers to."""
    earlier_vector: Array | None = None

    @property
    def shares(self) -> dict[Kind, float]:
        acts = self.labels.acts
        return {
            "answer": acts["recall"],
            "advice": acts["advice"],
            "experience": acts["self"] + acts["other"] + acts["remark"],
            "recap": acts["recap"],
            "nothing": acts["general"] + acts["idle"] + acts["forget"] + acts["frame"] + acts["unframe"],
        }

    @property
    def is_filler(self) -> bool:
        """Then nothing is searched for."""
        return is_small_talk(self.text) or self.labels.acts["idle"] >= _SURELY_IDLE

    @property
    def kind(self) -> Kind:
        shares = self.shares
        return max(shares, key=shares.__getitem__)


def read(engine: Engine, person: str, given: str | Sequence[Message], now: datetime | None) -> Need:
    """Run the models. Call it before the read begins."""
    turns = [Turn(given)] if isinstance(given, str) else dialogue(given, Turn())[0]
    # A prompt in the middle of a tool loop ends with the assistant's words, and still answers a person's.
    last = next((nth for nth in reversed(range(len(turns))) if turns[nth].role == "user"), None)
    if last is None:
        if isinstance(given, str) or all(message["role"] != "user" for message in given):
            raise InvalidInput("messages: there is no user's message to answer.")
        turns, last = [*turns, Turn("")], len(turns)  # It is a picture or a sticker.
    text, before = turns[last].text, turns[max(last - _EARLIER_TURNS, 0) : last]
    spoken = [
        turn.text for turn in before if turn.role == "user" and not credentials.is_bare_value(turn.text)
    ]
    classify, embedder = Classifier(engine.embedder, download=False), engine.embedder
    asked = [text, *(one[:_EARLIER_CHARS] for one in spoken[-1:])]
    # What a long message wants is mostly said at its ends.
    gist = (
        text if len(text) <= READ_CHARS else f"{text[: READ_CHARS // 3]} … {text[3 - 2 * READ_CHARS // 3 :]}"
    )
    labelled = classify.start(gist)
    vectors = [*cores.spread(embedder.query, asked, len), None]
    embedder.calibration()
    return Need(
        text,
        vectors[0],
        labelled(),
        now or engine.now(),
        last == len(turns) - 1 and turns[last].name in (None, person),
        [turn.text for turn in turns],
        _joined([turn.text for turn in before]),
        vectors[1],
    )


def with_recent_turns(need: Need, reader: Reader, snapshot: Snapshot, allowed: Array) -> Need:
    """For a message that came alone: what was said in the view's home in the last few minutes."""
    caller, column, now = reader.audience.caller, snapshot.column, units.micros(need.now)
    home = (
        homes.own_id(reader.tx, caller.person)
        if caller.room is None
        else homes.room_id(reader.tx, caller.room)
    )
    recent = np.flatnonzero(column("at") >= now - _A_FEW_MINUTES)
    recent = recent[allowed[recent] & (column("at")[recent] <= now) & (column("home")[recent] == home)]
    recent = recent[column("kind")[recent] == TURN]
    if not len(recent):
        return need
    latest = recent[largest([column("at")[recent], column("written")[recent]], _EARLIER_TURNS + 1)][::-1]
    told = zip(latest.tolist(), reader.rows_at(snapshot, latest), strict=True)
    before = [(at, row) for at, row in told if row.text != need.text and row.label.sensitivity < SECRET]
    spoken = [at for at, row in before if not row.by_assistant][-1:]
    vector = snapshot.vectors(spoken)[0] if spoken and need.vector is not None else None
    return replace(
        need,
        earlier=_joined([row.text for _, row in before[-_EARLIER_TURNS:]]),
        earlier_vector=vector if vector is not None and vector.any() else None,
    )


def _joined(texts: Sequence[str]) -> str:
    return "\n".join(text[:_EARLIER_CHARS] for text in texts)
