"""What `init` guesses, what it refuses to guess, and that all it writes can be run."""

import json
import shutil

import jsonschema
import numpy as np
import pytest
import yaml

import vizdask
from tests.support import foam
from tests.support.tunnels import (
    AMBIENT,
    AT_YMIN,
    COEFFICIENTS,
    EMPTY,
    IN_FLIGHT,
    KINEMATIC,
    ON_ZMIN,
    PASCALS,
    SIDES,
    SPEED,
    SYMMETRY,
    WALL,
    init,
    log_coefficients,
    put,
    set_units,
    table,
    tunnel,
    with_all_offers,
)
from vizdask.sources.openfoam import case as foam_case
from vizdask.sources.openfoam.setup import boundary
from vizdask.sources.openfoam.syntax.lists import NumberList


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
