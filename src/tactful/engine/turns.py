"""Storing what was said."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from itertools import accumulate
from typing import Any

from tactful import units
from tactful.access import rights
from tactful.access.model import NORMAL, PRIVATE, SECRET, Caller, Home, Label, Membership
from tactful.engine import discretion, drafts, repeats, vectors
from tactful.engine.change import Change, changing
from tactful.engine.core import Engine
from tactful.errors import Forbidden, InvalidInput
from tactful.inputs import MAX_NAME, MAX_TEXT_BYTES, Message, as_text, bounded, clean
from tactful.records import Receipt, Role, Scene, Sensitivity
from tactful.storage import homes, memories, message_ids, tails
from tactful.storage.rows import Row
from tactful.storage.tails import ANY, ASKED, Tail
from tactful.text.blocks import strip_blocks, strip_reasoning
from tactful.text.credentials import calls_for_credential, is_bare_value
from tactful.text.media import is_placeholder

_TEXT_PARTS = ("text", "input_text", "output_text")
_TOOL_PARTS = ("tool_result", "tool_use")
_NO_ID = "__fake_id__"
"""What the OpenAI Agents SDK gives every message that has none."""
_PLATFORM = ("id", "reply_to", "mentions")


@dataclass(frozen=True, slots=True)
class Turn:
    """One message to store. Its values are already validated."""

    text: str = ""
    role: Role = "user"
    name: str | None = None
    display_name: str | None = None
    at: datetime | None = None
    session: str | None = None
    scene: Scene | None = None
    agent: str | None = None
    metadata: dict[str, Any] | None = None
    sensitivity: Sensitivity | None = None
    origin: str | None = None
    id: str | None = None
    reply_to: str | None = None
    mentions: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Draft:
    """A turn with all the work done that needs no lock."""

    turn: Turn
    row: Row
    hushed: bool


def observe(
    engine: Engine, caller: Caller, messages: Sequence[Message], common: Turn, request_id: str | None
) -> Receipt:
    rights.require(engine.settings, caller, "write")
    turns, skipped = dialogue(messages, common)
    prepared = [draft(engine, caller, turn) for turn in turns]
    rows = [one.row for one in prepared]
    engine.embedder.prepare(rows)
    said = [asdict(turn) | dict.fromkeys(_PLATFORM) for turn in turns if request_id]
    with changing(engine, caller) as change:
        home = drafts.enter(change, caller)
        request = drafts.Request(change, caller, request_id, [*said, skipped])
        if first := request.first_receipt():
            return first
        matches = repeats.match(change.tx, home.id, rows)
        ids = filter(None, (matches.repeats.get(row.id, row.id) for row in rows))
        counts = Counter(skipped) + Counter(repeat=len(matches.repeats))
        receipt = Receipt(list(map(units.show_id, ids)), dict(counts))
        prepared = [one for one in prepared if one.row.id not in matches.repeats]
        rows = [one.row for one in prepared]
        store(change, caller, home, prepared, parents=matches.parents)
        message_ids.add(change.tx, rows)
        request.keep(replace(receipt, partial=engine.embedder.failure is not None))
    return replace(receipt, partial=not vectors.finish(engine, rows))


def dialogue(messages: Sequence[Message], common: Turn) -> tuple[list[Turn], dict[str, int]]:
    turns = []
    skipped: Counter[str] = Counter()
    for nth, message in enumerate(messages):
        role = message["role"]
        if role not in ("user", "assistant"):
            skipped["tool" if role == "function" else role] += 1
        elif not (text := _text(message, nth)) or text.isspace():
            skipped["tool" if _is_tool_traffic(message) else "empty"] += 1
        elif is_placeholder(text):
            skipped["media"] += 1
        else:
            levels: tuple[Sensitivity, ...] = ("secret", "private", "normal")
            asked = (common.sensitivity, message.get("sensitivity"))
            turn = replace(
                common,
                text=text,
                role=role,
                name=message.get("name"),
                display_name=message.get("display_name"),
                at=message.get("at") or common.at,
                metadata=(common.metadata or {}) | (message.get("metadata") or {}),
                sensitivity=next((level for level in levels if level in asked), None),
                id=_platform_id(message),
                reply_to=message.get("reply_to"),
                mentions=list(dict.fromkeys(message.get("mentions") or ())),
            )
            turns.append(turn)
    return turns, dict(skipped)


def _platform_id(message: Message) -> str | None:
    """Model APIs put all sorts there. What cannot be an id is passed over."""
    id = as_text(message.get("id"))
    return clean(id) if isinstance(id, str) and id.strip() and len(id) <= MAX_NAME and id != _NO_ID else None


def _words(part: str | dict[str, Any]) -> list[Any]:
    """A part's text, or the caption and the transcript of a picture or a recording."""
    if isinstance(part, str):
        return [part]
    if (kind := part.get("type", "text")) in _TEXT_PARTS:
        return [part.get("text")]
    holders = [part, part.get(str(kind))] if kind not in _TOOL_PARTS else []
    found = (one.get(name) for one in holders if isinstance(one, dict) for name in ("caption", "transcript"))
    return [words for words in found if words and isinstance(words, str)]


