"""Chroma, LanceDB and mem0 behind one small interface, embedded and on disk, and their usual encoder."""

import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
import rjieba
from workload import Vectors

Embed = Callable[[Sequence[str]], Vectors]
Search = Callable[[str], list[int]]
"""From a query to the numbers of its ten best texts, which are fetched too."""

_USER = "reader"
_LIMIT = 10
_LANCE_INDEX_FROM = 2_000


class MiniLM:
    """The ecosystem's usual model, in ONNX Runtime on every core, as Chroma and fastembed run it."""

    NAME = "Xenova/all-MiniLM-L6-v2"
    _BATCH = 32

    def __init__(self, file: str) -> None:
        from huggingface_hub import hf_hub_download
        from onnxruntime import InferenceSession, SessionOptions
        from tokenizers import Padding, Tokenizer, Truncation

        tokenizer = Tokenizer.from_file(hf_hub_download(self.NAME, "tokenizer.json"))
        tokenizer.padding, tokenizer.truncation = Padding(), Truncation(256)
        self._tokenizer = tokenizer.compile()
        options = SessionOptions()
        # Its idle threads would take a core from whatever runs next, which is LanceDB's own search.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = InferenceSession(hf_hub_download(self.NAME, f"onnx/{file}"), options)

    def __call__(self, texts: Sequence[str]) -> Vectors:
        order = np.argsort([len(text) for text in texts])
        vectors = np.empty((len(texts), 384), np.float32)
        for start in range(0, len(texts), self._BATCH):
            chosen = order[start : start + self._BATCH]
            tokens = self._tokenizer.encode_batch([texts[n] for n in chosen])
            ids, mask = (
                np.array([one.ids for one in tokens]),
                np.array([one.attention_mask for one in tokens]),
            )
            fed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
            vectors[chosen] = (self._session.run(None, fed)[0] * mask[:, :, None]).sum(axis=1)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


class Peer(Protocol):
    searches: dict[str, Search]

    def add(self, first: int, texts: list[str], vectors: Vectors) -> None:
        """Store texts, numbered from `first`."""

    def finish(self) -> None:
        """Build indexes, once everything is added."""

    def close(self) -> None: ...


class Chroma:
    def __init__(self, folder: Path, embed: Embed) -> None:
        import chromadb

        self._embed = embed
        self._client = chromadb.PersistentClient(folder, chromadb.Settings(anonymized_telemetry=False))
        self._turns = self._client.get_or_create_collection(
            "turns", embedding_function=None, configuration={"hnsw": {"space": "cosine"}}
        )
        self.searches = {"Chroma": self._search}

    def add(self, first: int, texts: list[str], vectors: Vectors) -> None:
        ids = [str(number) for number in range(first, first + len(texts))]
        self._turns.add(ids, vectors, [{"user": _USER}] * len(texts), texts)

    def finish(self) -> None:
        """Chroma indexes as it adds."""

    def _search(self, query: str) -> list[int]:
        found = self._turns.query(self._embed([query]), n_results=_LIMIT, where={"user": _USER})
        return [int(id) for id in found["ids"][0]]

    def close(self) -> None:
        self._client.close()


