"""A model's tokenizer."""

import json
import shutil
from functools import cached_property
from pathlib import Path

from tokenizers import CompiledTokenizer, Tokenizer, Truncation

from tactful.embedding import unigram
from tactful.embedding.calibration import probes

Tokens = tuple[list[int], list[int]]  # token ids, and segment ids unless all are 0


def convert_tokenizer(source: Path, target: Path, window: int) -> None:
    """Copy tokenizer.json and, where `unigram` splits as it does, write that module's table."""
    shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")
    spec = json.loads((source / "tokenizer.json").read_bytes())
    model, whole = spec["model"], Subwords(target, window)
    ends, _ = whole.split("")
    if (
        model.get("type") != "Unigram"
        or model.get("byte_fallback")
        or model["unk_id"] is None
        or len(ends) != 2
        or not all(token["special"] for token in spec["added_tokens"])
    ):
        return
    unigram.write_table(spec, ends, target)
    quick = Subwords(target, window)
    if any(quick.split(text)[0] != whole.split(text)[0] for text in probes()):
        (target / unigram.OUTLINE).unlink()


class Subwords:
    def __init__(self, folder: Path, window: int) -> None:
        self._folder, self._window = folder, window
        self._unigram = unigram.Unigram(folder) if (folder / unigram.OUTLINE).exists() else None

    def split(self, text: str, second: str | None = None) -> Tokens:
        """The tokens of a text or a pair of texts, cut to the window."""
        if self._unigram and second is None:
            return self._unigram.ids(text, self._window), []
        # Text that spells out a special token, such as "[SEP]", goes through the vocabulary like any other.
        tokens = self._whole.encode(text if second is None else (text, second), encode_special_tokens=True)
        return tokens.ids, tokens.type_ids

    @cached_property
    def _whole(self) -> CompiledTokenizer:
        tokenizer = Tokenizer.from_file(self._folder / "tokenizer.json")
        tokenizer.padding = None
        tokenizer.truncation = Truncation(self._window)
        return tokenizer.compile()
