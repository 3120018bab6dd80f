"""Refit what a message calls to mind, on associations.tsv and examples.tsv, and write it into the package.

uv run --with torch python training/fit_associations.py
"""

import random
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from tactful.context.association import TRAITS, WEIGHTS_FILE
from tactful.context.features import LIMITS
from tactful.embedding.encoders import load_encoder
from tactful.text.passages import passages

SPEAKERS = ("ana", "Ben", "priya", "Tom", "mei", "Olu", "user", "Jonas", "kim", "Rosa", "lin", "小周", None)
ASKING = ("recall", "advice", "recap")
SHARPNESS, PULL, TRAIT_PULL = 27, 3e-5, 1e-5
# Of the examples that tell nothing, one in this many stands by as a memory that no message should bring up.
DISTRACTORS = 4


def read(name):
    return [line.split("\t") for line in Path(__file__).with_name(name).read_text("utf-8").splitlines()]


def embed(texts):
    return torch.tensor(load_encoder().encode(texts))


def as_stored(texts):
    return embed([passages(text, title=None, speaker=random.choice(SPEAKERS))[0] for text in texts])


def minimise(loss, *parameters, steps):
    optimiser = torch.optim.LBFGS(parameters, max_iter=steps, line_search_fn="strong_wolfe")

    def step():
        optimiser.zero_grad()
        (value := loss()).backward()
        return value

    optimiser.step(step)
    return [one.detach() for one in parameters]


def fit_map(messages, memories, wanted):
    """A softmax over all the memories, pulled towards the plain cosine of centred vectors."""
    centre, size = memories.mean(0), memories.shape[1]
    messages, memories = messages - centre, (memories - centre).bfloat16()
    change, shift = torch.zeros(size, size, requires_grad=True), torch.zeros(size, requires_grad=True)

    def loss():
        mapped = SHARPNESS * messages + 10 * (messages @ change + shift)
        scores = (mapped.bfloat16() @ memories.T).float()
        return functional.cross_entropy(scores, wanted) + PULL * (100 * change.square().sum())

    change, shift = minimise(loss, change, shift, steps=25)
    matrix = torch.eye(size) + change * (10 / SHARPNESS)
    return {"map": matrix, "shift": shift * (10 / SHARPNESS) - centre @ matrix}


def fit_logistic(name, vectors, marks):
    """A model for each column of the marks."""
    wanted, centre = torch.tensor(marks).float(), vectors.mean(0)
    weights = torch.zeros(vectors.shape[1], wanted.shape[1], requires_grad=True)
    bias = torch.zeros(wanted.shape[1], requires_grad=True)
    vectors = 10 * (vectors - centre)

    def loss():
        error = functional.binary_cross_entropy_with_logits(vectors @ weights + bias, wanted)
        return error + TRAIT_PULL * weights.square().sum()

    weights, bias = minimise(loss, weights, bias, steps=100)
    return {name: 10 * weights, f"{name}_bias": bias - centre @ (10 * weights)}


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
    lines, examples = read("associations.tsv"), read("examples.tsv")
    sentences = as_stored([text for *_, text in examples])
    empty = [nth for nth, (act, *_) in enumerate(examples) if act in (*ASKING, "general", "idle")]
    memories = torch.cat([as_stored([old for old, *_ in lines]), sentences[empty[::DISTRACTORS]]])
    messages = embed([new for _, *later in lines for new in later])
    wanted = torch.tensor([nth for nth, (_, *later) in enumerate(lines) for _ in later])
    arrays = fit_map(messages, memories, wanted)
    arrays |= fit_logistic("traits", sentences, [traits(*one) for one in examples])
    passing = [one for one in examples if one[0] not in ("self", "other")]
    asked = torch.cat([messages, embed([text for *_, text in passing])])
    draws = [True] * len(messages) + [act in ASKING for act, *_ in passing]
    arrays |= fit_logistic("message", asked, [[one] for one in draws])
    np.savez_compressed(WEIGHTS_FILE, **{name: one.half().numpy() for name, one in arrays.items()})


if __name__ == "__main__":
    main()
