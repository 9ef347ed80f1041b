"""What reading a field costs the file system, with nothing of the case in the page cache.

python -m benchmarks.cold CASE
"""

import os
import shutil
import sys
import time
from collections import Counter
from pathlib import Path

import psutil

from benchmarks import sides
from tests.support.campaigns import do_tasks
from vizdask.planning.plan import Options, make_plan

OUT = sides.WORK / "out"


def evict(case):
    for path in (path for path in case.rglob("*") if path.is_file()):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def measure(case, view, opened):
    shutil.rmtree(OUT, ignore_errors=True)
    command = sides.ours(case, OUT, view=view)
    plan = make_plan(Options(command[command.index("run") + 1], output=OUT))
    plan.begin()
    do_tasks(plan, [task for task in plan.tasks if task.kind.phase in ("index", "compile")])
    reads = [task for task in plan.tasks if task.kind.phase == "extract"]
    evict(case)
    opened.clear()
    before, started = psutil.Process().io_counters(), time.perf_counter()
    do_tasks(plan, reads)
    seconds = time.perf_counter() - started
    fetched = psutil.Process().io_counters().read_bytes - before.read_bytes
    files = {case / step / task.work.field for task in reads for step in task.reads}
    needed = sum(path.stat().st_size for task in reads for path in task.work.targets)
    opens = sum(count for path, count in opened.items() if path.startswith(str(case)))
    steps = len({file.parent for file in files})
    sizes = (sum(file.stat().st_size for file in files), needed, fetched)
    columns = [f"{size / steps / 1e6:.1f}" for size in sizes]
    return [*columns, f"{fetched / needed:.1f}", f"{opens / steps:.1f}", f"{seconds / steps:.3f}"]


def main(case):
    opened = Counter()
    sys.addaudithook(lambda event, given: event == "open" and opened.update([str(given[0])]))
    print("| View | Files, MB | Needed | Read | Read over needed | Files opened | Seconds |")
    print("|---|---|---|---|---|---|---|")
    for view in ("slice", "cross", "surface", "slice,side,cross,surface"):
        print(f"| {view} | {' | '.join(measure(case, view, opened))} |", flush=True)
    shutil.rmtree(OUT)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
