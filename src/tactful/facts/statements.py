"""The sentences of a message in which its sender discloses something lasting, kept in their own words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice
from math import sqrt

from tactful.facts import plans
from tactful.facts.classifier import READ_CHARS, Classifier, Labels
from tactful.facts.labels import HARMLESS, MATTERS, matter_of_key
from tactful.text import people, voice
from tactful.text.dates import Period
from tactful.text.dates_shifts import Shift, find_shift
from tactful.text.people import Person
from tactful.text.slots import Slot, find_slot
from tactful.text.subject_words import subject_words

_MOST_SENTENCES = 60
_LONGEST_SENTENCE = 2 * READ_CHARS
_MOST_CLAUSES = 8
# How likely it must be that a sentence discloses something.
_SURE, _SURE_BESIDE_A_QUESTION, _SURE_WITH_A_SLOT = 0.65, 0.92, 0.42
_WORTH_PARSING, _MAY_BE_RULE = 0.02, 0.1
_MAY_CHANGE, _SURE_TO_END = 0.25, 0.75
_FRAME_BESIDE_TEXT = 0.25
_MAY_BE_PLAN, _MAY_SHIFT = 0.03, 0.2
_WITH_APPOINTMENTS = ("job", "work", "study", "pets")
_CLAUSE_BREAK = re.compile(r"[,;] (?:(?:and|but|so) )?| (?:and|but) |[，；]|(?<=[一-鿿]) (?=[一-鿿])")
_PHRASE_BREAK = re.compile(
    _CLAUSE_BREAK.pattern + r"|[()（）]|因为|由于|所以|因此|于是|只[好能]|"
    r"自从|为了|[以之]?[后前](?=我)|的时候|"
    r" (?:-|so|because|bc|cos|cuz|since|after|due to|despite|while|when|though|as|for|with|through|from) "
)
_ASIDE_END = re.compile(r"[,;] | [-–—] | so |[，；]")
_OWN_OPENING = re.compile(r"(?i)i(?:['’]?m|['’]ve)?\b|我")
_ORDERS = ("style", "convention")
_DEFINING = ("place", "job", "pets", "health", "allergy", "diet")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
# What holds of a relative in these matters is part of the speaker's own life.
_SHARED_MATTERS = ("partner", "family", "pets", "plans")


@dataclass(frozen=True, slots=True)
class Statement:
    text: str
    matter: str
    confidence: float
    near: tuple[str, ...] = ()
    """For a change, other matters that it may be to."""
    about: Person | None = None
    by_pronoun: bool = False
    """It tells of "he" or "she", whom an earlier sentence must have named."""
    slot: Slot | None = None
    due: Period | None = None
    change: bool = False
    ends: bool = False
    past: bool = False
    delicate: bool = False
    harmless: bool = False
    hint: float = 0
    """How likely it is to change something that anyone said."""
    tentative: bool = False
    """It may be a mere remark, and so counts only if it changes something that is known."""
    elliptical: bool = False
    """A change that names no subject of its own: "turns out I'm not"."""
    shift: Shift | None = None
    """It moves a plan, and names no new day."""


def sentences(text: str) -> list[str]:
    """Those that `statements` may ask the classifier about first."""
    spans = islice(voice.own_sentences(text), _MOST_SENTENCES)
    found = (text[start:end] for start, end in spans if 1 < end - start <= _LONGEST_SENTENCE)
    return [sentence for sentence in found if any(map(str.isalpha, sentence))]


def is_frame(sentence: str, classify: Classifier, sure: float = 0.5) -> bool:
    """Whether it says that the text beside it is borrowed: translated, pasted, drafted or played."""
    if voice.has("frame", sentence) or classify(sentence).acts["frame"] > sure:
        return True
    lead, *rest = re.split(r": |：", sentence, maxsplit=1)
    return bool(rest) and classify(f"{lead}:").acts["frame"] > 0.8


def in_earnest(text: str, classify: Classifier) -> list[str]:
    """Its sentences that are neither borrowed nor a joke."""
    said, found = sentences(text), list[str]()
    for nth, sentence in enumerate(said):
        if is_frame(sentence, classify, _FRAME_BESIDE_TEXT if len(said) > 1 else 0.5):
            introduces = ":" in sentence or "：" in sentence
            closes = nth == len(said) - 1 and text.rstrip().endswith(sentence)
            return [] if not introduces and (closes or voice.has("points_back", sentence)) else found
        if not (
            voice.is_attributed(sentence) or any(voice.has("joking", one) for one in said[nth : nth + 2])
        ):
            found.append(sentence)
    return found


def statements(text: str, at: datetime, classify: Classifier) -> list[Statement]:
    found: list[Statement] = []
    sure = _SURE_BESIDE_A_QUESTION if any(map(is_question, sentences(text))) else _SURE
    if not classify.is_tuned:  # Words alone are seldom as sure, though about as often right.
        sure -= 0.25
    for sentence in in_earnest(text, classify):
        for one in _in_sentence(sentence, at, classify, sure):
            earlier = next((other.about for other in reversed(found) if other.about), None)
            found.append(replace(one, about=earlier, by_pronoun=False) if one.by_pronoun and earlier else one)
    return list({one.text: one for one in found}.values())


def is_question(sentence: str) -> bool:
    return sentence.endswith(("?", "？")) or voice.has("asking", sentence)


def _in_sentence(sentence: str, at: datetime, classify: Classifier, sure: float) -> Iterator[Statement]:
    labels = plans.labels_of(sentence, at, classify)
    # "Two days earlier" seldom reads as telling anything.
    may_shift = labels.matters["plans"] >= (_MAY_SHIFT if labels.states >= sure else _MAY_BE_PLAN)
    if may_shift and (moved := _moved(sentence, labels, at)):
        yield replace(moved, tentative=labels.states < sure)
        return
    if not _discloses(sentence, labels, sure):
        if _may_change(sentence, labels) and (one := _statement(sentence, labels, at)).change:
            matter = one.matter if labels.matters[one.matter] >= 0.5 else "things"
            yield replace(one, matter=matter, near=tuple(MATTERS), tentative=True, slot=None)
        elif labels.states >= _WORTH_PARSING:
            yield from (_statement(one, classify(one), at) for one in _asides(sentence, classify))
        return
    clauses = _clauses(sentence, classify)
    for clause in clauses:
        one = _statement(clause, plans.labels_of(clause, at, classify), at)
        if len(clauses) > 1 and classify(clause).states < _SURE:
            one = replace(one, confidence=_confidence(sentence, labels))
        if one.matter not in _ORDERS or not voice.has("one_off", sentence):
            yield replace(one, harmless=True) if _is_harmless(one, sentence, classify) else one


def _moved(sentence: str, labels: Labels, at: datetime) -> Statement | None:
    """News that a plan was put back or brought forward."""
    if is_question(sentence) or not (shift := find_shift(sentence)):
        return None
    one, due = _statement(sentence, labels, at), plans.new_day(shift, at)
    if not shift.is_stated and (due or one.ends):
        return None
    return Statement(
        sentence,
        "plans",
        one.confidence,
        about=None if shift.is_by_someone else one.about,
        due=due,
        change=True,
        delicate=one.delicate,
        elliptical=not subject_words(shift.rest),
        shift=None if due else shift,
    )


def _discloses(sentence: str, labels: Labels, sure: float) -> bool:
    if labels.flags["change"] < 0.5 and _is_empty(sentence, labels):
        return False
    if labels.states >= sure or (sure < _SURE_BESIDE_A_QUESTION and _is_plain(sentence, labels)):
        return True
    if is_question(sentence):
        return False
    # A rule of two or three words reads like an order for now, but for its "never".
    if (
        labels.states >= _MAY_BE_RULE
        and labels.matters["convention"] >= 0.9
        and voice.has("for_good", sentence)
    ):
        return True
    slot = _slot(sentence, labels)
    return bool(slot and (labels.states >= 0.5 or not slot.key.startswith("likes:")))


def _clarity(labels: Labels) -> float:
    """How sure its topic is. A plan is no less clear for what it is about."""
    topic = MATTERS[labels.matter][0]
    of_topic = labels.share(matter for matter, (its, _) in MATTERS.items() if its == topic)
    return of_topic + labels.share(_WITH_APPOINTMENTS) * (topic == "plans")


def _is_empty(text: str, labels: Labels) -> bool:
    """As "It helps so much" is, once the sentence before it is gone."""
    if (
        labels.acts["other"] > labels.acts["self"]
        or people.is_possessive(text)
        or people.is_first_person(text)
    ):
        return _clarity(labels) < 0.35
    is_tidy = text[0].isupper() and text[-1] in ".!"  # Tidy writers seldom leave out the "I".
    return _clarity(labels) < (0.9 if is_tidy or voice.has("impersonal", text) else 0.5)


def _is_plain(text: str, labels: Labels) -> bool:
    """Where it is clear who and what a sentence is about, less is needed to believe it."""
    if labels.states < 0.45 or _clarity(labels) < 0.95 or labels.matter == "plans":
        return False
    return labels.matter in _ORDERS or people.is_first_person(text) or _opens_with_someone(text, labels)


def _asides(sentence: str, classify: Classifier) -> Iterator[str]:
    """The clause that opens a request, as in "I'm diabetic, what should I cook?"."""
    lead, *request = _ASIDE_END.split(sentence, maxsplit=1)
    if request and _OWN_OPENING.match(lead):
        labels = classify(lead)
        if _is_plain(lead, labels) and labels.matter in _DEFINING:
            yield lead


def _slot(text: str, labels: Labels) -> Slot | None:
    """An exact value settles a doubt within one topic, as between a job and the rest of working life."""
    # A value would end the one before it, so what is only supposed or may be a figure of speech has none.
    if labels.states * _clarity(labels) < _SURE_WITH_A_SLOT or voice.has("supposed", text):
        return None
    topic = MATTERS[labels.matter][0]
    likely = (one for one, chance in labels.matters.items() if chance >= 0.05 and MATTERS[one][0] == topic)
    return next(filter(None, (find_slot(text, one) for one in (labels.matter, *likely))), None)


def _may_change(sentence: str, labels: Labels) -> bool:
    told = labels.states + labels.acts["remark"] / 2
    return told >= 0.3 and labels.flags["change"] >= 0.5 and not is_question(sentence)


def _pieces(sentence: str) -> list[voice.Span]:
    breaks = [found.span() for found in islice(_CLAUSE_BREAK.finditer(sentence), _MOST_CLAUSES)]
    starts, ends = [0, *(end for _, end in breaks)], [*(start for start, _ in breaks), len(sentence)]
    return [(start, end) for start, end in zip(starts, ends, strict=True) if start < end]


def _clauses(sentence: str, classify: Classifier) -> list[str]:
    """The sentence, cut where a clause that stands alone turns to another topic or another person."""
    spans = [span for span in _pieces(sentence) if len(sentence[slice(*span)].encode()) >= 7]
    if len(spans) < 2:
        return [sentence]
    classify.prepare(sentence[start:end] for start, end in spans)
    starts, last = [0], None
    for start, end in spans:
        clause = sentence[start:end]
        labels, own = classify(clause), people.is_first_person(clause)
        if labels.states < 0.9 or labels.matters[labels.matter] < (0.6 if own else 0.85):
            continue
        if last and not own and (last[1] or people.is_third_person(clause)):
            continue  # It goes on about the same person.
        theme = (MATTERS[labels.matter][0], labels.acts["other"] > labels.acts["self"])
        if last and theme != last and labels.flags["change"] < 0.5:
            starts.append(start)
        last = theme
    ends = [max(end for _, end in _pieces(sentence) if end <= start) for start in starts[1:]]
    return [sentence[start:end] for start, end in zip(starts, [*ends, len(sentence)], strict=True)]


def _statement(text: str, labels: Labels, at: datetime) -> Statement:
    matter, flags = labels.matter, {flag for flag, chance in labels.flags.items() if chance >= 0.5}
    about, by_pronoun = _subject(text, labels)
    # "I moved to Porto in 2010" is history, whatever else it may still be.
    past = "past" in flags or any(int(year) < at.year - 1 for year in _YEAR.findall(text))
    change = labels.flags["change"] >= (0.05 if voice.has("reversal", text) else _MAY_CHANGE) and not past
    unsure = labels.matters[matter] < 0.5
    slot = None if about or by_pronoun or past else _slot(text, labels)
    if not (slot or past) and _is_appointment(text, labels, at):
        matter = "plans"
    is_final = "change" in flags and labels.flags["ends"] >= _SURE_TO_END and not voice.has("unsettled", text)
    return Statement(
        text,
        (slot and matter_of_key(slot.key)) or matter,
        _confidence(text, labels),
        near=tuple(
            one
            for one, chance in labels.matters.items()
            if change and one != matter and (unsure or chance > 0.05)
        ),
        about=about,
        by_pronoun=by_pronoun,
        slot=slot,
        due=plans.due(text, at, has_moved="change" in flags) if matter == "plans" else None,
        change=change,
        ends=change and is_final,
        past=past,
        delicate="delicate" in flags,
        elliptical=change and not subject_words(text),
    )


def _is_appointment(text: str, labels: Labels, at: datetime) -> bool:
    """ "Vet on the 12th" is over after its day, though it tells of a pet."""
    if labels.matter not in _WITH_APPOINTMENTS or labels.matters["plans"] < _MAY_BE_PLAN:
        return False
    return any((one.end - one.start).days <= 1 for one in plans.ahead(text, at))


def _confidence(text: str, labels: Labels) -> float:
    """One statement is never certain, and least so if it leaves open who or what it is about."""
    is_own = people.is_first_person(text) or people.is_possessive(text)
    is_plain = (is_own and not voice.has("impersonal", text)) or labels.matter == "style"  # It is an order.
    return round((0.9 if is_plain else 0.7) * labels.states * sqrt(labels.matters[labels.matter]), 2)


def _subject(text: str, labels: Labels) -> tuple[Person | None, bool]:
    """Whom it tells of, if not the speaker; and whether it is someone named only by a pronoun."""
    if labels.acts["other"] > labels.acts["self"] or _opens_with_someone(text, labels):
        person = people.subject(text, any_name=True)
        return person, person is None and (people.is_third_person(text) or not people.is_first_person(text))
    if labels.matter in _SHARED_MATTERS or people.is_first_person(text):
        return None, False
    return people.subject(text, any_name=False), False


def _opens_with_someone(text: str, labels: Labels) -> bool:
    """ "Ida moved to Bergen" must never end where the speaker lives, even if the classifier wavers."""
    if labels.acts["other"] < 0.1 or people.is_first_person(text):
        return False
    person = people.subject(text, any_name=True)
    return bool(person and person.name and not person.name.islower() and text.startswith(person.name))


def _is_harmless(one: Statement, sentence: str, classify: Classifier) -> bool:
    """It may be repeated in other rooms, so every part of its sentence must be plainly harmless."""
    if one.matter not in HARMLESS or one.about or one.by_pronoun or any(people.relatives(sentence)):
        return False
    whole, parts = classify(sentence), map(classify, filter(None, _PHRASE_BREAK.split(sentence)))
    return (
        classify.is_tuned
        and whole.share(HARMLESS) >= 0.85
        and whole.flags["delicate"] < 0.2
        and all(part.acts["idle"] > 0.5 or part.share(HARMLESS) >= 0.5 for part in parts)
    )
