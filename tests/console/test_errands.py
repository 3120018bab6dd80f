"""What people come to the console for, each done in Chromium from start to finish."""

import io
import json
import re
import zipfile
from datetime import UTC, datetime, timedelta

import apsw
from console.browsing import follow, press, search, upload
from playwright.sync_api import expect
from serving import unique
from support import reply, say, texts

START = datetime(2026, 3, 1, tzinfo=UTC)


def chatgpt(titles, turns):
    def conversation(title):
        def node(n):
            content = {"content_type": "text", "parts": [f"{title} line {n}"]}
            message = {
                "id": f"{title}{n}",
                "author": {"role": ("user", "assistant")[n % 2]},
                "content": content,
            }
            return {"parent": f"n{n - 1}" if n else None, "message": message | {"create_time": 1.77e9 + n}}

        mapping = {f"n{n}": node(n) for n in range(turns)}
        return {"id": title, "title": title, "mapping": mapping, "current_node": f"n{turns - 1}"}

    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("conversations.json", json.dumps([conversation(title) for title in titles]))
    return content.getvalue()


def whatsapp(*lines, day="21/09/2026"):
    return "".join(f"{day}, 15:1{n} - {line}\n" for n, line in enumerate(lines)).encode()


def test_an_empty_store_leads_to_an_import_whose_conversation_is_found_by_title_and_read(ids, sign_in):
    page = sign_in(ids.carol)
    follow(page, "Import a history")
    upload(page, "export.zip", chatgpt(["Lisbon trip", "红烧肉"], 120))
    follow(page, "Read the conversations")
    search(page, "红烧")
    expect(page.locator(".conversation")).to_have_count(1)
    follow(page, "红烧肉")
    lines = page.locator(".transcript .words")
    assert lines.all_inner_texts() == [f"红烧肉 line {n}" for n in range(100)]
    follow(page, "Later")
    assert lines.all_inner_texts() == [f"红烧肉 line {n}" for n in range(100, 120)]
    follow(page, "Earlier")
    assert lines.count() == 100


def test_a_group_imported_as_a_room_has_names_and_its_messages(ids, sign_in):
    page, title, bob = sign_in(ids.alice, host=True, to="/sources"), unique("Hikers"), unique("Bob")
    page.get_by_label("Make group chats into rooms").check()
    upload(page, f"WhatsApp Chat with {title}.txt", whatsapp(f"{bob}: Stove is packed", "Cy: Good", "Di: 好"))
    follow(page, title)
    expect(page.locator("#messages")).to_contain_text("Stove is packed")
    expect(page.locator("#members ul")).to_contain_text(bob)
    for path, name in [("/people", bob), ("/rooms", title), ("/conversations", title), ("/library", "stove")]:
        page.goto(path)
        search(page, name)
        shown = page.locator("main .rows").first.inner_text()
        assert title in shown and "whatsapp:" not in shown, path


def test_a_long_import_shows_progress_after_a_reload_and_is_undone(server, ids, sign_in):
    page, writer = sign_in(ids.alice, to="/sources"), apsw.Connection(server.db)
    writer.set_busy_timeout(30_000)
    writer.execute("BEGIN IMMEDIATE")  # The import waits here, however fast the machine is.
    try:
        upload(page, "long.zip", chatgpt([f"Chat {n}" for n in range(6)], 100))
        expect(page.locator("#progress")).to_contain_text(re.compile(r"\d+%"))
        page.goto("/sources")
        follow(page, "See how it stands")
        expect(page.locator("#progress progress")).to_be_visible()
    finally:
        writer.close()
    expect(page.locator("#report")).to_contain_text("Stored 600 messages")
    page.get_by_text("Undo…").click()
    press(page, "Delete what it stored")
    assert server.store.view(ids.alice).list() == []


def test_a_damaged_zip_says_what_is_missing(ids, sign_in):
    page, content = sign_in(ids.alice, to="/sources"), chatgpt([f"Chat {n}" for n in range(12)], 60)
    upload(page, "export.zip", content.replace(b'"Chat 11 line 50"', b"\0" * 17))
    expect(page.locator("#state")).to_contain_text("Parts are missing")
    expect(page.locator("#missing")).to_contain_text(
        re.compile(r"conversations\.json.*after the message of", re.S)
    )


