"""The graph: people and topics, which open into memories and their links."""

from collections.abc import Sequence
from typing import Any

from starlette.responses import JSONResponse, Response

from tactful.http.console.rendering import clip, gist
from tactful.http.console.visit import Pages, Visit
from tactful.records import Memory

pages = Pages()

_PEOPLE, _TOPICS, _MEMORIES, _LINKED = 8, 12, 8, 20


class _Drawing:
    """What the page's script draws. A node's `around` is the address of its neighbours."""

    def __init__(self, visit: Visit) -> None:
        self._visit = visit
        self.nodes: dict[str, dict[str, Any]] = {}
        self.edges: list[dict[str, Any]] = []

    def hub(self, by: str, value: str, label: str) -> str:
        """A person, a topic, a tag, a kind or a search."""
        visit, id = self._visit, f"{by}:{value}"
        pages = {"person": visit.link("/profile", about=value), "topic": visit.link("/profile")}
        self.nodes.setdefault(id, {
            "id": id,
            "shape": "person" if by == "person" else "topic",
            "badge": visit.language.word(by, "node"),
            "label": label,
            "text": label,
            "page": pages.get(by) or visit.link("/library", **{by: value}),
            "around": visit.link("/graph/around", **{by: value}),
            "graph": visit.link("/graph", **{by: value}),
        })  # fmt: skip
        return id

    def memory(self, memory: Memory) -> str:
        visit, label = self._visit, gist(self._visit.language, memory, 60)
        self.nodes[memory.id] = {
            "id": memory.id,
            "shape": "outdated" if memory.outdated else "memory",
            "badge": visit.language.word(memory.kind, "kind"),
            "label": label,
            "text": label if memory.sensitivity == "secret" else clip(memory.text, 400),
            "page": visit.link(f"/memories/{memory.id}"),
            "around": visit.link("/graph/around", id=memory.id),
            "graph": visit.link("/graph", id=memory.id),
        }
        return memory.id

    def join(self, source: str, target: str, type: str | None = None, *, made: bool = False) -> None:
        label = self._visit.language.word(type, "link") if type else ""
        self.edges.append({"source": source, "target": target, "label": label, "made": made})

    def spokes(self, hub: str, memories: Sequence[Memory]) -> None:
        for memory in memories[:_MEMORIES]:
            self.join(hub, self.memory(memory))


def _overview(visit: Visit, drawing: _Drawing) -> None:
    view, word = visit.view, visit.language.word
    me = drawing.hub("person", view.person, visit.names.person(view.person))
    profile, facets = view.profile(), view.facets()
    called = {one.id: one.name or one.id for one in facets.speakers}
    ties = {one.other: one.type for one in sorted(view.relations(), key=lambda one: one.type != "talks_with")}
    told = [name for name in profile.people if name.casefold() not in map(str.casefold, ties)]
    for person in [name for name in dict.fromkeys([*told, *ties, *called]) if name != view.person][:_PEOPLE]:
        tie = ties.get(person, "mentioned" if person in told else "heard")
        drawing.join(me, drawing.hub("person", person, called.get(person, person)), tie)
    topics = [("topic", str(topic), word(topic, "topic")) for topic in profile.by_topic()]
    topics += [("tag", one.id, f"#{one.id}") for one in facets.tags]
    if len(topics) < _TOPICS // 2:
        topics += [("kind", kind, word(kind, "kind")) for kind in view.stats().by_kind]
    for by, value, label in topics[:_TOPICS]:
        drawing.join(me, drawing.hub(by, value, label))
    if not drawing.edges:
        drawing.nodes.clear()


def _linked(visit: Visit, drawing: _Drawing, id: str, depth: int) -> None:
    found = visit.view.graph(id, depth=depth, limit=_LINKED)
    for memory in found.nodes:
        drawing.memory(memory)
    for link in found.edges:
        drawing.join(link.source, link.target, link.type, made=not link.automatic)


def _search(visit: Visit, drawing: _Drawing, query: str) -> None:
    found = visit.view.search(query, limit=_TOPICS)
    for memory in found:
        id = drawing.memory(memory)
        if memory.speaker and memory.role != "assistant":
            name = memory.display_name or visit.names.person(memory.speaker)
            drawing.join(drawing.hub("person", memory.speaker, name), id, "said")
        else:
            drawing.join(drawing.hub("q", query, query), id)
    for link in (link for memory in found for link in visit.view.links(memory.id)):
        if {link.source, link.target} <= drawing.nodes.keys():
            drawing.join(link.source, link.target, link.type, made=not link.automatic)


def _draw(visit: Visit, depth: int) -> dict[str, Any]:
    view, drawing, word = visit.view, _Drawing(visit), visit.language.word
    if visit.id:
        _linked(visit, drawing, visit.id, depth)
    elif query := visit.asked("q"):
        _search(visit, drawing, query)
    elif person := visit.asked("person"):
        told = [one for some in view.profile(about=person).by_topic().values() for one in some]
        hub = drawing.hub("person", person, visit.names.person(person))
        drawing.spokes(
            hub, told or view.list(speaker=person, limit=_MEMORIES) or view.search(person, limit=_MEMORIES)
        )
    elif topic := visit.asked("topic"):
        drawing.spokes(
            drawing.hub("topic", topic, word(topic, "topic")), view.profile().by_topic().get(topic, [])
        )
    elif tag := visit.asked("tag"):
        drawing.spokes(
            drawing.hub("tag", tag, f"#{tag}"), view.list(tags=[tag], sort="importance", limit=_MEMORIES)
        )
    elif kind := visit.asked("kind"):
        drawing.spokes(
            drawing.hub("kind", kind, word(kind, "kind")),
            view.list(kinds=[kind], sort="importance", limit=_MEMORIES),
        )
    else:
        _overview(visit, drawing)
    return {"nodes": list(drawing.nodes.values()), "edges": drawing.edges}


@pages.get("/graph")
def graph(visit: Visit) -> Response:
    return visit.render("graph.html", drawing=_draw(visit, depth=2))


@pages.get("/graph/around")
def around(visit: Visit) -> Response:
    return JSONResponse(_draw(visit, depth=1))
