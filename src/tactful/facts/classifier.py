"""What a sentence does, what it is about, and whether it changes something.

The classifier is the default encoder, fine-tuned by training/fit.py, whichever embedder a store uses,
beside a linear model over words. Where the encoder cannot be had, the words decide alone.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from tactful.embedding.catalogue import DEFAULT_MODEL
from tactful.engine.embedder import Embedder
from tactful.errors import Unavailable
from tactful.facts.labels import ACTS, FLAGS, MATTERS, Act, Flag
from tactful.text.cues import fold

WEIGHTS_FILE = Path(__file__).with_name("classifier.npz")
BUCKETS = 1 << 15
READ_CHARS = 300

_OF_MODEL, _OF_WORDS = np.float32(0.7), np.float32(0.5)
_TOKEN = re.compile(r"[a-z]+|\d+|[^\s.,]")


@dataclass(frozen=True, slots=True)
class Labels:
    """The probability of each label. Those of the acts sum to 1, as do those of the matters."""

    acts: dict[Act, float]
    matters: dict[str, float]
    flags: dict[Flag, float]

    @property
    def matter(self) -> str:
        return max(self.matters, key=self.matters.__getitem__)

    @property
    def states(self) -> float:
        """That it discloses something lasting, of the speaker or of someone they know."""
        return self.acts["self"] + self.acts["other"]

    def share(self, matters: Iterable[str]) -> float:
        return sum(self.matters[matter] for matter in matters)


class Classifier:
    """Labels sentences, each only once. Make one for a call or a batch."""

    def __init__(self, embedder: Embedder | None = None, *, download: bool = True) -> None:
        from tactful.embedding.model_files import adapted_model

        # A store whose embedder is a copy of the default model in a folder needs no hub.
        is_copy = embedder and embedder.encoder.name == DEFAULT_MODEL and embedder.source != DEFAULT_MODEL
        source = Path(embedder.source) if embedder and is_copy and embedder.source else DEFAULT_MODEL
        self._model = None
        with suppress(Unavailable):
            self._model = adapted_model(WEIGHTS_FILE, source, download=download)
        self._known: dict[str, Labels] = {}

    @property
    def is_tuned(self) -> bool:
        return self._model is not None

    def prepare(self, texts: Iterable[str]) -> None:
        """Label these now, on every core."""
        if new := [text for text in dict.fromkeys(texts) if text not in self._known]:
            plain = list(map(normalise, new))
            of_model = self._model.run([(text,) for text in plain]) if self._model else None
            self._known.update(zip(new, _labels(_by_words(plain), of_model), strict=True))

    def start(self, text: str) -> Callable[[], Labels]:
        """Begin to label one on another core. The function returned waits for the labels."""
        of_words = _by_words([plain := normalise(text)])
        finish = self._model.start(plain) if self._model else lambda: None
        return lambda: _labels(of_words, finish())[0]

    def __call__(self, text: str) -> Labels:
        self.prepare([text])
        return self._known[text]


def by_words(text: str) -> Labels:
    """A rougher reading that takes microseconds, for a look at many texts in one call."""
    return _labels(_by_words([normalise(text)]))[0]


def normalise(text: str) -> str:
    """Case and a final stop show how tidy a typist is, not what they say."""
    return fold(text[:READ_CHARS]).strip().rstrip(".。")


def word_features(text: str) -> list[int]:
    """The buckets of a normalised text's words, their pairs, and their first and last letters."""
    words = ["0" if word.isdigit() else word for word in _TOKEN.findall(text.replace("'", ""))]
    padded = ["^", *words, "$"]
    pairs = (f"{first} {second}" for first, second in pairwise(padded))
    affixes = (affix for word in words if len(word) > 4 for affix in (f"{word[:4]}-", f"-{word[-3:]}"))
    return sorted({crc32(one.encode(errors="replace")) % BUCKETS for one in (*words, *pairs, *affixes)})


@cache
def _word_weights() -> tuple[NDArray[np.int8], float]:
    with np.load(WEIGHTS_FILE) as arrays:
        return arrays["words"], float(arrays["words_step"])


def _by_words(texts: Sequence[str]) -> NDArray[np.float32]:
    table, step = _word_weights()
    rows = [table[ids].sum(axis=0) * (step / len(ids) ** 0.5) for ids in map(word_features, texts)]
    return np.array(rows, np.float32)


def _labels(of_words: NDArray[np.float32], of_model: NDArray[np.float32] | None = None) -> list[Labels]:
    """From the logits of both, which err on different sentences."""
    every = np.exp(of_words if of_model is None else _OF_MODEL * of_model + _OF_WORDS * of_words, dtype=float)
    acts, matters, flags = every[:, : len(ACTS)], every[:, len(ACTS) : -len(FLAGS)], every[:, -len(FLAGS) :]
    acts, matters = (odds / odds.sum(axis=1, keepdims=True) for odds in (acts, matters))
    rows = zip(acts.tolist(), matters.tolist(), (flags / (1 + flags)).tolist(), strict=True)
    return [
        Labels(
            dict(zip(ACTS, a, strict=True)),
            dict(zip(MATTERS, m, strict=True)),
            dict(zip(FLAGS, f, strict=True)),
        )
        for a, m, f in rows
    ]
