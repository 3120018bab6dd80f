"""Read a BERT-family model folder into one shape, whatever its family calls the parts."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import ml_dtypes  # noqa: F401 (teaches NumPy the bfloat16 that some models are published in)
import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

Floats = NDArray[np.float32]


class Affine(NamedTuple):
    weight: Floats
    bias: Floats


class Layer(NamedTuple):
    query: Affine
    key: Affine
    value: Affine
    mix: Affine
    mix_norm: Affine
    up: Affine
    down: Affine
    down_norm: Affine


@dataclass(frozen=True)
class Checkpoint:
    words: Floats
    positions: Floats  # one row for each token of the trained window
    segments: Floats
    distance_bias: Floats | None  # MPNet's attention bias, (heads, 2 * window - 1)
    norm: Affine
    layers: list[Layer]
    heads: int
    epsilon: float
    pooling: list[str]
    head: list[tuple[Affine, str]]  # dense layers after pooling, each with its activation
    classifier: bool
    lower_case: bool
    query_prefix: str
    passage_prefix: str


# Each family's names for the fields of `Layer`, in order.
_FEED_FORWARD = "intermediate.dense output.dense output.LayerNorm"
_BERT = (
    "attention.self.query attention.self.key attention.self.value attention.output.dense "
    f"attention.output.LayerNorm {_FEED_FORWARD}"
)
_LAYER_PARTS = {
    "bert": _BERT,
    "roberta": _BERT,
    "xlm-roberta": _BERT,
    "camembert": _BERT,
    "mpnet": (
        "attention.attn.q attention.attn.k attention.attn.v attention.attn.o "
        f"attention.LayerNorm {_FEED_FORWARD}"
    ),
    "distilbert": (
        "attention.q_lin attention.k_lin attention.v_lin attention.out_lin sa_layer_norm "
        "ffn.lin1 ffn.lin2 output_layer_norm"
    ),
}
_POOLING = {"cls_token": "cls", "max_tokens": "max", "mean_tokens": "mean", "mean_sqrt_len_tokens": "mean"}
_WORDS = "embeddings.word_embeddings.weight"


def read_checkpoint(folder: Path, name: str) -> Checkpoint:
    """Raise ValueError, with the reason, for a model that would not be run as it was trained."""
    config = _json(folder / "config.json")
    family = _family(config)
    weights = _weights(folder)
    sentence = _json(folder / "sentence_bert_config.json")
    # RoBERTa and its descendants count positions from after the padding token.
    first = 0 if family in ("bert", "distilbert") else config.get("pad_token_id", 1) + 1
    positions = weights["embeddings.position_embeddings.weight"][first:][: sentence.get("max_seq_length")]
    stack = "transformer" if family == "distilbert" else "encoder"
    depth = config.get("num_hidden_layers") or config["n_layers"]
    classifier = any(kind.endswith("ForSequenceClassification") for kind in config.get("architectures") or [])
    pooling, head = (["cls"], _classifier(weights)) if classifier else _sentence_modules(folder)
    query_prefix, passage_prefix = _prefixes(folder, name)
    return Checkpoint(
        words=weights[_WORDS],
        positions=positions,
        segments=weights.get("embeddings.token_type_embeddings.weight", np.zeros_like(positions[:1])),
        distance_bias=_distance_bias(weights, len(positions)) if family == "mpnet" else None,
        norm=_affine(weights, "embeddings.LayerNorm"),
        layers=[
            Layer(*(_affine(weights, f"{stack}.layer.{n}.{part}") for part in _LAYER_PARTS[family].split()))
            for n in range(depth)
        ],
        heads=config.get("num_attention_heads") or config["n_heads"],
        epsilon=config.get("layer_norm_eps", 1e-12),
        pooling=pooling,
        head=head,
        classifier=classifier,
        lower_case=bool(sentence.get("do_lower_case")),
        query_prefix=query_prefix,
        passage_prefix=passage_prefix,
    )


def adapt(model: Checkpoint, adapter: Path) -> Checkpoint:
    """The classifier that an .npz file makes of a model.

    "3.up.b" @ "3.up.a" is added to the weight of `up` in layer 3. "weight" and "bias" are a linear head on
    the first token's state.
    """
    with np.load(adapter) as arrays:

        def shifted(name: str, affine: Affine) -> Affine:
            if f"{name}.a" not in arrays:
                return affine
            a, b = (arrays[f"{name}.{side}"].astype(np.float32) for side in "ab")
            return affine._replace(weight=affine.weight + b @ a)

        layers = [
            Layer(*(shifted(f"{n}.{part}", affine) for part, affine in layer._asdict().items()))
            for n, layer in enumerate(model.layers)
        ]
        head = Affine(*(arrays[name].astype(np.float32) for name in Affine._fields))
    return replace(model, layers=layers, pooling=["cls"], head=[(head, "identity")], classifier=True)


def _family(config: dict[str, Any]) -> str:
    family = str(config.get("model_type"))
    if family not in _LAYER_PARTS:
        raise ValueError(f"its type is {family}, and the supported types are {', '.join(_LAYER_PARTS)}")
    for key, supported in (
        ("hidden_act", "gelu"),
        ("activation", "gelu"),
        ("position_embedding_type", "absolute"),
    ):
        if config.get(key, supported) != supported:
            raise ValueError(f"its {key} is {config[key]}, and only {supported} is supported")
    return family


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.exists() else {}


def _weights(folder: Path) -> dict[str, Floats]:
    stored = load_file(folder / "model.safetensors")
    prefix = next((key.removesuffix(_WORDS) for key in stored if key.endswith(_WORDS)), "")
    weights = {}
    for key, array in stored.items():
        modern = key.replace("LayerNorm.gamma", "LayerNorm.weight").replace(
            "LayerNorm.beta", "LayerNorm.bias"
        )
        weights[modern.removeprefix(prefix)] = array.astype(np.float32, copy=False)
    return weights


def _affine(weights: dict[str, Floats], name: str) -> Affine:
    weight = weights[f"{name}.weight"]
    return Affine(weight, weights.get(f"{name}.bias", np.zeros(len(weight), np.float32)))


def _classifier(weights: dict[str, Floats]) -> list[tuple[Affine, str]]:
    if "classifier.out_proj.weight" in weights:
        hidden, activation, last = "classifier.dense", "tanh", "classifier.out_proj"
    elif "pre_classifier.weight" in weights:
        hidden, activation, last = "pre_classifier", "relu", "classifier"
    else:
        hidden, activation, last = "pooler.dense", "tanh", "classifier"
    return [(_affine(weights, hidden), activation), (_affine(weights, last), "identity")]


def _sentence_modules(folder: Path) -> tuple[list[str], list[tuple[Affine, str]]]:
    """The pooling and the dense layers that a sentence-transformers model lists; else the mean."""
    pooling, head = ["mean"], []
    for module in _json(folder / "modules.json"):
        kind, place = module["type"].rpartition(".")[2], folder / module["path"]
        if kind == "Pooling":
            pooling = _pooling(_json(place / "config.json"))
        elif kind == "Dense":
            activation = _json(place / "config.json")["activation_function"].rpartition(".")[2].lower()
            if activation not in ("identity", "relu", "tanh"):
                raise ValueError(f"its dense layer's activation, {activation}, is not supported")
            head.append((_affine(_weights(place), "linear"), activation))
        elif kind not in ("Transformer", "Normalize"):
            raise ValueError(f"its {kind} module is not supported")
    return pooling, head


def _pooling(config: dict[str, Any]) -> list[str]:
    flags = [key.removeprefix("pooling_mode_") for key, on in config.items() if on and "pooling_mode_" in key]
    named = config.get("pooling_mode") or sorted(flags)
    modes = [_POOLING.get(mode, mode) for mode in ([named] if isinstance(named, str) else named)]
    if not modes or not set(modes) <= set(_POOLING.values()):
        raise ValueError(f"its pooling is {modes or 'not stated'}, and cls, max and mean are supported")
    return modes


def _prefixes(folder: Path, name: str) -> tuple[str, str]:
    prompts = _json(folder / "config_sentence_transformers.json").get("prompts") or {}
    query, passage = prompts.get("query", ""), prompts.get("document") or prompts.get("passage", "")
    # The E5 models need their prefixes, but say so only in their model cards.
    hints = (
        name.rpartition("/")[2],
        str(_json(folder / "config.json").get("_name_or_path")).rpartition("/")[2],
    )
    if not (query or passage) and any("e5" in hint.lower().replace("_", "-").split("-") for hint in hints):
        return "query: ", "passage: "
    return query, passage


def _distance_bias(weights: dict[str, Floats], window: int) -> Floats:
    """MPNet's bias for each key-minus-query distance: exact buckets below 8, logarithmic up to 128."""
    distance = np.arange(1 - window, window)
    size = np.abs(distance)
    far = np.minimum(8 + (2 * np.log2(np.maximum(size, 8) / 8)).astype(int), 15)
    buckets = np.where(size < 8, size, far) + 16 * (distance > 0)
    bias: Floats = weights["encoder.relative_attention_bias.weight"][buckets].T
    return bias
