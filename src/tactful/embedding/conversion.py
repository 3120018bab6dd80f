"""Convert a published model folder into the files that `bert` runs."""

import json
import os
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from tactful.embedding.bert import Bert
from tactful.embedding.calibration import probes
from tactful.embedding.checkpoint import Checkpoint, Floats, adapt, read_checkpoint
from tactful.embedding.manifest import write_manifest
from tactful.embedding.onnx_graph import Precision, build_graph
from tactful.embedding.tokenization import convert_tokenizer

_SAMPLES = [
    ("Where did we park?",),
    ("My sister starts a new job in Lisbon next month, so I am helping her look for a flat.",),
    ("周末我们去爬山，记得带水。",),
]
# Relative error against the float graph; this much is a cosine of about 0.98.
_TOLERANCE = 0.2


def convert(folder: Path, name: str, target: Path) -> None:
    model = read_checkpoint(folder, name)
    target.mkdir()
    convert_tokenizer(folder, target, len(model.positions))
    tables: dict[str, ArrayLike] = {
        "words": model.words.astype(np.float16),
        "positions": model.positions + model.segments[0],
        "segments": model.segments - model.segments[0],
    }
    if model.distance_bias is not None:
        tables["distance_bias"] = model.distance_bias
    _write(model, tables, target, None)


def convert_adapted(folder: Path, name: str, target: Path, *, adapter: Path, base: Bert) -> None:
    """Write only what differs from `base`, which is the model in `folder`."""
    model = adapt(read_checkpoint(folder, name), adapter)
    target.mkdir()
    _write(model, {}, target, base)


def _write(model: Checkpoint, tables: dict[str, ArrayLike], target: Path, base: Bert | None) -> None:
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
    _write_layers(model, target, base)
    if not model.classifier:
        np.save(target / "probes", Bert(target).run([(model.passage_prefix + text,) for text in probes()]))
    write_manifest(target)
    # Without this, a power cut could leave the final name on empty files.
    for path in target.iterdir():
        with path.open("r+b") as file:
            os.fsync(file.fileno())


def _write_layers(model: Checkpoint, target: Path, base: Bert | None) -> None:
    """Keep the fastest graph that stays close to the float one. Some models, like MPNet, suffer in int8."""

    def attempt(precision: Precision) -> Floats:
        (target / "layers.onnx").write_bytes(build_graph(model, precision))
        return Bert(target, base).run(_SAMPLES)

    exact = attempt("float")
    precisions: list[Precision] = ["int8", "mixed", "float"]
    for precision in precisions:
        if np.linalg.norm(attempt(precision) - exact) <= _TOLERANCE * np.linalg.norm(exact):
            return
    raise ValueError("its output is not finite")
