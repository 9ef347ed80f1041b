"""One box of hexahedra with known fields, written in each format."""

import json
import struct

import numpy as np
from vtkmodules import vtkCommonDataModel as model
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.util.vtkAlgorithm import VTKPythonAlgorithmBase
from vtkmodules.vtkCommonCore import vtkPoints

from vizdask.sources.vtk.file_format import new

SHAPE = (4, 3, 2)  # cells of size 1
CELLS = 24
TIMES = (0.5, 2.0, 10.0)


def scalar(positions, time=0.0):
    return positions @ [1.0, 10.0, 100.0] + 1000 * time + 0.125


def vector(positions, time=0.0):
    return positions[:, [1, 2, 0]] * [1, -2, 3] + time


def tensor(positions):
    """Components named by their digits: xy is 12, and so on."""
    return {name: positions[:, 0] + float(name) for name in ("11", "12", "13", "22", "23", "33")}


def lattice(counts, shift=0.0):
    k, j, i = np.indices(counts[::-1]).reshape(3, -1)
    return np.stack([i, j, k], axis=1) + np.asarray(shift, float)


def box(shape=SHAPE, shift=(0, 0, 0)):
    """Points, hexahedra and their centres."""
    x, y, z = (count + 1 for count in shape)
    firsts = lattice(shape).astype(int) @ [1, x, x * y]
    floor = np.array([0, 1, x + 1, x])
    cells = firsts[:, None] + np.concatenate([floor, floor + x * y])
    points = lattice((x, y, z), shift)
    return points, cells, points[cells].mean(axis=1)


def points_of(positions):
    points = vtkPoints()
    points.SetData(numpy_to_vtk(np.ascontiguousarray(positions, float), deep=True))
    return points


def add(table, name, values):
    array = numpy_to_vtk(np.ascontiguousarray(values), deep=True)
    array.SetName(name)
    table.AddArray(array)


def with_fields(data, points, centres, time=0.0):
    add(data.GetCellData(), "p", scalar(centres, time))
    add(data.GetPointData(), "U", vector(points, time))
    return data


def grid(time=0.0, shape=SHAPE, shift=(0, 0, 0)):
    points, cells, centres = box(shape, shift)
    data = model.vtkUnstructuredGrid()
    data.SetPoints(points_of(points))
    for cell in cells:
        data.InsertNextCell(model.VTK_HEXAHEDRON, 8, cell.tolist())
    return with_fields(data, points, centres, time)


def halves(time=0.0):
    return [grid(time, (2, 3, 2), (x, 0, 0)) for x in (0, 2)]


def save(data, path, module="IOXML", writer="vtkXMLDataSetWriter", **settings):
    tool = new(module, writer)
    tool.SetFileName(str(path))
    for name, value in settings.items():
        getattr(tool, f"Set{name}")(value)
    if isinstance(data, VTKPythonAlgorithmBase):
        tool.SetInputConnection(data.GetOutputPort())
    else:
        tool.SetInputDataObject(data)
    tool.Write()
    return path


class Transient(VTKPythonAlgorithmBase):
    def __init__(self, make):
        super().__init__(0, nOutputPorts=1, outputType=make(0.0).GetClassName())
        self._make = make

    def RequestInformation(self, request, inputs, outputs):
        info, keys = outputs.GetInformationObject(0), self.GetExecutive()
        info.Set(keys.TIME_STEPS(), TIMES, len(TIMES))
        info.Set(keys.TIME_RANGE(), (TIMES[0], TIMES[-1]), 2)
        return 1

    def RequestData(self, request, inputs, outputs):
        info, keys = outputs.GetInformationObject(0), self.GetExecutive()
        time = info.Get(keys.UPDATE_TIME_STEP()) if info.Has(keys.UPDATE_TIME_STEP()) else TIMES[0]
        output = model.vtkDataObject.GetData(outputs)
        output.ShallowCopy(self._make(time))
        output.GetInformation().Set(output.DATA_TIME_STEP(), time)
        return 1


def text(path, *lines):
    path.write_text("\n".join(lines) + "\n")
    return path


def words(values):
    return " ".join(map(str, np.ravel(values).tolist()))


def vtu(folder):
    return save(grid(), folder / "box.vtu")


