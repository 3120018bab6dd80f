"""Signing in and out."""

import re
from datetime import timedelta

from fastapi import FastAPI
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from tactful.errors import Error, Forbidden
from tactful.http.console.sessions import SESSION_SECONDS, Session, new_secret, same
from tactful.http.console.site import Site, cookie_name, set_cookie, stale_form
from tactful.http.console.visit import Page, Visit, own_address
from tactful.http.guard import is_loopback

_SECRET = re.compile(r"[\w-]{43}", re.ASCII)


def install(app: FastAPI, site: Site) -> None:
    door = _Door(site)
    app.add_api_route("/sign-in", door.arrive)
    app.add_api_route("/sign-in", door.submit, methods=["POST"])
    app.add_api_route("/sign-in/link", door.print_link, methods=["POST"])
    app.add_api_route(
        "/sign-out", site.endpoint(Page("POST", "/sign-out", door.leave, None)), methods=["POST"]
    )


async def _token_field(request: Request) -> str:
    async with request.form(max_files=0, max_fields=4, max_part_size=4096) as form:
        secret, csrf = (str(form.get(name, "")).strip() for name in ("token", "csrf"))
    # Or another site could sign the visitor in as someone whose memories it reads.
    if not same(csrf, request.cookies.get(cookie_name(request, "form"), "")):
        raise stale_form()
    return secret


class _Door:
    def __init__(self, site: Site) -> None:
        self._site, self._gate = site, site.gate

    def arrive(self, request: Request) -> Response:
        code = request.query_params.get("code")
        if code is None:
            return self._form(request)
        try:
            if self._site.sessions.redeem(code):
                lasts = timedelta(seconds=SESSION_SECONDS)
                token = self._gate.store.create_token(
                    self._gate.options.person, host=True, name="console", ttl=lasts
                )
                return self._enter(request, token.id, owns_token=True)
            if self._site.admit(request):
                return RedirectResponse("/", 303)
            self._gate.count_failure(request)
            raise Forbidden("That link has been used or has expired.", code="invalid_code")
        except Error as error:
            return self._form(request, error)

    async def submit(self, request: Request) -> Response:
        try:
            secret = await _token_field(request)
            bearer = await run_in_threadpool(self._gate.with_secret, request, secret)
            return await run_in_threadpool(self._enter, request, bearer.token.id, owns_token=False)
        except Error as error:
            return self._form(request, error)

    @property
    def _prints_links(self) -> bool:
        """Only a server for this machine alone: the output of any other may go to a log that many read."""
        options = self._gate.options
        return self._site.announce is not None and is_loopback(options.host) and not options.allowed_hosts

    async def print_link(self, request: Request) -> Response:
        """The link goes to the server's own output, as the first did, and never to the browser."""
        try:
            await _token_field(request)
            self._gate.count_failure(request)
        except Error as error:
            return self._form(request, error)
        if self._prints_links and self._site.announce:
            await run_in_threadpool(self._site.announce, self._site.sign_in_path())
        return RedirectResponse("/sign-in?printed=1", 303)

    def leave(self, visit: Visit) -> Response:
        self._end(visit.session)
        response = RedirectResponse("/sign-in", 303)
        response.delete_cookie(cookie_name(visit.request))
        return response

    def _end(self, session: Session) -> None:
        self._site.sessions.end(session)
        if session.owns_token:
            self._gate.store.revoke_token(session.token_id)

    def _enter(self, request: Request, token_id: str, *, owns_token: bool) -> Response:
        if earlier := self._site.admit(request):
            self._end(earlier.session)
        session = self._site.sessions.start(token_id, owns_token=owns_token)
        draft = self._site.draft(request)
        onward = draft.address if draft else own_address(request.query_params.get("next", ""))
        response = RedirectResponse(onward, 303)
        set_cookie(request, response, "session", session.key)
        return response

    def _form(self, request: Request, error: Error | None = None) -> Response:
        csrf = request.cookies.get(cookie_name(request, "form"), "")
        csrf = csrf if _SECRET.fullmatch(csrf) else new_secret()
        response = self._site.outside(
            request,
            "sign_in.html",
            error,
            csrf=csrf,
            onward=own_address(request.query_params.get("next", "")),
            has_draft=self._site.draft(request) is not None,
            prints_links=self._prints_links,
            printed="printed" in request.query_params,
        )
        set_cookie(request, response, "form", csrf)
        return response
