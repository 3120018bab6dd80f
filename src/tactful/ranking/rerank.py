"""A second opinion on the best hits, from a cross-encoder that reads each together with the query."""

from collections.abc import Mapping

from tactful.embedding.reranker import rerank_scores
from tactful.ranking.query import Ranked
from tactful.storage.rows import Row
from tactful.text.passages import passages
from tactful.text.terms import has_han, terms

DEPTH = 30
# It sees no neighbours, speakers or dates, so it adds to the score and does not replace it.
_WEIGHT = 0.03


def rerank(query: str, ranked: list[Ranked], rows: Mapping[int, Row]) -> list[Ranked]:
    """`rows` has the row at each position among the first `DEPTH`. The model reads only English."""
    head, wanted = ranked[:DEPTH], set(terms(query))
    texts = [_best_passage(rows[one.position], wanted) for one in head]
    if not head or has_han(query) or 2 * sum(map(has_han, texts)) > len(texts):
        return ranked
    logits = rerank_scores(query, texts).tolist()
    # Nothing is taken away, so the hits beyond these stay below them.
    gains = [round(_WEIGHT * (logit - min(logits)), 6) for logit in logits]
    raised = [
        one._replace(
            score=round(one.score + gain, 6),
            explanation=one.explanation and one.explanation | {"rerank": gain},
        )
        for one, gain in zip(head, gains, strict=True)
    ]
    return sorted(raised, key=lambda one: -one.score) + ranked[DEPTH:]


def _best_passage(row: Row, wanted: set[int]) -> str:
    speaker = (row.details.get("display_name") or row.speaker) if row.label.kind == "turn" else None
    found = passages(row.text, title=row.details.get("title"), speaker=speaker)
    return max(found, key=lambda passage: len(wanted.intersection(terms(passage))))
