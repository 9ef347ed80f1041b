"""The patches of all ranks, with a random sample of their faces."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vizdask._util.arrays import Array, offsets_of
from vizdask.mesh.piece import Patch
from vizdask.sources.openfoam.mesh import MeshFiles, check_points, mismatch
from vizdask.sources.openfoam.patches import read_patches
from vizdask.sources.openfoam.setup.costs import MOST_BYTES, bytes_to_sample
from vizdask.sources.openfoam.syntax.files import open_foam
from vizdask.sources.openfoam.syntax.labels import plain_list, read_faces

_MOST_ENTRIES = 400_000  # in the boundary files of all ranks, which take about 20 s
_FACES = 6000  # shared out by the patches' sizes, and as many again in equal shares
_FEWEST_FACES = 8
_MOST_CORNERS = 10_000  # of one face; more is damage
_COMPACT = "faceCompactList"

Shares = dict[int, Patch]  # of one patch, by the ranks that have faces of it


@dataclass(frozen=True)
class FaceSample:
    centres: Array
    areas: Array  # out of the fluid, and scaled to stand for all of the patch's faces
    lows: Array  # of each face's corners
    highs: Array

    @classmethod
    def join(cls, samples: Sequence["FaceSample"]) -> "FaceSample":
        return cls(*map(np.concatenate, zip(*(vars(s).values() for s in samples), strict=True)))

    @property
    def bounds(self) -> Array:
        return np.array([self.lows.min(axis=0), self.highs.max(axis=0)])

    @property
    def sizes(self) -> Array:
        return np.asarray(np.linalg.norm(self.areas, axis=1))


def read_shares(ranks: Sequence[MeshFiles]) -> dict[str, Shares] | None:
    """Of the patches that users can name and that have faces. None if there are too many."""
    shares = defaultdict[str, Shares](dict)
    for rank, files in enumerate(ranks):
        patches = read_patches(files.boundary)
        if not rank and len(patches) * len(ranks) > _MOST_ENTRIES:
            return None
        for patch in patches:
            if patch.size and patch.kind != "seam" and "processorCyclic" not in patch.groups:
                shares[patch.name][rank] = patch
    return dict(shares)


def sample_faces(ranks: Sequence[MeshFiles], shares: dict[str, Shares]) -> dict[str, FaceSample]:
    """Empty if the mesh is too large for files that cannot be read from the middle."""
    first, count = ranks[0], len(ranks)
    cost = bytes_to_sample(first.faces, count, _COMPACT) + bytes_to_sample(first.points, count)
    if cost * count > MOST_BYTES:
        return {}
    found = defaultdict[str, list[FaceSample]](list)
    for rank, chosen in _choose(shares).items():
        faces = np.concatenate([numbers for numbers, _ in chosen.values()])
        sample, start = _measure(*_corners(ranks[rank], faces)), 0
        for name, (numbers, weight) in chosen.items():
            centres, areas, lows, highs = (a[start : start + len(numbers)] for a in sample)
            found[name].append(FaceSample(centres, areas * weight, lows, highs))
            start += len(numbers)
    return {name: FaceSample.join(samples) for name, samples in found.items()}


def _choose(shares: dict[str, Shares]) -> dict[int, dict[str, tuple[Array, float]]]:
    """By rank and patch: some faces, and how many each stands for."""
    chosen = defaultdict[int, dict[str, tuple[Array, float]]](dict)
    sizes = {name: sum(patch.size for patch in own.values()) for name, own in shares.items()}
    total = sum(sizes.values())
    random = np.random.default_rng(0)  # an even stride may run along one row of a structured patch
    for name, size in sizes.items():
        count = min(size, max(_FACES // len(sizes) + _FACES * size // total, _FEWEST_FACES))
        numbers, first = np.sort(random.choice(size, count, replace=False)), 0
        for rank, patch in shares[name].items():
            low, high = numbers.searchsorted([first, first + patch.size])
            if high > low:
                chosen[rank][name] = numbers[low:high] - first + patch.start, size / count
            first += patch.size
    return chosen


def _corners(files: MeshFiles, faces: Array) -> tuple[Array, Array]:
    """The points of these faces, one face after another, and how many each has."""
    rings = _rings(files, faces)
    used, places = np.unique(np.concatenate(rings), return_inverse=True)
    with open_foam(files.points) as parser:
        listed = plain_list(parser, "vector")
        if used[0] < 0 or used[-1] >= listed.count:
            raise mismatch(files.faces.path, "a face uses a point that is not there")
        check_points(points := listed.pick(used), files)
    return points[places], np.array([len(ring) for ring in rings])


def _rings(files: MeshFiles, faces: Array) -> list[Array]:
    fault = mismatch(files.boundary.path, "a patch has faces that are not there")
    with open_foam(files.faces) as parser:
        if parser.binary and parser.header.get("class") == _COMPACT:
            starts, labels = plain_list(parser, "label"), plain_list(parser, "label")
            if faces.max() + 1 >= starts.count:
                raise fault
            spans = [starts.stretch(face, face + 2)[:, 0].tolist() for face in faces.tolist()]
            if not all(0 <= a < b <= min(labels.count, a + _MOST_CORNERS) for a, b in spans):
                raise fault
            return [labels.stretch(*span)[:, 0] for span in spans]
    offsets, points = read_faces(files.faces)
    if faces.max() + 1 >= len(offsets):
        raise fault
    return [points[offsets[face] : offsets[face + 1]] for face in faces]


def _measure(corners: Array, counts: Array) -> tuple[Array, Array, Array, Array]:
    offsets = offsets_of(counts)
    starts, following = offsets[:-1], np.arange(1, len(corners) + 1)
    following[offsets[1:] - 1] = starts
    centres = np.add.reduceat(corners, starts) / counts[:, None]
    spokes = corners - centres.repeat(counts, axis=0)
    areas = np.add.reduceat(np.cross(spokes, spokes[following]), starts) / 2
    lows, highs = np.minimum.reduceat(corners, starts), np.maximum.reduceat(corners, starts)
    return centres, areas, lows, highs
