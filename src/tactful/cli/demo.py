"""A short story, played through the real engine in a scratch store."""

import click

import tactful
from tactful.cli.app import group

_ROOMS = {"launch": ["alice", "bob"], "爬山群": ["alice", "小王"]}

# Where, who, what.
_STORY = [
    (None, "alice", "Please keep your answers short."),
    ("爬山群", "alice", "My cat is called Miso."),
    (None, "alice", "I'm interviewing at Acme on Friday. My manager doesn't know."),
    ("launch", "bob", "The launch moved to March 3."),
    ("launch", "alice", "I'll write the release notes."),
    ("launch", "bob", "lol I'm vegan btw, so no ham on the launch pizzas"),
    ("爬山群", "小王", "周六早上八点在香山东门集合。"),
    ("爬山群", "alice", "好的！我对花生过敏，别带花生零食。"),
]

# Who asks, where, what, and why it is worth asking.
_QUESTIONS = [
    ("alice", None, "When is the launch?", "She was in that room, so her DM remembers."),
    ("alice", None, "Where do we meet for the hike on Saturday?", "Asked in English, said in Chinese."),
    ("alice", "launch", "Where am I interviewing?", "Bob is listening, so her DM stays out of it."),
    ("小王", None, "产品什么时候发布？", "小王 was never in the launch room."),
    (
        "alice",
        "launch",
        "Do you remember me? What is my cat called?",
        "She asks, so her harmless facts may come.",
    ),
]
_MESSAGE = "what should I cook for Bob after the launch?"


def _place(person: str, room: str | None) -> str:
    return f"{person} in #{room}" if room else f"{person} in a DM"


@group.command("demo")
def demo() -> None:
    """Play a short story, and show what each view recalls."""
    with tactful.open(":memory:", background=False) as store:
        click.secho("What was said", bold=True)
        for room, members in _ROOMS.items():
            store.set_room(room, members=members)
            click.secho(f"  #{room} has {' and '.join(members)}.", dim=True)
        said = {}
        for where, person, text in _STORY:
            receipt = store.view(person, where).observe([{"role": "user", "content": text}])
            said[receipt.ids[0]] = text
            click.echo(f"  {_place(person, where)}: {text}")
        store.dream()
        for person, where, question, point in _QUESTIONS:
            click.secho(f"\n{_place(person, where)} asks: {question}", bold=True)
            click.secho(f"  {point}", dim=True)
            view = store.view(person, where)
            hits = view.recall(question, limit=50)
            prompt = view.context([{"role": "user", "content": question}], profile=False)
            relevant = (hit.text for hit in hits if hit.text in prompt)
            click.secho(f"  recalls    {next(relevant, '(nothing relevant)')}", fg="green")
            heard = {id for hit in hits for id in (hit.id, *hit.sources)}
            for id, text in said.items():
                if id not in heard and not any(hit.text in text for hit in hits):
                    click.secho(f"  kept back  {text}", fg="red")
        click.secho(f"\nThe block for the prompt, when alice in a DM says: {_MESSAGE}", bold=True)
        click.echo(store.view("alice").context([{"role": "user", "content": _MESSAGE}]))
