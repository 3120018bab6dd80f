"""A reply is ranked and shown with the turn that it names, with the real encoder."""

import pytest
from support import texts

CHATTER = [f"Bus {n} was late again this morning" for n in range(30)]
EXCHANGES = {
    "Which dentist was recommended?": ("Does anyone know a good dentist?", "Try Okafor on Mill Lane"),
    "wifi name at the cabin": ("I need the name of the cabin's wifi", "PineNet_5G"),
    "年会在哪里办？": ("年会定在哪儿了", "西湖边那家望湖楼"),
}


@pytest.fixture
def team(open_store):
    store = open_store(embedder=None)
    store.set_room("team", members=["ana", "ben", "cy"])
    team = store.view("ana", "team")

    def chatter(day):
        return [{"role": "user", "name": "cy", "content": f"{text} {day}"} for text in CHATTER]

    for nth, (question, _) in enumerate(EXCHANGES.values()):
        team.observe(
            [{"role": "user", "content": question, "id": nth}, *chatter(nth)], at="2026-03-01T09:00Z"
        )
    for nth, (_, answer) in enumerate(EXCHANGES.values()):
        reply = {"role": "user", "name": "ben", "content": answer, "reply_to": nth, "mentions": ["dan"]}
        team.observe([reply, *chatter(nth + 3)], at="2026-03-04T09:00Z")
    return team


def test_a_reply_is_found_and_shown_with_what_it_answers(team):
    for query, (question, answer) in EXCHANGES.items():
        assert answer in texts(team.recall(query, limit=3))
        block = team.context(query)
        assert question in block and answer in block
    assert "good dentist" in team.context("Who is Okafor?")
    talks = {one.other: one.count for one in team.relations("ben")}
    assert (talks["ana"], talks["dan"]) == (3, 3)


def test_a_hidden_turn_lends_its_reply_nothing(open_store, team):
    (question,) = team.conversation(0, before=0, after=0)
    team.update(question.id, sensitivity="private")
    open_store(embedder=None).join("team", "dan")
    assert "dentist" not in team.context("Who is Okafor?")
    assert "Try Okafor on Mill Lane" not in texts(team.recall("dentist", method="keyword"))
