"""The pieces of one step's mesh, and the files that hold each."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from dataclasses import field as member
from typing import NamedTuple

from vizdask._util.files import stamp
from vizdask.errors import Place
from vizdask.mesh.piece import Patch
from vizdask.sources.model import FieldInfo, Step
from vizdask.sources.openfoam import blocks, fields, mesh
from vizdask.sources.openfoam.layout.layouts import Instance, Layout
from vizdask.sources.openfoam.layout.listing import DEFAULT_REGION
from vizdask.sources.openfoam.overset import CELL_TYPES, is_overset
from vizdask.sources.openfoam.syntax.files import File
from vizdask.sources.openfoam.syntax.parser import existing
from vizdask.sources.remarks import remark
from vizdask.sources.versions import Memo

_RANKS_SAMPLED = 8

BlockCounts = Memo[tuple[int, str, Instance], int]  # by ranks, region and the faces' folder


class Piece(NamedTuple):
    region: str
    rank: int
    block: int
    blocks: int  # in each rank of its region


@dataclass(frozen=True)
class Pieces:
    """They are numbered by region, then by rank, then by block."""

    layout: Layout
    regions: tuple[str, ...]  # "" is the default one
    time: float
    _block_counts: BlockCounts = member(compare=False, repr=False)

    @property
    def ranks(self) -> range:
        return range(self.layout.ranks or 1)

    def __len__(self) -> int:
        return len(self.ranks) * sum(map(self._blocks, self.regions))

    def __getitem__(self, piece: int) -> Piece:
        for region in self.regions:
            count = self._blocks(region)
            if piece < count * len(self.ranks):
                return Piece(region, *divmod(piece, count), count)
            piece -= count * len(self.ranks)
        raise Place(self.layout.case).error("its mesh has changed since planning. Run again.")

    def cell_counts(self) -> tuple[int, int]:
        total = most = 0
        for region in self.regions:
            counts = [mesh.estimate_cells(files) for files in self._sample(region)]
            total += sum(counts) * len(self.ranks) // len(counts)
            most = max(most, -(-max(counts) // self._blocks(region)))
        return total, most

    def mesh_files(self, region: str, rank: int) -> mesh.MeshFiles:
        return self.layout.mesh_files(region, rank, self.time)

    def field_file(self, field: str, step: Step, region: str, rank: int) -> File:
        return self.layout.field(region, step.name, field).file(rank)

    @contextmanager
    def open_field(
        self, field: str, step: Step, region: str, rank: int
    ) -> Iterator[fields.FieldFile]:
        file, rows = self.field_file(field, step, region, rank), 0
        if existing(file.path).suffix == ".gz":
            # There are more faces than cells, and a patch may store several lists.
            files = self.mesh_files(region, rank)
            rows = 2 * mesh.count_faces(files) + mesh.count_points(files)
        with fields.open_field(
            file, rows * (1 if file.block is None else len(self.ranks))
        ) as opened:
            yield opened

    def has_holes(self, field: str, step: Step, region: str, rank: int) -> bool:
        """Whether the step says which cells of an overset mesh this field has no values in."""
        if field == CELL_TYPES or not is_overset(self.mesh_files(region, rank).boundary):
            return False
        if any(self.field_file(CELL_TYPES, step, region, each).exists() for each in (rank, 0)):
            return True
        if step.time != 0:
            remark(
                f"{self.layout.case}: some steps lack '{CELL_TYPES}', so the cells that are cut "
                "out of its overset meshes are drawn there."
            )
        return False

    def nearest_with(self, field: str, region: str) -> Step | None:
        """The latest step up to its time that has the field, or else the next."""
        steps = [Step(time, name) for time, name in self.layout.names.items()]
        steps.sort(key=lambda step: (1, step.time) if step.time > self.time else (0, -step.time))
        return next((s for s in steps if self.field_file(field, s, region, 0).exists()), None)

    def regions_with(self, field: str, step: Step) -> list[str]:
        """If none has the field, it is the first, so that reading says what is missing."""
        found = [r for r in self.regions if self.field_file(field, step, r, 0).exists()]
        return found or [self.regions[0]]

    def lacks(self, field: str, step: Step, region: str, rank: int) -> bool:
        """Whether the whole region does. A file that only one rank lacks is a fault."""
        if len(self.regions) == 1:
            return False
        return not any(self.field_file(field, step, region, each).exists() for each in (rank, 0))

    def field_info(self, field: str, step: Step) -> FieldInfo:
        files = [self.field_file(field, step, r, 0) for r in self.regions_with(field, step)]
        first, *others = map(fields.read_info, files)
        for file, other in zip(files[1:], others, strict=True):
            if (other.components, other.association) != (first.components, first.association):
                raise Place(file.path).error(
                    f"it is not the same kind of field as {files[0].path}. Choose with 'parts'."
                )
        # A fluid's pressure may be kinematic and a solid's not.
        return first if all(other == first for other in others) else replace(first, units="")

    def name_of(self, region: str) -> str:
        """The default region has a name only beside others."""
        return region or (DEFAULT_REGION if any(self.regions) else "")

    def in_region(self, patches: tuple[Patch, ...], region: str) -> tuple[Patch, ...]:
        """Regions may use the same name for a patch, so each also answers to `region/patch`."""
        if not (name := self.name_of(region)):
            return patches
        return tuple(replace(p, groups=(*p.groups, f"{name}/{p.name}")) for p in patches)

    def _sample(self, region: str) -> list[mesh.MeshFiles]:
        ranks = self.ranks[:: max(1, len(self.ranks) // _RANKS_SAMPLED)]
        return [self.mesh_files(region, rank) for rank in ranks]

    def _blocks(self, region: str) -> int:
        key = self.layout.ranks, region, self.layout.mesh_instances(region, self.time)["faces"]
        if key not in self._block_counts:
            self._block_counts[key] = max(map(_blocks_wanted, self._sample(region)))
        return self._block_counts[key]


def _blocks_wanted(files: mesh.MeshFiles) -> int:
    # A missing file must raise: with a guess, two processes could number the pieces differently.
    found = stamp(existing(files.owner.path))
    if found and not blocks.could_be_split(found[0]):
        return 1
    return blocks.count_blocks(files)
