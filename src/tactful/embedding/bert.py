"""Run a converted BERT-family model.

Each text gets a run of its own. Activations are quantised with one scale a tensor, so in a shared
batch a text's vector would shift with its neighbours, and scores would carry a trace of texts that
the asker cannot see. Bulk speed comes from running several texts at once, one to a core.
"""

import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from tactful import cores
from tactful.embedding.tokenization import Subwords, Tokens

Floats = NDArray[np.float32]

# Text past this many characters for each token of the window is not even tokenised.
_CHARACTERS_PER_TOKEN = 32
_STEPS: dict[str, Callable[[Any], Any]] = {
    "cls": lambda states: states[0],
    "max": lambda states: states.max(axis=0),
    "mean": lambda states: states.mean(axis=0),
    "identity": lambda vector: vector,
    "relu": lambda vector: np.maximum(vector, 0),
    "tanh": np.tanh,
}


class Bert:
    def __init__(self, folder: Path) -> None:
        settings = json.loads((folder / "settings.json").read_bytes())
        self.classifier: bool = settings["classifier"]
        self.query_prefix: str = settings["query_prefix"]
        self.passage_prefix: str = settings["passage_prefix"]
        self._lower_case: bool = settings["lower_case"]
        self._pooling: list[str] = settings["pooling"]
        self._activations: list[str] = settings["activations"]
        self._tables = {path.stem: np.asarray(np.load(path, mmap_mode="r")) for path in folder.glob("*.npy")}
        self.window = len(self._tables["positions"])
        self._subwords = Subwords(folder, self.window)
        self._session = _session(folder / "layers.onnx")

    def run(self, inputs: Sequence[Sequence[str]]) -> Floats:
        """One row for each input, which is a text alone or a pair of texts."""
        split = self._subwords.split([tuple(map(self._clean, texts)) for texts in inputs])
        workers = min(len(inputs), cores.count())
        if workers == 1:
            return np.stack([self._run_one(tokens) for tokens in split])
        pool = ThreadPoolExecutor(workers, "tactful-model")
        try:
            return np.stack(list(pool.map(self._run_one, split)))
        finally:
            pool.shutdown(cancel_futures=True)

    def _run_one(self, tokens: Tokens) -> Floats:
        ids, segment_ids = tokens
        tables, count = self._tables, len(ids)
        segments = tables["segments"].take(segment_ids, axis=0, mode="clip")
        feed = {"embedded": (tables["words"][ids] + tables["positions"][:count] + segments)[None]}
        if "distance_bias" in tables:
            places = np.arange(count)
            feed["bias"] = tables["distance_bias"][None, :, places - places[:, None] + self.window - 1]
        states = self._session.run(None, feed)[0][0]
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
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(str(graph), options, ["CPUExecutionProvider"])
