import pytest
from support import say, sees, texts

import tactful
from tactful.facts.knowledge import general_statements
from tactful.text.sections import sections

GUIDE = """Read me first.
# Deploy
## Staging
Run the script.
```sh
# not a heading
```
## Production
I live in Porto.

Rollback
========
Ask Ben.
"""


def test_a_document_is_split_by_heading():
    assert list(sections(GUIDE.replace("\n", "\r\n"))) == [
        ([], "Read me first."),
        (["Deploy", "Staging"], "Run the script.\n```sh\n# not a heading\n```"),
        (["Deploy", "Production"], "I live in Porto."),
        (["Rollback"], "Ask Ben."),
    ]


@pytest.mark.parametrize("text", ["A sentence of words. " * 500, "一句很长的话。" * 900, "x" * 5000])
def test_a_long_section_comes_in_parts_and_loses_nothing(text):
    parts = [part for _, part in sections(text)]
    assert max(map(len, parts)) <= 2000 and "".join("".join(parts).split()) == "".join(text.split())


def test_learning_a_document_again_replaces_only_what_changed(store):
    alice, bob = store.view("alice"), store.view("bob")
    first = alice.learn(GUIDE, "guide.md")
    theirs = bob.learn(GUIDE, "guide.md")
    assert alice.learn(GUIDE, "guide.md").ids == first.ids
    second = alice.learn(GUIDE.replace("Ben", "Carol"), "guide.md")
    assert (second.ids[:3], second.added, second.removed) == (first.ids[:3], 1, 1)
    hit = alice.recall("rollback")[0]
    assert (hit.text, hit.kind, hit.metadata) == ("Ask Carol.", "knowledge", {"document": "guide.md"})
    assert store.dream().facts == 0
    assert alice.learn(GUIDE, "guide.md", tags=["ops"]).added == 4
    assert alice.unlearn("guide.md").removed == 4
    assert alice.list() == [] and sees(bob, theirs.ids[0])
    with pytest.raises(tactful.NotFound):
        alice.unlearn("guide.md")


def test_a_document_has_the_audience_of_a_note(store):
    team = store.view("alice", "team")
    assert sees(store.view("bob"), team.learn("Ask Ben.", "guide").ids[0])
    with pytest.raises(tactful.Forbidden):
        team.learn("Ask Ben.", "guide", scope="global")
    with pytest.raises(tactful.NotFound):
        store.view("bob", "team").unlearn("guide")
    assert sees(store.view("carol"), store.view("root").learn("Be kind.", "rules", scope="global").ids[0])


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Thanks! FYI, Canberra is the capital of Australia.", ["Canberra is the capital of Australia."]),
        ("Water boils at 100 degrees at sea level", ["Water boils at 100 degrees at sea level"]),
        ("光合作用是指植物把光能变成化学能的过程。", ["光合作用是指植物把光能变成化学能的过程。"]),
        ("Is Redis a database?", []),
        ("I think Redis is a database.", []),
        ("That is a great library!", []),
        ("Ben is a doctor.", []),
        ("你说的是指这个吗", []),
    ],
)
def test_general_statements_are_told_from_personal_ones(text, found):
    assert general_statements(text) == found


def test_knowledge_told_in_chat_keeps_its_audience(store):
    say(store.view("alice", "team"), "Redis is an in-memory database.")
    say(store.view("alice"), "TLS stands for Transport Layer Security.")
    assert store.dream().knowledge == 2
    assert texts(store.view("bob").list(kinds=["knowledge"])) == ["Redis is an in-memory database."]
    assert store.view("alice").profile().facts == []
