"""The GPU's pictures against the CPU's, which the other tests hold to formulas."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support.campaigns import VARIANT, pixels, render, values
from vizdask.render.gpu import device
from vizdask.tasks.drawing import graphics
from vizdask.tasks.drawing.graphics import OWN_RENDERER

CORES = {"iso": {"Q": 0.25}}
WITHIN = {"position": [4, 0.3, 1], "target": [0, 0, 1], "projection": "perspective"}


def draw(folder, view, variable, **options):
    keys = {"case": VARIANT, "times": {"from": 65}, "size": [322, 182], "threads": 2}
    return render(folder, variables={"w": variable}, views={"v": view}, **keys | options)


@pytest.mark.parametrize(
    ("view", "variable"),
    [
        (CORES, {"expr": "U.x"}),
        (CORES | {"camera": WITHIN}, {"expr": "U.x"}),
        ({"slice": {"z": 1.01}}, {"lic": "U"}),
        ({"surface": ["body"]}, {"lic": "wallShearStress"}),
    ],
    ids=["iso", "iso from within", "lic", "lic on a wall"],
)
def test_a_gpu_draws_what_the_cpu_does(view, variable, gpu_pin, tmp_path):
    facts = draw(tmp_path / "gpu", view, variable, pin=gpu_pin, annotations=True)
    assert gpu_pin.gpu.name in facts["renderer"]
    assert "warnings" not in facts
    draw(tmp_path / "cpu", view, variable, annotations=True)
    for frame in range(3):
        on_gpu, on_cpu = (values(tmp_path / side, "v/w", frame) for side in ("gpu", "cpu"))
        assert np.isfinite(on_cpu).mean() > 0.02
        assert np.isclose(on_gpu, on_cpu, atol=1e-5, equal_nan=True).mean() > 0.9999
        on_gpu, on_cpu = (pixels(tmp_path / side, "v/w", frame) for side in ("gpu", "cpu"))
        assert (np.abs(on_gpu - on_cpu) <= 1).mean() > 0.9999


@pytest.mark.parametrize("fault", ["no longer lists it", "ran out of memory"])
def test_the_cpu_takes_over_from_a_gpu_that_fails(fault, gpu_pin, tmp_path, monkeypatch):
    tries, make_context = [], device._make_context

    def run_out():
        tries.append("draw")
        raise device.GpuError("it ran out of memory")

    monkeypatch.setattr(device, "_check", run_out)
    monkeypatch.setattr(device, "_make_context", lambda n: (tries.append(n), make_context(n)))
    pin = replace(gpu_pin, egl_index=63) if "lists" in fault else gpu_pin
    facts = draw(tmp_path, CORES, {"expr": "p"}, pin=pin, threads=1)
    assert tries.count(63 if "lists" in fault else "draw") == 1
    assert [fault in warning for warning in facts["warnings"]] == [True]
    assert (facts["renderer"], facts["frames"]) == (OWN_RENDERER, 3)


def test_a_thread_that_finds_the_gpu_busy_draws_the_same_on_the_cpu(gpu_pin, tmp_path, monkeypatch):
    view = CORES | {"camera": WITHIN}
    draw(tmp_path / "free", view, {"expr": "p"}, pin=gpu_pin, threads=1)
    monkeypatch.setattr(graphics, "rasterise_on", None)
    with graphics._drawing:
        facts = draw(tmp_path / "busy", view, {"expr": "p"}, pin=gpu_pin)
    assert gpu_pin.gpu.name in facts["renderer"]
    assert "warnings" not in facts
    for frame in range(3):
        free, busy = (pixels(tmp_path / side, "v/w", frame) for side in ("free", "busy"))
        np.testing.assert_array_equal(free, busy)
