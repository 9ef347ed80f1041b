"""Constants that are a case's own, and patterns under `cases`."""

import shutil

import numpy as np
import pytest

import vizdask
from tests.python.projects import MID, plate
from tests.support import formats
from tests.support.campaigns import (
    assert_inside,
    do_tasks,
    render,
    unit_square,
    values,
    write_campaign,
)
from vizdask.planning.plan import Options, make_plan

RIGHT, _ = unit_square()
CP = {"Cp": {"expr": "p / q"}, "d": {"delta": "Cp"}}
FAST = {"case": "fast", "constants": {"q": 4}}


@pytest.fixture
def pair(tmp_path, monkeypatch):
    """With q = 1 and q = 4, both have the same Cp."""
    plate(tmp_path / "slow"), plate(tmp_path / "fast", 4)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def planned(folder, case=None, **keys):
    return make_plan(Options(write_campaign(folder, **{"views": MID} | keys), case=case))


def test_each_side_of_a_delta_has_its_own_constants(pair):
    variables = CP | {"g": {"expr": "grad(Cp).x"}, "m": {"mean": "Cp"}}
    variables |= {"dg": {"delta": "g"}, "dm": {"delta": "m"}}
    cases = {"a": "slow", "b": FAST, "twin": {"case": "slow", "constants": {"q": 0.5}}}
    render(pair, cases=cases, baseline="fast", constants={"q": 1}, variables=variables, views=MID)
    for name, expected in {"a/v/Cp": RIGHT + 1, "b/v/Cp": RIGHT + 1, "twin/v/d": RIGHT + 1}.items():
        assert_inside(values(pair, name), expected)
    for name in ("a/v/d", "b/v/d", "a/v/dg", "a/v/dm"):
        assert_inside(values(pair, name), 0 * RIGHT)
    assert_inside(values(pair, "twin/v/dg"), 1 + 0 * RIGHT)
    assert_inside(values(pair, "twin/v/dm"), RIGHT + 1.5)


def test_a_compared_iso_surface_and_only_follow_each_sides_constants(pair):
    camera = {"direction": "+x"}
    views = {"iso": {"iso": {"Cp": 1.5}, "camera": camera}, "v": MID["v"] | {"only": "Cp > 1.5"}}
    variables = CP | {"c": {"compare": "Cp"}}
    views = {name: view | {"variables": ["c"]} for name, view in views.items()}
    keys = {"constants": {"q": 1}, "times": {"to": 1}, "size": [192, 64]}
    render(pair, case="slow", baseline=FAST, variables=variables, views=views, **keys)
    for panel in np.split(values(pair, "iso/c"), 2, axis=1):
        assert np.nanmean(panel) == pytest.approx(1.5, abs=1e-4)
    for panel in np.split(values(pair, "v/c"), 3, axis=1)[:2]:
        assert np.nanmin(panel) == pytest.approx(1.5, abs=0.02)


def test_a_new_constant_of_the_baseline_redraws_only_the_delta(pair):
    keys = {"case": "slow", "constants": {"q": 1}, "variables": CP}
    render(pair, baseline="fast", views=MID, **keys)
    assert_inside(values(pair, "v/d"), -3 * (RIGHT + 1))
    plan = make_plan(Options(write_campaign(pair, baseline=FAST, views=MID, **keys)))
    assert [output.name for output in plan.outputs if output.reasons] == ["v/d"]


def test_a_result_that_an_option_names_keeps_its_constants(pair):
    cases = {"a": {"case": "slow", "constants": {"q": 2}}, "b": FAST, "c": "$UNSET/x"}
    plan = planned(pair, pair / "fast", cases=cases, baseline="slow", variables=CP)
    assert (plan.inputs[0].constants, plan.inputs[0].baseline_constants) == ({"q": 4}, {"q": 2})
    for keys in ({"cases": cases, "baseline": "fast"}, {"baseline": FAST}):
        (own,) = planned(pair, pair / "fast", variables=CP, **keys).inputs
        assert own.constants == own.baseline_constants == {"q": 4}


