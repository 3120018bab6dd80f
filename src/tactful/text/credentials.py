"""Finds the values of credentials in text, and masks them and absolute file paths."""

import re
from collections.abc import Iterator

from tactful.text.cues import Phrasebook, ascii_words, fold, has_chinese

_Span = tuple[int, int]
_BOOK = Phrasebook("credentials.txt")
_LONGEST_PASSPHRASE = 24
_KEY_RUN = b"a" * 16
_KEY_CHARACTERS = bytes(97 if chr(byte).isalnum() or chr(byte) in "_-/" else 32 for byte in range(256))
_DIGITS = bytes.maketrans(b"123456789", b"0" * 9)
_LONGEST_RUN_ON = 200
_LONGEST_LABEL = 60
_LABEL = re.compile(
    r"(?:(?<![!-~])(?:[A-Za-z][a-z]*+ ){0,5}[A-Za-z_]*+|(?:[一-鿿]{0,8}(?i:wi-?fi))?[一-鿿]{1,12})[\s:=：]*$"
)
_WORD = re.compile(r"[A-Za-z0-9_./\\~!#$%^&*+?-]+")
_PLAIN_PART = re.compile(r"\$?(?:[A-Za-z]?[a-z]*(?:[A-Z][a-z]{2,})*|[A-Z]*)\*?|[a-z]{0,4}\d{1,3}[a-z]{0,2}")
_BEFORE_PORT = re.compile(r"(?i)(?:port[ =:]*|端口[是为：: ]*|(?:localhost|\.\w+):)$")
_MOST_VALUES = 50
_SHORTEST_VALUE = 4
_LONGEST_ANSWER = 160
_QUESTION_TAIL = 200


def has_credential(text: str) -> bool:
    """Whether the text holds a credential's value. Talk about credentials holds none."""
    return next(_credentials(text), None) is not None


def is_bare_value(text: str) -> bool:
    """Whether the text is little but a value that could be a credential, such as "It's 4821"."""
    return len(text) <= _LONGEST_ANSWER and _BOOK.pattern["bare_value"].fullmatch(fold(text)) is not None


def calls_for_credential(text: str) -> bool:
    """Whether the text ends by naming a credential that it does not give, as in "what's the door code?"."""
    folded = fold(text[-_QUESTION_TAIL:])
    labels = (label for name in ("label", "label_zh") for label in _BOOK.pattern[name].finditer(folded))
    return any(label.lastgroup != "vague" or label[0] == "token" for label in labels) and not has_credential(
        text
    )


def values(secret: str) -> list[str]:
    """The credentials in a text that is known to be secret, as they are written there."""
    found = [secret[start:end] for start, end in _credentials(secret)]
    if not found and is_bare_value(secret):
        found = [word for word in re.findall(r"[!-~]+", secret) if _is_unwordly(fold(word))]
    return [value for one in found if len(value := one.strip(".,;:!?\"'`")) >= _SHORTEST_VALUE]


def mask(text: str, *, paths: bool = True) -> str:
    """Replace each credential by `[secret]`, and each absolute path by `[path]` or `[path]/name`."""
    pieces: list[str] = []
    done = 0
    for start, end in sorted(_credentials(text)):
        if start >= done:
            pieces += [text[done:start], "[secret]"]
        done = max(done, end)
    text = "".join(pieces) + text[done:]
    return _BOOK.pattern["path"].sub(_masked_path, text) if paths and ("/" in text or "\\" in text) else text


def redact(text: str, *, strictly: bool = True) -> str:
    """A secret for its owner alone: without its credentials, wherever it repeats them.

    `strictly` also takes every word that could be another credential, one with no label.
    """
    if not has_credential(text):
        return "[secret]" if strictly else text
    shown = mask(text, paths=False)
    for value in sorted(values(text), key=len, reverse=True)[:_MOST_VALUES]:
        shown = re.sub(re.escape(value), "[secret]", shown, flags=re.IGNORECASE)
    return _WORD.sub(_unless_suspect, shown) if strictly else shown


