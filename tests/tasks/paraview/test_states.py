"""States that real ParaView saved, replayed by the real pvbatch."""

import json
import os
import shutil

import numpy as np
import pytest

from tests.support import foam
from tests.support.campaigns import (
    BASELINE,
    VARIANT,
    events,
    movie_frames,
    pixels,
    succeed,
    vizdask,
    write_campaign,
)
from tests.support.paraview import EXAMPLE, picture

STATE = {"wake": {"paraview": {"state": "wake.pvsm"}}}

# What an engineer would write: ParaView's own state loader, ColorBy and Calculator.
BY_HAND = """
LoadState("wake.pvsm", data_directory=sys.argv[1], restrict_to_data_directory=True)
for source in GetSources().values():
    if source.GetXMLName() == "OpenFOAMReader":
        source.CaseType = "Decomposed Case"
        source.UpdatePipelineInformation()
        source.CellArrays = ["p", "U"]
view, plane = GetRenderViews()[0], FindSource("Slice1")
shown, times, found = GetDisplayProperties(plane, view), (65.5, 66), []
for time in times:
    plane.UpdatePipeline(time)
    found += plane.PointData["p"].GetRange()
json.dump([min(found), max(found)], open("range.json", "w"))
for name, limits in (("p", (min(found), max(found))), ("U", (0, 1.6)), ("Cp", (-2, 2))):
    if name == "Cp":
        Hide(plane, view)
        shown = Show(Calculator(Input=plane, ResultArrayName="Cp", Function="2*p"), view)
        shown.Ambient, shown.Diffuse = 1, 0
    ColorBy(shown, ("POINTS", name))
    HideUnusedScalarBars(view)
    shown.SetScalarBarVisibility(view, True)
    GetColorTransferFunction(name).AutomaticRescaleRangeMode = "Never"
    GetColorTransferFunction(name).RescaleTransferFunction(*limits)
    for index, time in enumerate(times):
        GetAnimationScene().AnimationTime = view.ViewTime = time
        SaveScreenshot(f"{name}{index}.png", view, ImageResolution=[480, 270])
"""

# The unit square from above, unlit, on green, with a legend that would hide a blank frame.
SQUARE = """
import os
reader = OpenFOAMReader(FileName="saved/case.foam", SkipZeroTime=0)
view = CreateRenderView(ViewSize=[64, 64], OrientationAxesVisibility=0)
view.UseColorPaletteForBackground, view.Background = 0, [0, 1, 0]
plane = Slice(Input=reader)
plane.SliceType.Origin, plane.SliceType.Normal = (0, 0, 0.4), (0, 0, 1)
shown = Show(plane, view)
shown.Ambient, shown.Diffuse = 1, 0
ColorBy(shown, ("CELLS", "p"))
Render(view)
view.CameraParallelProjection, view.CameraParallelScale = 1, 0.5
view.CameraPosition, view.CameraFocalPoint = (0.5, 0.5, 5), (0.5, 0.5, 0)
SaveState("square.pvsm")
GetAnimationScene().UpdateAnimationUsingDataTimeSteps()
track = GetCameraTrack(view=view)
track.Mode, track.Interpolation = "Interpolate Camera", "Linear"
keys = [CameraKeyFrame(KeyTime=time, ViewUp=(0, 1, 0), ParallelScale=0.5) for time in (0, 1)]
for key, x in zip(keys, (0.5, 1.25)):
    key.Position, key.FocalPoint = (x, 0.5, 5), (x, 0.5, 0)
    servermanager.ProxyManager().RegisterProxy("animation", f"key{x}", key)
track.KeyFrames = keys
SaveState("track.pvsm")
GetAnimationScene().Cues.remove(track)
shown.SetScalarBarVisibility(view, True)
view.CameraPosition, view.CameraFocalPoint = (9, 9, 5), (9, 9, 0)
SaveState("away.pvsm")
view.CameraPosition, view.CameraFocalPoint = (0.5, 0.5, 5), (0.5, 0.5, 0)
plane.SliceType.Origin = (0, 0, 7)
SaveState("empty.pvsm")
plane.SliceType.Origin = (0, 0, 0.4)
shown.SetScalarBarVisibility(view, False)
GetColorTransferFunction("p").RescaleTransferFunction(0.1, 1)
GetColorTransferFunction("p").UseLogScale = 1
other = Show(OpenFOAMReader(FileName=os.path.abspath("saved/case.foam")), view)
ColorBy(other, ("CELLS", "p"))
other.Position = (0, 0, -3)
RenameSource("new", reader)
SaveState("two.pvsm")
"""
FIELDS = {
    "p": lambda x, y, z, t: x * t,
    "U": lambda x, y, z, t: (0, y, 1),
    "R": lambda x, y, z, t: (0, x, 0.1, 0.2, 0.3, 0.9),
}
GREY = {"cmap": "gray"}
CELL_CENTRES = (np.arange(4) + 0.5) / 4


