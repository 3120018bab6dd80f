"""The Claude Code hook on three projects in one store: what its blocks hold, and how long it takes.

python benchmarks/projects.py blocks [--studied] [--show]
python benchmarks/projects.py build FOLDER      # the studied histories, padded to 10,000 turns
python benchmarks/projects.py time FOLDER
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from measuring import ms, seconds

import tactful
from tactful.adapters.claude_code import hook, jobs
from tactful.text.blocks import count_tokens, one_line

Json = dict[str, Any]

DATA = Path(__file__).with_name("data")
_TURNS, _A_SESSION, _RUNS = 10_000, 40, 5
_DISTINCTIVE = 16


def _lines(turns: list[Json], session: str, folder: Path, start: datetime) -> Iterator[Json]:
    for nth, turn in enumerate(turns):
        said: list[tuple[str, Any]] = list(turn.items())
        if "command" in turn:
            call = {
                "type": "tool_use",
                "id": f"t{nth}",
                "name": "Bash",
                "input": {"command": turn["command"]},
            }
            result = {
                "type": "tool_result",
                "tool_use_id": f"t{nth}",
                "is_error": True,
                "content": turn["output"],
            }
            said = [("assistant", [call]), ("user", [result])]
        for role, content in said:
            yield {
                "type": role,
                "uuid": f"{session}-{nth}-{role}",
                "sessionId": session,
                "cwd": str(folder),
                "timestamp": (start + timedelta(minutes=nth)).isoformat(),
                "message": {"role": role, "content": content},
            }


def write_transcripts(root: Path, projects: list[Json]) -> None:
    """Every other session is held in a subfolder of its repository."""
    (root / "logs").mkdir(parents=True)
    for project in projects:
        (root / project["project"] / ".git").mkdir(parents=True)
        for nth, session in enumerate(project["sessions"]):
            name, start = f"{project['project']}-{nth}", datetime.now(UTC) - timedelta(session["days_ago"])
            lines = _lines(session["turns"], name, root / project["project"] / ("src" * (nth % 2)), start)
            (root / "logs" / f"{name}.jsonl").write_text("".join(json.dumps(one) + "\n" for one in lines))


def event(root: Path, project: str, prompt: str) -> bytes:
    name = hook.PROMPT if prompt else hook.START
    return json.dumps(
        {"hook_event_name": name, "session_id": "new", "cwd": str(root / project), "prompt": prompt}
    ).encode()


def _texts(project: Json) -> set[str]:
    turns = (turn for session in project["sessions"] for turn in session["turns"])
    return {turn.get("user") or turn.get("assistant") or "" for turn in turns}


def blocks(projects: list[Json], *, show: bool) -> None:
    found: defaultdict[str, list[bool]] = defaultdict(list)
    leaks, tokens = 0, []
    with tempfile.TemporaryDirectory() as name, tactful.open(":memory:", background=False) as store:
        write_transcripts(root := Path(name), projects)
        store.import_history(root / "logs", "local")
        store.dream()
        for project in projects:
            others = {text for one in projects for text in _texts(one)} - _texts(project)
            foreign = [one_line(text)[:40] for text in others if len(text.encode()) >= _DISTINCTIVE]
            for moment in project["moments"]:
                job = hook.read(event(root, project["project"], moment["prompt"])) or {}
                block = jobs.perform(store, job | {"person": "local"})["context"]
                found[moment["kind"]].append(has := moment["needs"].casefold() in block.casefold())
                leaks += any(text in block for text in foreign)
                tokens.append(count_tokens(block))
                if show:
                    print(f"\n=== {'has' if has else 'LACKS'} {moment}\n{block}")
    found["all"] = [one for some in found.values() for one in some]
    for kind, some in found.items():
        print(f"{kind}: {sum(some)} of {len(some)} blocks have the needed memory")
    print(f"{leaks} have another project's. Mean size: {sum(tokens) / len(tokens):.0f} tokens")


def build(root: Path, projects: list[Json]) -> None:
    """The padding is older sessions of the first project, made of its own turns with a ticket number each."""
    draw, said = random.Random(0), [turn for one in projects[0]["sessions"] for turn in one["turns"]]
    for nth in range(_TURNS // _A_SESSION):
        turns = [
            {role: f"{draw.choice([one[role] for one in said if role in one])} (#{draw.randrange(10**5)})"}
            for role in ("user", "assistant") * (_A_SESSION // 2)
        ]
        projects[0]["sessions"].append({"days_ago": 50 + nth, "turns": turns})
    write_transcripts(root, projects)
    with tactful.open(root / "memory.db", background=False) as store:
        store.import_history(root / "logs", "local")
        store.dream()


def timings(root: Path, project: Json) -> None:
    """Whole runs of the command, as Claude Code starts it."""
    prompts = [one["prompt"] for one in project["moments"] if one["prompt"]]
    with tempfile.TemporaryDirectory() as data:

        def fire(prompt: str, linger: int) -> None:
            command = [sys.executable, "-P", "-E", "-m", "tactful", "hook", "--linger", str(linger)]
            env = {**os.environ, "TACTFUL_DB": str(root / "memory.db"), "XDG_DATA_HOME": data}
            given = event(root, project["project"], prompt)
            assert subprocess.run(command, input=given, env=env, capture_output=True, check=True).stdout

        def alone(prompt: str) -> float:
            time.sleep(0.3)  # For the last worker to end.
            return seconds(fire, prompt, 0)

        times = {
            "session start, no worker": [alone("") for _ in range(_RUNS)],
            "prompt, no worker": [alone(one) for one in prompts[:_RUNS]],
        }
        fire("", 60)
        time.sleep(3)  # The person types.
        times["prompt after a session start"] = [seconds(fire, one, 60) for one in prompts]
        shutil.rmtree(Path(data, "tactful", "servers"))  # Without its socket, the worker ends.
    for name, some in times.items():
        print(f"{name}: median {ms(some):.0f} ms, slowest {ms(some, 100):.0f} ms, of {len(some)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["blocks", "build", "time"])
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--show", action="store_true", help="Print every block.")
    parser.add_argument("--studied", action="store_true", help="The histories that the block was tuned on.")
    given = parser.parse_args()
    name = "projects.json" if given.what == "blocks" and not given.studied else "projects_studied.json"
    projects = json.loads((DATA / name).read_bytes())
    if given.what == "blocks":
        blocks(projects, show=given.show)
    elif given.folder is None:
        parser.error("give a folder")
    elif given.what == "build":
        build(given.folder.resolve(), projects)
    else:
        timings(given.folder.resolve(), projects[0])


if __name__ == "__main__":
    main()
