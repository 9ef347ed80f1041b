"""An OpenFOAM case folder in any of its layouts, as planning sees it."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from dataclasses import field as member
from itertools import product
from pathlib import Path

import numpy as np

from vizdask._util.arrays import Array
from vizdask.errors import InputError, Place, suggest
from vizdask.mesh.piece import Patch
from vizdask.sources.clouds import cloud_field, cloud_of
from vizdask.sources.model import FieldInfo, Outline, Step
from vizdask.sources.openfoam import completeness, control, logs, mesh
from vizdask.sources.openfoam.extremes import extremes_of
from vizdask.sources.openfoam.lagrangian import Cloud, cloud_names
from vizdask.sources.openfoam.layout import versioning
from vizdask.sources.openfoam.layout.layouts import Layout, by_preference, find_layouts
from vizdask.sources.openfoam.layout.listing import choose_regions, field_names
from vizdask.sources.openfoam.layout.rank_folders import entries_of, is_processor_folder
from vizdask.sources.openfoam.layout.solutions import latest_solution
from vizdask.sources.openfoam.patches import read_patches
from vizdask.sources.openfoam.pieces import BlockCounts, Pieces
from vizdask.sources.openfoam.reader import FoamReader
from vizdask.sources.openfoam.start_conditions import is_template
from vizdask.sources.versions import Memo

_MARKERS = (".foam", ".openfoam")


def is_foam(path: Path) -> bool:
    """Whether it is meant as an OpenFOAM case, however damaged."""
    if not path.is_dir():
        return path.suffix.lower() in _MARKERS or path.parts[-2:] == ("system", "controlDict")
    with suppress(InputError):
        names = entries_of(path)
        return "controlDict" in entries_of(path / "system") or any(
            name == "constant" or is_processor_folder(name) or name.lower().endswith(_MARKERS)
            for name in names
        )
    return False


@dataclass(frozen=True)
class FoamCase:
    path: Path
    layouts: tuple[Layout, ...]  # the preferred one first
    regions: tuple[str, ...]  # "" is the default one
    sampled_from: float  # the time from which only the first and last rank's fields are watched
    current: int = 0  # the layout of the mesh that it speaks of,
    time: float = math.inf  # and its time
    clouds: tuple[str, ...] = ()
    _drawable: dict[str, bool] = member(default_factory=dict, compare=False, repr=False)
    # These are shared by the copies that `at` makes.
    _block_counts: BlockCounts = member(default_factory=Memo, compare=False, repr=False)
    _mesh_stamps: Memo[tuple[int, int, str], str] = member(
        default_factory=Memo, compare=False, repr=False
    )
    _mesh_versions: Memo[object, str] = member(default_factory=Memo, compare=False, repr=False)
    _clouds: Memo[tuple[str, str], Cloud] = member(default_factory=Memo, compare=False, repr=False)
    _holders: Memo[str, int] = member(default_factory=Memo, compare=False, repr=False)

    @classmethod
    def open(cls, path: Path, parts: Sequence[str] = (), clouds: Sequence[str] = ()) -> "FoamCase":
        """`parts` are names or patterns of the regions to read."""
        if not path.is_dir() and is_foam(path):
            path = path.parent if path.suffix else path.parent.parent
        if not path.is_dir():
            beside = [] if path.exists() else list(entries_of(path.parent))
            fix = suggest(path.name, beside) if beside else "Name an OpenFOAM case's folder."
            raise Place(path).error(f"there is no such folder. {fix}")
        layouts = by_preference(path, latest_solution(find_layouts(path)))
        regions, drawable = choose_regions(path, layouts[0], parts), dict[str, bool]()
        sampled_from = versioning.first_sampled_time(layouts, regions, drawable)
        case = cls(path, layouts, regions, sampled_from, clouds=tuple(clouds), _drawable=drawable)
        return case.at(steps[0]) if (steps := case.steps()) else case

    @property
    def format(self) -> str:
        return "openfoam"

    @property
    def has_field_files(self) -> bool:
        return True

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
        return len(self._pieces)

    def steps(self) -> list[Step]:
        names = {float(name): name for layout in reversed(self.layouts) for name in layout.times}
        return [Step(time, name) for time, name in sorted(names.items())]

    def listings(self) -> list[Path]:
        copies = (folders.folder() for layout in self.layouts for folders in layout.folder_sets)
        own = [self.path, self.path / "processor0", self.path / control.CONTROL]
        return list(dict.fromkeys([*own, *copies]))

    def end_time(self) -> float | None:
        with suppress(InputError, OSError):  # a purge may overtake us
            for step in self.steps()[-1:]:
                written = min((self.written(f, step) for f in self.fields(step)), default=0)
                if written and logs.has_converged(self.path, step, written):
                    return step.time
        return control.end_time(self.path)

    def at(self, step: Step) -> "FoamCase":
        return replace(self, current=self._holder(step), time=step.time)

    def reader(self, step: Step) -> FoamReader:
        return FoamReader(self._pieces_at(step))

    def fields(self, step: Step) -> set[str]:
        return self._fields(self.layouts[self._holder(step)], step) | {
            cloud_field(cloud, name)
            for cloud in self.clouds
            for name in self._cloud(cloud, step).fields(self._drawable)
        }

    def cloud_names(self, step: Step) -> set[str]:
        return cloud_names(self._pieces_at(step), step)

    def templates(self, step: Step) -> set[str]:
        pieces = self._pieces_at(step)
        return {
            name
            for name in self._fields(pieces.layout, step)
            for region in pieces.regions_with(name, step)
            if is_template(
                pieces.field_file(name, step, region, 0), pieces.mesh_files(region, 0), step.time
            )
        }

    def field_info(self, field: str, step: Step) -> FieldInfo:
        if (own := cloud_of(field))[0]:
            return self._cloud(own[0], step).info(own[1])
        return self._pieces_at(step).field_info(field, step)

    def field_version(self, field: str, step: Step) -> str:
        is_sampled = step.time >= self.sampled_from
        if (own := cloud_of(field))[0]:
            return self._cloud(own[0], step).version(own[1], is_sampled)
        layout = self.layouts[self._holder(step)]
        return versioning.field_version(layout, self.regions, step.name, field, is_sampled)

    def mesh_version(self, step: Step) -> str:
        holder = self._holder(step)
        layout = self.layouts[holder]
        instances = (layout.mesh_instances(region, step.time) for region in self.regions)
        key = holder, *(instance for each in instances for instance in each.values())
        if key not in self._mesh_versions:
            version = versioning.mesh_version(layout, self.regions, step.time, self._mesh_stamps)
            self._mesh_versions[key] = version
        return self._mesh_versions[key]

    def has_other_mesh(self, step: Step, other: Step) -> bool:
        """A mesh may be written again unchanged, which only reading it would show."""
        return False

    def steps_with_mesh(self) -> set[str]:
        held = (
            files
            for layout in self.layouts
            for r in self.regions
            for files in layout.meshes.get(r, {}).values()
        )
        return {folder for instances in held for _, folder, _ in instances} - {"constant"}

    def is_only_on_walls(self, field: str, step: Step) -> bool:
        pieces, varies = self._pieces_at(step), False
        for region in pieces.regions_with(field, step):
            for rank in pieces.ranks:
                with pieces.open_field(field, step, region, rank) as opened:
                    if not opened.is_zero_inside():
                        return False
                    varies |= opened.has_lists_on_patches()
        return varies and step.time > 0

    def written(self, field: str, step: Step) -> int:
        if (own := cloud_of(field))[0]:
            return Cloud(self._pieces_at(step), own[0], step).written(own[1])
        pieces = self._pieces_at(step)
        ends = {0, pieces.ranks[-1]}
        by_region = (
            [pieces.field_file(field, step, region, rank).written() for rank in ends]
            for region in self.regions
        )
        return min((min(times) for times in by_region if any(times)), default=0)

    def why_incomplete(self, field: str, step: Step) -> str | None:
        if (own := cloud_of(field))[0]:
            return Cloud(self._pieces_at(step), own[0], step).why_incomplete(own[1])
        return completeness.why_incomplete(self._pieces_at(step), field, step)

    def unwatched_folders(self) -> set[Path]:
        """The processor folders that some versions leave out. Only a very large case has any."""
        if self.sampled_from == math.inf:
            return set()
        sets = (folders for layout in self.layouts for folders in layout.folder_sets)
        return {folders.file(rank).path for folders in sets for rank in folders.leaders[1:-1]}

    def parts(self) -> list[str]:
        regions = [name for name in map(self._pieces.name_of, self.regions) if name]
        return list(dict.fromkeys(regions + [patch.name for patch in self.patches()]))

    def patches(self) -> list[Patch]:
        pieces = self._pieces
        return [
            patch
            for r in self.regions
            for patch in pieces.in_region(read_patches(pieces.mesh_files(r, 0).boundary), r)
            if patch.kind != "seam" and "processorCyclic" not in patch.groups
        ]

    def cell_counts(self) -> tuple[int, int]:
        return self._pieces.cell_counts()

    def outline(self) -> Outline:
        pieces = self._pieces
        cells, low, high = 0, np.full(3, np.inf), np.full(3, -np.inf)
        for region, rank in product(self.regions, pieces.ranks):
            files = pieces.mesh_files(region, rank)
            cells += mesh.count_cells(files)
            for block in mesh.point_blocks(files):
                # By columns, which is several times quicker than along an axis.
                low = np.minimum(low, [column.min() for column in block.T])
                high = np.maximum(high, [column.max() for column in block.T])
        if not cells or not np.isfinite(low).all():
            owner = pieces.mesh_files(self.regions[0], 0).owner
            raise Place(owner.path).error("the mesh is empty. Run the mesher.")
        return Outline(cells, np.array([low, high]), is_solid=True)

    def point_blocks(self, piece: int) -> Iterator[Array]:
        region, rank, block, _ = self._pieces[piece]
        if block == 0:
            yield from mesh.point_blocks(self._pieces.mesh_files(region, rank))

    def extremes(self, field: str, step: Step) -> tuple[float, float] | None:
        return extremes_of(self._pieces_at(step), field, step)

    @property
    def _pieces(self) -> Pieces:
        return Pieces(self.layouts[self.current], self.regions, self.time, self._block_counts)

    def _pieces_at(self, step: Step) -> Pieces:
        layout = self.layouts[self._holder(step)]
        return Pieces(layout, self.regions, step.time, self._block_counts)

    def _cloud(self, name: str, step: Step) -> Cloud:
        """One that is found is remembered, since finding it takes a look at every rank."""
        known = self._clouds.get((name, step.name)) or Cloud(self._pieces_at(step), name, step)
        if known.exists:
            self._clouds[name, step.name] = known
        return known

    def _holder(self, step: Step) -> int:
        """The layout that the step is read from."""
        if len(self.layouts) == 1:
            return 0
        if step.name not in self._holders:
            found = [n for n, layout in enumerate(self.layouts) if step.name in layout.times] or [0]
            if len(found) > 1 and step.time != 0:  # post-processing adds fields to one copy only
                names = {number: self._fields(self.layouts[number], step) for number in found}
                found = [n for n in found if names[n] > names[found[0]]] or found
            self._holders[step.name] = found[0]
        return self._holders[step.name]

    def _fields(self, layout: Layout, step: Step) -> set[str]:
        return {n for r in self.regions for n in field_names(layout, r, step.name, self._drawable)}