def vtu_raw(folder):
    return save(grid(), folder / "box.vtu", EncodeAppendedData=False, CompressorType=0)


def legacy(folder, kind=1):
    return save(grid(), folder / "box.vtk", "IOLegacy", "vtkDataSetWriter", FileType=kind)


def legacy_binary(folder):
    return legacy(folder, 2)


def _structured(data, path):
    points, _, centres = box()
    data.SetDimensions(5, 4, 3)
    return save(with_fields(data, points, centres), path)


def vti(folder):
    return _structured(model.vtkImageData(), folder / "box.vti")


def vts(folder):
    data = model.vtkStructuredGrid()
    data.SetPoints(points_of(box()[0]))
    return _structured(data, folder / "box.vts")


def vtr(folder):
    data = model.vtkRectilinearGrid()
    for axis, count in zip("XYZ", SHAPE, strict=True):
        getattr(data, f"Set{axis}Coordinates")(numpy_to_vtk(np.arange(count + 1.0), deep=True))
    return _structured(data, folder / "box.vtr")


def pvtu(folder):
    """Each piece also has the other's nearest cells, as ghosts with wrong values."""
    pieces = []
    for x in (0, 1):
        data, centres = grid(0.0, (3, 3, 2), (x, 0, 0)), box((3, 3, 2), (x, 0, 0))[2]
        is_ghost = (centres[:, 0] > 2) != bool(x)
        add(data.GetCellData(), "vtkGhostType", is_ghost.astype(np.uint8))
        add(data.GetCellData(), "p", np.where(is_ghost, -1e9, scalar(centres)))
        pieces.append(f'<Piece Source="{save(data, folder / f"box_{x}.vtu").name}"/>')
    start = '<VTKFile type="PUnstructuredGrid"><PUnstructuredGrid GhostLevel="1">'
    return text(folder / "box.pvtu", start, *pieces, "</PUnstructuredGrid></VTKFile>")


def vtm(folder, time=0.0, name="box"):
    blocks = model.vtkMultiBlockDataSet()
    for place, data in enumerate(halves(time)):
        blocks.SetBlock(place, data)
        blocks.GetMetaData(place).Set(blocks.NAME(), ("left", "right")[place])
    return save(blocks, folder / f"{name}.vtm", writer="vtkXMLMultiBlockDataWriter")


def collection(time=0.0):
    blocks = model.vtkPartitionedDataSetCollection()
    for place, data in enumerate(halves(time)):
        blocks.SetPartition(place, 0, data)
        blocks.GetMetaData(place).Set(blocks.NAME(), ("left", "right")[place])
    return blocks


def vtpc(folder):
    writer = "vtkXMLPartitionedDataSetCollectionWriter"
    return save(collection(), folder / "box.vtpc", "IOParallelXML", writer)


def pvd(folder):
    entries = [
        f'<DataSet timestep="{t}" part="{p}" file="{save(d, folder / f"{p}_{t}.vtu").name}"/>'
        for t in TIMES[::-1]
        for p, d in enumerate(halves(t))
    ]
    start = '<VTKFile type="Collection"><Collection>'
    return text(folder / "box.pvd", start, *entries, "</Collection></VTKFile>")


def series(folder):
    files = [{"name": vtm(folder, t, f"box{n}").name, "time": t} for n, t in enumerate(TIMES)]
    return text(folder / "box.vtm.series", json.dumps({"files": files}))


def numbered(folder):
    for time in TIMES:
        save(grid(time), folder / f"box_{time}.vtu")
    return folder / "box_*.vtu"


def vtkhdf(folder):
    path = folder / "box.vtkhdf"
    return save(Transient(grid), path, "IOHDF", "vtkHDFWriter", WriteAllTimeSteps=True)


def exodus(folder):
    return save(Transient(collection), folder / "box.e", "IOIOSS", "vtkIOSSWriter")


def exodus_split(folder):
    for piece in (0, 1):

        def make(time, piece=piece):
            blocks = model.vtkPartitionedDataSetCollection()
            blocks.SetPartition(0, 0, halves(time)[piece])
            return blocks

        save(Transient(make), folder / "one.e", "IOIOSS", "vtkIOSSWriter").rename(
            folder / f"box.e.2.{piece}"
        )
    return folder / "box.e"


