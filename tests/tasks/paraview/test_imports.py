"""ParaView's cameras and colour maps in our own views, against the real ParaView."""

import json

import numpy as np
import pytest

from tests.support import foam
from tests.support.campaigns import render, values
from tests.support.paraview import EXAMPLE, picture
from vizdask.config.campaign.pvcc import read_camera
from vizdask.errors import InputError
from vizdask.render.colour.palettes import palette

CAMERAS = """
from paraview import servermanager
view = CreateRenderView(ViewSize=[640, 360], OrientationAxesVisibility=0, UseFXAA=0)
view.UseColorPaletteForBackground, view.Background = 0, [0, 0, 0]
shown = Show(OpenFOAMReader(FileName="case/case.foam", MeshRegions=["patch/zmax", "patch/xmin"]))
ColorBy(shown, None)
shown.Ambient = 1
Render(view)
view.CameraPosition, view.CameraFocalPoint = (-2, -2.5, 3.5), (0.7, 0.4, 0.6)
view.CameraViewUp, view.CameraViewAngle, view.CameraParallelScale = (0.3, 0, 1), 27, 1.2
for name, view.CameraParallelProjection in (("perspective", 0), ("parallel", 1)):
    SaveScreenshot(name + ".png", view)
    writer = servermanager.vtkSMCameraConfigurationWriter()
    writer.SetRenderViewProxy(view.SMProxy)
    writer.WriteConfiguration(name + ".pvcc")
"""
COLOURS = """
from paraview import servermanager
presets = servermanager.vtkSMTransferFunctionPresets.GetInstance()
shipped = [json.loads(presets.GetPresetAsString(i)) for i in range(presets.GetNumberOfPresets())]
own = json.load(open("own.json"))
ImportPresets("own.json")
maps, colours = [p for p in shipped if "RGBPoints" in p] + own, {}
for index, preset in enumerate(maps):
    table = GetColorTransferFunction("array%d" % index)
    table.ApplyPreset(preset["Name"], False)
    function = table.GetClientSideObject()
    low, high = function.GetRange()
    function.DiscretizeOff()
    colours[preset["Name"]] = rows = [[0, 0, 0] for level in range(256)]
    for level, row in enumerate(rows):
        function.GetColor(high if level == 255 else low + level * (high - low) / 255, row)
json.dump(maps, open("maps.json", "w"))
json.dump(colours, open("colours.json", "w"))
"""


def outline(mask):
    """How far the covered pixels reach, in 16 directions."""
    rows, columns = np.nonzero(mask)
    angles = np.arange(16) * np.pi / 8
    return (np.outer(rows, np.sin(angles)) + np.outer(columns, np.cos(angles))).max(axis=0)


def test_an_imported_camera_frames_the_picture_as_paraview_does(pvbatch, tmp_path):
    foam.write_case(tmp_path / "case", foam.hexes(2), {"p": lambda x, y, z, t: x})
    pvbatch(tmp_path, CAMERAS)
    kinds = ("parallel", "perspective")
    views = {kind: {"surface": ["zmax", "xmin"], "camera": f"{kind}.pvcc"} for kind in kinds}
    render(tmp_path, case="case", variables=["p"], views=views, size=[640, 360])
    for kind in kinds:
        theirs = picture(tmp_path / f"{kind}.png")[..., 0] > 127
        ours = np.isfinite(values(tmp_path, f"{kind}/p"))
        assert 0.05 < theirs.mean() < 0.5
        assert np.abs(outline(ours) - outline(theirs)).max() <= 2


def test_every_preset_has_paraviews_colours(pvbatch, tmp_path):
    points = [-1, 0.9, 0.1, 0.2, 0.2, 0.6, 0.1, 0.9, 3, 0.8, 0.9, 0.1]
    spaces = ("RGB", "HSV", "Lab", "Diverging", "Step")
    own = [{"Name": f"own #{space}", "ColorSpace": space, "RGBPoints": points} for space in spaces]
    own.append({"Name": "wrapped", "ColorSpace": "HSV", "HSVWrap": 1, "RGBPoints": points})
    (tmp_path / "own.json").write_text(json.dumps(own))
    pvbatch(tmp_path, COLOURS)
    expected = json.loads((tmp_path / "colours.json").read_text())
    assert len(expected) > 100
    errors = {}
    for name, colours in expected.items():
        ours = np.frombuffer(palette(f"maps.json#{name}", tmp_path), np.uint8).reshape(-1, 3)
        errors[name] = np.sort(np.abs(ours - 255 * np.array(colours)).max(axis=1))
    # VTK's versions disagree about the one level where this diverging map's hue passes 180°.
    assert errors["Viridis (matplotlib)"][-1] < 7
    errors["Viridis (matplotlib)"][-1] = 0
    assert [name for name, error in errors.items() if error.max() > 1] == []


def test_a_lone_preset_needs_no_name_and_may_have_what_paraviews_parser_allows(tmp_path):
    text = '[ // grey\n{"Name": "a,] // b", "RGBPoints": [2, 0, 0, 0, 7, 1, 1, 1,],},]'
    (tmp_path / "one.json").write_text(text)
    assert list(palette("one.json", tmp_path)[::3]) == list(range(256))
    assert palette("one.json#a,] // b", tmp_path) == palette("one.json", tmp_path)


@pytest.mark.parametrize(
    ("text", "name", "words"),
    [
        ("", "absent.json", "cannot be read"),
        ('[\n{"Name": ', "m.json", r"m.json:2 is not JSON"),
        ("[1, 2]", "m.json", "holds no colour maps"),
        ('[{"Name": "a", "RGBPoints": []}, {"RGBPoints": []}]', "m.json", "like 'm.json#a'"),
        ('{"Name": "Ember", "RGBPoints": []}', "m.json#ember", "Did you mean 'Ember'"),
        ('{"IndexedColors": [0, 0, 0]}', "m.json", "colours categories"),
        ('{"RGBPoints": [0, 0, 0, 0, 1, 255, 255, 255]}', "m.json", "from 0 to 1"),
        ('{"RGBPoints": [0, 0, 0, 0, 1, 1, 1, 1], "ColorSpace": "YUV"}', "m.json", "space 'yuv'"),
    ],
)
def test_a_bad_preset_is_refused(text, name, words, tmp_path):
    (tmp_path / "m.json").write_text(text)
    with pytest.raises(ValueError, match=words):
        palette(name, tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("</PVCameraConfiguration>", "", "it is not XML"),
        ("PVCameraConfiguration", "ParaView", "not a camera"),
        ('value="-11"', 'value="nan"', "CameraPosition is missing or damaged"),
        ("CameraViewUp", "Other", "CameraViewUp is missing"),
    ],
)
def test_a_bad_camera_is_refused(old, new, words, tmp_path):
    (tmp_path / "c.pvcc").write_text((EXAMPLE / "wake.pvcc").read_text().replace(old, new))
    with pytest.raises(InputError, match=words):
        read_camera(tmp_path / "c.pvcc")
