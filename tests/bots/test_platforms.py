"""The example bots, through their real libraries."""

import pytest
from bots.platforms import BOT, eventually, numbers

import tactful

LAUNCH, RAISE = "The launch is on March 3", "Keep this between us: my raise is 5000"


def on(*names):
    return pytest.mark.parametrize("bot", names, indirect=True)


def hears(bot, who, text):
    return text in bot.turns(who)


def test_a_group_is_remembered_in_private_but_not_the_reverse(bot, people):
    ana, ben, _ = people
    group = bot.group(ana, ben)
    bot.ask(ana, "My interview is at Acme")
    bot.stored(ben, LAUNCH, group)
    told = bot.ask(ana, "Where is my interview?", group)
    assert f"User {ben}: {LAUNCH}".lower().replace(" ", "") in told.lower().replace(" ", "")
    assert "Acme" not in told
    assert "March 3" in bot.ask(ana, "When is the launch?")
    assert "Acme" not in bot.ask(ben, "Where is the interview?")
    assert "Hikers" in bot.store.room(bot.room(group)).name


def test_the_bots_reply_is_stored_with_what_it_answers(bot, people):
    ana, group = people[0], bot.group(*people)
    bot.ask(ana, "Are you there?", group)
    eventually(lambda: bot.turns(ana) == ["Are you there?", "OK"])
    asked, answer = bot.store.view(bot.person(ana)).list(kinds=["turn"], sort="oldest")
    assert (answer.role, answer.reply_to) == ("assistant", asked.message_id)


def test_a_quoted_message_reaches_the_model_and_a_replay_stores_once(bot, people):
    ana, ben, _ = people
    group = bot.group(ana, ben)
    bot.replay(id := bot.stored(ben, LAUNCH, group))
    assert bot.ask(ana, "Is that firm?", group, reply_to=id).count(LAUNCH) == 1
    assert bot.turns(ana).count(LAUNCH) == 1


def test_a_caption_is_kept_and_a_bare_picture_is_not(bot, people):
    ana, group = people[0], bot.group(*people)
    bot.say(ana, "", group, picture=True)
    bot.stored(ana, "My cat Miso", group, picture=True)
    assert bot.turns(ana) == ["My cat Miso"]


def test_a_silent_member_is_listening(bot, people):
    ana, ben, silent = people
    group, other = bot.group(ana, ben, silent), bot.group(ana, ben)
    bot.stored(ben, LAUNCH, other)
    for who in (ana, ben):
        bot.stored(who, f"Hello from {who}", other)
        bot.stored(who, f"Hello again from {who}", group)
    assert "March 3" in bot.ask(ana, "When is the launch?", other)
    assert "March 3" not in bot.ask(ana, "When is the launch?", group)


@on("QQ", "Discord")
def test_a_list_is_fetched_once_and_follows_joins_and_departures(bot, people):
    ana, ben, cy = people
    group = bot.group(ana, ben)
    bot.stored(ana, LAUNCH, group)
    bot.stored(ben, RAISE, group)
    fetches = bot.calls["get_group_member_list"], bot.calls["members"]
    assert "5000" in bot.ask(ana, "What is the raise?", group)
    bot.move(group, cy, inside=True)
    assert "5000" not in bot.ask(ana, "What is the raise?", group)
    assert hears(bot, cy, LAUNCH) and not hears(bot, cy, RAISE)
    bot.move(group, ben, inside=False)
    eventually(lambda: bot.listed(group) == ([bot.person(ana), bot.person(cy)], True))
    assert not hears(bot, ben, LAUNCH)
    assert fetches == (bot.calls["get_group_member_list"], bot.calls["members"])


def test_a_join_that_was_missed_while_the_bot_was_away_still_counts(bot, people):
    ana, ben, cy = people
    group = bot.group(ana, ben)
    bot.stored(ben, RAISE, group)
    bot.disconnect()
    eventually(lambda: not bot.listed(group)[1])
    bot.move(group, cy, inside=True, announced=False)
    bot.reconnect()
    assert "5000" not in bot.ask(ben, "What is my raise?", group)
    everyone = (list(map(bot.person, people)), True)
    assert bot.listed(group) == ((None, False) if bot.example == "telegram_bot.py" else everyone)


@on("Telegram", "Discord")
def test_an_edit_is_followed(bot, people):
    ana, group = people[0], bot.group(*people)
    for where in (group, None):
        bot.edit(bot.stored(ana, LAUNCH, where), "The launch is in May")
        eventually(lambda: not hears(bot, ana, LAUNCH))
    assert bot.turns(ana).count("The launch is in May") == 2


