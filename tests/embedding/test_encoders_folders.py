"""Model families, pooling and the conversion cache, on tiny models with random weights."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from bert_reference import reference_vectors
from safetensors.numpy import load_file, save_file
from tokenizers import Tokenizer, models, pre_tokenizers

from tactful.embedding.encoders import load_encoder
from tactful.embedding.model_files import adapted_model, converted
from tactful.errors import Unavailable

WORDS = ["?", "query", "passage", ":", "tea", "cake", "and", "no"]
TEXTS = ["tea and cake", "no cake and no tea"]
WIDTH = 32
RENAMED = {
    "roberta": {},
    "mpnet": {
        "self.query": "attn.q",
        "self.key": "attn.k",
        "self.value": "attn.v",
        "attention.output.dense": "attention.attn.o",
        "attention.output.LayerNorm": "attention.LayerNorm",
    },
    "distilbert": {
        "encoder.": "transformer.",
        "self.query": "q_lin",
        "self.key": "k_lin",
        "self.value": "v_lin",
        "attention.output.dense": "attention.out_lin",
        "attention.output.LayerNorm": "sa_layer_norm",
        "intermediate.dense": "ffn.lin1",
        "output.dense": "ffn.lin2",
        "output.LayerNorm": "output_layer_norm",
    },
}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def folder(tmp_path):
    return tiny_bert(tmp_path / "model")


def tiny_bert(folder, seed=0):
    chance = np.random.default_rng(seed)
    weights = {
        "embeddings.word_embeddings.weight": chance.normal(size=(len(WORDS), WIDTH)),
        "embeddings.position_embeddings.weight": chance.normal(size=(16, WIDTH)),
        "embeddings.token_type_embeddings.weight": np.zeros((2, WIDTH)),
    }
    parts = [f"attention.self.{part}" for part in ("query", "key", "value")] + ["intermediate.dense"]
    parts += [f"{block}output.{part}" for block in ("attention.", "") for part in ("dense", "LayerNorm")]
    for name in ["embeddings.LayerNorm", *(f"encoder.layer.{n}.{part}" for n in (0, 1) for part in parts)]:
        is_norm = name.endswith("LayerNorm")
        weights[f"{name}.weight"] = is_norm + chance.normal(0, 0.2, WIDTH if is_norm else (WIDTH, WIDTH))
        weights[f"{name}.bias"] = chance.normal(0, 0.1, WIDTH)
    write(folder / "config.json", model_type="bert", num_hidden_layers=2, num_attention_heads=4)
    save_file({key: array.astype(np.float32) for key, array in weights.items()}, folder / "model.safetensors")
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(folder / "tokenizer.json")
    return folder


def write(path, **settings):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | settings))


def list_modules(folder, *kinds):
    modules = [{"type": f"sentence_transformers.models.{kind}", "path": f"1_{kind}"} for kind in kinds]
    (folder / "modules.json").write_text(json.dumps(modules))


def assert_close(vectors, expected):
    assert (vectors * expected).sum(axis=1).min() > 0.997


@pytest.mark.parametrize("family", RENAMED)
def test_each_family_gives_what_the_same_weights_give_as_bert(folder, family):
    expected = reference_vectors(folder, TEXTS)
    weights = {}
    for key, array in load_file(folder / "model.safetensors").items():
        for old, new in RENAMED[family].items():
            key = key.replace(old, new)
        if "position" in key and family != "distilbert":
            array = np.pad(array, ((2, 0), (0, 0)))
        if "token_type" not in key or family == "roberta":
            weights[f"{family}.{key}"] = array
    if family == "mpnet":
        weights["mpnet.encoder.relative_attention_bias.weight"] = np.zeros((32, 4), np.float32)
    save_file(weights, folder / "model.safetensors")
    write(folder / "config.json", model_type=family, pad_token_id=1)
    assert_close(load_encoder(folder).encode(TEXTS), expected)


@pytest.mark.parametrize(
    ("config", "pool"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda states: states[0]),
        ({"pooling_mode": "max"}, lambda states: states.max(axis=0)),
    ],
)
def test_the_models_own_pooling_is_used(folder, config, pool):
    list_modules(folder, "Transformer", "Pooling", "Normalize")
    write(folder / "1_Pooling/config.json", **config)
    assert_close(load_encoder(folder).encode(TEXTS), reference_vectors(folder, TEXTS, pool))


def test_a_dense_layer_after_pooling_is_applied(folder):
    list_modules(folder, "Dense")
    write(folder / "1_Dense/config.json", activation_function="torch.nn.modules.activation.Tanh")
    weight = np.random.default_rng(1).normal(0, 0.2, (8, WIDTH)).astype(np.float32)
    save_file({"linear.weight": weight}, folder / "1_Dense/model.safetensors")
    expected = reference_vectors(folder, TEXTS, lambda states: np.tanh(weight @ states.mean(axis=0)))
    assert_close(load_encoder(folder).encode(TEXTS), expected)


@pytest.mark.parametrize("stated", [True, False])
def test_queries_and_passages_get_their_prefixes(tmp_path, stated):
    folder = tiny_bert(tmp_path / ("model" if stated else "multilingual-e5-tiny"))
    if stated:
        write(
            folder / "config_sentence_transformers.json", prompts={"query": "query: ", "passage": "passage: "}
        )
    assert_close(load_encoder(folder).encode(["tea"], query=True), reference_vectors(folder, ["query: tea"]))
    assert_close(load_encoder(folder).encode(["tea"]), reference_vectors(folder, ["passage: tea"]))


def test_a_text_is_cut_at_the_trained_window(folder):
    write(folder / "sentence_bert_config.json", max_seq_length=3)
    assert_close(
        load_encoder(folder).encode(["tea and cake no no"]), reference_vectors(folder, ["tea and cake"])
    )


@pytest.mark.parametrize("outlier", ["intermediate.dense.bias", "attention.self.value.bias"])
def test_a_model_that_int8_would_spoil_keeps_its_accuracy(folder, outlier):
    weights = load_file(folder / "model.safetensors")
    reader = "output.dense.weight" if "intermediate" in outlier else "attention.output.dense.weight"
    # A huge activation that the next product ignores leaves no resolution for the others.
    weights[f"encoder.layer.0.{outlier}"][0] = 1e4
    weights[f"encoder.layer.0.{reader}"][:, 0] = 0
    save_file(weights, folder / "model.safetensors")
    assert_close(load_encoder(folder).encode(TEXTS), reference_vectors(folder, TEXTS))


def test_a_folders_name_follows_its_weights_not_its_place(folder, tmp_path):
    moved = shutil.copytree(folder, tmp_path / "moved")
    other = tiny_bert(tmp_path / "other", seed=1)
    assert load_encoder(moved).name == load_encoder(str(folder)).name != load_encoder(other).name


@pytest.mark.parametrize(("key", "value"), [("model_type", "gpt2"), ("hidden_act", "swish")])
def test_an_unsupported_model_says_why(folder, key, value):
    write(folder / "config.json", **{key: value})
    with pytest.raises(Unavailable, match=value):
        load_encoder(folder).encode(TEXTS)


def test_a_failed_conversion_leaves_nothing_in_the_way_of_the_next(folder):
    tokenizer = (folder / "tokenizer.json").read_bytes()
    (folder / "tokenizer.json").write_text("{")
    encoder = load_encoder(folder)
    with pytest.raises(Unavailable):
        encoder.encode(TEXTS)
    (folder / "tokenizer.json").write_bytes(tokenizer)
    assert_close(encoder.encode(TEXTS), reference_vectors(folder, TEXTS))


def test_processes_that_start_together_share_one_conversion(folder):
    program = """
