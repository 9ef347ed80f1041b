"""What `init` guesses, what it refuses to guess, and that all it writes can be run."""

import csv
import json
import re
import shutil

import jsonschema
import numpy as np
import pytest
import yaml

import vizdask
from tests.support import campaigns, foam
from vizdask.errors import InputError
from vizdask.planning.starter import write_starter
from vizdask.sources.openfoam import case as foam_case
from vizdask.sources.openfoam.setup import boundary
from vizdask.sources.openfoam.syntax.lists import NumberList

SPEED, AMBIENT = 20, 7
SIDES = [axis + end for axis in "xyz" for end in ("min", "max")]
KINEMATIC, PASCALS = "[0 2 -2 0 0 0 0]", "[1 -1 -2 0 0 0 0]"
WALL, SYMMETRY, EMPTY = "type wall;", "type symmetryPlane;", "type empty;"
GRID = np.array([0, 0.2, 0.4, 0.6, 1])
# Cubes with sides of 0.2.
IN_FLIGHT = [0.2, 0.4, 0.4], [0.4, 0.6, 0.6]
ON_ZMIN = [0.2, 0.4, 0], [0.4, 0.6, 0.2]
AT_YMIN = [0.2, 0, 0.4], [0.4, 0.2, 0.6]
COEFFICIENTS = """coeffs { type forceCoeffs; patches (body); magUInf 20; rhoInf 1.3;
    dragDir (1 0 0); liftDir (0 0 1); }"""


def tunnel(
    path, body=IN_FLIGHT, velocity=(SPEED, 0, 0), outlet="xmax", units=KINEMATIC, zs=GRID, **keys
):
    """A unit cube with a uniform stream, whose pressure falls by 100 for each unit along it."""
    along = np.array(velocity) / np.linalg.norm(velocity)
    fields = {
        "U": lambda x, y, z, t: velocity,
        "p": lambda x, y, z, t: AMBIENT - 100 * (along @ [x, y, z]),
    } | keys.pop("fields", {})
    cells = foam.hexes(GRID, GRID, zs)
    cells = keys.pop("cells", foam.with_hole(cells, *body) if body else cells)
    case = foam.write_case(path, cells, fields, encoding=foam.Encoding(binary=False), **keys)
    for side in re.findall(r"[xyz]m(?:in|ax)", next(case.rglob("boundary")).read_text()):
        given = f"fixedValue; value uniform {AMBIENT}" if side == outlet else "zeroGradient"
        foam.set_condition(case, "p", side, f"type {given};")
    set_units(case, "p", units)
    return case


def set_units(case, field, units):
    for file in case.rglob(field):
        file.write_text(file.read_text().replace("[0 1 -1 0 0 0 0]", units))


def put(case, name, text):
    (case / name).parent.mkdir(parents=True, exist_ok=True)
    (case / name).write_text(text)


def log_coefficients(case):
    rows = "".join(f"{n}\t0.3\t0.1\t0\n" for n in range(1, 4))
    put(case, "postProcessing/coeffs/0/coefficient.dat", f"# Time\tCd\tCl\tCs\n{rows}")


def init(case):
    """The campaign, and its comments as one line."""
    write_starter(case, case.parent, force=True)
    text = (case.parent / "vizdask.yaml").read_text()
    return yaml.safe_load(text), " ".join(re.findall(r"^ *# (.*)", text, re.MULTILINE))


def with_all_offers(folder):
    path = folder / "vizdask.yaml"
    path.write_text(re.sub(r"(?m)^( *)#(?=\S)", r"\1", path.read_text()))
    return path


def table(folder, deck, view, variable):
    """Runs one of the campaign's plots."""
    keys = "case", "constants", "variables", "mirror", "times"
    kept = {key: deck[key] for key in keys if key in deck}
    campaigns.render(folder, **kept, views={view: deck["views"][view]}, size=[320, 240])
    with (folder / "out" / view / f"{variable}.csv").open() as file:
        return {key: np.array(column, float) for key, *column in zip(*csv.reader(file))}  # noqa: B905


