"""Values at one selection, for any step of one mesh. What needs the mesh is worked out once."""

from itertools import groupby

import numpy as np

from vizdask._util.arrays import Array, joined
from vizdask.fields.derived import POSITIONS, differentiated, is_derived, needs_mesh
from vizdask.fields.evaluation import location_of
from vizdask.fields.formula import Expression
from vizdask.fields.functions import turn_derivatives
from vizdask.fields.names import is_handed
from vizdask.fields.reading import AtStep, FieldReader
from vizdask.mesh import topology
from vizdask.mesh.gradient import gradient_of_cells, gradient_of_points
from vizdask.mesh.index import MeshIndex
from vizdask.mesh.loaded_piece import LoadedPiece
from vizdask.mesh.piece import CellSelection, motion_of
from vizdask.mesh.planar_gradient import planar_gradient
from vizdask.mesh.thin_walls import with_split_points
from vizdask.sources.model import Step
from vizdask.sources.openfoam.conditions.transforms import turned_to_wedge
from vizdask.sources.remarks import remark


class MeshFields:
    def __init__(self, fields: FieldReader, index: MeshIndex, step: Step) -> None:
        """`step` is any that has this mesh."""
        self.reader, self.index, self._step = fields, index, step
        self._loaded: dict[int, LoadedPiece] = {}
        for patch in index.unmatched_cyclics:
            remark(
                f"{fields.source.path}: the faces of the cyclic patch '{patch}' do not match those "
                "of its other half, so values are not interpolated across it. Run checkMesh."
            )

    def load(self, piece: int) -> LoadedPiece:
        if not (loaded := self._loaded.get(piece)):
            self._loaded = {}  # before the next one is read
            mesh = with_split_points(self.reader.reader(self._step).mesh(piece))
            self._loaded = {piece: (loaded := LoadedPiece(piece, mesh, self.index))}
        return loaded

    def expression(self, expression: Expression, *selections: CellSelection) -> AtStep:
        """Of fields with one association."""
        fields = {field: self.field(field, *selections) for field in expression.fields}
        return lambda step: expression.evaluate(
            {f: at(step) for f, at in fields.items()}, step.time
        )

    def field(self, field: str, *selections: CellSelection) -> AtStep:
        """At selections of one piece, joined in order."""
        if not needs_mesh(field):
            return self.reader.at(field, selections)
        make = self._gradient if differentiated(field) else self._positions
        parts = [make(field, selection) for selection in selections]
        return lambda step: joined([part(step) for part in parts])

    def _positions(self, field: str, selection: CellSelection) -> AtStep:
        mesh, on_points = self.load(selection.piece).mesh, field == POSITIONS["point"]
        positions = topology.positions_of(mesh, selection, on_points)
        positions = motion_of(selection.crossings).apply(positions)
        return lambda _: positions

    def _gradient(self, field: str, selection: CellSelection) -> AtStep:
        tree = differentiated(field)
        assert isinstance(tree, tuple)
        # A fan's jump is known only in the cells at its faces, and moves nothing.
        inner, crossings = (
            Expression(tree),
            tuple(c for c in selection.crossings if not c.is_in_place),
        )
        on_points = location_of(inner, self.reader.associations) == "point"
        make = gradient_of_points if on_points else gradient_of_cells
        piece, is_solid = self.load(selection.piece), self.index.has_solid_cells
        stencil = (
            make(piece, selection) if is_solid else planar_gradient(piece, selection, on_points)
        )
        taken = (each.seen_across(crossings) for each in stencil.selections)
        parts = [self.expression(inner, *own) for _, own in groupby(taken, lambda s: s.piece)]
        is_plain = tree[0] == "field" and not is_derived(tree[1])
        is_plain = is_plain and not (on_points or is_handed(inner.fields[0], 3))
        turn = motion_of(crossings).matrix

        def at_step(step: Step) -> Array:
            found = stencil.apply(joined([part(step) for part in parts]).astype(float, copy=False))
            if crossings:
                with np.errstate(all="ignore"):
                    found = turn_derivatives(turn, found).astype(found.dtype)
            _constrain(found, selection, is_plain and found.shape[1] == 9)
            return found

        return at_step


def _constrain(gradient: Array, selection: CellSelection, is_plain_vector: bool) -> None:
    """Corrects it on wedges and planes of symmetry."""
    on_faces, normals = gradient[len(selection.cells) :], selection.seen_normals
    for patch in selection.patches:
        faces = selection.faces_in(patch)
        if patch.kind == "wedge":
            on_faces[faces] = turned_to_wedge(gradient[selection.owners[faces]], normals[faces])
        elif patch.is_symmetry and is_plain_vector:
            # Nothing crosses it, so that component has no slope along it.
            across = normals[faces]
            slope = np.einsum("nij,nj->ni", on_faces[faces].reshape(-1, 3, 3), across)
            slope -= across * (slope * across).sum(axis=1, keepdims=True)
            on_faces[faces] -= (slope[:, :, None] * across[:, None]).reshape(-1, 9)
