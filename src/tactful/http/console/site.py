"""What every page passes through: its session, its token as it stands now, and the CSRF check."""

from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from tactful.engine import journal
from tactful.errors import Error, Forbidden, NotFound
from tactful.http import problems
from tactful.http.console import rendering
from tactful.http.console.importing import Imports
from tactful.http.console.language import TAGS, Language, preferred
from tactful.http.console.sessions import Draft, Sessions, same
from tactful.http.console.visit import Page, Visit, own_address
from tactful.http.gate import Gate
from tactful.inputs import MAX_ITEMS, MAX_TEXT_BYTES

# Room for the longest text with every byte percent-encoded, and for the usual error when it is too long.
_MAX_FIELD_BYTES = 8 * MAX_TEXT_BYTES


def cookie_name(request: Request, purpose: str = "session") -> str:
    """Browsers share cookies between the ports of a host, and two servers must not sign each other out."""
    return f"tactful_{purpose}_{request.url.port or 0}"


def set_cookie(request: Request, response: Response, purpose: str, value: str) -> None:
    secure = request.url.scheme == "https"
    response.set_cookie(cookie_name(request, purpose), value, secure=secure, httponly=True, samesite="lax")


def _language_of(request: Request) -> str:
    return preferred(request.headers.get("accept-language", ""))


def stale_form() -> Forbidden:
    return Forbidden("This form is out of date, or came from another site. Send it again.", code="csrf")


class Site:
    def __init__(self, gate: Gate) -> None:
        self.gate, self.sessions = gate, Sessions()
        self.zone = gate.store.settings.timezone
        self.imports = Imports()
        self.announce: Callable[[str], object] | None = None
        """Shows a sign-in path to whoever started the server."""
        self._languages = {tag: Language(tag) for tag in TAGS}
        self._templates = {tag: rendering.environment(self.zone, one) for tag, one in self._languages.items()}
        for templates in self._templates.values():
            templates.globals["MAX_UPLOAD"] = gate.options.max_body

    def sign_in_path(self) -> str:
        return f"/sign-in?code={self.sessions.offer_code()}"

    async def asset(self, name: str) -> Response:
        if name not in rendering.ASSETS:
            raise HTTPException(404)
        content, media_type = rendering.ASSETS[name]
        return Response(content, headers={"Cache-Control": "max-age=31536000"}, media_type=media_type)

    def admit(self, request: Request) -> Visit | None:
        """The token is read afresh, so that its revocation or expiry ends the session at once."""
        if (session := self.sessions.find(request.cookies.get(cookie_name(request), ""))) is None:
            return None
        try:
            bearer = self.gate.admit(self.gate.store.token(session.token_id))
        except (Forbidden, NotFound):
            self.sessions.end(session)
            return None
        tag = _language_of(request)
        return Visit(
            request, bearer, session, self._templates[tag], self._languages[tag], self.zone, self.imports
        )

    def endpoint(self, page: Page) -> Callable[[Request], Awaitable[Response]]:
        async def answer(request: Request) -> Response:
            try:
                visit = await run_in_threadpool(self.admit, request)
            except Error as error:
                return self.outside(request, "unavailable.html", error)
            if visit is None:
                return await self._to_sign_in(request, page)
            with visit.bearer.acting(), journal.browsing():
                if page.verb == "GET":
                    self._resume(visit)
                    return await run_in_threadpool(_answer, page, visit)
                async with request.form(
                    max_files=1, max_fields=2 * MAX_ITEMS, max_part_size=_MAX_FIELD_BYTES
                ) as visit.form:
                    if not same(visit.text("csrf"), visit.session.csrf) and self._is_own_form(request):
                        # The page was opened under an earlier sign-in.
                        return self._with_draft(request, page, visit.form, signed_in=True)
                    return await run_in_threadpool(_answer, page, visit)

        return answer

    async def _to_sign_in(self, request: Request, page: Page) -> Response:
        if page.verb == "POST" and self._is_own_form(request):
            async with request.form(max_files=0, max_part_size=_MAX_FIELD_BYTES) as form:
                return self._with_draft(request, page, form, signed_in=False)
        wanted = rendering.url(request.url.path, **request.query_params)
        back = wanted if page.verb == "GET" and wanted != "/" else None
        return RedirectResponse(rendering.url("/sign-in", next=back), 303)

    def _is_own_form(self, request: Request) -> bool:
        """A short one, from a page of the console. The guard has refused unknown origins."""
        headers = request.headers
        return (
            request.url.path != "/sign-out"
            and headers.get("origin") not in (None, *self.gate.options.allowed_origins)
            and headers.get("content-type", "").startswith("application/x-www-form-urlencoded")
            and int(headers.get("content-length", _MAX_FIELD_BYTES)) < _MAX_FIELD_BYTES
        )

    def _with_draft(self, request: Request, page: Page, form: FormData, *, signed_in: bool) -> Response:
        """Nothing is done. The page that held the form comes back with what was typed."""
        came_from = urlsplit(request.headers.get("referer", ""))
        path, query = (request.url.path, request.url.query) if page.shown_here else came_from[2:4]
        address = own_address(f"{path}?{query}" if query else path)
        response = RedirectResponse(address if signed_in else "/sign-in", 303)
        set_cookie(request, response, "draft", self.sessions.keep_draft(address, form))
        return response

    def draft(self, request: Request, *, take: bool = False) -> Draft | None:
        return self.sessions.draft(request.cookies.get(cookie_name(request, "draft"), ""), take=take)

    def _resume(self, visit: Visit) -> None:
        request = visit.request
        if (draft := self.draft(request)) and urlsplit(draft.address).path == request.url.path:
            self.draft(request, take=True)
            visit.form = draft.form
            warning = visit.say(
                "Your sign-in had ended, so nothing was changed. Check the form and send it again."
            )
            visit.session.outcome["warning"] = warning

    async def lost(self, request: Request) -> Response:
        """For an address that leads nowhere."""

        def refuse(_: Visit) -> Response:
            raise NotFound("No such page.", code="page_not_found")

        return await self.endpoint(Page("GET", request.url.path, refuse))(request)

    def outside(self, request: Request, template: str, error: Error | None, **values: Any) -> Response:
        """A page for someone who is not signed in."""
        page = self._templates[_language_of(request)].get_template(template).render(values, error=error)
        return HTMLResponse(page, problems.status_of(error) if error else 200)


def _answer(page: Page, visit: Visit) -> Response:
    try:
        if page.verb == "GET":
            return page.handle(visit)
        if not same(visit.text("csrf"), visit.session.csrf):
            # Not shown again filled in: another site could have chosen the values.
            raise stale_form()
        return _submit(page, visit)
    except Error as error:
        visit.error = error
    except Exception as error:
        visit.error = problems.unexpected(error)
    return visit.render("error.html")


def _submit(page: Page, visit: Visit) -> Response:
    try:
        return page.handle(visit)
    except Error as error:
        if page.back is None:
            raise
        visit.error, visit.failed = error, page.handle.__name__
        return page.back(visit)
