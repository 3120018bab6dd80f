"""Turn texts into vectors, with a local model, an OpenAI-compatible endpoint or a function."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tactful.embedding.calibration import Calibration, probes, unit_vectors
from tactful.embedding.catalogue import DEFAULT_MODEL, KNOWN_MODELS
from tactful.embedding.endpoint import Endpoint
from tactful.embedding.endpoint_embeddings import EndpointEmbeddings, Wait
from tactful.embedding.hub import REQUIRED_FILES
from tactful.errors import InvalidInput, Unavailable

if TYPE_CHECKING:
    from tactful.embedding.bert import Bert

__all__ = ["DEFAULT_MODEL", "Encoder", "load_encoder", "model_source"]

# Neither an endpoint nor a function says how many tokens it reads. These are the least in common use.
_ENDPOINT_WINDOW, _FUNCTION_WINDOW = 256, 128


class Encoder(Protocol):
    name: str
    """A stable identity, known without loading the model. Never holds a URL or a key."""
    remote: bool
    """Whether texts leave this process."""

    def window(self) -> int:
        """How many tokens of a text the model reads. It may have to load, so this may be `Unavailable`."""

    def calibration(self) -> Calibration:
        """The scale of its cosines. Any failure is `Unavailable`."""

    def encode(
        self, texts: Sequence[str], *, query: bool = False, wait: Wait | None = None
    ) -> NDArray[np.float32]:
        """One row a text, of length 1 or all zero. Thread-safe. Any failure is `Unavailable`.

        `wait` sits out an endpoint's rate limit. Without it, only a few seconds are waited.
        """


def load_encoder(
    spec: str | os.PathLike[str] | Callable[[list[str]], ArrayLike] = DEFAULT_MODEL,
    *,
    model: str | None = None,
    api_key: str | None = None,
    extra_body: Mapping[str, Any] | None = None,
) -> Encoder:
    """An encoder for a hub name, a folder, an endpoint's base URL or a function.

    An endpoint's model is `model`, or follows the URL after a "#". Nothing loads until the first use.
    """
    if isinstance(spec, str) and "://" in spec:
        url, _, fragment = spec.partition("#")
        endpoint = Endpoint("embedder", url, model or fragment, api_key, extra_body=extra_body)
        return _Encoder(endpoint.model, True, EndpointEmbeddings(endpoint).embed)
    if model is not None:
        raise InvalidInput(
            "An embedding model name goes with an endpoint's URL. Give the URL too, or neither."
        )
    if callable(spec):
        name = getattr(spec, "name", None)
        name = name if name and isinstance(name, str) else "function"
        return _Encoder(name, False, partial(_call, spec))
    source = model_source(spec)
    name = source if isinstance(source, str) else _folder_name(source)
    return _Encoder(name, False, partial(_run, source), source)


def model_source(spec: object) -> str | Path:
    """A checked model folder as a path, or a hub name as a string."""
    if not isinstance(spec, str | os.PathLike) or not spec:
        raise InvalidInput(f"A model is a hub name, a folder, an http(s) URL or a function, not {spec!r}.")
    folder = Path(os.path.expanduser(spec))  # noqa: PTH111 (Path.expanduser raises for an unknown user)
    if os.path.isdir(folder):  # noqa: PTH112 (Path.is_dir raises for an overlong name)
        if missing := [file for file in REQUIRED_FILES if not (folder / file).is_file()]:
            raise InvalidInput(f"The model folder {folder} lacks {', '.join(missing)}.")
        return folder.resolve()
    if isinstance(spec, str) and re.fullmatch(r"(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}", spec, re.ASCII):
        return spec
    raise InvalidInput(f"{spec} is neither a folder nor a hub model name such as {DEFAULT_MODEL}.")


@dataclass
class _Encoder:
    name: str
    remote: bool
    embed: Callable[[list[str], bool, Wait | None], ArrayLike] = field(repr=False)
    source: str | Path | None = None
    """The hub name or folder of a local model."""
    width: int = 0

    def window(self) -> int:
        if self.name in KNOWN_MODELS:
            return KNOWN_MODELS[self.name].window
        if self.source is not None:
            return _model(self.source).window
        return _ENDPOINT_WINDOW if self.remote else _FUNCTION_WINDOW

    def calibration(self) -> Calibration:
        kept = None if self.source is None else _model(self.source).probes
        return Calibration.of(self.encode(probes()) if kept is None else unit_vectors(kept))

    def encode(
        self, texts: Sequence[str], *, query: bool = False, wait: Wait | None = None
    ) -> NDArray[np.float32]:
        if isinstance(texts, str):
            raise InvalidInput("encode() takes a list of texts. Put the one text in a list.")
        if len(texts) == 0:
            return np.zeros((0, self.width), np.float32)
        try:
            vectors = np.asarray(self.embed(list(texts), query, wait), dtype=np.float64)
        except (Unavailable, InvalidInput):
            raise
        except Exception as error:
            # Only the type: the message of someone else's error may quote a text.
            raise self._failure(f"failed with {type(error).__name__}") from error
        if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size:
            raise self._failure(f"returned shape {vectors.shape} for {len(texts)} texts")
        lengths = np.sqrt(np.vecdot(vectors, vectors))
        if not isfinite(lengths.sum()):
            raise self._failure("returned NaN or infinity")
        self.width = vectors.shape[1]
        return np.asarray(vectors / np.maximum(lengths, 1e-300)[:, None], np.float32)

    def _failure(self, what: str) -> Unavailable:
        return Unavailable(
            f"The embedder {self.name} {what}. It must return one vector of finite numbers for each text.",
            code="embedder_bad_output",
        )


def _call(
    function: Callable[[list[str]], ArrayLike], texts: list[str], query: bool, wait: Wait | None
) -> ArrayLike:
    try:
        return function(texts)
    except Exception as error:
        raise Unavailable(
            f"The embedding function raised {type(error).__name__}.", code="embedder_unavailable"
        ) from error


def _model(source: str | Path) -> "Bert":
    from tactful.embedding.model_files import shared_model

    bert = shared_model(source)
    if bert.classifier:
        raise Unavailable(f"{source} is a classifier. Choose an embedding model.", code="model_unavailable")
    return bert


def _run(source: str | Path, texts: list[str], query: bool, wait: Wait | None) -> ArrayLike:
    bert = _model(source)
    prefix = bert.query_prefix if query else bert.passage_prefix
    return bert.run([(prefix + text,) for text in texts])


def _folder_name(folder: Path) -> str:
    from tactful.embedding.model_files import fingerprint, hub_name

    if name := hub_name(folder):
        return name
    try:
        weights = fingerprint(folder)
    except OSError as error:
        raise InvalidInput(f"Cannot read the model in {folder}: {error.strerror}.") from error
    known = (name for name, model in KNOWN_MODELS.items() if model.fingerprint == weights)
    return next(known, f"local-{weights}")
