"""What is kept of a coding agent's failed command: enough for the same error to find its fix later."""

import re
from itertools import takewhile

from tactful.text import credentials
from tactful.text.blocks import FAILED

_ENDS_CHARS = 10_000
_LINE_CHARS = 240
_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_PLAIN_WORD = re.compile(r"[a-z./][a-z_./:-]{0,40}3?")
_BOOKKEEPING = re.compile(
    r"(?i)(?:error: )?exit code:? \d+$|process exited with|wall time|chunk id|original token count|output:$"
    r"|total output lines|traceback \(most|at \S+ ?\(|file \"|raise |make(?:\[\d+])?: \*\*\*"
    r"|npm (?:err!|error) a complete log"
)
_NAMED = re.compile(
    r"\w(?:Error|Exception)\b|\b(?:E[A-Z]{4,}|[A-Z_]*ERR_[A-Z_]+|TS\d{4})\b(?<!ERROR)"
    r"|(?i:\b(?:error|fatal|panic)(?:\[\w+]| \d+[^:]{0,12})?: *\S)"
)
# An exception with no "Error" in its name.
_RAISED = re.compile(r"^E {3}\S|\b[a-z_]\w*\.[A-Z][a-z]\w*: \S|^(?:[A-Z][a-z]+){2,}: \S")
_BESIDES = " ‖ "
_TROUBLE = re.compile(r"(?i)error|fail|fatal|denied|refused|not found|no such|cannot|unable|错误|失败")


def summary(command: str, output: str) -> str | None:
    """One line with the command's name and its error, without credentials; None if it printed nothing."""
    if len(output) > 2 * _ENDS_CHARS:
        head, tail = output[:_ENDS_CHARS].rpartition("\n")[0], output[-_ENDS_CHARS:].partition("\n")[2]
        output = f"{head}\n{tail}"
    output = _COLOURS.sub("", output)
    for value in credentials.values(command) if credentials.has_credential(command) else ():
        output = output.replace(value, "[secret]")  # The output may repeat it with no label.
    shown = credentials.redact(output, strictly=False)
    lines = [line for one in shown.splitlines() if (line := one.strip()) and not _BOOKKEEPING.match(line)]
    if not lines:
        return None
    named = list(dict.fromkeys(filter(_NAMED.search, lines)))
    # A compiler's first error is the cause, and a traceback's last.
    chosen = (
        list(dict.fromkeys(named[:1] + named[-1:])) or [*filter(_TROUBLE.search, lines)][-2:] or lines[-2:]
    )
    error = " | ".join(line[:_LINE_CHARS] for line in chosen)
    if not named and (raised := [*filter(_RAISED.search, lines)]) and raised[-1] not in chosen:
        error += _BESIDES + raised[-1][:_LINE_CHARS]
    return f"{FAILED}{_name(command)}: {error}"


def keyed_part(text: str) -> str:
    """What an import knows a turn by. Were that to change, a forgotten failure would be imported again."""
    return re.sub(f"{_BESIDES}.*", "", text) if text.startswith(FAILED) else text


def _name(command: str) -> str:
    """Its first plain words. Arguments stay out, since any of them may be a password."""
    last = re.split(r"&& ", command.strip().partition("\n")[0])
    words = next((one for one in last if not one.startswith(("cd ", "export ", "source "))), "").split()
    plain = list(takewhile(_PLAIN_WORD.fullmatch, (word for word in words if "=" not in word)))[:2]
    return f" ({' '.join(plain)})" if plain else ""
