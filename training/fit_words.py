"""Refit the vectors of related words, on associations.tsv and words.tsv, and write them into the package.

uv run --with torch python training/fit_words.py
"""

import random
from collections import Counter, defaultdict
from itertools import chain, pairwise
from math import log

import numpy as np
import torch
from shared import descend, read
from torch.nn import functional

from tactful.context.related_words import WEIGHTS_FILE
from tactful.embedding.encoders import DEFAULT_MODEL, load_encoder
from tactful.text.terms import has_han, terms, words

SIZE, SHARPNESS, BATCH, EPOCHS, RATE, DROPOUT = 64, 10, 1024, 6, 1.4e-2, 0.2
TEACHERS = {False: "sentence-transformers/all-MiniLM-L6-v2", True: DEFAULT_MODEL}
"""For English and for Chinese, the model whose vector for a word is where its own starts."""
LEAST_USES = {False: 2, True: 3}


def vocabulary(texts):
    """For each term that is used often enough, its usual spelling. Chinese terms are characters and pairs."""
    spellings = defaultdict(Counter)
    for word in chain.from_iterable(map(words, texts)):
        for piece in (*word, *map("".join, pairwise(word))) if has_han(word) else [word]:
            for term in terms(piece)[-1:] if has_han(piece) else terms(piece)[:1]:
                spellings[term][piece] += 1
    usual = {term: max(counts, key=counts.get) for term, counts in sorted(spellings.items())}
    return {term: one for term, one in usual.items() if spellings[term].total() >= LEAST_USES[has_han(one)]}


def first_vectors(spellings):
    found = torch.zeros(len(spellings), SIZE)
    for is_chinese, teacher in TEACHERS.items():
        which = [nth for nth, one in enumerate(spellings) if has_han(one) == is_chinese]
        vectors = torch.tensor(load_encoder(teacher).encode([spellings[nth] for nth in which]))
        places, spreads, _ = torch.pca_lowrank(
            functional.normalize(vectors - vectors.mean(0)), 2 * SIZE, niter=4
        )
        found[which] = functional.normalize((places * spreads.sqrt())[:, :SIZE])
    return found


def fit(table, lines, lists):
    """A text is the sum of its words' vectors, and should be nearest to the texts that go with it."""

    def vectors(texts, dropout=0):
        sizes, flat = torch.tensor(list(map(len, texts))), torch.tensor(list(chain(*texts)))
        kept = functional.dropout(torch.ones(len(flat)), dropout)
        sums = functional.embedding_bag(
            flat, table, sizes.cumsum(0) - sizes, mode="sum", per_sample_weights=kept
        )
        return functional.normalize(sums).bfloat16().split(BATCH)

    def error(asked, told):
        return functional.cross_entropy((SHARPNESS * asked @ told.T).float(), torch.arange(BATCH))

    def loss(batch):
        old, first, second = vectors(
            [lines[nth][field] for field in range(3) for nth in batch.tolist()], DROPOUT
        )
        drawn = random.choices(lists, k=BATCH)
        some = [list(chain(*random.sample(others, count))) for count in (1, 2, 3) for _, others in drawn]
        heads, *related = vectors([head for head, _ in drawn] + some)
        of_lines = error(first, old) + error(second, old) + error(first, second)
        return of_lines / 2 + sum(error(one, heads) for one in related) / 3

    descend(loss, [table.requires_grad_()], len(lines), BATCH, EPOCHS, RATE)
    return table.detach()


def main():
    random.seed(0)
    torch.manual_seed(0)
    lines, lists = read("associations.tsv"), read("words.tsv")
    spellings = vocabulary(chain(*lines, *lists))
    entries = {term: nth for nth, term in enumerate(spellings)}

    def numbered(text):
        return [entries[term] for term in terms(text) if term in entries]

    lines = [list(map(numbered, line)) for line in lines]
    lists = [(numbered(head), [*filter(None, map(numbered, others.split()))]) for head, others in lists]
    holders = Counter(entry for line in lines for text in line for entry in set(text))
    rarities = torch.tensor([log(3 * len(lines) / (holders[nth] + 3)) / 8 for nth in entries.values()])
    table = first_vectors(list(spellings.values())) * rarities[:, None]
    table = fit(table, lines, [(head, others) for head, others in lists if head and len(others) > 3])
    np.savez_compressed(
        WEIGHTS_FILE,
        terms=np.array(list(spellings), np.uint32),
        vectors=(127 * functional.normalize(table)).round().char().numpy(),
        weights=table.norm(dim=1).half().numpy(),
    )


if __name__ == "__main__":
    main()
