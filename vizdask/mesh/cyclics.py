"""Cyclic patches: how each half maps to the other, and where a point lies again beyond them.

The halves' faces are listed in one order, and two such faces start at the same corner and run in
opposite senses. That pairs their points, which a mesher may have placed only roughly alike.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from vizdask._util.arrayfile import ArrayWriter
from vizdask._util.arrays import Array, offsets_of
from vizdask.mesh.piece import Crossing, Crossings, Cyclic, Mesh, motion_of
from vizdask.mesh.seams import SharedPoints, weld
from vizdask.mesh.topology import rings
from vizdask.mesh.transforms import IDENTITY, Transform

_MOST_CORNERS = 2**20  # of a face
_FACES_SAMPLED = 4
_ROUGHNESS = 1e-4  # of a patch's size: a turn that moves its points less is rounding
_MOST_MISFIT = 0.05  # of a face's size


class Half(NamedTuple):
    """One piece's faces of a cyclic patch."""

    piece: int
    region: str
    cyclic: Cyclic
    samples: dict[int, list[float]]  # the positions of a few corners, by their keys

    @property
    def name(self) -> tuple[object, ...]:
        return self.region, self.cyclic.half, self.cyclic.rank, self.cyclic.far_rank

    @property
    def far_name(self) -> tuple[object, ...]:
        return self.region, self.cyclic.far_half, self.cyclic.far_rank, self.cyclic.rank


class Points(NamedTuple):
    rows: Array  # the caller's number for each
    positions: Array
    sides: Array

    @classmethod
    def joined(cls, parts: Iterable["Points"]) -> "Points":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def some(self, places: Array) -> "Points":
        return Points(*(array[places] for array in self))


class Twins(NamedTuple):
    """The points of a half, and the same on the other."""

    crossing: Crossing
    near: SharedPoints  # its rows are the places in `far`
    far: Points


def save_halves(file: ArrayWriter, prefix: str, mesh: Mesh, border: Array) -> list[Any]:
    """Stores their cells, each corner's row in the border, and a key that its twin has too."""
    entries, patches = [], {patch.name: patch for patch in mesh.patches}
    in_file = {patch.name: patch for patch in (mesh.numbering or mesh).patches}
    for cyclic in (cyclic for cyclic in mesh.cyclics if patches[cyclic.patch].size):
        faces, whole = mesh.faces_of([patches[cyclic.patch]]), in_file[cyclic.patch]
        edges, hubs = rings(mesh, faces)
        sizes, numbers = np.bincount(hubs), mesh.file_faces(faces)[hubs] - whole.start
        turns = np.arange(len(hubs)) - offsets_of(sizes)[hubs]
        turns = -turns % sizes[hubs] if cyclic.half > cyclic.far_half else turns
        keys = numbers * _MOST_CORNERS + turns
        file.add(f"{prefix}/{cyclic.patch}/keys", keys)
        file.add(f"{prefix}/{cyclic.patch}/rows", border.searchsorted(edges[:, 0]))
        first_cell = mesh.numbering.first_cell if mesh.numbering else 0
        file.add(f"{prefix}/{cyclic.patch}/cells", mesh.owner[faces] + first_cell)
        chosen = np.isin(numbers, np.linspace(0, whole.size - 1, _FACES_SAMPLED).astype(int))
        entries.append([cyclic, keys[chosen].tolist(), mesh.points[edges[chosen, 0]].tolist()])
    return entries


def load_halves(piece: int, region: str, entries: Sequence[Any]) -> list[Half]:
    return [
        Half(piece, region, Cyclic(*cyclic), dict(zip(keys, positions, strict=True)))
        for cyclic, keys, positions in entries
    ]


