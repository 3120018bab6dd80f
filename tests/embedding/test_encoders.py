"""The encoder's contract, and the real default model."""

import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from bert_reference import reference_vectors
from tokenizers import Tokenizer, Truncation

from tactful.embedding.catalogue import KNOWN_MODELS
from tactful.embedding.encoders import DEFAULT_MODEL, load_encoder
from tactful.embedding.hub import REQUIRED_FILES
from tactful.embedding.model_files import converted
from tactful.embedding.tokenization import Subwords
from tactful.errors import InvalidInput, Unavailable

TEXTS = [
    "I love cats",
    "我喜欢猫",
    "The tax return is due on Friday, and I haven't started it.",
    "下周三我要去上海出差，记得提醒我订酒店。",
    "ok 👍",
]


@pytest.fixture(scope="module")
def encoder():
    return load_encoder()


@pytest.fixture(scope="module")
def published():
    from huggingface_hub import hf_hub_download

    converted(DEFAULT_MODEL)
    revision = KNOWN_MODELS[DEFAULT_MODEL].revision
    return {file: hf_hub_download(DEFAULT_MODEL, file, revision=revision) for file in REQUIRED_FILES}


@pytest.fixture
def copy(published, tmp_path):
    for file, path in published.items():
        (tmp_path / file).symlink_to(path)
    return tmp_path


def test_the_default_model_matches_meaning_across_languages(encoder):
    vectors = encoder.encode(TEXTS)
    assert (vectors.shape, vectors.dtype) == ((5, 384), np.float32)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert vectors[0] @ vectors[1] > 0.8 > 0.6 > vectors[0] @ vectors[2]


def test_the_int8_graph_agrees_with_a_float_forward_pass(encoder, copy):
    expected = reference_vectors(copy, TEXTS, lambda states: states[0])
    assert (encoder.encode(TEXTS) * expected).sum(axis=1).min() > 0.98


def test_a_vector_depends_on_neither_its_batch_nor_its_thread(encoder):
    with ThreadPoolExecutor(4) as pool:
        alone = np.concatenate(list(pool.map(lambda text: encoder.encode([text]), TEXTS)))
    assert np.array_equal(encoder.encode([*TEXTS[::-1], "other " * 90])[:5], alone[::-1])


def test_text_past_the_window_is_ignored(encoder):
    huge, enough = encoder.encode(["tea and cake " * 80_000, "tea and cake " * 200])
    assert np.array_equal(huge, enough)


def test_odd_texts_are_encoded(encoder):
    assert encoder.encode(["", " ", "\0", "\ud800", "</s><mask>", "x" * 1_000_000]).any(axis=1).all()


def test_the_quick_start_tokenizer_splits_as_the_whole_one_does(published):
    whole = Tokenizer.from_file(published["tokenizer.json"])
    whole.truncation = Truncation(128)
    whole = whole.compile()
    parts = [
        *TEXTS,
        *" \n\t\0▁ﬁ①Ｗ…\u200d\u0301\U000e0100𠀀🫠é",
        "</s>",
        "<mask>",
        "<0x41>",
        "internationalisation",
    ]
    chance = random.Random(0)
    subwords = Subwords(converted(DEFAULT_MODEL), 128)
    for _ in range(400):
        text = "".join(chance.choices(parts, k=chance.randrange(40)))
        assert subwords.split(text) == (whole.encode(text, encode_special_tokens=True).ids, [])


def test_a_later_start_needs_no_network_and_no_converter(encoder):
    program = """
import sys
from tactful.embedding.encoders import load_encoder
encoder = load_encoder()
assert not {"onnxruntime", "tokenizers"} & set(sys.modules)
sys.addaudithook(lambda event, _: event.startswith("socket.") and sys.exit(event))
print(encoder.encode(["我喜欢猫"]).tobytes().hex())
assert not {"onnx", "huggingface_hub", "openai"} & set(sys.modules)
"""
    expected = encoder.encode(TEXTS * 7)[1]
    printed = subprocess.run([sys.executable, "-c", program], check=True, stdout=subprocess.PIPE, text=True)
    assert printed.stdout.strip() == expected.tobytes().hex()


def test_a_failed_download_is_unavailable_and_is_not_tried_again_at_once(tmp_path):
    program = """
from tactful.errors import Unavailable
from tactful.embedding.encoders import load_encoder
for _ in range(2):
    try:
        load_encoder().encode(["tea"])
    except Unavailable as error:
        assert "HF_ENDPOINT" in str(error)
        print(error.code, error.__cause__ is not None)
"""
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", program], env=os.environ | offline, text=True)
    assert printed.splitlines() == ["model_unavailable True", "model_unavailable False"]


def test_a_copy_of_the_default_model_has_the_hubs_name(copy):
    assert load_encoder(copy).name == load_encoder().name == DEFAULT_MODEL


def test_a_functions_vectors_are_normalised_and_zero_stays_zero():
    encoder = load_encoder(lambda texts: [[3, 4], [0, 0]])
    assert (encoder.name, encoder.remote) == ("function", False)
    np.testing.assert_allclose(encoder.encode(["a", "b"]), [[0.6, 0.8], [0, 0]])


def test_a_function_may_name_itself():
    def embed(texts):
        return [[1]]

    embed.name = "mine-v2"
    assert load_encoder(embed).name == "mine-v2"


@pytest.mark.parametrize(
    "result", [None, "no", [1, 2], [[1]], [[], []], [[1], [1, 2]], [[1], [np.nan]], [[1], [np.inf]]]
)
def test_a_function_with_bad_output_is_unavailable(result):
    with pytest.raises(Unavailable):
        load_encoder(lambda texts: result).encode(["a", "b"])


def test_a_function_that_raises_is_unavailable_and_its_message_is_not_repeated():
    with pytest.raises(Unavailable, match="ValueError") as caught:
        load_encoder(lambda texts: float(texts[0])).encode(["private"])
    assert "private" not in str(caught.value)


@pytest.mark.parametrize(
    "spec",
    ["", 3, None, "./missing", "a/b/c", "two words", "x" * 5000, "ftp://host#m", "http://127.0.0.1/v1"],
)
def test_a_bad_spec_is_refused_at_once(spec):
    with pytest.raises(InvalidInput):
        load_encoder(spec)


def test_a_folder_without_a_model_is_told_what_it_lacks(tmp_path):
    with pytest.raises(InvalidInput, match=r"model\.safetensors"):
        load_encoder(tmp_path)
