"""A package outside the tree adds a reader and a function: those of the manual."""

import json
import pickle
import shutil
import sys

import numpy as np
import pytest

import vizdask
from tests.python.projects import MID, plate
from tests.support import formats
from tests.support.campaigns import ROOT, render, values, write_campaign
from tests.test_docs import blocks
from vizdask._util import plugins
from vizdask.fields.installed import _loaded
from vizdask.sources.vtk import reader_process
from vizdask.sources.vtk.formats import find_format
from vizdask.sources.vtk.formats.installed import _format_of

MANUAL = "\n".join(blocks(ROOT / "docs/how-to/write-a-plugin.md", "python"))
POINTS = "[vizdask.sources]\nlattice = {0}:Lattice\n[vizdask.functions]\nmach = {0}:mach\n"
VARIABLES = {"T": {"range": [0, 500]}, "Ma": {"expr": "mach(U, T)", "range": [0, 1]}}
SOUND = (1.4 * 287 * 300) ** 0.5


@pytest.fixture
def install(tmp_path, monkeypatch):
    """As pip would, and then as if Python had been started again."""
    (site := tmp_path / "site").mkdir()
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=":")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        for cached in (plugins._entry_points, _loaded, find_format, _format_of):
            cached.cache_clear()
        for module in site.glob("*.py"):
            sys.modules.pop(module.stem, None)
        plugins.loaded_packages.clear()
        reader_process._dismiss()

    def write(name="mysolver", version="1.0", code=MANUAL, points=POINTS):
        for earlier in site.glob(f"{name}-*"):
            shutil.rmtree(earlier)
        (info := site / f"{name}-{version}.dist-info").mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        (info / "entry_points.txt").write_text(points.format(name))
        (site / f"{name}.py").write_text(code)
        forget()

    yield write
    forget()


def lattices(folder):
    """T = 300 and U = (100 t, 0, 0)."""
    folder.mkdir()
    for time in (1, 2):
        with (folder / f"flow_{time}.lattice").open("wb") as file:
            np.savez(
                file, T=np.full((2, 2, 2), 300.0), U=np.full((2, 2, 2, 3), [100.0 * time, 0, 0])
            )
    return folder


def middle(folder, name, frame):
    return values(folder, name, frame)[32, 32]


def redrawn(facts):
    return {output.name for output in facts["plan"].outputs if output.reasons}


def test_they_work_on_slurms_workers(slurm, install, tmp_path):
    install()
    write_campaign(tmp_path, case=lattices(tmp_path / "case"), variables=VARIABLES, views=MID)
    result = vizdask.run(tmp_path, partition="od_b6000", interface="lo", max_nodes=1)
    record = json.loads((result.output / "run.json").read_text())
    assert (result.failures, record["versions"]["mysolver"]) == ((), "1.0")
    assert record["jobs"] and middle(tmp_path, "v/Ma", 1) == pytest.approx(200 / SOUND)


def test_a_new_version_redraws_what_it_touched_and_keeps_archived_steps(install, tmp_path):
    reader, function = POINTS.split("[vizdask.functions]")
    function = f"[vizdask.functions]{function}"
    install("reading", points=reader), install("physics", points=function)
    formats.save(formats.grid(), tmp_path / "other.vtu")
    own = {"case": lattices(tmp_path / "case"), "variables": VARIABLES, "views": MID}
    other = {"case": tmp_path / "other.vtu", "variables": ["p"], "views": MID}
    render(tmp_path, **own), render(tmp_path / "other", **other)
    (tmp_path / "case/flow_1.lattice").rename(tmp_path / "case/flow_3.lattice")
    render(tmp_path, **own)

    install("physics", "1.1", MANUAL.replace("1.4 * 287", "4 * 1.4 * 287"), function)
    facts = render(tmp_path, **own)
    assert (redrawn(facts), set(facts["phases"])) == ({"v/Ma"}, {"draw"})
    machs = [middle(tmp_path, "v/Ma", frame) for frame in range(3)]
    assert machs == pytest.approx(np.array([50, 100, 50]) / SOUND)

    install("reading", "2.0", MANUAL.replace("values.reshape", "1.5 * values.reshape"), reader)
    assert redrawn(render(tmp_path, **own)) == {"v/T", "v/Ma"}
    assert [middle(tmp_path, "v/T", frame) for frame in range(3)] == [300, 450, 450]
    assert not render(tmp_path, **own)["phases"] + render(tmp_path / "other", **other)["phases"]


