"""Find a local model's files, and convert them once into the form that `bert` runs."""

import hashlib
import json
import os
import shutil
from pathlib import Path

import numpy as np
import platformdirs
from numpy.typing import ArrayLike

# Raise this whenever the converted files change, so that old ones are not picked up.
_FORMAT = 2
REQUIRED_FILES = ("config.json", "model.safetensors", "tokenizer.json")
_OPTIONAL_FILES = (
    "modules.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "*_Pooling/config.json",
    "*_Dense/config.json",
    "*_Dense/model.safetensors",
)


def fingerprint(folder: Path) -> str:
    """Tell models apart in about a millisecond, from samples spread over their weights."""
    digest = hashlib.sha256()
    with (folder / "model.safetensors").open("rb") as weights:
        size = weights.seek(0, os.SEEK_END)
        for step in range(64):
            weights.seek(size * step // 64)
            digest.update(weights.read(4096))
    return digest.hexdigest()[:16]


def hub_name(folder: Path) -> str | None:
    """The model's name, if the folder is a snapshot in the hub's own cache."""
    repository = folder.parent.parent.name
    if folder.parent.name == "snapshots" and repository.startswith("models--"):
        return repository.removeprefix("models--").replace("--", "/")
    return None


def converted(source: str | Path) -> Path:
    """The folder that holds the converted form of a hub name or a model folder."""
    target = platformdirs.user_cache_path("tactful") / f"models-{_FORMAT}" / _cache_key(source)
    if target.is_dir():
        return target
    from filelock import FileLock

    target.parent.mkdir(parents=True, exist_ok=True)
    # Processes that start together wait for one conversion, which appears whole or not at all.
    with FileLock(f"{target}.lock"):
        if not target.is_dir():
            draft = Path(f"{target}.draft")
            shutil.rmtree(draft, ignore_errors=True)
            if isinstance(source, Path):
                _convert(source, hub_name(source) or source.name, draft)
            else:
                _convert(_download(source), source, draft)
            draft.rename(target)
    return target


def _cache_key(source: str | Path) -> str:
    if isinstance(source, str):
        return source.replace("/", "--")
    files = sorted(file for pattern in REQUIRED_FILES + _OPTIONAL_FILES for file in source.glob(pattern))
    state = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return f"folder-{hashlib.sha256(repr(state).encode()).hexdigest()[:16]}"


def _download(name: str) -> Path:
    from huggingface_hub import hf_hub_download, snapshot_download

    # Singly, because a snapshot's progress bar counts files, and nearly all the wait is one file.
    for file in REQUIRED_FILES:
        hf_hub_download(name, file)
    return Path(snapshot_download(name, allow_patterns=[*REQUIRED_FILES, *_OPTIONAL_FILES]))


def _convert(folder: Path, name: str, target: Path) -> None:
    from tactful.language.checkpoint import read_checkpoint
    from tactful.language.onnx_graph import build_graph, build_probe
    from tactful.language.subwords import convert_tokenizer

    model = read_checkpoint(folder, name)
    target.mkdir()
    (target / "layers.onnx").write_bytes(build_graph(model))
    (target / "probe.onnx").write_bytes(build_probe(model))
    convert_tokenizer(folder, target)
    tables: dict[str, ArrayLike] = {
        "words": model.words.astype(np.float16),
        "positions": model.positions,
        "segments": model.segments,
    }
    if model.distance_bias is not None:
        tables["distance_bias"] = model.distance_bias
    for n, (dense, _) in enumerate(model.head):
        tables |= {f"weight{n}": dense.weight, f"bias{n}": dense.bias}
    for table, array in tables.items():
        np.save(target / table, array)
    settings = {
        "pooling": model.pooling,
        "activations": [activation for _, activation in model.head],
        "classifier": model.classifier,
        "lower_case": model.lower_case,
        "query_prefix": model.query_prefix,
        "passage_prefix": model.passage_prefix,
    }
    (target / "settings.json").write_text(json.dumps(settings))
    # Without this, a power cut could leave the final name on empty files.
    for path in target.iterdir():
        with path.open("r+b") as file:
            os.fsync(file.fileno())
