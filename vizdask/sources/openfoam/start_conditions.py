"""Start conditions, which people write, and which may lean on other files or on code."""

from pathlib import Path

from vizdask._util.files import stamp
from vizdask.errors import DamagedFileError, InputError
from vizdask.sources.openfoam import mesh
from vizdask.sources.openfoam.fields import open_field
from vizdask.sources.openfoam.patches import read_patches
from vizdask.sources.openfoam.syntax.entries import EntryReader
from vizdask.sources.openfoam.syntax.files import File, open_foam
from vizdask.sources.openfoam.syntax.parser import existing

_HANDWRITTEN_BYTES = 4 * 2**20  # a larger file is a program's, and has no macros or includes


def is_template(file: File, files: mesh.MeshFiles, time: float) -> bool:
    """Whether it is sound, but does not give values on this mesh."""
    if not _is_handwritten(file):
        return False
    try:
        cells = mesh.count_cells(files)
        with open_field(file, cells) as field:
            count = cells if field.association == "cell" else mesh.count_points(files)
            field.check(count, read_patches(files.boundary), time)
    except InputError as error:
        return not isinstance(error, DamagedFileError)
    return False


def included_files(file: File) -> list[Path]:
    if not _is_handwritten(file):
        return []
    try:
        with open_foam(file) as parser, EntryReader(parser, file.case) as reader:
            reader.read()
            return reader.included
    except InputError:  # reading its values reports this
        return []


def _is_handwritten(file: File) -> bool:
    path = existing(file.path)
    found = stamp(path)
    return found is not None and found[0] < _HANDWRITTEN_BYTES and path.is_file()
