"""Cut a memory into passages short enough for an encoder to read whole."""

from tactful.text.blocks import count_tokens
from tactful.text.chunks import chunks

# One vector for more than this blurs its subjects, and attention grows with the square of the length.
_MOST_TOKENS = 154
_LABEL_CHARS = 60


def passages(text: str, *, title: str | None, speaker: str | None, window: int = 512) -> list[str]:
    """The strings to embed for one memory: at least one, and between them all of its text.

    `window` is how many tokens the model reads.
    """
    label = title or speaker
    prefix = f"{label[:_LABEL_CHARS]}: " if label else ""
    # The rest is for the label, and for an encoder that cuts words finer than the estimate does.
    limit = min(window * 2 // 3, _MOST_TOKENS)
    if len(text.encode()) <= limit or count_tokens(text) <= limit:
        return [prefix + text]
    return [prefix + passage for passage in chunks(text, limit, count_tokens)] or [prefix + text]
