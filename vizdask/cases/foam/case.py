"""An OpenFOAM case folder, reconstructed or decomposed."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vizdask.arrays import Array
from vizdask.cases.foam import fields, mesh
from vizdask.cases.foam.parser import existing
from vizdask.cases.model import FieldInfo, Mesh, Outline, Patch, Probe, Step
from vizdask.errors import Place, suggest
from vizdask.files import fingerprint, stamp

_TIME = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_MESH = Path("constant/polyMesh")
_PIECES_SAMPLED = 8


def is_foam(path: Path) -> bool:
    """Whether it is meant as an OpenFOAM case, however damaged."""
    if not path.is_dir():
        return path.suffix.lower() in (".foam", ".openfoam")
    return any(re.fullmatch(r"constant|processors?[\d_-]*|.*\.foam", n) for n in _names(path))


@dataclass(frozen=True)
class FoamCase:
    path: Path
    processors: int  # 0 when the reconstructed copy is read

    @classmethod
    def open(cls, path: Path, parts: Sequence[str] = ()) -> "FoamCase":
        if path.suffix.lower() in (".foam", ".openfoam") and not path.is_dir():
            path = path.parent
        if not path.is_dir():
            beside = _names(path.parent) if path.parent.is_dir() and not path.exists() else []
            fix = suggest(path.name, beside) if beside else "Name an OpenFOAM case's folder."
            raise Place(path).error(f"there is no such folder. {fix}")
        names = _names(path)
        ranks = sorted(int(m[1]) for n in names if (m := re.fullmatch(r"processor(\d+)", n)))
        if ranks != list(range(len(ranks))):
            absent = min(set(range(len(ranks))) - set(ranks))
            raise Place(path).error(f"processor{absent} is missing. Restore it.")
        layouts = [cls(path, 0), *([cls(path, len(ranks))] if ranks else [])]
        readable = [case for case in layouts if existing(case._mesh(0) / "faces").exists()]
        if any(re.fullmatch(r"processors[\d_-]*", name) for name in names) and not any(
            step.time > 0 for case in readable for step in case.steps()
        ):
            raise Place(path).error("collated output is not supported. Run reconstructPar first.")
        if not readable:
            raise Place(path).error(
                f"there is no {_MESH} here or in processor0. Name an OpenFOAM case's folder; "
                "cases with several regions are not supported."
            )
        case = max(readable, key=lambda case: len(case.steps()))  # of equals, the reconstructed
        case._check_last_processor()
        return case

    @property
    def format(self) -> str:
        return "openfoam"

    def at(self, step: Step) -> "FoamCase":
        return self

    def parts(self) -> list[str]:
        return [patch.name for patch in self.patches()]

    def outline(self) -> Outline:
        pieces = range(self.piece_count)
        ends = [e for p in pieces for b in self.point_blocks(p) for e in (b.min(0), b.max(0))]
        cells = sum(self.mesh(piece).cell_count for piece in pieces)
        return Outline(cells, np.array([np.min(ends, axis=0), np.max(ends, axis=0)]), True)

    def mesh_digest(self) -> str:
        return fingerprint(self.mesh_stamp())

    def read_points(self, field: str, step: Step, piece: int, labels: Array) -> Array:
        raise Place(self._piece(piece) / step.name / field).error("it is not a point field.")

    def extremes(self, field: str, step: Step) -> tuple[float, float] | None:
        sizes, none = [], np.empty(0, np.int64)
        for piece in range(self.piece_count):
            count = self.mesh(piece).cell_count
            rows = self.read(
                field, step, Probe(piece, count, (), np.arange(count), none, none, none)
            )
            sizes.append(rows[:, 0] if rows.shape[1] == 1 else np.linalg.norm(rows, axis=1))
        return float(min(map(np.min, sizes))), float(max(map(np.max, sizes)))

    @property
    def layout(self) -> str:
        pieces = f"decomposed in {self.processors}" if self.processors else "reconstructed"
        return f"OpenFOAM, {pieces}"

    @property
    def piece_count(self) -> int:
        return self.processors or 1

    def steps(self) -> list[Step]:
        steps = [Step(float(n), n) for n in _names(self._piece(0)) if _TIME.fullmatch(n)]
        return sorted(steps, key=lambda step: (step.time, step.name))

    def fields(self, step: Step) -> set[str]:
        folder = self._piece(0) / step.name
        names = {name.removesuffix(".gz") for name in _names(folder)}
        if "polyMesh" in names and {"points", "points.gz"} & set(_names(folder / "polyMesh")):
            raise Place(folder / "polyMesh").error(
                "the mesh moves or changes, which is not supported."
            )
        return names - {"uniform", "polyMesh", "lagrangian"}

    def templates(self, step: Step) -> set[str]:
        folder = self._piece(0) / step.name
        return {name for name in self.fields(step) if fields.has_directives(folder / name)}

    def field_info(self, field: str, step: Step) -> FieldInfo:
        return fields.read_info(self._piece(0) / step.name / field)

    def patches(self) -> list[Patch]:
        return [patch for patch in mesh.read_patches(self._mesh(0)) if patch.kind != "seam"]

    def cell_counts(self) -> tuple[int, int]:
        sample = range(0, self.piece_count, max(1, self.piece_count // _PIECES_SAMPLED))
        counts = [mesh.count_cells(self._mesh(piece)) for piece in sample]
        return sum(counts) * self.piece_count // len(counts), max(counts)

    def mesh_stamp(self) -> object:
        return [self._stamps(_MESH / name) for name in mesh.FILES]

    def field_stamp(self, field: str, step: Step) -> object:
        return self._stamps(Path(step.name, field))

    def point_blocks(self, piece: int) -> Iterator[Array]:
        return mesh.point_blocks(self._mesh(piece))

    def mesh(self, piece: int) -> Mesh:
        return mesh.read_mesh(self._mesh(piece))

    def read(self, field: str, step: Step, probe: Probe) -> Array:
        return fields.read_values(self._piece(probe.piece) / step.name / field, probe)

    def _piece(self, piece: int) -> Path:
        return self.path / f"processor{piece}" if self.processors else self.path

    def _mesh(self, piece: int) -> Path:
        return self._piece(piece) / _MESH

    def _stamps(self, name: Path) -> object:
        """The first and last piece stand for all: asking after millions of files takes hours."""
        pieces = sorted({0, self.piece_count - 1})
        return [stamp(existing(self._piece(piece) / name)) for piece in pieces]

    def _check_last_processor(self) -> None:
        """A gap in the numbers shows a missing piece, but not one missing from the end."""
        if not self.processors:
            return
        for patch in mesh.read_patches(self._mesh(self.processors - 1)):
            other = re.fullmatch(r"procBoundary\d+to(\d+)", patch.name)
            if other and int(other[1]) >= self.processors:
                raise Place(self.path).error(f"processor{other[1]} is missing. Restore it.")


def _names(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208 - names only, without a Path for each
    except OSError as error:
        raise Place(folder).error(f"cannot be listed: {error.strerror}.") from None
