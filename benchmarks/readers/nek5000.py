"""How the time and memory of reading Nek5000 grow with its elements and its steps.

python -m benchmarks.readers.nek5000
"""

from benchmarks.readers.tenfold import report
from tests.support.nek5000 import series


def elements(folder, count):
    return series(folder, [("XUP", {"numbers": range(count, 0, -1), "shape": (5, 5, 5)})])


def steps(folder, count):
    return series(folder, [("XP", {})] + [("P", {})] * (count - 1))


if __name__ == "__main__":
    report({"elements": (elements, 1500), "steps": (steps, 100)})
