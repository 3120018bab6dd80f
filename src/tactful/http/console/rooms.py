"""Rooms and people, for the host."""

from collections import Counter

from starlette.responses import Response

from tactful.errors import Conflict, InvalidInput
from tactful.http.console.rendering import url
from tactful.http.console.visit import Pages, Visit, allowed

pages = Pages()


def _matches(visit: Visit, id: str) -> bool:
    return (visit.asked("q") or "").casefold() in id.casefold()


@pages.get("/rooms")
def rooms(visit: Visit) -> Response:
    found = [room for room in visit.bearer.store(writing=False).rooms() if _matches(visit, room.id)]
    return visit.render("rooms.html", rooms=visit.slice(found))


@pages.post("/rooms", back=rooms)
def create(visit: Visit) -> Response:
    store, id = visit.bearer.store(writing=True), visit.text("id").strip()
    if any(room.id == id for room in store.rooms()):
        raise Conflict("id: is taken. Open that room to change it.")
    store.set_room(id, visit.lines("members") or None, visit.word("access"))
    return visit.done(url("/room", id=id), "The room is created.")


@pages.get("/room")
def room(visit: Visit) -> Response:
    found = visit.bearer.store(writing=False).room(visit.id)
    return visit.render("room.html", room=found, members=visit.slice(found.members or []))


@pages.post("/room/access", back=room)
def set_access(visit: Visit) -> Response:
    visit.bearer.store(writing=True).set_room(visit.id, access=visit.word("access"))
    return visit.done(url("/room", id=visit.id), "Saved.")


@pages.post("/room/members", back=room)
def set_members(visit: Visit) -> Response:
    store = visit.bearer.store(writing=True)
    if not (members := visit.lines("members")):
        raise InvalidInput("members: is empty. Give one person a line.")
    store.set_room(visit.id, members)
    return visit.done(url("/room", id=visit.id), "Saved.")


@pages.post("/room/join", back=room)
def join(visit: Visit) -> Response:
    visit.bearer.store(writing=True).join(visit.id, visit.text("person").strip())
    return visit.done(url("/room", id=visit.id), "Added.")


@pages.post("/room/leave", back=room)
def leave(visit: Visit) -> Response:
    visit.bearer.store(writing=True).leave(visit.id, visit.text("member"))
    return visit.done(url("/room", id=visit.id), "Removed. They keep only what they own.")


@pages.get("/people")
def people(visit: Visit) -> Response:
    store = visit.bearer.store(writing=False)
    in_rooms = Counter(person for room in store.rooms() for person in room.members or ())
    tokens = Counter(token.person for token in store.tokens() if token.state == "active")
    sources = Counter(source.person for source in store.sources())
    found = sorted(person for person in in_rooms | tokens | sources if _matches(visit, person))
    return visit.render(
        "people.html", people=visit.slice(found), rooms=in_rooms, tokens=tokens, sources=sources
    )


@pages.get("/person")
def person(visit: Visit) -> Response:
    store = visit.bearer.store(writing=False)
    accounts = store.accounts(visit.id)
    return visit.render(
        "person.html",
        accounts=[account for account in accounts if account != visit.id],
        stats=allowed(visit.bearer.view(visit.id).stats),
        rooms=visit.slice(
            [room for room in store.rooms() if not set(accounts).isdisjoint(room.members or ())]
        ),
    )


@pages.post("/person/erase", back=person)
def erase(visit: Visit) -> Response:
    store = visit.bearer.store(writing=True)
    if visit.text("confirmation") != visit.id:
        raise InvalidInput("confirmation: must be the person's id, exactly.")
    return visit.done("/people", f"Erased. Memories deleted: {len(store.erase(visit.id).ids):,}.")
