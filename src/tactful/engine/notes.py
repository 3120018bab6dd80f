"""Storing notes."""

import hashlib
from collections.abc import Sequence

from tactful import units
from tactful.access import rights
from tactful.access.model import Caller, Label
from tactful.engine import copies, drafts, vectors
from tactful.engine.change import Change, changing
from tactful.engine.core import Engine
from tactful.engine.reader import as_now_seen, describe, fresh_audience, not_found, visible_now
from tactful.errors import InvalidInput
from tactful.inputs import Note
from tactful.records import Memory, Receipt, made
from tactful.storage import memories
from tactful.storage.rows import Row
from tactful.storage.spaces import Tx
from tactful.text.analysis import keywords
from tactful.text.gist import gist

_A_MINUTE = 60_000_000


def remember(engine: Engine, caller: Caller, notes: Sequence[Note], request_id: str | None) -> list[Memory]:
    rights.require(engine.settings, caller, "write")
    rows = drafted = [draft(engine, caller, note) for note in notes]
    engine.embedder.prepare(rows)
    with changing(engine, caller) as change:
        drafts.enter(change, caller, own_home_too=any(row.label.room is None for row in rows))
        request = drafts.Request(change, caller, request_id, notes)
        if first := request.first_receipt():
            rows = _replay(change, caller, first, len(notes))
        else:
            rows = store(change, caller, notes, rows)
            request.keep(Receipt([units.show_id(row.id) for row in rows], {}))
    vectors.finish(engine, list({row.id: row for row in rows}.values()))
    # A repeat may have grants or a successor, and so may a value that is dated.
    if rows != drafted or any(note.get("key") and note.get("at") for note in notes):
        return as_now_seen(engine, caller, rows)
    return [made(Memory, describe(engine, None, row)) for row in rows]


def draft(engine: Engine, caller: Caller, note: Note, origin: str | None = None) -> Row:
    """The row for a validated note, still without its analysis and its home."""
    scope, kind = note.get("scope") or engine.settings.default_scope, note.get("kind") or "fact"
    if kind == "turn":
        raise InvalidInput("kind: a turn is stored with `observe`.")
    if note.get("scope") == "room" and caller.room is None:
        raise InvalidInput('scope: "room" needs a view on a room.')
    if scope == "global":
        rights.require(engine.settings, caller, "publish")
    room = None if scope == "private" else caller.room
    label = Label(0, room, kind, caller.person, 0, note.get("agent"), is_global=scope == "global")
    label = label._replace(project=caller.writes_to)
    rights.require_cover(caller, label)
    text = note["text"]
    row = drafts.new_row(
        engine,
        label,
        text,
        note.get("at"),
        **{
            name: note.get(name)
            for name in ("title", "key", "metadata", "confidence", "valence", "session", "scene")
        },
        value=note.get("key") and value_of(text),
        tags=list(dict.fromkeys(note.get("tags") or ())),
        keywords=note.get("keywords"),
        origin=origin,
    )
    row.expires = drafts.expiry(note.get("ttl") or engine.settings.default_ttl)
    if (importance := note.get("importance")) is not None:
        row.importance = importance
    row.label = label._replace(sensitivity=drafts.cued(row)[0])
    if "keywords" not in row.details and (found := keywords(text)):
        row.details["keywords"] = found
    return row


def value_of(text: str) -> str:
    return hashlib.blake2b(" ".join(text.casefold().split()).encode(), digest_size=8).hexdigest()


def digest(tx: Tx, row: Row) -> int:
    """Equal for notes of one owner, home and project that may be the same. A key's values share one."""
    label, said = row.label, row.details.get("key") or [gist(row.text)]
    return tx.vault.digest("note", label.home, label.owner, said, *filter(None, [label.project]))


