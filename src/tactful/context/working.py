"""What a project adds to a block: its conventions, its decisions, and where it was left off."""

from collections.abc import Iterator

import numpy as np

from tactful.access.model import SECRET
from tactful.context.features import Candidates
from tactful.context.packing import Block, Choice
from tactful.engine.reader import Reader
from tactful.facts.reconcile import Claims
from tactful.index import selection
from tactful.index.arrays import Array, largest
from tactful.index.columns import KINDS, TURN
from tactful.index.cosines import Cosines
from tactful.index.snapshot import Snapshot
from tactful.index.speakers import code, spoken_by
from tactful.inputs import Filters
from tactful.storage.scans import Depth
from tactful.text.blocks import FAILED
from tactful.text.wording import is_small_talk

_PROCEDURAL = KINDS.index("procedural")
_OF_REMARKS = [KINDS.index(kind) for kind in ("fact", "preference", "profile")]
_TOKENS, _LAST_TOKENS = 70, 160
_NEAR, _NEAR_A_WORD, _CLOSE, _SOME_WORDS, _MOST_UNASKED = 0.2, 0.3, 0.4, 0.25, 5
_MOST_CONVENTIONS, _DECISIONS, _REMARKS, _LAST_TURNS, _READ = 200, 8, 12, 6, 40


def related(candidates: Candidates, ranked: Array, *, is_needed: bool) -> Array:
    """Of the ranked, the best few and those that have something in common with the message.

    A task seldom reads as needing memory, though earlier work on the same thing bears on it.
    """
    closeness, covered = candidates.closeness[ranked], candidates.feature("keyword.covered")[ranked]
    place = np.arange(len(ranked))
    near = _NEAR if len(candidates.found.terms) > 1 else _NEAR_A_WORD  # One word is a little like everything.
    best = place < 4 if is_needed else (place < 2) & (closeness >= near)
    kept: Array = ranked[best | (closeness >= _CLOSE) | (covered >= _SOME_WORDS)]
    return kept if is_needed else kept[:_MOST_UNASKED]


def conventions(
    reader: Reader,
    snapshot: Snapshot,
    claims: Claims,
    allowed: Array,
    most: int,
    cosines: Cosines | None = None,
) -> Iterator[Choice]:
    """The asker's current rules: the closest to a message first, or else the most often said and newest."""
    column = snapshot.column
    rows = np.flatnonzero(allowed & (column("kind") == _PROCEDURAL))
    rows = rows[spoken_by(column("owner")[rows], snapshot.asker)]
    rows = rows[np.array([id not in claims.successors for id in column("id")[rows].tolist()], bool)]
    times = np.array([len(claims.confirmed.get(id) or ()) for id in column("id")[rows].tolist()], np.int64)
    keys = [times if cosines is None else cosines[rows], column("at")[rows], column("written")[rows]]
    said = set()
    for row in reader.rows_at(snapshot, rows[largest(keys, most)]):
        if row.text not in said:  # A lifted rule is also still in its project.
            said.add(row.text)
            yield Choice(row, "conventions", "a convention of the project", _TOKENS)


def briefing(reader: Reader, filters: Filters, max_tokens: int) -> str:
    """The block with which a session starts. It needs no model."""
    snapshot = reader.snapshot(Depth.HEADS)
    claims = selection.claims_for(snapshot, filters)
    block = Block(reader, claims, "", max_tokens, reader.now)
    allowed = selection.allowed(snapshot, filters, claims)
    if not len(snapshot):
        return ""
    here = allowed & (snapshot.column("project") == code(reader.audience.caller.writes_to))
    rules = list(conventions(reader, snapshot, claims, allowed, _MOST_CONVENTIONS))
    for choices, share in (
        (rules, 0.5),
        (_left_off(reader, snapshot, here), 0.35),
        (_decisions(reader, snapshot, claims, here), 0.15),
        (rules, 1),
        (_remarks(reader, snapshot, claims, here), 0.2),
    ):
        room = int(share * max_tokens)
        for choice in choices:
            room -= block.add([choice], room)
    reader.shown += block.lines
    return str(block)


def _decisions(reader: Reader, snapshot: Snapshot, claims: Claims, here: Array) -> Iterator[Choice]:
    made = claims.table.read(claims.table.with_matters(["decision"]))
    ids = [one.shown_as for one in sorted(made, reverse=True) if one.id not in claims.successors]
    rows = snapshot.positions(ids) if ids else np.zeros(0, np.intp)
    for row in reader.rows_at(snapshot, rows[(rows >= 0) & here[rows]][:_DECISIONS]):
        yield Choice(row, "decisions", "a decision made for the project", _TOKENS)


def _remarks(reader: Reader, snapshot: Snapshot, claims: Claims, here: Array) -> Iterator[Choice]:
    """The latest of the project's other facts. Many a rule is learned as a remark or a wish."""
    column = snapshot.column
    rows = np.flatnonzero(here & (column("source") != 0) & np.isin(column("kind"), _OF_REMARKS))
    for row in reader.rows_at(
        snapshot, rows[largest([column("at")[rows], column("written")[rows]], _REMARKS)]
    ):
        if (claim := claims.by_id.get(row.id)) and not (claim.fact.delicate or row.id in claims.successors):
            yield Choice(row, "relevant", "it was said in the project", _TOKENS)


def _left_off(reader: Reader, snapshot: Snapshot, here: Array) -> Iterator[Choice]:
    """The project's last turns of substance, the latest first, and the request that they answer."""
    column = snapshot.column
    rows = np.flatnonzero(here & (column("kind") == TURN) & ~column("silent"))
    latest = reader.rows_at(snapshot, rows[largest([column("at")[rows], column("written")[rows]], _READ)])
    told = [
        row
        for row in latest
        if not (
            is_small_talk(row.text[:200]) or row.text.startswith(FAILED) or row.label.sensitivity == SECRET
        )
    ]
    own = [row for row in told if row.details.get("session") == told[0].details.get("session")]
    told = own if len(own) > 2 else told  # A session of one exchange is seldom where the work stands.
    asked = [row for row in told if not row.by_assistant][:2]
    for nth, row in enumerate((*told[:1], *asked, *told[1:_LAST_TURNS])):
        yield Choice(
            row, "left off", "it is among the project's last turns", _TOKENS if nth else _LAST_TOKENS
        )
