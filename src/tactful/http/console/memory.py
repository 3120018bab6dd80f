"""One memory: its history, sources, links and audience, and the forms that change it."""

import re
import time
from typing import Any, get_args

from starlette.responses import RedirectResponse, Response

from tactful.engine.links import LinkType
from tactful.errors import InvalidInput
from tactful.http.console.library import tags_of
from tactful.http.console.visit import Pages, Visit, allowed
from tactful.records import Memory

pages = Pages()

_MOST_RELATED = 50


def _address(visit: Visit) -> str:
    return visit.link(f"/memories/{visit.id}")


@pages.get("/memories/{id}")
def show(visit: Visit) -> Response:
    view = visit.view
    memory = view.get(visit.id)
    links = view.links(memory.id)[:_MOST_RELATED]
    others = [*memory.sources[:_MOST_RELATED], *(end for link in links for end in (link.source, link.target))]
    if memory.superseded_by:
        others.append(memory.superseded_by)
    return visit.render(
        "memory.html",
        memory=memory,
        links=links,
        related={one.id: one for one in view.get_many(list(dict.fromkeys(others)))},
        history=allowed(lambda: view.history(memory.id)),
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
    if memory.sensitivity == "secret" and not visit.asked("reveal") and not visit.failed:
        return RedirectResponse(_address(visit), 303)
    return visit.render("edit.html", memory=memory, fields=_as_fields(memory, visit))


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
        return visit.done(_address(visit), "Nothing was changed.")
    if "title" in changes:
        changes["title"] = visit.word("title")
    if "tags" in changes:
        changes["tags"] = tags_of(changes["tags"])
    if "expires_at" in changes:
        changes["expires_at"] = visit.midnight("expires_at", visit.word("expires_at"))
        if changes["expires_at"] and changes["expires_at"].timestamp() <= time.time():
            raise InvalidInput("expires_at: must be a day to come. To be rid of it now, forget it.")
    view.update(visit.id, expected_version=visit.word("version"), **changes)
    return _after_change(visit, "Saved.")


def _after_change(visit: Visit, notice: str) -> Response:
    if visit.view.get_many([visit.id]):
        return visit.done(_address(visit), notice)
    return visit.done(visit.link("/library"), f"{notice} This view can no longer see it.")


@pages.post("/memories/{id}/archive", back=show)
def archive(visit: Visit) -> Response:
    archived = visit.view.update(visit.id, archived=visit.word("archived")).archived
    return _after_change(visit, "Archived. Searches now leave it out." if archived else "Restored.")


@pages.post("/memories/{id}/share", back=show)
def share(visit: Visit) -> Response:
    visit.view.share(visit.id, visit.text("person").strip(), visit.word("level"))
    return _after_change(visit, "Shared.")


@pages.post("/memories/{id}/revoke", back=show)
def revoke(visit: Visit) -> Response:
    visit.view.revoke(visit.id, visit.text("grantee"))
    return _after_change(visit, "The grant is revoked.")


@pages.post("/memories/{id}/link", back=show)
def link(visit: Visit) -> Response:
    pasted = re.search(r"\b[0-9a-f]{16}\b", visit.text("other").partition("?")[0])
    if pasted is None:
        raise InvalidInput("other: must be a memory's id, or the address of its page.")
    visit.view.link(visit.id, pasted[0], visit.word("relation"))
    return _after_change(visit, "Linked.")


@pages.post("/memories/{id}/unlink", back=show)
def unlink(visit: Visit) -> Response:
    visit.view.unlink(visit.text("source"), visit.text("target"), visit.word("type"))
    return _after_change(visit, "The link is removed.")


@pages.get("/memories/{id}/forget")
def confirm(visit: Visit) -> Response:
    view = visit.view
    memory = view.get(visit.id)
    going = view.forget(memory.id, dry_run=True).ids
    with_sources = memory.sources and allowed(lambda: view.forget(memory.id, sources=True, dry_run=True).ids)
    return visit.render(
        "forget.html",
        memory=memory,
        others=view.get_many([id for id in going if id != memory.id]),
        sources=view.get_many([id for id in with_sources or () if id not in going]),
    )


@pages.post("/memories/{id}/forget", back=confirm)
def forget(visit: Visit) -> Response:
    erasure = visit.view.forget(visit.id, sources=bool(visit.word("sources")))
    count = f", with {len(erasure.ids) - 1:,} more" if len(erasure.ids) > 1 else ""
    pending = " Its bytes leave the files as soon as no reader is in the way." if erasure.pending else ""
    return visit.done(visit.link("/library"), f"Forgotten{count}.{pending}")