def store(change: Change, caller: Caller, notes: Sequence[Note], rows: Sequence[Row]) -> list[Row]:
    """Store analysed drafts in their locked homes. Returns, for each, itself or the note it repeats."""
    for note, row in zip(notes, rows, strict=True):
        drafts.settle(row, change.lock_home(caller.person, row.label.room), note.get("sensitivity"))
        row.digest = digest(change.tx, row)
    alike: dict[int | None, list[Row]] = {}
    if found := memories.with_digests(change.tx, {row.digest for row in rows if row.digest}):
        for row in visible_now(change.tx, fresh_audience(change.engine, change.tx, caller), found):
            alike.setdefault(row.digest, []).append(row)
    kept, new = [], []
    renewed: dict[int, Row] = {}
    for note, row in zip(notes, rows, strict=True):
        others, dated = alike.setdefault(row.digest, []), note.get("at") is not None
        if "key" in row.details and not dated:
            renewed.update((other.id, other) for other in _put_before(row, others))
        twin = _twin(row, others, dated=dated)
        if twin is None:
            alike[row.digest].append(row)
            new.append(row)
        elif _renew(twin, row, note) and twin.changed:
            renewed[twin.id] = twin
        kept.append(twin or row)
    change.add(new)
    for one in renewed.values():
        marks = copies.merges(change.tx, one)
        change.revise([one])
        twins = copies.twins(change.tx, one, marks)
        if marks and all(other.expires == one.expires for other in twins):
            copies.merge_again(change, marks, [one, *twins])
    if new:
        change.record("write", [row.id for row in new])
    return kept


def is_undated(row: Row) -> bool:
    """Notes that were given dates may tell of different events in the same words."""
    return abs(row.written - row.at) < _A_MINUTE


def _put_before(row: Row, earlier: list[Row]) -> list[Row]:
    """Date back the stored values of a key that a clock far ahead had put after this one."""
    ahead = [one for one in earlier if one.changed and one.at == one.written > row.at + units.SLIP]
    for back, one in enumerate(sorted(ahead, key=lambda one: -one.at), 1):
        one.at = one.written = row.at - back
    return ahead


def _twin(row: Row, alike: list[Row], *, dated: bool) -> Row | None:
    """The note that this one would only repeat. One that differs in more than its session is its own."""
    if dated:
        alike = [other for other in alike if other.at == row.at]
    elif alike and "key" in row.details:  # Returning to an earlier value is news.
        alike = [max(alike, key=lambda other: (other.at, other.written))]
    else:
        alike = list(filter(is_undated, alike))

    def essence(one: Row) -> tuple[object, ...]:
        label, said = one.label, (one.details.get(name) for name in ("title", "tags", "metadata", "scene"))
        return (one.text, one.archived, label.kind, label.sensitivity, label.agent, label.is_global, *said)

    return next((other for other in alike if essence(other) == essence(row)), None)


def _renew(twin: Row, row: Row, note: Note) -> bool:
    """Saying a note again keeps it for at least as long, and as important, as was asked this time."""
    before = (twin.expires, twin.importance, twin.details.get("again"))
    # What it states is current again, whatever was said in between.
    if row.at > twin.at:
        twin.details["again"] = row.at
    twin.expires = twin.expires and row.expires and max(twin.expires, row.expires)
    twin.importance = max(twin.importance, note.get("importance") or 0)
    return before != (twin.expires, twin.importance, twin.details.get("again"))


def _replay(change: Change, caller: Caller, first: Receipt, count: int) -> list[Row]:
    """The notes that the first request stored. One that has since gone, or changed out of sight, is not."""
    found = memories.fetch(change.tx, map(units.parse_id, first.ids))
    seen = visible_now(change.tx, fresh_audience(change.engine, change.tx, caller), found.values())
    as_sent = [
        row for row in found.values() if row.version == 1 and (row.expires or units.FOREVER) > units.now()
    ]
    known = {units.show_id(row.id): row for row in (*seen, *as_sent)}
    if len(first.ids) != count or not known.keys() >= set(first.ids):
        raise not_found()
    return [known[id] for id in first.ids]