def test_a_body_on_the_ground_gets_a_scene_a_section_and_its_history(tmp_path):
    case = tunnel(tmp_path / "car", ON_ZMIN, types={"zmin": WALL})
    put(case, "system/controlDict", 'FoamFile {} endTime 1; functions { #include "more" }')
    put(case, "system/more", COEFFICIENTS)
    put(case, "system/fvSchemes", "ddtSchemes { default steadyState; }")
    log_coefficients(case)
    deck, comments = init(case)
    assert deck["constants"] == {"U_inf": SPEED, "p_inf": AMBIENT}
    assert (deck["times"], "mirror" in deck) == ("last", False)
    scene = deck["views"]["scene"]
    skin, vortices, lines = scene["layers"]
    assert (skin, scene["floor"]) == ({"surface": "body", "color": "Cp"}, True)
    assert vortices["iso"] == {"Q": pytest.approx(0.5 * (SPEED / 0.2) ** 2)}
    assert 0 < lines["seeds"]["from"][0] < 0.2
    assert scene["region"]["x"][0] <= 0.2 < 0.6 < scene["region"]["x"][1]
    assert deck["views"]["coefficients"] == {"history": "coeffs", "columns": ["Cd", "Cl"]}
    for origin in ("U on 'xmin'", "p on 'xmax'", "the wall 'zmin'"):
        assert f"Guessed from {origin}" in comments
    deck["views"]["section"]["interpolate"] = "flat"
    section = table(tmp_path, deck, "section", "Cp")
    assert section["value"] == pytest.approx(-100 * section["x"] / (SPEED**2 / 2), abs=1e-5)

    init(case)
    offered = with_all_offers(tmp_path)
    assert {"drag", "delta"} < {render["view"] for render in vizdask.plan(offered)["renders"]}
    schema = json.loads((tmp_path / "vizdask.schema.json").read_text())
    jsonschema.validate(yaml.safe_load(offered.read_text()), schema)


@pytest.mark.parametrize(
    ("velocity", "outlet"),
    [((SPEED, 0, 0), "xmax"), ((0, -SPEED, 0), "ymin"), ((16, 0, 12), "xmax")],
)
def test_drag_is_positive_along_the_stream(tmp_path, velocity, outlet):
    friction = {"wallShearStress": lambda x, y, z, t: tuple(-0.1 * np.array(velocity))}
    case = tunnel(tmp_path / "case", velocity=velocity, outlet=outlet, fields=friction)
    set_units(case, "wallShearStress", KINEMATIC)
    deck, _ = init(case)
    assert "floor" not in deck["views"]["scene"]
    force = 100 * 0.2**3 + 0.1 * SPEED * 6 * 0.2**2  # buoyancy in that gradient, and friction
    assert table(tmp_path, deck, "drag", "drag")["value"] == pytest.approx(force / (SPEED**2 / 2))


def test_a_plane_case_gets_a_drag_coefficient_and_no_scene(tmp_path):
    body, flat = ([0.2, 0.4, 0], [0.4, 0.6, 1]), {"zmin": EMPTY, "zmax": EMPTY}
    deck, _ = init(tunnel(tmp_path / "case", body, zs=1, types=flat))
    assert list(deck["views"]) == ["mid", "section", "drag"]
    assert deck["views"]["mid"]["slice"] == {"z": 0.5}
    assert table(tmp_path, deck, "drag", "drag")["value"] == pytest.approx(20 / (SPEED**2 / 2))


@pytest.mark.parametrize(
    ("body", "types", "mirror"),
    [
        (AT_YMIN, {"ymin": SYMMETRY, "ymax": SYMMETRY, "zmax": SYMMETRY}, {"y": 0}),
        (([0.2, 0.6, 0], [0.4, 1, 0.2]), {"ymax": SYMMETRY, "zmin": WALL}, {"y": 1}),
        (([0.2, 0, 0], [0.4, 0.2, 0.2]), dict.fromkeys(SIDES[2:], SYMMETRY), [{"y": 0}, {"z": 0}]),
        (IN_FLIGHT, dict.fromkeys(SIDES[2:], SYMMETRY), None),
        (([0.2, 0, 0.4], [0.4, 1, 0.6]), {"ymin": SYMMETRY, "ymax": SYMMETRY}, None),
        (None, {"ymin": SYMMETRY}, None),
    ],
    ids=["half", "half at the high end", "quarter", "far field", "endless", "no body"],
)
def test_only_a_symmetry_plane_that_cuts_the_body_is_a_mirror(tmp_path, body, types, mirror):
    deck, _ = init(tunnel(tmp_path / "case", body, types=types))
    assert deck.get("mirror") == mirror
    vizdask.plan(with_all_offers(tmp_path))