def _unless_suspect(word: re.Match[str]) -> str:
    bare = word[0].rstrip(".!?")
    if bare.isdigit():
        is_port = _BEFORE_PORT.search(word.string, max(word.start() - 12, 0), word.start())
        suspect = len(bare) >= _SHORTEST_VALUE and not (is_port and len(bare) <= 5)
    else:
        suspect = len(bare) >= 6 and not all(map(_PLAIN_PART.fullmatch, re.split(r"[-_./\\~]+", bare)))
    return f"[secret]{word[0][len(bare) :]}" if suspect else word[0]


def for_prompt(text: str, *, secret: bool, alone: bool) -> str:
    """What a model is shown of a memory. With its owner `alone`, paths stay, and the words around a value."""
    if secret:
        return redact(text) if alone else label_only(text)
    return mask(text, paths=not alone)


def label_only(text: str) -> str:
    """All that is safe to show of a secret: the few plain words before its first credential, if it has one.

    The rest may repeat the value, or hold another that has no label.
    """
    start = min(_credentials(text), default=(0, 0))[0]
    words = _LABEL.search(text, max(start - _LONGEST_LABEL, 0), start)
    return f"{words[0].lstrip() if words else ''}[secret]"


def _masked_path(path: re.Match[str]) -> str:
    if path["url"]:
        return path[0]
    tail = _BOOK.pattern["after_path"].search(path[0], max(0, len(path[0]) - _LONGEST_RUN_ON))
    bare = path[0][: tail.start() if tail else None]
    *_, folder, name = "", *re.split(r"[\\/]+", bare)
    # A name directly under a home folder is an account's, however much it looks like a file's.
    harmless = (
        _BOOK.pattern["file_name"].fullmatch(name)
        and not _BOOK.pattern["telling_file_name"].search(name.lower())
        and folder.lower() not in ("home", "users")
    )
    return ("[path]/" + name if harmless else "[path]") + path[0][len(bare) :]


def _credentials(text: str) -> Iterator[_Span]:
    folded = fold(text)
    plain = folded.encode("ascii", "replace")
    if _KEY_RUN in plain.translate(_KEY_CHARACTERS) or "PRIVATE KEY" in text:
        yield from _values("shape", text)
    if "@" in text:
        yield from _values("url_password", folded)
    if b"0000" in plain.translate(_DIGITS):
        yield from _numbers(folded)
    if _has_label(folded):
        yield from _labelled("label", text, folded)
        yield from _values("phrase", folded)
    if has_chinese(folded) and _BOOK.pattern["trigger_zh"].search(folded):
        yield from _labelled("label_zh", text, folded)
        yield from _values("phrase_zh", folded)


def _has_label(folded: str) -> bool:
    """A cheap test that spares most text the patterns. Some labels hide in names, as in dbPassword."""
    if "key" in folded or "token" in folded or "secret" in folded or _BOOK.pattern["pass"].search(folded):
        return True
    return not _BOOK.words["triggers"].isdisjoint(ascii_words(folded))


def _values(section: str, text: str) -> Iterator[_Span]:
    """What each pattern of a section matches, or its group if it has one."""
    for match in _BOOK.pattern[section].finditer(text):
        start, end = match.span(match.lastindex or 0)
        if not _BOOK.pattern["placeholder"].fullmatch(text[start:end].lower()):
            yield start, end


def _numbers(folded: str) -> Iterator[_Span]:
    for match in _BOOK.pattern["number"].finditer(folded):
        digits = re.sub(r"[\s-]", "", match[0])
        resident = match.lastgroup == "resident" and _is_resident_id(digits)
        if match.lastgroup == "ssn" or resident or _is_card(digits):
            yield match.span()


def _is_card(digits: str) -> bool:
    if not _BOOK.pattern["card_issuer"].fullmatch(digits):
        return False
    doubled = (sum(divmod(int(digit) * (1 + i % 2), 10)) for i, digit in enumerate(reversed(digits)))
    return sum(doubled) % 10 == 0


