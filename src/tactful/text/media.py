"""What chat apps write in place of a picture, a sticker or a recording."""

from tactful.text.cues import Phrasebook

_BOOK = Phrasebook("media.txt")
_LONGEST = 4_000


def is_placeholder(text: str) -> bool:
    """Whether a message is only such marks, with no caption or transcript."""
    bare = text.strip().lower()
    return len(bare) < _LONGEST and _BOOK.pattern["bare"].fullmatch(bare) is not None