def test_a_deleted_message_goes_with_its_reply_and_stays_gone(bot, people):
    ana, group = people[0], bot.group(*people)
    for where in (group, None):
        id = bot.say(ana, LAUNCH, where, addressed=True)
        eventually(lambda: bot.turns(ana) == [LAUNCH, "OK"])
        bot.delete(id)
        eventually(lambda: bot.turns(ana) == [])
    before = len(bot.sent)
    bot.replay(id)
    eventually(lambda: len(bot.sent) > before)
    bot.ask(ana, "Hello")
    eventually(lambda: bot.turns(ana) == ["Hello", "OK"])


def test_a_failing_store_stops_nothing_and_loses_nothing(bot, people, monkeypatch):
    ana, ben, cy = people
    group = bot.group(ana, ben)
    bot.stored(ben, RAISE, group)
    doomed = bot.stored(ana, "Oops", group)

    def fail(*_, **__):
        raise tactful.Unavailable("The disk is full.")

    with monkeypatch.context() as patch:  # Reads still work, and would use a list that lacks the newcomer.
        patch.setattr(bot.store._engine.space, "write", fail)
        bot.move(group, cy, inside=True)
        bot.delete(doomed)
        assert "5000" not in bot.ask(ben, "What is my raise?", group)
        assert "not done" in bot.command(ben, "forget that", group)[0].text
    eventually(lambda: hears(bot, ben, "What is my raise?"))
    assert not hears(bot, ana, "Oops")
    assert "5000" not in bot.ask(ben, "What is my raise?", group)


def test_what_the_bot_knows_is_told_only_in_private(bot, people):
    ana, ben, _ = people
    group, asked = bot.group(ana, ben), len(bot.model.requests)
    bot.store.view(bot.person(ana)).remember("I am allergic to nuts", kind="preference")
    private, public = bot.command(ana, "What do you know about me?", group, answers=2)
    assert private.to == ana and "nuts" in private.text
    assert public.group == group and "nuts" not in public.text
    bot.unreachable.add(ana)
    (public,) = bot.command(ana, "/关于我", group, addressed=False)
    assert "无法私聊" in public.text and len(bot.model.requests) == asked
    bot.stored(ana, "Thanks", group)
    assert bot.turns(ana) == ["Thanks"]


def test_forget_that_takes_only_ones_own(bot, people):
    ana, ben, _ = people
    group = bot.group(ana, ben)
    first, bens = bot.stored(ana, "First", group), bot.stored(ben, "Mine", group)
    for text in ("Second", "Third"):
        bot.stored(ana, text, group)
    assert "nothing of yours" in bot.command(ana, "forget that", group, reply_to=bens)[0].text
    bot.command(ana, "忘掉这条", group, reply_to=first)
    bot.command(ana, "/forget", group, addressed=False)
    assert bot.turns(ana) == ["Mine", "Second"]


def test_stop_remembering_me_outlasts_forget_me(bot, people):
    ana, ben, _ = people
    group = bot.group(ana, ben)
    bot.stored(ana, LAUNCH, group)
    bot.command(ana, "Stop remembering me!", group)
    assert "confirm" in bot.command(ana, "forget me")[0].text and hears(bot, ana, LAUNCH)
    bot.command(ana, "/forgetme confirm")
    for where in (group, None):
        bot.ask(ana, "My rash is back", where)
    bot.stored(ben, "Hello", group)
    bot.command(ana, "重新记住我")
    bot.stored(ana, "Back again", group)
    assert bot.turns(ana) == ["Hello", "Back again"]


@on("QQ")
def test_a_lost_notice_shows_in_the_count_or_when_the_newcomer_speaks(bot, people):
    ana, ben, cy = people
    group = bot.group(ana)
    bot.stored(ana, RAISE, group)
    bot.move(group, ben, inside=True, announced=False)
    assert "5000" not in bot.ask(ana, "What is my raise?", group)
    bot.move(group, cy, inside=True, announced=False)
    bot.stored(cy, "Hello", group)
    assert bot.listed(group) == (list(map(bot.person, people)), True)


@on("QQ")
def test_a_short_or_refused_list_is_partial(bot, people, monkeypatch):
    ana, ben, _ = people
    bot.unlisted.add(ben)
    bot.stored(ana, "Hello", group := bot.group(ana, ben))
    assert bot.listed(group) == ([bot.person(ana)], False)
    monkeypatch.setattr(bot, "refuses", {"get_group_member_list"})
    bot.stored(ana, "Hello again", group := bot.group(ana))
    assert bot.listed(group) == ([], False)


