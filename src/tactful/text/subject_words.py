"""The words that say what a sentence is about, by which two statements are seen to be on one matter."""

from functools import cache, lru_cache
from itertools import pairwise

from tactful.text.terms import STOP_WORDS, has_han, term, word_lists, word_terms, words

_MOST = 12


@cache
def _vague() -> tuple[frozenset[str], frozenset[int]]:
    listed = frozenset(word for line in word_lists("subject_words.txt") for word in line) | STOP_WORDS
    return listed, frozenset(one for word in listed if word.isascii() for one in word_terms(word))


@cache
def _classes() -> dict[int, int | None]:
    lines = (
        [term(word) if has_han(word) else one for word in line for one in word_terms(word)[:1]]
        for line in word_lists("subject_classes.txt")
    )
    return dict.fromkeys(next(lines)) | {one: line[0] for line in lines for one in line}


@cache
def _members() -> dict[int | None, list[int]]:
    found: dict[int | None, list[int]] = {}
    for word, thing in _classes().items():
        found.setdefault(thing, []).append(word)
    return found


@lru_cache(maxsize=4096)
def things_named(*subject: int) -> frozenset[int]:
    """Subject words without the verbs of change, and with one term for "trip" and "flying"."""
    classes = _classes()
    return frozenset(found for one in subject if (found := classes.get(one, one)) is not None)


@lru_cache(maxsize=4096)
def words_for(things: frozenset[int]) -> frozenset[int]:
    """All the subject words that name any of these."""
    return frozenset(word for thing in things for word in _members().get(thing, [thing]))


def subject_words(text: str) -> list[int]:
    """Their terms, each once."""
    vague, vague_terms = _vague()
    found: list[int] = []
    for word in words(text):
        if has_han(word):
            import rjieba  # Its dictionary is slow to load.

            tagged = [("", ""), *rjieba.tag(word)]
            found += [
                term(one)
                for (before, _), (one, tag) in pairwise(tagged)
                # A single character is a subject only as a noun, which it also is after 的.
                if one not in vague
                and (one[1:] or tag[0] == "n" or before == "的" or term(one) in _classes())
            ]
        elif not word[0].isdigit():
            found += [one for one in word_terms(word)[:1] if one not in vague_terms]
    return list(dict.fromkeys(found))[:_MOST]
