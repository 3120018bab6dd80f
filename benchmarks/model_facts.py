"""Judge learning with a language model, by replaying recorded replies through the product.

python benchmarks/model_facts.py [--misses]

Each scenario is a few sessions of one person. A prompt that was not recorded as it now stands is printed as a
line of data/model_replies.jsonl: fill in its `reply`, add it there, and run again.
"""

import argparse
import json
import re
import sys
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

from facts import entries, holding, read, report

import tactful

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from scripted_openai import ScriptedOpenAI

DATA = Path(__file__).with_name("data")
START, BETWEEN = datetime(2026, 3, 2, 12, tzinfo=UTC), timedelta(days=1)


def split(prompt):
    """The numbers of a prompt's facts, by their text, and what identifies the prompt."""
    facts, _, turns = prompt.rpartition("\n\nTurns:\n")
    numbered = re.findall(r"^\[(\d+)\] (.*)", facts, re.MULTILINE)
    return {text: int(number) for number, text in numbered}, (bool(facts), turns)


class Replay:
    def __init__(self):
        self.recorded = {split(one["prompt"])[1]: one for one in read(DATA / "model_replies.jsonl")}
        self.asked = self.differing = 0

    def __call__(self, request):
        system, prompt = request.texts
        if '"summary"' in system:
            return {"summary": None, "turns": []}
        facts, key = split(prompt)
        self.asked += 1
        recorded = self.recorded.get(key, {"prompt": "", "reply": {"memories": [], "changes": []}})
        if recorded["prompt"] == prompt:
            return recorded["reply"]
        # A refitted classifier may quote other sentences, which renumbers the facts.
        self.differing += 1
        print(json.dumps({"prompt": prompt, "reply": None}, ensure_ascii=False))
        now = {number: facts.get(text) for text, number in split(recorded["prompt"])[0].items()}
        changes = [
            one | {"earlier": now[one["earlier"]], "later": now.get(one["later"])}
            for one in recorded["reply"].get("changes", ())
            if now[one["earlier"]]
        ]
        return recorded["reply"] | {"changes": changes}


def judge(store, scenario):
    view = store.view(scenario["person"])
    for nth, session in enumerate(scenario["sessions"]):
        said = [
            {
                "role": "assistant" if text.startswith("bot: ") else "user",
                "content": text.removeprefix("bot: "),
            }
            for text in session
        ]
        view.observe(said, at=START + nth * BETWEEN, session=str(nth))
        store.dream()
    last = START + (len(scenario["sessions"]) - 1) * BETWEEN
    found = entries(view, as_of=last + timedelta(hours=1), about=scenario.get("about"))
    for value in scenario.get("holds", ()):
        yield "what holds is in the profile", value, bool(holding(found, value))
    for value in scenario.get("ended", ()):
        yield "what has ended is out of it", value, all(one.at >= last for one in holding(found, value))
    for value in scenario.get("never", ()):
        yield "what was never theirs is out of it", value, not holding(found, value)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--misses", action="store_true", help="print each miss")
    options = parser.parse_args()
    results = defaultdict(lambda: defaultdict(list))
    with ScriptedOpenAI(replay := Replay()) as server:
        for name, settings in (("no model", {}), ("model", {"llm_url": server.url, "llm_model": "replay"})):
            with tactful.open(":memory:", background=False, mode="pro", **settings) as store:
                for scenario in read(DATA / "model_scenarios.jsonl"):
                    for measure, value, met in judge(store, scenario):
                        results[f"{measure}: {name}"][scenario["lang"]].append(met)
                        if options.misses and not met:
                            print(name, scenario["person"], measure, value)
    report(results)
    print(f"\n{replay.differing} of {replay.asked} prompts differ from the recorded ones.")


if __name__ == "__main__":
    main()
