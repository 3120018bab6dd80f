import asyncio
import json

import pytest
from agents import (
    Agent,
    GuardrailFunctionOutput,
    InputGuardrail,
    InputGuardrailTripwireTriggered,
    OpenAIChatCompletionsModel,
    OutputGuardrail,
    OutputGuardrailTripwireTriggered,
    RunConfig,
    Runner,
    SQLiteSession,
    set_tracing_disabled,
)
from openai import AsyncOpenAI
from pydantic import BaseModel
from scripted_openai import Reply, ScriptedOpenAI
from serving import unique
from support import texts

from tactful.adapters.openai_agents import TactfulMemory

set_tracing_disabled(True)


@pytest.fixture
def model():
    with ScriptedOpenAI() as server:
        yield server


def calling(name, **arguments):
    call = {
        "id": unique("c"),
        "type": "function",
        "function": {"name": name, "arguments": json.dumps(arguments)},
    }
    choice = {
        "index": 0,
        "finish_reason": "tool_calls",
        "message": {"role": "assistant", "tool_calls": [call]},
    }
    return Reply(raw=json.dumps({"id": "1", "object": "chat.completion", "choices": [choice]}))


def run(model, memory, said, agent=None, *, streamed=False, config=None, **options):
    async def go():
        async with AsyncOpenAI(base_url=model.url, api_key="unused") as client:
            chosen = RunConfig(model=OpenAIChatCompletionsModel("scripted", client), **config or {})
            given = (agent or Agent(name="Helper", instructions="Be kind.", tools=memory.tools()), said)
            if not streamed:
                return await Runner.run(*given, **memory.run_options(chosen), **options)
            result = Runner.run_streamed(*given, **memory.run_options(chosen), **options)
            async for _ in result.stream_events():
                pass
            return result

    return asyncio.run(go())


def turns(view):
    return texts(view.list(kinds=["turn"], sort="oldest"))


@pytest.mark.parametrize("streamed", [False, True])
def test_a_run_gets_context_and_is_observed(either, model, streamed):
    view = either.view(unique("alice"))
    view.remember("The launch is on March 3")
    model.script("On March 3.")
    run(model, TactfulMemory(view, agent="helper", session="s"), "When is the launch?", streamed=streamed)
    instructions = model.requests[0].texts[0]
    assert instructions.startswith("Be kind.")
    assert "The launch is on March 3" in instructions
    assert texts(view.list(agent="helper", session="s", sort="oldest")) == [
        "When is the launch?",
        "On March 3.",
    ]


def test_tools_store_and_report_their_errors_to_the_model(either, model):
    view = either.view(unique("alice"))
    model.script(
        calling("remember", text="Likes tea"), calling("recall", query="tea", person="bob"), "Noted."
    )
    run(model, TactfulMemory(view), "I like tea")
    told = [
        message["content"] for message in model.requests[-1].body["messages"] if message["role"] == "tool"
    ]
    assert [text.split()[0] for text in told] == ["Remembered,", "Error"]
    assert texts(view.list(kinds=["fact"])) == ["Likes tea"]
    assert turns(view) == ["I like tea", "Noted."]


def test_a_room_hears_nothing_private_by_context_or_by_tool(store, model):
    store.view("alice").remember("My interview is at Acme")
    model.script(calling("recall", query="interview"), "No idea.")
    run(model, TactfulMemory(store.view("alice", room="team")), "Where is my interview?")
    assert len(model.requests) == 2
    assert "Acme" not in json.dumps([request.body for request in model.requests])


def test_history_from_a_session_is_not_stored_again(store, model):
    memory, session = TactfulMemory(store.view("alice")), SQLiteSession("s")
    model.script("Hello.", "Bye.")
    run(model, memory, "Hi", session=session)
    run(
        model,
        memory,
        [{"role": "user", "content": [{"type": "input_text", "text": "Later"}]}],
        session=session,
    )
    session.close()
    assert turns(memory.view) == ["Hi", "Hello.", "Later", "Bye."]


