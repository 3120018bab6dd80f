"""Adding the hook to Claude Code's settings, and taking it out."""

import json
import os
from pathlib import Path
from typing import Any

from tactful.adapters import launching
from tactful.adapters.claude_code.hook import PROMPT, START
from tactful.errors import InvalidInput

_OURS = " -m tactful hook --variables "
_EVENTS: dict[str, dict[str, Any]] = {START: {}, PROMPT: {}, "Stop": {"async": True}, "SessionEnd": {}}
_TIMEOUT_SECONDS = 15


def default_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()


def install(folder: Path, variables: launching.Variables) -> Path:
    """Returns the file of settings. A token or a password stays out of it, in an owner-only file beside."""
    path, saved = folder / "settings.json", folder / "tactful.json"
    settings = _without_ours(path)
    # With `args`, no shell reads the command, so it is the same on Windows.
    command, *args = *launching.python("tactful"), "hook", "--variables", str(saved)
    for event, more in _EVENTS.items():
        hook = {"type": "command", "command": command, "args": args, "timeout": _TIMEOUT_SECONDS, **more}
        settings.setdefault("hooks", {}).setdefault(event, []).append({"hooks": [hook]})
    launching.write_json(saved, variables, private=True)
    launching.write_json(path, settings)
    return path


def remove(folder: Path) -> Path:
    path = folder / "settings.json"
    if path.exists():
        launching.write_json(path, _without_ours(path))
    (folder / "tactful.json").unlink(missing_ok=True)
    return path


def _without_ours(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text(encoding="utf-8-sig") if path.exists() else ""
        settings: dict[str, Any] = json.loads(text.strip() or "{}")
        hooks = settings.get("hooks", {})
        for event in _EVENTS:
            if _drop_ours(hooks.get(event, [])) and not hooks[event]:
                del hooks[event]
                if not hooks:
                    del settings["hooks"]
    except (ValueError, TypeError, AttributeError) as error:
        raise InvalidInput(
            f"{path} is not valid as Claude Code's settings ({error}). Fix it first."
        ) from None
    return settings


def _is_ours(hook: dict[str, Any]) -> bool:
    return _OURS in " ".join(map(str, [hook.get("command"), *(hook.get("args") or ())]))


def _drop_ours(groups: list[dict[str, Any]]) -> bool:
    """Returns whether there were any."""
    if not isinstance(groups, list):
        raise TypeError("an event's hooks must be a list")
    found = False
    for group in list(groups):
        theirs = [hook for hook in group.get("hooks", ()) if not _is_ours(hook)]
        if len(theirs) < len(group.get("hooks", ())):
            found, group["hooks"] = True, theirs
            if not theirs:
                groups.remove(group)
    return found
