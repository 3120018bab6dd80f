"""A model's tokenizer, quick to start.

Compiling a 250,000-piece Unigram vocabulary takes most of a second, which a command that encodes one
query cannot spare. Only the pieces that occur in a text can affect how it is split, so the first few
texts are split by a tokenizer made of those pieces alone, with the same result.
"""

import json
import shutil
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tokenizers import CompiledTokenizer, Tokenizer, Truncation, models

# Ids below this keep their place in an excerpt, since the tokenizer's template names them.
_FIXED_IDS = 8
# A process that goes on past this many texts compiles the whole vocabulary.
_EXCERPT_TEXTS = 32

Tokens = tuple[list[int], list[int]]  # token ids and segment ids


def convert_tokenizer(source: Path, target: Path) -> None:
    """Copy tokenizer.json, and write a Unigram vocabulary as a sorted table that can be memory-mapped."""
    shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")
    spec = json.loads((source / "tokenizer.json").read_bytes())
    model = spec["model"]
    template = _compile(Tokenizer.from_file(source / "tokenizer.json"), 16).encode(("", "")).ids
    if (
        model.get("type") != "Unigram"
        or model.get("byte_fallback")
        or max([*template, model["unk_id"] or 0]) >= _FIXED_IDS
        or not all(token["special"] for token in spec["added_tokens"])
    ):
        return
    pieces = np.array([piece.encode() for piece, _ in model["vocab"]])
    order = np.argsort(pieces, kind="stable")
    np.save(target / "pieces", pieces[order])
    np.save(target / "piece_ids", order)
    np.save(target / "piece_scores", np.array([score for _, score in model["vocab"]]))
    # The lowest score sets the cost of an unknown character, so its piece is always kept.
    lowest = min(range(len(pieces)), key=lambda n: model["vocab"][n][1])
    outline = {
        "kept": [[n, *model["vocab"][n]] for n in sorted({*range(_FIXED_IDS), lowest})],
        "longest": max(len(piece) for piece, _ in model["vocab"]),
        "spec": spec | {"model": model | {"vocab": model["vocab"][:_FIXED_IDS]}, "added_tokens": []},
    }
    (target / "outline.json").write_text(json.dumps(outline))


class Subwords:
    def __init__(self, folder: Path, window: int) -> None:
        self._folder, self._window = folder, window
        self._allowance = _EXCERPT_TEXTS if (folder / "outline.json").exists() else 0
        self._whole: CompiledTokenizer | None = None
        self._lock = threading.Lock()

    def split(self, inputs: Sequence[tuple[str, ...]]) -> list[Tokens]:
        """Tokens for each input, which is a text alone or a pair of texts, cut to the window."""
        with self._lock:
            self._allowance -= len(inputs)
            if self._allowance < 0 and self._whole is None:
                self._whole = _compile(Tokenizer.from_file(self._folder / "tokenizer.json"), self._window)
        if self._whole is not None:
            return [_split(self._whole, texts) for texts in inputs]
        excerpt, ids = self._excerpt([text for texts in inputs for text in texts])
        split = (_split(excerpt, texts) for texts in inputs)
        return [([ids[n] for n in tokens], segments) for tokens, segments in split]

    def _excerpt(self, texts: list[str]) -> tuple[CompiledTokenizer, list[int]]:
        """A tokenizer for just these texts, and the true id of each of its pieces."""
        outline = json.loads((self._folder / "outline.json").read_bytes())
        tokenizer = Tokenizer.from_str(json.dumps(outline["spec"]))
        pieces, ids, scores = (
            np.load(self._folder / f"{table}.npy", mmap_mode="r")
            for table in ("pieces", "piece_ids", "piece_scores")
        )
        spans = {
            text[start : start + length].encode()
            for text in _normalised(tokenizer, texts)
            for start in range(len(text))
            for length in range(1, outline["longest"] + 1)
        }
        wanted = np.array([span for span in spans if len(span) <= pieces.itemsize], pieces.dtype)
        places = np.minimum(pieces.searchsorted(wanted), len(pieces) - 1)
        vocabulary = {n: (piece, score) for n, piece, score in outline["kept"]}
        for place in np.unique(places[pieces[places] == wanted]):
            vocabulary[int(ids[place])] = pieces[place].decode(), float(scores[ids[place]])
        tokenizer.model = models.Unigram(list(vocabulary.values()), outline["spec"]["model"]["unk_id"])
        return _compile(tokenizer, self._window), list(vocabulary)


def _normalised(tokenizer: Tokenizer, texts: list[str]) -> list[str]:
    """Each text as the vocabulary meets it, read off a model whose only tokens are the 256 bytes."""
    tokenizer.model = models.BPE({f"<0x{byte:02X}>": byte for byte in range(256)}, [], byte_fallback=True)
    spell = tokenizer.compile().encode
    spelled = (
        spell(text, add_special_tokens=False, encode_special_tokens=True, padding=None, truncation=None)
        for text in texts
    )
    return [bytes(each.ids).decode() for each in spelled]


def _compile(tokenizer: Tokenizer, window: int) -> CompiledTokenizer:
    tokenizer.padding = None
    tokenizer.truncation = Truncation(window)
    return tokenizer.compile()


def _split(tokenizer: CompiledTokenizer, texts: tuple[str, ...]) -> Tokens:
    # Text that spells out a special token, such as "[SEP]", goes through the vocabulary like any other.
    tokens = tokenizer.encode(texts[0] if len(texts) == 1 else texts, encode_special_tokens=True)
    return tokens.ids, tokens.type_ids
