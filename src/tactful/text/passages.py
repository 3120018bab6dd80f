"""Cut a memory into passages short enough for an encoder to read whole."""

import re

from tactful.text.chunks import chunks

# One vector for more than this blurs its subjects, and attention grows with the square of the length.
_MOST_TOKENS = 192
_LABEL_CHARS = 60
_PIECES = re.compile(r"[A-Za-z]{1,4}|\S")


def passages(text: str, *, title: str | None, speaker: str | None, window: int = 512) -> list[str]:
    """The strings to embed for one memory: at least one, and between them all of its text.

    `window` is how many tokens the model reads.
    """
    label = title or speaker
    prefix = f"{label[:_LABEL_CHARS]}: " if label else ""
    limit = min(window - window // 8, _MOST_TOKENS)  # The rest is for the label.
    if len(text.encode()) <= limit or _most_tokens(text) <= limit:
        return [prefix + text]
    return [prefix + passage for passage in chunks(text, limit, _most_tokens)] or [prefix + text]


def _most_tokens(text: str) -> int:
    """On the high side even for an encoder with a small vocabulary, which would drop what does not fit."""
    return len(_PIECES.findall(text)) + (len(text.encode()) - len(text)) // 4 + text.count("\n")
