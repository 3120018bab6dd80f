"""The console in Chromium on PostgreSQL, behind a proxy, with a failing embedder, and as time passes."""

import http.client
import socket
import threading
import time
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
import uvicorn
from console.browsing import follow, press, search, upload
from playwright.sync_api import expect
from support import embed, texts

from tactful.http.app import create_app
from tactful.http.console import sessions
from tactful.http.gate import Options

CHAT = b"21/09/2026, 15:13 - Ana: The stove is packed\n21/09/2026, 15:14 - Bo: Good\n"


@pytest.fixture
def serve(browser):
    """Serves a store from this process, with a clock that the test moves and the links that it printed."""
    stack = ExitStack()

    def serve(store, **options):
        app, listener = create_app(store, Options(**options)), socket.create_server(("127.0.0.1", 0))
        site, port = app.state.console, listener.getsockname()[1]
        served = SimpleNamespace(port=port, url=f"http://127.0.0.1:{port}", links=[], later=0)
        site.sessions, site.announce = (
            sessions.Sessions(lambda: time.time() + served.later),
            served.links.append,
        )
        served.links.append(site.sign_in_path())
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        served.page = stack.enter_context(browser.new_context(base_url=served.url)).new_page()
        return served

    with stack:
        yield serve


def import_find_and_forget(page):
    follow(page, "Import a history")
    upload(page, "chat.txt", CHAT)
    follow(page, "Read the conversations")
    follow(page, "Library")
    search(page, "stove")
    expect(page.locator("#count")).to_have_text("1 match")
    shown = page.inner_text("main")
    press(page, "Forget all 1…")
    press(page, "Forget it")
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    return shown


def test_on_postgresql(serve, open_store, postgres_url):
    served = serve(store := open_store(postgres_url))
    served.page.goto(served.links[0])
    expect(served.page.locator("#health")).to_contain_text("PostgreSQL")
    import_find_and_forget(served.page)
    for path in ("/people", "/audit?room=x", "/graph", "/profile", f"/imports/{store.imports()[0].id}"):
        assert served.page.goto(path).status == 200
    assert texts(store.view("local").list()) == ["Good"]


def test_with_a_failing_embedder(serve, open_store):
    def failing(texts):
        raise ConnectionError

    served = serve(open_store(embedder=failing))
    served.page.goto(served.links[0])
    assert "matched by their words only" in import_find_and_forget(served.page)
    served.page.goto("/preview")
    served.page.get_by_label("Message").fill("Is the stove packed?")
    press(served.page, "Preview")
    expect(served.page.locator("#block")).to_be_visible()
    served.page.goto("/")
    expect(served.page.locator("#health")).to_contain_text("Needs attention")


def test_behind_a_proxy_that_ends_tls(serve, open_store):
    served = serve(open_store(embedder=embed), allowed_hosts=("localhost",))

    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            upstream = http.client.HTTPConnection("127.0.0.1", served.port)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            upstream.request(self.command, self.path, body, {**self.headers, "X-Forwarded-Proto": "https"})
            answer = upstream.getresponse()
            self.send_response_only(answer.status)
            for header in answer.getheaders():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(answer.read())
            upstream.close()

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        front, page = f"http://localhost:{proxy.server_port}", served.page
        page.goto(f"{front}/sign-in")
        assert page.get_by_role("button", name="Print a new link").count() == 0
        page.goto(front + served.links[0])
        import_find_and_forget(page)
        assert page.url.startswith(front) and all(cookie["secure"] for cookie in page.context.cookies())
        proxy.shutdown()


def test_an_expired_link_and_session_lead_to_a_new_link_and_lose_no_text(serve, store):
    served = serve(store)
    page, served.later = served.page, sessions.CODE_SECONDS
    page.goto(served.links[0])
    expect(page.get_by_role("alert")).to_contain_text("has expired")
    press(page, "Print a new link")
    assert served.links[1].partition("=")[2] not in page.content() and "--" not in page.inner_text("main")
    page.goto(served.links[1])

    page.goto("/library/new")
    page.get_by_label("What should be remembered?").fill("A long thought\n很长的想法")
    served.later += sessions.SESSION_SECONDS
    press(page, "Remember")
    expect(page.get_by_text("What you typed is kept")).to_be_visible()
    press(page, "Print a new link")
    page.goto(served.links[2])
    assert store.view("local").list() == []
    press(page, "Remember")
    assert texts(store.view("local").list()) == ["A long thought\n很长的想法"]
