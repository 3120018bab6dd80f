"""Changing and sharing one memory."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from tactful import units
from tactful.access import rights
from tactful.access.model import PRIVATE, SECRET, SENSITIVITIES, Caller, Label
from tactful.access.rule import Audience
from tactful.engine import copies, discretion, drafts, notes, vectors
from tactful.engine.change import Change, changing
from tactful.engine.core import Engine
from tactful.engine.reader import as_now_seen, extent, fresh_audience, not_found, reading, visible_now
from tactful.errors import Conflict, Forbidden, InvalidInput, NotFound
from tactful.facts import corrections
from tactful.inputs import Edits, NoteScope
from tactful.records import Level, Memory
from tactful.storage import accounts, homes, memories, tails, threads
from tactful.storage.rows import DOCUMENT, Row
from tactful.storage.scans import Depth
from tactful.text.analysis import keywords

_WORDS = {"text", "title", "metadata", "tags"}
_DETAILS = ("title", "tags", "metadata", "confidence", "valence")


@contextmanager
def holding(
    engine: Engine, caller: Caller, id: str, *, moving: bool = False
) -> Iterator[tuple[Change, Audience, Row]]:
    """A write on one memory that the view can see, with its home locked."""
    with changing(engine, caller) as change:
        tx = change.tx
        found = memories.fetch(tx, [units.parse_id(id)]).values()
        own = {homes.own_id(tx, row.label.owner): None for row in found if moving and row.label.owner}
        rows = change.lock_rows(found, own).values()
        audience = fresh_audience(engine, tx, caller)
        if not (visible := visible_now(tx, audience, rows)):
            raise not_found()
        rights.require(engine.settings, caller, "write")
        yield change, audience, visible[0]


def repeats_of(engine: Engine, caller: Caller, ids: list[int]) -> dict[int, list[int]]:
    """For each of these memories that stands for repeats in this view, their ids."""
    with reading(engine, caller, extent(engine, caller, None), None) as reader:
        confirmed = reader.snapshot(Depth.STANDING).claims.confirmed
        return {id: [claim.id for claim in confirmed[id][1:]] for id in ids if id in confirmed}


def update(engine: Engine, caller: Caller, id: str, edits: Edits, expected_version: int | None) -> Memory:
    if not edits:
        raise InvalidInput("Give at least one field to change.")
    if "ttl" in edits and "expires_at" in edits:
        raise InvalidInput("Give ttl or expires_at, not both.")
    while True:
        with reading(engine, caller, extent(engine, caller, None), None) as reader:
            preview = reader.row(id)
        repeats = repeats_of(engine, caller, [preview.id]).get(preview.id, [])
        _set_fields(preview, edits)
        # A remote embedder's answer depends on the sensitivity too.
        if {"text", "title"} & edits.keys() or ("sensitivity" in edits and engine.embedder.encoder.remote):
            engine.embedder.prepare([preview])
        with holding(engine, caller, id, moving=edits.get("scope") == "private") as (change, audience, row):
            rights.require_edit(engine.settings, audience, row.label, edits)
            if expected_version not in (None, row.version):
                raise Conflict(
                    f"The memory is at version {row.version}. Read it again.", code="stale_version"
                )
            if row.version != preview.version:
                continue  # Edited meanwhile, so the vector is of the wrong words.
            # A published note stands by itself, or everyone would be shown its twins.
            marks = [] if edits.get("scope") == "global" else copies.merges(change.tx, row)
            edited = [row, *copies.twins(change.tx, row, marks)]
            for one in edited:
                one.analysis, one.vector = preview.analysis, preview.vector
                if one is not row and one.analysis and "text" not in edits:
                    one.text = (
                        row.text
                    )  # It may differ in case or spacing, and the analysis is of these words.
                _apply(change, audience, one, edits)
            if marks:
                copies.merge_again(change, marks, edited)
            if "text" in edits and "sources" in row.details:
                corrections.drop_repeats(change, audience, repeats)
            change.record("update", [one.id for one in edited], ",".join(sorted(edits)))
        break
    if {"text", "title"} & edits.keys() and change.deleted:
        engine.scrub()
    vectors.finish(engine, edited)
    embed_what_was_cut(change)
    return as_now_seen(engine, caller, [row])[0]


def reword(engine: Engine, turn: Row, text: str) -> bool:
    """The host's edit of a turn, whoever owns it. False if it has gone meanwhile."""
    _set_fields(turn, {"text": text})
    engine.embedder.prepare([turn])
    with changing(engine, None) as change:
        if (row := change.lock_rows([turn]).get(turn.id)) is None:
            return False
        row.analysis, row.vector = turn.analysis, turn.vector
        _apply(change, fresh_audience(engine, change.tx, Caller(row.speaker or "")), row, {"text": text})
        change.record("update", [row.id], "text")
    if change.deleted:
        engine.scrub()
    vectors.finish(engine, [row])
    embed_what_was_cut(change)
    return True


