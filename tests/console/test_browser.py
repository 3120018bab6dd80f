"""The console in Chromium, against a real server."""

import io
from urllib.parse import urlencode

from console.browsing import press
from playwright.sync_api import expect
from serving import unique
from support import say, sees

HOSTILE = (
    "\"'></textarea></title><img id=injected src=x onerror=alert(1)><script>alert(2)</script>{{7*7}}/?#&"
)


def test_a_memory_is_added_edited_shared_and_forgotten_without_script(server, ids, sign_in):
    page = sign_in(ids.alice, script=False, to="/library/new")
    page.get_by_label("What should be remembered?").fill("周六在香山集合\nBring water")
    page.get_by_label("Subject").fill("x" * 300)
    press(page, "Remember")
    expect(page.locator("form [role=alert]")).to_be_visible()
    expect(page.get_by_label("What should be remembered?")).to_have_value("周六在香山集合\nBring water")

    page.get_by_label("Subject").fill("")
    press(page, "Remember")
    alice = server.store.view(ids.alice)
    [memory] = alice.list()
    assert memory.text == "周六在香山集合\nBring water"

    page.get_by_role("link", name="Edit").click()
    page.get_by_label("Text").fill("周日在香山集合")
    press(page, "Save")
    expect(page.locator("article")).to_contain_text("周日在香山集合")
    expect(page.locator(".timeline")).to_contain_text("周六在香山集合")

    page.get_by_text("Someone who is not on the list").click()
    page.get_by_label("The new person’s id").fill(ids.carol)
    press(page, "Share")
    expect(page.locator("#hearers")).to_contain_text(f"{ids.carol}shared, to hear")
    press(page, f"Stop sharing with {ids.carol}")
    assert not sees(server.store.view(ids.carol), memory.id)

    page.get_by_role("link", name="Forget…").click()
    assert sees(alice, memory.id)
    press(page, "Forget it")
    expect(page.get_by_text("The library is empty")).to_be_visible()


def test_hostile_text_stays_text_on_every_page_and_fits_a_phone(server, sign_in, tmp_path):
    person, room = unique(HOSTILE), unique(HOSTILE)
    store = server.store
    store.set_room(room, members=[person], name=HOSTILE)
    store.view(person, project=HOSTILE).remember("In a project")
    upload = io.BytesIO(b"21/09/2026, 15:13 - <img id=injected>: hello")
    imported = store.import_upload(upload, "<img id=injected>.txt", person).id
    view = store.view(person, room)
    words = {"title": HOSTILE, "tags": [HOSTILE], "metadata": {HOSTILE: HOSTILE}, "session": HOSTILE}
    note = view.remember(HOSTILE, kind="preference", key=HOSTILE, agent=HOSTILE, **words).id
    view.update(note, text=f"{HOSTILE} {'w' * 300}")
    view.share(note, HOSTILE)
    view.link(note, turn := say(view, HOSTILE, metadata={"title": HOSTILE}))
    folder = tmp_path / "<img id=injected>"
    folder.mkdir()
    source = store.connect_source(folder, person)
    page = sign_in(person, host=True, name=HOSTILE)
    page.set_viewport_size({"width": 375, "height": 700})
    queries = {
        **dict.fromkeys(["/", "/profile", "/graph", "/sources", "/tokens", "/projects", "/preview"], ""),
        **dict.fromkeys(["/conversations", f"/conversations/{turn}", f"/imports/{imported}"], ""),
        **dict.fromkeys([f"/memories/{note}{rest}" for rest in ("", "/edit", "/forget")], ""),
        **dict.fromkeys(["/library", "/view-as", "/rooms", "/people"], urlencode({"q": HOSTILE})),
        "/library/new": urlencode({"in": room}),
        "/room": urlencode({"id": room}),
        "/person": urlencode({"id": person}),
        "/audit": urlencode({"person": person}),
    }
    for path, query in queries.items():
        assert page.goto(f"{path}?{query}").status == 200, path
        shown, injected, width = page.evaluate(
            """[document.querySelector("main").textContent, document.querySelectorAll("#injected").length,
                document.documentElement.scrollWidth]"""
        )
        assert "<img id=injected" in shown, path
        assert (injected, width) == (0, 375), path
    store.disconnect_source(source.id)


def test_the_graph_is_explored_by_mouse_and_keyboard(server, ids, sign_in):
    alice = server.store.view(ids.alice)
    chain = [alice.remember(text).id for text in ("apple", "bridge", "cloud", HOSTILE, "engine")]
    for nth in range(4):
        alice.link(chain[nth], chain[nth + 1])
    page = sign_in(ids.alice, to=f"/graph?id={chain[0]}")
    nodes, plane = page.locator(".node"), page.locator(".canvas > g")
    expect(nodes).to_have_count(3)
    nodes.nth(2).locator("circle").click()
    expect(nodes).to_have_count(4)
    nodes.nth(3).press("Enter")
    expect(nodes).to_have_count(5)
    expect(page.locator(".chosen .words")).to_have_text(HOSTILE)

    places = [plane.get_attribute("transform")]
    box = page.locator(".canvas").bounding_box()
    page.mouse.move(box["x"] + 10, box["y"] + box["height"] - 10)
    page.mouse.down()
    page.mouse.move(box["x"] + 90, box["y"] + box["height"] - 50)
    page.mouse.up()
    places.append(plane.get_attribute("transform"))
    page.locator(".canvas").press("ArrowLeft")
    places.append(plane.get_attribute("transform"))
    assert len(set(places)) == 3
    before = nodes.nth(4).get_attribute("transform")
    page.get_by_role("button", name="Zoom in").click()
    assert nodes.nth(4).get_attribute("transform") != before


def test_search_explains_and_two_views_show_what_differs(server, ids, sign_in):
    say(server.store.view(ids.alice), "The interview is on Friday")
    say(server.store.view(ids.bob, ids.team), "The launch is on Friday")
    page = sign_in(ids.alice, host=True, to="/library")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_in_viewport()
    page.wait_for_load_state()
    page.keyboard.press("/")
    page.keyboard.type("launch")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    best = page.locator(".memory").first
    expect(best).to_contain_text("The launch is on Friday")
    best.get_by_text("Why this ranked").click()
    expect(best.get_by_text("Shared words")).to_be_visible()

    page.get_by_role("link", name="View as").click()
    page.locator("#right").get_by_label("Person").select_option(ids.bob)
    page.locator("#right").get_by_label("Room").select_option(ids.team)
    press(page, "Compare")
    expect(page.locator("#left .marked .words").last).to_contain_text("interview")
    expect(page.locator("#right")).to_contain_text("The launch is on Friday")
    expect(page.locator("#right")).not_to_contain_text("interview")
