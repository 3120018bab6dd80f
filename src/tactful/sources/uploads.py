"""An uploaded export, as a file that the readers can open."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import IOBase
from pathlib import Path
from typing import IO, cast

from tactful.errors import InvalidInput, Unavailable
from tactful.sources.results import Import

_MAX_NAME_BYTES = 200


@contextmanager
def spooled(content: IOBase, name: str) -> Iterator[Path]:
    """A private copy under the upload's own name, which is all that titles some exports."""
    name = re.split(r"[/\\:]", name)[-1].encode(errors="ignore")[-_MAX_NAME_BYTES:].decode(errors="ignore")
    with tempfile.TemporaryDirectory(prefix="tactful-") as folder:
        # Readers look for lists of names in the folder above a file's own, which must be ours too.
        path = Path(folder).resolve() / "upload" / (name if name.strip(". ") else "upload")
        try:
            path.parent.mkdir()
            with path.open("wb") as copy:
                shutil.copyfileobj(cast(IO[bytes], content), copy)
        except OSError as error:
            raise Unavailable(f"Cannot keep the upload in a temporary folder: {error.strerror}.") from error
        try:
            yield path
        except InvalidInput as error:
            raise InvalidInput(_without_folder(str(error), path), code=error.code) from None


def as_uploaded(report: Import, path: Path) -> Import:
    problems = [replace(one, place=_without_folder(one.place, path)) for one in report.problems]
    return replace(report, problems=problems)


def _without_folder(text: str, path: Path) -> str:
    return text.replace(f"{path.parent}{os.sep}", "")
