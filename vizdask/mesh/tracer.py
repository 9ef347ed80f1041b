"""Tracing a streamline through one piece, by Runge-Kutta steps whose length adapts."""

from typing import Any, NamedTuple

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.jit import inner_kernel, kernel
from vizdask.mesh.locator import SLACK, Cells, edge_ends, face_mean, walk
from vizdask.mesh.sparse import SparseMatrix, apply_rows
from vizdask.mesh.vectors import Vector, cross, dot, plus, scaled, triple

# What a line does at a boundary face. It glides along a wall that it only grazes.
ENDS, GRAZES, GLIDES, PASSES = range(4)
# A line's state: its position and its direction, and then these. The last three are what is left.
SENSE, STRIDE, TOP_SPEED, LENGTH, TURNING, STEPS = range(6, 12)

_ERROR = 2e-4  # of a step's length
_BEND = 0.12  # of a step, in radians
_OVERSHOOT = 0.04  # of half a cell
_STAGNANT = 1e-4  # of its greatest speed
_GRAZING, _PARALLEL = 0.17, 1e-4  # sines


class Velocity(NamedTuple):
    """Lines meet few of a mesh's cells, so it is taken to a cell's points when the first does."""

    offsets: Array  # with the next two, the matrix from the stored values to the points
    columns: Array
    weights: Array
    stored: Array
    at_points: Array
    at_hubs: Array
    has_point: Array  # where those two are set
    has_hub: Array

    @classmethod
    def of(cls, cells: Cells, to_points: SparseMatrix, stored: Array) -> "Velocity":
        with np.errstate(over="ignore", invalid="ignore"):
            stored = np.ascontiguousarray(stored, np.float32)
        at_points, at_hubs = (np.empty((len(a), 3), np.float32) for a in (to_points, cells.hubs))
        room = at_points, at_hubs, np.zeros(len(at_points), bool), np.zeros(len(at_hubs), bool)
        return cls(to_points.offsets, to_points.columns, to_points.weights, stored, *room)


@inner_kernel
def _meet(cells: Cells, velocity: Velocity, cell: int) -> None:
    offsets, columns, weights, stored, at_points, at_hubs, has_point, has_hub = velocity
    start, end, hub = cells.offsets[cell], cells.offsets[cell + 1], (0.0, 0.0, 0.0)
    for slot in range(start, end):
        face: Any = np.int64(cells.faces[slot])
        for entry in range(cells.face_offsets[face], cells.face_offsets[face + 1]):
            point = cells.face_points[entry]
            if not has_point[point]:
                apply_rows(offsets[point:], columns, weights, stored, at_points[point : point + 1])
                has_point[point] = True
        mean = face_mean(at_points, cells.face_offsets, cells.face_points, face)
        hub = plus(hub, 1 / (end - start), mean)
    at_hubs[cell, 0], at_hubs[cell, 1], at_hubs[cell, 2] = hub
    has_hub[cell] = True


@inner_kernel
def _heading(
    cells: Cells, velocity: Velocity, place: tuple[int, int, int, Vector], sense: float
) -> tuple[Vector, float]:
    """The direction at a place, and the speed."""
    (cell, face, entry, (u, v, w)), at_points = place, velocity.at_points
    if face < 0:
        return (np.nan, np.nan, np.nan), np.nan
    if not velocity.has_hub[cell]:
        _meet(cells, velocity, cell)
    one, other = edge_ends(cells, face, entry)
    vector = plus(scaled(triple(at_points, one), v), w, triple(at_points, other))
    vector = plus(vector, u, face_mean(at_points, cells.face_offsets, cells.face_points, face))
    vector = plus(vector, 1 - u - v - w, triple(velocity.at_hubs, cell))
    speed = np.sqrt(dot(vector, vector))
    return scaled(vector, sense / speed), speed


@kernel
def _distance(a: Vector, b: Vector) -> float:
    apart = plus(a, -1.0, b)
    return np.sqrt(dot(apart, apart))  # type: ignore[no-any-return]


@inner_kernel
def _steepness(cells: Cells, face: int, entry: int, heading: Vector) -> float:
    middle = face_mean(cells.points, cells.face_offsets, cells.face_points, face)
    one, other = edge_ends(cells, face, entry)
    normal = cross(
        plus(triple(cells.points, one), -1.0, middle),
        plus(triple(cells.points, other), -1.0, middle),
    )
    return abs(dot(normal, heading)) / np.sqrt(dot(normal, normal))  # type: ignore[no-any-return]


@inner_kernel
def trace(
    cells: Cells,
    velocity: Velocity,
    exits: Array,
    longest: float,
    cell: int,
    state: Array,
    positions: Array,
    tetrahedra: Array,
    weights: Array,
) -> tuple[int, int]:
    """Fills in its points, and updates its state. Returns their count, and the face that it passes.

    That is -1 if it has ended. `longest` limits its steps.
    """
    at, sense, count, passed = (state[0], state[1], state[2]), state[SENSE], 0, -1
    place, stride = walk(cells, cell, at), longest
    ahead, speed = _heading(cells, velocity, place, sense)
    while _STAGNANT * state[TOP_SPEED] < speed < np.inf:
        cell, size = place[0], 0.0
        for axis in range(3):
            positions[count, axis], state[axis], state[3 + axis] = at[axis], at[axis], ahead[axis]
            tetrahedra[count, axis], weights[count, axis] = place[:3][axis], place[3][axis]
            size += abs(ahead[axis]) * (cells.boxes[cell, 1, axis] - cells.boxes[cell, 0, axis])
        count, state[TOP_SPEED], state[STRIDE] = count + 1, max(state[TOP_SPEED], speed), size
        state[STEPS] -= 1
        if min(state[LENGTH], state[TURNING], state[STEPS]) <= 0:
            return count, -1
        if passed >= 0:
            return count, passed
        stride = min(2 * stride, 0.7 * size, longest, state[LENGTH])
        while True:
            second = _heading(
                cells, velocity, walk(cells, cell, plus(at, stride / 2, ahead)), sense
            )[0]
            third = _heading(
                cells, velocity, walk(cells, cell, plus(at, stride / 2, second)), sense
            )[0]
            fourth = _heading(cells, velocity, walk(cells, cell, plus(at, stride, third)), sense)[0]
            end = plus(
                at, stride / 6, plus(plus(plus(ahead, 2.0, second), 2.0, third), 1.0, fourth)
            )
            place = walk(cells, cell, end)
            there, speed = _heading(cells, velocity, place, sense)
            bend, beyond = _distance(there, ahead), place[3][0] + place[3][1] + place[3][2] - 1
            if _distance(there, fourth) < 6 * _ERROR and bend < _BEND and beyond < _OVERSHOOT:
                break
            stride /= 2
            if stride < 1e-5 * size:
                return count, -1
        state[LENGTH], state[TURNING] = state[LENGTH] - stride, state[TURNING] - bend
        at, ahead = end, there
        if beyond > SLACK:
            rule = exits[place[1] - len(cells.neighbour)]
            steepness = _steepness(cells, place[1], place[2], ahead)
            if rule == GLIDES or steepness < (_GRAZING if rule == GRAZES else _PARALLEL):
                back = plus(triple(cells.hubs, place[0]), -1.0, at)
                at = plus(at, beyond / (1 + beyond), back)
                place = walk(cells, place[0], at)
            elif rule == PASSES:
                passed = place[1]
            else:
                state[LENGTH] = 0
    return count, -1