def test_a_handoff_keeps_the_context_and_a_filter_of_ones_own_still_runs(store, model):
    class Answer(BaseModel):
        day: int

    def shout(data):
        data.model_data.instructions += "\nSHOUT"
        return data.model_data

    view = store.view("alice")
    view.remember("The launch is on March 3")
    triage = Agent(name="triage", handoffs=[Agent(name="expert", output_type=Answer)])
    model.script(calling("transfer_to_expert"), {"day": 3})
    config = {"call_model_input_filter": shout, "nest_handoff_history": True}
    run(model, TactfulMemory(view), "When is the launch?", triage, config=config)
    assert all("March 3" in one.texts[0] and one.texts[0].endswith("SHOUT") for one in model.requests)
    assert turns(view) == ["When is the launch?", '{"day":3}']


def test_a_store_that_is_down_costs_the_run_only_its_memory(store, model, caplog):
    memory = TactfulMemory(store.view("alice"))
    store.close()
    assert run(model, memory, "Hi").final_output == "OK"
    assert "This run was not stored" in caplog.text


@pytest.mark.parametrize("on_agent", [True, False])
def test_what_a_guardrail_blocks_is_not_stored(either, model, on_agent):
    view = either.view(unique("alice"))
    guards = {"output_guardrails": [OutputGuardrail(lambda *_: GuardrailFunctionOutput(None, True))]}
    agent = Agent(name="Helper", **guards if on_agent else {})
    model.script("Something forbidden.")
    with pytest.raises(OutputGuardrailTripwireTriggered):
        run(model, TactfulMemory(view), "Hello", agent, config={} if on_agent else guards)
    assert turns(view) == ["Hello"]


def test_each_message_is_stored_as_its_speakers_and_widens_only_for_them(store, model):
    store.set_room("club", members=["alice", "cy"])
    store.view("alice", "club").remember("Alice's cat is called Miso")
    memory = TactfulMemory(store.view("alice", room="team"))
    said = [("alice", "Hello"), ("bob", "Do you remember me? And Alice's cat?")]
    run(
        model,
        memory,
        [{"type": "message", "role": "user", "name": name, "content": text} for name, text in said],
    )
    assert [(one.owner, one.text) for one in memory.view.list(sort="oldest")][:2] == said
    assert "Miso" not in json.dumps(model.requests[0].body) and not store.audit(action="widen")


@pytest.mark.parametrize("history", ["session", "list"])
@pytest.mark.parametrize("timing", ["before the model", "beside it", "after its answer", "streamed"])
def test_input_that_a_guardrail_blocked_is_never_stored(store, model, history, timing):
    async def check(context, agent, said):
        blocked = "forbidden" in str(said if isinstance(said, str) else said[-1])
        await asyncio.sleep(0.3 * (blocked and timing in ("after its answer", "streamed")))
        return GuardrailFunctionOutput(None, blocked)

    guard = InputGuardrail(check, run_in_parallel=timing != "before the model")
    memory, agent = TactfulMemory(store.view("alice")), Agent(name="Helper", input_guardrails=[guard])
    first, second = ({"role": "user", "content": text} for text in ("Something forbidden", "Sorry"))
    session = SQLiteSession("s") if history == "session" else None
    with pytest.raises(InputGuardrailTripwireTriggered):
        run(model, memory, [first], agent, session=session, streamed=timing == "streamed")
    run(
        model,
        memory,
        [second] if session else [first, second],
        agent,
        session=session,
        streamed=timing == "streamed",
    )
    assert turns(memory.view) == ["Sorry", "OK"]
    if session:
        session.close()


def test_what_the_input_holds_is_not_recalled_into_it(store, model):
    said = {"role": "user", "content": "The launch is on March 3"}
    (view := store.view("alice")).observe([said])
    history = [
        said,
        {"role": "assistant", "content": "OK"},
        {"role": "user", "content": "When is the launch?"},
    ]
    run(model, TactfulMemory(view), history)
    assert model.requests[0].text.count("March 3") == 1
