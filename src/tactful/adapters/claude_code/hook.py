"""The hook itself. It imports little and only waits, so nothing that the work meets can hold it up."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from tactful import folders
from tactful.adapters import launching, relay
from tactful.errors import InvalidInput, Unavailable

START, PROMPT = "SessionStart", "UserPromptSubmit"
ENDINGS = ("Stop", "SessionEnd", "PreCompact")

_MAX_QUERY_CHARS = 4_000


def read(given: bytes) -> relay.Message | None:
    """The job that an event calls for, if any."""
    try:
        return _job(json.loads(given))
    except InvalidInput:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise InvalidInput("Standard input is not the JSON of a Claude Code hook.") from None


def _job(event: dict[str, Any]) -> relay.Message | None:
    name, folder = event["hook_event_name"], str(Path(event.get("cwd") or ".").absolute())
    if name not in (START, PROMPT, *ENDINGS) or folders.is_excluded(folder, folders.exclusions()):
        return None
    path = event["transcript_path"] if name in ENDINGS else event.get("transcript_path")
    path = path and str(Path(path).expanduser().absolute())
    project = folders.project_of(folder, os.environ.get("CLAUDE_PROJECT_DIR"))
    if name in ENDINGS:
        return {"transcript": path or "", "project": project if event.get("cwd") else None}
    job = {"project": project, "session": event.get("session_id"), "live": path}
    if name == START:
        return job | {"start": event.get("source") or "startup"}
    prompt = event["prompt"].strip()
    # A channel relays a chat, so neither the speaker nor the listeners need be the person at the keyboard.
    if not prompt or event.get("source") not in (None, "user") or "<channel " in prompt:
        return None
    return job | {"prompt": prompt[:_MAX_QUERY_CHARS]}


def respond(job: relay.Message, variables: launching.Variables, linger: float) -> str:
    """What to print for a job. The work goes on in its own process if this one stops waiting."""
    environment = {**os.environ, **variables}
    job = job | {"person": environment.get("TACTFUL_AS") or "local"}
    socket = relay.worker_path(environment)
    answer = relay.ask(socket, job) if linger else None
    if answer is None:
        answer = _ask_new_worker({"job": job, "socket": str(socket), "linger": linger}, environment)
    if "error" in answer:
        raise Unavailable(answer["error"])
    if not answer.get("context"):
        return ""
    output = {"hookEventName": START if "start" in job else PROMPT, "additionalContext": answer["context"]}
    return json.dumps({"hookSpecificOutput": output})


def _ask_new_worker(order: relay.Message, environment: launching.Variables) -> relay.Message:
    worker = subprocess.Popen(
        launching.python("tactful.adapters.claude_code.worker"),
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    assert worker.stdin is not None
    assert worker.stdout is not None
    with worker.stdin:
        worker.stdin.write(json.dumps(order).encode())
    if not (line := worker.stdout.readline()):
        raise Unavailable("The hook's worker ended without an answer. Try `tactful doctor`.")
    answer: relay.Message = json.loads(line)
    return answer
