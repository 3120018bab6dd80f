"""Answers the Hermes plugin: a line of JSON in, and a line with the same `id` out."""

import json
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from tactful.adapters import launching
from tactful.adapters.hermes.chats import place
from tactful.errors import Error, Forbidden, Unavailable
from tactful.sources.formats.hermes import typed
from tactful.sources.records import Person
from tactful.sources.speakers import display_name
from tactful.store import Store
from tactful.text.media import is_placeholder
from tactful.view import View

AGENT = "hermes"

_MAX_QUERY_CHARS = 4_000
_RETRY_SECONDS = (1, 4, 15, 40)


class Bridge:
    def __init__(self) -> None:
        self._opened: tuple[Store, str] | None = None
        self._lock = threading.Lock()

    def _open(self) -> tuple[Store, str]:
        """On first use, so that a store that is down at the start is tried again."""
        with self._lock:
            if self._opened is None:
                self._opened = launching.open_store(launching.load_settings(), background=None)
            return self._opened

    def close(self) -> None:
        if self._opened:
            self._opened[0].close()

    def _view(self, chat: dict[str, Any]) -> View | None:
        store, owner = self._open()
        return store.view(*found) if (found := place(chat, owner)) else None

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        try:
            call = {
                "warm": self._warm,
                "context": self._context,
                "observe": self._observe,
                "tool": self._tool,
            }
            return {"id": request["id"], "text": call[request["call"]](request) or ""}
        except Error as error:
            return {"id": request["id"], "error": str(error)}

    def _warm(self, request: dict[str, Any]) -> None:
        """Load the model and the index while the person is still typing."""
        if view := self._view(request["chat"]):
            view.recall("hello", limit=1, kinds=[])

    def _context(self, request: dict[str, Any]) -> str | None:
        view, query = self._view(request["chat"]), _words(request)[:_MAX_QUERY_CHARS]
        if not view or not query or is_placeholder(query):
            return None
        earlier: list[Any] = [
            one
            | {
                "content": (typed(one["content"]) if one["role"] == "user" else one["content"])[
                    :_MAX_QUERY_CHARS
                ]
            }
            for one in request.get("earlier", ())
        ]
        return view.context([*earlier, {"role": "user", "content": query}] if earlier else query)

    def _observe(self, request: dict[str, Any]) -> None:
        for pause in _RETRY_SECONDS:
            try:
                return self._store_turn(request)
            except Unavailable:
                time.sleep(pause)
        return self._store_turn(request)

    def _store_turn(self, request: dict[str, Any]) -> None:
        if not (view := self._view(request["chat"])):
            return
        # A reply to a notice would be taken for an answer to whoever spoke last.
        if not (said := _words(request)):
            return
        name = display_name(Person("", str(request["chat"].get("user_name") or "")))
        view.observe(
            [
                {"role": "user", "content": said, "display_name": name},
                {"role": "assistant", "content": request["reply"]},
            ],
            session=request["session"] or None,
            agent=AGENT,
            request_id=request["id"],
        )

    def _tool(self, request: dict[str, Any]) -> str:
        if not (view := self._view(request["chat"])):
            raise Forbidden("This chat has no memory, since Hermes does not say who is speaking, or where.")
        tools = view.tools(agent=AGENT, session=request["session"] or None)
        return tools.named(request["name"])(request["arguments"])


def _words(request: dict[str, Any]) -> str:
    """What the person wrote, without the notices, quotes and other people's lines that Hermes adds."""
    return typed(request["said"]).removeprefix(f"[{request['chat'].get('user_name')}] ").strip()


def main() -> None:
    bridge, lock = Bridge(), threading.Lock()

    def serve(request: dict[str, Any]) -> None:
        answer = {"id": request["id"], "error": "Tactful failed unexpectedly. Try `tactful doctor`."}
        try:
            answer = bridge.answer(request)
        finally:
            with lock, suppress(OSError):  # Hermes has gone. The turns that it sent are still stored.
                sys.stdout.write(json.dumps(answer) + "\n")
                sys.stdout.flush()

    # Turns are stored in order, and no read waits for them.
    with ThreadPoolExecutor(1) as writer, ThreadPoolExecutor(8) as others:
        for line in sys.stdin:
            with suppress(ValueError):  # A last line may be cut short.
                request = json.loads(line)
                (writer if request["call"] == "observe" else others).submit(serve, request)
    bridge.close()


if __name__ == "__main__":
    main()
