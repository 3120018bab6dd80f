"""Refit the sentence classifier on examples.tsv, and write its weights into the package.

uv run --with torch python training/fit.py [--hold-out] [--mend N]
"""

import argparse
import random
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import snapshot_download
from shared import ASKING, read
from tokenizers import Tokenizer
from torch import nn
from torch.nn import functional

from tactful.embedding.catalogue import DEFAULT_MODEL, KNOWN_MODELS
from tactful.embedding.checkpoint import read_checkpoint
from tactful.facts.classifier import BUCKETS, WEIGHTS_FILE, normalise, word_features
from tactful.facts.labels import ACTS, FLAGS, MATTERS

RANK, BATCH, DROPOUT = 32, 32, 0.1
MEND_REPEATS, MEND_RATE = 6, 0.15
PARTS = ("query", "key", "value", "mix", "up", "down")
SIZES = [len(ACTS), len(MATTERS), len(FLAGS)]
UNLABELLED = -1
LATER_MESSAGES = 12_000


class Adapted(nn.Module):
    """A frozen linear layer, plus a low-rank change that is trained."""

    def __init__(self, affine):
        super().__init__()
        self.weight, self.bias = (torch.tensor(one).bfloat16() for one in affine)
        rows, columns = self.weight.shape
        self.a = nn.Parameter(torch.randn(RANK, columns) / columns**0.5)
        self.b = nn.Parameter(torch.zeros(rows, RANK))

    def forward(self, states):
        states = states.bfloat16()
        change = states @ self.a.bfloat16().T @ self.b.bfloat16().T
        return (functional.linear(states, self.weight, self.bias) + change).float()


class Tuned(nn.Module):
    """The default encoder with a change to each layer, and a head on its first token."""

    rate = 2e-3

    def __init__(self):
        super().__init__()
        revision, files = KNOWN_MODELS[DEFAULT_MODEL].revision, ["*.json", "model.safetensors"]
        folder = Path(snapshot_download(DEFAULT_MODEL, revision=revision, allow_patterns=files))
        self.base = base = read_checkpoint(folder, DEFAULT_MODEL)
        self.tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()
        self.layers = nn.ModuleList(
            nn.ModuleDict({part: Adapted(getattr(layer, part)) for part in PARTS}) for layer in base.layers
        )
        self.head = nn.Linear(base.words.shape[1], sum(SIZES))

    def features(self, text):
        return self.tokenizer.encode(text, encode_special_tokens=True, padding=None).ids

    def forward(self, batch):
        base, ids = self.base, nn.utils.rnn.pad_sequence(list(map(torch.tensor, batch)), True, -1)
        mask = (ids >= 0)[:, None, None]
        states = torch.from_numpy(base.words[ids] + base.positions[: ids.shape[1]] + base.segments[0])
        states = functional.dropout(self.norm(states, base.norm), DROPOUT, self.training)
        for layer, frozen in zip(self.layers, base.layers, strict=True):
            heads = (layer[part](states).unflatten(2, (base.heads, -1)).transpose(1, 2) for part in PARTS[:3])
            attended = functional.scaled_dot_product_attention(*heads, mask).transpose(1, 2).flatten(2)
            states = self.norm(states + layer["mix"](attended), frozen.mix_norm)
            states = self.norm(states + layer["down"](functional.gelu(layer["up"](states))), frozen.down_norm)
        return self.head(functional.dropout(states[:, 0], DROPOUT, self.training))

    def norm(self, states, affine):
        return functional.layer_norm(states, states.shape[-1:], *map(torch.tensor, affine), self.base.epsilon)

    def arrays(self):
        return {
            name.removeprefix("layers.").removeprefix("head."): value.detach().half().numpy()
            for name, value in self.named_parameters()
        }

    def load(self, arrays):
        for stored, value in zip(self.arrays(), self.parameters(), strict=True):
            value.data = torch.tensor(arrays[stored]).float()


class Words(nn.Module):
    """A linear model over hashed words."""

    rate = 5e-2
    features = staticmethod(word_features)

    def __init__(self):
        super().__init__()
        self.table = nn.Parameter(torch.zeros(BUCKETS, sum(SIZES)))

    def forward(self, batch):
        sizes = torch.tensor(list(map(len, batch)))
        ids = torch.tensor([id for one in batch for id in one])
        kept = functional.dropout(torch.ones(len(ids)), 3 * DROPOUT, self.training)
        summed = functional.embedding_bag(
            ids, self.table, sizes.cumsum(0) - sizes, mode="sum", per_sample_weights=kept
        )
        return summed / sizes[:, None].sqrt()

    def arrays(self):
        step = float(self.table.detach().abs().max()) / 127
        return {"words": (self.table.detach() / step).round().char().numpy(), "words_step": np.float32(step)}

    def load(self, arrays):
        self.table.data = torch.tensor(arrays["words"] * arrays["words_step"]).float()


