"""CGNS files in HDF5, from nodes that are given as (name, label, data, children)."""

import h5py
import numpy as np

from tests.support.formats import box, scalar, vector

TYPES = {"int8": "C1", "int32": "I4", "float32": "R4", "float64": "R8"}


def node(name, label, data=None, *children):
    if isinstance(data, str):
        data = np.frombuffer(data.encode(), np.int8)
    return name, f"{label}_t", None if data is None else np.asarray(data), children


def array(name, values):
    return node(name, "DataArray", values)


def characters(names, width=32):
    names = np.array(names)
    padded = "".join(name.ljust(width) for name in names.ravel())
    return np.frombuffer(padded.encode(), np.int8).reshape(*names.shape, width)


def history(times, *children):
    times = array("TimeValues", np.float64(times))
    return node("Times", "BaseIterativeData", np.int32([len(times[2])]), times, *children)


def pointers(**names):
    arrays = (array(f"{kind}Pointers", characters(each)) for kind, each in names.items())
    return node("History", "ZoneIterativeData", None, *arrays)


def units(angle):
    names = characters(["Kilogram", "Meter", "Second", "Kelvin", angle])
    return node("DimensionalUnits", "DimensionalUnits", names)


def motion(name, before, after, angles):
    origins, angles = np.float64([before, after]), np.float64(angles)
    children = array("OriginLocation", origins), array("RigidRotationAngle", angles)
    return node(name, "RigidGridMotion", "VariableRate", *children)


def grid(name="GridCoordinates", shape=(4, 3, 2), shift=(0, 0, 0)):
    columns = box(shape, shift)[0].T.reshape(3, *np.add(shape, 1)[::-1])
    arrays = (array(f"Coordinate{axis}", x) for axis, x in zip("XYZ", columns, strict=True))
    return node(name, "GridCoordinates", None, *arrays)


def solution(name, time, shape=(4, 3, 2), field="p"):
    values = scalar(box(shape)[2], time).reshape(shape[::-1])
    place = node("GridLocation", "GridLocation", "CellCenter")
    return node(name, "FlowSolution", None, place, array(field, values))


def velocity(name, time, shape=(4, 3, 2)):
    columns = vector(box(shape)[0], time).T.reshape(3, *np.add(shape, 1)[::-1])
    arrays = (array(f"Velocity{axis}", x) for axis, x in zip("XYZ", columns, strict=True))
    return node(name, "FlowSolution", None, *arrays)


def zone(name, *children, shape=(4, 3, 2)):
    """Structured, with a wall at z = 0."""
    sizes = np.int32([np.add(shape, 1), shape, [0, 0, 0]])
    ends = node("PointRange", "IndexRange", np.int32([[1, 1, 1], [shape[0] + 1, shape[1] + 1, 1]]))
    conditions = node("ZoneBC", "ZoneBC", None, node("floor", "BC", "BCWall", ends))
    kind = node("ZoneType", "ZoneType", "Structured")
    return node(name, "Zone", sizes, kind, *children, grid(shape=shape), conditions)


def write(path, *children):
    with h5py.File(path, "w", track_order=True) as file:
        _describe(file, "HDF5 MotherNode", "Root Node of HDF5 File", "MT")
        file[" format"] = np.frombuffer(b"IEEE_LITTLE_32\0", np.int8)
        file[" hdf5version"] = np.frombuffer(b"HDF5 Version 1.10.0".ljust(33, b"\0"), np.int8)
        _add(file, node("CGNSLibraryVersion", "CGNSLibraryVersion", np.float32([3.4])))
        _add(file, node("Base", "CGNSBase", np.int32([3, 3]), *children))
    return path


def _describe(group, name, label, kind):
    group.attrs["name"], group.attrs["label"] = np.array(name, "S33"), np.array(label, "S33")
    group.attrs["type"], group.attrs["flags"] = np.array(kind, "S3"), np.int32([1])


def _add(parent, entry):
    name, label, data, children = entry
    group = parent.create_group(name, track_order=True)
    _describe(group, name, label, "MT" if data is None else TYPES[data.dtype.name])
    if data is not None:
        group[" data"] = data
    for child in children:
        _add(group, child)


def turning(path):
    """A quarter turn about z and a step along x at each time. `written/turning.cgns.gz` is this
    file as `cgnsconvert -a` of CGNS 4.3 gives it in ADF."""
    names = ["first", "second", "third"]
    motions = [motion(f"m{n}", (1, 0, 0), (1 + n, 0, 0), (0, 0, 90 * n)) for n in range(3)]
    solutions = [solution(name, time) for time, name in enumerate(names, 1)]
    listed = pointers(FlowSolution=names, RigidGridMotion=["m0", "m1", "m2"])
    return write(
        path,
        units("Degree"),
        history([1, 2, 3]),
        zone("box", *solutions[::-1], *motions[::-1], listed),
    )