def around_an_f():
    def solid(cell):
        x, y, z = cell.centre
        return 0.2 < x < 0.8 and 0.4 < y < 0.6 and z < 0.8 and (x < 0.4 or z > 0.6 or 0.2 < z < 0.4)

    return [cell for cell in foam.hexes(5) if not solid(cell)]


def test_the_section_of_an_intricate_body_keeps_to_its_top(tmp_path):
    deck, _ = init(tunnel(tmp_path / "case", cells=around_an_f(), types={"zmin": WALL}))
    heights = table(tmp_path, deck, "section", "Cp")["z"]
    assert 0.36 <= heights.min() < heights.max() == pytest.approx(0.8)
    assert deck["views"]["section"]["only"] == "normal.z < 0"


def test_the_section_leaves_out_the_parts_that_lie_under_others(tmp_path):
    def named(face, cell):
        return ["roof" if face[2] > 0.5 else "shelf"] if foam.patch_of(face) == "body" else None

    walls = dict.fromkeys(["zmin", "roof", "shelf"], WALL)
    deck, _ = init(tunnel(tmp_path / "case", cells=around_an_f(), patches_of=named, types=walls))
    assert table(tmp_path, deck, "section", "Cp")["z"].min() > 0.5  # the shelf is at 0.4


def test_a_doubtful_mirror_is_only_offered(tmp_path):
    def named(face, cell):
        return ["ground"] if face[2] == 0 else None

    standing = tunnel(tmp_path / "a", ON_ZMIN, patches_of=named, types={"ground": SYMMETRY})
    slipping = tunnel(tmp_path / "b", AT_YMIN)
    foam.set_condition(slipping, "U", "ymin", "type slip;")
    for case, doubt in ((standing, "that of a ground"), (slipping, "only a slip boundary")):
        deck, comments = init(case)
        assert "mirror" not in deck
        assert doubt in comments
        assert "mirror" in yaml.safe_load(with_all_offers(tmp_path).read_text())


def test_true_pressure_needs_a_density(tmp_path):
    case = tunnel(tmp_path / "case", units=PASCALS, fields={"T": lambda x, y, z, t: 300})
    deck, comments = init(case)
    assert "Cp" not in deck["variables"]
    assert "density in place of 1" in comments
    assert deck["views"]["scene"]["layers"][0]["color"] == "p"
    vizdask.plan(with_all_offers(tmp_path))

    gas = "thermoType { equationOfState perfectGas; } mixture { specie { molWeight 28.9; } }"
    put(case, "constant/thermophysicalProperties", gas)
    deck, _ = init(case)
    assert deck["constants"]["rho_inf"] == pytest.approx(AMBIENT * 28.9 / (8314.47 * 300), 1e-4)
    assert deck["variables"]["Cp"]["expr"] == "(p - p_inf) / (0.5 * rho_inf * U_inf**2)"


def test_without_a_reference_pressure_there_is_no_cp(tmp_path):
    deck, comments = init(tunnel(tmp_path / "case", outlet=None))
    assert "Cp" not in deck["variables"]
    assert "pressure in place of 0" in comments


def test_a_function_object_that_disagrees_with_the_inlet_is_named(tmp_path):
    case = tunnel(tmp_path / "case", velocity=(-30, 0, 0), outlet="xmin")
    put(case, "system/controlDict", f"functions {{ {COEFFICIENTS} }}")
    log_coefficients(case)
    deck, comments = init(case)
    assert deck["constants"]["U_inf"] == 30
    assert "'coeffs' has magUInf 20" in comments
    assert "dragDir is not along the stream, -x" in comments


