"""The other memories that hold a memory's words, and so share its fate."""

import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import chain

from tactful import units
from tactful.access.model import SECRET
from tactful.engine.change import Change
from tactful.engine.embedder import analyse_rows
from tactful.storage import homes, memories, threads
from tactful.storage.rows import Row
from tactful.storage.spaces import Tx
from tactful.text import credentials


def replies(change: Change, rows: Sequence[Row]) -> list[Row]:
    """The replies to turns, also those that a turn left behind when it was moved out of its room."""
    left_behind = [id for row in rows for id in row.details.get("replies", ())]
    moved = change.lock_rows(memories.fetch(change.tx, left_behind).values()) if left_behind else {}
    return [*threads.replies_to(change.tx, rows), *moved.values()]


def echoes(change: Change, secret: Row) -> Iterator[Row]:
    """The assistant's later turns that say a credential again: in its session, or as secrets in its home."""
    if not (values := credentials.values(secret.whole_text)):
        return
    tx, home = change.tx, change.homes[secret.label.home]
    said = re.compile("|".join(rf"(?<![A-Za-z0-9]){re.escape(value)}(?![A-Za-z0-9])" for value in values))
    homes.load_labels(tx, {home.id: home})
    labels = [id for id, label in home.labels.items() if (label.kind, label.sensitivity) == ("turn", SECRET)]
    secrets = memories.fetch(tx, memories.ids_with_labels(tx, home.id, labels)).values()
    for row in chain(threads.after(tx, home.id, secret.details.get("session"), secret.stamp), secrets):
        if row.by_assistant and row.stamp > secret.stamp and said.search(row.whole_text):
            yield row


def merges(tx: Tx, note: Row) -> list[Row]:
    """The marks by which upkeep merged a note and its twins. Each cites a duplicate, then the one kept."""

    def marks_on(ids: list[int]) -> list[Row]:
        return [row for row in memories.learned_from(tx, ids) if row.details.get("folds") == "duplicate"]

    found = marks_on([note.id]) if note.digest is not None else []
    return found and marks_on([mark.details["sources"][1] for mark in found])


def twins(tx: Tx, note: Row, marks: Sequence[Row]) -> list[Row]:
    ids = {id for mark in marks for id in mark.details["sources"]} - {note.id}
    return list(memories.fetch(tx, ids).values()) if ids else []


def merge_again(change: Change, marks: Sequence[Row], notes: Sequence[Row]) -> None:
    """Keep twins merged that were edited alike, which withdrew these marks."""
    by_id = {note.id: note for note in notes}
    again = []
    for mark in (mark for mark in marks if mark.id in change.removed):
        duplicate, kept = (by_id[id] for id in mark.details["sources"])
        like = {"label": kept.label, "text": duplicate.text, "expires": kept.expires}
        new = {"id": units.new_id(), "stamp": max(duplicate.stamp, kept.stamp), "changed": 0}
        again.append(replace(deepcopy(mark), **like, **new))  # type: ignore[arg-type]
    analyse_rows(again)
    change.add(again)
