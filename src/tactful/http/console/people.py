"""People, for the host."""

import tempfile
from functools import partial

from starlette.background import BackgroundTask
from starlette.responses import Response, StreamingResponse

from tactful.errors import NotFound
from tactful.http.console.language import Refusal
from tactful.http.console.visit import Pages, Visit, allowed

pages = Pages()

_CHUNK_BYTES = 2**16


def _unknown() -> NotFound:
    return NotFound("The space knows nobody with this id.", code="person_not_found")


@pages.get("/people")
def people(visit: Visit) -> Response:
    visit.bearer.store(writing=False)
    wanted = (visit.asked("q") or "").casefold()
    found = [
        one
        for one in visit.names.everyone
        if any(wanted in name.casefold() for name in (one.id, *one.display_names))
    ]
    return visit.render("people.html", people=visit.slice(found))


@pages.get("/person")
def person(visit: Visit) -> Response:
    store = visit.bearer.store(writing=False)
    accounts = store.accounts(visit.id)
    theirs = [one for one in visit.names.everyone if one.id in accounts]
    if not theirs and len(accounts) == 1:
        raise _unknown()
    return visit.render(
        "person.html",
        accounts=[account for account in accounts if account != visit.id],
        stats=allowed(visit.view_of(visit.id, None).stats),
        rooms=visit.slice(sorted({room for one in theirs for room in one.rooms}, key=visit.names.room)),
    )


@pages.post("/person/download", back=person)
def download(visit: Visit) -> Response:
    store = visit.bearer.store(writing=False)
    file = tempfile.TemporaryFile()  # noqa: SIM115 (closed once it is sent)
    store.export(file, person=visit.id)
    file.seek(0)
    headers = {"Content-Disposition": 'attachment; filename="tactful-export.jsonl"'}
    chunks = iter(partial(file.read, _CHUNK_BYTES), b"")
    return StreamingResponse(chunks, 200, headers, "application/x-ndjson", BackgroundTask(file.close))


@pages.post("/person/erase", back=person)
def erase(visit: Visit) -> Response:
    store, name = visit.bearer.store(writing=True), visit.names.person(visit.id)
    if visit.text("confirmation").strip() not in (visit.id, name):
        raise Refusal("confirmation", visit.say("Type “{name}” exactly.", name=name))
    if not (done := store.erase(visit.id)).matched:
        raise _unknown()
    return visit.done("/people", visit.say("Erased. Memories deleted: {n}.", n=len(done.ids)))