def test_unclear_dates_are_asked_about_and_a_speaker_is_picked_later(server, ids, sign_in):
    page = sign_in(ids.alice, to="/sources")
    upload(page, "chat.txt", whatsapp("Ana: I live in Porto", "Bo: Nice", day="01/02/2026"))
    expect(page.get_by_role("alert")).to_contain_text("two ways")
    assert "--" not in page.inner_text("main")
    page.get_by_label("Date order").select_option("dmy")
    press(page, "Try again")
    expect(page.locator("#report")).to_be_visible()
    page.goto("/sources")
    follow(page, "chat.txt")
    page.get_by_label("Ana").check()
    press(page, "This is me")
    assert "I live in Porto" in texts(server.store.view(ids.alice).list(speaker=ids.alice))


def test_a_stopped_upload_is_sent_again_and_previewed_first(server, ids, sign_in):
    page = sign_in(ids.alice, to="/sources")
    page.route("**/sources/upload", lambda route: None, times=1)
    page.get_by_label("Preview first").check()
    upload(page, "chat.txt", whatsapp("Ana: Hello", "Bo: Hi"))
    page.get_by_role("button", name="Stop").click()
    press(page, "Import")
    expect(page.locator("#report")).to_contain_text("Would store 2 messages")
    assert server.store.view(ids.alice).list() == []
    page.get_by_label("Which of these are you?").select_option("Bo")
    press(page, "Import")
    expect(page.locator("#report")).to_contain_text("Stored 2 messages")
    assert texts(server.store.view(ids.alice).list(speaker=ids.alice, kinds=["turn"])) == ["Hi"]


def test_a_renamed_folder_shows_its_failure(server, ids, sign_in, tmp_path):
    (folder := tmp_path / "history").mkdir()
    source = server.store.connect_source(folder, ids.alice)
    server.store.sync_sources(source.id)
    folder.rename(tmp_path / "moved")
    server.store.sync_sources(source.id)
    page = sign_in(ids.alice, to="/sources")
    expect(page.locator("#connected")).to_contain_text("cannot be read")
    (tmp_path / "moved").rename(folder)
    press(page, "Sync now")
    expect(page.locator("#connected")).not_to_contain_text("cannot be read")
    server.store.disconnect_source(source.id)


def test_a_subject_is_found_counted_and_forgotten(server, ids, sign_in):
    alice = server.store.view(ids.alice)
    notes = alice.remember_many([{"text": f"Lawyer meeting {n}", "kind": "task"} for n in range(60)])
    alice.update(notes[0].id, archived=True)
    kept = alice.remember("Water the plants", kind="task")
    say(server.store.view(ids.bob, ids.team), "Ask the lawyer")
    page = sign_in(ids.alice, to="/library")
    search(page, "zxqv wkkpt")
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    search(page, "lawyer")
    expect(page.locator("#count")).to_have_text("61 matches")
    for nth in (0, 1):
        page.locator(".tick").nth(nth).check()
    press(page, "Forget selected…")
    press(page, "Forget them")
    expect(page.locator("#count")).to_have_text("59 matches")
    press(page, "Forget all 59…")
    expect(page.get_by_text("1 other match is not yours")).to_be_visible()
    press(page, "Forget them")
    assert (alice.list(scope="private"), alice.list(archived=True)) == ([kept], [])


def test_the_library_is_narrowed_sorted_across_pages_and_come_back_to(server, ids, sign_in):
    team = server.store.view(ids.alice, ids.team)
    notes = [{"text": f"Plan {n}", "kind": "task", "at": START + timedelta(n * 7 % 55)} for n in range(55)]
    oldest = min(team.remember_many(notes), key=lambda one: one.at)
    server.store.view(ids.alice).remember("Plan a holiday", tags=["travel"], kind="task")
    page = sign_in(ids.alice, to="/library?q=plan&sort=time")
    for label, value, count in [
        ("Tag", "travel", "1 match"),
        ("Sensitivity", "private", "1 match"),
        ("Room", ids.team, "55 matches"),
    ]:
        page.goto("/library?q=plan&sort=time")
        page.get_by_label(label, exact=True).select_option(value)
        press(page, "Apply")
        expect(page.locator("#count")).to_have_text(count)
    follow(page, "Next")
    expect(page.locator(".memory .words").last).to_have_text(oldest.text)
    page.locator(".memory .words").last.click()
    follow(page, "Back to the list")
    follow(page, "Previous")
    expect(page.locator(".memory")).to_have_count(50)


