"""Whether the solver has finished writing a step's files. No long list is decoded."""

import gzip
import re
import zlib
from bisect import bisect_left
from collections.abc import Callable, Iterator
from pathlib import Path

from vizdask._util.files import stamp
from vizdask.errors import DamagedFileError, InputError
from vizdask.sources.model import Step
from vizdask.sources.openfoam.fields import open_field
from vizdask.sources.openfoam.layout.layouts import MESH_FILES
from vizdask.sources.openfoam.layout.rank_folders import RankFiles, entries_of
from vizdask.sources.openfoam.overset import CELL_TYPES
from vizdask.sources.openfoam.patches import read_patches
from vizdask.sources.openfoam.pieces import Pieces
from vizdask.sources.openfoam.syntax.files import File, open_foam
from vizdask.sources.openfoam.syntax.labels import read_faces
from vizdask.sources.openfoam.syntax.parser import existing

_LAST_LINE = re.compile(rb"\n// \*{60,} //\s*\Z")  # OpenFOAM writes it last, and nowhere else
_TAIL_BYTES = 128


def why_incomplete(pieces: Pieces, field: str, step: Step) -> str | None:
    return next(_faults(pieces, field, step), None)


def _faults(pieces: Pieces, field: str, step: Step) -> Iterator[str]:
    for region in _regions_expected(pieces, field, step):
        yield from _faults_in_ranks(pieces.layout.field(region, step.name, field), _parse_field)
        if _had_holes(pieces, region, step):
            files = pieces.layout.field(region, step.name, CELL_TYPES)
            yield from _faults_in_ranks(files, _parse_field)
    for region in pieces.regions:
        yield from _mesh_faults(pieces, region, step)


def _had_holes(pieces: Pieces, region: str, step: Step) -> bool:
    """Whether it or the step before says which cells of an overset mesh are cut out."""
    files = (pieces.layout.field(region, name, CELL_TYPES) for name in _with_earlier(pieces, step))
    return any(each.file(0).exists() for each in files)


def _with_earlier(pieces: Pieces, step: Step) -> list[str]:
    names = list(pieces.layout.times)
    earlier = names[: bisect_left(names, step.time, key=float)][-1:]
    return [step.name, *filter(float, earlier)]  # start conditions may have other fields


def _regions_expected(pieces: Pieces, field: str, step: Step) -> list[str]:
    """Regions are written in turn, so one that had the field a step earlier will have it again."""
    if len(pieces.regions) == 1:
        return list(pieces.regions)
    layout, names = pieces.layout, _with_earlier(pieces, step)

    def has_field(region: str) -> bool:
        every = (layout.field(region, name, field) for name in names)
        return any(files.file(rank).exists() for files in every for rank in files.folders.leaders)

    return list(filter(has_field, pieces.regions)) or [pieces.regions[0]]


def _mesh_faults(pieces: Pieces, region: str, step: Step) -> Iterator[str]:
    """What any rank has of a mesh of the step's own, all must have."""
    folders, inside = pieces.layout.folders_of(step.name), (step.name, region, "polyMesh")
    instances = pieces.layout.mesh_instances(region, step.time)
    known = {name for name, (_, folder, _) in instances.items() if folder == step.name}
    found = {
        name.removesuffix(".gz")
        for prefix in folders.prefixes
        for name in entries_of(prefix + "/".join(inside))
    }
    for name, leader in MESH_FILES.items():
        if name in known or name in found or leader in found:
            files = RankFiles(folders, (*inside, name))
            yield from _faults_in_ranks(files, _parse_mesh_file)
    for name in instances:
        if name in found and name not in known:
            if MESH_FILES[name] not in found:
                yield f"{folders.folder(*inside, MESH_FILES[name])} is missing"
            yield f"{folders.folder(*inside, name)} was written after the case was opened"


def _faults_in_ranks(files: RankFiles, parse: Callable[[File], None]) -> Iterator[str]:
    leaders = files.folders.leaders
    # A collated file is whole if the block of its last rank is.
    for end in (*leaders[1:], files.folders.ranks or 1):
        file = files.file(end - 1)
        path = existing(file.path)
        size = (stamp(path) or (None,))[0]
        try:
            if not size:
                yield f"{path} is {'missing' if size is None else 'empty'}"
            elif path.suffix == ".gz":
                _unpack(path)
            elif not _has_whole_end(file, path, size):
                parse(file)
        except (DamagedFileError, EOFError, zlib.error, gzip.BadGzipFile):
            yield f"{path} is cut short"
        except (InputError, OSError):  # a fault of another kind is for the reader to explain
            if not file.exists():
                yield f"{path} is missing"


def _unpack(path: Path) -> None:
    """Nothing at the end of a gzipped file tells that it is the end."""
    with gzip.open(path) as stream:
        while stream.read(2**20):
            pass


def _has_whole_end(file: File, path: Path, size: int) -> bool:
    if file.block is not None:
        with open_foam(file) as parser:
            if parser.end < len(parser.content.data):  # else one plain file serves all ranks
                return True
    with path.open("rb", buffering=0) as stream:
        stream.seek(max(size - _TAIL_BYTES, 0))
        return _LAST_LINE.search(stream.read(_TAIL_BYTES)) is not None


def _parse_field(file: File) -> None:
    with open_field(file, 0):
        pass


def _parse_mesh_file(file: File) -> None:
    name = file.path.name
    if name == "boundary":
        read_patches(file)
        return
    with open_foam(file) as parser:
        if name != "faces":
            parser.numbers("vector" if name == "points" else "label")
        elif parser.header.get("class") == "faceCompactList":
            parser.numbers("label")
            parser.numbers("label")
        elif parser.binary:
            read_faces(file)  # its end can be found only face by face
        else:
            parser.numbers("face")