def ensight(folder, is_binary=True):
    def write(name, *items):
        with (folder / name).open("wb") as file:
            for item in items:
                if isinstance(item, str):
                    file.write(item.encode().ljust(80) if is_binary else f"{item}\n".encode())
                    continue
                is_whole = np.asarray(item).dtype.kind == "i"
                if is_binary:
                    file.write(np.asarray(item, "<i4" if is_whole else "<f4").tobytes())
                else:
                    rows = item if is_whole and np.ndim(item) == 2 else np.ravel(item)
                    np.savetxt(file, rows, "%10d" if is_whole else "%12.5e", "")

    parts = [box((2, 3, 2), (x, 0, 0)) for x in (0, 2)]
    items = ["C Binary"] * is_binary + ["box", "", "node id off", "element id off"]
    for number, (points, cells, _) in enumerate(parts, 1):
        items += ["part", number, ("left", "right")[number - 1], "coordinates", len(points)]
        items += [points.T, "hexa8", len(cells), cells + 1]
    write("box.geo", *items)

    def variable(name, section, values):
        each = [("part", n, section, values(*part)) for n, part in enumerate(parts, 1)]
        write(name, "values", *(item for part in each for item in part))

    for n, t in enumerate(TIMES):
        variable(f"p.{5 + 2 * n:03}", "hexa8", lambda _, __, centres, t=t: scalar(centres, t))
        variable(f"U.{5 + 2 * n:03}", "coordinates", lambda points, *_, t=t: vector(points, t).T)
    order = ("11", "22", "33", "12", "13", "23")
    variable("S", "hexa8", lambda _, __, centres: np.array([tensor(centres)[c] for c in order]))
    return text(
        folder / "box.case",
        *("FORMAT", "type: ensight gold", "GEOMETRY", "model: box.geo", "VARIABLE"),
        *("scalar per element: 1 p p.***", "vector per node: 1 U U.***"),
        *("tensor symm per element: S S", "TIME", "time set: 1", "number of steps: 3"),
        *("filename start number: 5", "filename increment: 2", f"time values: {words(TIMES)}"),
    )


def ensight_text(folder):
    return ensight(folder, is_binary=False)


def tecplot(folder):
    points, cells, centres = box()
    lines = ['TITLE = "box"', 'VARIABLES = "X", "Y", "Z", "q", "p"']
    for time in TIMES:
        lines += [
            f'ZONE T="at {time}", N={len(points)}, E={CELLS}, DATAPACKING=BLOCK, ZONETYPE=FEBRICK,',
            f"VARLOCATION=([5]=CELLCENTERED), STRANDID=1, SOLUTIONTIME={time}",
            *map(words, (*points.T, scalar(points, time), scalar(centres, time), *(cells + 1))),
        ]
    return text(folder / "box.dat", *lines)


def plot3d(folder, is_binary=True):
    def write(name, *records):
        if not is_binary:
            return text(folder / name, *map(words, records))
        packed = [np.asarray(r, ">i4" if r.dtype.kind == "i" else ">f8").tobytes() for r in records]
        marks = [struct.pack(">i", len(record)) for record in packed]
        (folder / name).write_bytes(b"".join(m + r + m for m, r in zip(marks, packed, strict=True)))
        return folder / name

    blocks = [box((2, 3, 2), (x, 0, 0))[0] for x in (0, 2)]
    head = np.array([2]), np.array([3, 4, 3] * 2)
    states = [np.vstack([scalar(p), vector(p).T, scalar(p)]) for p in blocks]
    write("box.q", *head, *(r for state in states for r in (np.array([0.5, 0, 1e6, 0]), state)))
    return write("box.xyz", *head, *(points.T for points in blocks))


def plot3d_text(folder):
    return plot3d(folder, is_binary=False)


def xdmf(folder):
    def item(values, kind="Float"):
        shape = words(np.shape(values))
        return f'<DataItem NumberType="{kind}" Dimensions="{shape}">{words(values)}</DataItem>'

    points, cells, centres = box()
    grids = [
        f'<Grid Name="box"><Time Value="{time}"/>'
        f'<Topology TopologyType="Hexahedron" NumberOfElements="{CELLS}">{item(cells, "Int")}'
        f'</Topology><Geometry GeometryType="XYZ">{item(points)}</Geometry>'
        f'<Attribute Name="p" Center="Cell">{item(scalar(centres, time))}</Attribute>'
        f'<Attribute Name="U" AttributeType="Vector">{item(vector(points, time))}'
        "</Attribute></Grid>"
        for time in TIMES
    ]
    start = '<Xdmf Version="2.0"><Domain><Grid GridType="Collection" CollectionType="Temporal">'
    return text(folder / "box.xmf", start, *grids, "</Grid></Domain></Xdmf>")


