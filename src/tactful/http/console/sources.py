"""Connected folders, and uploaded exports."""

from io import IOBase
from typing import cast

from starlette.datastructures import UploadFile
from starlette.responses import Response

from tactful.errors import InvalidInput, Unavailable
from tactful.http.console.library import tags_of
from tactful.http.console.visit import Pages, Visit

pages = Pages()


@pages.get("/sources")
def sources(visit: Visit) -> Response:
    from tactful.sources.formats import FORMATS

    store, person = visit.bearer.store_for(None, writing=False)
    found = host.discover_sources() if (host := visit.host) else []
    return visit.render(
        "sources.html",
        sources=store.sources(person),
        discovered=[one for one in found if not one.connected],
        formats=FORMATS,
    )


@pages.post("/sources/upload", back=sources)
def upload(visit: Visit) -> Response:
    person = visit.word("person") or visit.bearer.token.person
    store, _ = visit.bearer.store_for(person, writing=True)
    if as_rooms := bool(visit.word("as_rooms")):  # It makes rooms, and speaks for other people.
        store = visit.bearer.store(writing=True)
    file = visit.form.get("file")
    if not isinstance(file, UploadFile) or not file.filename:
        raise InvalidInput("file: is missing. Choose an export.")
    report = store.import_upload(
        cast(IOBase, file.file),
        file.filename,
        person,
        me=tags_of(visit.text("me")),
        as_rooms=as_rooms,
        dry_run=bool(visit.word("dry_run")),
        embed=False,
        **{name: visit.word(name) for name in ("format", "timezone", "date_order")},
    )
    notice = "This was a preview. Nothing was stored." if report.dry_run else "The import is finished."
    return visit.done("/sources", notice, report=report)


@pages.post("/sources/connect", back=sources)
def connect(visit: Visit) -> Response:
    store = visit.bearer.store(writing=True)
    store.connect_source(visit.text("path").strip(), visit.word("owner") or visit.bearer.token.person)
    return visit.done("/sources", "Connected. It is read in the background from now on.")


@pages.post("/sources/sync", back=sources)
def sync(visit: Visit) -> Response:
    store, person = visit.bearer.store_for(None, writing=True)
    results = store.sync_sources(visit.text("source"), person=person, embed=False)
    if failures := [result.error for result in results if result.error]:
        raise Unavailable(failures[0])
    return visit.done("/sources", "Synced.", report=results[0].imported)


@pages.post("/sources/disconnect", back=sources)
def disconnect(visit: Visit) -> Response:
    store, person = visit.bearer.store_for(None, writing=True)
    erasure = store.disconnect_source(visit.text("source"), person=person, erase=bool(visit.word("erase")))
    return visit.done("/sources", f"Disconnected. Memories deleted: {len(erasure.ids):,}.")
