""" "Never mind, forget I said that": archiving what a person takes back in chat."""

import re
from collections.abc import Sequence
from datetime import datetime
from itertools import islice

from tactful import units
from tactful.engine.change import Change
from tactful.facts.classifier import Classifier
from tactful.facts.conversation import same_speaker
from tactful.facts.statements import sentences
from tactful.storage import memories, threads
from tactful.storage.rows import Row
from tactful.text import voice, wording
from tactful.text.dates import Period, find_periods, mentions_time
from tactful.text.subject_words import subject_words

_SURE = 0.7
_MINUTE = 60 * 10**6
_JUST_SAID, _ONE_BREATH = 60 * _MINUTE, 3 * _MINUTE
_EVENING, _SMALL_HOURS = 6 * 60 * _MINUTE, 5 * 60 * _MINUTE
_LONGEST_RUN = 4
_BY_MATTER = 30
_OF_THE_EVENING = re.compile(r"(?i)\b(?:night|evening)\b|晚上?|夜里?")
_NO_DETAIL = "everything 全部 所有 那句话 说的当"
_OF_FORGETTING = (
    "forget scratch strike ignore disregard delete erase remove wipe drop remember save store record memory "
    "mind nvm said told mention part message earlier 忘掉 忘记 删掉 删除 撤回 记住 记录 记忆 别记 刚才 刚刚 "
    "之前 那条 那句 没说 算了 哈 啦 呗"
)


def request(turn: Row, classify: Classifier) -> str | None:
    """The sentence in which a turn asks to have something forgotten, unless that has been seen to."""
    if turn.label.kind != "turn" or turn.details.get("scene") == "working" or "retracted" in turn.details:
        return None
    asking = (
        one for one in sentences(turn.text) if voice.has("forget", one) and not voice.has("keep_in_mind", one)
    )
    return next((one for one in asking if classify(one).acts["forget"] >= _SURE), None)


def referred(
    turn: Row, at: datetime, sentence: str, session: Sequence[Row], home: Sequence[Row], classify: Classifier
) -> list[Row]:
    """The request, and the speaker's own turns that it names or, if it names none, what they said last.

    Where "that" cannot be told, nothing: the request stays in sight, so that it is not taken to be met.
    """
    own = [row for row in home if same_speaker(row, turn) and "retracted" not in row.details]
    named = _named(sentence)
    if named and voice.has("subject_named", sentence):
        found = _holding(own, named, len(named) / 2) or _on_its_matter(own[:_BY_MATTER], sentence, classify)
        return [turn, *found]
    if voice.has("said_then", sentence) and (period := _time_named(sentence, at)):
        found = _said_then(own, sentence, period, classify)
        return [turn, *found] if found else []
    recent = {row.id for row in session}
    found = _holding([row for row in own if row.id in recent], named, len(named)) if named else []
    if found or _is_in_this_turn(turn, sentence, classify):
        return [turn, *found]
    found = _just_said(turn, sentence, session, classify)
    return [turn, *found] if named or not all(voice.has("greeting", row.text) for row in found) else []


def _named(sentence: str) -> set[int]:
    return set(subject_words(sentence)).difference(*map(subject_words, _OF_FORGETTING.split()))


def _is_in_this_turn(turn: Row, sentence: str, classify: Classifier) -> bool:
    """What is to be forgotten comes before the request or, as in "don't save this", after it."""
    before, _, after = turn.text.partition(sentence)
    others = sentences(before) + (sentences(after) if voice.has("points_ahead", sentence) else [])
    return not all(_is_filler(one, classify) for one in others)


def _tells(turn: Row, classify: Classifier) -> bool:
    labels = classify(turn.text)
    return labels.states + labels.acts["remark"] > 0.5


def _is_filler(text: str, classify: Classifier) -> bool:
    return classify(text).acts["idle"] + classify(text).acts["forget"] >= 0.5


def _time_named(sentence: str, at: datetime) -> Period | None:
    over = (one for one in find_periods(sentence, at, prefer="past") if one.end <= at)
    return next((one for one in over if wording.is_from_now(sentence[slice(*one.span)])), None)


def _said_then(turns: Sequence[Row], sentence: str, period: Period, classify: Classifier) -> list[Row]:
    """For "forget what I said yesterday", the only thing said then; for "everything", all the turns."""
    before, after = sentence[: period.span[0]], sentence[period.span[1] :]
    rest = f"{before} {_OF_THE_EVENING.sub('', after)}"
    if _named(rest).difference(subject_words(_NO_DETAIL)) or mentions_time(rest):
        return []  # It may narrow the request, or make an exception to it.
    start, end = units.micros(period.start), units.micros(period.end)
    if _OF_THE_EVENING.search(sentence):
        start = end - _EVENING
    then = [row for row in turns if start <= row.at < end + _SMALL_HOURS]
    classify.prepare(row.text for row in then)
    said = [row for row in then if not _is_filler(row.text, classify)]
    if any(row.at >= end for row in said):
        return []  # The small hours may or may not count as the day before.
    if voice.has("everything", sentence):
        return [row for row in then if row.at < end]
    return said if len(said) == 1 else []


def _holding(turns: Sequence[Row], words: set[int], least: float) -> list[Row]:
    return [row for row in turns if len(words.intersection(subject_words(row.text))) >= least]


def _on_its_matter(turns: Sequence[Row], sentence: str, classify: Classifier) -> list[Row]:
    """For "forget the thing about my debt", the latest statement on money."""
    asked = classify(sentence)
    classify.prepare(row.text for row in turns)
    found = (row for row in turns if _tells(row, classify) and classify(row.text).matter == asked.matter)
    return list(islice(found, 1)) if asked.matters[asked.matter] > 0.4 else []


def _just_said(turn: Row, sentence: str, history: Sequence[Row], classify: Classifier) -> list[Row]:
    is_all = voice.has("everything", sentence)
    run: list[Row] = []
    for row in history:
        if not same_speaker(row, turn):
            if run and not (is_all and row.by_assistant):
                break
        elif "retracted" in row.details or len(run) == _LONGEST_RUN:
            break
        elif (run[-1].at - row.at <= _ONE_BREATH) if run else (turn.at - row.at <= _JUST_SAID):
            run.append(row)
            labels = classify(row.text)
            if not is_all and labels.acts["idle"] < 0.5 and subject_words(row.text):
                break
        else:
            break
    return run


def archive(change: Change, ids: Sequence[int]) -> int:
    """Archive turns with their replies, and withdraw what was learned from them. Their home is locked."""
    turns = [row for row in memories.fetch(change.tx, ids).values() if row.label.home in change.homes]
    rows = [row for row in (*turns, *threads.replies_to(change.tx, turns)) if "retracted" not in row.details]
    for row in rows:
        row.archived = row.details["retracted"] = True
    change.save(rows)
    change.withdraw(rows, "relabelled")
    if rows:
        change.record("update", [row.id for row in rows], "archived on request")
    return len(rows)
