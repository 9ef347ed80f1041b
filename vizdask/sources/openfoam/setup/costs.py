"""How much of a file must be read to take a few values from it."""

from vizdask._util.files import stamp
from vizdask.sources.openfoam.syntax.files import File, open_head
from vizdask.sources.openfoam.syntax.parser import existing

MOST_BYTES = 256 * 2**20  # about two million cells in text, which take a few seconds

_SHRINKAGE = 4  # of gzip, typically


def bytes_to_sample(file: File, ranks: int, binary_class: str = "") -> int:
    """Of one rank. It is 0 for a binary file, which must be of `binary_class` if that is given."""
    path = existing(file.path)
    size, _ = stamp(path) or (0, 0)
    if path.suffix == ".gz":
        return size * _SHRINKAGE
    with open_head(file) as parser:
        if parser.binary and binary_class in ("", parser.header.get("class")):
            return 0
    return size if file.block is None else size // ranks
