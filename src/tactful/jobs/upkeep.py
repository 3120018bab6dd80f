"""Upkeep: importance, promotion, merging, the cap and dead links. Nothing here deletes a memory."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from datetime import timedelta

from tactful import units
from tactful.access.model import Home
from tactful.engine.change import Change, changing
from tactful.engine.core import Engine
from tactful.engine.notes import is_undated
from tactful.facts import corrections
from tactful.jobs.importance import score
from tactful.jobs.tasks import Counts, Outcome, Task, learned, membership_changes, still_founded, teaches
from tactful.ranking import related
from tactful.storage import homes, memories
from tactful.storage import upkeep as stored
from tactful.storage.rows import Row
from tactful.text.gist import gist

LONG_TERM = "long-term"
"""The tag of a promoted turn. No memory that has it fades."""

_UNSCORED = 0.5
_A_DOUBLING = 0.1
"""The share of the way to 1 that each doubling of its uses takes a memory."""
_BATCH = 256


def _given(row: Row) -> float:
    """A row's importance before use and disuse."""
    given, left = row.details.get("worth", (row.importance, row.importance))
    if left != row.importance:  # Someone has set it since.
        return row.importance
    unscored = row.version == 1 or (row.importance == _UNSCORED and "worth" not in row.details)
    return (
        score(row.text, row.details.get("role", "user")) if row.label.kind == "turn" and unscored else given
    )


def _strengthened(given: float, uses: int) -> float:
    return 1 - (1 - given) * (1 - _A_DOUBLING) ** max((uses + 1).bit_length() - 2, 0)


def _faded(row: Row, importance: float, half_life: timedelta, now: int) -> float:
    """Counted to the start of the era, so that the result is the same whenever in it upkeep runs."""
    if LONG_TERM in row.details.get("tags", ()):
        return importance
    idle = now - now % related.step(half_life) - max(row.written, row.updated or 0, row.used or 0)
    return importance * related.fading(idle, half_life)


def _tend(engine: Engine, row: Row, now: int) -> list[str]:
    """Bring a row's importance up to date, and say what that changed."""
    settings, given, done = engine.settings, _given(row), []
    worth = _strengthened(given, row.uses)
    is_turn, tags = row.label.kind == "turn", row.details.get("tags", [])
    if is_turn and round(worth, 4) >= settings.promote_threshold and LONG_TERM not in tags:
        row.details["tags"] = [*tags, LONG_TERM]
        done.append("promoted")
    worth = _faded(row, worth, settings.half_life, now)
    if abs(worth - row.importance) >= 1e-4:
        row.importance = round(worth, 4)
        if not is_turn or row.version > 1:  # A turn as it was said can be scored again instead.
            row.details["worth"] = [given, row.importance]
        done.append("rescored")
    return done


def _prepare_tending(engine: Engine, rows: list[Row], _: Callable[[], None]) -> Outcome:
    now = units.now()
    done = {row.id: what for row in rows if "folds" not in row.details and (what := _tend(engine, row, now))}
    if not done:
        return Outcome()

    def commit(change: Change) -> Counts:
        # A row that changed meanwhile is past this batch's progress, and so comes round again.
        ticks = stored.ticks(change.tx, list(done))
        kept = [row for row in rows if ticks.get(row.id) == (row.label.home, row.changed)]
        whole = [row for row in kept if "promoted" in done[row.id] or "worth" in row.details]
        change.save(whole)
        light = [row for row in kept if row.changed == ticks[row.id][1]]
        for row in light:
            row.changed = change.tick(row.label.home)
        stored.set_importance(change.tx, light)
        return Counts(what for row in kept for what in done[row.id])

    return Outcome(commit)


TENDING = Task("upkeep", _prepare_tending, timed=True)