def test_a_paraview_script_is_told_its_cases_constants(pair, monkeypatch):
    monkeypatch.setattr("vizdask.planning.plan.check_paraview", lambda *_: None)
    (pair / "draw.py").write_text("print()")
    views = {"s": {"paraview": {"script": "draw.py", "arguments": ["--q={constants.q}"]}}}
    plan = planned(pair, cases=["s*", FAST], constants={"q": 1}, variables=["p"], views=views)
    works = [task.work for task in plan.tasks if task.kind.phase == "draw"]
    told = [(work.told["constants"], work.spec.settings.arguments) for work in works]
    assert told == [({"q": 1}, ("--q=1",)), ({"q": 4}, ("--q=4",))]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"cases": {"a": "slow", "b": FAST}, "baseline": "fast"}, "case 'a' has no constant 'q'"),
        ({"cases": [FAST], "baseline": "slow"}, "the baseline has no constant 'q'. Write"),
        (
            {"cases": {"a": FAST, "b": FAST | {"constants": {"q": 5}}}, "baseline": "fast"},
            "listed more than once, with different values of 'q'",
        ),
        ({"cases": {"a": FAST | {"constants": {"p": 1}}}}, r"yaml:\d+: 'p' is also a field"),
        ({"cases": {"a": {"constants": {"q": 1}}}}, "cases.a: 'case' is missing"),
        ({"cases": "runs/*"}, r"nothing matches 'runs/\*'"),
        ({"cases": "*.yaml"}, "matches no result, only vizdask.yaml"),
        ({"cases": ["s*", "slow"]}, "would both be named 'slow'"),
        ({"cases": {"a*": "slow"}}, "cannot name a file"),
    ],
)
def test_what_is_wrong_is_named(keys, message, pair):
    with pytest.raises(vizdask.InputError, match=message):
        planned(pair, variables=CP, **keys)


def test_a_command_gets_its_cases_constant_and_runs_again_only_for_that(pair):
    views = {"c": {"command": ["sh", "-c", "echo {constants.q} > {output}/q"]}}

    def run(**constants):
        cases = ["s*", FAST]
        plan = planned(pair, cases=cases, constants=constants, variables=["p"], views=views)
        plan.begin()
        do_tasks(plan, plan.tasks)
        return [task.id for task in plan.tasks]

    run(q=0.5)
    assert [(pair / f"out/{n}/c/p/q").read_text() for n in ("slow", "fast")] == ["0.5\n", "4\n"]
    assert run(q=2, other=1) == ["slow/c/p"]


def test_a_pattern_gives_results_in_natural_order_and_keeps_a_deleted_one(tmp_path):
    for name in ("aoa10", "aoa2", "aoa2.5"):
        plate(tmp_path / "runs" / name, times=["1"])
    (tmp_path / "runs/aoa2.log").write_text("End")
    (tmp_path / "runs/aoa_plots").mkdir()
    plan = render(tmp_path, cases="runs/aoa*", variables=["p"], views=MID)["plan"]
    assert [inputs.name for inputs in plan.inputs] == ["aoa2", "aoa2.5", "aoa10"]
    assert "leaves out runs/aoa2.log, runs/aoa_plots" in plan.notes[0]
    shutil.rmtree(tmp_path / "runs/aoa2")
    again = make_plan(Options(tmp_path))
    assert ([inputs.name for inputs in again.inputs], again.tasks) == (
        ["aoa2", "aoa2.5", "aoa10"],
        [],
    )


@pytest.mark.parametrize(
    ("cases", "steps"),
    [
        ("a/flow_*.vtu", {"flow_000.vtu": 1, "flow_001.vtu": 1}),
        ("*/flow_*.vtu", {"a": 2, "b": 2}),
        ("*/flow_001.vtu", {"a": 1, "b": 1}),
        ({"a": "a/flow_*.vtu"}, {"a": 2}),
        (["a/flow_00[0-9].vtu"], {"flow_00[0-9].vtu": 2}),
    ],
)
def test_patterns_and_numbered_series(cases, steps, tmp_path):
    for folder in (tmp_path / "a", tmp_path / "b"):
        folder.mkdir()
        for number in range(2):
            formats.save(formats.grid(number), folder / f"flow_{number:03}.vtu")
    views = MID | {"c": {"command": ["ls", "{case}"]}}
    plan = planned(tmp_path, cases=cases, variables=["p"], views=views)
    assert not any("[f]" in o.command.placeholders["case"] for o in plan.outputs if o.command)
    assert {inputs.name: len(inputs.steps) for inputs in plan.inputs} == steps
