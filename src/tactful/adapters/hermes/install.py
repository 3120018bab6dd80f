"""Putting the plugin into a Hermes home and choosing it as the memory provider, and undoing that."""

import io
import json
import os
import shutil
import sys
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata, resources
from pathlib import Path
from typing import Any

from tactful.adapters import launching, require
from tactful.errors import InvalidInput
from tactful.sources import live
from tactful.tools import Tools

require("hermes", "ruamel")

from ruamel.yaml import YAML  # noqa: E402
from ruamel.yaml.error import YAMLError  # noqa: E402

_NAME = "tactful"
_WAIT_SECONDS = 2
_BUILTIN = ("memory_enabled", "user_profile_enabled")
_DISABLED, _SEARCH = "disabled_toolsets", "session_search"


def default_folder() -> Path:
    default = "~/AppData/Local/hermes" if sys.platform == "win32" else "~/.hermes"
    return Path(os.environ.get("HERMES_HOME", "").strip() or default).expanduser()


def install(home: Path, variables: launching.Variables, tools: Tools, *, keep_builtin: bool) -> str | None:
    """Returns the provider that this one replaced, if any: Hermes runs one at a time."""
    config, folder = _read_config(home), home / "plugins" / _NAME
    before, earlier = config["memory"].get("provider") or None, _read_setup(folder)
    _restore_builtin(config, earlier)
    setup = {
        "builtin": None if keep_builtin else _turn_off_builtin(config),
        "command": launching.python("tactful.adapters.hermes.bridge"),
        "variables": variables,
        "wait": earlier.get("wait", _WAIT_SECONDS),
        "replaced": earlier.get("replaced") if before == _NAME else before,
        # Hermes asks for the tools before there is any chat, or any process to ask.
        "tools": [tool["function"] for tool in tools.openai()],
    }
    about = {
        "name": _NAME,
        "version": metadata.version(_NAME),
        "description": metadata.metadata(_NAME)["Summary"],
    }
    _note_period(home, variables)
    launching.write_json(folder / "setup.json", setup, private=True)
    launching.write_json(folder / "plugin.yaml", about)
    launching.write(folder / "__init__.py", (resources.files(__package__) / "plugin.py").read_text("utf-8"))
    config["memory"]["provider"] = _NAME
    _write_config(home, config)
    return None if before == _NAME else before


def remove(home: Path) -> None:
    config, folder = _read_config(home), home / "plugins" / _NAME
    setup = _read_setup(folder)
    if is_chosen := config["memory"].get("provider") == _NAME:
        config["memory"]["provider"] = setup.get("replaced") or ""
    if is_chosen or setup.get("builtin"):
        _restore_builtin(config, setup)
        _write_config(home, config)
    if (folder / "setup.json").exists():
        _note_period(home, None)
        shutil.rmtree(folder)


def _turn_off_builtin(config: Any) -> dict[str, Any]:
    """Hermes shows its own notes and past sessions in every chat. Returns what undoes this."""
    memory, before = config["memory"], dict[str, Any]()
    for name in _BUILTIN:
        if memory.get(name, True) not in (False, "off", "no"):
            before[name], memory[name] = memory.get(name), False
    agent = config.get("agent") or {}
    disabled = (agent.get(_DISABLED) or []) if isinstance(agent, dict) else None
    if not isinstance(disabled, list):
        raise InvalidInput(f"`agent.{_DISABLED}` in Hermes's config.yaml must be a list. Fix it first.")
    if _SEARCH not in disabled:
        disabled.append(_SEARCH)
        config["agent"], agent[_DISABLED], before[_SEARCH] = agent, disabled, True
    return before


def _restore_builtin(config: Any, setup: dict[str, Any]) -> None:
    before, agent = setup.get("builtin") or {}, config.get("agent") or {}
    for name in before.keys() & _BUILTIN:
        if before[name] is None:
            config["memory"].pop(name, None)
        else:
            config["memory"][name] = before[name]
    if _SEARCH in before and _SEARCH in (agent.get(_DISABLED) or ()):
        agent[_DISABLED].remove(_SEARCH)
        if not agent[_DISABLED]:
            del agent[_DISABLED]
        if not agent:
            del config["agent"]


def _note_period(home: Path, variables: launching.Variables | None) -> None:
    """End the time in which the plugin has fed a store and, given `variables`, begin another."""
    periods, now, folder = live.read(home), datetime.now(UTC), home / "plugins" / _NAME

    def period(of: launching.Variables, since: datetime) -> live.Period:
        return live.Period(db=live.path_of(of["TACTFUL_DB"]), space=of.get("TACTFUL_SPACE"), since=since)

    if not periods and (earlier := _read_setup(folder).get("variables")):  # Version 0.1.0 kept no record.
        periods = [period(earlier, datetime.fromtimestamp((folder / "setup.json").stat().st_mtime, UTC))]
    for one in periods:
        one.until = one.until or now
    periods += [period(variables, now)] if variables else []
    launching.write(home / live.FILE, live.PERIODS.dump_json(periods, indent=2).decode())


def _read_setup(folder: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads((folder / "setup.json").read_text(encoding="utf-8")))
    return {}


def _yaml() -> YAML:
    """One that keeps comments, quotes and order."""
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, sys.maxsize
    return yaml


def _read_config(home: Path) -> Any:
    path = home / "config.yaml"
    try:
        config = _yaml().load(path.read_text(encoding="utf-8-sig")) if path.exists() else None
    except (YAMLError, ValueError):
        # Its message would quote the file, which may hold keys.
        raise InvalidInput(f"{path} is not valid UTF-8 YAML. Fix it first.") from None
    config = {} if config is None else config
    if isinstance(config, dict) and config.get("memory") is None:
        config["memory"] = {}
    if not (isinstance(config, dict) and isinstance(config["memory"], dict)):
        raise InvalidInput(f"{path} and its `memory` must be mappings. Fix it first.")
    return config


def _write_config(home: Path, config: Any) -> None:
    text = io.StringIO()
    _yaml().dump(config, text)
    launching.write(home / "config.yaml", text.getvalue())