def _text(message: Message, nth: int) -> str:
    content = message.get("content") or [{"type": "audio", "audio": message.get("audio")}]
    parts = [words for part in ([content] if isinstance(content, str) else content) for words in _words(part)]
    try:
        # Parts past the limit are not joined, since one string many times over costs its sender nothing.
        sizes = accumulate(map(len, parts), initial=0)
        kept = [part for part, before in zip(parts, sizes, strict=False) if before <= MAX_TEXT_BYTES]
        text = strip_blocks(bounded("\n".join(kept)))
    except TypeError:
        raise InvalidInput(f"messages.{nth}.content: a text part needs a string in `text`.") from None
    except ValueError as error:
        raise InvalidInput(f"messages.{nth}.content: {error}.") from None
    return strip_reasoning(text) if message["role"] == "assistant" else text


def _is_tool_traffic(message: Message) -> bool:
    parts = [part for part in message.get("content") or () if isinstance(part, dict)]
    called = message.get("tool_calls") or message.get("function_call")
    return bool(called) or any(part.get("type") in _TOOL_PARTS for part in parts)


def draft(engine: Engine, caller: Caller, turn: Turn) -> Draft:
    """The row for a turn, still without its analysis and its home."""
    by_person = turn.role == "user"
    speaker = turn.name or (caller.person if by_person else "assistant")
    owner = caller.person if caller.room is None else speaker if by_person else None
    if owner not in (None, caller.person) and not caller.limits.host:
        raise Forbidden("Only the host may store other people's turns.", code="host_only")
    label = Label(0, caller.room, "turn", owner, 0, turn.agent, project=caller.writes_to)
    rights.require_cover(caller, label)
    row = drafts.new_row(
        engine,
        label,
        turn.text,
        turn.at,
        speaker=None if speaker == owner else speaker,
        display_name=turn.display_name,
        role=turn.role,
        session=turn.session,
        scene=turn.scene,
        metadata=turn.metadata,
        origin=turn.origin,
        message_id=turn.id,
        reply_to=turn.reply_to,
        mentions=turn.mentions,
    )
    row.expires = drafts.expiry(engine.settings.default_ttl)
    level, hushed = drafts.cued(row)
    row.label = label._replace(sensitivity=level)
    return Draft(turn, row, hushed and by_person)


class _Threads:
    """The latest human turn by each speaker or anyone, in each session or any."""

    def __init__(
        self, change: Change, home: Home, asker: str, prepared: Sequence[Draft], apart: bool
    ) -> None:
        self._any_session = () if apart else (ANY,)
        said = {(one.row.label.owner or asker, one.turn.session) for one in prepared}
        names = {name for person, session in said for name in self._names(person, session)}
        self._ids = {name: tails.thread(change.tx, *name) for name in (*names, (ANY, None))}
        self.tails = tails.load(change.tx, home.id, self._ids.values())

    def _names(self, person: str, session: str | None) -> list[tuple[str | int, str | int | None]]:
        return [(p, s) for p in (person, ANY) for s in (session, *self._any_session)]

    def latest(self, person: str | int, session: str | int | None) -> Tail | None:
        return self.tails.get(self._ids.get((person, session), -1))

    def add(self, row: Row, person: str, session: str | None, hushed: bool) -> None:
        tail = Tail(row.id, person, row.stamp, row.label.sensitivity, ASKED * hushed, 0, row.stamp, 0)
        if (last := self.latest(ANY, session)) and not last.answered:
            tail.since, tail.earlier = last.since, max(last.earlier, last.sensitivity)
        for name in self._names(person, session):
            self.tails[self._ids[name]] = tail


