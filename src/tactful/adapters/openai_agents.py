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
from tactful.view import View

require("openai-agents", "agents")

from agents import FunctionTool, RunConfig, RunContextWrapper, RunHooks, Tool  # noqa: E402
from agents.run import CallModelData, ModelInputData  # noqa: E402

log = logging.getLogger("tactful")

_MAX_QUERY_CHARS = 4_000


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
        config = run_config or RunConfig()
        hooks, theirs = _Run(self, guarded=bool(config.output_guardrails)), config.call_model_input_filter

        async def add_context(data: CallModelData[Any]) -> ModelInputData:
            instructions = "\n\n".join(filter(None, (data.model_data.instructions, hooks.block))) or None
            ours = ModelInputData(data.model_data.input, instructions)
            filtered = theirs(replace(data, model_data=ours)) if theirs else ours
            return await filtered if inspect.isawaitable(filtered) else filtered

        return {"hooks": hooks, "run_config": replace(config, call_model_input_filter=add_context)}


class _Run(RunHooks[Any]):
    """A run goes on without its memory if the store is unavailable. Any other error is the host's to see."""

    def __init__(self, memory: TactfulMemory, *, guarded: bool) -> None:
        self._memory, self._guarded = memory, guarded
        self._usage: object = None
        self._said: list[str] = []
        self.block = ""

    def _is_new(self, context: RunContextWrapper[Any]) -> bool:
        """Take note of a run's input once: a handoff starts an agent again, and may rewrite the input."""
        if context.usage is self._usage:  # The one object that all the contexts of a run share.
            return False
        self._usage, self._said, self.block = context.usage, _newly_said(context.turn_input), ""
        return True

    async def on_agent_start(self, context: RunContextWrapper[Any], agent: object) -> None:
        if not (self._is_new(context) and self._said):
            return
        memory, query = self._memory, "\n".join(self._said)[:_MAX_QUERY_CHARS]
        try:
            self.block = await asyncio.to_thread(memory.view.context, query, max_tokens=memory.max_tokens)
        except Unavailable as error:
            log.warning("This run has no memories: %s", error)

    async def on_agent_end(self, context: RunContextWrapper[Any], agent: Any, output: Any) -> None:
        self._is_new(context)  # A run resumed after an approval does not start its agent again.
        memory = self._memory
        reply = output if isinstance(output, str | None) else to_json(output, fallback=str).decode()
        messages: list[Any] = [{"role": "user", "content": text} for text in self._said]
        # Guardrails run after this hook, and what they block must not come back as a memory.
        if not (self._guarded or agent.output_guardrails):
            messages.append({"role": "assistant", "content": reply})
        try:
            await asyncio.to_thread(memory.view.observe, messages, session=memory.session, agent=memory.agent)
        except Unavailable as error:
            log.error("This run was not stored: %s", error)


def _newly_said(items: list[Any]) -> list[str]:
    """The user's messages at the end of the input. What is before them is history, and was stored then."""
    dialogue = (item for item in reversed(items) if item.get("role") not in ("system", "developer"))
    latest = list(takewhile(lambda item: item.get("role") == "user", dialogue))
    texts = (_text(item.get("content") or "").strip() for item in reversed(latest))
    return list(filter(None, texts))


def _text(content: str | list[dict[str, Any]]) -> str:
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)
