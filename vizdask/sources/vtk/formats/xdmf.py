"""XDMF. VTK's wheel has only the reader for version 2, which reads plain files of version 3."""

import re
from functools import lru_cache
from pathlib import Path

from vizdask._util.files import stamp
from vizdask.errors import Place
from vizdask.sources.vtk.file_format import (
    Blocks,
    DataFile,
    Fields,
    Format,
    Timeline,
    Vtk,
    damaged,
    mapped,
    new,
    run,
    times_of,
)

_HEAVY = re.compile(rb">\s*([^<>:\s][^<>:\n]{0,500}):/")


class Xdmf(Format):
    name, title, pattern = "xdmf", "XDMF", "xdmf|xmf|xdmf2|xmf2|xdmf3|xmf3"
    has_times = True
    advice = (
        "VTK reads only XDMF 2 and plain XDMF 3. If the files are sound, "
        "open them in ParaView and save them as .pvd or VTKHDF."
    )

    def files(self, data_file: DataFile, fields: Fields) -> list[Path]:
        return [data_file.path, *_heavy_files(data_file.path, stamp(data_file.path))]

    def file_of(self, data_file: DataFile, field: str) -> Path:
        """Only VTK knows which of the heavy files a step uses."""
        return data_file.path

    def check(self, data_file: DataFile, field: str) -> None:
        _check_end(data_file.path)

    def timeline(self, path: Path) -> Timeline:
        return Timeline(times_of(_reader(path)))

    def read(self, data_file: DataFile, fields: Fields) -> Blocks:
        reader = _reader(data_file.path)
        for kind in ("Cell", "Point"):
            count = getattr(reader, f"GetNumberOf{kind}Arrays")()
            for name in [*map(getattr(reader, f"Get{kind}ArrayName"), range(count))]:
                getattr(reader, f"Set{kind}ArrayStatus")(name, fields is None or name in fields)
        return run(reader, data_file)


@lru_cache(maxsize=16)
def _heavy_files(path: Path, version: object) -> list[Path]:
    """The first and last few stand for all."""
    with mapped(path) as content:
        names = list(dict.fromkeys(_HEAVY.findall(content)))
    return [path.parent / n.decode(errors="replace") for n in names[:2] + names[2:][-2:]]


def _check_end(path: Path) -> None:
    with mapped(path) as content:
        if b"</xdmf>" not in content[-4096:].lower():
            raise damaged(path, "it is cut short: it does not end with </Xdmf>")


def _reader(path: Path) -> Vtk:
    _check_end(path)
    with mapped(path) as content:
        if re.search(rb"href\s*=\s*[\"']\w+://", content):
            raise Place(path).error("it includes a URL. Include only files beside it.")
    reader = new("IOXdmf2", "vtkXdmfReader")
    reader.SetFileName(str(path))
    reader.UpdateInformation()
    return reader
