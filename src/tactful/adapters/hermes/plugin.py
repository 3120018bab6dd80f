"""Tactful as a Hermes MemoryProvider. `tactful install hermes` copies this file into Hermes's plugins.

It runs in Hermes's environment, so it imports nothing of Tactful's, and talks to a process that does.
"""

import json
import logging
import os
import queue
import subprocess
import threading
import uuid
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

from agent.memory_provider import MemoryProvider  # type: ignore[import-not-found]
from hermes_constants import get_hermes_home  # type: ignore[import-not-found]

log = logging.getLogger("tactful")

Message = dict[str, Any]

_PREFIX = "tactful_"
_CHAT = ("platform", "chat_type", "chat_id", "user_id", "user_name", "agent_context")
_TOOL_SECONDS = 30
_SHUTDOWN_SECONDS = 3
_MAX_MESSAGES = 100


class _Process:
    """One bridge. Threads of its own do the reading and writing, so `send` never waits."""

    def __init__(self, setup: Message) -> None:
        self.ended = False
        self._setup = setup
        self._lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._waiting: dict[str, Future[Message]] = {}
        self._lock = threading.Lock()
        threading.Thread(target=self._run, name="tactful-read", daemon=True).start()

    def send(self, request: Message) -> Future[Message]:
        id, answer = uuid.uuid4().hex, Future[Message]()
        with self._lock:
            self._waiting[id] = answer
        self._lines.put(json.dumps({**request, "id": id}, default=str) + "\n")
        if self.ended:
            self._end()
        return answer

    def _run(self) -> None:
        try:
            # In a session of its own, Ctrl-C spares it. It ends when Hermes does, with its turns stored.
            with subprocess.Popen(
                self._setup["command"],
                env={**os.environ, **self._setup["variables"]},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                encoding="ascii",
                start_new_session=True,
            ) as process:
                threading.Thread(
                    target=self._write, args=[process], name="tactful-write", daemon=True
                ).start()
                for line in process.stdout or ():
                    answer = json.loads(line)
                    with self._lock:
                        waiting = self._waiting.pop(answer["id"])
                    waiting.set_result(answer)
        except (OSError, ValueError) as error:
            log.warning("Tactful cannot run: %s", error)
        finally:
            self._end()

    def _write(self, process: subprocess.Popen[str]) -> None:
        assert process.stdin is not None
        with suppress(OSError, ValueError):
            while line := self._lines.get():
                process.stdin.write(line)
                process.stdin.flush()

    def _end(self) -> None:
        self.ended = True
        self._lines.put(None)
        with self._lock:
            unanswered, self._waiting = self._waiting, {}
        for waiting in unanswered.values():
            waiting.set_result({"error": "Its process ended. If this goes on, run `tactful install hermes`."})


# A gateway makes a provider for each chat. Those of one profile share a process, and so one loaded model.
_processes: dict[str, _Process] = {}
_lock = threading.Lock()


def _process(setup: Message) -> _Process:
    key = json.dumps([setup["command"], setup["variables"]])
    with _lock:
        if key not in _processes or _processes[key].ended:
            _processes[key] = _Process(setup)
        return _processes[key]


class TactfulProvider(MemoryProvider):  # type: ignore[misc]
    name = "tactful"

    def __init__(self) -> None:
        self._setup: Message = {}
        self._chat: Message = {}
        self._session = ""
        self._earlier: list[Message] = []
        self._last_turn: list[Future[Message]] = []
        # Not beside this file: a gateway with several profiles loads the module only once.
        with suppress(OSError, ValueError):
            path = Path(get_hermes_home()) / "plugins" / "tactful" / "setup.json"
            self._setup = json.loads(path.read_text(encoding="utf-8"))

    def is_available(self) -> bool:
        return bool(self._setup) and Path(self._setup["command"][0]).exists()

    def initialize(self, session_id: str, **kwargs: Any) -> None:
        self._session, self._chat = session_id, {name: kwargs[name] for name in _CHAT if name in kwargs}
        self._send("warm")

    def on_session_switch(self, new_session_id: str, **_: Any) -> None:
        self._session, self._earlier = new_session_id, []

    def prefetch(self, query: str, *, session_id: str = "") -> str:
        """Never a result kept from an earlier turn, when other people may have been listening."""
        try:
            answer = self._send("context", said=query, earlier=self._earlier)
            return str(answer.result(self._setup["wait"]).get("text", ""))
        except TimeoutError:
            log.info("Tactful was not ready in time, so this turn has no memories.")
            return ""

    def sync_turn(
        self,
        user_content: str,
        assistant_content: str,
        *,
        session_id: str = "",
        messages: list[Message] | None = None,
    ) -> None:
        self._earlier = [
            {"role": one["role"], "content": one["content"]}
            for one in messages or ()
            if one.get("role") in ("user", "assistant") and isinstance(one.get("content"), str)
        ][-_MAX_MESSAGES:]
        turn = {"said": user_content, "reply": assistant_content, "session": session_id or self._session}
        self._last_turn = [self._send("observe", **turn)]

    def get_tool_schemas(self) -> list[Message]:
        return [{**tool, "name": _PREFIX + tool["name"]} for tool in self._setup.get("tools", ())]

    def handle_tool_call(self, tool_name: str, args: Message, **_: Any) -> str:
        try:
            answer = self._send("tool", name=tool_name.removeprefix(_PREFIX), arguments=args).result(
                _TOOL_SECONDS
            )
        except TimeoutError:
            answer = {"error": "Tactful did not answer in time."}
        told = {"error": answer["error"]} if "error" in answer else {"result": answer["text"]}
        return json.dumps(told, ensure_ascii=False)

    def shutdown(self) -> None:
        wait(self._last_turn, _SHUTDOWN_SECONDS)

    def _send(self, call: str, **values: Any) -> Future[Message]:
        def report(answer: Future[Message]) -> None:
            if error := answer.result().get("error"):
                log.warning("Tactful's %s failed: %s", call, error)

        request = {"call": call, "chat": self._chat, "session": self._session, **values}
        answer = _process(self._setup).send(request)
        answer.add_done_callback(report)
        return answer


def register(context: Any) -> None:
    context.register_memory_provider(TactfulProvider())
