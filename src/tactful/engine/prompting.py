"""Choosing what goes into a prompt."""

import numpy as np

from tactful import units
from tactful.access.model import SECRET
from tactful.engine import search
from tactful.engine.reading import Reader
from tactful.engine.search import Search
from tactful.recall import context, selection
from tactful.recall.arrays import Array
from tactful.recall.segment import code
from tactful.storage.rows import PROFILE_KINDS, Row
from tactful.storage.scans import Depth

_PROFILE_ROWS = 20


def build(reader: Reader, wanted: Search, vector: Array | None, max_tokens: int, with_profile: bool) -> str:
    hits, rows = search.find(reader, wanted, vector)
    profile = _profile(reader, {row.id for row in rows}) if with_profile else []
    withheld = {
        units.show_id(row.id)
        for row in (*rows, *profile)
        if row.label.sensitivity == SECRET and row.details.get("withheld")
    }
    return context.pack(
        {"Profile": reader.memories(profile), "Relevant": hits}, wanted.text, max_tokens, withheld
    )


def _profile(reader: Reader, leave_out: set[int]) -> list[Row]:
    corpus = reader.corpus(Depth.STANDING)
    mask = selection.allowed(corpus, {"kinds": list(PROFILE_KINDS)}, corpus.claims)
    mask &= np.isin(corpus.column("owner"), [code(account) for account in reader.audience.asker])
    mask &= ~np.isin(corpus.column("id"), [*corpus.claims.successors, *leave_out])
    return reader.rows_at(corpus, selection.page(corpus, mask, "importance", _PROFILE_ROWS, None)[0])
