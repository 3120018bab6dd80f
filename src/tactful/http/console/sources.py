"""Uploaded exports, past imports and connected folders."""

from typing import Any
from zoneinfo import available_timezones

from starlette.datastructures import UploadFile
from starlette.responses import RedirectResponse, Response

from tactful.errors import NotFound
from tactful.http.console.importing import Work
from tactful.http.console.language import Refusal
from tactful.http.console.visit import Pages, Visit, allowed
from tactful.store import Store

pages = Pages()

_QUICK_SECONDS = 1
"""An import that ends within this is shown as done, with no page of progress."""


def _choices() -> dict[str, Any]:
    from tactful.sources.readers import FORMATS

    return {"formats": FORMATS, "zones": sorted(available_timezones())}


@pages.get("/sources")
def sources(visit: Visit) -> Response:
    store, person = visit.bearer.store_for(None, writing=False)
    found = host.discover_sources() if (host := visit.host) else []
    work = visit.imports.of(visit.bearer.token.person)
    return visit.render(
        "sources.html",
        work=work if work and person in (None, work.person) else None,
        past=visit.slice(store.imports(person)),
        sources=store.sources(person),
        discovered=[one for one in found if not one.connected],
        **_choices(),
    )


def _store_for(visit: Visit, person: str, *, as_rooms: bool, writing: bool) -> Store:
    if as_rooms:  # It makes rooms, and speaks for other people.
        return visit.bearer.store(writing=writing)
    return visit.bearer.store_for(person, writing=writing)[0]


def _options(visit: Visit) -> dict[str, Any]:
    return {
        "me": [me] if (me := visit.word("me")) else [],
        "as_rooms": bool(visit.word("as_rooms")),
        "dry_run": bool(visit.word("dry_run")),
        **{name: visit.word(name) for name in ("format", "timezone", "date_order")},
    }


def _start(visit: Visit, store: Store, work: Work) -> Response:
    visit.imports.start(visit.bearer.token.person, store, work)
    work.ended.wait(_QUICK_SECONDS)
    return RedirectResponse("/sources/upload", 303)


def _work(visit: Visit, *, writing: bool) -> tuple[Work, Store]:
    if (work := visit.imports.of(visit.bearer.token.person)) is None:
        raise NotFound("No upload is waiting.", code="upload_not_found")
    return work, _store_for(visit, work.person, as_rooms=work.options["as_rooms"], writing=writing)


@pages.get("/sources/upload")
def progress(visit: Visit) -> Response:
    work, _ = _work(visit, writing=False)
    running = not work.ended.is_set()
    if not running and work.report and work.report.id:
        return RedirectResponse(f"/imports/{work.report.id}", 303)
    response = visit.render("upload.html", work=work, running=running, **_choices())
    if running:
        response.headers["Refresh"] = "1"
    return response


@pages.post("/sources/upload", back=sources)
def upload(visit: Visit) -> Response:
    from tactful.sources.uploads import spool

    options, own = _options(visit), visit.bearer.token.person
    person = (visit.pick("person", "person") if visit.host else visit.word("person")) or own
    store = _store_for(visit, person, as_rooms=options["as_rooms"], writing=True)
    file = visit.form.get("file")
    if not isinstance(file, UploadFile) or not file.filename:
        raise Refusal("file", visit.say("Choose a file to import."))
    return _start(visit, store, Work(spool(file.file), file.filename, person, options))


@pages.post("/sources/again", back=progress)
def again(visit: Visit) -> Response:
    work, options = _work(visit, writing=True)[0], _options(visit)
    if work.file.closed:
        raise NotFound("No upload is waiting.", code="upload_not_found")
    store = _store_for(visit, work.person, as_rooms=options["as_rooms"], writing=True)
    return _start(visit, store, Work(work.file, work.name, work.person, options))


@pages.post("/sources/stop", back=None)
def stop(visit: Visit) -> Response:
    work, _ = _work(visit, writing=True)
    work.stop.set()
    work.ended.wait(_QUICK_SECONDS)
    return RedirectResponse("/sources/upload", 303)


@pages.post("/sources/discard", back=None)
def discard(visit: Visit) -> Response:
    if (work := _work(visit, writing=True)[0]).ended.is_set():
        visit.imports.drop(visit.bearer.token.person, work)
    return RedirectResponse("/sources", 303)


@pages.get("/imports/{id}")
def past_import(visit: Visit) -> Response:
    store, person = visit.bearer.store_for(None, writing=False)
    if (past := next((one for one in store.imports(person) if one.id == visit.id), None)) is None:
        raise NotFound("No import has that id.", code="import_not_found")
    return visit.render(
        "import.html",
        past=past,
        speakers=allowed(lambda: store.import_speakers(past.id, person=person)),
        waiting=visit.host and store.metrics().queues["embedding"],
    )


@pages.post("/imports/{id}/claim", back=past_import)
def claim(visit: Visit) -> Response:
    store, person = visit.bearer.store_for(None, writing=True)
    turns = store.claim_speaker(visit.id, visit.text("speaker"), person=person)
    notice = visit.say("{n} message now counts as your own.|{n} messages now count as your own.", n=turns)
    return visit.done(f"/imports/{visit.id}", notice)


@pages.post("/imports/{id}/undo", back=past_import)
def undo(visit: Visit) -> Response:
    store, person = visit.bearer.store_for(None, writing=True)
    gone, who = store.undo_import(visit.id, person=person), visit.bearer.token.person
    if (work := visit.imports.of(who)) and work.report and work.report.id == visit.id:
        visit.imports.drop(who, work)
    return visit.done("/sources", visit.say("The import is undone. Memories deleted: {n}.", n=len(gone.ids)))


@pages.post("/sources/connect", back=sources)
def connect(visit: Visit) -> Response:
    store = visit.bearer.store(writing=True)
    store.connect_source(
        visit.text("path").strip(), visit.pick("owner", "person") or visit.bearer.token.person
    )
    return visit.done("/sources", visit.say("Connected. It is read in the background from now on."))


@pages.post("/sources/sync", back=sources)
def sync(visit: Visit) -> Response:
    store, person = visit.bearer.store_for(None, writing=True)
    result = store.sync_sources(visit.text("source"), person=person, embed=False)[0]
    if result.error:
        return RedirectResponse("/sources#connected", 303)
    return visit.done("/sources", visit.say("The folder was read."), report=result.imported)


@pages.post("/sources/disconnect", back=sources)
def disconnect(visit: Visit) -> Response:
    store, person = visit.bearer.store_for(None, writing=True)
    erasure = store.disconnect_source(visit.text("source"), person=person, erase=bool(visit.word("erase")))
    return visit.done("/sources", visit.say("Disconnected. Memories deleted: {n}.", n=len(erasure.ids)))
