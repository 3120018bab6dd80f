"""Any number of chat turns with their vectors, made cheaply from LoCoMo, and the stores that hold them.

A made turn is the first half of one real turn and the second half of another, and no pair repeats. Its
vector is the sum of the default encoder's vectors for the two, plus noise. So lengths, word frequencies
and clusters are a real chat's, but the vocabulary does not grow with the store. The queries are LoCoMo's
own questions with their real vectors. This is for timing only: no answer is scored.
"""

import argparse
import json
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import islice
from pathlib import Path
from shutil import copyfile
from typing import Any

import numpy as np
from embedding_cache import cached_embedder
from eval_sets import READER, ROOM, read_sets
from numpy.typing import NDArray

import tactful
from tactful.embedding.encoders import DEFAULT_MODEL
from tactful.text.passages import passages

BATCH = 5000
_END = datetime(2024, 1, 31, tzinfo=UTC)
_SPAN = timedelta(days=730)
_SESSION_TURNS = 20
_NOISE = 0.02
_SAMPLED_IDS = 500

Vectors = NDArray[np.float32]


@dataclass(frozen=True)
class Said:
    speaker: str
    text: str
    at: datetime
    vector: Vectors

    @property
    def labelled(self) -> str:
        return f"{self.speaker}: {self.text}"


class Precomputed:
    """The default encoder with its time left out. It bears that name, so any command opens its stores."""

    name = DEFAULT_MODEL

    def __init__(self, cache: Path) -> None:
        self.real = cached_embedder(cache)
        self.ready: dict[str, Vectors] = {}

    def prepare(self, texts: Sequence[str]) -> None:
        self.ready.update(zip(texts, self.real(texts), strict=True))

    def __call__(self, texts: Sequence[str]) -> Vectors:
        if missing := [text for text in texts if text not in self.ready]:
            self.prepare(missing)
        return np.stack([self.ready[text] for text in texts])


class Workload:
    def __init__(self, options: argparse.Namespace) -> None:
        self.work: Path = options.work
        (self.work / "tactful").mkdir(parents=True, exist_ok=True)
        self.spaces = read_sets(options.folder, ["locomo"])["locomo"]
        self.real_turns = [turn for space in self.spaces for one in space.sessions for turn in one.turns]
        self.speakers = list(dict.fromkeys(turn.speaker for turn in self.real_turns))
        self.queries = sorted({question.text for space in self.spaces for question in space.questions})
        random.Random(0).shuffle(self.queries)
        self.embed = Precomputed(self.work / "embeddings.db")
        self.embed.prepare(self.queries)

    @cached_property
    def _parts(self) -> tuple[list[tuple[str, str, str]], Vectors]:
        """The speaker and the two halves of each real turn that is one passage, and the turns' vectors."""
        short = [one for one in self.real_turns if len(passages(one.text, title=None, speaker=None)) == 1]
        halves = []
        for turn in short:
            words = turn.text.split()
            middle = (len(words) + 1) // 2
            halves.append((turn.speaker, " ".join(words[:middle]), " ".join(words[middle:])))
        return halves, self.embed.real([f"{turn.speaker}: {turn.text}" for turn in short])

    def turns(self, count: int, seed: int = 0) -> Iterator[Said]:
        """The same turns for the same arguments, oldest first, in sessions at least an hour apart."""
        halves, vectors = self._parts
        rng = np.random.default_rng(seed)
        partners = rng.permutation(len(halves))
        gap = max(_SPAN * _SESSION_TURNS / count, timedelta(hours=1))
        for start in range(0, count, BATCH):
            numbers = np.arange(start, min(start + BATCH, count))
            laps, firsts = np.divmod(numbers, len(halves))
            seconds = partners[(firsts + laps) % len(halves)]
            made = vectors[firsts] + vectors[seconds]
            made += _NOISE * rng.standard_normal(made.shape, np.float32)
            made /= np.linalg.norm(made, axis=1, keepdims=True)
            for number, first, second, vector in zip(numbers.tolist(), firsts, seconds, made, strict=True):
                session, place = divmod(number, _SESSION_TURNS)
                at = _END - gap * (count // _SESSION_TURNS - session) + timedelta(seconds=20 * place)
                speaker, opening, _ = halves[first]
                yield Said(speaker, f"{opening} {halves[second][2]}".strip(), at, vector)

    def open(self, location: Path | str) -> tactful.Store:
        """Without background work, so that a kept store stays as it was built."""
        return tactful.open(location, embedder=self.embed, background=False)

    def observe(self, view: tactful.View, turns: Sequence[Said]) -> Sequence[str]:
        made = {
            passage: one.vector
            for one in turns
            for passage in passages(one.text, title=None, speaker=one.speaker)
        }
        self.embed.ready.update(made)
        ids = view.observe([message(one.speaker, one.text) | {"at": one.at} for one in turns]).ids
        for passage in made:
            del self.embed.ready[passage]
        return ids

    def built(self, name: str, fill: Callable[[tactful.Store], object]) -> Path:
        """A kept store, filled first if it is not there. That is done in memory, which spares the syncs."""
        path = self.work / "tactful" / f"{name}.db"
        if not path.exists():
            start = time.perf_counter()
            with self.open(":memory:") as store:
                fill(store)
                store.backup(path)
            print(f"Built {path} in {time.perf_counter() - start:.0f} s.", file=sys.stderr)
        return path

    def room_store(self, size: int) -> Path:
        """`size` turns in one room, of their speakers and the reader."""

        def fill(store: tactful.Store) -> None:
            store.set_room(ROOM, members=[READER, *self.speakers])
            own = []
            for batch in batches(self.turns(size), BATCH):
                ids = self.observe(store.view(READER, ROOM), batch)
                own += [id for id, one in zip(ids, batch, strict=True) if one.speaker == self.speakers[0]]
            sample = random.Random(0).sample(own, min(len(own), _SAMPLED_IDS))
            self._ids_file(size).write_text(json.dumps(sample))

        return self.built(f"room-{size}", fill)

    def dreamt_store(self, size: int) -> Path:
        """The same, with what is learned from them."""
        path = self.work / "tactful" / f"dreamt-{size}.db"
        if not path.exists():
            with self.open(copyfile(self.room_store(size), path.with_suffix(".draft"))) as store:
                store.dream()
            path.with_suffix(".draft").rename(path)
        return path

    def own_ids(self, size: int) -> list[str]:
        """Some of the first speaker's turns, from all over `room_store(size)`."""
        return json.loads(self._ids_file(size).read_text())

    def _ids_file(self, size: int) -> Path:
        return self.work / "tactful" / f"room-{size}.json"


def message(speaker: str | None, text: str) -> dict[str, Any]:
    return {"role": "user", "name": speaker, "content": text}


def batches(turns: Iterator[Said], size: int) -> Iterator[list[Said]]:
    while batch := list(islice(turns, size)):
        yield batch


def arguments(doc: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=doc, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="the retrieval sets, with locomo.jsonl among them")
    parser.add_argument(
        "--work",
        type=Path,
        default=Path(tempfile.gettempdir(), "tactful-benchmarks"),
        help="where stores and embeddings are kept between runs; delete its `tactful` folder to rebuild ours",
    )
    return parser
