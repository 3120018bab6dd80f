"""Walking a conversation: the turns of one session in one home, and the replies to them.

Distance here is counted in turns. A home's clock gives only their order, since reads and upkeep move it too.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from heapq import merge
from itertools import islice

from tactful.storage import memories
from tactful.storage.rows import Row
from tactful.storage.spaces import Tx
from tactful.units import FOREVER

_FIRST_PAGE, _LARGEST_PAGE = 4, 512
_UNTHREADED = 500
"""How far to look among rows that format 1 stored, whose sessions only their sealed details hold."""


def before(tx: Tx, home: int, session: str | None, stamp: int = FOREVER) -> Iterator[Row]:
    """The session's turns before this stamp, the latest first."""
    return _walk(tx, home, session, stamp, backwards=True)


def after(tx: Tx, home: int, session: str | None, stamp: int) -> Iterator[Row]:
    """The session's turns after this stamp, in order."""
    return _walk(tx, home, session, stamp, backwards=False)


def latest(tx: Tx, home: int, stamp: int, most: int) -> list[Row]:
    """The last rows of a home before this stamp, of any session and kind, the latest first."""
    ids = "SELECT id FROM memories WHERE space = ? AND home = ? AND stamp < ? ORDER BY stamp DESC LIMIT ?"
    return memories.select(tx, f"m.id IN ({ids}) ORDER BY stamp DESC", [tx.space, home, stamp, most])


def _walk(tx: Tx, home: int, session: str | None, start: int, *, backwards: bool) -> Iterator[Row]:
    beyond, order = ("<", "DESC") if backwards else (">", "ASC")

    def pages(condition: str, *values: int) -> Iterator[Row]:
        ids = f"SELECT id FROM memories WHERE space = ? AND home = ? AND {condition} AND stamp {beyond} ?"
        sql = f"m.id IN ({ids} ORDER BY stamp {order} LIMIT ?) ORDER BY stamp {order}"
        # Rows of format 1 may share a stamp with what was learned from them, so they come in one page.
        stamp, size = start, _FIRST_PAGE if values else _UNTHREADED
        while rows := memories.select(tx, sql, [tx.space, home, *values, stamp, size]):
            yield from rows
            if len(rows) < size:
                return
            stamp, size = rows[-1].stamp, min(4 * size, _LARGEST_PAGE)

    older = islice(pages("thread IS NULL"), _UNTHREADED)
    return merge(
        pages("thread = ?", memories.thread(tx, session)),
        (row for row in older if row.label.kind == "turn" and row.details.get("session") == session),
        key=lambda row: row.stamp,
        reverse=backwards,
    )


def replies_to(tx: Tx, rows: Sequence[Row]) -> list[Row]:
    """The replies to the turns among rows.

    Each answers its session's turns from `answers` up to itself, and the turn that it names in `reply_to`.
    """
    by_home: defaultdict[int, list[Row]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: row.stamp):
        if row.label.kind == "turn" and not row.by_assistant:
            by_home[row.label.home].append(row)
    found = {one.id: one for home, turns in by_home.items() for one in _replies_in(tx, home, turns)}
    if late := {id: row.label.home for row in rows for id in row.details.get("replies", ())}:
        found |= {id: one for id, one in memories.fetch(tx, late).items() if one.label.home == late[id]}
    return list(found.values())


def _replies_in(tx: Tx, home: int, turns: list[Row]) -> Iterator[Row]:
    stamps = [turn.stamp for turn in turns]
    sql = (
        "SELECT id, answers, stamp FROM memories WHERE space = ? AND home = ? AND answers <= ? AND stamp > ?"
    )
    spanned = {
        id: turns[bisect_left(stamps, first) : bisect_left(stamps, stamp)]
        for id, first, stamp in tx.db.run(sql, [tx.space, home, stamps[-1], stamps[0]])
    }
    for reply in memories.fetch(tx, [id for id, some in spanned.items() if some]).values():
        sessions = {reply.details.get("session"), None}
        if sessions == {None} or any(
            turn.stamp == reply.answers or turn.details.get("session") in sessions
            for turn in spanned[reply.id]
        ):
            yield reply