def _prepare_merging(engine: Engine, rows: list[Row], lease: Callable[[], None]) -> Outcome:
    now = units.now()
    digests = {row.digest for row in rows if row.digest and _mergeable(row, now)}
    if not digests:
        return Outcome()
    with engine.space.read() as (tx, _):
        found = [row for row in memories.with_digests(tx, digests) if _mergeable(row, now)]
        sizes = Counter(row.digest for row in found)
        alike = sorted((row for row in found if sizes[row.digest] > 1), key=lambda row: row.stamp)
        edges = {home: membership_changes(tx, home) for home in {row.label.home for row in alike}}
        marks = memories.learned_from(tx, [row.id for row in alike])
    merged = {mark.details["sources"][0] for mark in marks if mark.details.get("folds") == "duplicate"}
    groups: defaultdict[Hashable, list[Row]] = defaultdict(list)
    for row in (row for row in alike if row.id not in merged):
        said = repr([row.details.get(name) for name in ("title", "tags", "metadata", "scene")])
        audience = (row.label, bisect_right(edges[row.label.home], row.stamp))
        groups[gist(row.text), said, row.expires, audience].append(row)
    new = [
        _mark(row, kept)
        for kept, *rest in groups.values()
        for row in rest
        if not corrections.is_forgotten(row, "merge")
    ]
    if not new:
        return Outcome()
    engine.embedder.prepare(new)
    outcome = Outcome()

    def commit(change: Change) -> Counts:
        outcome.rows = still_founded(change, new, alike)
        change.add(outcome.rows)
        return Counts(merged=len(outcome.rows))

    outcome.commit = commit
    return outcome


def _mergeable(row: Row, now: int) -> bool:
    return "key" not in row.details and not row.archived and is_undated(row) and teaches(row, now)


def _mark(duplicate: Row, kept: Row) -> Row:
    """A merge is a learned row that is never listed, so it ends when either note changes or goes."""
    said = {"key": f"same:{units.show_id(kept.id)}", "value": "same", "folds": "duplicate", "origin": "merge"}
    return learned([duplicate, kept], kept.label.kind, duplicate.text, 0, **said)


MERGING = Task("merging", _prepare_merging)


def _prepare_capping(engine: Engine, rows: list[Row], _: Callable[[], None]) -> Outcome:
    surplus = [id for home in {row.label.home for row in rows} for id in _surplus(engine, home)]

    def commit(change: Change) -> Counts:
        count = 0
        for start in range(0, len(surplus), _BATCH):
            found = memories.fetch(change.tx, surplus[start : start + _BATCH]).values()
            chosen = [row for row in found if row.label.home in change.homes and not row.archived]
            for row in chosen:
                row.archived = True
            change.save(chosen)
            count += len(chosen)
        return Counts(archived=count)

    return Outcome(commit if surplus else None)


def _surplus(engine: Engine, id: int) -> Iterator[int]:
    """The cap holds for each audience of a home apart, or hidden memories would push visible ones out."""
    with engine.space.read() as (tx, _):
        home = Home(id, None)
        homes.load_labels(tx, {id: home})
        edges, records = membership_changes(tx, id), stored.unarchived(tx, id, units.now())
    counts: Counter[Hashable] = Counter()
    for memory, number, stamp, is_note in records:
        label = home.labels[number]
        if (is_note or label.kind == "turn") and not label.grants and not label.is_global:
            audience = (label._replace(kind="turn"), bisect_right(edges, stamp))
            counts[audience] += 1
            if counts[audience] > (engine.settings.max_memories or units.FOREVER):
                yield memory


CAPPING = Task("cap", _prepare_capping, timed=True, whole=True)


def drop_dead_links(engine: Engine) -> int:
    with engine.space.read() as (tx, _):
        rows = stored.linked(tx)
        targets = {link.target for row in rows for link in row.links}
        dead = targets - stored.ticks(tx, list(targets)).keys()
    holders, count = [row for row in rows if any(link.target in dead for link in row.links)], 0
    for start in range(0, len(holders), _BATCH):
        with changing(engine, None) as change:
            current = list(change.lock_rows(holders[start : start + _BATCH]).values())
            for row in current:
                count += sum(link.target in dead and link.strength > 0 for link in row.links)
                row.links = [link for link in row.links if link.target not in dead]
            change.save(current)
    return count
