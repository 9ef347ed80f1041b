"""An OpenFOAM case folder, in any of its layouts."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from dataclasses import field as member
from pathlib import Path

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.files import fingerprint
from vizdask.errors import InputError, Place, suggest
from vizdask.mesh.piece import CellSelection, Mesh, Patch
from vizdask.sources.model import FieldInfo, Outline, Step
from vizdask.sources.openfoam import fields, mesh
from vizdask.sources.openfoam.layout.layouts import Layout, by_preference, find_layouts
from vizdask.sources.openfoam.layout.listing import DEFAULT_REGION, choose_regions, field_names
from vizdask.sources.openfoam.layout.solutions import latest_solution
from vizdask.sources.openfoam.layout.stamps import Watch, is_too_large
from vizdask.sources.openfoam.layout.stores import entries_of, is_store
from vizdask.sources.openfoam.mesh import MeshFiles
from vizdask.sources.openfoam.patches import neighbours, read_patches
from vizdask.sources.openfoam.starts import is_template
from vizdask.sources.openfoam.syntax.files import File

_MARKERS = (".foam", ".openfoam")
_PIECES_SAMPLED = 8


def is_foam(path: Path) -> bool:
    """Whether it is meant as an OpenFOAM case, however damaged."""
    if not path.is_dir():
        return path.suffix.lower() in _MARKERS or path.parts[-2:] == ("system", "controlDict")
    with suppress(InputError):
        names = entries_of(path)
        return "controlDict" in entries_of(path / "system") or any(
            name == "constant" or is_store(name) or name.lower().endswith(_MARKERS)
            for name in names
        )
    return False


@dataclass(frozen=True)
class FoamCase:
    """Its pieces are the first region's ranks, then the next one's."""

    path: Path
    layouts: tuple[Layout, ...]  # the preferred one first
    regions: tuple[str, ...]  # "" is the default one
    watch: Watch = member(repr=False)
    current: int = 0  # the layout of the mesh that it speaks of,
    time: float = math.inf  # and its time
    _drawable: dict[str, bool] = member(default_factory=dict, compare=False, repr=False)

    @classmethod
    def open(cls, path: Path, parts: Sequence[str] = ()) -> "FoamCase":
        """`parts` are names or patterns of the regions to read."""
        if not path.is_dir() and is_foam(path):
            path = path.parent if path.suffix else path.parent.parent
        if not path.is_dir():
            beside = [] if path.exists() else list(entries_of(path.parent))
            fix = suggest(path.name, beside) if beside else "Name an OpenFOAM case's folder."
            raise Place(path).error(f"there is no such folder. {fix}")
        layouts = by_preference(path, latest_solution(find_layouts(path)))
        regions, drawable = choose_regions(path, layouts[0], parts), dict[str, bool]()
        watch = Watch(is_too_large(layouts, regions, drawable))
        case = cls(path, layouts, regions, watch, _drawable=drawable)
        return case.at(steps[0]) if (steps := case.steps()) else case

    @property
    def format(self) -> str:
        return "openfoam"

    @property
    def layout(self) -> str:
        first, *others = self.layouts
        needed = [o.words for o in others if o.ranks or not o.times.keys() <= first.times.keys()]
        return f"OpenFOAM, {first.words}" + "".join(f"; other steps {words}" for words in needed)

    @property
    def processors(self) -> int:
        """0 for the reconstructed copy."""
        return self.layouts[self.current].ranks

    @property
    def piece_count(self) -> int:
        return len(self.regions) * (self.processors or 1)

    def steps(self) -> list[Step]:
        names = {float(name): name for layout in reversed(self.layouts) for name in layout.times}
        return [Step(time, name) for time, name in sorted(names.items())]

    def at(self, step: Step) -> "FoamCase":
        holders = [n for n, layout in enumerate(self.layouts) if step.name in layout.times] or [0]
        if len(holders) > 1 and step.time != 0:  # post-processing adds fields to one copy only
            names = {number: self._fields(self.layouts[number], step) for number in holders}
            holders = [n for n in holders if names[n] > names[holders[0]]] or holders
        return replace(self, current=holders[0], time=step.time)

    def fields(self, step: Step) -> set[str]:
        return self._fields(self.layouts[self.at(step).current], step)

    def templates(self, step: Step) -> set[str]:
        case = self.at(step)
        return {
            name
            for name in self.fields(step)
            for piece in case._first_pieces(name, step)
            if is_template(case._file(name, step, piece), case._mesh(piece))
        }

    def field_info(self, field: str, step: Step) -> FieldInfo:
        case = self.at(step)
        files = [case._file(field, step, piece) for piece in case._first_pieces(field, step)]
        first, *others = map(fields.read_info, files)
        for file, other in zip(files[1:], others, strict=True):
            if (other.components, other.association) != (first.components, first.association):
                raise Place(file.path).error(
                    f"it is not the same kind of field as {files[0].path}. Choose with 'parts'."
                )
        # A fluid's pressure may be kinematic and a solid's not.
        return first if all(other == first for other in others) else replace(first, units="")

    def field_version(self, field: str, step: Step) -> str:
        return fingerprint(self.field_stamp(field, step))

    def mesh_version(self, step: Step) -> str:
        return fingerprint(self.at(step).mesh_stamp())

    def written(self, field: str, step: Step) -> int:
        case = self.at(step)
        first = case._first_pieces(field, step)[0]
        last = first + (case.processors or 1) - 1
        return min(case._file(field, step, piece).written() for piece in {first, last})

    def why_incomplete(self, field: str, step: Step) -> str | None:
        case = self.at(step)
        try:
            for piece in range(case.piece_count):
                if not case._lacks(field, step, piece):
                    with fields.open_field(case._file(field, step, piece), 0):
                        pass
        except InputError as error:
            return str(error)
        return None

    def reader(self, step: Step) -> "FoamCase":
        return self.at(step)

    def field_stamp(self, field: str, step: Step) -> object:
        layout = self.layouts[self.at(step).current]
        spreads = [layout.field(region, step.name, field) for region in self.regions]
        return self.watch.field_stamp(spreads, may_include=step.time == 0)

    def mesh_stamp(self) -> object:
        meshes = [self.layouts[self.current].mesh(region, self.time) for region in self.regions]
        return self.processors, self.watch.mesh_stamp(meshes)

    def unwatched_folders(self) -> set[Path]:
        """The processor folders whose changes no stamp shows. Only a very large case has any."""
        if not self.watch.is_sampled:
            return set()
        stores = (store for layout in self.layouts for store in layout.stores)
        return {store.file(rank).path for store in stores for rank in store.leaders[1:-1]}

    def parts(self) -> list[str]:
        regions = [region or DEFAULT_REGION for region in self.regions if any(self.regions)]
        return list(dict.fromkeys(regions + [patch.name for patch in self.patches()]))

    def patches(self) -> list[Patch]:
        return [
            patch
            for piece in range(0, self.piece_count, self.processors or 1)
            for patch in self._in_region(read_patches(self._mesh(piece).boundary), piece)
            if patch.kind != "seam" and "processorCyclic" not in patch.groups
        ]

    def cell_counts(self) -> tuple[int, int]:
        ranks, total, most = self.processors or 1, 0, 0
        for first in range(0, self.piece_count, ranks):
            sample = range(first, first + ranks, max(1, ranks // _PIECES_SAMPLED))
            counts = [mesh.estimate_cells(self._mesh(piece)) for piece in sample]
            total, most = total + sum(counts) * ranks // len(counts), max(most, *counts)
        return total, most

    def outline(self) -> Outline:
        cells, low, high = 0, np.full(3, np.inf), np.full(3, -np.inf)
        for piece in range(self.piece_count):
            cells += mesh.count_cells(self._mesh(piece))
            for block in self.point_blocks(piece):
                # By columns, which is several times quicker than along an axis.
                low = np.minimum(low, [column.min() for column in block.T])
                high = np.maximum(high, [column.max() for column in block.T])
        if not cells or not np.isfinite(low).all():
            raise Place(self._mesh(0).owner.path).error("the mesh is empty. Run the mesher.")
        return Outline(cells, np.array([low, high]), is_solid=True)

    def point_blocks(self, piece: int) -> Iterator[Array]:
        return mesh.point_blocks(self._mesh(piece))

    def mesh(self, piece: int) -> Mesh:
        read = mesh.read_mesh(self._mesh(piece))
        self.layouts[self.current].check_neighbours(neighbours(read.patches))
        return replace(read, patches=self._in_region(read.patches, piece))

    def mesh_digest(self, piece: int) -> str:
        return mesh.digest(self._mesh(piece)).hex()

    def read(self, field: str, step: Step, selection: CellSelection) -> Array:
        if self._lacks(field, step, selection.piece):
            return self._blank(field, step, len(selection))
        rows = selection.cell_count + sum(patch.size for patch in selection.patches)
        with fields.open_field(self._file(field, step, selection.piece), rows) as opened:
            return opened.at_selection(selection)

    def read_points(self, field: str, step: Step, piece: int, labels: Array) -> Array:
        if self._lacks(field, step, piece):
            return self._blank(field, step, len(labels))
        count = mesh.count_points(self._mesh(piece))
        with fields.open_field(self._file(field, step, piece), count) as opened:
            return opened.at_points(count, labels)

    def extremes(self, field: str, step: Step) -> tuple[float, float] | None:
        case, low, high = self.at(step), math.inf, -math.inf
        at_points = case.field_info(field, step).association == "point"
        for piece in range(case.piece_count):
            if case._lacks(field, step, piece):
                continue
            count = (mesh.count_points if at_points else mesh.count_cells)(case._mesh(piece))
            with fields.open_field(case._file(field, step, piece), count) as opened:
                for sizes in opened.finite_sizes(count):
                    low, high = sizes.min(initial=low), sizes.max(initial=high)
        return (float(low), float(high)) if low <= high else None

    def _place(self, piece: int) -> tuple[str, int]:
        region, rank = divmod(piece, self.processors or 1)
        return self.regions[region], rank

    def _mesh(self, piece: int) -> MeshFiles:
        return self.layouts[self.current].mesh_files(*self._place(piece), self.time)

    def _file(self, field: str, step: Step, piece: int) -> File:
        region, rank = self._place(piece)
        return self.layouts[self.current].field(region, step.name, field).file(rank)

    def _fields(self, layout: Layout, step: Step) -> set[str]:
        return {n for r in self.regions for n in field_names(layout, r, step.name, self._drawable)}

    def _first_pieces(self, field: str, step: Step) -> list[int]:
        """Of the regions that have the field. If none has, reading the first says so."""
        firsts = range(0, self.piece_count, self.processors or 1)
        return [piece for piece in firsts if self._file(field, step, piece).exists()] or [0]

    def _lacks(self, field: str, step: Step, piece: int) -> bool:
        """Whether its whole region does. A file that only one rank lacks is a fault."""
        if len(self.regions) == 1:
            return False
        first = piece - self._place(piece)[1]
        return not any(self._file(field, step, each).exists() for each in (piece, first))

    def _blank(self, field: str, step: Step, rows: int) -> Array:
        return np.full((rows, self.field_info(field, step).components), np.nan, np.float32)

    def _in_region(self, patches: tuple[Patch, ...], piece: int) -> tuple[Patch, ...]:
        """Regions may use the same name for a patch, so each also answers to `region/patch`."""
        if not any(self.regions):
            return patches
        region = self._place(piece)[0] or DEFAULT_REGION
        return tuple(replace(p, groups=(*p.groups, f"{region}/{p.name}")) for p in patches)
