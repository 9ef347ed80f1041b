"""XDMF's Attributes, as arrays on a data set's points or cells."""

import numpy as np

from vizdask._util.arrays import Array
from vizdask.sources.remarks import remark
from vizdask.sources.vtk.assembly import array_of, numpy_of
from vizdask.sources.vtk.file_format import Vtk
from vizdask.sources.vtk.formats.xdmf.document import Document, Element, setting
from vizdask.sources.vtk.formats.xdmf.items import Items

_TENSOR6 = ("xx", "xy", "xz", "yy", "yz", "zz")
_SIMPLEX_CORNERS = {"triangle": 3, "tetrahedron": 4}


def add_attribute(document: Document, items: Items, name: str, element: Element, data: Vtk) -> None:
    centre, parts = (
        setting(element, "Center", default="node"),
        document.children(element, "DataItem"),
    )
    kind = setting(element, "AttributeType", "Type")
    if not parts:
        raise document.refusal(element, f"Attribute '{name}', which has no DataItem")
    if element.get("ElementFamily") and len(parts) > 1:
        if not (found := _of_elements(document, items, element, parts, data)):
            remark(f"{document.path}: '{name}' is left out. Project it to CG1 or DG0 to draw it.")
            return
        centre, values = found
    elif centre in ("node", "cell"):
        values = items.values(parts[0])
    else:
        remark(f"{document.path}: '{name}' is left out, since it is on neither nodes nor cells.")
        return
    count = data.GetNumberOfCells() if centre == "cell" else data.GetNumberOfPoints()
    if not count:
        return
    width = values.size // count
    is_miscounted = kind == "scalar" and width > 1 and values.shape[-1] != width
    if not width or values.size % count or is_miscounted:
        cause = f"'{name}' has {values.size} values for {count} {centre}s"
        remark(f"{document.file_of(element)}:{element.sourceline}: {cause}, and is left out.")
        return
    values = values.reshape(count, width)
    values = np.pad(values, ((0, 0), (0, 1))) if kind == "vector" and width == 2 else values
    is_kept = values.dtype.kind in "iu" or values.dtype.itemsize == 4
    array = array_of(values if is_kept else values.astype(np.float64, copy=False), name)
    for component, label in enumerate(_TENSOR6 if kind == "tensor6" and width == 6 else ()):
        array.SetComponentName(component, label)
    (data.GetCellData() if centre == "cell" else data.GetPointData()).AddArray(array)


def _of_elements(
    document: Document, items: Items, element: Element, parts: list[Element], data: Vtk
) -> tuple[str, Array] | None:
    """A checkpoint of FEniCS. It lists each cell's unknowns by component, with corners first."""
    family, degree = setting(element, "ElementFamily"), setting(element, "ElementDegree")
    corners = _SIMPLEX_CORNERS.get(setting(element, "ElementCell"), 0)
    if family in ("dg", "dq") and degree == "0":
        nodes = 1
    elif family == "cg" and degree in ("1", "2") and corners and data.IsA("vtkUnstructuredGrid"):
        nodes = corners if degree == "1" else corners * (corners + 1) // 2
    else:
        return None
    unknowns, values = items.whole_numbers(parts[0]), items.values(parts[1]).ravel()
    try:
        at_nodes = values[unknowns.reshape(data.GetNumberOfCells(), -1, nodes)]
        if nodes == 1:
            return "cell", at_nodes[:, :, 0]
        labels = numpy_of(data.GetCells().GetConnectivityArray())
        at_points = np.full((data.GetNumberOfPoints(), at_nodes.shape[1]), np.nan)
        at_points[labels.reshape(-1, corners)] = at_nodes[:, :, :corners].transpose(0, 2, 1)
    except (ValueError, IndexError):
        raise document.damaged(element, "its unknowns do not fit its mesh") from None
    if degree == "2":
        remark(f"{document.path}: '{element.get('Name')}' is drawn from its cells' corners only.")
    return "node", at_points
