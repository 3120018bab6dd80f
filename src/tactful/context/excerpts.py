"""A memory's text as a prompt may hold it: masked, on one line and, if it is long, cut to whole sentences."""

import re
from functools import cache, cached_property

from tactful.text import blocks, credentials
from tactful.text.blocks import count_tokens
from tactful.text.sentences import sentences
from tactful.text.terms import STOP_WORDS, has_han, words

_STEM = 5
_MOST_WORDS = 40
_SEARCHED_WHOLE = 6_000
_LEAST_TOKENS = 12
_CLAUSE_END = re.compile(r"(?<=[，、,;:|])|(?<= )")


class Excerpts:
    """Cuts texts to the sentences that hold most of one message's words."""

    def __init__(self, message: str) -> None:
        self._message = message
        self.tokens = cache(count_tokens)

    @cached_property
    def _stems(self) -> list[str]:
        found: list[str] = []
        for word in words(self._message[:2000]):
            if has_han(word):
                found += [word[n : n + 2] for n in range(len(word) - 1)]
            elif word not in STOP_WORDS and len(word) > 2:
                found.append(word[:_STEM])
        return list(dict.fromkeys(found))[:_MOST_WORDS]

    def of(self, text: str, tokens: int, *, secret: bool = False, alone: bool = False) -> str:
        """At most this many tokens; "" if nothing worth reading fits. `alone` is for its owner alone."""
        masked = credentials.for_prompt(text, secret=secret, alone=alone)
        if len(masked) <= 8 * tokens and self.tokens(line := blocks.one_line(masked)) <= tokens:
            return line
        if tokens < _LEAST_TOKENS:
            return ""
        near = self._near_best(masked)
        parts = sentences(near) or [near]
        first, last = self._window(parts, self._matches(parts), tokens - 4)
        line = blocks.one_line(" ".join(parts[first:last]))
        if count_tokens(line) > tokens - 4:  # One sentence alone is too long.
            parts = _CLAUSE_END.split(line)
            start, end = self._window(parts, self._matches(parts), tokens - 4)
            line = "".join(parts[start:end]).strip()
            while (cost := count_tokens(line)) > tokens - 4:
                line = line[: min(len(line) - 1, len(line) * (tokens - 4) // cost)]
        whole = blocks.one_line(masked[:80]), blocks.one_line(masked[-80:])
        return (
            ("" if line[:20] == whole[0][:20] else "… ")
            + line
            + ("" if line[-20:] == whole[1][-20:] else " …")
        )

    def _near_best(self, text: str) -> str:
        """Of a very long text, the stretch where the message's words are thickest."""
        if len(text) <= _SEARCHED_WHOLE:
            return text
        step = _SEARCHED_WHOLE // 2
        stretches = [text[start : start + _SEARCHED_WHOLE] for start in range(0, len(text) - step, step)]
        matches = self._matches(stretches)
        best = matches.index(max(matches))
        # Its first and last sentences are cut short.
        return (
            " ".join(sentences(stretches[best])[bool(best) : -1 if best < len(stretches) - 1 else None])
            or stretches[best]
        )

    def _matches(self, parts: list[str]) -> list[float]:
        """For each part, the message's words in it. One that many parts have counts for less."""
        lowered, found = [part.lower() for part in parts], [0.0] * len(parts)
        whole = "\n".join(lowered)
        for stem in (stem for stem in self._stems if stem in whole):
            holders = [nth for nth, part in enumerate(lowered) if stem in part]
            for nth in holders:
                found[nth] += len(holders) ** -0.5
        return found

    @staticmethod
    def _window(parts: list[str], matches: list[float], tokens: int) -> tuple[int, int]:
        """From the part that matches best, as far on as fits, and then back."""
        first = matches.index(max(matches))
        last, spent = first + 1, count_tokens(parts[first])
        while last < len(parts) and (spent_then := spent + count_tokens(parts[last])) <= tokens:
            last, spent = last + 1, spent_then
        while first and (spent_then := spent + count_tokens(parts[first - 1])) <= tokens:
            first, spent = first - 1, spent_then
        return first, last
