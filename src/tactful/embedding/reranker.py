"""Score texts against a query with a local cross-encoder."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tactful.embedding.catalogue import DEFAULT_RERANKER
from tactful.embedding.encoders import model_source
from tactful.errors import InvalidInput


def rerank_scores(query: str, texts: Sequence[str], model: str = DEFAULT_RERANKER) -> NDArray[np.float32]:
    """A logit for each text, higher for a better answer. `model` is a hub name or a folder."""
    from tactful.embedding.model_files import shared_model

    source = model_source(model)
    if len(texts) == 0:
        return np.zeros(0, np.float32)
    bert = shared_model(source)
    logits = bert.run([(query, text) for text in texts]) if bert.classifier else None
    if logits is None or logits.shape[1] != 1:
        raise InvalidInput(f"{model} is not a cross-encoder that gives one score. Try {DEFAULT_RERANKER}.")
    return logits[:, 0]
