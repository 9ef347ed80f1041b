"""What `init` foresees of a solver that has yet to run, and what a run makes of such a case."""

import pytest
import yaml

import vizdask
from tests.support import campaigns, foam
from tests.support.tunnels import COEFFICIENTS, IN_FLIGHT, init, log_coefficients, put, tunnel
from vizdask.errors import InputError


def unstarted(path, functions, steady=False, **keys):
    """Its start conditions include a field that its turbulence model does not have."""
    fields = dict.fromkeys(["k", "omega"], lambda x, y, z, t: 1) | keys.pop("fields", {})
    case = tunnel(path, times=["0"], fields=fields, **keys)
    control = "endTime 2; deltaT 0.5; writeControl timeStep; writeInterval 2;"
    put(case, "system/controlDict", f"FoamFile {{}} {control} functions {{\n{functions}\n}}")
    put(case, "constant/turbulenceProperties", "simulationType RAS; RAS { RASModel kEpsilon; }")
    if steady:
        put(case, "system/fvSchemes", "ddtSchemes { default steadyState; }")
    return case


def solve(case, **keys):
    solved = tunnel(
        case.with_name("solved"), times=["1", "2"], fields={"k": lambda x, y, z, t: 1}, **keys
    )
    log_coefficients(case)
    residuals = "# Time U_solver Ux_initial Ux_final p_initial\n1 PCG 1 0 1\n2 PCG 0.1 0 0.2\n"
    put(case, "postProcessing/solverInfo/0/solverInfo.dat", residuals)
    put(case, "postProcessing/taps/0/p", "# Time 0 1\n1 3 -1e300\n2 4 -1e300\n")
    put(case, "postProcessing/taps/0/U", "# Time 0 1\n1 (1 2 3) (4 5 6)\n2 (1 2 3) (4 5 6)\n")
    for step in ("1", "2"):
        (solved / step).rename(case / step)


@pytest.mark.parametrize("body", [IN_FLIGHT, None], ids=["body", "duct"])
@pytest.mark.parametrize("steady", [True, False], ids=["steady", "transient"])
def test_the_campaign_before_the_solver_is_that_after_it(tmp_path, body, steady):
    functions = "#includeFunc yPlus(a = (1 2), b = 3)\n#includeFunc coeffs\n#includeFunc solverInfo"
    taps = "taps { type probes; fields (p U omega); probeLocations ((0.1 0.1 0.1) (9 9 9)); }"
    case = unstarted(tmp_path / "case", f"{functions}\n{taps}", steady, body=body)
    put(case, "system/coeffs", COEFFICIENTS.partition("{")[2].removesuffix("}"))
    put(case, "postProcessing/coeffs/0/coefficient.dat", "# Time\tCd\tCl\n")
    before, _ = init(case)
    assert before["views"]["residuals"]["columns"] == ["*_initial"]
    assert before["views"]["probes"]["columns"] == ["U_*_x", "U_*_y", "U_*_z", "p_*"]
    vizdask.plan(tmp_path / "vizdask.yaml")  # a plain run is not refused meanwhile
    solve(case, body=body)
    drawn = {(r["view"], r["variable"]) for r in vizdask.plan(tmp_path / "vizdask.yaml")["renders"]}
    assert {("coefficients", "Cd"), ("residuals", "initial"), ("probes", "p")} < drawn
    after, _ = init(case)
    assert (before["times"], after["times"]) == ({"after": 0}, "last" if steady else {"after": 0})
    assert after == before | ({"times": "last", "formats": ["png"]} if steady else {})


@pytest.mark.parametrize(
    ("log", "times"),
    [("Time = 3", {"after": 0}), ("SIMPLE solution converged in 2 iterations", "last")],
)
def test_a_steady_case_keeps_its_steps_until_the_solver_has_ended(tmp_path, log, times):
    case = unstarted(tmp_path / "case", "", steady=True)
    put(case, "system/controlDict", "FoamFile {} endTime 500;")
    solve(case)
    put(case, "run.log", log)
    assert init(case)[0]["times"] == times


def test_a_case_with_only_the_meshers_fields_is_refused(tmp_path):
    fields = dict.fromkeys(["cellLevel", "thickness"], lambda x, y, z, t: 1)
    case = foam.write_case(tmp_path / "case", foam.hexes(2), fields, ["0"])
    with pytest.raises(InputError, match=r"only the mesher's fields.*0\.orig"):
        init(case)
    (case / "0").rename(case / "0.orig")
    with pytest.raises(InputError, match=r"no time steps.*restore0Dir"):
        init(case)
    assert not (tmp_path / "vizdask.yaml").exists()