def store(
    change: Change,
    caller: Caller,
    home: Home,
    prepared: Sequence[Draft],
    *,
    apart: bool = False,
    parents: Mapping[int, Row] | None = None,
) -> None:
    """Store analysed drafts, in order, in a home that `drafts.enter` has locked.

    With `apart`, a turn is next only to those of its own session: old history must not come between the
    turns of a conversation that is going on. `parents` has the turn that each row names in `reply_to`.
    """
    if not prepared:
        return
    threads = _Threads(change, home, caller.person, prepared, apart)
    spoke: dict[str, int] = {}
    before_a_hush: set[int] = set()
    in_a_run: dict[int, Row] = {}
    afar: list[Row] = []
    for nth, one in enumerate(prepared):
        row, session = one.row, one.turn.session
        unstored = (prepared[earlier].row for earlier in reversed(range(nth)))
        floor = SECRET if discretion.gives_a_credential(change.tx, home.id, row, unstored) else NORMAL
        if parent := (parents or {}).get(row.id):
            floor = max(floor, _reply_to(row, parent))
        if one.turn.role == "assistant":
            _answer(threads, home, one, floor)
            afar += [parent] if parent and _answers_from_afar(row, parent) else []
            change.stamp(row)
            continue
        person = row.label.owner or caller.person
        own = threads.latest(person, session)
        previous = [tail for tail in (own, threads.latest(person, ANY)) if tail]
        # However far away, and in whatever session, the turn on each side of a request is private.
        floors = (PRIVATE for tail in previous if tail.hushed == ASKED)
        drafts.settle(row, home, one.turn.sensitivity, floor, *floors)
        change.stamp(row)
        if one.hushed:
            before_a_hush.update(tail.memory for tail in previous)
        if own and own.hushed:
            in_a_run[own.memory] = row
        threads.add(row, person, session, one.hushed)
        spoke[person] = row.stamp
    change.add([one.row for one in prepared])
    change.save(afar)
    tails.save(change.tx, home.id, threads.tails)
    if (requests := [one.row for one in prepared if one.hushed]) or in_a_run:
        _hush(change, home, requests, before_a_hush, in_a_run)
    if home.room is not None and spoke:
        homes.load_memberships(change.tx, {home.id: home}, people=spoke)
        home.memberships.update(
            {p: home.memberships.get(p, Membership())._replace(spoke=stamp) for p, stamp in spoke.items()}
        )
        homes.save_memberships(change.tx, home, spoke)
    change.record("write", [one.row.id for one in prepared])


def _reply_to(row: Row, parent: Row) -> int:
    """Tie a turn to the one that it names, and return the least sensitivity that this calls for."""
    row.details["parent"] = parent.id
    if is_bare_value(row.text) and calls_for_credential(parent.text):
        return SECRET
    return parent.label.sensitivity if row.by_assistant else NORMAL


def _answers_from_afar(reply: Row, parent: Row) -> bool:
    """Whether the turn that the assistant names is not among those that it answers anyway."""
    same = parent.details.get("session") == reply.details.get("session")
    if parent.by_assistant or parent.label.home != reply.label.home:
        return False
    if same and reply.answers is not None and parent.stamp >= reply.answers:
        if reply.label.room is not None:
            reply.label = reply.label._replace(answered=parent.label.owner)
        return False
    parent.details["replies"] = [*parent.details.get("replies", ()), reply.id]
    return True


def _hush(
    change: Change, home: Home, requests: list[Row], before: set[int], in_a_run: dict[int, Row]
) -> None:
    """`in_a_run` has, by the id of each turn that a request covers, the new turn that follows it."""
    found = memories.fetch(change.tx, [*before, *in_a_run, *(row.id for row in in_a_run.values())])
    here = {id: row for id, row in found.items() if row.label.home == home.id}
    # Where the last turn of a run has since gone, the run goes on from the new one.
    resumed = [here[row.id] for id, row in in_a_run.items() if id not in here]
    change.raise_to([*resumed, *(here[id] for id in before & here.keys())], PRIVATE)
    for row in resumed:
        tails.keep_hushed(change.tx, row)
    discretion.cover_runs(change, requests, [here.get(id, row) for id, row in in_a_run.items()])


def _answer(threads: _Threads, home: Home, reply: Draft, floor: int) -> None:
    """A reply answers all that was said in its session since the reply before those turns."""
    session, row = reply.turn.session, reply.row
    asked, last = threads.latest(ANY, session), threads.latest(ANY, ANY)
    waiting = [asked] if asked else []
    # Apps often name the session on one side only, so a turn that still waits elsewhere may be meant.
    one_sided = session is None or last is threads.latest(ANY, None)
    if last and not last.answered and (one_sided or not asked):
        waiting.append(last)
    floors = (max(tail.sensitivity, tail.earlier) for tail in waiting)
    drafts.settle(row, home, reply.turn.sensitivity, floor, *floors)
    for tail in waiting if asked or one_sided else ():  # Otherwise its own session's reply is still to come.
        tail.answered = 1
    row.answers = min((tail.since for tail in waiting), default=None)
    if waiting and home.room is not None:
        row.label = row.label._replace(answered=waiting[-1].person or None)
