"""Time `context` beside `recall`, both whole with their models, on stores that have learned their facts.

python benchmarks/context_speed.py FOLDER [--sizes 1000 100000]
"""

import tempfile
from pathlib import Path
from shutil import copyfile

from eval_sets import ROOM
from measuring import interleave, ms, row, seconds, table
from workload import Workload, arguments

import tactful

_QUERIES = 130


def measure(workload: Workload, size: int, folder: Path) -> None:
    with tactful.open(
        copyfile(workload.dreamt_store(size), folder / f"{size}.db"), background=False
    ) as store:
        view, earlier = store.view(workload.speakers[0], ROOM), workload.real_turns[:2]
        before = [{"role": "user", "name": one.speaker, "content": one.text} for one in earlier]
        first = seconds(view.context, workload.queries[-1])
        calls = {
            "recall": view.recall,
            "a string": view.context,
            "a conversation": lambda query: view.context([*before, {"role": "user", "content": query}]),
        }
        times = interleave(calls, workload.queries[:_QUERIES])
        row(f"{size:,}", *map(ms, times.values()), first * 1000)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 100_000])
    options = parser.parse_args()
    workload = Workload(options)
    table("Median ms", "Turns", "`recall`", "`context`, a string", "A conversation", "The first call")
    with tempfile.TemporaryDirectory() as folder:
        for size in options.sizes:
            measure(workload, size, Path(folder))


if __name__ == "__main__":
    main()
