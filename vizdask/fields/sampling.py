"""Values at one selection, for any step of one mesh. What needs the mesh is worked out once."""

import functools
from collections.abc import Callable

import numpy as np

from vizdask._util.arrays import Array
from vizdask.fields.derived import POSITIONS, differentiated, is_derived
from vizdask.fields.evaluation import location_of
from vizdask.fields.formula import Expression
from vizdask.fields.names import is_handed
from vizdask.fields.reading import FieldReader
from vizdask.mesh import topology
from vizdask.mesh.gradient import gradient_of_cells, gradient_of_points
from vizdask.mesh.index import MeshIndex
from vizdask.mesh.loaded_piece import LoadedPiece
from vizdask.mesh.piece import CellSelection
from vizdask.mesh.planar_gradient import planar_gradient
from vizdask.sources.model import Step
from vizdask.sources.openfoam.conditions.transforms import turned_to_wedge

AtStep = Callable[[Step], Array]  # threads may share it


class MeshFields:
    def __init__(self, fields: FieldReader, index: MeshIndex, step: Step) -> None:
        """`step` is any that has this mesh."""
        self.reader, self.index, self._step = fields, index, step
        self._loaded: dict[int, LoadedPiece] = {}

    def load(self, piece: int) -> LoadedPiece:
        if not (loaded := self._loaded.get(piece)):
            self.unload()  # before the next one is read
            loaded = LoadedPiece(piece, self.reader.reader(self._step).mesh(piece), self.index)
            self._loaded = {piece: loaded}
        return loaded

    def unload(self) -> None:
        self._loaded = {}

    def expression(self, expression: Expression, selection: CellSelection) -> AtStep:
        """Of fields with one association."""
        fields = {field: self.field(field, selection) for field in expression.fields}
        return lambda step: expression.evaluate(
            {f: at(step) for f, at in fields.items()}, step.time
        )

    def field(self, field: str, selection: CellSelection) -> AtStep:
        if field in POSITIONS.values():
            mesh, on_points = self.load(selection.piece).mesh, field == POSITIONS["point"]
            positions = topology.positions_of(mesh, selection, on_points)
            return lambda _: positions
        if not (tree := differentiated(field)):
            return functools.partial(self.reader.read, field, selection=selection)
        inner = Expression(tree)
        on_points = location_of(inner, self.reader.associations) == "point"
        make = gradient_of_points if on_points else gradient_of_cells
        piece, is_solid = self.load(selection.piece), self.index.has_solid_cells
        stencil = (
            make(piece, selection) if is_solid else planar_gradient(piece, selection, on_points)
        )
        parts = [self.expression(inner, each) for each in stencil.selections]
        is_plain = isinstance(tree, tuple) and tree[0] == "field" and not is_derived(tree[1])
        is_plain = is_plain and not (on_points or is_handed(inner.fields[0], 3))

        def at_step(step: Step) -> Array:
            values = np.concatenate([part(step) for part in parts], dtype=float)
            found = stencil.apply(values, is_plain and values.shape[1] == 3)
            for faces in (selection.faces_in(p) for p in selection.patches if p.kind == "wedge"):
                inside, normals = found[selection.owners[faces]], selection.normals[faces]
                found[len(selection.cells) :][faces] = turned_to_wedge(inside, normals)
            return found

        return at_step