@pytest.fixture(scope="module")
def states(pvbatch, tmp_path_factory):
    folder = tmp_path_factory.mktemp("states")
    foam.write_case(folder / "saved", foam.hexes(2), {"p": FIELDS["p"]}, "0123")
    pvbatch(folder, SQUARE)
    return folder


@pytest.fixture(autouse=True)
def with_tensors(monkeypatch):
    monkeypatch.setitem(foam.CLASSES, 6, "SymmTensor")


def write_square(folder, states, variables, views=("square",), **keys):
    times = ("0", "1", "2", "3")
    foam.write_case(folder / "case", foam.hexes(4), FIELDS, times, lambda centre: centre[1] > 0.5)
    (folder / "case/case.foam").unlink()
    for file in folder.glob("case/*/*/R"):
        file.write_bytes(file.read_bytes().replace(b"<symmtensor>", b"<symmTensor>"))
    for name in views:
        shutil.copy(states / f"{name}.pvsm", folder)
    views = {name: {"paraview": {"state": f"{name}.pvsm"}} for name in views}
    keys = {"formats": ["png"], **keys}
    return write_campaign(folder, case="case", variables=variables, views=views, **keys)


def greys(folder, name, frame):
    """Of the 4 × 4 cells, from 0 to 1, with y upwards."""
    return pixels(folder, name, frame)[8::16, 8::16, 0][::-1] / 255


def listing(folder):
    return {path: path.stat().st_mtime_ns for path in [folder, *folder.rglob("*")]}


def test_a_state_of_the_baseline_replays_on_the_variant_as_by_hand(pvbatch, slurm, tmp_path):
    pvbatch(tmp_path, EXAMPLE / "save_state.py", BASELINE / "case.foam", tmp_path)
    variables = {"p": {}, "U": {"range": [0, 1.6]}, "Cp": {"expr": "p / 0.5", "range": [-2, 2]}}
    keys = {"size": [480, 270], "formats": ["png", "mp4"], "times": {"from": 65.5}}
    write_campaign(tmp_path, case=VARIANT, variables=variables, views=STATE, **keys)
    before = listing(VARIANT)
    text = succeed("run", tmp_path, "--partition=od_b6000", "--interface=lo", "--max-nodes=1")
    assert listing(VARIANT) == before
    assert not slurm.jobs()
    assert "ParaView draws on the CPU" in text
    assert not events(tmp_path, "task_retried")

    pvbatch(tmp_path, BY_HAND, VARIANT)
    for name in variables:
        for index in range(2):
            expected = picture(tmp_path / f"{name}{index}.png")
            assert np.array_equal(pixels(tmp_path, f"wake/{name}", index), expected), name
        first, last = movie_frames(tmp_path / f"out/wake/{name}.mp4")
        assert np.abs(last - expected).mean() < min(3, np.abs(first - expected).mean())
    ranges = json.loads((tmp_path / "out/run.json").read_text())["ranges"]
    assert ranges["wake/p"] == pytest.approx(json.loads((tmp_path / "range.json").read_text()))


def test_values_are_those_of_the_step_on_one_range(states, tmp_path):
    folder = tmp_path / "a b's $x"
    variables = {
        "p": GREY,
        "Uy": {"expr": "U.y", "range": [0, 1], **GREY},
        "mixed": {"expr": "R.xy * R.zz + min(U.y, 0.5) / 10", "range": [0, 1], **GREY},
        "flow": {"lic": "U"},
    }
    text = succeed("run", write_square(folder, states, variables))
    assert "'flow' is a LIC" in text
    x, y = np.meshgrid(CELL_CENTRES, CELL_CENTRES)
    for time in range(4):
        assert greys(folder, "square/p", time) == pytest.approx(x * time / 2.625, abs=0.01)
    assert greys(folder, "square/Uy", 1) == pytest.approx(y, abs=0.01)
    expected = 0.9 * x + np.minimum(y, 0.5) / 10
    assert greys(folder, "square/mixed", 1) == pytest.approx(expected, abs=0.01)
    assert not list(folder.glob("case/*.foam")) + list(folder.rglob("*.vizdask-tmp"))


