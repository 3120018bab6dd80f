"""Split text by a Unigram vocabulary that is read from disk only as far as it is needed.

Compiling the default model's 250,000 pieces takes over half a second, longer than all the rest of a command.
Here the library only normalises, and the best split is found in a sorted, memory-mapped table.
"""

import json
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer, models

OUTLINE = "unigram.json"
_SPACE = "▁"
_WORD = re.compile(f"{_SPACE}[^{_SPACE}]*|[^{_SPACE}]+")
_UNKNOWN_PENALTY = 10
_A_SHELF = 100
# Only words this short are remembered. A Chinese "word" is a whole clause, which seldom comes again.
_CACHED_LETTERS = 16


def write_table(spec: dict[str, Any], ends: list[int], target: Path) -> None:
    """`spec` is a tokenizer.json, and `ends` the ids that it puts before and after a text."""
    pieces, scores = zip(*spec["model"]["vocab"], strict=True)
    encoded = np.array([piece.encode() for piece in pieces])
    order = np.argsort(encoded, kind="stable")
    np.savez(target / "piece_values", ids=order.astype(np.int32), scores=np.array(scores)[order])
    np.save(target / "pieces", encoded[order])
    outline = {
        "ends": ends,
        "unknown": [spec["model"]["unk_id"], min(scores) - _UNKNOWN_PENALTY],
        "spec": spec
        | {"model": spec["model"] | {"vocab": [["?", 0]], "unk_id": 0}}
        | {"added_tokens": [], "post_processor": None, "padding": None, "truncation": None},
    }
    (target / OUTLINE).write_text(json.dumps(outline))


class Unigram:
    def __init__(self, folder: Path) -> None:
        outline = json.loads((folder / OUTLINE).read_bytes())
        self._first, self._last = outline["ends"]
        self._unknown: tuple[int, float] = tuple(outline["unknown"])
        self._pieces = np.asarray(np.load(folder / "pieces.npy", mmap_mode="r"))
        with np.load(folder / "piece_values.npz") as values:
            self._ids, self._scores = values["ids"], values["scores"]
        # A model whose only tokens are the 256 bytes spells out a text as the vocabulary would meet it.
        speller = Tokenizer.from_str(json.dumps(outline["spec"]))
        speller.model = models.BPE({f"<0x{byte:02X}>": byte for byte in range(256)}, [], byte_fallback=True)
        self._speller = speller.compile()
        self._shelf = lru_cache(1 << 15)(self._read_shelf)
        self._short_word = lru_cache(1 << 15)(self._word)

    def ids(self, text: str, window: int) -> list[int]:
        found = [self._first]
        for word in _WORD.findall(bytes(self._speller.encode(text).ids).decode()):
            found += self._short_word(word) if len(word) <= _CACHED_LETTERS else self._word(word)
            if len(found) >= window:
                break
        return [*found[: window - 1], self._last]

    def _read_shelf(self, opening: str) -> tuple[dict[str, tuple[int, float]], int | None]:
        """The pieces that start so, with their ids and scores, and the length of the longest.

        If they are many, only the first, and None: the rest are shelved by their next character.
        """
        bounds = np.array([opening.encode(), opening.encode() + b"\xff"], self._pieces.dtype)
        first, end = self._pieces.searchsorted(bounds).tolist()
        is_whole = end - first <= _A_SHELF
        span = slice(first, end if is_whole else first + 1)
        pieces = [piece.decode() for piece in self._pieces[span].tolist()]
        values = zip(self._ids[span].tolist(), self._scores[span].tolist(), strict=True)
        return dict(zip(pieces, values, strict=True)), max(map(len, pieces), default=0) if is_whole else None

    def _word(self, word: str) -> list[int]:
        """Viterbi's search. The best split of `word[:n]` has `scores[n]`, and `lasts[n]` is how it ends."""
        size, shelve = len(word), self._shelf
        scores, lasts = [0.0] + [-np.inf] * size, [(0, 0)] * (size + 1)
        for start, letter in enumerate(word):
            shelf, longest = shelve(letter)
            piece: tuple[int, float] | None = shelf.get(letter, self._unknown)
            before, end = scores[start], start + 1
            while True:
                if piece and before + piece[1] > scores[end]:
                    scores[end], lasts[end] = before + piece[1], (start, piece[0])
                if (end := end + 1) > size or (longest is not None and end - start > longest):
                    break
                if longest is None:
                    shelf, longest = shelve(word[start:end])
                piece = shelf.get(word[start:end])
        ids: list[int] = []
        while size:
            size, id = lasts[size]
            if id != self._unknown[0] or ids[-1:] != [id]:  # A run of unknown characters is one token.
                ids.append(id)
        return ids[::-1]
