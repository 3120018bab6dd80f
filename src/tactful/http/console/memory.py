"""One memory: its history, sources, links and audience, and the forms that change it."""

import re
import time
from typing import Any, get_args

from starlette.responses import RedirectResponse, Response

from tactful.engine.links import LinkType
from tactful.http.console.language import Refusal
from tactful.http.console.library import tags_of
from tactful.http.console.visit import Pages, Visit, allowed
from tactful.records import Memory

pages = Pages()

_MOST_RELATED = 50


def _address(visit: Visit) -> str:
    return visit.link(f"/memories/{visit.id}", back=visit.back)


@pages.get("/memories/{id}")
def show(visit: Visit) -> Response:
    view = visit.view
    memory = view.get(visit.id)
    links = view.links(memory.id)[:_MOST_RELATED]
    others = [*memory.sources[:_MOST_RELATED], *(end for link in links for end in (link.source, link.target))]
    if memory.superseded_by:
        others.append(memory.superseded_by)
    permissions = view.permissions([memory.id, *(link.source for link in links)])
    history = allowed(lambda: view.history(memory.id))
    return visit.render(
        "memory.html",
        memory=memory,
        links=links,
        related={one.id: one for one in view.get_many(list(dict.fromkeys(others)))},
        history=history,
        # A note that was made a secret had the same words before.
        last_secret=max((one.version for one in history or () if one.secret), default=0),
        may=permissions.get(memory.id, []),
        linkable={id for id, acts in permissions.items() if "links" in acts},
        hearers=allowed(lambda: view.audience(memory.id)),
        link_types=get_args(LinkType),
    )


def _as_fields(memory: Memory, visit: Visit) -> dict[str, str]:
    """The memory as a browser sends its form back when nothing was touched."""
    expiry = memory.expires_at and memory.expires_at.astimezone(visit.zone).date().isoformat()
    return {
        "text": re.sub(r"\r\n?", "\n", memory.text).replace("\0", "\ufffd"),
        "title": re.sub(r"[\r\n]", "", memory.title or "").replace("\0", "\ufffd"),
        "tags": ", ".join(memory.tags),
        "kind": memory.kind,
        "sensitivity": memory.sensitivity,
        "scope": memory.scope,
        "importance": f"{round(memory.importance, 2):g}",
        "expires_at": expiry or "",
    }


@pages.get("/memories/{id}/edit")
def editor(visit: Visit) -> Response:
    memory = visit.view.get(visit.id)
    may = visit.view.permissions([memory.id]).get(memory.id, [])
    is_veiled = memory.sensitivity == "secret" and not visit.asked("reveal")
    if (is_veiled or "text" not in may) and not visit.form:
        return RedirectResponse(_address(visit), 303)
    return visit.render("edit.html", memory=memory, fields=_as_fields(memory, visit), may=may)


@pages.post("/memories/{id}/edit", back=editor)
def edit(visit: Visit) -> Response:
    view = visit.view
    # Only what was touched is sent. A grant may cover some fields and not others, and a sensitivity that
    # was raised while the form stood open must not be lowered by it.
    now = _as_fields(view.get(visit.id), visit)
    before = {name: visit.text(f"was_{name}", value) for name, value in now.items()}
    changes: dict[str, Any] = {
        name: visit.text(name) for name, was in before.items() if visit.text(name, was) != was
    }
    if not changes:
        return visit.done(_address(visit), visit.say("Nothing was changed."))
    if "title" in changes:
        changes["title"] = visit.word("title")
    if "tags" in changes:
        changes["tags"] = tags_of(changes["tags"])
    if "expires_at" in changes:
        changes["expires_at"] = visit.midnight("expires_at", visit.word("expires_at"))
        if changes["expires_at"] and changes["expires_at"].timestamp() <= time.time():
            raise Refusal("expires_at", visit.say("Choose a day to come. To be rid of it now, forget it."))
    view.update(visit.id, expected_version=visit.word("version"), **changes)
    return _after_change(visit, visit.say("Saved."))


def _after_change(visit: Visit, notice: str) -> Response:
    if visit.view.get_many([visit.id]):
        return visit.done(_address(visit), notice)
    return visit.done(visit.link("/library"), notice + " " + visit.say("It can no longer be seen from here."))


@pages.post("/memories/{id}/archive", back=show)
def archive(visit: Visit) -> Response:
    archived = visit.view.update(visit.id, archived=visit.word("archived")).archived
    return _after_change(
        visit, visit.say("Archived. Assistants no longer recall it.") if archived else visit.say("Restored.")
    )


@pages.post("/memories/{id}/share", back=show)
def share(visit: Visit) -> Response:
    visit.view.share(visit.id, person := visit.someone("person"), visit.word("level"))
    return _after_change(visit, visit.say("Shared with {name}.", name=visit.names.person(person)))


@pages.post("/memories/{id}/revoke", back=show)
def revoke(visit: Visit) -> Response:
    visit.view.revoke(visit.id, visit.text("grantee"))
    return _after_change(visit, visit.say("It is no longer shared with them."))


@pages.post("/memories/{id}/link", back=show)
def link(visit: Visit) -> Response:
    pasted = re.search(r"\b[0-9a-f]{16}\b", visit.text("other").partition("?")[0])
    if pasted is None:
        raise Refusal("other", visit.say("Paste the other memory’s id, or the address of its page."))
    visit.view.link(visit.id, pasted[0], visit.word("relation"))
    return _after_change(visit, visit.say("Linked."))


@pages.post("/memories/{id}/unlink", back=show)
def unlink(visit: Visit) -> Response:
    visit.view.unlink(visit.text("source"), visit.text("target"), visit.word("type"))
    return _after_change(visit, visit.say("The link is removed."))


@pages.post("/memories/{id}/lift", back=show)
def lift(visit: Visit) -> Response:
    lifted = visit.view.lift(visit.id)
    return visit.done(visit.link(f"/memories/{lifted.id}"), visit.say("It now holds in every project."))
