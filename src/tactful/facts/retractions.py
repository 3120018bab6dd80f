""" "Never mind, forget I said that": archiving what a person takes back in chat."""

from collections.abc import Sequence
from itertools import islice

from tactful.engine.change import Change
from tactful.facts.classifier import Classifier
from tactful.facts.conversation import same_speaker
from tactful.facts.statements import sentences
from tactful.storage import memories, threads
from tactful.storage.rows import Row
from tactful.text import voice
from tactful.text.subject_words import subject_words

_SURE = 0.7
_MINUTE = 60 * 10**6
_JUST_SAID, _ONE_BREATH = 60 * _MINUTE, 3 * _MINUTE
_LONGEST_RUN = 4
_BY_MATTER = 30
_OF_FORGETTING = (
    "forget scratch strike ignore disregard delete erase remove wipe drop remember save store record memory "
    "mind nvm said told mention part message earlier 忘掉 忘记 删掉 删除 撤回 记住 记录 记忆 别记 刚才 刚刚 "
    "之前 那条 那句 没说 算了"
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
    turn: Row, sentence: str, session: Sequence[Row], home: Sequence[Row], classify: Classifier
) -> list[Row]:
    """The speaker's own turns that the request names or, if it names none, what they have just said."""
    own = [row for row in home if same_speaker(row, turn) and "retracted" not in row.details]
    named = set(subject_words(sentence)).difference(*map(subject_words, _OF_FORGETTING.split()))
    if named and voice.has("subject_named", sentence):
        return _holding(own, named, len(named) / 2) or _on_its_matter(own[:_BY_MATTER], sentence, classify)
    recent = {row.id for row in session}
    found = _holding([row for row in own if row.id in recent], named, len(named)) if named else []
    return found or _just_said(turn, sentence, session, classify)


def _holding(turns: Sequence[Row], words: set[int], least: float) -> list[Row]:
    return [row for row in turns if len(words.intersection(subject_words(row.text))) >= least]


def _on_its_matter(turns: Sequence[Row], sentence: str, classify: Classifier) -> list[Row]:
    """For "forget the thing about my debt", the latest statement on money."""
    asked = classify(sentence)
    classify.prepare(row.text for row in turns)
    found = (
        row
        for row in turns
        if (one := classify(row.text)).states + one.acts["remark"] > 0.5 and one.matter == asked.matter
    )
    return list(islice(found, 1)) if asked.matters[asked.matter] > 0.4 else []


def _just_said(turn: Row, sentence: str, history: Sequence[Row], classify: Classifier) -> list[Row]:
    is_all = voice.has("everything", sentence)
    before = sentences(turn.text.partition(sentence)[0])
    if any(classify(one).acts["idle"] + classify(one).acts["forget"] < 0.5 for one in before):
        return []  # It is in this very turn.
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