def find_crossings(halves: Sequence[Half]) -> tuple[dict[tuple[str, str], Crossing], list[str]]:
    """By region and half; and the patches whose faces do not match."""
    samples, pairs = defaultdict[object, dict[int, list[float]]](dict), defaultdict(list)
    for half in halves:
        samples[half.name] |= half.samples
        pairs[half.region, half.cyclic.half, half.cyclic.far_half].append(half)
    crossings, unmatched = {}, []
    for (region, near, far), own in pairs.items():
        if near > far:
            continue
        ends = {half.name: (samples[half.name], samples[half.far_name]) for half in own}.values()
        if any(here.keys() != there.keys() for here, there in ends) or not (motion := _fit(ends)):
            unmatched.append(near)
        else:
            piece = next((h.piece for h in own if h.cyclic.patch == near), None)
            crossings[region, near] = Crossing(near, far, piece, motion)
            crossings[region, far] = Crossing(far, near, piece, motion.inverse())
    return crossings, unmatched


def _fit(ends: Iterable[tuple[dict[int, Any], dict[int, Any]]]) -> Transform | None:
    """The shift or turn that best takes the far corners to the near ones. Files may not give it."""
    corners = [(key, one[key], other[key]) for one, other in ends for key in sorted(one)]
    keys, near, far = map(np.array, zip(*corners, strict=True))
    edges = np.linalg.norm(np.diff(near, axis=0)[np.diff(keys) == 1], axis=1)
    here, there = near - near.mean(axis=0), far - far.mean(axis=0)
    left, _, right = np.linalg.svd(here.T @ there)
    turn = left * [1, 1, np.sign(np.linalg.det(left @ right))] @ right
    misfit = np.abs(here - there @ turn.T).max()
    if misfit > _MOST_MISFIT * edges.max():
        return None
    if np.abs(here - there).max() > max(2 * misfit, _ROUGHNESS * np.abs(here).max()):
        return Transform.of(turn, near.mean(axis=0) - turn @ far.mean(axis=0))
    shift = (near - far).mean(axis=0)
    is_apart = np.abs(shift).max() > max(2 * misfit, _ROUGHNESS * edges.min())
    return Transform.of(np.eye(3), shift) if is_apart else IDENTITY


def images_of(
    points: Points, twins_near: Callable[[Array], Iterable[Twins]]
) -> dict[Crossings, Points]:
    """Where these lie again beyond one cyclic pair or several, of which each is crossed once."""
    found: dict[Crossings, Points] = {}
    latest: dict[Crossings, Points] = {(): points}
    while latest:
        reached = defaultdict[Crossings, list[Points]](list)
        for crossings, here in latest.items():
            for crossing, near, far in twins_near(here.positions):
                if all(crossing.near not in (each.near, each.far) for each in crossings):
                    places = near.rows_at(here.positions, here.sides)
                    if (is_on := places >= 0).any():
                        there = far.some(places[is_on])._replace(rows=here.rows[is_on])
                        reached[tuple(sorted((*crossings, crossing)))].append(there)
        latest = {}
        for crossings, parts in sorted(reached.items()):
            joined = Points.joined(parts)
            latest[crossings] = joined.some(np.unique(joined.rows, return_index=True)[1])
        found |= latest
    return found


def distinct_images(
    points: Points, images: dict[Crossings, Points], quantum: float
) -> dict[Crossings, Points]:
    """The points themselves, and each image once, although two pairs may lead to the same."""
    parts = {(): points} | images
    turns = [motion_of(crossings).matrix.round(3).ravel() + 0.0 for crossings in parts]
    kinds = np.unique(turns, axis=0, return_inverse=True)[1].ravel()
    rows, positions, sides = Points.joined(parts.values())
    sizes = np.array([len(part.rows) for part in parts.values()])
    groups = np.unique(sides, return_inverse=True)[1] * (rows.max() + np.int64(1)) + rows
    groups = groups * len(parts) + kinds.repeat(sizes)
    remaining, starts = weld(positions, np.arange(len(rows)), quantum, groups)[0], offsets_of(sizes)
    kept = np.split(remaining, remaining.searchsorted(starts[1:-1]))
    return {
        crossings: part.some(own - start)
        for (crossings, part), own, start in zip(parts.items(), kept, starts, strict=False)
        if len(own)
    }
