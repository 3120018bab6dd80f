"""What the index holds of each memory, and how it is read from stored rows.

Names are `code`s, times are microseconds, and `kind` and `scope` are indices of `KINDS` and `SCOPES`.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import repeat
from operator import length_hint
from typing import Any, TypeVar, get_args

import msgspec
import numpy as np

from tactful.access.model import Label
from tactful.facts.claim_table import FILING, filings
from tactful.facts.claims import Claim
from tactful.index.arrays import Array
from tactful.index.speakers import Voice, code
from tactful.records import Kind, Scope
from tactful.storage import scans
from tactful.storage.scans import Batch
from tactful.text.analysis import TRAITS
from tactful.text.wording import ASKS, FIRST_PERSON, STANDING

__all__ = ["KINDS", "SCOPES", "code"]

KINDS: tuple[Kind, ...] = get_args(Kind)
SCOPES: tuple[Scope, ...] = get_args(Scope)
TURN, SUMMARY = KINDS.index("turn"), KINDS.index("summary")

VOLATILE = ("importance", "uses", "used", "archived")
"""Columns that upkeep changes. Any other change retires a row and appends its replacement."""

_FROM_LABEL = {
    "home": "i8",
    "owner": "i8",
    "agent": "i8",
    "project": "i8",
    "kind": "u1",
    "scope": "u1",
    "room": "i8",
    "sensitivity": "u1",
}
_FROM_DETAILS = {"session": "i8", "source": "i8", "assistant": "?", "silent": "?", "parent": "i8"}
_FOR_SEARCH = {
    "traits": TRAITS,
    "length": "f4",
    # What its length costs it in the first stage: scraps answer nothing, and long texts match much by chance.
    "handicap": "f4",
    # -1 for the assistant's words; 1 for a note or a person's words about themselves; 2 for a taste.
    "personal": "i1",
    "embedded": "?",
    "checksum": "i8",
    # Equal for turns that repeat one another, and for nothing else.
    "wording": "i8",
}
TYPES: dict[str, Any] = {
    **scans.NUMBERS,
    **_FROM_LABEL,
    **_FROM_DETAILS,
    **_FOR_SEARCH,
    "speaker": "i8",
    "details": "O",
    "filing": FILING,
    # The numbers of its label and of its voice in its segment.
    "label_number": "i4",
    "voice": "i4",
}

# Below this many values, NumPy takes longer to start than Python takes to finish.
_MANY = 200

H = TypeVar("H", bound=Hashable)


class _Head(Claim, gc=False):
    """What the index reads of a memory's `Details`."""

    session: str | None = None
    speaker: str | None = None
    role: str | None = None
    silent: bool = False
    parent: int = 0


_decode = msgspec.json.Decoder(list[_Head]).decode


def wordings(texts: Iterable[bytes]) -> Array:
    """A hash of each text, whatever its ASCII letters' case and its closing punctuation."""
    stop, bang, query = (mark.encode() for mark in "。！？")
    found = [
        hash(text.lower().rstrip(b" \n.!?~").removesuffix(stop).removesuffix(bang).removesuffix(query))
        for text in texts
    ]
    return np.fromiter(found, np.int64, len(found))


def numbered(values: Sequence[H]) -> tuple[list[H], Array]:
    """The distinct values, and the index of each value among them."""
    numbers = {value: nth for nth, value in enumerate(dict.fromkeys(values))}
    return list(numbers), np.fromiter(map(numbers.__getitem__, values), np.intp, len(values))


def _numbered_array(values: Array) -> tuple[list[int], Array]:
    if len(values) < _MANY:
        return numbered(values.tolist())
    found, which = np.unique(values, return_inverse=True)
    return found.tolist(), which


