"""Putting the plugin into a Hermes home and choosing it as the memory provider, and undoing that."""

import io
import json
import os
import shutil
import sys
from contextlib import suppress
from importlib import metadata, resources
from pathlib import Path
from typing import Any

from tactful.adapters import launching, require
from tactful.errors import InvalidInput
from tactful.tools import Tools

require("hermes", "ruamel")

from ruamel.yaml import YAML  # noqa: E402
from ruamel.yaml.error import YAMLError  # noqa: E402

_NAME = "tactful"
_WAIT_SECONDS = 2


def default_folder() -> Path:
    default = "~/AppData/Local/hermes" if sys.platform == "win32" else "~/.hermes"
    return Path(os.environ.get("HERMES_HOME", "").strip() or default).expanduser()


def install(home: Path, variables: launching.Variables, tools: Tools) -> str | None:
    """Returns the provider that this one replaced, if any: Hermes runs one at a time."""
    config, folder = _read_config(home), home / "plugins" / _NAME
    before, earlier = config["memory"].get("provider") or None, _read_setup(folder)
    setup = {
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
    launching.write_json(folder / "setup.json", setup, private=True)
    launching.write_json(folder / "plugin.yaml", about)
    launching.write(folder / "__init__.py", (resources.files(__package__) / "plugin.py").read_text("utf-8"))
    config["memory"]["provider"] = _NAME
    _write_config(home, config)
    return None if before == _NAME else before


def remove(home: Path) -> None:
    config, folder = _read_config(home), home / "plugins" / _NAME
    if config["memory"].get("provider") == _NAME:
        config["memory"]["provider"] = _read_setup(folder).get("replaced") or ""
        _write_config(home, config)
    if (folder / "setup.json").exists():
        shutil.rmtree(folder)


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
