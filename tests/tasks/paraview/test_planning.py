"""What is refused before anything is submitted. None of it needs ParaView."""

import re

import pytest

from tests.support import foam, formats
from tests.support.campaigns import VARIANT, write_campaign
from tests.support.paraview import EXAMPLE, stand_in
from vizdask.clusters.sites import find_partitions
from vizdask.config.campaign.load import load_campaign
from vizdask.errors import InputError
from vizdask.planning.plan import Options, make_plan
from vizdask.planning.programs.paraview import check_paraview

STATE = (EXAMPLE / "wake.pvsm").read_text()
FILE = "../cases/baseline/case.foam"
CONTOUR = """<Proxy group="filters" type="Contour" id="1"><Property name="SelectInputScalars">
<Element/><Element/><Element/><Element value="0"/><Element value="nut"/></Property></Proxy>"""
STL = """<Proxy group="sources" type="stlreader" id="1"><Property name="FileNames">
<Element value="car.stl"/></Property></Proxy>"""


@pytest.fixture(autouse=True)
def some_pvbatch(isolated, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(stand_in(tmp_path / "pvbatch").parent))


def plan(folder, text=STATE, view=None, **paraview):
    (folder / "wake.pvsm").write_text(text)
    views = {"own": {"paraview": paraview or {"state": "wake.pvsm"}, **(view or {})}}
    variables = {"p": {}, "mean": {"mean": "p"}}
    return make_plan(
        Options(write_campaign(folder, case=VARIANT, variables=variables, views=views))
    )


def with_proxy(proxy, text=STATE):
    return text.replace("</ServerManagerState>", proxy + "</ServerManagerState>")


BAD = {
    "Did you mean 'wake.pvsm'": {"state": "woke.pvsm"},
    r"wake.pvsm:\d+: it is not a ParaView state, or it is cut short": {"text": STATE[:5000]},
    "it is not a ParaView state. Save": {"text": (EXAMPLE / "wake.pvcc").read_text()},
    "no OpenFOAM reader": {"text": STATE.replace('"OpenFOAMReader"', '"ExodusIIReader"')},
    "reads several cases.*'readers'": {"text": STATE.replace(FILE, "/other/case.foam", 1)},
    "no reader 'foam'": {"state": "wake.pvsm", "readers": ["foam"]},
    "the patch 'wing', which .* lacks": {"text": STATE.replace("patch/body", "patch/wing")},
    "the field 'nut', which .* lacks": {
        "text": with_proxy(CONTOUR, STATE.replace('value="p"', 'value="nut"'))
    },
    "also reads .*car.stl, which is missing": {"text": with_proxy(STL)},
    "no Python script": {"script": "wake.pvsm"},
    "either 'state' or 'script'": {"state": "wake.pvsm", "script": "a.py"},
    "'mean' is a .* statistic.* Remove it": {"view": {"variables": ["p", "mean"]}},
}


@pytest.mark.parametrize("words", BAD)
def test_bad_input_is_refused_at_its_line(words, tmp_path):
    with pytest.raises(InputError, match=rf"vizdask.yaml:\d+: .*{words}"):
        plan(tmp_path, **BAD[words])


def test_a_state_of_two_cases_names_the_reader_to_replace(tmp_path):
    text = STATE.replace(FILE, str(VARIANT / "case.foam"), 1)
    made = plan(tmp_path, text, state="wake.pvsm", readers=["OpenFOAMReader2"])
    assert [task.kind.phase for task in made.tasks] == ["measure", "range", "draw"]
    assert all(task.kind.uses_gpu == (task.kind.phase != "range") for task in made.tasks)
    assert any(re.search("'mean' .* left out", note) for note in made.notes)


def test_a_local_run_needs_a_pvbatch(tmp_path):
    plan(tmp_path)
    source, partitions = load_campaign(tmp_path), find_partitions("local", None)
    check_paraview(source, partitions)
    (tmp_path / "pvbatch").unlink()
    with pytest.raises(InputError, match=r"vizdask.yaml:\d+: 'pvbatch' is not on PATH. Install"):
        check_paraview(source, partitions)


def test_a_case_that_paraview_would_misread_is_refused(tmp_path):
    (tmp_path / "a.py").write_text("pass")
    foam.write_case(tmp_path / "mixed", foam.hexes(2), {"p": lambda *_: 1}, "12")
    foam.write_case(tmp_path / "mixed", foam.hexes(2), {"p": lambda *_: 1}, "3", lambda c: 2 * c[0])
    for case, words in (
        ("mixed", "cannot read all steps"),
        (formats.vtu(tmp_path), "take OpenFOAM"),
    ):
        views = {"own": {"paraview": {"script": "a.py"}}}
        with pytest.raises(InputError, match=words):
            make_plan(Options(write_campaign(tmp_path, case=case, variables="p", views=views)))