@on("QQ")
def test_a_message_sent_as_plain_segments_is_stored(bot, people):
    import nonebot

    bot.stored(people[0], "Hello", group := bot.group(*people))
    message = [{"type": "text", "data": {"text": LAUNCH}}]
    bot.wait(nonebot.get_bot().send_group_msg(group_id=group, message=message))
    eventually(lambda: bot.turns(people[0]) == ["Hello", LAUNCH])


@on("QQ")
def test_a_client_that_has_lost_qq_has_missed_events(bot, people):
    bot.stored(people[0], "Hello", group := bot.group(*people))
    bot.emit("meta_event", meta_event_type="heartbeat", interval=1, status={"online": False, "good": False})
    eventually(lambda: not bot.listed(group)[1])


def test_words_that_are_not_their_senders_are_not_stored(bot, people):
    ana, group = people[0], bot.group(*people)
    marks = {
        "qq_bot.py": [{"anonymous": {"id": 1, "name": "Fox", "flag": ""}}],
        "discord_bot.py": [{"webhook_id": 5}, {"flags": 64}],
        "telegram_bot.py": [
            {"sender_chat": {"id": -5, "type": "channel"}},
            {"forward_origin": {"type": "hidden_user", "date": 1, "sender_user_name": "Eve"}},
        ],
    }
    bot.stored(ana, "Before", group)
    for more in marks[bot.example]:
        bot.say(ana, "/forgetme confirm", group, **more)
    bot.stored(ana, "Hello", group)
    assert bot.turns(ana) == ["Before", "Hello"]


@on("Telegram")
def test_on_telegram_a_person_hears_a_group_only_up_to_their_last_word(bot, people):
    ana, ben, _ = people
    group = bot.group(ana, ben)
    bot.move(group, ben, inside=True)
    bot.stored(ana, "Before", group)
    bot.stored(ben, "Bye", group)
    bot.stored(ana, "After", group)
    assert bot.turns(ben) == ["Before", "Bye"] and bot.listed(group) == (None, False)
    bot.move(group, ben, inside=False)
    eventually(lambda: bot.turns(ben) == ["Bye"])


@on("Telegram")
def test_the_bots_edit_of_its_own_reply_is_followed(bot, people):
    (sent,) = bot.command(ana := people[0], "Hello")
    eventually(lambda: hears(bot, ana, "OK"))
    bot.wait(bot.bot.edit_message_text("Hello to you", chat_id=ana, message_id=sent.id))
    eventually(lambda: bot.turns(ana) == ["Hello", "Hello to you"])


@on("Discord")
def test_on_discord_the_audience_is_whoever_can_read(bot, people):
    from bots.discord_gateway import MANAGE_THREADS, VIEW

    ana, ben, cy = people
    guild, staff, moderators, channel, news = bot.group(*people), *(next(numbers) for _ in range(4))
    for role in (bot.role(staff, 0), bot.role(moderators, MANAGE_THREADS)):
        bot.emit("GUILD_ROLE_CREATE", {"guild_id": guild, "role": role})
    closed = [
        {"id": guild, "type": 0, "allow": 0, "deny": VIEW},
        {"id": staff, "type": 0, "allow": VIEW, "deny": 0},
    ]
    bot.emit("CHANNEL_CREATE", bot.channel(guild, channel, closed))
    bot.emit("CHANNEL_CREATE", bot.channel(guild, news, type=5))
    bot.give_role(guild, ana, staff)
    bot.give_role(guild, cy, moderators)
    public, private = (bot.thread(guild, ana, private=flag) for flag in (False, True))
    for where, readers in {channel: [ana], public: people, private: [ana, cy], news: people}.items():
        bot.stored(ana, f"Hello {where}", where)
        assert bot.listed(where) == (list(map(bot.person, readers)), where != news)
    bot.give_role(guild, ben, staff)
    eventually(lambda: hears(bot, ben, f"Hello {channel}"))
    bot.emit("CHANNEL_UPDATE", bot.channel(guild, channel, closed[:1]))
    eventually(lambda: bot.listed(channel) == ([], True))


@on("Discord")
def test_who_came_into_a_private_thread_while_the_bot_was_out_is_listening(bot, people):
    ana, ben, _ = people
    thread = bot.thread(guild := bot.group(*people), ana, private=True)
    bot.stored(ana, "Hello", thread)
    update = {"id": thread, "guild_id": guild, "member_count": 2}
    bot.emit("THREAD_MEMBERS_UPDATE", update | {"removed_member_ids": [BOT]})
    bot.threads[thread].append(ben)
    back = {"id": thread, "user_id": BOT, "join_timestamp": None, "flags": 0}
    bot.emit("THREAD_MEMBERS_UPDATE", update | {"added_members": [back]})
    eventually(lambda: bot.listed(thread) == ([bot.person(ana), bot.person(ben)], True))
