"""Nek5000's field files, for a row of curved elements."""

import numpy as np

from tests.support.formats import scalar, text, vector

LOBATTO = {
    1: [-1],
    3: [-1, 0, 1],
    4: [-1, -(0.2**0.5), 0.2**0.5, 1],
    5: [-1, -((3 / 7) ** 0.5), 0, (3 / 7) ** 0.5, 1],
}
GAUSS = {1: [-1], 2: [-(3**-0.5), 3**-0.5]}


def element(number, shape, shift=0.0, nodes=LOBATTO):
    """Its points, with x running fastest."""
    z, y, x = np.meshgrid(*((np.array(nodes[n]) + 1) / 2 for n in shape[::-1]), indexing="ij")
    return np.stack([x + number + shift, y + x * (1 - x), z], axis=-1).reshape(-1, 3)


def field_file(
    path, time, tags, numbers=(1, 2, 3), shape=(3, 3, 3), dtype="<f4", shift=0.0, piece=None
):
    """`piece` is this file's number, how many there are, and the elements in all."""
    file, files, in_all = piece or (0, 1, len(numbers))
    head = f"#std {dtype[2]} {shape[0]:2} {shape[1]:2} {shape[2]:2} {len(numbers):10} {in_all:10}"
    head += f" {time:20.13E} {7:9} {file:6} {files:6} {tags.rstrip('g'):10}"
    head += f"{1:15.7E} {'T' if 'g' in tags else 'F'}"
    elements, axes = [element(n, shape, shift) for n in numbers], 2 + (shape[2] > 1)
    values = [e.T[:axes] for e in elements] if "X" in tags else []
    values += [vector(e, time).T[:axes] for e in elements] if "U" in tags else []
    if "g" in tags:  # the pressure lies on Gauss points
        coarse = [scalar(element(n, (2, 2, 2), nodes=GAUSS) * [1, 0, 1], time) for n in numbers]
        values += [np.pad(each, (0, 56)) for each in coarse]
    offsets = [0] * ("P" in tags and "g" not in tags) + [1] * ("T" in tags) + [2, 3] * ("S" in tags)
    values += [scalar(e, time + offset) for offset in offsets for e in elements]
    path.write_bytes(
        head.encode().ljust(132)
        + np.array(6.54321, f"{dtype[0]}f4").tobytes()
        + np.array(numbers, f"{dtype[0]}i4").tobytes()
        + b"".join(np.asarray(part, dtype).tobytes() for part in values)
    )


def series(folder, steps, *lines, first=1):
    """Each step is the tags and other keys of its file. Its time is its number."""
    for number, (tags, keys) in enumerate(steps, 1):
        field_file(folder / f"row0.f{number:05}", number, tags, **keys)
    count = f"numtimesteps: {len(steps) - first + 1}"
    index = " filetemplate: row%01d.f%05d", f" firsttimestep: {first}", count, *lines
    return text(folder / "row.nek5000", *index)
