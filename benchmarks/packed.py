"""The peers' blocks: the best turns for a message, whole and in order of score, with date and speaker."""

from pathlib import Path
from tempfile import mkdtemp

import numpy as np
from peers import Embed, LanceDB
from prompts import Moment

_LINES = 60


class Packed:
    """Plain vector search and LanceDB's hybrid search, both with the encoder that Tactful has."""

    def __init__(self, folder: Path, embed: Embed) -> None:
        self._folder, self._embed = folder, embed
        self._said: list[str] | None = None

    def blocks(self, moment: Moment) -> dict[str, str]:
        if moment.said is not self._said:
            self._said, self._vectors = moment.said, []
            self._lance = LanceDB(Path(mkdtemp(dir=self._folder)), self._embed, _LINES)
        if new := [line.partition("] ")[2] for line in moment.said[len(self._vectors) :]]:
            vectors = self._embed(new)
            self._lance.add(len(self._vectors), new, vectors)
            if not self._vectors:
                self._lance.finish()
            self._vectors += list(vectors)
        message = moment.messages[-1]["content"]
        found = {
            "Plain vector search": np.argsort(np.array(self._vectors) @ -self._embed([message])[0])[:_LINES],
            "LanceDB hybrid": self._lance.searches["LanceDB hybrid"](message),
        }
        return {name: "\n".join(moment.said[nth] for nth in best) for name, best in found.items()}
