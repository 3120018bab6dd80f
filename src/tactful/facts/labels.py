"""What the classifier says of a sentence. training/README.md defines each label, with examples."""

from typing import Literal, get_args

from tactful.records import Kind, Topic

Act = Literal[
    "self", "other", "remark", "recall", "advice", "recap", "general", "idle", "forget", "frame", "unframe"
]  # fmt: skip
Matter = Literal[
    "name", "age", "place", "housing", "job", "work", "study", "partner", "family", "pets", "health",
    "allergy", "diet", "money", "tastes", "style", "plans", "things", "background", "convention", "decision",
]  # fmt: skip
Flag = Literal["change", "ends", "past", "delicate", "draws"]

ACTS: tuple[Act, ...] = get_args(Act)
FLAGS: tuple[Flag, ...] = get_args(Flag)
MATTERS: dict[str, tuple[Topic, Kind]] = {
    "name": ("name", "profile"),
    "age": ("name", "profile"),
    "place": ("home", "profile"),
    "housing": ("home", "fact"),
    "job": ("work", "profile"),
    "work": ("work", "fact"),
    "study": ("study", "fact"),
    "partner": ("family", "fact"),
    "family": ("family", "fact"),
    "pets": ("pets", "fact"),
    "health": ("health", "fact"),
    "allergy": ("health", "fact"),
    "diet": ("diet", "profile"),
    "money": ("money", "fact"),
    "tastes": ("tastes", "preference"),
    "style": ("style", "preference"),
    "plans": ("plans", "intention"),
    "things": ("other", "fact"),
    "background": ("other", "fact"),
    "convention": ("work", "procedural"),
    "decision": ("work", "fact"),
}
"""A matter is finer than a topic. Each has the topic that it is listed under, and the kind of its facts."""

SINGLE = frozenset({"name", "age", "place", "job", "partner"})
"""People mostly have one of each, so a change to the matter is a change to that one."""
HARMLESS = frozenset({"name", "pets", "tastes", "style"})
"""All that `auto` reach may bring from another room."""

_OF_KEY = {
    "name": "name",
    "handle": "name",
    "age": "age",
    "location": "place",
    "timezone": "housing",
    "employer": "job",
    "occupation": "job",
    "diet": "diet",
    "allergy": "allergy",
    "likes": "tastes",
    "style": "style",
    "plan": "plans",
}


def matter_of_key(key: str) -> str | None:
    return _OF_KEY.get(key.partition(":")[0])
