"""How the time and memory of reading PLOT3D grow with its points and its blocks.

python -m benchmarks.readers.plot3d
"""

from benchmarks.readers.tenfold import report
from tests.support.plot3d import Variant


def written_as(real, shapes_of):
    def write(folder, count):
        variant = Variant(real, shapes=shapes_of(count))
        variant.solution(folder / "a.q")
        return variant.grid(folder / "a.xyz")

    return write


def one_block(count):
    return ((20, 25, count // 500),)


if __name__ == "__main__":
    report(
        {
            "points, binary": (written_as("f8", one_block), 200_000),
            "points, text": (written_as("text", one_block), 10_000),
            "blocks": (written_as("f4", lambda count: ((4, 4, 4),) * count), 200),
        }
    )
