"""The label of a memory that stands alone, as in a tool's result."""

from tactful.folders import short_name
from tactful.records import Memory
from tactful.text import blocks


def attribution(memory: Memory) -> str:
    who = memory.speaker or "the room"
    if memory.role == "assistant" and who != "assistant":
        who = f"assistant {who}"
    elif memory.display_name and memory.display_name != who:
        who = f"{who} ({memory.display_name})"
    notes = [
        memory.at.date().isoformat(),
        who if memory.kind == "turn" else f"{memory.kind} from {who}",
        *([f"in {memory.room}"] if memory.room else []),
        *([f"project {short_name(memory.project)}"] if memory.project else []),
        *(
            [f"due {memory.due_at.date()}"]
            if memory.due_at and str(memory.due_at.date()) not in memory.text
            else []
        ),
        *(["outdated"] if memory.outdated else []),
    ]
    return f"- [{blocks.one_line(', '.join(notes)).replace('[', '(').replace(']', ')')}] "
