"""One copy of a case, whole or in so many pieces: its steps, its regions, and their meshes."""

import math
import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from operator import itemgetter
from pathlib import Path

from vizdask.errors import InputError, Place
from vizdask.sources.openfoam.layout.leftovers import count_ranks
from vizdask.sources.openfoam.layout.rank_folders import (
    RankFiles,
    RankFolders,
    entries_of,
    find_rank_folders,
)
from vizdask.sources.openfoam.mesh import MeshFiles
from vizdask.sources.openfoam.patches import neighbours, read_patches
from vizdask.sources.remarks import remark

TIME_NAME = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
# Each is taken from the folder that has this other one.
MESH_FILES = {
    "points": "points",
    "faces": "faces",
    "owner": "faces",
    "neighbour": "faces",
    "boundary": "boundary",
}
_MOVABLE = tuple(dict.fromkeys(MESH_FILES.values()))
_TIME = itemgetter(0)

Instance = tuple[float, str, int]  # a folder's time, its name, and its place in `folder_sets`


@dataclass(frozen=True)
class Layout:
    """A run may change its file handler, so the steps of one decomposition lie in any set."""

    folder_sets: tuple[RankFolders, ...]
    times: dict[str, int] = field(
        hash=False, repr=False
    )  # rising; each one's place in `folder_sets`
    # By region ("" is the default one) and file, the folders that hold a version of it.
    meshes: dict[str, dict[str, list[Instance]]] = field(hash=False, repr=False)

    @property
    def case(self) -> Path:
        return self.folder_sets[0].case

    @property
    def ranks(self) -> int:
        return self.folder_sets[0].ranks

    @property
    def words(self) -> str:
        if not self.ranks:
            return "reconstructed"
        holder = self.folder_sets[next(iter(self.times.values()), 0)]
        return f"decomposed in {self.ranks}" + ", collated" * bool(holder.groups)

    @property
    def solved(self) -> list[float]:
        """Its times, without that of the start conditions."""
        return [time for time in map(float, self.times) if time != 0]

    @cached_property
    def names(self) -> dict[float, str]:
        return {float(name): name for name in self.times}

    def folders_of(self, step: str) -> RankFolders:
        return self.folder_sets[self.times.get(step, 0)]

    def field(self, region: str, step: str, name: str) -> RankFiles:
        return RankFiles(self.folders_of(step), (step, region, name))

    def mesh_instances(self, region: str, time: float) -> dict[str, Instance]:
        """As OpenFOAM finds them: each file in the latest folder up to this time that has it."""
        held, found = self.meshes.get(region, {}), dict[str, Instance]()
        for name, leader in MESH_FILES.items():
            instances = held.get(leader, [])
            place = bisect_right(instances, time, key=_TIME)
            found[name] = instances[place - 1] if place else (-math.inf, "constant", 0)
        return found

    def mesh_files(self, region: str, rank: int, time: float) -> MeshFiles:
        instances = self.mesh_instances(region, time).items()
        places = tuple((name, folder, self.folder_sets[n]) for name, (_, folder, n) in instances)
        return _mesh_files(places, region, rank)

    def check_neighbours(self, ranks: set[int]) -> None:
        """A gap in the numbers shows a missing piece, but not one missing from the end."""
        if 0 < self.ranks <= (highest := max(ranks, default=0)):
            raise Place(self.case).error(f"processor{highest} is missing. Restore it.")


def find_layouts(case: Path) -> list[Layout]:
    """Those that can be read."""
    by_ranks: dict[int, list[RankFolders]] = {}
    for folders in find_rank_folders(case):
        by_ranks.setdefault(folders.ranks, []).append(folders)
    sound, broken = [], []
    for layout in map(_survey, by_ranks.values()):
        try:
            if _is_whole(layout):
                sound.append(_without_leftovers(layout))
            elif layout.solved:
                remark(f"{case}: its steps {layout.words} have no mesh, and are left out.")
        except InputError as error:
            broken.append((layout, error))
    known = {float(name) for layout in sound for name in layout.times}
    for layout, fault in broken:
        if not any(known) or not known.issuperset(layout.solved):
            raise fault
        remark(f"{fault} The other copy of the case is read.")
    if not sound:
        raise Place(case).error(
            "there is no constant/polyMesh here, in a region or in processor0. "
            "Name an OpenFOAM case's folder, and run its mesher if that has not been done."
        )
    return sound


