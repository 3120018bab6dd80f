"""An overview of what a view can see. It needs no search and no model."""

from dataclasses import dataclass

import numpy as np

from tactful.engine.reader import Reader
from tactful.index import selection
from tactful.index.arrays import Array
from tactful.index.segment import KINDS
from tactful.records import Kind, Memory
from tactful.storage.scans import Depth


@dataclass(frozen=True, slots=True)
class Group:
    kind: Kind
    count: int
    memories: list[Memory]


@dataclass(frozen=True, slots=True)
class Summary:
    """The current memories of a view by kind, with the most important of each."""

    total: int
    groups: list[Group]


def summary(reader: Reader, limit: int) -> Summary:
    snapshot = reader.snapshot(Depth.HEADS)
    listed = np.flatnonzero(selection.allowed(snapshot, {}, snapshot.claims))
    kinds = snapshot.column("kind")[listed]
    outdated = np.isin(snapshot.column("id")[listed], list(snapshot.claims.successors))
    groups = []
    for number in np.unique(kinds).tolist():
        some: Array = listed[(kinds == number) & (~outdated | (KINDS[number] == "turn"))]
        if len(some):
            rows = reader.rows_at(snapshot, selection.foremost(snapshot, some, limit))
            groups.append(Group(KINDS[number], len(some), reader.memories(rows)))
    groups.sort(key=lambda group: group.kind == "turn")
    return Summary(sum(group.count for group in groups), groups)
