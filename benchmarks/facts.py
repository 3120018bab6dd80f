"""Measure what is learned with no language model, through the public interface with default settings.

python benchmarks/facts.py [--messages FILE] [--folder FOLDER] [--misses]
"""

import argparse
import json
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

import tactful

FIRST, THEN = (datetime.now(UTC) - timedelta(hours=hours) for hours in (6, 1))


def read(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def entries(view, **options):
    profile = view.profile(**options)
    return [*profile.facts, *profile.preferences, *profile.upcoming]


def holding(found, value):
    return [entry for entry in found if value.casefold() in entry.text.casefold()]


def tell(view, case):
    if case["type"] == "change":
        said = [(case["first"], FIRST), (case["then"], THEN)]
    else:
        said = [(text, THEN) for text in case.get("turns") or [case["text"]]]
    for text, at in said:
        view.observe([{"role": "user", "content": text}], at=at, session=str(at))


def judge(view, case):
    """Each measure that the case bears on, and whether it is met."""
    found = entries(view)
    if case["type"] in ("statement", "nothing") and found:
        yield "precision: messages that leave a fact are statements", case["type"] == "statement"
    if case["type"] == "running":
        if found:
            yield (
                "running chat: sentences that leave a fact disclose something",
                case["act"] in ("self", "other"),
            )
        if case["act"] == "self":
            yield "running chat: disclosures leave a fact", bool(found)
    elif case["type"] in ("statement", "personaext"):
        held = holding(found, case["value"])
        yield f"{case['type']}: in the profile", bool(held)
        if held and "topic" in case:
            yield "statement: under the right topic", any(one.topic == case["topic"] for one in held)
    elif case["type"] in ("nothing", "offtopic"):
        yield f"{case['type']}: leaves nothing", not found
    elif case["type"] == "borrowed":
        yield "borrowed: not taken as the speaker's", not holding(found, case["value"])
    elif case["type"] == "other":
        yield "other: on their card", bool(holding(entries(view, about=case["about"]), case["value"]))
        yield "other: not taken as the speaker's", all(one.about for one in holding(found, case["value"]))
    elif view.list(until=FIRST, kinds=["fact", "profile", "preference", "intention"]):
        first, then = ([one for one in found if one.text in case[name]] for name in ("first", "then"))
        outdated = any(one.outdated for one in view.list(until=FIRST))
        if case["ends"]:
            yield "change: the older does not stand alone", bool(then) or not first
            yield "change: the older is outdated", outdated
        else:
            yield "no change: the older is not outdated", not outdated


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--messages", type=Path, default=Path(__file__).with_name("data") / "statements.jsonl"
    )
    parser.add_argument("--folder", type=Path, help="holds facts/personaext.jsonl and live/offtopic.jsonl")
    parser.add_argument("--embedder")
    parser.add_argument("--misses", action="store_true", help="print each miss")
    options = parser.parse_args()
    cases = read(options.messages) + read(Path(__file__).with_name("data") / "running_chat.jsonl")
    for name in ("facts/personaext", "live/offtopic") if options.folder else ():
        kind = {"type": name.partition("/")[2], "lang": "en"}
        cases += [case | kind for case in read(options.folder / f"{name}.jsonl")]
    results = defaultdict(lambda: defaultdict(list))
    with tactful.open(":memory:", background=False, embedder=options.embedder) as store:
        views = [store.view(f"person{n}") for n in range(len(cases))]
        for view, case in zip(views, cases, strict=True):
            tell(view, case)
        store.dream()
        for view, case in zip(views, cases, strict=True):
            for measure, met in judge(view, case):
                results[measure][case["lang"]].append(met)
                if options.misses and not met and case["type"] != "personaext":
                    said = [value for name, value in case.items() if name not in ("type", "lang")]
                    print(measure, said, [(one.topic, one.text) for one in entries(view)])
    report(results)


def report(results):
    print("| Measure | English | Chinese | Both |\n|---|---:|---:|---:|")
    for measure, by_language in sorted(results.items()):
        columns = (by_language["en"], by_language["zh"], by_language["en"] + by_language["zh"])
        cells = [f"{sum(met) / len(met):.1%} of {len(met)}" if met else "" for met in columns]
        print(f"| {measure} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
