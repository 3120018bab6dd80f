"""How much a text is worth keeping."""

from tactful.inputs import Text, checked
from tactful.records import Kind, Role
from tactful.text.cues import Phrasebook, fold

OF_KIND: dict[Kind, float] = {
    "profile": 0.8,
    "fact": 0.7,
    "preference": 0.6,
    "intention": 0.6,
    "procedural": 0.7,
    "knowledge": 0.5,
    "summary": 0.5,
}
"""The importance that a learned memory starts with."""

_BOOK = Phrasebook("importance.txt")
_CUES = {"emphasis": 0.25, "stakes": 0.25, "personal": 0.1, "specific": 0.05, "question": -0.15}
_BASE, _FOR_LENGTH, _FULL_BYTES = 0.15, 0.25, 40
_ASSISTANT = 0.6
_READ_CHARS = 1_000


@checked
def importance(text: Text, *, role: Role = "user") -> float:
    """A score from 0 to 1, which depends on the text alone.

    It is 0.15, plus up to 0.25 for length, 0.25 for emphasis ("don't forget"), 0.25 for high stakes (health,
    family, work, decisions), 0.1 for the first person and 0.05 for a number or a date, less 0.15 for a
    question. An assistant's words get 0.6 of that.
    """
    return score(text, role)


def score(text: str, role: Role) -> float:
    folded = fold(text[:_READ_CHARS])
    total = _BASE + _FOR_LENGTH * min(len(folded.encode(errors="replace")) / _FULL_BYTES, 1)
    total += sum(weight for cue, weight in _CUES.items() if _BOOK.pattern[cue].search(folded))
    return round(min(max(total, 0), 1) * (_ASSISTANT if role == "assistant" else 1), 2)
