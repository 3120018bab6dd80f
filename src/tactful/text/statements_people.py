"""The people that speakers say they know, and the other accounts that they say are theirs."""

import re
from collections.abc import Iterator

from tactful.text.cues import field_spans, fields, fold
from tactful.text.statements_clauses import BOOK, Clause, clauses, own_sentences
from tactful.text.statements_values import proper_name


def find_relations(text: str) -> list[tuple[str, str]]:
    """Each name as written, with "friend", "colleague", "family" or "partner"."""
    found = []
    for clause, match in _matches(text, "relation"):
        name = proper_name(clause.cut(*field_spans(match)["name"]), any_case=False)
        if name and not BOOK.pattern["no_name"].fullmatch(name.folded):
            found.append((name.text, BOOK.table["ties"][fields(match)["tie"].replace("-", "")]))
    return list(dict.fromkeys(found))


def find_handles(text: str) -> list[str]:
    """The speaker's own handles elsewhere, as written but for a leading "@"."""
    handles = (clause.cut(*field_spans(match)["handle"]).text for clause, match in _matches(text, "handle"))
    plain = BOOK.pattern["no_handle"]
    return list(
        dict.fromkeys(handle.lstrip("@") for handle in handles if not plain.fullmatch(handle.lower()))
    )


def _matches(text: str, what: str) -> Iterator[tuple[Clause, re.Match[str]]]:
    for sentence in own_sentences(text, fold(text), what):
        for clause, _ in clauses(sentence):
            # Case tells a name from other words, so these rules see the clause as written.
            cased = "".join(
                a if a.lower() == b else b for a, b in zip(clause.text, clause.folded, strict=True)
            )
            for rule in BOOK.patterns[what + ("_rules_zh" if clause.chinese else "_rules")]:
                for match in rule.finditer(cased if what == "relation" else clause.folded):
                    yield clause, match
