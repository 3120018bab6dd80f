"""Refit what a message calls to mind, on associations.tsv and examples.tsv, and write it into the package.

uv run --with torch python training/fit_associations.py
"""

import random

import numpy as np
import torch
from shared import ASKING, descend, read
from torch.nn import functional

from tactful.context.association import TRAITS, WEIGHTS_FILE
from tactful.context.features import LIMITS
from tactful.embedding.encoders import load_encoder
from tactful.text.passages import passages

SPEAKERS = ("ana", "Ben", "priya", "Tom", "mei", "Olu", "user", "Jonas", "kim", "Rosa", "lin", "小周", None)
SHARPNESS, BATCH, EPOCHS, RATE, DROPOUT, TRAIT_PULL = 20, 512, 6, 2e-3, 0.1, 1e-5
# Of the examples that tell nothing, one in this many stands by as a memory that no message should bring up.
DISTRACTORS = 4


def embed(texts):
    return torch.tensor(load_encoder().encode(texts))


def as_stored(texts):
    return embed([passages(text, title=None, speaker=random.choice(SPEAKERS))[0] for text in texts])


def fit_map(messages, memories, wanted):
    """A softmax over a sample of the memories. It starts from the plain cosine, and stops early."""
    centre, size = memories.mean(0), memories.shape[1]
    messages, memories = (functional.normalize(one - centre) for one in (messages, memories))
    change, shift = torch.zeros(size, size, requires_grad=True), torch.zeros(size, requires_grad=True)

    def loss(batch):
        others = torch.randint(len(memories), (4 * BATCH,))
        sample, places = torch.cat([wanted[batch], others]).unique(return_inverse=True)
        mapped = messages[batch] + functional.dropout(messages[batch], DROPOUT) @ change + shift
        return functional.cross_entropy(SHARPNESS * mapped @ memories[sample].T, places[: len(batch)])

    descend(loss, [change, shift], len(messages), BATCH, EPOCHS, RATE)
    return {"map": torch.eye(size) + change.detach(), "shift": shift.detach(), "centre": centre}


def fit_traits(vectors, marks):
    """A logistic model for each column of the marks."""
    wanted, centre = torch.tensor(marks).float(), vectors.mean(0)
    weights = torch.zeros(vectors.shape[1], wanted.shape[1], requires_grad=True)
    bias = torch.zeros(wanted.shape[1], requires_grad=True)
    vectors = 10 * (vectors - centre)

    def loss(batch):
        error = functional.binary_cross_entropy_with_logits(vectors[batch] @ weights + bias, wanted[batch])
        return error + TRAIT_PULL * weights.square().sum()

    descend(loss, [weights, bias], len(vectors), BATCH, 20, 5e-2)
    return {"traits": 10 * weights.detach(), "traits_bias": (bias - centre @ (10 * weights)).detach()}


def traits(act, matter, flags, _):
    found = {
        "tells": act in ("self", "other"),
        "remarks": act == "remark",
        "asks": act in ASKING,
        "idle": act == "idle",
        "changes": "change" in flags,
        "limits": act in ("self", "other") and matter in LIMITS,
    }
    return [found[name] for name in TRAITS]


def main():
    random.seed(0)
    torch.manual_seed(0)
    lines, examples = read("associations.tsv"), read("examples.tsv")
    sentences = as_stored([text for *_, text in examples])
    empty = [nth for nth, (act, *_) in enumerate(examples) if act in (*ASKING, "general", "idle")]
    memories = torch.cat([as_stored([old for old, *_ in lines]), sentences[empty[::DISTRACTORS]]])
    messages = embed([new for _, *later in lines for new in later])
    wanted = torch.tensor([nth for nth, (_, *later) in enumerate(lines) for _ in later])
    arrays = fit_map(messages, memories, wanted)
    arrays |= fit_traits(sentences, [traits(*one) for one in examples])
    np.savez_compressed(WEIGHTS_FILE, **{name: one.half().numpy() for name, one in arrays.items()})


if __name__ == "__main__":
    main()
