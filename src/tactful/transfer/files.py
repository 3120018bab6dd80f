"""The files that exports and backups go to."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO

from tactful.errors import Conflict, InvalidInput, Unavailable
from tactful.storage import migrations, tables
from tactful.storage.database import Database, connect


@contextmanager
def whole_or_absent(target: str | os.PathLike[str], *, overwrite: bool) -> Iterator[IO[bytes]]:
    """A file that has no name until it is whole, so a killed process leaves none of it behind."""
    with _destination(target, overwrite) as path:
        linkable = _open_linkable(path.parent)
        with linkable or tempfile.TemporaryFile(dir=path.parent) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
            with _draft_for(path) as draft:
                if linkable:
                    # With a folder's descriptor, which an absolute path ignores, Python follows the link.
                    os.link(f"/proc/self/fd/{file.fileno()}", draft, src_dir_fd=file.fileno())
                else:
                    file.seek(0)
                    draft.touch(0o600)
                    with draft.open("wb") as copy:
                        shutil.copyfileobj(file, copy)


def _open_linkable(folder: Path) -> IO[bytes] | None:
    """A nameless file that can be given a name without a copy, which only some Linux file systems offer."""
    with suppress(AttributeError, OSError):
        return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o600), "r+b")
    return None


@contextmanager
def _destination(target: str | os.PathLike[str], overwrite: bool) -> Iterator[Path]:
    try:
        path = Path(target).expanduser().resolve()
        _require_free(path, overwrite)
        yield path
    except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
        raise InvalidInput(f"Cannot write {target}: {error.strerror}. Choose another folder.") from error
    except OSError as error:
        raise Unavailable(f"Cannot write {target}: {error.strerror}.", code="disk_error") from error


@contextmanager
def _draft_for(path: Path) -> Iterator[Path]:
    """A place, private but in plain sight, for a file that takes the name `path` once it is on the disk."""
    with tempfile.TemporaryDirectory(prefix="tactful-unfinished-", dir=path.parent) as folder:
        yield (draft := Path(folder) / "draft")
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(path)


def _require_free(path: Path, overwrite: bool) -> None:
    if not path.exists():
        return
    if not path.is_file():
        raise InvalidInput(f"{path} is not a regular file. Name a file to write.")
    if Path(f"{path}-wal").exists() or path.name.endswith(("-wal", "-shm")):
        raise Conflict(f"{path} is a store in use. Choose another name.", code="file_exists")
    if path.stat().st_size and not overwrite:
        raise Conflict(
            f"{path} exists. Choose another name, or overwrite it (--overwrite).", code="file_exists"
        )


def back_up(database: Database, target: str | os.PathLike[str], *, overwrite: bool) -> Path:
    """Copy one snapshot of either database into a new SQLite store."""
    with (
        _destination(target, overwrite) as path,
        _draft_for(path) as draft,
        closing(connect(str(draft))) as copy,
    ):
        migrations.prepare(copy)
        with database.read() as source, copy.write() as written:
            tables.copy(source, written)
            written.needs_scrub()
        # Closing would also move the WAL into the file, but would say nothing if the disk is full.
        if not copy.scrub(0):
            raise Unavailable("Something else has the unfinished backup open. Try again.")
    return Path(target).expanduser()