def embed_what_was_cut(change: Change) -> None:
    """After a committed change, for the turns that lost a sentence, and so their vectors."""
    engine = change.engine
    if change.cut and not engine.settings.background:
        engine.background.attempt("embed stored text", lambda: vectors.backfill(engine))


def _set_fields(row: Row, edits: Edits) -> None:
    values: dict[str, Any] = {**row.details, **{name: edits.get(name) for name in _DETAILS if name in edits}}
    if "text" in edits:
        if row.label.kind != "turn" and values.get("keywords", []) == keywords(row.text):
            values["keywords"] = keywords(edits["text"])
        if edits["text"] != row.whole_text:  # Each mark is of the old words.
            values["forgotten"] = None
        row.text, row.label = edits["text"], row.label._replace(harmless=False)
        values |= {"whole": None, "silent": None}
        values["value"] = values.get("key") and notes.value_of(row.text)
        if "sources" in values:
            values |= corrections.reworded(row)
    if values.get("origin") == DOCUMENT:  # This is how `learn` and `unlearn` find their sections.
        values["metadata"] = (values["metadata"] or {}) | {DOCUMENT: row.details["metadata"][DOCUMENT]}
    row.details = drafts.pruned(values)
    row.importance = edits.get("importance", row.importance)
    row.archived = edits.get("archived", row.archived)
    if "ttl" in edits:
        row.expires = drafts.expiry(edits["ttl"])
    if "expires_at" in edits:
        row.expires = None if edits["expires_at"] is None else units.micros(edits["expires_at"])


def _apply(change: Change, audience: Audience, row: Row, edits: Edits) -> None:
    before, expired = row.label, row.expires
    restored = row.archived and edits.get("archived") is False and "retracted" in row.details
    if (edits.get("kind", before.kind) == "turn") != (before.kind == "turn"):
        raise InvalidInput("kind: a turn stays a turn, and nothing else becomes one.")
    memories.add_revision(change.tx, row.id, row.version, revision(row))
    was_standing = row.standing
    if "text" in edits:
        corrections.keep_forgotten(change, [row])
    _set_fields(row, edits)
    row.version, row.updated, row.details["editor"] = row.version + 1, units.now(), audience.caller.person
    hushed = _set_sensitivity(row, edits)
    if before.kind == "turn":
        if "text" in edits and discretion.gives_a_credential(change.tx, before.home, row):
            row.label, row.details["withheld"] = row.label._replace(sensitivity=SECRET), True
        _spread(change, row, before, hushed, PRIVATE if edits.get("scope") == "private" else 0)
        if "text" in edits:
            discretion.hide_answers(change, row)
    row.label = row.label._replace(kind=edits.get("kind", before.kind))
    if was_standing and not row.standing:
        change.leave_tombstones([row])  # For caches that hold only standing rows.
    if "scope" in edits:
        _set_scope(change, audience, row, edits["scope"])
    rights.require_cover(audience.caller, row.label)
    corrections.require_within_sources(change, row)
    if row.digest is not None:
        row.digest = notes.digest(change.tx, row)
    unshared = row.label._replace(grants=before.grants, is_global=before.is_global)
    reworded = bool({"text", "title"} & edits.keys())
    if reworded or restored or unshared != before or row.expires != expired:
        change.revise([row], reworded=reworded)
    else:
        change.save([row])
        corrections.unmerge(change, row)


def revision(row: Row) -> dict[str, Any]:
    """The row as its history will keep it."""
    details = row.details
    return {
        "version": row.version,
        "text": row.whole_text,
        "title": details.get("title"),
        "tags": details.get("tags", []),
        "metadata": details.get("metadata", {}),
        "by": details.get("editor", row.label.owner),
        "at": row.updated or row.written,
        "secret": row.label.sensitivity == SECRET,
    }