import sys
from tactful.embedding.encoders import load_encoder
print(load_encoder(sys.argv[1]).encode(["tea"]).tobytes().hex(), "onnx" in sys.modules)
"""
    command = [sys.executable, "-c", program, folder]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(4)]
    vectors, converted = zip(*(process.communicate()[0].split() for process in processes), strict=True)
    assert len(set(vectors)) == 1
    assert converted.count("True") == 1


@pytest.mark.parametrize("file", ["words.npy", "layers.onnx", "tokenizer.json", "manifest.json"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(bytes(path.stat().st_size)),
    ],
)
def test_a_damaged_conversion_is_made_again(folder, file, damage):
    damage(converted(folder) / file)
    assert_close(load_encoder(folder).encode(TEXTS), reference_vectors(folder, TEXTS))


def test_an_adapter_makes_a_classifier_that_shares_the_models_tables(folder, tmp_path):
    chance = np.random.default_rng(2)
    a, b, head = (chance.normal(0, 0.3, shape) for shape in ((2, WIDTH), (WIDTH, 2), (WIDTH, WIDTH)))
    np.savez(
        adapter := tmp_path / "adapter.npz", weight=head, bias=np.ones(WIDTH), **{"1.up.a": a, "1.up.b": b}
    )
    logits = adapted_model(adapter, folder).run([(text,) for text in TEXTS])
    assert not (converted(folder, adapter) / "words.npy").exists()
    assert adapted_model(adapter, "nobody/has-this", download=False) is None
    weights = load_file(folder / "model.safetensors")
    weights["encoder.layer.1.intermediate.dense.weight"] += b @ a
    save_file(weights, folder / "model.safetensors")
    expected = reference_vectors(folder, TEXTS, lambda states: head @ states[0] + 1)
    assert_close(logits / np.linalg.norm(logits, axis=1, keepdims=True), expected)
