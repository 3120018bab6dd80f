"""What the installers record, and how the processes that agents start then find the store."""

import json
import os
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import tactful

if TYPE_CHECKING:
    from tactful.settings import Settings
    from tactful.store import Store

Variables = Mapping[str, str]
"""`TACTFUL_*` variables that name a store, a person and a file of settings."""


def python(module: str) -> list[str]:
    """The command that runs a module here, untouched by the agent's working folder and its PYTHONPATH."""
    return [sys.executable, "-P", "-E", "-m", module]


def load_settings() -> "Settings":
    """An agent works in other people's projects, whose `tactful.toml` must not say where prompts go."""
    from tactful import settings

    settings.ignore_working_folder()
    return settings.load({})


def is_remote(settings: "Settings") -> bool:
    return settings.db.lower().startswith(("http://", "https://"))


def open_store(settings: "Settings", *, background: bool | None) -> tuple["Store", str]:
    """The store, and the person at the keyboard."""
    person = os.environ.get("TACTFUL_AS")
    if is_remote(settings):
        remote = tactful.connect(settings.db, timeout=60)
        return remote.store, person or remote.person
    return tactful.open(background=background), person or "local"


def write_json(path: Path, value: object, *, private: bool = False) -> None:
    write(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n", private=private)


def write(path: Path, text: str, *, private: bool = False) -> None:
    """Replace a file whole or not at all, keeping its mode, and keeping a symlink to it."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    draft = Path(name)
    try:
        # A lone surrogate came from a JSON escape, and goes back as one.
        with os.fdopen(handle, "w", encoding="utf-8", errors="backslashreplace") as file:
            file.write(text)
        if path.exists() and not private:
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
