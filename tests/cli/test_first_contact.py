"""`inspect`, `init`, a result without a campaign, and the JSON Schema."""

import json
import re

import jsonschema
import numpy as np
import pytest
import yaml

import vizdask
from tests.support import campaigns, foam
from tests.support.campaigns import EXAMPLES, ROOT, VARIANT, movie_frames, render, succeed, values

FIELDS = {
    "alpha.water": lambda x, y, z, t: x + t,
    "U": lambda x, y, z, t: (3 * t, 4 * t, 0),
    "grad(p)": lambda x, y, z, t: (x, y, z),
    "rho:u #2": lambda x, y, z, t: z,
}


@pytest.fixture
def case(tmp_path):
    cells = foam.hexes(4, np.array([0, 0.1]), 4)
    return foam.write_case(tmp_path / "résultat 1", cells, FIELDS, ["1", "2"], lambda c: c[0] > 0.5)


def test_inspect_tells_what_a_result_holds(case):
    (case / "processor0/2/grad(p)").unlink()
    found = json.loads(succeed("inspect", case, "--ranges", "--json"))
    assert (found["format"], found["cells"], found["times"]) == ("openfoam", 16, [1, 2])
    assert found["bounds"] == [0, 1, 0, 0.1, 0, 1]
    assert "xmin" in found["parts"]
    assert (
        found["fields"]["U"].items() >= {"association": "cell", "components": 3, "max": 10}.items()
    )
    assert [found["fields"]["alpha.water"][end] for end in ("min", "max")] == [2, 3]
    assert found["fields"]["grad(p)"]["steps"] == 1
    assert re.search(r"U +vector +cells +m/s +2\s", succeed("inspect", case))


def test_inspect_names_a_damaged_field_and_shows_the_rest(case):
    (case / "processor1/2/U").write_bytes((case / "processor1/2/U").read_bytes()[:250])
    done = campaigns.vizdask("inspect", case, "--ranges", "--json")
    assert done.returncode == 1
    assert "processor1/2/U" in json.loads(done.stdout)["problems"][0]
    assert "alpha.water" in json.loads(done.stdout)["fields"]


def test_a_result_needs_no_campaign(case, tmp_path):
    before = sorted(case.rglob("*"))
    succeed("run", case.name, cwd=tmp_path)
    movies = {path.name: movie_frames(path) for path in (tmp_path / "vizdask-out/mid").iterdir()}
    assert sorted(movies) == ["U.mp4", "alpha.water.mp4", "grad(p).mp4", "rho_u _2.mp4"]
    picture = movies["rho_u _2.mp4"][1]  # z, on the slice across the thin side
    assert picture[120, 960, 0] > 150 > picture[900, 960, 0]
    assert sorted(case.rglob("*")) == before
    assert "No run is live" in succeed("cancel", cwd=tmp_path)


def test_the_campaign_that_init_writes_plans_as_it_is_and_with_every_line_it_offers(case, tmp_path):
    succeed("init", case.name, cwd=tmp_path)
    path = tmp_path / "vizdask.yaml"
    assert vizdask.plan(path)["frames"]["total"] == 12
    offered = re.sub(r"(?m)^( *)#(?=\S)", r"\1", path.read_text())
    path.write_text(offered)
    renders = vizdask.plan(path)["renders"]
    assert len({r["variable"] for r in renders}) == 10
    assert len({r["view"] for r in renders}) == 3
    schema = json.loads((tmp_path / "vizdask.schema.json").read_text())
    jsonschema.validate(yaml.safe_load(offered), schema)

    again = campaigns.vizdask("init", VARIANT, cwd=tmp_path)
    assert (again.returncode, path.read_text()) == (2, offered)


@pytest.mark.parametrize(
    ("options", "files"),
    [([], [*EXAMPLES.glob("**/*.yaml")]), (["--profile"], [*ROOT.glob("cluster_profiles/*")])],
    ids=["campaigns", "profiles"],
)
def test_the_schema_takes_our_own_files_and_marks_a_wrong_key(options, files):
    validator = jsonschema.Draft202012Validator(json.loads(succeed("schema", *options)))
    for content in (yaml.safe_load(file.read_text()) for file in files):
        validator.validate(content)
        assert not validator.is_valid(content | {"colour": "red"})
    assert files


def test_awkward_field_names_work_in_formulas(case, tmp_path):
    variables = {
        "a": {"expr": "2*alpha.water - grad(p).x"},
        "b": {"expr": "vector(`rho:u #2`, 'alpha.water').x"},
    }
    render(tmp_path, case=case, variables=variables, views={"v": {"slice": {"y": 0.05}}})
    right, up = campaigns.unit_square()
    assert values(tmp_path, "v/a")[32, 20] == pytest.approx(right[32, 20] + 2)
    assert values(tmp_path, "v/b")[20, 32] == pytest.approx(up[20, 32])
