"""Memory for the OpenAI Agents SDK: tools for an agent, and hooks for a run."""

import asyncio
import inspect
import logging
from dataclasses import replace
from itertools import takewhile
from typing import Any

from pydantic_core import to_json

from tactful.adapters import require
from tactful.aio import AsyncView
from tactful.errors import Unavailable
from tactful.text.media import is_placeholder
from tactful.view import View

require("openai-agents", "agents")

from agents import (  # noqa: E402
    FunctionTool,
    RunConfig,
    RunContextWrapper,
    RunHooks,
    Tool,
)
from agents.run import CallModelData, ModelInputData  # noqa: E402

log = logging.getLogger("tactful")

_MAX_MESSAGES, _MAX_CHARS = 200, 20_000


class TactfulMemory:
    """One view's memory, local or remote. `agent` and `session` mark what is stored.

    memory = TactfulMemory(store.view("alice"))
    agent = Agent(name="Helper", tools=memory.tools())
    await Runner.run(agent, "Plan my week", **memory.run_options())
    """

    def __init__(
        self,
        view: View | AsyncView,
        *,
        agent: str | None = None,
        session: str | None = None,
        max_tokens: int = 1000,
    ) -> None:
        self.view = view.sync if isinstance(view, AsyncView) else view
        self.agent, self.session, self.max_tokens = agent, session, max_tokens

    def tools(self) -> list[Tool]:
        """For an agent's `tools`. A failure is told to the model."""
        offered = self.view.tools(agent=self.agent, session=self.session)

        def wrapped(name: str, description: str, parameters: dict[str, Any]) -> Tool:
            async def invoke(_: object, arguments: str) -> str:
                return await asyncio.to_thread(offered.call, name, arguments)

            return FunctionTool(name, description, parameters, invoke, strict_json_schema=False)

        return [wrapped(tool.name, tool.description, tool.parameters) for tool in offered]

    def run_options(self, run_config: RunConfig | None = None) -> dict[str, Any]:
        """The `hooks` and `run_config` for one run, which add context before it and observe it after.

        A `run_config` of your own keeps its settings, and its input filter runs after this one.
        """
        config = run_config or RunConfig(trace_include_sensitive_data=False)  # The prompt holds memories.
        hooks, theirs = _Run(self, config), config.call_model_input_filter

        async def add_context(data: CallModelData[Any]) -> ModelInputData:
            instructions = "\n\n".join(filter(None, (data.model_data.instructions, hooks.block))) or None
            ours = ModelInputData(data.model_data.input, instructions)
            filtered = theirs(replace(data, model_data=ours)) if theirs else ours
            return await filtered if inspect.isawaitable(filtered) else filtered

        return {"hooks": hooks, "run_config": replace(config, call_model_input_filter=add_context)}


class _Run(RunHooks[Any]):
    """A run goes on without its memory if the store is unavailable. Any other error is the host's to see."""

    def __init__(self, memory: TactfulMemory, config: RunConfig) -> None:
        self._memory, self._config = memory, config
        self._usage: object = None
        self._said: list[Any] = []
        self.block = ""
        self._screened = False

    def _is_new(self, context: RunContextWrapper[Any], agent: Any) -> bool:
        """Take note of a run's input once: a handoff starts an agent again, and may rewrite the input."""
        if context.usage is self._usage:  # The one object that all the contexts of a run share.
            return False
        self._usage, self._said, self.block = context.usage, _newly_said(context.turn_input), ""
        self._screened = bool(self._config.input_guardrails or agent.input_guardrails)
        if self._screened:
            # A message that was blocked has no reply, and stays in the history just before the new one.
            del self._said[:-1]
        return True

    async def on_agent_start(self, context: RunContextWrapper[Any], agent: object) -> None:
        if self._is_new(context, agent) and self._said:
            try:
                self.block = await asyncio.to_thread(self._context, context.turn_input)
            except Unavailable as error:
                log.warning("This run has no memories: %s", error)

    def _context(self, items: list[Any]) -> str:
        conversation = [one | {"content": one["content"][:_MAX_CHARS]} for one in _messages(items)]
        if is_placeholder(conversation[-1]["content"]):
            return ""
        return self._memory.view.context(conversation[-_MAX_MESSAGES:], max_tokens=self._memory.max_tokens)

    async def on_agent_end(self, context: RunContextWrapper[Any], agent: Any, output: Any) -> None:
        self._is_new(context, agent)  # A run resumed after an approval does not start its agent again.
        if self._screened and not await _input_passed():
            return
        memory, messages = self._memory, list(self._said)
        reply = output if isinstance(output, str | None) else to_json(output, fallback=str).decode()
        # Output guardrails have yet to judge, and what they block must not come back as a memory.
        if not (self._config.output_guardrails or agent.output_guardrails):
            messages.append({"role": "assistant", "content": reply})
        try:
            await asyncio.to_thread(memory.view.observe, messages, session=memory.session, agent=memory.agent)
        except Unavailable as error:
            log.error("This run was not stored: %s", error)


async def _input_passed() -> bool:
    """Wait for the input guardrails, which run beside the agent and may outlast it."""
    # No hook follows their verdict, so this is the one thing read from inside the SDK.
    from agents.run_internal.guardrails import _input_guardrail_tool_gate

    if (gate := _input_guardrail_tool_gate.get()) is None or gate.task is None:
        return True
    await asyncio.wait([gate.task])
    return not (gate.task.cancelled() or gate.task.exception() or gate.rejection)


def _newly_said(items: list[Any]) -> list[dict[str, Any]]:
    """The users' messages at the end of the input. What is before them is history, and was stored then."""
    dialogue = (item for item in reversed(items) if item.get("role") not in ("system", "developer"))
    return _messages(list(takewhile(lambda item: item.get("role") == "user", dialogue))[::-1])


def _messages(items: list[Any]) -> list[Any]:
    return [
        {"role": item["role"], "content": text, "name": item.get("name") or None}
        for item in items
        if item.get("role") in ("user", "assistant") and (text := _text(item.get("content") or "").strip())
    ]


def _text(content: str | list[dict[str, Any]]) -> str:
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)
