"""How the time and memory of reading EnSight Gold grow with its cells and its steps.

python -m benchmarks.readers.ensight
"""

from benchmarks.readers.tenfold import report
from tests.support.ensight import HEAD, as_steps, case, part, section, write
from tests.support.formats import box, scalar


def result(folder, form, shape, steps):
    points, cells, centres = box(shape)
    write(folder / "geo", form, HEAD + part(1, "box", points, section("hexa8", cells + 1)), True)
    write(folder / "p", form, as_steps([["p", "part", 1, "hexa8", scalar(centres)]] * steps))
    return case(folder, "geo", "scalar per element: 1 p p", times=tuple(range(steps)))


if __name__ == "__main__":
    report(
        {
            "cells, text": (lambda f, n: result(f, "text", (50, 20, n // 1000), 1), 20_000),
            "cells, binary": (lambda f, n: result(f, "c<", (50, 20, n // 1000), 1), 300_000),
            "steps in a file": (lambda f, n: result(f, "c<", (4, 3, 2), n), 500),
        }
    )
