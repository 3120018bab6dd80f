"""Turn text into the terms that keyword search matches.

Words are stemmed and stop words dropped. Chinese and Japanese have no spaces, so a run of their characters
gives each character and each adjacent pair: that finds any word, with no dictionary to load or to miss.
"""

import itertools
import re
import threading
import unicodedata
from functools import lru_cache
from itertools import chain
from pathlib import Path
from zlib import crc32

import Stemmer

HAN = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002fa1f"


def word_lists(file: str) -> list[list[str]]:
    """The words on each line of a data file in this package."""
    lines = Path(__file__).with_name(file).read_text(encoding="utf-8").splitlines()
    return [line.split() for line in lines if line and not line.startswith("#")]


STOP_WORDS = frozenset(word for line in word_lists("stop_words.txt") for word in line)
_BASE_FORMS = {form: base for base, *forms in word_lists("irregular_words.txt") for form in forms}

_WORD = re.compile(rf"[{HAN}]+|[^\W_{HAN}]+(?:'[^\W_{HAN}]+)*")
_ASCII_WORD = re.compile(r"[a-z0-9]++(?:'[a-z0-9]++)*+")
_HAN = re.compile(f"[{HAN}]")
_LATIN_ACCENT = re.compile("(?<=[a-z])[\u0300-\u036f]+")
_STEMMER = Stemmer.Stemmer("english", 0)
_STEMMER_LOCK = threading.Lock()


# A term is a hash whose low bits say what it stands for. Words are even, which leaves them the most room.
FIELD = 0b111
TITLE_WORD = 0b001
MENTION = 0b011
SUBJECT = 0b111


def term(word: str) -> int:
    """The stable 32-bit hash under which a word is indexed."""
    return crc32(word.encode("utf-8", "replace")) & ~1


def in_field(found: int, field: int) -> int:
    """The same word or name, as a term of another field."""
    return found & ~FIELD | field


def words(text: str) -> list[str]:
    """The lower-case words of a text, and its unbroken runs of Chinese."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    return _WORD.findall(unicodedata.normalize("NFKC", text).replace("’", "'").casefold())


def has_han(text: str) -> bool:
    return not text.isascii() and _HAN.search(text) is not None


def word_terms(word: str) -> tuple[int, ...]:
    """The terms of one item of `words`: none for a stop word."""
    return _han_terms(word) if has_han(word) else _stem_terms(word)


def terms(text: str) -> list[int]:
    """The terms of a text, with repeats."""
    return list(chain.from_iterable(map(word_terms if has_han(text) else _stem_terms, words(text))))


@lru_cache(maxsize=1 << 16)
def _stem_terms(word: str) -> tuple[int, ...]:
    word = word.removesuffix("'s")
    if word in STOP_WORDS:
        return ()
    if not word.isascii():
        word = _LATIN_ACCENT.sub("", unicodedata.normalize("NFD", word))
    with _STEMMER_LOCK:
        return (term(_STEMMER.stemWord(_BASE_FORMS.get(word, word))),)


def _han_terms(run: str) -> tuple[int, ...]:
    singles = [char for char in run if char not in STOP_WORDS]
    pairs = [a + b for a, b in itertools.pairwise(run) if a not in STOP_WORDS or b not in STOP_WORDS]
    return tuple(map(term, singles + pairs))
