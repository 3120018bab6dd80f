"""Tokens and the audit log, for the host."""

from typing import Any, get_args

from starlette.responses import Response

from tactful.engine.audit_log import Action, Events
from tactful.errors import InvalidInput
from tactful.http.console.visit import Pages, Visit
from tactful.storage.audit import room_change

pages = Pages()


@pages.get("/tokens")
def tokens(visit: Visit) -> Response:
    newest_first = visit.bearer.store(writing=False).tokens()[::-1]
    return visit.render(
        "tokens.html", tokens=visit.slice(sorted(newest_first, key=lambda t: t.state != "active"))
    )


@pages.post("/tokens", back=tokens)
def create(visit: Visit) -> Response:
    kinds: Any = visit.form.getlist("kinds")
    store = visit.bearer.store(writing=True)
    rooms = [visit.names.known("rooms", "room", str(room)) for room in visit.form.getlist("rooms")]
    token = store.create_token(
        visit.someone("person"),
        name=visit.word("name"),
        host=bool(visit.word("host")),
        read_only=bool(visit.word("read_only")),
        agents=visit.lines("agents") or None,
        rooms=rooms or None,
        kinds=kinds or None,
        ttl=visit.word("ttl"),
    )
    return visit.done("/tokens", visit.say("The token is created."), secret=token.secret)


@pages.post("/tokens/{id}/revoke", back=tokens)
def revoke(visit: Visit) -> Response:
    visit.bearer.store(writing=True).revoke_token(visit.id)
    return visit.done("/tokens", visit.say("The token is revoked."))


@pages.get("/audit")
def audit(visit: Visit) -> Response:
    store = visit.bearer.store(writing=False)
    filters = {name: visit.asked(name) for name in ("person", "action", "room", "memory", "cursor")}
    try:
        events = store.audit(limit=50, **filters, **visit.period())
    except InvalidInput as error:
        visit.error, visit.failed, events = error, "search", Events()
    return visit.render("audit.html", events=events, actions=get_args(Action), room_change=room_change)
