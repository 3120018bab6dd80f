"""The one way to read memories for a person. Whatever it yields has passed the audience rule."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

from tactful import units
from tactful.access import rights
from tactful.access.model import PRIVATE, SECRET, SENSITIVITIES, Caller, Home, Label
from tactful.access.rule import Audience, Extent
from tactful.engine.core import Engine
from tactful.engine.journal import event
from tactful.errors import Forbidden, NotFound
from tactful.facts.claims import joint_confidence
from tactful.facts.plans import only_day
from tactful.facts.reconcile import Claims
from tactful.index.snapshot import Snapshot
from tactful.index.views import ViewCache
from tactful.index.visibility import Verdicts, audience_now, judge
from tactful.records import Memory, Reach, made
from tactful.storage import homes, memories
from tactful.storage.rows import Row
from tactful.storage.scans import Depth
from tactful.storage.spaces import Tx
from tactful.text.cues import asks_to_be_remembered


def not_found() -> NotFound:
    """The one answer for an id that is hidden, missing or malformed."""
    return NotFound("No such memory here. It may have been forgotten.", code="memory_not_found")


def extent(engine: Engine, caller: Caller, reach: Reach | None, query: str = "") -> Extent:
    if reach == "own" and not caller.limits.host:
        return reach  # For the rule to refuse.
    if caller.room is None:
        return "here"  # Alone, a person already hears all that is theirs.
    if reach is None or reach == "auto":
        default = engine.settings.default_reach
        return "harmless" if reach and default == "here" and asks_to_be_remembered(query) else default
    return reach


class Reader:
    """What one view can see in one transaction."""

    def __init__(self, engine: Engine, tx: Tx, view: ViewCache, *, whole: bool) -> None:
        """With `whole`, a turn is shown with the sentences whose facts were forgotten or corrected."""
        self.engine, self.tx, self._view, self._whole = engine, tx, view, whole
        self.audience, self.homes = view.audience, view.homes
        self.now = units.now()
        self.shown: list[int] = []
        self._fetched: dict[int, Row | None] = {}

    def snapshot(self, depth: Depth) -> Snapshot:
        self._view, snapshot = self.engine.index.with_rows(self.tx, self._view, depth, self.now)
        return snapshot

    def rows(self, ids: Iterable[int]) -> list[Row]:
        """The visible ones among `ids`, in order."""
        wanted, fetched = list(ids), self._fetched
        if new := [id for id in wanted if id not in fetched]:
            found, admit = memories.fetch(self.tx, new), self._view.verdicts.admit
            fetched.update(
                {id: row if (row := found.get(id)) and admit(row, self.now) else None for id in new}
            )
        return [row for id in wanted if (row := fetched[id])]

    def is_confided(self, row: Row) -> bool:
        """Told in confidence in the listening room, where most is not. It waits to be asked for."""
        room = self.audience.caller.room
        here = row.label.sensitivity == PRIVATE and room is not None and row.label.room == room
        return here and self.homes[row.label.home].access != "confidential"

    def author(self, row: Row) -> str | None:
        """Who gave it its present words, whoever has changed its other fields since."""
        author = row.details.get("editor", row.label.owner)
        for version in reversed(memories.revisions(self.tx, row.id)) if row.version > 1 else ():
            if version["text"] != row.whole_text:
                break
            author = version["by"]
        return author

    def row(self, id: str) -> Row:
        if not (rows := self.rows([units.parse_id(id)])):
            raise not_found()
        return rows[0]

    def rows_at(self, snapshot: Snapshot, positions: Any) -> list[Row]:
        return self.rows(snapshot.column("id")[positions].tolist())

    def fields(self, rows: Sequence[Row], claims: Claims | None = None) -> list[dict[str, Any]]:
        """The fields of a `Memory` for each visible row."""
        if not rows:
            return []
        claims = claims or self.snapshot(Depth.STANDING).claims
        found = [describe(self.engine, self.audience, row) for row in rows]
        cited = {
            row.id: row.details["sources"][: row.details.get("cited")]
            for row in rows
            if "sources" in row.details
        }
        for row, one in zip(rows, found, strict=True):
            if self._whole:
                one["text"] = row.details.get("whole", row.text)
            if not claims.count:
                continue
            if successor := claims.successors.get(row.id):
                one.update(outdated=True, superseded_by=units.show_id(successor))
            if one["due_at"] and (moved := claims.moved(row.id)):
                one["due_at"] = only_day(moved.due, moved.until, one["at"].tzinfo)
            if row.label.kind != "turn" and (agreeing := claims.confirmed.get(row.id)):
                one["confidence"] = joint_confidence(agreeing)
                cited[row.id] = list(dict.fromkeys(id for claim in agreeing for id in claim.sources))
        if cited:
            visible = {row.id for row in self.rows({id for ids in cited.values() for id in ids})}
            for row, one in zip(rows, found, strict=True):
                one["sources"] = [units.show_id(id) for id in cited.get(row.id, ()) if id in visible]
        self.shown += [row.id for row in rows]
        return found

    def memories(self, rows: Sequence[Row], claims: Claims | None = None) -> list[Memory]:
        return [made(Memory, one) for one in self.fields(rows, claims)]


@contextmanager
def reading(engine: Engine, caller: Caller, reach: Extent, what: str | None) -> Iterator[Reader]:
    """A read, logged as `what` unless that is None. Never begin a write inside it."""
    rights.require(engine.settings, caller, "read")
    index, key = engine.index, (caller, reach)
    cached = index.cached(key)
    with engine.space.read() as (tx, mark):
        reader = Reader(
            engine, tx, index.current(tx, mark, key, cached), whole=what in ("get", "list", "search")
        )
        yield reader
    if what is not None:
        events = [event("read", caller, reader.shown, what)]
        if reach not in ("here", engine.settings.default_reach):
            events.append(event("widen", caller, reader.shown, reach))
        engine.journal.hold(events)


def as_now_seen(engine: Engine, caller: Caller, rows: Sequence[Row]) -> list[Memory]:
    """What a write returns. It may have put a memory out of its view, which is still told what it did."""
    seen = {}
    with suppress(Forbidden), reading(engine, caller, extent(engine, caller, None), None) as reader:
        visible = reader.rows({row.id for row in rows})
        seen = {row.id: memory for row, memory in zip(visible, reader.memories(visible), strict=True)}
    return [seen.get(row.id) or made(Memory, describe(engine, None, row)) for row in rows]


def fresh_audience(engine: Engine, tx: Tx, caller: Caller) -> Audience:
    """The audience as a write sees it, past every cache."""
    room = None
    if caller.room is not None:
        id = homes.room_id(tx, caller.room)
        room = next(iter(homes.fetch(tx, [id])), Home(id, caller.room))
        homes.load_memberships(tx, {id: room})
    return audience_now(tx, engine.settings, caller, room, extent(engine, caller, None))


def visible_now(tx: Tx, audience: Audience, rows: Iterable[Row], *, expired_too: bool = False) -> list[Row]:
    """The rows that pass the rule, for a write that holds the locks of their homes."""
    rows = list(rows)
    labels = {row.label for row in rows}
    found = {home.id: home for home in homes.fetch(tx, {label.home for label in labels})}
    homes.load_memberships(tx, found, people=[account for one in audience.listeners for account in one])
    verdicts = Verdicts(
        {id: judge(audience, home, (one for one in labels if one.home == id)) for id, home in found.items()}
    )
    now = 0 if expired_too else units.now()
    return [row for row in rows if verdicts.admit(row, now)]


_FROM_DETAILS = {
    **dict.fromkeys(("title", "key", "topic", "about", "display_name", "session", "message_id", "reply_to")),
    "confidence": 1.0,
    "valence": 0.0,
    "scene": "chat",
}
_BLANK: dict[str, Any] = dict.fromkeys(Memory.__annotations__) | _FROM_DETAILS | {"outdated": False}
_COPIED = {*_FROM_DETAILS, "tags", "keywords", "metadata", "origin", "role", "mentions"}


@lru_cache(maxsize=1024)
def _labelled(label: Label) -> dict[str, Any]:
    """The fields that follow from a label. Filling in a copy takes a fraction of the time of a literal."""
    role, origin = ("user", "observe") if label.kind == "turn" else (None, "remember")
    fields = {name: getattr(label, name) for name in ("kind", "owner", "room", "agent", "project", "scope")}
    return _BLANK | fields | {"sensitivity": SENSITIVITIES[label.sensitivity], "role": role, "origin": origin}


def describe(engine: Engine, audience: Audience | None, row: Row) -> dict[str, Any]:
    """The fields of a `Memory` that depend on no other memory."""
    label, details, written = row.label, row.details, units.moment(row.written)
    unwritten_uses, used = (engine.journal.uses.get(row.id) or (0, row.used))[:2]
    one = _labelled(label).copy()
    one["id"], one["text"], one["speaker"] = units.show_id(row.id), row.text, row.speaker
    one["withheld"] = label.sensitivity == SECRET and "withheld" in details
    one["importance"], one["version"], one["archived"] = row.importance, row.version, row.archived
    one["tags"], one["keywords"], one["sources"], one["mentions"] = [], [], [], []
    one["metadata"], one["grants"] = {}, {}
    one["at"], one["created_at"] = row.local_time(engine.settings.timezone), written
    one["updated_at"] = units.moment(row.updated) if row.updated else written
    one["access_count"] = row.uses + unwritten_uses
    one["last_accessed_at"] = units.moment(used) if used else None
    for name, value in details.items():
        if name in _COPIED and (name != "role" or label.kind == "turn"):
            one[name] = value
    if details.get("key", "").startswith("said:"):
        one["key"] = None
    if row.expires is not None:
        one["expires_at"] = units.moment(row.expires)
    if "due" in details:
        one["due_at"] = units.moment(details["due"]).astimezone(one["at"].tzinfo)
    if label.grants and audience and rights.all_listeners_have(audience, label, rights.OWNER):
        one["grants"] = dict(label.grants)
    return one
