"""The fitted map and traits, on sentences that they were not fitted on."""

import numpy as np
import pytest
from support import say

from tactful.context.association import Associations
from tactful.embedding.encoders import load_encoder
from tactful.storage.scans import Depth

PAIRS = [
    ("the lady at number 12 keeps our spare key", "locked out, any other way in?"),
    ("i can only spend 30 a week on going out", "front row seats are 140, go for it?"),
    ("my wrist is in a splint till march", "up for bouldering on sunday?"),
    ("prawns make my throat close up", "paella night at mine, you in?"),
    ("i work nights all through november", "free for breakfast on the 9th?"),
    ("terrified of flying since the emergency landing", "best way to get to lisbon"),
    ("备用钥匙放在楼下王阿姨那了", "被锁门外了 我还能怎么进去"),
    ("这个月生活费就剩三百了", "新出的耳机要不要入"),
]


@pytest.fixture
def associations(real):
    for told, _ in PAIRS:
        say(view := real.view("alice"), told)
    with view._reading(None, None) as reader:
        embedder = reader.engine.embedder
        yield lambda model: Associations(reader.snapshot(Depth.FULL), model, embedder.calibration())


def test_the_map_finds_what_bears_on_a_message_better_than_likeness_does(associations):
    encoder = load_encoder()
    told, asked = (encoder.encode(texts) for texts in zip(*PAIRS, strict=True))
    fitted = associations(encoder.name)

    def lead(vectors):
        scores = np.array(vectors) @ fitted.centred(told).T
        return np.mean((scores.diagonal() - scores.mean(axis=1)) / scores.std(axis=1))

    cues = list(map(fitted.cue, asked))
    assert lead([one.associated for one in cues]) > lead([one.subject for one in cues])


def test_traits_tell_a_limit_from_a_question_and_a_greeting(associations):
    encoder = load_encoder()
    texts = ["ana: I can't have any dairy", "ana: what was that cafe called?", "ana: morning all"]
    traits = associations(encoder.name).traits(encoder.encode(texts))
    assert [traits[name].argmax() for name in ("limits", "asks", "idle")] == [0, 1, 2]


def test_under_another_model_a_message_calls_up_its_like(associations):
    vectors, other = load_encoder().encode(["locked out"]), associations("another model")
    cue = other.cue(vectors[0])
    assert np.array_equal(cue.associated, cue.subject)
    assert other.traits(vectors) == {}
