"""Signing in and out, and forms from elsewhere."""

import pytest
from serving import Server

from tactful.http.console import PAGES, sessions


def signed_out(response):
    return response.status_code == 303 and response.headers["location"].startswith("/sign-in")


def test_the_printed_link_works_once_and_its_token_ends_with_the_session(tmp_path):
    with Server(tmp_path, "--as", "alice", "--access-log") as server:
        first, second = server.http(), server.http()
        assert first.get(server.sign_in + "x").status_code == 403
        cookie = first.get(server.sign_in).headers["set-cookie"].lower()
        assert "httponly" in cookie and "samesite=lax" in cookie
        home = first.get("/").text
        assert "Nothing is remembered yet" in home and "Health" in home
        assert "has been used" in second.get(server.sign_in).text
        assert signed_out(second.get("/"))
        assert first.get("/v1/memories").status_code == 401

        second.cookies = dict(first.cookies)
        first.post("/sign-out", data={"csrf": home.split('name="csrf" value="')[1].split('"')[0]})
        assert signed_out(second.get("/"))
        assert [(one.person, one.host, one.state) for one in server.store.tokens()] == [
            ("alice", True, "revoked")
        ]
        assert server.sign_in.partition("=")[2] not in server.log


def test_the_link_and_a_session_expire():
    now = [0.0]
    held = sessions.Sessions(lambda: now[0])
    code, session = held.offer_code(), held.start("token", owns_token=False)
    now[0] = sessions.CODE_SECONDS
    assert not held.redeem(code) and not held.redeem("")
    assert held.find(session.key) is session
    now[0] = sessions.SESSION_SECONDS
    assert held.find(session.key) is None


def test_no_page_answers_without_a_session(server):
    nobody = server.http()
    assert [one.path for one in PAGES if not signed_out(nobody.request(one.verb, one.path))] == []


def test_revoking_the_token_or_erasing_the_person_ends_the_session(server, ids, client):
    alice, bob = client(ids.alice), client(ids.bob)
    server.store.revoke_token(alice.token.id)
    server.store.erase(ids.bob)
    assert signed_out(alice.get("/library")) and signed_out(bob.get("/library"))


def test_signing_out_leaves_a_pasted_token_working(server, ids, client):
    alice = client(ids.alice)
    alice.submit("/sign-out")
    assert signed_out(alice.get("/"))
    assert server.store.token(alice.token.id).state == "active"


def test_every_form_needs_the_sessions_own_csrf_value(server, ids, client):
    host = client(ids.alice, host=True)
    theirs = client(ids.bob).get("/").text.split('name="csrf" value="')[1].split('"')[0]
    for path in [*(one.path for one in PAGES if one.verb == "POST"), "/sign-out", "/sign-in"]:
        for form in ({}, {"csrf": theirs}):
            response = host.post(path, data={"text": "forged", "token": host.token.secret, **form})
            assert response.status_code == 403 and "another site" in response.text, path
            assert "forged" not in response.text
    host.headers["Origin"] = "null"
    assert host.submit("/library/new", text="forged").status_code == 403
    assert server.store.view(ids.alice).list() == []


@pytest.mark.parametrize("wanted", ["//example.invalid", "/\\example.invalid", "https://example.invalid"])
def test_signing_in_leads_only_to_the_console(server, wanted):
    http = server.http()
    csrf = http.get("/sign-in").text.split('name="csrf" value="')[1].split('"')[0]
    assert http.post("/sign-in", data={"csrf": csrf, "token": "wrong"}).status_code == 401
    response = http.post("/sign-in", params={"next": wanted}, data={"csrf": csrf, "token": server.token()})
    assert response.headers["location"] == "/"
