"""Where a piece's boundary faces and their cells lie, for the few conditions that need it."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

import numpy as np

from vizdask._util.arrays import Array
from vizdask.mesh.piece import Mesh

_MOST_FACES_KEPT = 2**21  # about 100 MB


@dataclass(frozen=True)
class Walls:
    faces: Array  # rising, as the files number them
    cells: Array  # likewise numbered: the one behind each face
    centres: Array
    depths: Array  # along the face's normal, from its cell's centre
    zones: dict[Hashable, Array] = field(default_factory=dict)  # which faces lie in a cell zone

    @classmethod
    def of(cls, mesh: Mesh) -> "Walls":
        from vizdask.mesh.topology import rings, surroundings  # planning needs no kernel

        faces = mesh.faces_of([patch for patch in mesh.patches if patch.kind == "boundary"])
        row_of_point = np.full(len(mesh.points), -1, np.int32)
        row_of_point[rings(mesh, faces)[0][:, 0]] = 0
        around = surroundings(mesh, 0, row_of_point)
        selection, centres = around.selection, around.centres[len(around.selection.cells) :]
        arms = centres - around.centres[selection.owners]
        depths = np.abs(np.einsum("ij,ij->i", arms, selection.normals))
        return cls(selection.faces, selection.cells[selection.owners], centres.copy(), depths)


_kept = OrderedDict[Hashable, Walls]()
_lock = threading.Lock()


def walls_of(key: Hashable, load: Callable[[], Mesh]) -> Walls:
    """Threads take turns, so that a task which reads fields holds at most one mesh."""
    with _lock:
        if key not in _kept:
            _kept[key] = Walls.of(load())
        _kept.move_to_end(key)
        while len(_kept) > 1 and sum(len(w.faces) + 100 for w in _kept.values()) > _MOST_FACES_KEPT:
            _kept.popitem(last=False)
        return _kept[key]
