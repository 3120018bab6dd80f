"""Rooms, for the host."""

from starlette.responses import Response

from tactful.errors import NotFound
from tactful.http.console.language import Refusal
from tactful.http.console.rendering import url
from tactful.http.console.visit import Pages, Visit, allowed

pages = Pages()

_LATEST_TURNS = 20


@pages.get("/rooms")
def rooms(visit: Visit) -> Response:
    wanted, name_of = (visit.asked("q") or "").lstrip("#").casefold(), visit.names.person
    found = [
        room
        for room in visit.bearer.store(writing=False).rooms()
        if any(
            wanted in name.casefold()
            for name in (room.id, room.name or "", *map(name_of, room.members or ()))
        )
    ]
    return visit.render(
        "rooms.html", rooms=visit.slice(sorted(found, key=lambda one: (one.name or one.id).casefold()))
    )


@pages.post("/rooms", back=rooms)
def create(visit: Visit) -> Response:
    store = visit.bearer.store(writing=True)
    id = visit.names.fresh("id", "room", visit.text("id").strip())
    store.set_room(id, [], visit.word("access"), name=visit.word("name"), complete=False)
    return visit.done(url("/room", id=id), visit.say("The room is created. Now add its members."))


def _existing(visit: Visit) -> str:
    """A mistyped address must not make a room."""
    if visit.id not in visit.names.rooms:
        raise NotFound("No such room.", code="room_not_found")
    return visit.id


@pages.get("/room")
def room(visit: Visit) -> Response:
    found, own = visit.bearer.store(writing=False).room(_existing(visit)), visit.bearer.token.person
    reader = own if own in (found.members or [own]) else (found.members or [own])[0]
    view = visit.view_of(reader, found.id)
    return visit.render(
        "room.html",
        room=found,
        members=visit.slice(sorted(found.members or [], key=visit.names.person)),
        reader=reader,
        turns=(allowed(lambda: view.list(kinds=["turn"], rooms=[found.id], limit=_LATEST_TURNS)) or [])[::-1],
    )


def _saved(visit: Visit) -> Response:
    return visit.done(url("/room", id=visit.id), visit.say("Saved."))


@pages.post("/room/access", back=room)
def set_access(visit: Visit) -> Response:
    named = {"name": visit.word("name")} if "name" in visit.form else {}
    visit.bearer.store(writing=True).set_room(_existing(visit), access=visit.word("access"), **named)
    return _saved(visit)


@pages.post("/room/complete", back=room)
def set_complete(visit: Visit) -> Response:
    visit.bearer.store(writing=True).set_room(_existing(visit), complete=visit.word("complete"))
    return _saved(visit)


@pages.post("/room/join", back=room)
def join(visit: Visit) -> Response:
    store, person = visit.bearer.store(writing=True), visit.someone("person")
    name = visit.names.person(person)
    if store.room(_existing(visit)).members is None:
        store.set_room(visit.id, [person], complete=False)
    elif not store.join(visit.id, person):
        raise Refusal("person", visit.say("{name} is a member already.", name=name))
    return visit.done(url("/room", id=visit.id), visit.say("{name} is added.", name=name))


@pages.post("/room/leave", back=room)
def leave(visit: Visit) -> Response:
    if not visit.bearer.store(writing=True).leave(visit.id, visit.text("member")):
        raise NotFound("That person is not in this room.", code="member_not_found")
    return visit.done(url("/room", id=visit.id), visit.say("Removed. They keep only what they own."))
