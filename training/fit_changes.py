"""Refit only the classifier's `change` flag, on changes.tsv, and write it into the package.

uv run --with torch python training/fit_changes.py

Changes in running chat are mostly remarks. Fitted with the other labels, they cost the classifier facts.
"""

import random

import numpy as np
import torch
from fit import BATCH, Tuned, Words
from shared import read
from torch.nn import functional

from tactful.facts.classifier import WEIGHTS_FILE, normalise
from tactful.facts.labels import ACTS, FLAGS, MATTERS

COLUMN = len(ACTS) + len(MATTERS) + FLAGS.index("change")
# On this many of the other examples it is held to what it said before. Each new one counts double.
ANCHORS, OF_NEW = 14_000, 2.0
HEAD_PULL, WORDS_PULL = 1e-3, 1e-5


@torch.no_grad()
def states(model, texts):
    """What the head sees of each."""
    inputs, model.head = list(map(model.features, texts)), torch.nn.Identity()
    order = torch.tensor(sorted(range(len(inputs)), key=lambda n: len(inputs[n])))
    found = [model.eval()([inputs[n] for n in batch]) for batch in order.split(4 * BATCH)]
    return torch.cat(found)[order.argsort()]


def refit(logits, start, marks, pull):
    """Logistic weights near `start`. `logits` gives those of the anchors, and then those of the marked."""
    wanted = torch.cat([logits(start)[:ANCHORS].sigmoid(), marks])
    costs, weights = torch.tensor([1.0] * ANCHORS + [OF_NEW] * len(marks)), start.clone().requires_grad_()
    optimiser = torch.optim.LBFGS([weights], max_iter=150, line_search_fn="strong_wolfe")

    def loss():
        optimiser.zero_grad()
        error = functional.binary_cross_entropy_with_logits(logits(weights), wanted, costs)
        (total := error + pull * (weights - start).square().sum()).backward()
        return total

    optimiser.step(loss)
    return weights.detach().numpy()


def main():
    random.seed(0)
    new = read("changes.tsv")
    texts = [normalise(line[-1]) for line in (*random.sample(read("examples.tsv"), ANCHORS), *new)]
    marks = torch.tensor([float(flag == "change") for flag, _ in new])
    with np.load(WEIGHTS_FILE) as stored:
        arrays = dict(stored)

    (model := Tuned()).load(arrays)
    seen, bias = states(model, texts), float(arrays["bias"][COLUMN])
    start = torch.tensor(arrays["weight"][COLUMN]).float()
    arrays["weight"][COLUMN] = refit(lambda weights: seen @ weights + bias, start, marks, HEAD_PULL)

    words, step = list(map(Words.features, texts)), arrays["words_step"]
    ids, sizes = torch.tensor([id for one in words for id in one]), torch.tensor(list(map(len, words)))

    def by_words(weights):
        sums = functional.embedding_bag(ids, weights[:, None], sizes.cumsum(0) - sizes, mode="sum")
        return sums[:, 0] / sizes.sqrt()

    fitted = refit(by_words, torch.tensor(arrays["words"][:, COLUMN] * step).float(), marks, WORDS_PULL)
    arrays["words"][:, COLUMN] = np.clip(np.rint(fitted / step), -127, 127)
    np.savez_compressed(WEIGHTS_FILE, **arrays)


if __name__ == "__main__":
    main()
