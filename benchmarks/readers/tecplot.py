"""How the time and memory of reading Tecplot grow with its cells and its steps.

python -m benchmarks.readers.tecplot
"""

from benchmarks.readers.tenfold import report
from tests.support.tecplot import as_binary, as_text, zone


def cells(write, kind):
    return lambda folder, n: write(folder / "a.plt", [zone(kind, 0.0, (50, 20, n // 1000))])


def steps(write):
    return lambda folder, n: write(folder / "a.plt", [zone("brick", 1.0 * t) for t in range(n)])


if __name__ == "__main__":
    report(
        {
            "bricks, text": (cells(as_text, "brick"), 30_000),
            "bricks, binary": (cells(as_binary, "brick"), 300_000),
            "polyhedra, binary": (cells(as_binary, "polyhedron"), 10_000),
            "steps, text": (steps(as_text), 200),
            "steps, binary": (steps(as_binary), 200),
        }
    )
