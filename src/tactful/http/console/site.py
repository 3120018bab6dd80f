"""What every page passes through: its session, its token as it stands now, and the CSRF check."""

from collections.abc import Awaitable, Callable

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from tactful.errors import Error, Forbidden, NotFound
from tactful.http import problems
from tactful.http.console import rendering
from tactful.http.console.sessions import Sessions, same
from tactful.http.console.visit import Page, Visit
from tactful.http.gate import Gate
from tactful.inputs import MAX_TEXT_BYTES

# Room for the longest text with every byte percent-encoded, and for the usual error when it is too long.
_MAX_FIELD_BYTES = 8 * MAX_TEXT_BYTES


def cookie_name(request: Request, purpose: str = "session") -> str:
    """Browsers share cookies between the ports of a host, and two servers must not sign each other out."""
    return f"tactful_{purpose}_{request.url.port or 0}"


def set_cookie(request: Request, response: Response, purpose: str, value: str) -> None:
    secure = request.url.scheme == "https"
    response.set_cookie(cookie_name(request, purpose), value, secure=secure, httponly=True, samesite="lax")


def stale_form() -> Forbidden:
    return Forbidden("This form is out of date, or came from another site. Send it again.", code="csrf")


class Site:
    def __init__(self, gate: Gate) -> None:
        self.gate, self.sessions = gate, Sessions()
        self.zone = gate.store.settings.timezone
        self.templates = rendering.environment(self.zone)
        self.templates.globals["MAX_UPLOAD"] = gate.options.max_body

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
        return Visit(request, bearer, session, self.templates, self.zone)

    def endpoint(self, page: Page) -> Callable[[Request], Awaitable[Response]]:
        async def answer(request: Request) -> Response:
            try:
                visit = await run_in_threadpool(self.admit, request)
            except Error as error:
                return self.outside("unavailable.html", error)
            if visit is None:
                wanted = rendering.url(request.url.path, **request.query_params)
                back = wanted if page.verb == "GET" and wanted != "/" else None
                return RedirectResponse(rendering.url("/sign-in", next=back), 303)
            with visit.bearer.acting():
                if page.verb == "GET":
                    return await run_in_threadpool(_answer, page, visit)
                async with request.form(max_files=1, max_part_size=_MAX_FIELD_BYTES) as visit.form:
                    return await run_in_threadpool(_answer, page, visit)

        return answer

    def outside(self, template: str, error: Error | None, **values: str) -> Response:
        """A page for someone who is not signed in."""
        page = self.templates.get_template(template).render(values, error=error)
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
