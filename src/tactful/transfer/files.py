"""The files that exports and backups go to."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tactful.errors import Conflict, InvalidInput, Unavailable
from tactful.storage import migrations, tables
from tactful.storage.database import Database, connect


@contextmanager
def whole_or_absent(target: str | os.PathLike[str], *, overwrite: bool) -> Iterator[Path]:
    """A draft that only its owner can read, which takes the target's name once it is on the disk."""
    try:
        path = Path(target).expanduser().resolve()
        _require_free(path, overwrite)
        with tempfile.TemporaryDirectory(prefix=".tactful-", dir=path.parent) as folder:
            draft = Path(folder) / "draft"
            draft.touch(0o600)
            yield draft
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
            draft.replace(path)
    except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
        raise InvalidInput(f"Cannot write {target}: {error.strerror}. Choose another folder.") from error
    except OSError as error:
        raise Unavailable(f"Cannot write {target}: {error.strerror}.", code="disk_error") from error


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
    with whole_or_absent(target, overwrite=overwrite) as draft, closing(connect(str(draft))) as copy:
        migrations.prepare(copy)
        with database.read() as source, copy.write() as written:
            tables.copy(source, written)
            written.needs_scrub()
        # Closing would also move the WAL into the file, but would say nothing if the disk is full.
        if not copy.scrub(0):
            raise Unavailable("Something else has the unfinished backup open. Try again.")
    return Path(target).expanduser()
