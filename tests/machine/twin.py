"""Comparing a view with its twin, in a store that never held what the view cannot see."""

import re
from functools import cache

from machine.history import NOW, QUERIES, open_at
from pydantic_core import to_jsonable_python

from tactful import units
from tactful.engine.audit_log import write_down_reads
from tactful.engine.change import changing
from tactful.storage import memories

WALL_CLOCK = {"created_at", "updated_at", "last_update", "last_accessed_at"}


def _same_in_both(row):
    return row.at, row.label.kind, row.text


def carry_uses(store):
    """A step for the log. Use counts lie outside the promise, so the twin is given the store's own."""
    write_down_reads(store._engine)
    with store._engine.space.read() as (tx, _):
        uses = {_same_in_both(row): (row.uses, row.used) for row in memories.select(tx, "uses > 0", [])}

    def replay(twin, *_):
        with changing(twin._engine, None) as change:
            used = [row for row in memories.select(change.tx, "true", []) if _same_in_both(row) in uses]
            rows = list(change.lock_rows(used).values())
            for row in rows:
                row.uses, row.used = uses[_same_in_both(row)]
            change.save(rows)

    return replay


def compare(store, log, view, project, reach, visible):
    with open_at(":memory:") as twin:
        ids = {}
        for replay in (*log, carry_uses(store)):
            replay(twin, ids, visible)
        # Not by `forget`, which would take the replies to a blank too.
        with changing(twin._engine, None) as change:
            blanks = [units.parse_id(theirs) for ours, theirs in ids.items() if ours not in visible]
            change.remove(list(change.lock_rows(memories.fetch(change.tx, blanks).values()).values()))
        ours, theirs = (everything(one.view(*view, project=project), reach) for one in (store, twin))
    for read in ours:
        assert ours[read] == theirs[read], (read, ours[read], theirs[read])


def everything(view, reach):
    """All that a view returns, with each id replaced by its text and the wall clock left out."""
    listed = view.list(limit=1000, reach=reach)
    text_of = cache(lambda id: view.get(id, reach=reach).text)

    def plain(value):
        if isinstance(value, dict):
            kept = {name: plain(item) for name, item in value.items() if name not in WALL_CLOCK}
            return kept | ({"strength": round(value["strength"], 3)} if "strength" in value else {})
        if isinstance(value, list):
            return list(map(plain, value))
        return text_of(value) if re.fullmatch("[0-9a-f]{16}", str(value)) else value

    reads = (
        "recent",
        "stats",
        "profile",
        "profile_versions",
        "summary",
        "graph",
        "relations",
        "patterns",
        "projects",
        "facets",
        "conversations",
    )
    answers = {read: getattr(view, read)(reach=reach) for read in reads}
    answers["list"] = listed
    answers["cards"] = [view.profile(about=name, reach=reach) for name in ("ana", "Ben", "Ida", "sister")]
    answers["briefing"] = view.briefing()
    answers["permissions"] = list(view.permissions([memory.id for memory in listed]).values())
    answers["around"] = [view.conversation(one.id, before=2, after=1, reach=reach) for one in listed[:4]]
    answers["links"] = [view.links(memory.id, reach=reach) for memory in listed[:4]]
    for query in QUERIES:
        answers[query] = view.context(query, now=NOW, reach=reach)
        messages = [{"role": "user", "content": text} for text in (query, "and what else?")]
        answers[f"{query}, explained"] = view.explain_context(messages, now=NOW, reach=reach, max_tokens=150)
        answers[f"{query} search"] = [found := view.search(query, reach=reach), found.total]
        answers[f"{query} grouped"] = view.grouped(query, now=NOW, reach=reach)
        for method in ("hybrid", "keyword", "graph"):
            answers[f"{query} {method}"] = view.recall(
                query, now=NOW, reach=reach, method=method, explain=True
            )
    return plain(to_jsonable_python(answers))
