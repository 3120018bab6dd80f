"""The operator's key: a passphrase or a key file, stretched to wrap a space's own keys."""

import os
import re
import unicodedata
from pathlib import Path

from pydantic import SecretStr

from tactful.errors import InvalidInput

_STRETCH_KB = 64 * 1024
"""Part of the format: with another value, no existing key would open its store."""
_MAX_FILE_BYTES = 65_536
_PATH_LIKE = re.compile(r"(\.{0,2}|~\w*|[A-Za-z]:)[/\\].*|\S+\.key")


class Key:
    def __init__(self, secret: bytes) -> None:
        self._secret = secret
        self._stretched: dict[bytes, bytes] = {}

    def stretch(self, salt: bytes) -> bytes:
        from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

        if salt not in self._stretched:
            argon = Argon2id(salt=salt, length=32, iterations=3, lanes=1, memory_cost=_STRETCH_KB)
            self._stretched[salt] = argon.derive(self._secret)
        return self._stretched[salt]


def load(given: SecretStr | Path | None) -> Key | None:
    """A string that looks like a path must be a file, so a mistyped path never becomes a passphrase."""
    if given is None:
        return None
    if isinstance(given, Path):
        secret = _read(given)
    elif _PATH_LIKE.fullmatch(text := given.get_secret_value()) or os.path.isfile(text):  # noqa: PTH113
        secret = _read(Path(text))
    else:
        secret = unicodedata.normalize("NFC", text).encode(errors="surrogatepass")
    if not secret.strip():
        raise InvalidInput("The key is empty. Give a passphrase, or a file that holds one.", code="bad_key")
    return Key(secret)


def _read(path: Path) -> bytes:
    try:
        with path.expanduser().open("rb") as file:
            secret = file.read(_MAX_FILE_BYTES + 1)
    except (OSError, ValueError, RuntimeError) as error:
        # The name is left out: it may be a passphrase after all.
        reason = error.strerror if isinstance(error, OSError) else "bad path"
        raise InvalidInput(
            f"Cannot read the key file ({reason}). A passphrase that looks like a path must go in a file.",
            code="bad_key",
        ) from None
    if len(secret) > _MAX_FILE_BYTES:
        raise InvalidInput("The key file is over the limit of 64 KB. Is it the right one?", code="bad_key")
    return secret.rstrip(b"\r\n")
