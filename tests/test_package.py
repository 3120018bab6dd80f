"""The package's public surface."""

import asyncio
import inspect

import pytest
from support import embed, texts

import tactful
from tactful import aio


def test_the_export_list_is_the_whole_interface():
    errors = {"Error", "NotFound", "Forbidden", "Conflict", "InvalidInput", "Unavailable"}
    types = {"Store", "View", "Memory", "Hit", "Receipt", "Limits"}
    functions = {"open", "connect", "importance", "reembed", "rekey"}
    assert set(tactful.__all__) == errors | types | functions
    assert all(callable(getattr(tactful, name)) for name in tactful.__all__)


@pytest.mark.parametrize(("sync", "twin"), [(tactful.View, aio.AsyncView), (tactful.Store, aio.AsyncStore)])
def test_the_async_face_has_every_call_that_waits(sync, twin):
    calls = {name for name, _ in inspect.getmembers(sync, inspect.isfunction) if not name.startswith("_")}
    assert calls - set(dir(twin)) <= {"tools", "on"}


def test_async_calls_run_side_by_side_and_raise_the_same_errors(tmp_path):
    async def story():
        async with aio.open(tmp_path / "memory.db", embedder=embed, mode="lite") as store:
            await store.set_room("team", members=["alice"])
            alice = store.view("alice", "team")
            await asyncio.gather(*(alice.remember(f"Note {n}") for n in range(20)))
            with pytest.raises(tactful.Forbidden):
                await store.view("eve", "team").list()
        again = await aio.open(tmp_path / "memory.db", embedder=embed)
        found = await again.view("alice").recall("Note 7", limit=30)
        await again.close()
        return texts(found)

    found = asyncio.run(story())
    assert (found[0], len(found)) == ("Note 7", 20)