def test_a_worker_without_the_drivers_version_says_so(install, tmp_path):
    install()
    keys = {"case": lattices(tmp_path / "case"), "variables": VARIABLES, "views": MID}
    plan = render(tmp_path, **keys)["plan"]
    reading = pickle.dumps(next(t.work for t in plan.tasks if t.kind.phase == "extract"))
    drawing = next(t.work for t in plan.tasks if t.output == ("v", "Ma")).series.scalar[0]
    install(version="1.1")
    with pytest.raises(vizdask.VizdaskError, match=r"from mysolver 1\.0, .* has mysolver 1\.1"):
        pickle.loads(reading)
    install(points="")
    with pytest.raises(vizdask.VizdaskError, match=r"function 'mach' .* the worker .* lacks it"):
        drawing.components({"U": 3, "T": 1})


def test_a_file_with_steps_and_parts_of_its_own(install, tmp_path):
    install(
        code="import vizdask\nfrom tests.support.formats import halves\n"
        "class Lattice(vizdask.Reader):\n"
        "    has_static_mesh = True\n"
        "    def times(self, path): return [0.5, 2]\n"
        "    def read(self, path, step): return dict(zip('ab', halves([0.5, 2][step])))\n"
    )
    (tmp_path / "all.lattice").write_text("steps")
    render(tmp_path, case="all.lattice", variables=["U"], views={"v": MID["v"] | {"parts": "b"}})
    found = vizdask.load(tmp_path / "out").extract("v", "U")
    assert (list(found.times), found.points[:, 0].min()) == ([0.5, 2], 2)
    np.testing.assert_allclose(found.values[1], formats.vector(found.points, 2), atol=1e-5)


@pytest.mark.parametrize(
    ("code", "formula", "message"),
    [
        ("import absent", "mach(U, p)", "mysolver 1.0 cannot be loaded: ModuleNotFoundError"),
        (MANUAL, "mach(U)", r"takes \(velocity, temperature\)"),
        (MANUAL, "mach(p, p)", "the formula of 'v': the function 'mach' .* failed: AxisError"),
        (MANUAL, "mahc(U, p)", "Did you mean 'mach'"),
        ("def mach(p): return p.max()", "mach(p)", "must give a row for each"),
    ],
    ids=["broken", "arguments", "fails", "misspelt", "shape"],
)
def test_a_function_that_cannot_be_used_is_named(code, formula, message, install, tmp_path):
    install(code=code)
    with pytest.raises(vizdask.InputError, match=message):
        vizdask.plan({"case": plate(tmp_path / "case"), "variables": {"v": {"expr": formula}}})


def test_a_name_that_two_packages_give_is_refused(install, tmp_path):
    install("one"), install("other")
    with pytest.raises(
        vizdask.InputError, match=r"Both the reader of 'lattice' from .* Remove one"
    ):
        vizdask.plan({"case": lattices(tmp_path / "case"), "output": tmp_path / "out"})


def test_what_is_built_in_imports_no_package_but_names_those_that_it_hides(install, tmp_path):
    points = POINTS.replace("lattice", "vtu = x:y\nlog").replace("mach", "sqrt")
    install(code="raise SystemExit", points=points)
    (case := tmp_path / "case").mkdir()
    formats.save(formats.grid(), case / "flow.vtu")
    (case / "a.log").write_text("End")
    keys = {"case": case, "variables": {"v": {"expr": "sqrt(p)"}}, "output": tmp_path / "out"}
    plan = vizdask.plan(keys)
    assert plan["frames"]["total"] == 1
    hidden = [note.split("'")[1] for note in plan["notes"] if "from mysolver" in note]
    assert hidden == ["sqrt", "vtu"]