def test_cases_share_a_range_and_no_legend_serves_two_variables(states, tmp_path):
    shutil.copy(states / "two.pvsm", tmp_path)
    for name, offset in (("low", 0), ("high", 1)):
        fields = FIELDS | {"p": lambda x, y, z, t, offset=offset: x + offset}
        foam.write_case(tmp_path / name, foam.hexes(4), {key: fields[key] for key in "pU"})
    views = {"v": {"paraview": {"state": "two.pvsm", "readers": ["new"]}}}
    variables = {"p": GREY | {"scale": "linear"}, "U": {"range": [0, 2]}}
    write_campaign(tmp_path, cases=["low", "high"], variables=variables, views=views, formats="png")
    done = vizdask("run", tmp_path)
    assert "shows 'p' of other data under the same legend" in done.stdout
    assert not list(tmp_path.glob("out/*/v/U/*"))
    for name, offset in (("low", 0), ("high", 1)):
        expected = (CELL_CENTRES + offset - 0.125) / 1.75
        assert greys(tmp_path, f"{name}/v/p", 0)[0] == pytest.approx(expected, abs=0.01)


def test_damaged_steps_fail_alone_and_are_drawn_once_repaired(states, tmp_path):
    variables = {"p": {"range": [0, 3], **GREY}}
    write_square(tmp_path, states, variables, formats=["png", "mp4"])
    shutil.copytree(tmp_path / "case", tmp_path / "sound")
    cut = tmp_path / "case/processor1/1/p"
    os.truncate(cut, cut.read_bytes().index(b"boundaryField") - 100)
    shutil.rmtree(tmp_path / "case/processor1/3")
    done = vizdask("run", tmp_path)
    said = done.stdout + done.stderr
    assert done.returncode == 1
    assert "t = 1: ParaView reports" in said
    assert f"t = 3 is not whole yet, so it waits: {tmp_path}/case/processor1/3" in said
    made = listing(tmp_path / "out/square/p")
    assert sorted(path.name for path in made if path.is_file()) == ["000000.png", "000002.png"]
    assert not (tmp_path / "out/square/p.mp4").exists()

    for step in "13":
        piece = f"processor1/{step}"
        shutil.copytree(tmp_path / "sound" / piece, tmp_path / "case" / piece, dirs_exist_ok=True)
    succeed("run", tmp_path)
    assert all(path.stat().st_mtime_ns == made[path] for path in made if path.is_file())
    rows = [frame[32, 8::16, 0] / 255 for frame in movie_frames(tmp_path / "out/square/p.mp4")]
    assert np.array(rows) == pytest.approx(np.outer(range(4), CELL_CENTRES) / 3, abs=0.04)


def test_a_camera_track_is_followed_from_a_tasks_first_frame(states, tmp_path):
    variables = {"p": {"range": [0, 3], **GREY}}
    succeed("run", write_square(tmp_path, states, variables, ["track"], times={"from": 2}))
    for frame, covered in enumerate([32, 16]):  # the camera pans 16 pixels a step
        is_green = (pixels(tmp_path, "track/p", frame)[32] == [0, 255, 0]).all(axis=1)
        assert 64 - is_green.sum() == pytest.approx(covered, abs=1)


def test_a_frame_with_only_a_legend_is_blank(states, tmp_path):
    variables, views = {"p": {"range": [0, 3]}}, ("away", "empty")
    done = vizdask("run", write_square(tmp_path, states, variables, views, times={"from": 3}))
    assert done.returncode == 1
    assert "blank: the camera does not see the case" in done.stdout + done.stderr
    assert "blank: what the state colours is empty" in done.stdout + done.stderr
    assert not list(tmp_path.glob("out/*/p/*"))


def test_the_example_runs(pvbatch, tmp_path):
    shutil.copytree(EXAMPLE, tmp_path / "paraview", ignore=shutil.ignore_patterns("vizdask-out"))
    (tmp_path / "cases").symlink_to(VARIANT.parent)
    campaign = tmp_path / "paraview/vizdask.yaml"
    campaign.write_text(campaign.read_text() + "times: {from: 66}\n")
    succeed("run", campaign, "--output", tmp_path / "out")
    assert len(list(tmp_path.glob("out/*/*.mp4"))) == 5
    assert len(np.unique(pixels(tmp_path, "script/U").reshape(-1, 3), axis=0)) > 1000
