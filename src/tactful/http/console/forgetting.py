"""Forgetting one memory or many: first what that would take, then the deed."""

from starlette.responses import RedirectResponse, Response

from tactful.engine.reader import not_found
from tactful.http.console import library
from tactful.http.console.language import Refusal
from tactful.http.console.rendering import url
from tactful.http.console.visit import Pages, Visit, allowed
from tactful.inputs import MAX_ITEMS

pages = Pages()

_MOST_LISTED = 200


def _chosen(visit: Visit) -> list[str]:
    return [str(id) for id in visit.form.getlist("ids")]


def _preview(visit: Visit, ids: list[str], *, not_theirs: int = 0) -> Response:
    view = visit.view
    going = view.forget_many(ids, dry_run=True)
    if not going.matched:
        raise not_found()
    named, gone = set(ids), set(going.ids)
    with_sources = allowed(lambda: view.forget_many(ids, sources=True, dry_run=True).ids) or []
    parts = {
        "chosen": [id for id in ids if id in gone],
        "others": [id for id in going.ids if id not in named],
        "sources": [id for id in with_sources if id not in gone],
        "current": going.current,
    }
    listed = {name: (view.get_many(some[:_MOST_LISTED]), len(some)) for name, some in parts.items()}
    return visit.render("forget.html", ids=parts["chosen"], not_theirs=not_theirs, **listed)


@pages.get("/memories/{id}/forget")
def confirm(visit: Visit) -> Response:
    return _preview(visit, [visit.id])


@pages.get("/library/select")
def reopen(visit: Visit) -> Response:
    """A selection is not in the address, so opening that afresh leads back to its search."""
    return RedirectResponse(url("/library", **visit.query), 303)


@pages.post("/library/select", back=None)
def confirm_many(visit: Visit) -> Response:
    """The address has the library's search, for when all that it matches is chosen."""
    ids = _chosen(visit)
    if visit.word("all"):
        ids = [one.id for one in library.find(visit, 0, MAX_ITEMS).memories]
    theirs = [id for id, acts in visit.view.permissions(ids).items() if "forget" in acts]
    if not theirs:
        raise Refusal("ids", visit.say("Select at least one memory of your own."))
    return _preview(visit, theirs, not_theirs=len(ids) - len(theirs))


@pages.post("/library/forget", back=None)
def forget(visit: Visit) -> Response:
    erasure = visit.view.forget_many(_chosen(visit), sources=bool(visit.word("sources")))
    if not erasure.matched:
        raise not_found()
    notice = visit.say("{n} memory is forgotten.|{n} memories are forgotten.", n=len(erasure.ids))
    if erasure.pending:
        notice += " " + visit.say("The last traces leave the disk shortly.")
    return visit.done(visit.back or visit.link("/library"), notice)
