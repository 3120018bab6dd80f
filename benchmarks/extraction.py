"""Prints a seeded sample of the facts extracted from evaluation sets, for labelling their precision.

python benchmarks/extraction.py EVAL_FOLDER [--seed 1] [--size 200] [--part held-out]
"""

import argparse
import json
import random
import re
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from zlib import crc32

from tactful.text.statements import Statement, find_statements

UNDATED = datetime(2024, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Turn:
    source: str
    lang: str
    speaker: str
    text: str
    at: datetime


def own_words(speaker: str | None, text: str) -> list[str]:
    """What a person said in a record. Phone records wrap it, and some are no person's at all."""
    if speaker == "agent_chat":
        return re.findall(r"^user: (.*)", text, re.MULTILINE)
    if speaker in ("sms", "note"):
        return [re.sub(r"^\w{1,4}：", "", text.rpartition(" | ")[2])]
    return [] if speaker in (None, "assistant", "push", "photo", "call", "calendar") else [text]


def turns(folder: Path) -> Iterator[Turn]:
    for path in sorted(folder.glob("*.jsonl")):
        with path.open(encoding="utf-8") as lines:
            for space in map(json.loads, lines):
                for session in space["sessions"]:
                    at = datetime.fromisoformat(session["at"]) if session["at"] else UNDATED
                    for turn in session["turns"]:
                        for text in own_words(turn["speaker"], turn["text"]):
                            yield Turn(path.stem, space["lang"], turn["speaker"], text, at)


def source_sentence(turn: Turn, fact: Statement) -> str:
    for sentence in re.split(r"(?<=[.!?])\s+|(?<=[。！？\n])", turn.text):
        if any(
            found.key == fact.key for found in find_statements(sentence, speaker=turn.speaker, at=turn.at)
        ):
            return sentence.strip()
    return turn.text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--size", type=int, default=200)
    parser.add_argument(
        "--part", choices=["all", "develop", "held-out"], default="all", help="a fixed split of the turns"
    )
    options = parser.parse_args()

    said = list({turn.text: turn for turn in turns(options.folder)}.values())
    if not said:
        parser.error(f"{options.folder} holds no conversations in .jsonl files")
    if options.part != "all":
        said = [turn for turn in said if (crc32(turn.text.encode()) % 3 == 0) == (options.part == "develop")]
    started = time.process_time()
    facts = [
        (turn, fact) for turn in said for fact in find_statements(turn.text, speaker=turn.speaker, at=turn.at)
    ]
    rate = len(said) / (time.process_time() - started)

    sample = random.Random(options.seed).sample(facts, min(options.size, len(facts)))
    for number, (turn, fact) in enumerate(sample, 1):
        print(f"{number}. [{turn.source}] {fact.text}\n    {source_sentence(turn, fact)}")
    print(f"{len(facts)} facts from {len(said)} turns, at {rate:,.0f} turns a second")
    print("In the sample:", dict(Counter(turn.lang for turn, _ in sample)))


if __name__ == "__main__":
    main()