def nek5000(folder):
    elements = [lattice((3, 2, 2), shift) for shift in lattice((2, 3, 2)) * [2, 1, 1]]
    for step, time in enumerate(TIMES, 1):
        tags = "XUP" if step == 1 else "UP"
        head = f"#std 4  3  2  2 {12:10} {12:10} {time:20.13E} {step:9} {0:6} {1:6} {tags}"
        values = [e.T for e in elements] if step == 1 else []
        values += [vector(e, time).T for e in elements] + [scalar(e, time) for e in elements]
        (folder / f"box0.f{step:05}").write_bytes(
            head.encode().ljust(132)
            + struct.pack("<f12i", 6.54321, *range(1, 13))
            + b"".join(np.asarray(part, "<f4").tobytes() for part in values)
        )
    lines = "filetemplate: box%01d.f%05d", "firsttimestep: 1", "numtimesteps: 3"
    return text(folder / "box.nek5000", *lines)


def fluent(folder):
    points, cells, centres = box()
    sides = {}
    corners = [[0, 1, 2, 3], [7, 6, 5, 4], [0, 4, 5, 1], [1, 5, 6, 2], [2, 6, 7, 3], [3, 7, 4, 0]]
    for number, cell in enumerate(cells + 1, 1):
        for face in cell[corners].tolist():
            sides.setdefault(frozenset(face), face).append(number)
    inner, outer = ([[*f, 0][:6] for f in sides.values() if len(f) == n] for n in (6, 5))

    def faces(zone, first, kind, rows):
        body = "\n".join(" ".join(f"{label:x}" for label in row) for row in rows)
        return f"(13 ({zone} {first:x} {first + len(rows) - 1:x} {kind} 4)(\n{body}\n))"

    values = "\n".join(map(str, scalar(centres)))
    text(folder / "box.dat", '(0 "box")', f"(300 (1 2 1 0 0 1 {CELLS})\n(\n{values}\n))")
    return text(
        folder / "box.cas",
        *('(0 "box")', "(2 3)", f"(10 (0 1 {len(points):x} 0 3))", f"(12 (0 1 {CELLS:x} 0))"),
        *(f"(13 (0 1 {len(sides):x} 0))", f"(10 (1 1 {len(points):x} 1 3)("),
        *(*map(words, points), "))", f"(12 (2 1 {CELLS:x} 1 4))"),
        *(faces(3, 1, 2, inner), faces(4, len(inner) + 1, 3, outer)),
        *("(39 (2 fluid air)())", "(39 (3 interior inside)())", "(39 (4 wall walls)())"),
    )


def measure(mesh):
    """Each cell's volume, centre of its faces, and the sum of its area vectors, from triangles."""
    volumes, gaps = np.zeros(mesh.cell_count), np.zeros((mesh.cell_count, 3))
    sums, counts = np.zeros((mesh.cell_count, 3)), np.zeros((mesh.cell_count, 1))
    for face, owner in enumerate(mesh.owner):
        ring = mesh.points[mesh.face_points[mesh.face_offsets[face] : mesh.face_offsets[face + 1]]]
        area = np.cross(ring, np.roll(ring, -1, axis=0)).sum(axis=0) / 2
        for cell, sign in [(owner, 1), *((cell, -1) for cell in mesh.neighbour[face : face + 1])]:
            volumes[cell] += sign * area @ ring.mean(axis=0) / 3
            gaps[cell] += sign * area
            sums[cell] += ring.mean(axis=0)
            counts[cell] += 1
    return volumes, sums / counts.clip(1), gaps


def read_cells(case, field, step, piece, mesh, cells=None):
    cells = np.arange(mesh.cell_count) if cells is None else cells
    none = np.empty(0, np.int64)
    selection = mesh.selection(piece, cells, none, none, np.empty((0, 3)))
    return case.reader(step).read(field, step, selection)
