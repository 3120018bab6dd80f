import os
import re
import shutil
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright
from serving import shared_server, unique

BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="session")
def server():
    return shared_server()


@pytest.fixture
def ids(server):
    """New people and a new room on the shared server: alice and bob are in the team, and carol is not."""
    names = SimpleNamespace(**{name: unique(name) for name in ("alice", "bob", "carol", "team")})
    server.store.set_room(names.team, members=[names.alice, names.bob])
    return names


# Not for the whole run: Playwright keeps an event loop going, which other tests would find in their way.
@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("No Chromium or Chrome is on PATH.")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def sign_in(browser, server):
    """Signs in with a new token. A script error, a dialog or a breach of the CSP then fails the test."""
    contexts, faults = [], []

    def sign_in(person, *, script=True, to="/", locale="en", **grant):
        contexts.append(browser.new_context(base_url=server.url, java_script_enabled=script, locale=locale))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.goto(to)
        page.fill("#token", server.token(person, **grant))
        page.press("#token", "Enter")
        page.wait_for_selector(".shell")
        return page

    yield sign_in
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def client(server):
    """Signs an HTTP client in with a new token. Its `submit` posts a form as a page would."""

    def client(person, **grant):
        http = server.http()
        http.token = server.store.create_token(person, **grant)
        assert post(http, "/sign-in", csrf(http, "/sign-in"), token=http.token.secret).status_code == 303
        own = csrf(http, "/library/new")
        http.submit = lambda path, /, **fields: post(http, path, own, **fields)
        return http

    def csrf(http, path):
        return re.search(r'name="csrf" value="([^"]+)"', http.get(path).text)[1]

    def post(http, path, csrf, /, files=None, **fields):
        return http.post(path, data={"csrf": csrf, **fields}, files=files)

    return client