def read(batch: Batch, labels: Mapping[int, Label]) -> tuple[dict[str, Array], list[Label], list[Voice]]:
    """A batch's columns, with the labels and the voices that `label_number` and `voice` count from 0."""
    count = len(batch["id"])
    columns = {name: batch[name] for name in scans.NUMBERS}
    ids, by_label = _numbered_array(batch["label"])
    blobs, by_details = numbered(batch["details"])
    used, heads = [labels[id] for id in ids], _decode(b"[%b]" % b",".join(blobs))
    columns |= _spread(_FROM_LABEL, map(_from_label, used), by_label)
    columns |= {
        name: np.array(values, _FROM_DETAILS[name])[by_details]
        for name, values in _from_details(heads).items()
    }
    named, by_name = numbered([(one.speaker, one.display_name) for one in heads])
    pairs, by_pair = _numbered_array(by_name[by_details] * len(used) + by_label)
    voices = [_voice(named[pair // len(used)], used[pair % len(used)]) for pair in pairs]
    columns["speaker"] = np.array([code(speaker) for speaker, _ in voices], np.int64)[by_pair]
    columns |= {"label_number": by_label, "voice": by_pair, "details": np.array(blobs, object)[by_details]}
    columns["filing"] = np.zeros(count, FILING)
    if len(keyed := np.array([bool(one.key) for one in heads])[by_details].nonzero()[0]):
        columns["filing"][keyed] = filings(
            [heads[nth] for nth in by_details[keyed].tolist()],
            [used[nth] for nth in by_label[keyed].tolist()],
        )
    return columns, used, voices


def _spread(types: Mapping[str, str], records: Iterable[tuple[int, ...]], which: Array) -> dict[str, Array]:
    table = np.array(list(records), np.int64).T
    return {name: values.astype(types[name])[which] for name, values in zip(types, table, strict=True)}


def _from_label(label: Label) -> tuple[int, ...]:
    return (
        label.home,
        code(label.owner),
        code(label.agent),
        code(label.project),
        KINDS.index(label.kind),
        SCOPES.index(label.scope),
        code(label.room),
        label.sensitivity,
    )


def _from_details(heads: list[_Head]) -> dict[str, list[Any]]:
    return {
        "session": [code(one.session) for one in heads],
        "source": [one.sources[0] if one.sources else 0 for one in heads],
        "assistant": [one.role == "assistant" for one in heads],
        "silent": [one.silent for one in heads],
        "parent": [one.parent for one in heads],
    }


def _voice(stored: Voice, label: Label) -> Voice:
    return stored[0] or label.owner, stored[1]


def checksums(batch: Batch) -> Array:
    """They differ once a row has been analysed again, or has gained vectors. The low half is 0 with none."""
    found: Array = np.fromiter(map(hash, batch["analysis"]), np.int64) << 32
    found += np.fromiter(map(length_hint, batch["vector"], repeat(-1)), np.int64) + 1
    return found


def read_for_search(batch: Batch, columns: Mapping[str, Array]) -> tuple[dict[str, Array], Array, Array]:
    """The further columns that a search needs, the rows' terms end to end, and how many each row has."""
    analyses: Sequence[bytes] = batch["analysis"]
    cells, head = np.frombuffer(b"".join(analyses), "<u4"), TRAITS.itemsize // 4
    sizes = np.fromiter(map(len, analyses), np.intp, len(analyses)) // 4
    heads = ((sizes.cumsum() - sizes)[:, None] + np.arange(head)).ravel()
    traits, turns = cells[heads].view(TRAITS), columns["kind"] == TURN
    flags = traits["flags"]
    personal = ((flags & FIRST_PERSON > 0) | ~turns).astype(np.int8) + (flags & STANDING > 0)
    said, sums = wordings(batch["text"]), checksums(batch)
    # Whoever asks it, a question is the same. But two people who say "I'm vegan" say two things.
    said ^= columns["speaker"] * (flags & (ASKS | FIRST_PERSON) != ASKS) + columns["assistant"]
    lengths, is_term = traits["length"].astype(np.float32), np.ones(len(cells), bool)
    is_term[heads] = False
    found = {
        "traits": traits,
        "length": lengths,
        "handicap": 7 / (2 + lengths) + 0.6 * np.log1p(lengths),
        "personal": np.where(columns["assistant"], np.int8(-1), personal),
        "embedded": sums.astype(np.uint32) > 0,
        "checksum": sums,
        "wording": np.where(turns, said, columns["id"]),
    }
    return found, cells[is_term], sizes - head