def read_examples():
    """Each text, with its act, its matter and its flags as numbers."""
    examples = []
    for act, matter, flags, text in read("examples.tsv"):
        marks = [flag in flags.split(",") for flag in FLAGS]
        if act == "remark" and "change" not in flags:
            marks[FLAGS.index("past")] = UNLABELLED
        if "change" not in flags:  # `ends` tells one change from another.
            marks[FLAGS.index("ends")] = UNLABELLED
        marks[FLAGS.index("draws")] = UNLABELLED if act in ("self", "other") else act in ASKING
        number = UNLABELLED if matter == "-" else list(MATTERS).index(matter)
        examples.append((normalise(text), [ACTS.index(act), number, *marks]))
    return examples


def read_later_messages():
    """Some of the messages of associations.tsv. All that is known of them is that they draw on memory."""
    later = [text for _, *texts in read("associations.tsv") for text in texts]
    labels = [UNLABELLED, UNLABELLED, *(flag == "draws" or UNLABELLED for flag in FLAGS)]
    return [(normalise(text), labels) for text in random.sample(later, LATER_MESSAGES)]


def loss(logits, labels):
    acts, matters, flags = logits.split(SIZES, 1)
    marks = labels[:, 2:]
    options = {"ignore_index": UNLABELLED, "label_smoothing": 0.02, "reduction": "sum"}
    return (
        functional.cross_entropy(acts, labels[:, 0], **options)
        + functional.cross_entropy(matters, labels[:, 1], **options)
        + functional.binary_cross_entropy_with_logits(flags, marks.float(), marks >= 0, reduction="sum")
    ) / len(labels)


def train(model, examples, epochs, size):
    inputs, labels = [model.features(text) for text, _ in examples], torch.tensor([y for _, y in examples])
    optimiser = torch.optim.AdamW(model.parameters(), model.rate, weight_decay=0.01, fused=True)
    steps = epochs * -(-len(inputs) // size)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, model.rate, steps, pct_start=0.1, anneal_strategy="linear"
    )
    for _ in range(epochs):
        # Texts of like length share a batch, so that little is padding.
        order = sorted(range(len(inputs)), key=lambda n: len(inputs[n]) + 4 * random.random())
        batches = [order[start : start + size] for start in range(0, len(order), size)]
        for batch in random.sample(batches, len(batches)):
            optimiser.zero_grad()
            loss(model([inputs[n] for n in batch]), labels[batch]).backward()
            optimiser.step()
            schedule.step()
    return model.eval()


def mend(model, examples, size):
    """One gentle pass from the package's weights, kept at half strength so that they change little."""
    with np.load(WEIGHTS_FILE) as arrays:
        model.load(arrays)
    before = [one.detach().clone() for one in model.parameters()]
    model.rate *= MEND_RATE
    for now, then in zip(train(model, examples, 1, size).parameters(), before, strict=True):
        now.data.lerp_(then, 0.5)
    return model


@torch.no_grad()
def accuracies(model, examples):
    inputs, labels = [model.features(text) for text, _ in examples], torch.tensor([y for _, y in examples])
    logits = torch.cat([model(inputs[start : start + BATCH]) for start in range(0, len(inputs), BATCH)])
    acts, matters, flags = logits.split(SIZES, 1)
    right = torch.column_stack([acts.argmax(1), matters.argmax(1), flags > 0]) == labels
    shares = (right.sum(0) / (labels >= 0).sum(0)).tolist()
    return ", ".join(
        f"{name} {share:.3f}" for name, share in zip(("act", "matter", *FLAGS), shares, strict=True)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--hold-out", action="store_true", help="leave out a tenth, and report on it")
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument(
        "--mend", type=int, metavar="N", help="go on from the package's weights; the last N examples are new"
    )
    options = parser.parse_args()
    random.seed(0)
    torch.manual_seed(0)
    examples = read_examples()
    examples += examples[-options.mend :] * MEND_REPEATS if options.mend else []
    examples += read_later_messages()
    random.shuffle(examples)
    held = len(examples) // 10 if options.hold_out else 0
    arrays = {}
    for model, epochs, size in ((Words(), 6, 4 * BATCH), (Tuned(), options.epochs, BATCH)):
        fitted = (
            mend(model, examples[held:], size)
            if options.mend
            else train(model, examples[held:], epochs, size)
        )
        arrays |= fitted.arrays()
        if held:
            print(f"{type(model).__name__}: {accuracies(model, examples[:held])}")
    np.savez_compressed(WEIGHTS_FILE, **arrays)


if __name__ == "__main__":
    main()
