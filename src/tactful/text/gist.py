"""The form in which two wordings of one note are equal."""

import re
import unicodedata

from tactful.text.terms import HAN

# Order, negations, numbers and symbols all stay: texts that are merely similar may both be true.
_TOKEN = re.compile(rf"[{HAN}]|[^\W{HAN}]+|(?<=\d)[.,:](?=\d)|(?:(?<=\bno)|(?<=不)),|[^\w\s.,!;:'\"“”…。、]")
_FILLER = re.compile(
    r"^(?:An?|The)\s|\b(?:an?|the|really|very|just|also)\s|真的|非常|很|[啊呀啦哦]+(?=\W|$)", re.ASCII
)
_CONTRACTION = re.compile(r"(?:n't|'m|'re|'ve|'ll)\b|(?<=\w)-(?=[a-z])")
_CAPITAL_FLAG = re.compile(r"(?<!\w)-(?=[a-z]*[A-Z])")
_IN_FULL = {"n't": " not", "'m": " am", "'re": " are", "'ve": " have", "'ll": " will", "-": " "}


def gist(text: str) -> str:
    """The text without its case, punctuation, articles and intensifiers."""
    plain = _FILLER.sub("", unicodedata.normalize("NFKC", text).replace("’", "'"))
    plain = _CAPITAL_FLAG.sub("-^", plain).casefold()
    return " ".join(_TOKEN.findall(_CONTRACTION.sub(lambda found: _IN_FULL[found[0]], plain))) or text