def test_forgetting_lists_what_goes_and_what_returns_and_secrets_show_their_labels(server, ids, sign_in):
    alice = server.store.view(ids.alice)
    _, newer = (alice.remember(f"Desk {n}", key="desk").id for n in (4, 9))
    asked = say(alice, "Where is the spare?")
    reply(alice, "In the shed.")
    for secret in ("My wifi password is hunter22", "门禁密码是 482193"):
        alice.remember(secret)
    page = sign_in(ids.alice, to=f"/memories/{newer}/forget")
    expect(page.locator("#current")).to_contain_text("Desk 4")
    page.goto(f"/memories/{asked}/forget")
    expect(page.locator("#others")).to_contain_text("In the shed.")
    page.goto("/library?sensitivity=secret")
    assert page.locator(".memory .words").all_inner_texts() == [
        "门禁密码是 ••••••",
        "My wifi password is ••••••",
    ]


def test_people_and_rooms_are_picked_and_a_slip_makes_no_new_one(server, ids, sign_in):
    alice = server.store.view(ids.alice)
    id = alice.remember("Plans").id
    page = sign_in(ids.alice, host=True, to=f"/memories/{id}")
    page.get_by_text("Someone who is not on the list").click()
    for slip in (ids.bob.title(), f"{ids.bob}, {ids.carol}"):
        page.get_by_label("The new person’s id").fill(slip)
        press(page, "Share")
        expect(page.get_by_role("alert")).to_be_visible()
    page.get_by_label("The new person’s id").fill("")
    page.get_by_label("Share with").select_option(ids.bob)
    press(page, "Share")
    assert alice.get(id).grants == {ids.bob: "read"}
    page.goto("/rooms")
    for slip in (f"#{ids.team}", f"{ids.team} "):
        page.get_by_label("ID", exact=True).fill(slip)
        press(page, "Create the room")
        expect(page.get_by_role("alert")).to_contain_text("exists already")


def test_someone_with_only_direct_messages_is_listed_and_their_data_downloaded(server, ids, sign_in):
    say(server.store.view(ids.carol), "Only in private")
    page = sign_in(ids.alice, host=True, to=f"/people?q={ids.carol}")
    follow(page, ids.carol)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert "Only in private" in download.value.path().read_text()


def test_the_audit_log_takes_its_short_ids_shows_joins_and_looking_is_not_use(server, ids, sign_in):
    id = server.store.view(ids.bob).remember("Green tea").id
    server.store.join(ids.team, ids.carol)
    page = sign_in(ids.alice, host=True, to=f"/view-as?q=tea&left={ids.bob}")
    page.goto(f"/library?as={ids.bob}&q=tea")
    page.goto(f"/audit?person={ids.bob}&action=write")
    page.get_by_label("Memory id").fill(page.locator("td code").first.inner_text())
    page.get_by_label("Action").select_option("read")
    press(page, "Apply")
    expect(page.locator("tbody tr").first).to_contain_text(f"{ids.alice}, as {ids.bob}")
    assert server.store.view(ids.bob).get(id).access_count == 0
    page.goto(f"/room?id={ids.team}")
    page.locator("main").get_by_role("link", name="Audit").click()
    expect(page.locator("tbody")).to_contain_text(f"{ids.carol} joined")


def test_the_preview_explains_its_lines_and_leads_to_why_a_dm_stays_out(server, ids, sign_in):
    say(server.store.view(ids.alice), "The launch budget is nine thousand")
    say(server.store.view(ids.bob, ids.team), "The launch budget is due on Friday")
    server.store.dream()
    page = sign_in(ids.alice, to="/preview")

    def preview():
        page.goto("/preview")
        page.get_by_label("Message").fill("What is the launch budget?")
        page.get_by_label("Where").select_option(ids.team)
        press(page, "Preview")
        return page.inner_text("#block")

    assert "nine thousand" not in preview()
    expect(page.locator("#lines li").first).to_contain_text(re.compile("Friday.*It may", re.S))
    follow(page, "Why not?")
    expect(page.locator(".kept-out")).to_contain_text(f"{ids.bob} may not hear this one")
    press(page, "Mark it ordinary")
    assert "nine thousand" in preview()


def test_each_kind_of_room_is_described_as_it_is(server, ids, sign_in):
    page = sign_in(ids.alice, host=True)
    for access, told in [("open", "Anyone, member or not"), ("confidential", "Newcomers get no history")]:
        server.store.set_room(ids.team, access=access)
        page.goto(f"/room?id={ids.team}")
        expect(page.locator(".heading")).to_contain_text(told)