def by_preference(case: Path, layouts: list[Layout]) -> tuple[Layout, ...]:
    """The order rests on how the copies begin, so that it holds while a solver adds steps."""
    latest = max(
        (time for each in layouts if each.ranks for time in each.solved), default=-math.inf
    )

    def order(layout: Layout) -> tuple[object, ...]:
        went_on_alone = not layout.ranks and max(layout.solved, default=-math.inf) > latest
        start = min(layout.solved, default=math.inf)
        return start, not layout.times, not went_on_alone, -layout.ranks

    first, *others = sorted(layouts, key=order)
    for other in others:
        if other.times and not other.solved and not set(other.times) <= set(first.times):
            remark(f"{case}: the start conditions exist only {other.words}, and are left out.")
        elif not set(other.solved).isdisjoint(first.solved):
            remark(f"{case}: some steps exist twice. The copy that is {first.words} is preferred.")
    return first, *(other for other in others if other.solved)


def _is_whole(layout: Layout) -> bool:
    """False if it has no mesh at all."""
    for folders in layout.folder_sets:
        if folders.absent:
            raise Place(folders.case).error(f"{folders.absent} is missing. Restore it.")
    if layout.ranks and layout.meshes:
        layout.check_neighbours(_neighbours(layout, min(layout.meshes), layout.ranks - 1))
    return bool(layout.meshes)


def _neighbours(layout: Layout, region: str, rank: int) -> set[int]:
    instances = layout.meshes[region].get("boundary", [(-math.inf, "", 0)])
    return neighbours(read_patches(layout.mesh_files(region, rank, instances[0][0]).boundary))


def _is_emptied(layout: Layout, rank: int) -> bool:
    """`redistributePar -overwrite` leaves an empty mesh in the ranks that it gives up."""
    return all(
        len(files.get("boundary", [])) == 1  # a mesh that changes may fill it at other times
        and not any(p.size for p in read_patches(layout.mesh_files(r, rank, math.inf).boundary))
        for r, files in layout.meshes.items()
    )


def _without_leftovers(layout: Layout) -> Layout:
    plain, *collated = layout.folder_sets
    if collated or plain.groups or plain.ranks < 2:  # collated folders are named by their count
        return layout

    @cache
    def bordering(rank: int) -> set[int]:
        return {other for region in layout.meshes for other in _neighbours(layout, region, rank)}

    try:
        count = count_ranks(bordering, plain.ranks)
        while count > 1 and not bordering(count - 1) and _is_emptied(layout, count - 1):
            count -= 1
    except InputError:
        return layout  # reading that piece reports it
    if count < plain.ranks:
        remark(
            f"{plain.case}: the folders from processor{count} on belong to an earlier "
            "decomposition, and are left out."
        )
    return replace(layout, folder_sets=(replace(plain, ranks=count),))


def _survey(folder_sets: Sequence[RankFolders]) -> Layout:
    found: dict[float, Instance] = {}
    constants: list[Instance] = []
    # Collated ones come last, and win as in OpenFOAM.
    for number, folders in enumerate(folder_sets):
        for name, entry in sorted(entries_of(folders.folder()).items(), reverse=True):
            if name == "constant":
                constants.append((-math.inf, name, number))
            elif TIME_NAME.fullmatch(name) and math.isfinite(float(name)) and entry.is_dir():
                _, twin, holder = found.get(float(name), (0, name, number))
                if twin != name and holder == number:
                    remark(f"{folders.folder(twin)} is left out: '{name}' is the same time.")
                found[float(name)] = (float(name), name, number)
    steps = sorted(found.values())
    regions = {""}
    for _, name, number in constants + steps[:2] + steps[-1:]:
        folder = folder_sets[number].folder(name)
        inside = (key for key, entry in entries_of(folder).items() if entry.is_dir())
        regions.update(key for key in inside if entries_of(folder / key / "polyMesh"))
    meshes: dict[str, dict[str, list[Instance]]] = {}
    for region in sorted(regions - {"polyMesh"}):
        for instance in constants + steps:
            _, step, number = instance
            names = entries_of(f"{folder_sets[number].prefixes[0]}{step}/{region}/polyMesh")
            for name in _MOVABLE:
                if name in names or f"{name}.gz" in names:
                    meshes.setdefault(region, {}).setdefault(name, []).append(instance)
    return Layout(tuple(folder_sets), {name: number for _, name, number in steps}, meshes)


@lru_cache(64)  # every read of a field asks for them
def _mesh_files(
    places: tuple[tuple[str, str, RankFolders], ...], region: str, rank: int
) -> MeshFiles:
    files = {
        name: each.file(rank, folder, region, "polyMesh", name) for name, folder, each in places
    }
    return MeshFiles(**files)
