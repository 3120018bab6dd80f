"""Finding local agents' folders, and checking that one may be connected. No file is opened here."""

import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from tactful.errors import Conflict
from tactful.sources.files import PROFILES, profiles_container, resolve

_HERMES_MARKS = ("state.db", "SOUL.md", "memories/MEMORY.md", "memories/USER.md", PROFILES)


@dataclass(frozen=True, slots=True)
class Candidate:
    format: str
    path: Path
    profile: str | None = None
    """The name of a Hermes profile."""


@dataclass(frozen=True, slots=True)
class ConnectedRoot:
    person: str
    format: str | None
    path: Path


def discover(
    *, home: Path | None = None, environ: Mapping[str, str] = os.environ, platform: str = sys.platform
) -> list[Candidate]:
    """The agents' folders that exist. A Hermes home and each of its profiles are separate candidates."""
    home = home or Path.home()

    def folder(variable: str, default: Path) -> Path:
        value = environ.get(variable, "").strip()
        return Path(value).expanduser() if value else default

    if platform == "win32":
        hermes = folder("LOCALAPPDATA", home / "AppData/Local") / "hermes"
        applications = folder("APPDATA", home / "AppData/Roaming")
    else:
        hermes = home / ".hermes"
        linux = folder("XDG_CONFIG_HOME", home / ".config")
        applications = home / "Library/Application Support" if platform == "darwin" else linux
    hermes = folder("HERMES_HOME", hermes)
    codex = folder("CODEX_HOME", home / ".codex")
    cursor = folder("CURSOR_CONFIG_DIR", home / ".cursor")
    candidates = [
        *_hermes_homes(hermes),
        Candidate("claude-code", folder("CLAUDE_CONFIG_DIR", home / ".claude") / "projects"),
        Candidate("codex", codex),
        Candidate("cursor", applications / "Cursor/User"),
        Candidate("cursor", cursor),
    ]
    return [candidate for candidate in candidates if os.path.isdir(candidate.path)]  # noqa: PTH112 (never raises)


def guess_format(path: Path) -> str | None:
    """The agent whose folder this is, going by names alone."""
    real = resolve(path)
    near = (path.name, real.name, real.parent.name)
    is_marked = any(os.path.lexists(real / name) for name in _HERMES_MARKS)
    if is_marked or not {PROFILES, ".hermes", "state.db"}.isdisjoint(map(str.lower, near)):
        return "hermes"
    return next((found.format for found in discover() if real.is_relative_to(resolve(found.path))), None)


def check_root(root: ConnectedRoot, connected: Iterable[ConnectedRoot]) -> Path:
    """Refuse a root that could give one person another's history. Returns it with links resolved."""
    path = resolve(root.path)
    if root.format == "hermes" and PROFILES in (path.name.lower(), root.path.name.lower()):
        raise profiles_container(root.path)
    for other in connected:
        theirs = resolve(other.path)
        if other.person == root.person or not (_contains(path, theirs) or _contains(theirs, path)):
            continue
        if _is_profile_of_local_home(root, other) or _is_profile_of_local_home(other, root):
            continue
        if "hermes" not in (root.format, other.format):
            raise Conflict(
                f"{root.path} overlaps a folder that another person has connected. Connect one of your own.",
                code="source_root_overlaps_other_user",
            )
        raise Conflict(
            f"{root.path} is, holds or lies inside a Hermes folder that another person has connected. "
            f"Give each person one profile's folder ({PROFILES}/NAME); only `local` may keep the Hermes home "
            "above them. A person's id need not equal the profile's name.",
            code="hermes_root_overlaps_other_user",
        )
    return path


def _hermes_homes(home: Path) -> list[Candidate]:
    # Inside a profile, Hermes points HERMES_HOME at that profile.
    name = home.name if home.parent.name == PROFILES else None
    container = home if home.name == PROFILES else home / PROFILES
    profiles = [Candidate("hermes", path, path.name) for path in sorted(container.glob("[!.]*"))]
    return profiles if home == container else [Candidate("hermes", home, name), *profiles]


def _is_profile_of_local_home(profile: ConnectedRoot, home: ConnectedRoot) -> bool:
    """Safe, because reading a home never enters its profiles."""
    container = resolve(home.path) / PROFILES
    return home.person == "local" and home.format == "hermes" and container in resolve(profile.path).parents


def _contains(outer: Path, inner: Path) -> bool:
    if inner.is_relative_to(outer):
        return True
    # Two spellings can name one folder where the file system ignores case.
    try:
        return any(outer.samefile(folder) for folder in (inner, *inner.parents))
    except OSError:
        return False
