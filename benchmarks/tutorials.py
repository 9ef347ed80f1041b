"""Solves OpenFOAM's tutorials for a few steps, and compares our values with the solvers' samples.

python -m benchmarks.tutorials FOLDER [PART OF A TUTORIAL'S PATH]...

It needs OpenFOAM 2412's environment, m4 and MPI. Solved cases stay in the folder, and are used
again. The status is 1 if a case is not solved, is refused, or differs for no known cause.
"""

import re
import sys
from collections import Counter
from pathlib import Path

from benchmarks.tutorials_comparing import compare
from benchmarks.tutorials_list import EXPLAINED, TUTORIALS
from benchmarks.tutorials_solving import NotSolved, Tutorial, solve
from vizdask.errors import InputError


def sweep(tutorial: Tutorial, folder: Path) -> Counter[str]:
    case = folder / tutorial.name
    try:
        if not (case / "solved").exists():
            solve(tutorial, case)
            (case / "solved").touch()
        findings = compare(case, folder / "out")
    except (NotSolved, InputError) as error:
        print(f"{tutorial.path}: {error}", flush=True)
        return Counter(["not solved" if isinstance(error, NotSolved) else "refused"])
    pattern, cause = EXPLAINED.get(Path(tutorial.path).name, ("(?!)", ""))
    unexplained = [text for text in findings.differences if not re.match(pattern, text)]
    verdict = "differs" if unexplained else "explained" if findings.differences else "agrees"
    print(f"{tutorial.path}: {verdict}. {cause * (verdict == 'explained')}", flush=True)
    for text in findings.differences:
        print(f"    {text}")
    return findings.counts + Counter([verdict])


def main(folder: Path, parts: list[str]) -> bool:
    chosen = [each for each in TUTORIALS if any(part in each.path for part in parts or [""])]
    totals = sum((sweep(tutorial, folder) for tutorial in chosen), Counter[str]())
    for name, count in sorted(totals.items()):
        print(f"{count:>12,}  {name}")
    return totals["agrees"] + totals["explained"] == len(chosen)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    sys.exit(not main(Path(sys.argv[1]).absolute(), sys.argv[2:]))
