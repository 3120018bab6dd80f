import os
import sys

import anyio
import httpx2
import pytest
import serving
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from serving import problem, unique
from support import say


async def converse(client, view):
    """The view is of a room, and its person has said "My salary is high" alone."""
    listed = (await client.list_tools()).tools
    offered = [{"name": t.name, "description": t.description, "input_schema": t.input_schema} for t in listed]
    assert offered == view.tools().anthropic()

    async def call(name, **arguments):
        result = await client.call_tool(name, arguments)
        return result.is_error, result.content[0].text

    assert not (await call("remember", text="工资在周五发 salary day is Friday"))[0]
    (memory,) = view.list()
    assert (memory.owner, memory.room) == (view.person, view.room)
    _, found = await call("recall", query="salary")
    assert "工资在周五发" in found
    assert "high" not in found
    assert (await call("recall", query="salary", reach="own"))[0]
    assert (await call("share", id=memory.id))[0]
    assert await call("forget", id=memory.id) == (False, "Forgotten.")


@pytest.fixture
def view(server, ids):
    say(server.store.view(ids.alice), "My salary is high")
    return server.store.view(ids.alice, ids.team)


def test_the_official_client_uses_the_tools_on_stdio(server, view, tmp_path):
    arguments = [serving.__file__, "mcp", "--db", server.db, "--as", view.person, "--room", view.room]
    command = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))

    async def talk():
        with (tmp_path / "errors").open("w") as errors:
            async with Client(stdio_client(command, errors)) as client:
                await converse(client, view)

    anyio.run(talk)
    assert (tmp_path / "errors").read_text() == ""


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_official_client_uses_the_tools_over_http(server, view, mode):
    headers = {"Authorization": f"Bearer {server.token(view.person)}"}

    async def talk():
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http,
            Client(
                streamable_http_client(f"{server.url}/mcp?room={view.room}", http_client=http), mode=mode
            ) as client,
        ):
            await converse(client, view)

    anyio.run(talk)


def test_the_url_cannot_name_another_person_or_a_mistyped_room(alice, ids):
    assert problem(alice.post("/mcp", params={"person": ids.bob})) == (403, "host_only")
    assert problem(alice.post("/mcp", params={"rooom": ids.team})) == (422, "invalid_input")


def test_a_malformed_message_leaves_no_text_in_the_log(server, alice):
    word = unique("zebra")
    headers = {"Accept": "application/json, text/event-stream"}
    for params in (word, {"name": word}, {"name": "recall", "arguments": word}):
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        assert alice.post("/mcp", json=message, headers=headers).status_code < 500
    assert word not in server.log


def test_on_stdio_the_tools_work_in_the_project_of_their_folder(server, ids, tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / "src").mkdir()
    server.store.view(ids.alice, project="blog").remember("The port is 81")
    arguments = [serving.__file__, "mcp", "--db", server.db, "--as", ids.alice]
    command = StdioServerParameters(
        command=sys.executable, args=arguments, env=dict(os.environ), cwd=tmp_path / "src"
    )

    async def talk():
        with (tmp_path / "errors").open("w") as errors:
            async with Client(stdio_client(command, errors)) as client:
                await client.call_tool("remember", {"text": "The port is 8080"})
                return (await client.call_tool("recall", {"query": "port"})).content[0].text

    found = anyio.run(talk)
    assert "is 8080" in found and "is 81" not in found
    assert [one.project for one in server.store.view(ids.alice, project=str(tmp_path)).list()] == [
        str(tmp_path)
    ]
