import numpy as np
import pytest

from tactful.embedding.catalogue import DEFAULT_RERANKER
from tactful.embedding.encoders import DEFAULT_MODEL, load_encoder
from tactful.embedding.reranker import rerank_scores
from tactful.errors import InvalidInput, Unavailable

QUERY = "How many people live in Berlin?"
TEXTS = ["Berlin is well known for its museums.", "Berlin has 3.5 million inhabitants.", "I like green tea."]


def test_the_text_that_answers_the_query_scores_highest():
    related, answer, unrelated = rerank_scores(QUERY, TEXTS)
    assert answer > 0 > related > unrelated


def test_a_score_does_not_depend_on_the_other_texts():
    assert rerank_scores(QUERY, TEXTS).tolist() == [rerank_scores(QUERY, [text])[0] for text in TEXTS]


def test_empty_and_huge_inputs_are_scored():
    assert rerank_scores(QUERY, []).shape == (0,)
    assert np.isfinite(rerank_scores("why " * 250_000, ["", "tea " * 250_000])).all()


def test_an_embedder_and_a_reranker_cannot_stand_in_for_each_other():
    with pytest.raises(InvalidInput, match="cross-encoder"):
        rerank_scores(QUERY, TEXTS, DEFAULT_MODEL)
    with pytest.raises(Unavailable, match="classifier"):
        load_encoder(DEFAULT_RERANKER).encode(TEXTS)