def _is_resident_id(digits: str) -> bool:
    """The ISO 7064 check of a Chinese resident identity number."""
    return sum((10 if d == "x" else int(d)) << i for i, d in enumerate(reversed(digits))) % 11 == 1


def _labelled(section: str, text: str, folded: str) -> Iterator[_Span]:
    done = 0
    for label in _BOOK.pattern[section].finditer(folded):
        if label.start() < done:
            continue
        for link in _BOOK.patterns["link"]:
            linked = link.match(folded, label.end())
            value = linked and _value(label, linked, text)
            if value:
                rest = _BOOK.pattern["rest_of_value"].match(folded, value[1])
                done = rest.end() if rest else value[1]
                yield value[0], done
                break


def _value(label: re.Match[str], link: re.Match[str], text: str) -> _Span | None:
    """The value after a label, if it is what that kind of label would be followed by."""
    folded, kind, how = label.string, label.lastgroup, link.lastgroup
    if kind in ("code", "identity"):
        code = _BOOK.pattern[f"{kind}_value"].match(folded, link.end())
        return code.span(1) if code else None
    if kind == "seed":
        seed = _BOOK.pattern["seed_value"].match(folded, link.end())
        return seed.span(1) if seed and _BOOK.words["function"].isdisjoint(seed[1].split()[:2]) else None
    found = _BOOK.pattern["value"].match(folded, link.end())
    if not found:
        return None
    start, end = found.span(found.lastindex or 0)
    quoted = found.lastgroup != "bare"
    if not quoted:
        end = start + len(found[0].rstrip(".,;:)\"'`}"))
    value = folded[start:end]
    if not value or _BOOK.pattern["placeholder"].fullmatch(value):
        return None
    if not quoted and _is_no_value(folded, start, assigned=how == "assigned"):
        return None
    # An upper-case name such as BOT_TOKEN is a setting, whose value is whatever follows, but for a count.
    setting = how == "assigned" and label[0] != "key" and text[slice(*label.span())].isupper()
    setting = setting and not (value.isdigit() and len(value) < 7)
    if kind == "vague" and not setting:
        return (start, end) if _BOOK.pattern["random"].fullmatch(value) else None
    if quoted:
        return (start, end) if how != "beside" or _is_unwordly(value) else None
    if _is_unwordly(value):
        return (start, end) if how != "beside" or _BOOK.pattern["mixed"].fullmatch(value) else None
    return (
        None if how == "beside" else _plain_words(folded, start, spoken=how == "said" and kind == "password")
    )


def _is_no_value(folded: str, start: int, *, assigned: bool) -> bool:
    sections = ("description", "expression") if assigned else ("description",)
    return any(_BOOK.pattern[section].match(folded, start) for section in sections)


def _is_unwordly(value: str) -> bool:
    return not _BOOK.pattern["wordly"].fullmatch(value)


def _plain_words(folded: str, start: int, *, spoken: bool) -> _Span | None:
    """A password made of ordinary words, told apart from a remark such as "is too short"."""
    words: list[str] = []
    end = start
    while len(words) < _LONGEST_PASSPHRASE and (word := _BOOK.pattern["next_word"].match(folded, end)):
        if word[1] in _BOOK.words["function"]:
            break
        words.append(word[1])
        end = word.end()
    if not words:
        return None
    last = _BOOK.pattern["clause_end"].match(folded, end) is not None
    remarks = [w for w in words if w in _BOOK.words["remark"] or _BOOK.pattern["remark_form"].fullmatch(w)]
    if len(words) >= 4 and last and len(remarks) <= 1 and (spoken or len(words) == 4):
        return start, end
    if words[0] in remarks or (not spoken and (remarks or not last or len(words) > 3)):
        return None
    return (start, end) if spoken or not _BOOK.pattern["variable"].search(words[0]) else None
