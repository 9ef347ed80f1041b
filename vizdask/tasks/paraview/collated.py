"""A collated case as one folder for each rank, since ParaView's reader takes no other."""

from collections.abc import Collection, Iterator
from pathlib import Path

from vizdask.sources.openfoam.case import FoamCase
from vizdask.sources.openfoam.layout.rank_folders import RankFolders, entries_of
from vizdask.sources.openfoam.syntax.files import File, open_foam

_MESH_FILES = {"points", "faces", "owner", "neighbour", "boundary"}
_MESH_FILES |= {"cellZones", "faceZones", "pointZones"}
_COPIED_BYTES = 8 << 20


class SplitCase:
    """It has a folder for every step, as camera tracks span them all, but files only in some."""

    def __init__(self, case: FoamCase, target: Path, unwanted: Collection[str]) -> None:
        self._layout, self._target = case.layouts[case.current], target
        self._unwanted = unwanted
        self._done: set[tuple[str, ...]] = set()
        for rank in range(self._layout.ranks):
            for step in ("constant", *self._layout.times):
                (target / f"processor{rank}" / step).mkdir(parents=True)

    @property
    def steps(self) -> list[str]:
        return list(self._layout.times)

    def add(self, step: str) -> None:
        """Its fields and clouds, and the meshes that hold at its time."""
        layout = self._layout
        for region in layout.meshes:
            instances = set(layout.mesh_instances(region, float(step)).values())
            # ParaView looks for the regions in `constant`.
            instances |= {held[0] for held in layout.meshes[region].values()}
            for _, folder, number in sorted(instances, reverse=True):
                folders, names = layout.folder_sets[number], (folder, region, "polyMesh")
                for name in _MESH_FILES.intersection(_files(folders, names)):
                    self._split(folders, (*names, name))
        folders = layout.folders_of(step)
        for file in self._field_files(folders, (step,)):
            self._split(folders, file)

    def _field_files(
        self, folders: RankFolders, names: tuple[str, ...]
    ) -> Iterator[tuple[str, ...]]:
        for name in _files(folders, names):
            if name not in self._unwanted or "lagrangian" in names:
                yield (*names, name)
        inside = {n for n, entry in _entries(folders, names) if entry} - {"polyMesh", "uniform"}
        for name in sorted(inside) if len(names) < 4 else ():
            yield from self._field_files(folders, (*names, name))

    def _split(self, folders: RankFolders, names: tuple[str, ...]) -> None:
        if names in self._done:
            return
        for rank in range(folders.ranks):
            file = folders.file(rank, *names)
            if file.exists():  # a cloud is only where it has parcels
                _write(file, self._target.joinpath(f"processor{rank}", *names))
        self._done.add(names)


def is_collated(case: FoamCase) -> bool:
    return any(folders.groups for folders in case.layouts[case.current].folder_sets)


def _entries(folders: RankFolders, names: tuple[str, ...]) -> set[tuple[str, bool]]:
    """Their names, and whether they are folders."""
    return {
        (name, entry.is_dir())
        for rank in folders.leaders
        for name, entry in entries_of(folders.file(rank, *names).path).items()
        if not name.startswith(".")
    }


def _files(folders: RankFolders, names: tuple[str, ...]) -> list[str]:
    return sorted({n.removesuffix(".gz") for n, is_dir in _entries(folders, names) if not is_dir})


def _write(file: File, target: Path) -> None:
    """Only the first rank's block has a header of its own."""
    with open_foam(file) as parser:
        if parser.position >= parser.end:
            return
        header = {key: parser.header.get(key) for key in ("format", "arch", "class")}
        lines = [f'{k} "{v}";' if k == "arch" else f"{k} {v};" for k, v in header.items() if v]
        lines = ["FoamFile", "{", "version 2.0;", *lines, f"object {target.name};", "}", ""]
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("wb") as stream:
            stream.write("\n".join(lines).encode())
            for start in range(parser.position, parser.end, _COPIED_BYTES):
                stream.write(parser.content.read(start, min(_COPIED_BYTES, parser.end - start)))
