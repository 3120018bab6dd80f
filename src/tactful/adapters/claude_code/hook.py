"""The hook itself. It imports little and only waits, so nothing that the work meets can hold it up."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from tactful.adapters import launching
from tactful.errors import InvalidInput, Unavailable

PROMPT = "UserPromptSubmit"
ENDINGS = ("Stop", "SessionEnd", "PreCompact")

_MAX_QUERY_CHARS = 4_000


def respond(given: bytes, variables: launching.Variables) -> str:
    """What to print for one event. The work goes on in its own process if this one stops waiting."""
    if (request := _request(given)) is None:
        return ""
    worker = subprocess.Popen(
        launching.python("tactful.adapters.claude_code.worker"),
        env={**os.environ, **variables},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    assert worker.stdin is not None
    assert worker.stdout is not None
    with worker.stdin:
        worker.stdin.write(json.dumps(request).encode())
    if not (line := worker.stdout.readline()):
        raise Unavailable("The hook's worker ended without an answer. Try `tactful doctor`.")
    answer = json.loads(line)
    if "error" in answer:
        raise Unavailable(answer["error"])
    if not answer.get("context"):
        return ""
    return json.dumps(
        {"hookSpecificOutput": {"hookEventName": PROMPT, "additionalContext": answer["context"]}}
    )


def _request(given: bytes) -> dict[str, Any] | None:
    try:
        event = json.loads(given)
        name = event["hook_event_name"]
        if name in ENDINGS:
            return {"transcript": str(Path(event["transcript_path"]).expanduser().absolute())}
        prompt = event["prompt"].strip() if name == PROMPT else ""
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InvalidInput("Standard input is not the JSON of a Claude Code hook.") from None
    # A channel relays a chat, so neither the speaker nor the listeners need be the person at the keyboard.
    return {"prompt": prompt[:_MAX_QUERY_CHARS]} if prompt and "<channel " not in prompt else None