def _set_sensitivity(row: Row, edits: Edits) -> bool:
    """Returns whether new words ask for discretion."""
    level = row.label.sensitivity
    if "sensitivity" in edits:
        level = SENSITIVITIES.index(edits["sensitivity"])
        row.details["withheld"] = True
    cued, hushed = drafts.cued(row, ("metadata", "tags")) if _WORDS & edits.keys() else (0, False)
    if level == SECRET and _WORDS & edits.keys() and cued < SECRET:
        row.details["withheld"] = True
    row.label = row.label._replace(sensitivity=max(level, cued))
    if row.label.sensitivity < SECRET:
        row.details.pop("withheld", None)
    return hushed and "text" in edits


def _spread(change: Change, turn: Row, before: Label, hushed: bool, at_least: int) -> None:
    """Carry a turn's new sensitivity to its replies, and a request for discretion to its neighbours."""
    tx, home = change.tx, change.homes[before.home]
    hushed = hushed and not turn.by_assistant
    turn.label = turn.label._replace(sensitivity=max(turn.label.sensitivity, at_least if before.room else 0))
    tails.follow(tx, home.id, turn, hushed=hushed)
    if turn.label.sensitivity > before.sensitivity:
        change.raise_to(threads.replies_to(tx, [turn]), turn.label.sensitivity)
    if hushed:
        homes.load_labels(tx, {home.id: home})
        theirs = [id for id, one in home.labels.items() if (one.kind, one.owner) == ("turn", before.owner)]
        change.raise_to(memories.neighbours(tx, turn, theirs), PRIVATE)
        discretion.cover_runs(change, [turn])


def _set_scope(change: Change, audience: Audience, row: Row, scope: NoteScope) -> None:
    label = row.label
    if scope == "global":
        rights.require(change.engine.settings, audience.caller, "publish")
        row.label = label._replace(is_global=True)
        return
    if scope == "room" and label.room is None:
        raise InvalidInput("scope: this memory was not made in a room. Remember it there, or share it.")
    row.label = label._replace(is_global=False, grants=())
    if scope == "private" and label.room is not None:
        assert label.owner is not None
        if "sources" in row.details:
            raise InvalidInput("scope: a learned memory stays with its sources. Make those private instead.")
        if replies := threads.replies_to(change.tx, [row]):
            row.details["replies"] = [reply.id for reply in replies]
        change.leave_tombstones([row])
        home = change.lock_home(label.owner, None)
        level = max(label.sensitivity, PRIVATE)
        row.label = row.label._replace(home=home.id, room=None, was_open=False, sensitivity=level)
        row.stamp, row.answers = change.tick(home.id), None


def set_grant(engine: Engine, caller: Caller, id: str, person: str, level: Level | None) -> Memory:
    """Share at a level, or revoke if it is None. Either replaces any grant to that person's accounts."""
    settings = engine.settings
    with holding(engine, caller, id) as (change, audience, row):
        rights.require_owner(audience, row.label, "share it" if level else "revoke a grant")
        theirs = accounts.same_person(change.tx, [person]).get(person, frozenset([person]))
        grants = {account: held for account, held in row.label.grants if account not in theirs}
        if level:
            rights.require(settings, caller, "share")
            if not settings.allow_sharing:
                raise Forbidden("Sharing is turned off (`allow_sharing`).", code="sharing_disabled")
            if person == row.label.owner:
                raise InvalidInput("person: they own this memory already.")
            if len(grants) >= settings.max_grants:
                message = f"A memory may have {settings.max_grants} grants (`max_grants`). Revoke one first."
                raise InvalidInput(message, code="grant_limit")
            grants[person] = level
        elif not _note_revocation(change, row, theirs, had=len(grants) < len(row.label.grants)):
            message = f"This memory was never shared with {person!r}. Ids are compared exactly."
            raise NotFound(message, code="grant_not_found")
        row.label = row.label._replace(grants=tuple(sorted(grants.items())))
        change.save([row])
        corrections.unmerge(change, row)
        change.record("share" if level else "revoke", [row.id], f"{person} {level}" if level else person)
    return as_now_seen(engine, caller, [row])[0]


def _note_revocation(change: Change, row: Row, accounts: Iterable[str], *, had: bool) -> bool:
    """Whether they have or once had a grant, which tells a repeated call from a mistyped name."""
    marks = {f"{change.tx.vault.digest('revoked', row.id, account):x}" for account in accounts}
    if had:
        row.details["revoked"] = sorted(marks.union(row.details.get("revoked", ())))
    return not marks.isdisjoint(row.details.get("revoked", ()))
