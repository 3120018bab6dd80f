"""Storing a source's facts beside those that it has already, which an earlier extractor may have made."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from tactful.engine.change import Change
from tactful.facts import corrections
from tactful.facts.record import EXTRACTOR, ORIGIN, Fact
from tactful.storage import memories
from tactful.storage.rows import Row
from tactful.text.subject_words import subject_words


def store(change: Change, sources: Sequence[Row], found: Mapping[int, list[Row]]) -> tuple[int, list[Row]]:
    """Returns how many facts are new or reworded, and every row that was written."""
    held: defaultdict[int, list[Row]] = defaultdict(list)
    for row in memories.learned_from(change.tx, found):
        if row.details.get("origin") == ORIGIN and row.label.kind != "knowledge":
            held[row.details["sources"][0]].append(row)
    added, reworded, surplus, hidden = [], [], [], []
    settled: set[int] = set()
    for source in sources:
        facts, refused = _unforgotten(source, found.get(source.id, []), held[source.id])
        hidden += [(source.id, fact.text) for fact in refused]
        if refused and len(facts) + len(refused) == len(found[source.id]):
            settled.add(source.id)
        for fact in facts:
            old = [one for one in held[source.id] if _restates(fact, one)]
            held[source.id] = [one for one in held[source.id] if one not in old]
            if not old:
                added.append(fact)
            elif all(map(_is_replaceable, old)) and (fact.is_listed or not any(one.is_listed for one in old)):
                reworded.append(_in_place_of(fact, old[0]))
                surplus += old[1:]
    change.add(added)
    change.save(reworded)
    change.remove(surplus)
    count = sum(not Fact.of(row.details).tentative for row in (*added, *reworded))
    return count, [*added, *reworded, *corrections.hide(change, hidden, settled)]


def _restates(fact: Row, old: Row) -> bool:
    """The first extractor paraphrased, so its facts are known by their key or by the words of their value."""
    if fact.at != old.at and "folds" in fact.details:
        return False
    if fact.details["key"] == old.details.get("key") or fact.text == old.text:
        return True
    if "fact" in old.details:
        return fact.text in old.text or old.text in fact.text
    value = subject_words(old.details.get("key", "").partition(":")[2] or old.details.get("value", ""))
    return bool(value) and set(value) <= set(subject_words(fact.text))


def _is_replaceable(old: Row) -> bool:
    """What someone edited or shared stays as it is: a whole sentence may say more than they let out."""
    return Fact.of(old.details).extractor < EXTRACTOR and old.version == 1 and not old.label.grants


def _in_place_of(fact: Row, old: Row) -> Row:
    fact.id, fact.links, fact.uses, fact.used = old.id, old.links, old.uses, old.used
    fact.revised, fact.archived = old.revised, old.archived
    return fact


def _unforgotten(source: Row, facts: list[Row], held: Sequence[Row]) -> tuple[list[Row], list[Row]]:
    """The facts to keep, and those whose sentences were forgotten or corrected under the first extractor.

    It left only a hash of each forgotten key. Where one fits no sentence, the turn teaches nothing new.
    """
    of_others = sum(corrections.is_forgotten(source, origin) for origin in corrections.UNQUOTED)
    marks = len(source.details.get("forgotten", ())) - of_others
    refused = [one for one in facts if corrections.is_forgotten(source, one.details["key"])]
    rest = [one for one in facts if one not in refused]
    if len(refused) >= marks:
        return rest, refused
    kept = [one for one in rest if any(old.version == 1 and _restates(one, old) for old in held)]
    doubtful = [one for one in rest if one not in kept]
    return kept, refused + doubtful if len(refused) + len(doubtful) <= marks else refused
