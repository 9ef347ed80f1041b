"""Whether two copies of a case hold the same values at a step, however each is decomposed."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from vizdask._util.arrays import Array
from vizdask.errors import InputError
from vizdask.sources.openfoam import mesh
from vizdask.sources.openfoam.fields import open_field
from vizdask.sources.openfoam.layout.layouts import Layout
from vizdask.sources.openfoam.layout.read_budget import ReadBudget, TooLargeError
from vizdask.sources.openfoam.syntax.files import File, open_foam
from vizdask.sources.openfoam.syntax.labels import plain_list
from vizdask.sources.openfoam.syntax.lists import NumberList

# Of the largest magnitude, since what is derived from rounded values is all noise near zero.
_TEXT_ROUNDING, _BINARY_ROUNDING = 1e-3, 1e-6
_CELLS_COMPARED = 64  # of one piece

FieldName = tuple[str, str]  # its region and its name


@dataclass
class Comparison:
    """Unreadable fields are left out, and so are level ones that agree, as in any two solutions."""

    differing: list[str] = field(default_factory=list)
    agreeing: list[str] = field(default_factory=list)
    too_large: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _RegionCopy:
    """One region of a layout, at one time."""

    layout: Layout
    region: str
    time: float

    @property
    def ranks(self) -> range:
        return range(self.layout.ranks or 1)

    def file(self, name: str, rank: int) -> File:
        return self.layout.field(self.region, self.layout.names[self.time], name).file(rank)

    def mesh(self, rank: int) -> mesh.MeshFiles:
        return self.layout.mesh_files(self.region, rank, self.time)


@dataclass(frozen=True)
class _Pairing:
    """Some cells of a piece, and their numbers in the whole mesh."""

    rank: int
    count: int  # of all its cells
    cells: Array
    addresses: Array


@dataclass(frozen=True)
class _Values:
    rows: Array
    is_binary: bool  # a uniform value is text even in a binary file


class _UnpairedError(Exception):
    """The addresses are those of another mesh."""


def compare(one: Layout, other: Layout, time: float, fields: Iterable[FieldName]) -> Comparison:
    one, other = sorted((one, other), key=lambda layout: -layout.ranks)
    found, budget, pairings = Comparison(), ReadBudget(), dict[str, list[_Pairing]]()
    for region, name in fields:
        finer, coarser = _RegionCopy(one, region, time), _RegionCopy(other, region, time)
        if region not in pairings:
            pairings[region] = _pair(finer, coarser, budget)
        try:
            try:
                ours, theirs = _paired(finer, coarser, name, pairings[region], budget)
            except _UnpairedError:
                pairings[region] = []
                budget.spend(c.file(name, rank) for c in (coarser, finer) for rank in c.ranks)
                ours, theirs = _sorted(finer, name, budget), _sorted(coarser, name, budget)
        except TooLargeError:
            found.too_large.append(name)
            continue
        except (InputError, OSError):  # such as one that is being written
            continue
        rounding = _BINARY_ROUNDING if ours.is_binary and theirs.is_binary else _TEXT_ROUNDING
        finite = np.where(np.isfinite(ours.rows), ours.rows, 0)
        slack = rounding * np.abs(finite).max(initial=0)
        if ours.rows.shape != theirs.rows.shape or not np.allclose(
            ours.rows, theirs.rows, 0, slack, equal_nan=True
        ):
            found.differing.append(name)
        elif not np.allclose(finite, finite[:1], 0, 10 * slack):
            found.agreeing.append(name)
    return found


def _pair(finer: _RegionCopy, whole: _RegionCopy, budget: ReadBudget) -> list[_Pairing]:
    """Of the first, middle and last piece, as `decomposePar` noted them. Empty if that is stale."""
    if whole.layout.ranks:
        return []
    pairings = []
    try:
        for rank in sorted({0, len(finer.ranks) // 2, finer.ranks[-1]}):
            owner = finer.mesh(rank).owner
            file = replace(owner, path=owner.path.with_name("cellProcAddressing"))
            if file.written() < max(owner.written(), whole.mesh(0).owner.written()):
                return []  # as after renumberMesh
            budget.spend([file], is_sample=True)
            with open_foam(file) as parser:
                labels = plain_list(parser, "label")
                cells = np.arange(0, labels.count, labels.count // _CELLS_COMPARED + 1)
                pairings.append(_Pairing(rank, labels.count, cells, labels.pick(cells)[:, 0]))
    except (InputError, OSError, TooLargeError):
        return []
    return pairings


def _paired(
    finer: _RegionCopy, whole: _RegionCopy, name: str, pairings: list[_Pairing], budget: ReadBudget
) -> tuple[_Values, _Values]:
    if not pairings:
        raise _UnpairedError
    files = [finer.file(name, pairing.rank) for pairing in pairings]
    budget.spend([whole.file(name, 0), *files], is_sample=True)
    pieces = [_sample(file, p.cells, p.count) for file, p in zip(files, pairings, strict=True)]
    addresses = np.concatenate([pairing.addresses for pairing in pairings])
    return _joined(pieces, files[0]), _sample(whole.file(name, 0), addresses)


def _sample(file: File, cells: Array, count: int | None = None) -> _Values:
    with open_field(file, 0) as opened:
        values = opened.in_cells()
        if not isinstance(values, NumberList) and len(values) == 1:  # uniform
            return _Values(values.repeat(len(cells), axis=0), False)
        found = values.count if isinstance(values, NumberList) else len(values)
        if count not in (None, found) or ((cells < 0) | (cells >= found)).any():
            raise _UnpairedError
        if isinstance(values, NumberList):
            return _Values(values.pick(cells), values.binary)
        return _Values(values[cells], False)


def _sorted(copy: _RegionCopy, name: str, budget: ReadBudget) -> _Values:
    """All values, in an order that does not depend on that of the cells."""
    pieces = []
    for rank in copy.ranks:
        with open_field(copy.file(name, rank), 0) as opened:
            values = opened.in_cells()
            if isinstance(values, NumberList) and values.repeated:
                values = values.pick(np.arange(min(values.count, 1)))
            if isinstance(values, NumberList):
                pieces.append(_Values(values.read(np.float64), values.binary))
                continue
            if len(values) == 1:
                files = copy.mesh(rank)
                budget.spend([files.owner, files.neighbour])
                values = values.repeat(mesh.count_cells(files), axis=0)
            pieces.append(_Values(values, False))
    joined = _joined(pieces, copy.file(name, 0))
    return replace(joined, rows=np.sort(joined.rows, axis=0))


def _joined(pieces: list[_Values], first: File) -> _Values:
    if len({piece.rows.shape[1] for piece in pieces}) > 1:
        raise InputError(f"{first.path}: it is another kind of field in other ranks.")
    return _Values(np.concatenate([p.rows for p in pieces]), all(p.is_binary for p in pieces))
