"""Collated cases, which ParaView's reader gets as a folder for each rank."""

import json
import tarfile

import numpy as np
import pytest
from PIL import Image

from tests.support import foam
from tests.support.campaigns import ROOT, pixels, render
from vizdask.errors import VizdaskError

# It notes what ParaView reads, and hands in a picture that is ready.
SURVEY = """
import json, os, shutil
from paraview.simple import OpenFOAMReader
job = json.load(open(os.environ["VIZDASK_JOB"]))
reader = OpenFOAMReader(FileName=job["case_file"], CaseType=job["case_type"])
found = []
for frame in job["frames"]:
    reader.UpdatePipeline(frame["time"])
    facts = reader.GetDataInformation()
    ends = reader.CellData[job["variable"]].GetRange(-1)
    found.append([facts.GetNumberOfCells(), *facts.GetBounds(), *ends])
    shutil.copy("frame.png", frame["file"])
json.dump(found, open("found.json", "w"))
"""
SQUARE = """
reader = OpenFOAMReader(FileName="saved/case.foam")
view = CreateRenderView(ViewSize=[64, 64], OrientationAxesVisibility=0)
shown = Show(reader, view)
shown.Ambient, shown.Diffuse = 1, 0
ColorBy(shown, ("CELLS", "p"))
Render(view)
view.CameraParallelProjection, view.CameraParallelScale = 1, 0.5
view.CameraPosition, view.CameraFocalPoint = (0.5, 0.5, 5), (0.5, 0.5, 0)
SaveState("square.pvsm")
"""


def test_a_state_draws_a_collated_case_and_a_damaged_step_fails_alone(pvbatch, tmp_path):
    fields = {"p": lambda x, y, z, t: x * t, "U": lambda x, y, z, t: (0, y, 1)}
    foam.write_case(tmp_path / "saved", foam.hexes(2), {"p": fields["p"]}, "01")
    pvbatch(tmp_path, SQUARE)
    foam.write_case(tmp_path / "case", foam.hexes(4), fields, "12345", lambda centre: 4 * centre[0])
    foam.collate(tmp_path / "case", group=2)
    damaged = tmp_path / "case/processors4_2-3/4/p"
    damaged.write_bytes(damaged.read_bytes()[:-40])
    views = {"v": {"paraview": {"state": "square.pvsm"}}}
    variables = {"p": {"range": [0, 5], "cmap": "gray"}}
    with pytest.raises(VizdaskError, match=r"processors4_2-3/4/p"):
        render(tmp_path, case="case", variables=variables, views=views, formats=["png"])
    for frame in (0, 1, 2, 4):
        expected = [x * (frame + 1) / 5 for x in (0.125, 0.375, 0.625, 0.875)]
        assert pixels(tmp_path, "v/p", frame)[32, 8::16, 0] / 255 == pytest.approx(
            expected, abs=0.01
        )


@pytest.mark.parametrize(
    ("name", "plain", "field"),
    [("collated", "binary", "U"), ("moving_collated", "moving", "cellDisplacement")],
)
def test_a_script_reads_what_openfoam_collated(name, plain, field, pvbatch, tmp_path):
    with tarfile.open(ROOT / "tests/sources/written/cases.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path)
    found = []
    for case in (name, plain):
        (folder := tmp_path / f"of_{case}").mkdir()
        (folder / "survey.py").write_text(SURVEY)
        Image.linear_gradient("L").resize((64, 64)).convert("RGB").save(folder / "frame.png")
        views = {"v": {"paraview": {"script": "survey.py"}}}
        render(folder, case=tmp_path / case, variables=[field], views=views, formats=["png"])
        found.append(json.loads((folder / "found.json").read_text()))
    assert len(found[0]) == 2 and found[0][0] != found[0][1]
    np.testing.assert_allclose(*found, rtol=1e-5, atol=1e-9)
