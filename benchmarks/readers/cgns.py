"""How the time and memory of reading one CGNS step grow with the file's steps and zones.

python -m benchmarks.readers.cgns
"""

from benchmarks.readers.tenfold import report
from tests.support import cgns


def write(folder, steps, zones):
    solutions = [cgns.solution(f"Solution{step}", step) for step in range(steps)]
    children = (cgns.zone(f"zone{number}", *solutions) for number in range(zones))
    return cgns.write(folder / "a.cgns", cgns.history(range(steps)), *children)


if __name__ == "__main__":
    report(
        {
            "steps": (lambda folder, count: write(folder, count, 1), 40),
            "zones": (lambda folder, count: write(folder, 2, count), 8),
        }
    )
