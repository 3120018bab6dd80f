"""What the hook's events do with a store, whichever process holds it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tactful.adapters.relay import Message, listening, server_path
from tactful.errors import Error

if TYPE_CHECKING:
    from tactful.store import Store

_EARLIER_MESSAGES, _EARLIER_CHARS = 6, 2_000
_HEAD_BYTES = 2**20


def perform(store: "Store", job: Message, *, remote: bool = False) -> Message:
    """The answer has `context`, or `error`, or nothing."""
    try:
        if "transcript" in job:
            # Each line names its folder, which only this machine can trace to a repository.
            project = job.get("project") if remote or not _names_folders(job["transcript"]) else None
            store.import_history(job["transcript"], job["person"], format="claude-code", project=project)
            return {}
        return {"context": _context(store, job)}
    except Error as error:
        return {"error": str(error)}


@contextmanager
def served_by(store: "Store") -> Iterator[None]:
    """Meanwhile, hooks on this store send their jobs to this process."""
    if store.settings.db == ":memory:":
        yield
        return
    with listening(server_path(store.settings), lambda job, reply: reply(perform(store, job))):
        yield


def _names_folders(transcript: str) -> bool:
    try:
        with Path(transcript).open("rb") as file:
            return b'"cwd"' in file.read(_HEAD_BYTES)
    except (OSError, ValueError):
        return False  # The import says what is wrong.


def _context(store: "Store", job: Message) -> str:
    from tactful.inputs import clean
    from tactful.sources.formats.claude_code import in_prompt

    view = store.view(job["person"], project=job["project"])
    if job.get("start", "resume") != "resume":  # Nothing of the session is in the prompt.
        return view.briefing()
    earlier, compacted = in_prompt(Path(job["live"])) if job.get("live") else ([], None)
    known: dict[str, Any] = {}
    if job.get("session"):
        known = {"exclude_session": f"claude-code:{job['session']}", "exclude_since": compacted}
    if "start" in job:
        return view.briefing(**known)
    said = [(one.role, one.text[:_EARLIER_CHARS]) for one in earlier[-_EARLIER_MESSAGES:]]
    if said[-1:] == [("user", job["prompt"][:_EARLIER_CHARS])]:
        said.pop()
    messages: list[Any] = [
        {"role": role, "content": clean(text)} for role, text in (*said, ("user", job["prompt"]))
    ]
    return view.context(messages, **known)
