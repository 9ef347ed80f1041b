"""Coordinates in text that is declared single. Writers print more digits, and VTK drops them."""

import re
from pathlib import Path

import numpy as np

from vizdask.sources.vtk.file_format import Blocks, Vtk, mapped

_FAR = 16  # times its own size: nearer to the origin, a mesh loses nothing that could be seen
_LEGACY = re.compile(rb"(?i)(\n[ \t]*(?:POINTS|[XYZ]_COORDINATES)[ \t]+\d+[ \t]+)float")
_XML_SECTION = re.compile(rb"<(?:Points|Coordinates)>(?:\s*<DataArray[^<]*(?:</DataArray>)?)+")
_XML_ARRAY = re.compile(rb"(<DataArray(?=[^<>]*[\"']ascii[\"'])[^<>]*[\"'])Float32")


def are_rounded(blocks: Blocks) -> bool:
    """Whether their points are single, and so far from the origin that it shows."""
    for _, data in blocks:
        if data is not None and data.IsA("vtkDataSet") and data.GetNumberOfPoints():
            holder = data.GetPoints().GetData() if data.IsA("vtkPointSet") else None
            holder = data.GetXCoordinates() if data.IsA("vtkRectilinearGrid") else holder
            if holder is not None and holder.GetDataTypeAsString() == "float":
                own = data.GetPoints() if data.IsA("vtkPointSet") else data
                bounds = np.reshape(own.GetBounds(), (3, 2))
                if np.abs(bounds).max() > _FAR * np.diff(bounds).max():
                    return True
    return False


def in_double(path: Path) -> bytes | None:
    """The file with its coordinates declared double. None if they are not single and text."""
    with mapped(path) as content:
        if path.suffix.lower() == ".vtk":
            changed = _LEGACY.sub(rb"\1double", content)
            return changed if len(changed) > len(content) else None
        if not any(_XML_ARRAY.search(section) for section in _XML_SECTION.findall(content)):
            return None
        return _XML_SECTION.sub(lambda found: _XML_ARRAY.sub(rb"\1Float64", found[0]), content)


def feed(reader: Vtk, content: bytes) -> None:
    """In place of a file."""
    from vtkmodules.util.numpy_support import numpy_to_vtk
    from vtkmodules.vtkCommonCore import VTK_CHAR

    reader.SetInputArray(numpy_to_vtk(np.frombuffer(content, np.int8), array_type=VTK_CHAR))
    reader.ReadFromInputStringOn()
