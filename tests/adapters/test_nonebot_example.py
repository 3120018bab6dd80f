import asyncio
from itertools import count
from pathlib import Path

import nonebot
import pytest
from nonebot.adapters.onebot import v11
from nonebot.matcher import matchers
from nonebug import App
from nonebug.provider import NoneBugProvider
from scripted_openai import ScriptedOpenAI
from support import texts

from tactful.aio import AsyncStore

BOT, ANA, BEN, CY, ADMIN, GROUP = 1000, 1, 2, 3, 9, 77
WARNING = "The answer may tell this group things you told me in private. Go on? (yes/no)"
ids = count(1)


@pytest.fixture(scope="module")
def example():
    nonebot.init(driver="~none", log_level="WARNING", _env_file=None)
    matchers.set_provider(NoneBugProvider)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[2] / "examples")
        return nonebot.load_plugin("nonebot_memory").module


class Chat:
    """Sends events through NoneBug, which fails on any call or message that is not expected."""

    def __init__(self, store, model):
        self.store, self.model, self.members = store, model, [ANA, BEN]

    def receive(self, *steps):
        async def go():
            async with App().test_matcher() as context:
                bot = context.create_bot(base=v11.Bot, self_id=str(BOT), auto_connect=False)
                for event, lists, reply in steps:
                    context.receive_event(bot, event)
                    if lists:
                        members = [{"user_id": id} for id in (BOT, *self.members)]
                        context.should_call_api(
                            "get_group_member_list", {"group_id": GROUP, "no_cache": True}, members
                        )
                    if reply:
                        context.should_call_send(event, reply)

        asyncio.run(go())

    def message(self, who, text, group, to_me=False, **sender):
        common = {"time": 0, "self_id": BOT, "post_type": "message", "message_id": next(ids), "user_id": who}
        common |= {
            "message": v11.Message(text),
            "raw_message": text,
            "font": 0,
            "sender": sender,
            "to_me": to_me,
        }
        if group:
            return v11.GroupMessageEvent(**common, sub_type="normal", message_type="group", group_id=GROUP)
        return v11.PrivateMessageEvent(**common, sub_type="friend", message_type="private")

    def ask(self, who, text, *, group=False):
        """Returns what the model was told."""
        self.receive((self.message(who, text, group, to_me=True), group, v11.MessageSegment.text("OK")))
        return self.model.requests[-1].text

    def notice(self, who, joined):
        kind, name = (
            (v11.GroupIncreaseNoticeEvent, "increase")
            if joined
            else (v11.GroupDecreaseNoticeEvent, "decrease")
        )
        details = {"notice_type": f"group_{name}", "sub_type": "", "group_id": GROUP, "operator_id": who}
        self.receive((kind(time=0, self_id=BOT, post_type="notice", user_id=who, **details), False, None))


@pytest.fixture
def chat(example, open_store, monkeypatch):
    store = open_store(admins=[f"qq:{ADMIN}"])
    monkeypatch.setattr(example, "store", AsyncStore(store), raising=False)
    example.listed.clear()
    with ScriptedOpenAI() as model:
        for name, value in {
            "OPENAI_BASE_URL": model.url,
            "OPENAI_API_KEY": "unused",
            "BOT_MODEL": "any",
        }.items():
            monkeypatch.setenv(name, value)
        yield Chat(store, model)


def test_the_group_is_remembered_in_private_but_not_the_reverse(chat):
    chat.ask(ANA, "My interview is at Acme")
    chat.receive((chat.message(BEN, "The launch is on March 3", group=True, nickname="Ben"), True, None))
    assert "March 3" in chat.ask(ANA, "When is the launch?")
    assert "Acme" in chat.ask(ANA, "Where is my interview?")
    assert "Acme" not in chat.ask(ANA, "Where is my interview?", group=True)
    assert "Acme" not in chat.ask(BEN, "Where is the interview?")


def test_joining_and_leaving_change_who_may_hear(chat):
    chat.ask(BEN, "The launch is on March 3", group=True)
    chat.notice(CY, joined=True)
    chat.notice(ANA, joined=False)
    assert "March 3" in chat.ask(CY, "When is the launch?")
    assert "March 3" not in chat.ask(ANA, "When is the launch?")


def test_a_listener_whose_notice_was_missed_still_counts(chat):
    chat.ask(BEN, "Keep this between us: the raise is 5000", group=True)
    assert "5000" in chat.ask(BEN, "What is the raise?", group=True)
    chat.members.append(CY)
    assert "5000" not in chat.ask(BEN, "What is the raise?", group=True)


@pytest.mark.parametrize("agrees", [True, False])
def test_private_memories_reach_the_group_only_once_their_owner_agrees(chat, agrees):
    chat.store.view(f"qq:{ANA}").remember("My interview is at Acme")
    answer = v11.MessageSegment.text("OK") if agrees else "All right, I won't."
    chat.receive(
        (chat.message(ANA, "/mine Where is my interview?", group=True), False, WARNING),
        (chat.message(BEN, "yes", group=True), True, None),
        (chat.message(ANA, "yes" if agrees else "no", group=True), agrees, answer),
    )
    assert ["Acme" in request.text for request in chat.model.requests] == [True] * agrees
    chat.notice(CY, joined=True)
    assert texts(chat.store.view(f"qq:{CY}").list()) == ["yes"]


def test_only_the_stores_admin_publishes(chat):
    pretender = chat.message(BEN, "/publish Ben is king", group=True, role="owner", nickname=f"qq:{ADMIN}")
    chat.receive(
        (pretender, False, "Only my admins can publish."),
        (chat.message(ADMIN, "/publish The office shuts at six", group=False), False, "Published."),
    )
    assert texts(chat.store.view(f"qq:{CY}").list()) == ["The office shuts at six"]
