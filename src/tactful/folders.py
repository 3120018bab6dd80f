"""Which project a working folder belongs to. The hook imports this, so it stays light."""

import json
import os
import re
from collections.abc import Collection
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path, PurePosixPath, PureWindowsPath

import platformdirs

from tactful.errors import InvalidInput

CODING_AGENTS = ("claude-code", "codex", "cursor")
"""The sources whose conversations belong to the project of their working folder."""

_MAX_ID = 256
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_NOT_KEPT = re.compile(r"[\W_]+", re.ASCII)


def project_of(folder: str, started_in: str | None = None) -> str:
    """The path of a folder's repository, or else of the folder, which need not be on this machine.

    Without a repository, a session that has gone down into a subfolder stays with the one it `started_in`.
    """
    path = Path(folder)
    if path.is_absolute() and not _UNPRINTABLE.search(folder):
        path = Path(os.path.realpath(path))
        start = Path(os.path.realpath(started_in)) if started_in and started_in.isprintable() else path
        folder = str(_repository(path) or (start if path.is_relative_to(start) and is_own(start) else path))
    printable = _UNPRINTABLE.sub(" ", folder)
    if printable == folder and len(folder) <= _MAX_ID and folder != "*":
        return folder
    return f"{blake2b(ascii(folder).encode(), digest_size=8).hexdigest()}~{printable[17 - _MAX_ID :]}"


def is_own(folder: Path) -> bool:
    """Whether it can be one project's folder. The home folder and those above it hold many."""
    return folder != folder.parent and not Path(os.path.realpath(Path.home())).is_relative_to(folder)


def _repository(folder: Path) -> Path | None:
    for one in filter(is_own, (folder, *folder.parents)):
        with suppress(OSError):
            if (one / ".git").is_file():
                return _main_checkout(one)
            if any((one / name).is_dir() for name in (".git", ".hg", ".jj")):
                return one
    return None


def _main_checkout(checkout: Path) -> Path:
    """A worktree points into its repository's `worktrees` folder. A submodule is a project of its own."""
    with suppress(OSError, ValueError), (checkout / ".git").open("rb") as file:
        pointer = os.fsdecode(file.readline(4096)).removeprefix("gitdir:").strip()
        private = Path(os.path.realpath(checkout / pointer))
        if private.parent.name == "worktrees":
            common = private.parent.parent
            return common.parent if common.name.startswith(".") else common
    return checkout


def undashed(name: str, under: Path = Path(os.sep)) -> Path | None:
    """The existing folder whose path gives this name when written with dashes, as Cursor does."""
    if not (name := _NOT_KEPT.sub("-", name).strip("-")):
        return under
    with suppress(OSError):
        for child in sorted(under.iterdir(), reverse=True):
            start = _NOT_KEPT.sub("-", child.name).strip("-")
            fits = start and f"{name}-".startswith(f"{start}-") and child.is_dir()
            if fits and (found := undashed(name[len(start) :], child)):
                return found
    return None


def short_name(project: str) -> str:
    """What people call a project: its folder's name, if its id is a path."""
    path = PurePosixPath(project) if project.startswith("/") else PureWindowsPath(project)
    return (path.is_absolute() and path.name) or project


def meant(name: str, projects: Collection[str]) -> str | None:
    """The one of `projects` that has this id or, failing that, this short name."""
    found = [name] if name in projects else [one for one in projects if short_name(one) == name]
    if len(found) > 1:
        raise InvalidInput(f"project: several are called {name!r}. Give one of: {', '.join(sorted(found))}.")
    return next(iter(found), None)


def exclusions_file() -> Path:
    return platformdirs.user_data_path("tactful") / "excluded-folders.json"


def exclusions() -> list[str]:
    """The folders of this machine in which coding agents have no memory."""
    try:
        found = json.loads(exclusions_file().read_bytes())
    except FileNotFoundError:
        return []
    except (OSError, ValueError):
        found = None
    if not isinstance(found, list) or not all(isinstance(one, str) for one in found):
        raise InvalidInput(f"{exclusions_file()} is not a readable JSON list of folders. Fix or delete it.")
    return found


def is_excluded(folder: str, excluded: Collection[str]) -> bool:
    """An excluded folder takes its subfolders and its worktrees with it."""
    if not excluded or not Path(folder).is_absolute() or "\0" in folder:
        return False
    places = (Path(os.path.realpath(folder)), Path(project_of(folder)))
    return any(place.is_relative_to(one) for place in places for one in excluded)


class Workspaces:
    """The projects of stored or imported turns, given in the order in which they were said."""

    def __init__(self) -> None:
        self._starts: dict[tuple[str, str | None], str] = {}
        self._projects: dict[tuple[str, str], str] = {}

    def project(self, source: str | None, session: str | None, workspace: object) -> str | None:
        if source not in CODING_AGENTS or not workspace or not isinstance(workspace, str):
            return None
        key = (workspace, self._starts.setdefault((source, session), workspace))
        if key not in self._projects:
            dashed = source == "cursor" and not Path(workspace).is_absolute() and undashed(workspace)
            self._projects[key] = project_of(str(dashed)) if dashed else project_of(*key)
        return self._projects[key]
