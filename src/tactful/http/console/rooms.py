"""Rooms and people, for the host."""

from collections import Counter

from starlette.responses import Response

from tactful.errors import Conflict, InvalidInput, NotFound
from tactful.http.console.rendering import url
from tactful.http.console.visit import Pages, Visit, allowed

pages = Pages()


def _matches(visit: Visit, id: str) -> bool:
    return (visit.asked("q") or "").casefold() in id.casefold()


@pages.get("/rooms")
def rooms(visit: Visit) -> Response:
    found = [
        room
        for room in visit.bearer.store(writing=False).rooms()
        if _matches(visit, f"{room.id} {room.name or ''}")
    ]
    return visit.render("rooms.html", rooms=visit.slice(found))


@pages.post("/rooms", back=rooms)
def create(visit: Visit) -> Response:
    store, id = visit.bearer.store(writing=True), visit.text("id").strip()
    if any(room.id == id for room in store.rooms()):
        raise Conflict("id: is taken. Open that room to change it.")
    members, name = visit.lines("members") or None, visit.word("name")
    complete = bool(members) and not visit.word("partial")
    store.set_room(id, members, visit.word("access"), name=name, complete=complete)
    return visit.done(url("/room", id=id), "The room is created.")


@pages.get("/room")
def room(visit: Visit) -> Response:
    found = visit.bearer.store(writing=False).room(visit.id)
    return visit.render("room.html", room=found, members=visit.slice(found.members or []))


@pages.post("/room/access", back=room)
def set_access(visit: Visit) -> Response:
    named = {"name": visit.word("name")} if "name" in visit.form else {}
    visit.bearer.store(writing=True).set_room(visit.id, access=visit.word("access"), **named)
    return visit.done(url("/room", id=visit.id), "Saved.")


@pages.post("/room/complete", back=room)
def set_complete(visit: Visit) -> Response:
    visit.bearer.store(writing=True).set_room(visit.id, complete=visit.word("complete"))
    return visit.done(url("/room", id=visit.id), "Saved.")


@pages.post("/room/members", back=room)
def set_members(visit: Visit) -> Response:
    store = visit.bearer.store(writing=True)
    if not (members := visit.lines("members")):
        raise InvalidInput("members: is empty. Give one person a line.")
    store.set_room(visit.id, members, complete=not visit.word("partial"))
    return visit.done(url("/room", id=visit.id), "Saved.")


@pages.post("/room/join", back=room)
def join(visit: Visit) -> Response:
    if not visit.bearer.store(writing=True).join(visit.id, visit.text("person").strip()):
        raise Conflict("person: is on the list already, or the room has no list. Nobody was added.")
    return visit.done(url("/room", id=visit.id), "Added.")


@pages.post("/room/leave", back=room)
def leave(visit: Visit) -> Response:
    if not visit.bearer.store(writing=True).leave(visit.id, visit.text("member")):
        raise NotFound("That person is not in this room, so nobody was removed.", code="member_not_found")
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
    if not (done := store.erase(visit.id)).matched:
        raise NotFound(
            "The space knows nobody with this id. Ids are compared exactly.", code="person_not_found"
        )
    return visit.done("/people", f"Erased. Memories deleted: {len(done.ids):,}.")