def test_the_graph_of_200_memories_is_people_and_topics_all_labelled(server, ids, sign_in):
    alice, tags = server.store.view(ids.alice), ["garden", "旅行", "books", "tax"]
    notes = alice.remember_many(
        [{"text": f"Item{n} {tags[n % 4]}", "tags": [tags[n % 4]]} for n in range(200)]
    )
    alice.link(notes[0].id, alice.remember("Item0 broke the gate").id, "causal")
    for person in (ids.alice, ids.bob):
        say(server.store.view(person, ids.team), "Morning")
    page = sign_in(ids.alice, to="/graph")
    assert {ids.bob, "#旅行"} <= set(page.locator(".node text").all_text_contents())
    expect(page.locator(".edges")).to_contain_text("talks with")
    page.get_by_role("button", name="#garden").locator("circle").click()
    expect(page.locator(".node.memory")).to_have_count(8)
    expect(page.locator(".node.crowded")).to_have_count(0)
    search(page, "item0")
    expect(page.locator(".edges")).to_contain_text("cause")


def test_the_profile_shows_sources_and_changes_and_is_corrected_in_place(server, ids, sign_in):
    alice = server.store.view(ids.alice)
    for text in ("I live in Porto.", "I moved to Lisbon.", "I am allergic to peanuts."):
        say(alice, text)
    say(server.store.view(ids.bob, ids.team), "I am vegetarian.")
    server.store.dream()
    page = sign_in(ids.alice, to="/profile")
    home = page.locator("#home")
    expect(home.locator("del")).to_contain_text("Porto")
    home.get_by_role("link", name="Said on").click()
    expect(page.locator(".transcript [aria-current]")).to_contain_text("I moved to Lisbon.")
    page.go_back()
    home.get_by_text("Correct", exact=True).click()
    home.get_by_label("What is right").fill("I moved to Braga.")
    with page.expect_navigation():
        home.get_by_role("button", name="Save").click()
    page.locator(".entry", has_text="peanuts").get_by_role("link", name="Remove…").click()
    press(page, "Forget it")
    assert page.locator(".entry > .words").all_inner_texts() == ["I moved to Braga."]
    follow(page, ids.bob)
    expect(page.locator(".entry")).to_contain_text("I am vegetarian.")


def test_a_project_is_browsed_and_one_of_its_notes_made_general(server, ids, sign_in):
    for project, text in [("/code/atlas", "Use msgpack"), ("/code/zinc", "Use JSON")]:
        server.store.view(ids.alice, project=project).remember(text)
    page = sign_in(ids.alice, to="/projects")
    follow(page, "atlas")
    expect(page.locator(".memory .words")).to_have_text(["Use msgpack"])
    follow(page, "Use msgpack")
    press(page, "Use in every project")
    assert texts(server.store.view(ids.alice).list()) == ["Use msgpack"]


def test_a_bad_address_a_read_grant_and_a_former_secret(server, ids, sign_in):
    bob, alice = server.store.view(ids.bob), server.store.view(ids.alice)
    shared = bob.share(bob.remember("To read").id, ids.alice).id
    once = alice.remember("The safe is behind the clock").id
    alice.update(once, sensitivity="secret")
    alice.update(once, text="Ask me", sensitivity="private")
    page = sign_in(ids.alice)
    assert page.goto("/librarry").status == 404
    expect(page.get_by_role("alert")).to_have_text("There is no page at this address.")
    page.goto(f"/memories/{shared}")
    assert page.locator("main button, main .button").count() == 0
    page.goto(f"/memories/{once}")
    assert "clock" not in page.content()
    follow(page, "Reveal it")
    expect(page.locator(".timeline")).to_contain_text("behind the clock")


def test_a_chinese_browser_gets_chinese(server, ids, sign_in):
    id = say(server.store.view(ids.alice), "你好", at=START + timedelta(hours=12))
    page = sign_in(ids.alice, locale="zh-CN", to=f"/memories/{id}")
    assert page.get_attribute("html", "lang") == "zh"
    expect(page.locator("article")).to_contain_text(re.compile("私密.*2026年3月", re.S))
    page.goto(f"/memories/{'0' * 16}")
    expect(page.get_by_role("alert")).to_contain_text("没有这条记忆")
