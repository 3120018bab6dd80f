"""Measure what reaches the prompt, through the public interface with default settings.

python benchmarks/context.py [FOLDER] [--sets locomo chats ...] [--cache FILE] [--peers] [--show]
"""

import argparse
import re
from collections import defaultdict
from collections.abc import Container
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from embedding_cache import cached_embedder
from measuring import row, table
from packed import Packed
from prompts import Moment, moments

from tactful.embedding.catalogue import DEFAULT_MODEL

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


def budget(moment: Moment) -> int:
    return 500 if moment.set.startswith("chats") else 1000


def judge(moment: Moment, block: str, learned_from: Container[str] = ()) -> dict[str, float]:
    shown = letters(cut(block, budget(moment)))
    if not moment.evidence:
        return {"idle, with anything recalled": bool(shown)}
    prompt = shown
    if moment.set.startswith("chats"):  # A chat needs the very words, which the sitting may hold already.
        prompt, learned_from = shown + letters("".join(one["content"] for one in moment.messages)), ()
    found = {
        "evidence": np.mean([id in learned_from or holds(prompt, words) for id, words in moment.evidence])
    }
    if moment.stale:
        old, new = moment.stale
        found["stale, without its correction"] = holds(shown, old) and not holds(prompt, new)
    if held := [new for (_, old), (_, new) in moment.corrected if holds(shown, old)]:
        found["stale, of all corrected lines shown"] = np.mean([not holds(prompt, new) for new in held])
    return found


def ours(moment: Moment, show: bool) -> dict[str, float]:
    """A fact in the block counts for the turn that it was learned from."""
    asked = {"max_tokens": budget(moment), "now": moment.now, "profile": bool(moment.evidence)}
    explained = moment.view.explain_context(moment.messages, **asked)
    kept = cut(explained.context, budget(moment))
    shown = moment.view.get_many([line.id for line in explained.lines if line.text in kept])
    found = judge(moment, explained.context, {id for memory in shown for id in memory.sources})
    if show and any(value < 1 if name == "evidence" else value for name, value in found.items()):
        needed = [words for _, words in moment.evidence]
        print(moment.messages[-1], explained.need, needed, found, explained.context, sep="\n")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, nargs="?", help="the retrieval sets; without it, only the chats")
    parser.add_argument("--sets", nargs="+", default=[])
    parser.add_argument("--cache", type=Path, help="keep embeddings in this file")
    parser.add_argument("--fitted", action="store_true", help="play what the weights were fitted on")
    parser.add_argument("--show", action="store_true", help="print each block that falls short")
    parser.add_argument("--peers", action="store_true", help="measure two plain searches too; needs lancedb")
    parser.add_argument("--model", default=DEFAULT_MODEL, help="the stores' embedder")
    options = parser.parse_args()
    results: dict[tuple[str, str], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with TemporaryDirectory() as work:
        embedder = cached_embedder(options.cache or Path(work, "vectors.db"), options.model)
        peers = Packed(Path(work), embedder) if options.peers else None
        for moment in moments(options.folder, options.sets, fitted=options.fitted, embedder=embedder):
            judged = {"Tactful": ours(moment, options.show)}
            judged |= {
                name: judge(moment, one) for name, one in (peers.blocks(moment) if peers else {}).items()
            }
            for system, found in judged.items():
                for measure, value in found.items():
                    results[moment.set, measure][system].append(value)
    table("What reaches the prompt", "Set", "Measure", "Messages", *judged)
    for names, by_system in results.items():
        row(*names, len(by_system["Tactful"]), *(f"{np.mean(by_system[system]):.3f}" for system in judged))


if __name__ == "__main__":
    main()
