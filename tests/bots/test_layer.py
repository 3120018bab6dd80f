"""What no platform's mock shows: restarts, a store that hangs, and a remote store."""

import asyncio
import threading
from dataclasses import dataclass
from itertools import count

import pytest
from serving import shared_server, unique
from support import texts

import tactful
from tactful.adapters.bots import BotMemory, Listing, Place, Said

ids = count()


@dataclass
class Group:
    members: list

    async def listing(self):
        return Listing(self.members, complete=True)

    async def size(self):
        return len(self.members)


def hear(memory, person, text, room="chat:1", members=("ana", "ben")):
    async def send(_):
        pass

    said = Said(place=Place(room), id=str(next(ids)), text=text, person=person, addressed=True)
    memory.heard(said, Group(list(members)), answer=send, whisper=send)
    return said


def turns(store, person):
    return texts(store.view(person).list(kinds=["turn"], sort="oldest"))


def test_a_list_that_a_crash_left_complete_is_partial_and_an_opt_out_stands(open_store):
    store = open_store(default_ttl=3600)

    async def before():
        hear(memory := BotMemory(store, rooms="chat:"), "ana", "Hello")
        hear(memory, "ben", "stop remembering me")
        await memory.flush()

    async def after():
        (memory := BotMemory(store, rooms="chat:")).start()
        await memory.flush()
        assert [room.complete for room in store.rooms()] == [False, True]
        hear(memory, "ben", "My rash is back")
        await memory.flush()

    asyncio.run(before())
    store.set_room("elsewhere", members=["ana"])
    assert store.room("chat:1").complete and store.view("bot:opt-outs").list()[0].expires_at is None
    asyncio.run(after())
    assert turns(store, "ben") == ["Hello"]


def test_a_store_that_hangs_holds_up_no_handler(store, monkeypatch):
    released, write = threading.Event(), store._engine.space.write
    monkeypatch.setattr(store._engine.space, "write", lambda **given: released.wait() and write(**given))

    async def run():
        memory = BotMemory(store, rooms="chat:", timeout=0.05)
        chats = [memory.chat(hear(memory, "ana", f"Hello {n}", f"chat:{n}")) for n in range(9)]
        assert await chats[0].prompt("Be kind.") == [
            {"role": "system", "content": "Be kind."},
            {"role": "user", "content": "ana: Hello 0"},
        ]
        with pytest.raises(tactful.Unavailable):
            await chats[1].view()
        assert await asyncio.to_thread(int) == 0
        released.set()
        await memory.flush()

    try:
        asyncio.run(run())
    finally:
        released.set()
    assert len(turns(store, "ana")) == 9


def test_an_answer_from_private_memories_is_not_inherited_by_newcomers(store):
    store.view("ana").remember("My interview is at Acme")

    async def run():
        memory = BotMemory(store, rooms="chat:", timeout=60)
        asked = hear(memory, "ana", "Where is my interview?")
        assert "Acme" not in await memory.chat(asked).context()
        assert "Acme" in await memory.chat(asked).context(reach="own")
        memory.replied(Said(place=asked.place, id="answer", text="At Acme.", by_bot=True))
        memory.joined("chat:1", "cy")
        await memory.flush()

    asyncio.run(run())
    assert turns(store, "ben") == ["Where is my interview?", "At Acme."]
    assert turns(store, "cy") == ["Where is my interview?"]


def test_through_a_server_a_transcript_is_kept_and_a_secret_stays_out_of_the_prompt():
    store, ana, room = shared_server().connect(host=True).store, unique("ana"), unique("chat:")

    store.set_room(f"{room}:before a crash", [ana])

    async def run():
        memory = BotMemory(store, rooms=room, timeout=60)
        memory.chat(hear(memory, ana, "", room, [ana])).transcribed("The launch is on March 3")
        hear(memory, ana, "My password is hunter2!", room, [ana])
        prompt = str(await memory.chat(hear(memory, ana, "When is the launch?", room, [ana])).prompt())
        assert "March 3" in prompt and "hunter2" not in prompt
        await memory.flush()
        assert not store.room(f"{room}:before a crash").complete
        await memory.close()

    asyncio.run(run())
    assert not store.room(room).complete


def test_a_join_while_a_read_waits_its_turn_is_heeded(store):
    async def run():
        memory, group = BotMemory(store, rooms="chat:"), Group(["ana", "ben"])
        said = Said(place=Place("chat:1"), id="asked", text="When is the surprise party?", person="ana")
        await memory.chat(said, group).context()
        store.view("ana", "chat:1").remember("The surprise party is on Friday", sensitivity="private")
        assert "Friday" in await memory.chat(said, group).context()
        released = threading.Event()
        other = asyncio.ensure_future(memory._shared.read(released.wait))
        await asyncio.sleep(0)
        asking = asyncio.ensure_future(memory.chat(said, group).context())
        await asyncio.sleep(0)
        memory.heard(
            Said(place=said.place, id="hi", text="hi", person="ben"), group, answer=None, whisper=None
        )
        group.members.append("bob")
        memory.joined("chat:1", "bob")
        released.set()
        assert "Friday" not in await asking
        await other
        await memory.close()

    asyncio.run(run())
