"""Reading what scenes export, and writing clouds of particles."""

import numpy as np
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOXML import vtkXMLPolyDataReader

from tests.support.foam import Encoding

SQUARE = {"camera": "top", "region": {"x": [0, 1], "y": [0, 1]}}


def exported(folder, name, frame=0):
    """The points of a vtp file, their values, and its lines' ends."""
    reader = vtkXMLPolyDataReader()
    reader.SetFileName(str(folder / "out" / name / f"{frame:06d}.vtp"))
    reader.Update()
    data = reader.GetOutput()
    ends = vtk_to_numpy(data.GetLines().GetConnectivityArray()).reshape(-1, 2)
    values = vtk_to_numpy(data.GetPointData().GetArray(0))
    return vtk_to_numpy(data.GetPoints().GetData()), values, ends


def write_cloud(folder, coordinates, labels, encoding=None, name="positions", **fields):
    """Each particle has x, y, z and its cell; or four barycentric coordinates and three labels."""
    encoding, rows = encoding or Encoding(), list(zip(coordinates, labels, strict=True))
    if encoding.binary:
        real, whole = (
            f"{encoding.order}{kind}"
            for kind in (f"f{encoding.scalar // 8}", f"i{encoding.label // 8}")
        )
        lines = [
            b"(%b%b)" % (np.array(x, real).tobytes(), np.array(n, whole).tobytes()) for x, n in rows
        ]
    else:
        lines = [f"({' '.join(map(str, x))}) {' '.join(map(str, n))}".encode() for x, n in rows]
    encoding.write(
        folder / name, "Cloud<sprayParcel>", b"\n".join([b"%d\n(" % len(rows), *lines, b")\n"])
    )
    for field, values in fields.items():
        kind = "vector" if np.ndim(values) > 1 else "scalar"
        encoding.write(folder / field, f"{kind}Field", encoding.numbers(values))
