"""Turn text into the terms that keyword search matches.

Words are stemmed and stop words dropped. Chinese and Japanese have no spaces, so a run of their characters
gives each character and each adjacent pair: that finds any word, with no dictionary to load or to miss.
A word that has a plainer spelling, or other words inside it, gives those terms besides its own.
"""

import re
import unicodedata
from functools import lru_cache
from itertools import chain, pairwise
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
# Marks that most writers leave out, and that would cut a word in two: Hebrew and Arabic vowels, and hyphens
# and joiners that do not show.
_OPTIONAL_MARKS = re.compile("[\u0300-\u036f\u05b0-\u05bd\u05c1\u05c2\u0640\u064b-\u0652\u00ad\u2060]")
_PLAIN_LETTERS = str.maketrans(
    dict(zip("øłđðħı", "olddhi", strict=True), æ="ae", œ="oe", þ="th") | dict.fromkeys("أإآ", "ا")
)
_HANGUL = re.compile("[\uac00-\ud7a3]+")
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]+")  # Thai, Lao, Burmese and Khmer
# The word inside "l'école", "İzmir'de", "iphone15", "15kg", "slack에서" or the Arabic for "and the book".
_INNER_WORDS = re.compile(
    r"[^\W\d]{1,2}'([^\W\d]{3,})|([^\W\d]{3,})'\w+(?<!n't)|([a-z]{2,})(\d{1,5})|(\d{1,5})([a-z]{2,})"
    r"|([a-z0-9]+)[\uac00-\ud7a3]+|(?:[وبفك]?ال|لل)(\w{2,})"
)
_HAS_HUMP = re.compile(r"[A-Z](?:(?<=[a-z0-9].)|(?<=[A-Z].)(?=[a-z]{2}))")
# A longer run is a key or a hash.
_IDENTIFIER = re.compile(r"(?<![A-Za-z0-9])[A-Za-z0-9]{3,64}+(?![A-Za-z0-9])")
_HUMPS = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])|\d{2,}")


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
    folded = unicodedata.normalize("NFKC", text).replace("’", "'").casefold()
    return _WORD.findall(_OPTIONAL_MARKS.sub("", unicodedata.normalize("NFC", folded)))


def has_han(text: str) -> bool:
    return not text.isascii() and _HAN.search(text) is not None


def word_terms(word: str) -> tuple[int, ...]:
    """The terms of one item of `words`: none for a stop word, and not those of words inside it."""
    return _han_terms(word) if has_han(word) else _stem_terms(word)[:1]


def _all_terms(word: str) -> tuple[int, ...]:
    return _han_terms(word) if has_han(word) else _stem_terms(word)


def terms(text: str) -> list[int]:
    """The terms of a text, with repeats."""
    found = words(text)
    if _HAS_HUMP.search(text):  # DeadlockDetected, parseHTTPHeader
        identifiers = filter(_HAS_HUMP.search, _IDENTIFIER.findall(text))
        found += [part.lower() for identifier in identifiers for part in _HUMPS.findall(identifier)]
    return list(chain.from_iterable(map(_all_terms if has_han(text) else _stem_terms, found)))


@lru_cache(maxsize=1 << 16)
def _stem_terms(word: str) -> tuple[int, ...]:
    word = word.removesuffix("'s")
    if word in STOP_WORDS:
        return ()
    forms = [word]
    if (inner := _INNER_WORDS.fullmatch(word)) is not None:
        forms += [part for part in inner.groups() if part and part not in STOP_WORDS]
    if word.isascii():
        return tuple(map(_stemmed, forms))
    forms = [_LATIN_ACCENT.sub("", unicodedata.normalize("NFD", form)) for form in forms]
    forms += [_OPTIONAL_MARKS.sub("", form).translate(_PLAIN_LETTERS) for form in forms]
    # Korean joins particles to the end of a word, which may be a single syllable.
    pieces = [run[0] for run in _HANGUL.findall(word)]
    pieces += [a + b for run in _HANGUL.findall(word) + _UNSPACED.findall(word) for a, b in pairwise(run)]
    forms += [unicodedata.normalize("NFD", piece) for piece in pieces]
    return tuple(dict.fromkeys(map(_stemmed, forms)))


def _stemmed(word: str) -> int:
    # A stemmer cannot be shared between threads, and takes under a microsecond to make.
    return term(Stemmer.Stemmer("english", 0).stemWord(_BASE_FORMS.get(word, word)))


def _han_terms(run: str) -> tuple[int, ...]:
    singles = [char for char in run if char not in STOP_WORDS]
    pairs = [a + b for a, b in pairwise(run) if a not in STOP_WORDS or b not in STOP_WORDS]
    return tuple(map(term, singles + pairs))
