"""What a result holds, for comparing with the formulas that were written."""

import numpy as np

from tests.support.formats import measure, read_cells
from vizdask.sources import open_case
from vizdask.sources.remarks import remarks_to


def opened(path, parts=()):
    """The result, and the remarks on it."""
    said = []
    with remarks_to(said.append):
        return open_case(path, parts), said


def times(case):
    return [step.time for step in case.steps()]


def samples(case, field, step):
    """The places and values of a field in all pieces."""
    case, places, values = case.at(step), [], []
    for piece in range(case.piece_count):
        mesh = case.mesh(piece)
        if case.field_info(field, step).association == "cell":
            places.append(measure(mesh)[1])
            values.append(read_cells(case, field, step, piece, mesh))
        else:
            labels = np.unique(mesh.face_points)
            places.append(mesh.points[labels])
            values.append(case.read_points(field, step, piece, labels))
    return np.concatenate(places), np.concatenate(values)


def assert_field(case, field, formula, steps=None, tolerance=1e-9):
    """`formula` takes the places and the time."""
    for step in steps or case.steps():
        places, values = samples(case, field, step)
        expected = np.reshape(formula(places, step.time), (len(places), -1))
        assert len(places) and values.shape == expected.shape
        np.testing.assert_allclose(values, expected, rtol=0, atol=tolerance)
