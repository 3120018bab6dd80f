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
from tactful.http.console.visit import Page, Visit

_OWN_ADDRESS = re.compile(r"/(?:[a-z][\w/-]*)?(?:\?[\w%=&+.~-]*)?", re.ASCII)
_SECRET = re.compile(r"[\w-]{43}", re.ASCII)


def install(app: FastAPI, site: Site) -> None:
    door = _Door(site)
    app.add_api_route("/sign-in", door.arrive)
    app.add_api_route("/sign-in", door.submit, methods=["POST"])
    app.add_api_route(
        "/sign-out", site.endpoint(Page("POST", "/sign-out", door.leave, None)), methods=["POST"]
    )


def _onward(wanted: str) -> str:
    return wanted if _OWN_ADDRESS.fullmatch(wanted) else "/"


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
            message = (
                "That link has been used or has expired. Paste a token, or restart the server for another."
            )
            raise Forbidden(message, code="invalid_code")
        except Error as error:
            return self._form(request, error)

    async def submit(self, request: Request) -> Response:
        async with request.form(max_files=0, max_fields=4, max_part_size=4096) as form:
            secret, csrf = (str(form.get(name, "")).strip() for name in ("token", "csrf"))
        try:
            # Or another site could sign the visitor in as someone whose memories it reads.
            if not same(csrf, request.cookies.get(cookie_name(request, "form"), "")):
                raise stale_form()
            bearer = await run_in_threadpool(self._gate.with_secret, request, secret)
            return await run_in_threadpool(self._enter, request, bearer.token.id, owns_token=False)
        except Error as error:
            return self._form(request, error)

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
        response = RedirectResponse(_onward(request.query_params.get("next", "")), 303)
        set_cookie(request, response, "session", session.key)
        return response

    def _form(self, request: Request, error: Error | None = None) -> Response:
        csrf = request.cookies.get(cookie_name(request, "form"), "")
        csrf = csrf if _SECRET.fullmatch(csrf) else new_secret()
        onward = _onward(request.query_params.get("next", ""))
        response = self._site.outside("sign_in.html", error, csrf=csrf, onward=onward)
        set_cookie(request, response, "form", csrf)
        return response
