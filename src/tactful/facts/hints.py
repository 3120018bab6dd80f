"""Marking the turns that may tell of a change, so that a prompt block can show them with what they change.

"Pager goes to Ben this week" discloses nothing about its speaker, and still outdates an earlier line.
"""

from dataclasses import replace

from tactful.facts.classifier import Classifier
from tactful.facts.statements import Statement, in_earnest, is_question

_FAINTEST = 0.04


def hinted(text: str, said: list[Statement], classify: Classifier) -> list[Statement]:
    """A turn's statements, with the chance of its likeliest change on one. That one may be added for it."""

    def chance(sentence: str) -> float:
        labels = classify(sentence)
        return round(labels.flags["change"] * (labels.states + labels.acts["remark"]), 2)

    told = [(chance(one), one) for one in in_earnest(text, classify) if not is_question(one)]
    hint, sentence = max(told, default=(0, ""))
    if hint < _FAINTEST:
        return said
    if any(one.text in sentence for one in said):
        return [replace(one, hint=hint) if one.text in sentence else one for one in said]
    labels = classify(sentence)
    matter = labels.matter if labels.matters[labels.matter] >= 0.5 else "things"
    return [*said, only_hint(sentence, matter, hint)]


def only_hint(sentence: str, matter: str, hint: float) -> Statement:
    """It is never listed, and bears on no fact."""
    return Statement(sentence, matter, 0, tentative=True, hint=hint)