def test_the_walls_of_a_duct_are_no_body(tmp_path):
    def named(face, cell):
        return ["duct"] if 0.2 < face[0] < 0.4 and foam.patch_of(face)[0] in "yz" else None

    walls = dict.fromkeys(["duct", *SIDES[2:]], WALL)
    deck, _ = init(tunnel(tmp_path / "case", None, patches_of=named, types=walls))
    assert "constants" not in deck
    assert deck["views"]["scene"]["layers"][1]["seeds"]["patch"] == ["xmin"]
    vizdask.plan(with_all_offers(tmp_path))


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


@pytest.mark.parametrize(("field", "first"), [("T", 1), ("alpha.water", 0)])
def test_the_start_is_left_out_unless_it_shows_a_liquid(tmp_path, field, first):
    case = tunnel(tmp_path / "case", times=["0", "1", "2"], fields={field: lambda x, y, z, t: 1})
    put(case, "postProcessing/coeffs/0/coefficient.dat", "# Time Cd\n0.001 1\n2 1\n")
    deck, _ = init(case)
    deck["views"]["tap"] = {"probes": [[0.1, 0.1, 0.1]], "variables": ["p"]}
    assert table(tmp_path, deck, "tap", "p")["time"][0] == first
    assert table(tmp_path, deck, "coefficients", "Cd")["time"][0] == 0.001


def test_a_half_written_step_changes_no_guess(tmp_path):
    case = tunnel(tmp_path / "case", times=["1", "2"])
    whole, _ = init(case)
    (case / "2/U").write_text((case / "2/U").read_text()[:400])
    assert init(case)[0] == whole


def test_a_decomposed_case_gives_the_same_campaign(tmp_path):
    whole, _ = init(case := tunnel(tmp_path / "case", AT_YMIN, types={"ymin": SYMMETRY}))
    shutil.rmtree(case)
    # The first rank has neither the inlet nor the outlet.
    keys = {"piece_of": lambda c: (c[0] < 0.2) + 2 * (c[0] > 0.6), "types": {"ymin": SYMMETRY}}
    assert init(tunnel(case, AT_YMIN, **keys))[0] == whole
    assert init(foam.collate(case))[0] == whole


def test_a_binary_mesh_is_only_sampled(tmp_path, monkeypatch):
    fields = {"U": lambda x, y, z, t: (SPEED, 0, 0)}
    cells = foam.with_hole(foam.hexes(5), *AT_YMIN)
    case = foam.write_case(tmp_path / "case", cells, fields, ["1", "2"], types={"ymin": SYMMETRY})
    monkeypatch.setattr(boundary, "_FACES", 40)
    monkeypatch.delattr(NumberList, "read")
    monkeypatch.delattr(NumberList, "blocks")
    deck, _ = init(case)
    assert (deck["mirror"], deck["constants"]) == ({"y": 0}, {"U_inf": SPEED})


def test_a_mesh_that_is_too_dear_to_look_at_has_the_body_of_its_forces(tmp_path, monkeypatch):
    case = tunnel(tmp_path / "case", AT_YMIN, types={"ymin": SYMMETRY})
    put(case, "system/controlDict", f"functions {{ {COEFFICIENTS} }}")
    monkeypatch.setattr(boundary, "MOST_BYTES", 0)
    monkeypatch.setattr(foam_case.FoamCase, "cell_counts", lambda self: (10**9, 10**6))
    monkeypatch.delattr(foam_case.FoamCase, "outline")
    deck, _ = init(case)
    assert deck["views"] == {"skin": {"surface": "body", "variables": ["Cp"]}}
    assert "mirror" not in deck


def test_names_stay_text(tmp_path):
    names = ["no", "1e3", "a:b#c,&*", "2027-01-01", "é\u2028😀"]

    def named(face, cell):
        is_body = foam.patch_of(face) == "body"
        return [names[int(face @ [10, 20, 40] + 0.5) % len(names)]] if is_body else None

    body = [0.2, 0.2, 0.2], [0.6, 0.6, 0.6]
    types = dict.fromkeys([*names, "zmin"], WALL)
    case = tunnel(tmp_path / "$HOME: #1\n", body, patches_of=named, types=types)
    deck, _ = init(case)
    assert sorted(deck["views"]["section"]["section"]["surface"]) == sorted(names)
    vizdask.plan(with_all_offers(tmp_path))
