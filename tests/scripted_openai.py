"""A real HTTP server on loopback that speaks the OpenAI embeddings and chat APIs from a script.

    with ScriptedOpenAI() as server:
        server.script(Reply(status=429), "Sure! {not json", {"facts": []})
        llm = LLM(server.url, "any-model")
        ...
        assert "secret" not in server.requests[-1].text

Each request takes the next scripted reply. When the script is empty, `respond(request)` decides; by
default a chat gets "OK" and embeddings come from `hashed_vector`.
"""

import base64
import json
import re
import threading
import zlib
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np


@dataclass(frozen=True)
class Reply:
    """A plain string, dict or list in a script is short for `Reply(content)`."""

    content: object = "OK"  # what the chat model says; anything but a string is said as JSON
    status: int = 200
    delay: float = 0  # seconds before the reply starts
    raw: str | None = None  # the whole HTTP body, in place of a well-formed one
    finish_reason: str | None = "stop"  # None ends a stream in the middle
    pause: float = 0  # seconds after each piece of a stream
    code: str | None = None  # the provider's name for an error
    retry_after: str | None = None


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict  # names in lower case
    body: dict

    @property
    def is_chat(self):
        return "messages" in self.body

    @property
    def texts(self):
        """The inputs to embed, or the content of each chat message."""
        if self.is_chat:
            return [message["content"] for message in self.body["messages"]]
        inputs = self.body["input"]
        return [inputs] if isinstance(inputs, str) else inputs

    @property
    def text(self):
        return "\n".join(self.texts)


def hashed_vector(text, width=64):
    """A bag of words, so that texts which share words are close."""
    vector = np.zeros(width, np.float32)
    for word in re.findall(r"[a-z0-9]+|\S", text.lower()):
        vector[zlib.crc32(word.encode()) % width] += 1
    return vector


class ScriptedOpenAI:
    def __init__(self, respond=lambda request: Reply(), embed=hashed_vector):
        self.respond, self.embed = respond, embed
        self.requests = []
        self._script = deque()
        self._closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def script(self, *replies):
        self._script.extend(replies)

    def close(self):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()

    def _reply_to(self, request):
        self.requests.append(request)
        try:
            reply = self._script.popleft()
        except IndexError:
            reply = self.respond(request)
        return reply if isinstance(reply, Reply) else Reply(reply)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        reply = self.server.owner._reply_to(request)
        self.server.owner._closing.wait(reply.delay)
        with suppress(ConnectionError):  # A client that timed out has gone.
            self._answer(request, reply)

    def _answer(self, request, reply):
        said = reply.content if isinstance(reply.content, str) else json.dumps(reply.content)
        if reply.raw is not None:
            self._send(reply.status, reply.raw)
        elif reply.status != 200:
            # Real servers quote the request in their errors too.
            self._send(
                reply.status,
                {"error": {"message": f"Refused: {request.text}", "code": reply.code}},
                reply.retry_after,
            )
        elif not request.path.partition("?")[0].endswith(("/v1/embeddings", "/v1/chat/completions")):
            self._send(404, {"error": {"message": "No such path"}})
        elif not request.is_chat:
            self._embed(request)
        elif request.body.get("stream"):
            self._stream(said, reply)
        else:
            message = {"role": "assistant", "content": said}
            choice = {"index": 0, "message": message, "finish_reason": reply.finish_reason}
            self._send(200, {"id": "1", "object": "chat.completion", "choices": [choice]})

    def _embed(self, request):
        # The API's limits, at the worst case of a token for each byte.
        sizes = [len(text.encode()) for text in request.texts]
        if not 0 < len(sizes) <= 2048 or min(sizes) == 0 or max(sizes) > 8192 or sum(sizes) > 300_000:
            self._send(400, {"error": {"message": "The input is empty or too large"}})
            return
        rows = []
        for index, text in enumerate(request.texts):
            vector = np.asarray(self.server.owner.embed(text), "<f4")
            packed = request.body.get("encoding_format") == "base64"
            embedding = base64.b64encode(vector.tobytes()).decode() if packed else vector.tolist()
            rows.append({"object": "embedding", "index": index, "embedding": embedding})
        # Backwards, since only the index promises an order.
        self._send(200, {"object": "list", "model": request.body["model"], "data": rows[::-1]})

    def _stream(self, said, reply):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for piece in re.findall(r"\s*\S+|\s+", said):
            self._event({"content": piece}, None)
            self.server.owner._closing.wait(reply.pause)
        if reply.finish_reason:
            self._event({}, reply.finish_reason)
            self.wfile.write(b"data: [DONE]\n\n")

    def _event(self, delta, finish_reason):
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        chunk = {"id": "1", "object": "chat.completion.chunk", "choices": [choice]}
        self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

    def _send(self, status, body, retry_after=None):
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        if retry_after:
            self.send_header("Retry-After", retry_after)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass
