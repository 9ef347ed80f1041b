"""A variable's formula, computed from its checked tree on what a display shows."""

from __future__ import annotations

from typing import Any

import numpy as np
from paraview import simple as pv
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy

_NUMPY_NAMES = {
    "Add": "add",
    "Sub": "subtract",
    "Mult": "multiply",
    "Div": "divide",
    "Pow": "power",
    "USub": "negative",
    "UAdd": "positive",
    "min": "minimum",
    "max": "maximum",
    "Lt": "less",
    "LtE": "less_equal",
    "Gt": "greater",
    "GtE": "greater_equal",
    "asin": "arcsin",
    "acos": "arccos",
    "atan": "arctan",
    "atan2": "arctan2",
}
# In VTK's order, which for a symmetric tensor is not OpenFOAM's.
_COMPONENTS = {
    3: ["x", "y", "z"],
    6: ["xx", "yy", "zz", "xy", "yz", "xz"],
    9: ["xx", "xy", "xz", "yx", "yy", "yz", "zx", "zy", "zz"],
}


class Formula:
    """Not a Programmable Filter, which fails where NumPy is newer than ParaView."""

    def __init__(self, source: Any, on_cells: bool, tree: Any, name: str) -> None:
        self._source, self._recipe = source, (on_cells, tree, name)
        self.result = pv.TrivialProducer()

    def compute(self, time: float) -> None:
        self._source.UpdatePipeline(time)
        algorithm = self._source.SMProxy.GetClientSideObject()
        data = algorithm.GetOutputDataObject(self._source.Port)
        copy = data.NewInstance()
        _add_array(data, copy, *self._recipe)
        self.result.GetClientSideObject().SetOutput(copy)
        self.result.SMProxy.MarkModified(self.result.SMProxy)
        self.result.UpdatePipeline(time)


def _add_array(source: Any, result: Any, on_cells: bool, tree: Any, name: str) -> None:
    """`result` becomes `source`, with the formula's values on the blocks that have its fields."""
    if source.IsA("vtkCompositeDataSet"):
        result.CopyStructure(source)
        blocks = source.NewIterator()
        blocks.InitTraversal()
        while not blocks.IsDoneWithTraversal():
            block = blocks.GetCurrentDataObject()
            copy = block.NewInstance()
            _add_array(block, copy, on_cells, tree, name)
            result.SetDataSet(blocks, copy)
            blocks.GoToNextItem()
        return
    result.ShallowCopy(source)
    data = result.GetCellData() if on_cells else result.GetPointData()
    try:
        with np.errstate(all="ignore"):
            value = evaluate(tree, data)
            drawn = (value if value.shape[1] == 1 else _magnitude(value))[:, 0]
    except _AbsentError:
        return
    array = numpy_to_vtk(np.where(np.isfinite(drawn), drawn, np.nan), deep=True)
    array.SetName(name)
    data.AddArray(array)


class _AbsentError(Exception):
    pass


def evaluate(tree: Any, data: Any) -> Any:
    if not isinstance(tree, (list, tuple)):
        return np.full((1, 1), float(tree))
    operation = str(tree[0])
    if operation == "field":
        array = data.GetArray(tree[1])
        if array is None:
            raise _AbsentError
        return vtk_to_numpy(array).astype(float).reshape(-1, array.GetNumberOfComponents())
    if operation == ".":
        value = evaluate(tree[1], data)
        return value[:, [_COMPONENTS[value.shape[1]].index(tree[2])]]
    values = [evaluate(operand, data) for operand in tree[1:]]
    if operation == "mag":
        return _magnitude(values[0])
    if operation == "dot":
        return (values[0] * values[1]).sum(axis=1, keepdims=True)
    if operation == "vector":
        return np.hstack(np.broadcast_arrays(*values))
    return np.asarray(getattr(np, _NUMPY_NAMES.get(operation, operation))(*values), float)


def _magnitude(value: Any) -> Any:
    counts = [1, 1, 1, 2, 2, 2] if value.shape[1] == 6 else [1] * value.shape[1]
    return np.sqrt((np.square(value) * counts).sum(axis=1, keepdims=True))
