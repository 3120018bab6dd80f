"""One scale for the cosines of very different embedders."""

import numpy as np
import pytest

from tactful.embedding.calibration import Calibration, probes
from tactful.embedding.catalogue import KNOWN_MODELS
from tactful.embedding.encoders import load_encoder

MULTILINGUAL = [name for name in KNOWN_MODELS if "multilingual" in name]
SAID = ["My dog is afraid of thunder.", "我下个月要搬去成都。"]
REWORDED = ["Thunderstorms frighten my dog.", "下月我就搬家到成都了。"]
UNRELATED = ["The invoice was paid in March.", "这道菜盐放多了。"]


@pytest.mark.parametrize("model", MULTILINGUAL)
def test_unrelated_is_about_0_and_a_paraphrase_about_1(model):
    encoder = load_encoder(model)
    calibration = encoder.calibration()
    for said, reworded, unrelated in zip(*map(encoder.encode, (SAID, REWORDED, UNRELATED)), strict=True):
        assert 0.8 < calibration.scale(said @ reworded, said) < 1.4
        assert abs(calibration.scale(said @ unrelated, said)) < 0.3
        assert abs(calibration.centred(said) @ calibration.centred(unrelated)) < 0.35
        assert calibration.scale(calibration.cosine(0.6, said), said) == pytest.approx(0.6)


def test_what_is_kept_beside_a_model_is_what_the_probes_give():
    encoder = load_encoder()
    kept, fresh = encoder.calibration(), Calibration.of(encoder.encode(probes()))
    np.testing.assert_allclose(kept.centres, fresh.centres, atol=1e-3)
    assert kept.paraphrase == pytest.approx(fresh.paraphrase, abs=1e-3)


@pytest.mark.parametrize("vector", [[0, 0], [1, 1]])
def test_an_embedder_that_tells_nothing_apart_finds_nothing_close(vector):
    encoder = load_encoder(lambda texts: [vector] * len(texts))
    calibration, (one, other) = encoder.calibration(), encoder.encode(["a", "b"])
    assert calibration.scale(one @ other, one) == pytest.approx(0, abs=1e-3)
    assert not calibration.centred(np.zeros((1, 2))).any()