@pytest.mark.parametrize("times", ["last", {"after": 0}])
@pytest.mark.parametrize(
    "keys", [{"cases": ["a", "b"]}, {"cases": ["b", "a"]}, {"case": "a", "baseline": "b"}]
)
def test_an_unstarted_case_hides_no_error_of_a_solved_one(tmp_path, keys, times):
    tunnel(tmp_path / "a", times=["1", "2"])
    unstarted(tmp_path / "b", "")
    views = {"loss": {"average": {"surface": "xmin"}}}
    keys = {"times": times, "variables": ["p", "pTypo"], "views": views} | keys
    put(tmp_path, "typo.yaml", yaml.safe_dump(keys))
    with pytest.raises(InputError, match="pTypo"):
        vizdask.plan(tmp_path / "typo.yaml")


def test_start_conditions_are_no_result_beside_a_solved_case(tmp_path):
    tunnel(tmp_path / "a", times=["1", "2"])
    unstarted(tmp_path / "b", "")
    keys = {"cases": ["a", "b"], "times": {"after": 0}, "variables": ["p"]}
    put(tmp_path, "both.yaml", yaml.safe_dump(keys | {"views": {"mid": {"slice": {"z": 0.5}}}}))
    plan = vizdask.plan(tmp_path / "both.yaml")
    assert [render["view"] for render in plan["renders"]] == ["a/mid"]
    assert "b has only its start conditions, so it is left out" in plan["warnings"][0]


@pytest.mark.parametrize(
    "function",
    [
        "a { type forceCoeffs; timeStart 5; }",
        "a { type forceCoeffs; region solid; }",
        "a { type forceCoeffs; writeControl none; }",
        "a { type forceCoeffs; enabled $unknown; }",
        'a { type forceCoeffs; #include "lost" }',
        "a { type forceCoeffs; coefficients (Cd CmPitch); }",
        "a { type forces; writeToFile false; }",
        "a { type solverInfo; fields (p); unheardOf 1; }",
        "#includeFunc solverInfo (p,U)",
        "a { type solverInfo; fields (T); }",
        "a { type probes; fields (omega); probeLocations ((0 0 0)); }",
        "#includeFunc solverInfo(p,U)",
        "#includeFunc residuals",
        "#if 0\n#includeFunc solverInfo\n#endif",
    ],
)
def test_a_history_that_may_never_come_is_not_drawn(tmp_path, function):
    deck, _ = init(unstarted(tmp_path / "case", function))
    assert not any("history" in view for view in deck["views"].values())


@pytest.mark.parametrize(
    ("function", "has_friction"),
    [
        ("#includeFunc wallShearStress", True),
        ("a { type wallShearStress; writeControl writeTime; }", True),
        ("a { type wallShearStress; writeControl writeTime; writeInterval 3; }", False),
        ("a { type wallShearStress; writeControl writeTime; writeFields no; }", False),
        ("a { type wallShearStress; writeControl writeTime; useNamePrefix yes; }", False),
    ],
)
def test_friction_is_foreseen_if_each_step_will_have_it(tmp_path, function, has_friction):
    deck, _ = init(unstarted(tmp_path / "case", function))
    assert ("wallShearStress" in deck["variables"]["drag"]["expr"]) == has_friction
    views = {render["view"] for render in vizdask.plan(tmp_path / "vizdask.yaml")["renders"]}
    assert ("scene" in views, "drag" in views) == (True, not has_friction)


def test_the_start_is_drawn_if_a_field_may_have_no_other_step(tmp_path):
    fields = {"s": lambda x, y, z, t: 1}
    deck, _ = init(case := unstarted(tmp_path / "case", "", True, body=None, fields=fields))
    assert ("s" in deck["variables"], "times" in deck) == (True, False)
    solve(case, body=None)
    vizdask.plan(tmp_path / "vizdask.yaml")


def test_the_start_conditions_do_not_stand_in_for_a_span_that_was_asked_for(tmp_path):
    case = unstarted(tmp_path / "case", "")
    with pytest.raises(InputError, match="no step is chosen"):
        vizdask.plan(campaigns.write_campaign(tmp_path, case=case, times={"from": 5}))
