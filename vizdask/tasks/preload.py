"""Imported by a task process while it waits, so that its first task starts at once."""

import numpy as np

import vizdask.tasks.drawing.draw
import vizdask.tasks.extraction.compile
import vizdask.tasks.extraction.extract  # noqa: F401
from vizdask.mesh.sparse import SparseMatrix

# The first call of any kernel sets Numba up.
SparseMatrix.picking(np.zeros(1)).apply(np.zeros((1, 1), np.float32))
