"""The recommended models, each pinned to the revision that was tested."""

from typing import NamedTuple


class KnownModel(NamedTuple):
    revision: str
    window: int
    fingerprint: str | None = None
    """Of its weights, so that a store begun with the hub name also opens with a copy in any folder."""
    more_files: tuple[str, ...] = ("modules.json", "sentence_bert_config.json", "1_Pooling/config.json")
    """What it is read from, besides the files that every model has."""


DEFAULT_MODEL = "ibm-granite/granite-embedding-107m-multilingual"
DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"

KNOWN_MODELS = {
    DEFAULT_MODEL: KnownModel("d6cffd338414d6a1c1f5decfad5fec62eebc90d5", 512, "19b5505eb142907a"),
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": KnownModel(
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42", 128, "7f0f8827e136bcf4"
    ),
    "sentence-transformers/all-MiniLM-L6-v2": KnownModel(
        "1110a243fdf4706b3f48f1d95db1a4f5529b4d41", 256, "f78f4f0a5de466b7"
    ),
    DEFAULT_RERANKER: KnownModel("233902d25c440f23af6f7d6e94d2946bac0bee0a", 512, more_files=()),
}
