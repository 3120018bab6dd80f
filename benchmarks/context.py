"""Measure what reaches the prompt, through the public interface with default settings.

python benchmarks/context.py [FOLDER] [--sets locomo chats ...] [--cache FILE] [--show]
"""

import argparse
import re
from collections import defaultdict
from pathlib import Path

import numpy as np
from embedding_cache import cached_embedder
from prompts import Moment, moments

_HAN = re.compile("[一-鿿]")


def letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def cut(block: str, tokens: int) -> str:
    """Four characters a token, of which a Chinese one counts three, whatever a system believes of tokens."""
    sizes = np.cumsum([3 if _HAN.match(char) else 1 for char in block])
    return block[: np.searchsorted(sizes, 4 * tokens, side="right")]


def holds(block: str, words: str) -> bool:
    """Whether it has 60 of their letters in a row, 20 in Chinese, or all of them."""
    wanted, run = letters(words), 20 if _HAN.search(words) else 60
    return any(wanted[n : n + run] in block for n in range(max(len(wanted) - run, 0) + 1))


def judge(moment: Moment, show: bool) -> dict[str, float]:
    is_chat = moment.set.startswith("chats")
    tokens = 500 if is_chat else 1000
    asked = {"max_tokens": tokens, "now": moment.now, "profile": bool(moment.evidence)}
    explained = moment.view.explain_context(moment.messages, **asked)
    block = letters(cut(explained.context, tokens))
    if not moment.evidence:
        found = {"idle, with anything recalled": bool(block)}
    else:
        # In a set, a fact counts for the turn that it was learned from. A chat needs the very words.
        shown = moment.view.get_many(
            [line.id for line in explained.lines if not is_chat and letters(line.text) in block]
        )
        learned = {id for memory in shown for id in memory.sources}
        prompt = block + letters("".join(one["content"] for one in moment.messages)) * is_chat
        found = {
            "evidence": np.mean([id in learned or holds(prompt, words) for id, words in moment.evidence])
        }
        if moment.stale:
            found["stale, without its correction"] = holds(block, moment.stale[0]) and not holds(
                prompt, moment.stale[1]
            )
    if show and (
        found.get("evidence", 1) < 1 or any(found.get(name) for name in found.keys() - {"evidence"})
    ):
        print(
            moment.messages[-1],
            explained.need,
            [words for _, words in moment.evidence],
            found,
            explained.context,
            sep="\n",
        )
    return found | {"characters": len(explained.context)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, nargs="?", help="the retrieval sets; without it, only the chats")
    parser.add_argument("--sets", nargs="+", default=[])
    parser.add_argument("--cache", type=Path, help="keep embeddings in this file")
    parser.add_argument("--fitted", action="store_true", help="play what the weights were fitted on")
    parser.add_argument("--show", action="store_true", help="print each block that falls short")
    options = parser.parse_args()
    embedder = cached_embedder(options.cache) if options.cache else None
    results = defaultdict(list)
    for moment in moments(options.folder, options.sets, fitted=options.fitted, embedder=embedder):
        for measure, value in judge(moment, options.show).items():
            results[moment.set, measure].append(value)
    print("| Set | Measure | Moments | Mean |\n|---|---|---:|---:|")
    for (name, measure), values in results.items():
        print(f"| {name} | {measure} | {len(values)} | {np.mean(values):.3f} |")


if __name__ == "__main__":
    main()
