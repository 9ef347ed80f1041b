"""A formula gives the picture of a stored field that holds its values."""

import numpy as np

from tests.support import foam
from tests.support.campaigns import render, unit_square, values

RIGHT, UP = unit_square()


def test_on_every_kind_of_view(tmp_path):
    fields = {
        "p": lambda x, y, z, t: np.sin(5 * x) * y - z,
        "U": lambda x, y, z, t: (2 * y, np.cos(4 * z), x),
        "total": lambda x, y, z, t: (
            np.sin(5 * x) * y - z + (4 * y * y + np.cos(4 * z) ** 2 + x * x) / 2
        ),
    }
    foam.write_case(tmp_path / "case", foam.hexes(6), fields, piece_of=lambda c: c[0] > 0.5)
    views = {
        "cut": {"slice": {"z": 0.4}},
        "cells": {"slice": {"z": 0.4}, "interpolate": "flat"},
        "walls": {"surface": "*"},
        "own": {"iso": {"formula": 0.7}},
        "stored": {"iso": {"total": 0.7}},
    }
    variables = {"formula": {"expr": "p + 0.5 * mag(U)**2"}, "total": {}}
    render(tmp_path, case="case", variables=variables, views=views)
    for view in views:
        drawn = values(tmp_path, f"{view}/formula")
        assert np.isfinite(drawn).mean() > 0.1
        np.testing.assert_allclose(drawn, values(tmp_path, f"{view}/total"), atol=1e-5)
    own = values(tmp_path, "own/formula")
    np.testing.assert_allclose(own, values(tmp_path, "stored/total"), atol=1e-5)
    assert np.nanmax(np.abs(own - 0.7)) < 1e-5


def test_a_small_change_of_a_large_double_stays_smooth(tmp_path):
    foam.write_case(tmp_path / "case", foam.hexes(8), {"p": lambda x, y, z, t: 101325 + x / 100})
    view = {"slice": {"z": 0.4}, "region": {"x": [0, 1], "y": [0, 1]}}
    render(tmp_path, case="case", variables={"v": {"expr": "p - 101325"}}, views={"cut": view})
    np.testing.assert_allclose(values(tmp_path, "cut/v")[:, 8:56], RIGHT[:, 8:56] / 100, atol=1e-7)
