"""Run a converted BERT-family model.

Each text gets a run of its own. Activations are quantised with one scale a tensor, so in a shared
batch a text's vector would shift with its neighbours, and scores would carry a trace of texts that
the asker cannot see. Bulk speed comes from running several texts at once, one to a core.
"""

import json
import os
import sys
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numkong
import numpy as np
import onnxruntime
from numpy.typing import NDArray

from tactful import cores
from tactful.embedding.tokenization import Subwords

Floats = NDArray[np.float32]

# Text past this many characters for each token of the window is not even tokenised.
_CHARACTERS_PER_TOKEN = 32
_MANY = 8
_STEPS: dict[str, Callable[[Any], Any]] = {
    "cls": lambda states: states[0],
    "max": lambda states: states.max(axis=0),
    "mean": lambda states: states.mean(axis=0),
    "identity": lambda vector: vector,
    "relu": lambda vector: np.maximum(vector, 0),
    "tanh": np.tanh,
}


class Bert:
    def __init__(self, folder: Path, base: "Bert | None" = None) -> None:
        """A model adapted from `base` shares its tokenizer and its embedding tables."""
        settings = json.loads((folder / "settings.json").read_bytes())
        self.classifier: bool = settings["classifier"]
        self.query_prefix: str = settings["query_prefix"]
        self.passage_prefix: str = settings["passage_prefix"]
        self._lower_case: bool = settings["lower_case"]
        self._pooling: list[str] = settings["pooling"]
        self._activations: list[str] = settings["activations"]
        self._tables: dict[str, Any] = {
            path.stem: np.asarray(np.load(path, mmap_mode="r")) for path in folder.glob("*.npy")
        }
        self.probes: Floats | None = self._tables.get("probes")
        """Its output for the sentences of `calibration`."""
        self._tables = (base._tables if base else {}) | self._tables
        self.window = len(self._tables["positions"])
        self._subwords: Subwords = base._subwords if base else Subwords(folder, self.window)
        self._graph = folder / "layers.onnx"
        # One for each process: a fork may copy a session while another thread holds its locks.
        self._sessions = {os.getpid(): _session(self._graph)}

    def run(self, inputs: Sequence[Sequence[str]]) -> Floats:
        """One row for each input, which is a text alone or a pair of texts."""
        self._load()
        split = cache(lambda texts: self._subwords.split(*map(self._clean, texts)))
        items = list(map(tuple, inputs))

        def work(texts: tuple[str, ...]) -> Any:
            return self._run_one(*split(texts)) if texts else list(map(split, items))

        # A run flushes the tokenizer out of the processor's cache, so one core first splits every text.
        first = [()] * (len(items) >= _MANY)
        found = cores.spread(work, [*items, *first], lambda texts: len(texts[-1]) if texts else sys.maxsize)
        return np.array(found[: len(items)])

    def start(self, text: str) -> Callable[[], Floats]:
        """Begin one text on another core. It is split here, since taking turns at Python is slow."""
        self._load()
        return cores.start(partial(self._run_one, *self._subwords.split(self._clean(text))))

    def _load(self) -> None:
        if os.getpid() not in self._sessions:
            self._sessions[os.getpid()] = _session(self._graph)

    def _run_one(self, ids: list[int], segment_ids: list[int]) -> Floats:
        tables, count = self._tables, len(ids)
        # NumPy widens half floats several times slower.
        words = np.asarray(numkong.astype(tables["words"].take(ids, axis=0), "float32"))
        embedded = words + tables["positions"][:count]
        # The positions include the first segment's embedding.
        if any(segment_ids):
            embedded += tables["segments"].take(segment_ids, axis=0, mode="clip")
        feed = {"embedded": embedded[None]}
        if "distance_bias" in tables:
            places = np.arange(count)
            feed["bias"] = tables["distance_bias"][None, :, places - places[:, None] + self.window - 1]
        states = self._sessions[os.getpid()].run(None, feed)[0][0]
        vector: Floats = np.concatenate([_STEPS[mode](states) for mode in self._pooling])
        for n, activation in enumerate(self._activations):
            # einsum, because BLAS would wake its own threads, which spin.
            product = np.einsum("ij,j->i", tables[f"weight{n}"], vector)
            vector = _STEPS[activation](product + tables[f"bias{n}"])
        return vector

    def _clean(self, text: str) -> str:
        text = text.strip()[: self.window * _CHARACTERS_PER_TOKEN].encode(errors="replace").decode()
        return text.lower() if self._lower_case else text


def _session(graph: Path) -> Any:
    options = onnxruntime.SessionOptions()
    # With no threads of its own, the runtime has none to spin after a run.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # It keeps a plan for every length of text, and is slower.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(str(graph), options, ["CPUExecutionProvider"])
