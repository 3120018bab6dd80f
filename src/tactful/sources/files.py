"""Which files under a path are worth reading, found without opening any."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath

from tactful.errors import InvalidInput

PROFILES = "profiles"
_UNREADABLE = "unreadable"
_HERMES_HISTORY = {"state.db", "sessions", "memories"}

# An agent's home also holds credentials, plugins and other projects' test data. Each pair is the entries
# that mark such a home, and the only ones to read in it.
_HOMES = (
    ({"config.yaml", "SOUL.md", "hermes-agent"}, _HERMES_HISTORY),
    ({"config.toml", "auth.json"}, {"sessions", "archived_sessions"}),
    ({"settings.json", "shell-snapshots", "statsig", "todos", "plugins"}, {"projects", "chats"}),
    ({"cli-config.json", "argv.json", "extensions"}, {"projects", "chats"}),
    ({"globalStorage"}, {"globalStorage", "workspaceStorage"}),
)
_NEVER = {".git", "node_modules", "__MACOSX", ".DS_Store", "tool-results", "agent-tools"}
_NEVER_ENDINGS = (
    *("-wal", "-shm", "-journal", ".vscdb.backup"),
    *(".jpg", ".jpeg", ".png", ".gif", ".webp", ".heic", ".svg", ".tgs", ".pdf", ".html", ".vcf"),
    *(".mp3", ".m4a", ".ogg", ".opus", ".wav", ".mp4", ".mov", ".webm"),
)


@dataclass(frozen=True, slots=True)
class SourceFile:
    path: Path
    size: int
    modified: datetime
    fingerprint: str
    """Differs after any write to the file or, for a database, to its write-ahead log."""

    @property
    def is_empty(self) -> bool:
        return self.size == 0 and self.fingerprint != _UNREADABLE


def list_files(path: str | os.PathLike[str]) -> list[SourceFile]:
    """The file itself (a zip counts as one), or a folder's files in a fixed order.

    Links inside a folder are not followed out of it, or into a Hermes profile: either could reach
    another person's history.
    """
    root = resolve(path)
    try:
        if root.is_file():
            return [_describe(root)]
        if root.name.lower() == PROFILES and any(map(_is_hermes_home, [root.parent, *root.iterdir()])):
            raise profiles_container(root)
        return list(_walk(root, root))
    except OSError as error:
        raise InvalidInput(
            f"Cannot read {printable(path)}: {error.strerror}.", code="unreadable_source"
        ) from error


def resolve(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111 (never raises)


def printable(path: str | os.PathLike[str]) -> str:
    """File names are bytes, and need not be text."""
    return os.fspath(path).encode(errors="replace").decode()


def fingerprint(path: Path) -> str:
    return _describe(path).fingerprint


def wanted_members(members: Collection[PurePosixPath]) -> list[PurePosixPath]:
    """The files of a zip that `list_files` would give if it were unpacked."""
    children: dict[tuple[str, ...], set[str]] = defaultdict(set)
    shallow = [member for member in members if 0 < len(member.parts) <= 64]
    for member in shallow:
        for depth, name in enumerate(member.parts):
            children[member.parts[:depth]].add(name)
    wanted = {folder: set(_wanted(names)) for folder, names in children.items()}
    kept = (
        member
        for member in shallow
        if all(name in wanted[member.parts[:depth]] for depth, name in enumerate(member.parts))
    )
    return sorted(kept, key=lambda member: [_order(name) for name in member.parts])


def profiles_container(path: Path) -> InvalidInput:
    return InvalidInput(
        f"{path} holds every Hermes profile, and those may belong to different people. "
        f"Give one profile's folder, such as {path / 'NAME'}. "
        "A person's id need not equal the profile's name.",
        code="hermes_root_is_profiles_container",
    )


def _is_hermes_home(folder: Path) -> bool:
    return any((folder / name).exists() for name in (*_HERMES_HISTORY, "config.yaml"))


def _wanted(names: Collection[str]) -> Iterable[str]:
    is_slack = "channels.json" in names
    if not is_slack:
        for marks, history in _HOMES:
            if not marks.isdisjoint(names) and not history.isdisjoint(names):
                return sorted(history.intersection(names), key=_order)
    # A Slack channel may be called "profiles".
    has_profiles = not is_slack or "state.db" in names
    kept = (
        name
        for name in names
        if name not in _NEVER
        and not name.startswith("._")
        and not name.lower().endswith(_NEVER_ENDINGS)
        and not (has_profiles and name.lower() == PROFILES)
    )
    return sorted(kept, key=_order)


def _order(name: str) -> tuple[bool, str]:
    """Hermes's database comes before its session files, whose copies have rougher times."""
    return name != "state.db", name


def _walk(folder: Path, root: Path) -> Iterator[SourceFile]:
    with os.scandir(folder) as scan:
        entries = {entry.name: entry for entry in scan}
    for name in _wanted(entries):
        entry, path = entries[name], folder / name
        try:
            if entry.is_dir(follow_symlinks=False):
                yield from _walk(path, root)
            elif entry.is_file() and (not entry.is_symlink() or _stays_inside(path, root)):
                yield _describe(path)
        except FileNotFoundError:
            continue  # A running agent removed it since the scan.
        except OSError:
            # Listed all the same, so that reading it reports the cause.
            yield SourceFile(path, 0, datetime.fromtimestamp(0, UTC), _UNREADABLE)


def _stays_inside(link: Path, root: Path) -> bool:
    target = link.resolve()
    return target.is_relative_to(root) and PROFILES not in map(str.lower, target.relative_to(root).parts)


def _describe(path: Path) -> SourceFile:
    status = path.stat()
    stamp = f"{status.st_size}:{status.st_mtime_ns}"
    try:
        log = Path(f"{path}-wal").stat()
        if log.st_size:
            stamp += f":{log.st_size}:{log.st_mtime_ns}"
    except OSError:
        pass
    return SourceFile(path, status.st_size, datetime.fromtimestamp(status.st_mtime, UTC), stamp)
