"""Home, the profile and projects."""

from starlette.responses import Response

from tactful.access.model import EVERY_PROJECT
from tactful.http.console.language import Refusal
from tactful.http.console.visit import Pages, Visit
from tactful.records import Memory
from tactful.view import View

pages = Pages()

_PERIODS = (30, 90, 365)
_MOST_ENTRIES = 500


@pages.get("/")
def home(visit: Visit) -> Response:
    view, days = visit.view, visit.number("days", _PERIODS[0])
    if days not in _PERIODS:
        raise Refusal("days", visit.say("The address has a mistake in it."))
    host = visit.host
    return visit.render(
        "home.html",
        stats=view.stats(),
        days=view.activity(days=days),
        periods=_PERIODS,
        conversations=view.conversations(limit=5),
        latest=view.list(limit=5),
        health=host and host.health(),
        metrics=host and host.metrics(),
        jobs=host.jobs() if host else [],
    )


@pages.get("/profile")
def profile(visit: Visit) -> Response:
    view, about = visit.view, visit.asked("about")
    found = view.profile(
        about=about, as_of=visit.asked("as_of"), limit=_MOST_ENTRIES if visit.asked("all") else None
    )
    topics = found.by_topic()
    entries = [one for some in topics.values() for one in some]
    sources = view.get_many([one.sources[0] for one in entries if one.sources])
    versions = [] if about else view.profile_versions(limit=20)
    changed = view.get_many([change.id for version in versions for change in version.changes[:5]])
    return visit.render(
        "profile.html",
        profile=found,
        topics=topics,
        sources={one.id: one for one in sources},
        earlier=_earlier(view, entries),
        allowed=view.permissions([one.id for one in entries]),
        versions=versions,
        changed={one.id: one for one in changed},
        others=list(
            dict.fromkeys(
                [*found.people, *(one.id for one in visit.names.facets.people[:20] if one.id != view.person)]
            )
        ),
    )


def _earlier(view: View, entries: list[Memory]) -> dict[str, list[Memory]]:
    """For each entry, what it replaced, and what that replaced in turn."""
    replaced: dict[str, list[Memory]] = {}
    for one in view.list(kinds=["profile", "preference", "fact", "intention"], limit=4 * _MOST_ENTRIES):
        if one.superseded_by:
            replaced.setdefault(one.superseded_by, []).append(one)

    def before(id: str) -> list[Memory]:
        found = replaced.pop(id, [])
        for one in found:
            found += replaced.pop(one.id, [])
        return found

    return {entry.id: before(entry.id) for entry in entries}


@pages.post("/profile/{id}", back=profile)
def correct(visit: Visit) -> Response:
    visit.view.update(visit.id, text=visit.text(f"text-{visit.id}"), expected_version=visit.word("version"))
    return visit.done(visit.link("/profile", about=visit.asked("about")), visit.say("Corrected."))


@pages.get("/projects")
def projects(visit: Visit) -> Response:
    found = visit.bearer.view(visit.seat.get("as"), visit.seat.get("in"), EVERY_PROJECT).projects()
    return visit.render("projects.html", projects=visit.slice(found))
