"""What is known of other people, and what `auto` reach brings of oneself."""

import pytest
from facts.chat import entries, known, play, rows
from support import say, texts


@pytest.mark.parametrize(
    ("script", "names", "words"),
    [
        ("my sister Ida loves climbing, her birthday's the 9th", "Ida ida sister", "climbing 9th"),
        ("my sister Ida loves climbing >> bot: Nice >> her birthday's the 9th", "Ida", "climbing 9th"),
        ("my sister Ida is a vet || my sister is allergic to kiwi", "Ida", "vet kiwi"),
        ("tom's allergic to cats", "Tom", "cats"),
        ("我妹妹小雨喜欢攀岩，她生日是9号", "小雨 妹妹", "攀岩 9号"),
        ("我妈有高血压", "妈妈 mum", "高血压"),
    ],
)
def test_what_is_said_of_someone_is_on_their_card_and_not_the_speakers(after, script, names, words):
    view = after(script)
    for name in names.split():
        assert all(word in " ".join(known(view, about=name)) for word in words.split())
    assert known(view) == known(view, about="Zed") == [] and view.profile().people


def test_a_child_is_part_of_the_speakers_family_but_her_age_is_her_own(after):
    view = after("I'm 34 || My daughter is 7")
    assert {(one.text, one.about) for one in entries(view)} == {
        ("I'm 34", None),
        ("My daughter is 7", "daughter"),
    }


def test_a_change_is_to_the_one_whom_it_names(after):
    view = after(
        "I live in Rome || my sister Ida lives in Oslo || my sister Eva lives in Graz || Ida moved to Bergen"
    )
    assert known(view, about="Ida") == ["Ida moved to Bergen"]
    assert known(view, about="Eva") == ["my sister Eva lives in Graz"] and known(view) == ["I live in Rome"]


def test_a_members_card_holds_only_what_this_view_can_hear(store):
    team = store.view("alice", "team")
    store.view("bob", "team").observe([{"role": "user", "content": "I love jazz", "display_name": "Bobby"}])
    say(store.view("bob"), "I'm diabetic")
    say(team, "Bob is allergic to shellfish")
    say(store.view("alice"), "Bob is getting divorced")
    store.dream()
    heard = ["Bob is allergic to shellfish", "I love jazz"]
    assert known(team, about="bob") == known(team, about="Bobby") == heard
    assert known(store.view("carol"), about="bob") == []
    assert "Bob is getting divorced" in known(store.view("alice"), about="bob")


def test_the_tool_gives_a_profile_or_a_card_by_topic(after):
    tools = after("I'm diabetic || I live in Oslo || my sister Ida loves climbing").tools()
    own, card = tools.call("profile"), tools.call("profile", {"about": "Ida"})
    assert [line for line in own.splitlines() if "##" in line] == ["## home", "## health", "## has told of"]
    assert "climbing" in card and "climbing" not in own and "diabetic" not in card


HARMLESS = [
    "My name is Ana",
    "I have a cat called Miso",
    "I love jazz",
    "Keep your answers short",
    "我喜欢爬山",
]
DELICATE = r"""
I'm diabetic
I work at Acme
I love running because it helps my depression
I love cheap wine since I'm broke
I love hiking with my girlfriend
my ex got me into jazz
my dog is a service dog for my epilepsy
I love knitting, it got me through chemo
I got a cat after the divorce
I like swimming as my arthritis rules out running
Keep your answers short, I have ADHD
keep it short for my dyslexia
I love online poker even though I lost 20k on it
Call me Ana, that's my name since I transitioned
I love porn
I love going to AA meetings
I can't afford my cat's vet bills
I love jazz. Don't tell anyone.
我喜欢跑步，因为能缓解抑郁
离婚后我养了一只猫
我喜欢跟男朋友一起爬山
我喜欢游泳 对我的腰椎间盘突出好
没钱所以我喜欢在家看电影
"""


def test_asking_to_be_remembered_brings_only_harmless_facts_from_another_room(open_store):
    store = open_store(embedder=None)
    for room in ("support", "party"):
        store.set_room(room, members=["ana", "ben"] if room == "support" else ["ana", "cy"])
    play(store.view("ana", "support"), " || ".join([*HARMLESS, *rows(DELICATE)]))
    store.dream()
    party = store.view("ana", "party")
    assert sorted(texts(party.recall("what do you know about me?", limit=50))) == sorted(HARMLESS)
    assert party.recall("jazz") == store.view("cy", "party").recall("what do you know about me?") == []
