"""What the turns before one say of how to read it: a role-play is on, or it is text that was asked for."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from tactful.facts.classifier import Classifier
from tactful.facts.statements import is_frame, sentences
from tactful.storage import threads
from tactful.storage.rows import Row
from tactful.storage.spaces import Tx
from tactful.text import voice
from tactful.text.sentences import sentences as all_sentences

_MINUTE = 60 * 10**6
_LOOK_BACK = 200
_PLAY_ENDS_AFTER = 120 * _MINUTE
_PASTED_WITHIN, _PASTED_TURNS = 15 * _MINUTE, 3
_HAS_ITS_TEXT = 120
_MOST_SWITCHES = 20
_SURE_OF_PLAY = 0.9
"""A role-play that is only imagined would stop all learning for hours."""


def histories(tx: Tx, turns: Iterable[Row]) -> dict[int, list[Row]]:
    """For each turn, those before it in its session, the latest first."""
    by_thread: defaultdict[tuple[int, str | None], list[Row]] = defaultdict(list)
    for turn in sorted(turns, key=lambda turn: -turn.stamp):
        by_thread[turn.label.home, turn.details.get("session")].append(turn)
    found = {}
    for (home, session), waiting in by_thread.items():
        while waiting:  # Turns that lie close together share one walk.
            size = _LOOK_BACK + 4 * len(waiting)
            window = list(islice(threads.before(tx, home, session, waiting[0].stamp), size))
            start = 0
            while waiting and (start + _LOOK_BACK <= size or len(window) < size):
                found[waiting.pop(0).id] = window[start : start + _LOOK_BACK]
                while waiting and start < len(window) and window[start].stamp >= waiting[0].stamp:
                    start += 1
    return found


def across_sessions(tx: Tx, turn: Row, most: int) -> list[Row]:
    """The turns among the rows that came last before this one in its home, the latest first."""
    return [row for row in threads.latest(tx, turn.label.home, turn.stamp, most) if row.label.kind == "turn"]


def same_speaker(one: Row, other: Row) -> bool:
    return one.speaker == other.speaker and not one.by_assistant and not other.by_assistant


def _is_guest(turn: Row, history: Sequence[Row]) -> bool:
    """Where several names speak in one person's own home, only the first is taken to be theirs."""
    if turn.label.room is not None or "speaker" not in turn.details:
        return False
    names = [row.speaker for row in history if "speaker" in row.details and not row.by_assistant]
    return (
        bool(names)
        and names[-1] != turn.speaker
        and not turn.details["speaker"].casefold().startswith((turn.label.owner or "").casefold())
    )


def _has_its_text(request: str) -> bool:
    return len(request) > _HAS_ITS_TEXT or re.search(r'[:："“「]\s*\S', request) is not None


class Frames:
    """Tells whether turns are borrowed text. It keeps what it has read, so make one for a batch."""

    def __init__(self, classify: Classifier) -> None:
        self._classify = classify
        self._play: dict[int, bool | None] = {}

    def is_borrowed(self, turn: Row, history: Sequence[Row]) -> bool:
        return (
            _is_guest(turn, history) or self._is_in_play(turn, history) or self._was_announced(turn, history)
        )

    def _was_announced(self, turn: Row, history: Sequence[Row]) -> bool:
        """As after "proofread my friend's bio", when that came without the text."""
        if self._play.get(turn.id) is False:
            return False
        own = (row for row in history[: 3 * _PASTED_TURNS] if same_speaker(row, turn))
        for nth, row in enumerate(islice(own, _PASTED_TURNS)):
            answered = any(one.by_assistant and one.stamp > row.stamp for one in history[: 3 * _PASTED_TURNS])
            if turn.at - row.at > _PASTED_WITHIN or (nth and answered):
                return False
            last = sentences(row.text)[-1:]
            if self._play.get(row.id) is False:
                return False
            if last and row.text.rstrip().endswith(last[0]) and self._announces(last[0]):
                return True
        return False

    def _announces(self, sentence: str) -> bool:
        return (
            not _has_its_text(sentence)
            and not self.disowns(sentence)
            and is_frame(sentence, self._classify, 0.4)
        )

    def disowns(self, sentence: str) -> bool:
        """Whether it says that the turn before was not the speaker's own word."""
        if voice.has("joking", sentence):
            return len(sentence.encode()) <= 30
        return (
            voice.has("points_back", sentence)
            and not _has_its_text(sentence)
            and is_frame(sentence, self._classify, 0.8)
        )

    def _is_in_play(self, turn: Row, history: Sequence[Row]) -> bool:
        later = turn
        for row in (turn, *history):
            if later.at - row.at > _PLAY_ENDS_AFTER:
                break
            later = row
            if row.id not in self._play:
                self._play[row.id] = next(reversed(list(self._switches(row))), None)
            if (playing := self._play[row.id]) is None or (playing and row is turn):
                continue
            if same_speaker(row, turn) or voice.has("invitation", row.text[:200]):
                return playing
        return False

    def _switches(self, row: Row) -> Iterator[bool]:
        """True for each sentence that begins a role-play, and False for each that ends one."""
        if row.by_assistant or not (voice.has("play", row.text) or voice.has("out_of_play", row.text)):
            return
        for sentence in islice(all_sentences(row.text), _MOST_SWITCHES):
            lead = re.split("[:：]", sentence)[0]
            if voice.has("out_of_play", lead) and (
                voice.has("out_of_character", lead) or self._classify(lead).acts["unframe"] > 0.4
            ):
                yield False
            elif any(map(self._begins_play, sentences(sentence))):
                yield True

    def _begins_play(self, sentence: str) -> bool:
        return voice.has("play", sentence) and is_frame(sentence, self._classify, _SURE_OF_PLAY)
