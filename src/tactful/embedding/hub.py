"""A model's published files, from the Hugging Face hub or its cache."""

import hashlib
import re
from functools import partial
from pathlib import Path

from tactful.embedding.catalogue import KNOWN_MODELS

REQUIRED_FILES = ("config.json", "model.safetensors", "tokenizer.json")
FILES = (
    *REQUIRED_FILES,
    "modules.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "*_Pooling/config.json",
    "*_Dense/config.json",
    "*_Dense/model.safetensors",
)


def revision(name: str) -> str:
    return KNOWN_MODELS[name].revision if name in KNOWN_MODELS else "main"


def download(name: str) -> Path:
    """The published files, from the hub's cache if it has them whole."""
    from huggingface_hub import hf_hub_download, snapshot_download

    if folder := downloaded(name):
        return folder
    fetch = partial(hf_hub_download, name, revision=revision(name))
    # Singly, because a snapshot's progress bar counts files, and nearly all the wait is one file.
    for file in REQUIRED_FILES:
        fetch(file)
    folder = Path(snapshot_download(name, revision=revision(name), allow_patterns=list(FILES)))
    for path in _damaged(folder):
        fetch(path.relative_to(folder).as_posix(), force_download=True)
    return folder


def downloaded(name: str) -> Path | None:
    """Only a known model's files can be told to be all there without asking the hub."""
    from huggingface_hub import try_to_load_from_cache

    if name not in KNOWN_MODELS:
        return None
    needed = (*REQUIRED_FILES, *KNOWN_MODELS[name].more_files)
    found = [try_to_load_from_cache(name, file, revision=revision(name)) for file in needed]
    if not all(isinstance(path, str) for path in found):
        return None
    folder = Path(str(found[0])).parent
    return None if _damaged(folder) else folder


def _damaged(folder: Path) -> list[Path]:
    return [path for pattern in FILES for path in folder.glob(pattern) if _is_damaged(path)]


def _is_damaged(path: Path) -> bool:
    """The hub's cache links each file to one named by its SHA-256 or, if it is small, by Git's hash."""
    name = path.resolve().name
    if not re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", name):
        return False
    digest = hashlib.sha256() if len(name) == 64 else hashlib.sha1(b"blob %d\0" % path.stat().st_size)
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: digest).hexdigest() != name
