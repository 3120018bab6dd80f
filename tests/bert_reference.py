"""A float forward pass in plain NumPy, which shares no code with the int8 graph."""

import json

import ml_dtypes  # noqa: F401
import numpy as np
from safetensors.numpy import load_file
from scipy.special import erf, softmax
from tokenizers import Tokenizer


def reference_vectors(folder, texts, pool=lambda states: states.mean(axis=0)):
    weights = {
        key: array.astype(np.float32) for key, array in load_file(folder / "model.safetensors").items()
    }
    config = json.loads((folder / "config.json").read_text())
    tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()
    vectors = np.array([pool(_forward(weights, config, tokenizer.encode(text).ids)) for text in texts])
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _forward(weights, config, ids):
    def linear(x, name):
        return np.einsum("ti,oi->to", x, weights[f"{name}.weight"]) + weights[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(axis=1, keepdims=True)) / np.sqrt(x.var(axis=1, keepdims=True) + 1e-12)
        return x * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def heads(x, name):
        return linear(x, name).reshape(len(ids), config["num_attention_heads"], -1).swapaxes(0, 1)

    x = weights["embeddings.word_embeddings.weight"][ids]
    first = 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1
    x = x + weights["embeddings.position_embeddings.weight"][first:][: len(ids)]
    x = norm(x + weights["embeddings.token_type_embeddings.weight"][0], "embeddings.LayerNorm")
    for n in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{n}"
        q, k, v = (heads(x, f"{layer}.attention.self.{part}") for part in ("query", "key", "value"))
        attended = softmax(q @ k.swapaxes(1, 2) / q.shape[2] ** 0.5, axis=2) @ v
        mixed = linear(attended.swapaxes(0, 1).reshape(x.shape), f"{layer}.attention.output.dense")
        x = norm(x + mixed, f"{layer}.attention.output.LayerNorm")
        up = linear(x, f"{layer}.intermediate.dense")
        down = linear(up * (1 + erf(up / 2**0.5)) / 2, f"{layer}.output.dense")
        x = norm(x + down, f"{layer}.output.LayerNorm")
    return x
