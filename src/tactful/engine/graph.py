"""Reading links, among visible memories only."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from tactful import units
from tactful.embedding.calibration import Calibration
from tactful.engine.links import REMOVED, Link, LinkType, no_link
from tactful.engine.reader import Reader
from tactful.index import selection
from tactful.ranking import related
from tactful.records import Memory
from tactful.storage.scans import Depth

_MOST_SCANS = 32
"""Finding one memory's automatic links takes a scan. Past this many, a walk follows only the others."""


@dataclass(frozen=True, slots=True)
class Graph:
    nodes: list[Memory]
    edges: list[Link]
    truncated: bool
    """There are more nodes than `limit`."""


class _Edge(NamedTuple):
    source: int
    target: int
    type: str
    strength: float
    automatic: bool


class _Web:
    """The edges of one view, between positions of its snapshot."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self._settings = reader, reader.engine.settings
        self.automatic = self._settings.mode == "ultra"
        self.snapshot = snapshot = reader.snapshot(Depth.FULL if self.automatic else Depth.HEADS)
        self.listed = selection.allowed(snapshot, {}, snapshot.claims)
        self.linkable = related.linkable(snapshot)
        self.stored = snapshot.links()
        self.scale = reader.engine.embedder.calibration() if self.automatic else Calibration()

    def position(self, id: str) -> int:
        return int(self.snapshot.positions([self._reader.row(id).id])[0])

    def made(self, position: int) -> list[_Edge]:
        when = (self._reader.now, self._settings.half_life)
        return [
            _Edge(a, b, link.type, related.link_strength(self.snapshot, a, b, link, *when), False)
            for a, b, link in self.stored.get(position, ())
            if link.type != REMOVED
        ]

    def implied(self, position: int) -> list[_Edge]:
        """From a learned memory to its first source, and from an outdated one to what replaced it."""
        snapshot = self.snapshot
        if not self.automatic or not self.linkable[position]:
            return []
        successor = snapshot.claims.successors.get(int(snapshot.column("id")[position])) or 0
        ends = snapshot.positions([snapshot.column("source")[position], successor]).tolist()
        found = zip(ends, ("reference", "temporal"), strict=True)
        return self._unless_set(_Edge(position, end, type, 1.0, True) for end, type in found if end >= 0)

    def alike(self, position: int, near: Iterable[tuple[int, float]] | None = None) -> list[_Edge]:
        if not self.automatic:
            return []
        near = related.related(self.snapshot, self.scale, position, self.linkable) if near is None else near
        return self._unless_set(_Edge(position, other, "semantic", cosine, True) for other, cosine in near)

    def _unless_set(self, edges: Iterable[_Edge]) -> list[_Edge]:
        """What a person made or removed between two memories overrides what would be automatic."""
        return [e for e in edges if all(e.target not in entry[:2] for entry in self.stored.get(e.source, ()))]

    def around(self, position: int, *, scan: bool = True) -> list[_Edge]:
        return self.ordered(
            [*self.made(position), *self.implied(position), *(self.alike(position) if scan else ())]
        )

    def ordered(self, edges: Iterable[_Edge]) -> list[_Edge]:
        """Made before automatic, then the strongest. A pair has at most one automatic edge."""
        written = self.snapshot.column("written")
        unique: dict[object, _Edge] = {}
        for edge in sorted(
            edges, key=lambda e: (e.automatic, -e.strength, written[e.source], written[e.target], e.type)
        ):
            unique.setdefault(frozenset(edge[:2]) if edge.automatic else edge, edge)
        return list(unique.values())

    def shown(self, edges: Iterable[_Edge]) -> list[Link]:
        ids = self.snapshot.column("id")
        return [
            Link(units.show_id(int(ids[a])), units.show_id(int(ids[b])), cast(LinkType, type), strength, auto)
            for a, b, type, strength, auto in edges
        ]


def links(reader: Reader, id: str, type: LinkType | None) -> list[Link]:
    web = _Web(reader)
    found = web.shown(edge for edge in web.around(web.position(id)) if type in (None, edge.type))
    reader.shown += {units.parse_id(end) for link in found for end in (link.source, link.target)}
    return found


def between(reader: Reader, source: str, target: str, type: LinkType | None) -> Link:
    """The strongest link from one memory to another. An automatic link may be named from either end."""
    web = _Web(reader)
    a, b = web.position(source), web.position(target)
    for edge in web.ordered([*web.around(a), *web.around(b)]):
        if type in (None, edge.type) and (edge[:2] == (a, b) or (edge.automatic and edge[:2] == (b, a))):
            return web.shown([edge])[0]
    raise no_link()


def graph(reader: Reader, id: str | None, depth: int, limit: int) -> Graph:
    web = _Web(reader)
    nodes, edges = _overview(web, limit) if id is None else _walk(web, web.position(id), depth, limit)
    kept = nodes[:limit]
    inside = set(kept)
    edges += [edge for node in kept for edge in (*web.made(node), *web.implied(node))]
    among = web.ordered(edge for edge in edges if edge.source in inside and edge.target in inside)
    return Graph(reader.memories(reader.rows_at(web.snapshot, kept)), web.shown(among), len(nodes) > limit)


def _walk(web: _Web, start: int, depth: int, limit: int) -> tuple[list[int], list[_Edge]]:
    nodes, edges, distance = [start], [], {start: 0}
    for nth, node in enumerate(nodes):
        if distance[node] == depth or len(nodes) > limit:
            break
        for edge in web.around(node, scan=nth < _MOST_SCANS):
            edges.append(edge)
            if (far := edge.target if edge.source == node else edge.source) not in distance:
                distance[far] = distance[node] + 1
                nodes.append(far)
    return nodes, edges


def _overview(web: _Web, limit: int) -> tuple[list[int], list[_Edge]]:
    """What people linked, then the most important notes and facts, then turns while there is room."""
    snapshot = web.snapshot
    linked = [node for node, held in web.stored.items() if any(link.type != REMOVED for *_, link in held)]
    tiers = (np.array(linked, np.intp), np.flatnonzero(web.linkable), np.flatnonzero(web.listed))
    nodes: dict[int, None] = {}
    for tier in tiers:
        if len(nodes) <= limit:
            nodes |= dict.fromkeys(selection.foremost(snapshot, tier[web.listed[tier]], limit + 1).tolist())
    kept = list(nodes)[:limit]
    if not kept or not web.automatic:
        return list(nodes), []
    near = zip(kept, related.related_within(snapshot, web.scale, np.array(kept)), strict=True)
    return list(nodes), [edge for node, some in near for edge in web.alike(node, some)]