class LanceDB:
    def __init__(self, folder: Path, embed: Embed, limit: int = _LIMIT) -> None:
        os.environ.setdefault("LANCEDB_LOG", "error")
        import lancedb

        self._embed, self._limit = embed, limit
        self._numbers: dict[str, int] = {}
        self._database = lancedb.connect(folder)
        self._table = self._database.open_table("turns") if (folder / "turns.lance").exists() else None
        self.searches = {"LanceDB vector": self._by_vector, "LanceDB hybrid": self._hybrid}

    def add(self, first: int, texts: list[str], vectors: Vectors) -> None:
        import pyarrow as pa

        texts = [_segmented(text) for text in texts]
        self._numbers.update({text: number for number, text in enumerate(texts, first)})
        rows = pa.table(
            {
                "id": range(first, first + len(texts)),
                "user": [_USER] * len(texts),
                "text": texts,
                "vector": pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1]),
            }
        )
        if self._table is None:
            self._table = self._database.create_table("turns", rows)
        else:
            self._table.add(rows)

    def finish(self) -> None:
        from lancedb.index import FTS, Bitmap, HnswSq

        self._table.optimize()
        self._table.create_index("text", config=FTS())
        self._table.create_index("user", config=Bitmap())
        if self._table.count_rows() >= _LANCE_INDEX_FROM:
            self._table.create_index("vector", config=HnswSq(distance_type="dot"))

    def _by_vector(self, query: str) -> list[int]:
        """At its fastest, which is with no filter and one column."""
        search = (
            self._table.search(self._embed([query])[0]).distance_type("dot").select(["text", "_distance"])
        )
        return [
            self._numbers.get(text, -1) for text in search.limit(self._limit).to_arrow()["text"].to_pylist()
        ]

    def _hybrid(self, query: str) -> list[int]:
        search = (
            self._table.search(query_type="hybrid").vector(self._embed([query])[0]).text(_segmented(query))
        )
        search = search.distance_type("dot").where(f"user = '{_USER}'", prefilter=True)
        return search.select(["id", "text"]).limit(self._limit).to_arrow()["id"].to_pylist()

    def close(self) -> None:
        """An embedded table holds nothing open."""


def _segmented(text: str) -> str:
    """LanceDB's tokenizer needs spaces between Chinese words."""
    return " ".join(rjieba.cut(text)) if any("一" <= letter <= "鿿" for letter in text) else text


class Mem0:
    """With its default vector store, local Qdrant, and with its keyword leg on. No LLM is called."""

    def __init__(self, folder: Path, embed: Embed) -> None:
        os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=str(folder))
        import spacy
        from fastembed import SparseTextEmbedding
        from mem0 import Memory
        from spacy.lang.en import STOP_WORDS

        if not spacy.util.is_package("en_core_web_sm"):
            raise SystemExit("mem0 needs spaCy's English model: python -m spacy download en_core_web_sm")
        stored = {
            "path": str(folder / "qdrant"),
            "on_disk": True,
            "embedding_model_dims": len(embed(["a"])[0]),
        }
        unused = {"provider": "openai", "config": {"api_key": "unused"}}
        self._memory = Memory.from_config(
            {
                "vector_store": {"provider": "qdrant", "config": stored},
                "history_db_path": str(folder / "history.db"),
                "llm": unused,
                "embedder": unused,
            }
        )
        # mem0 has no setting for an embedding function, nor for a BM25 that needs no download.
        self._memory.embedding_model = self
        self._memory.vector_store._bm25_encoder = SparseTextEmbedding(
            "Qdrant/bm25", specific_model_path=tempfile.gettempdir(), stopwords=STOP_WORDS
        )
        self._embed = embed
        self._adding: dict[str, Vectors] = {}
        self.searches = {"mem0": self._search}

    def embed(self, text: str, action: str | None = None) -> list[float]:
        return (self._adding[text] if action == "add" else self._embed([text])[0]).tolist()

    def embed_batch(self, texts: list[str], action: str | None = None) -> list[list[float]]:
        return [self.embed(text, action) for text in texts]

    def add(self, first: int, texts: list[str], vectors: Vectors) -> None:
        self._adding = dict(zip(texts, vectors, strict=True))
        for number, text in enumerate(texts, first):
            self._memory.add(text, user_id=_USER, metadata={"number": number}, infer=False)

    def finish(self) -> None:
        """Local Qdrant has no index."""

    def _search(self, query: str) -> list[int]:
        found = self._memory.search(query, top_k=_LIMIT, filters={"user_id": _USER}, threshold=0)
        return [hit["metadata"]["number"] for hit in found["results"]]

    def close(self) -> None:
        self._memory.vector_store.client.close()
        self._memory.close()


PEERS: dict[str, Callable[[Path, Embed], Peer]] = {"chromadb": Chroma, "lancedb": LanceDB, "mem0ai": Mem0}
"""By the name of their package."""
