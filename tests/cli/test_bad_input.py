import re
import shutil

import pytest

import vizdask
from tests.support import campaigns, foam
from tests.support.campaigns import BASELINE, VARIANT, movie_frames, write_campaign

SOUND = f"""\
case: {VARIANT}
baseline: {BASELINE}
size: [320, 180]
variables:
  p: {{range: [0, 1]}}
  Cp: {{expr: 2 * p}}
views:
  mid:
    slice: {{z: 1.01}}
  skin:
    surface: [body]
"""


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("[0, 1]}", "[0, 1}", 5, "invalid YAML"),
        ("    slice", "\tslice", 9, "tab"),
        ("    slice", "\u00a0   slice", 9, "no-break space"),
        ("size: ", "size:\u00a0", 3, "no-break space"),
        ("  Cp:", "  p:", 6, "'p' is given twice (first on line 5)"),
        ("size:", "sise:", 3, "unknown key 'sise'. Did you mean 'size'?"),
        ("range:", "rnage:", 5, "Did you mean 'range'?"),
        ("[0, 1]", "[0,5, 1,5]", 5, "Decimals are written with a point"),
        ("[0, 1]", "[1, 0]", 5, "1 is not below 0"),
        ("[0, 1]", "[0, .nan]", 5, "expected a valid number"),
        ("range: [0, 1]", "cmap: virdis", 5, "Did you mean 'viridis'?"),
        ("  p: {", "  P: {", 5, "has no field 'P'. Did you mean 'p'?"),
        ("  p: {", "  wallShearStress.x: {", 5, "'wallShearStressx: {expr: wallShearStress.x}'"),
        ("2 * p}", "2 * p}\n  m: {mean: Cp.xy}", 7, "A component needs a variable"),
        ("  Cp:", "  ../Cp:", 6, "cannot name a file"),
        ("2 * p", "2 * wallShearStres", 6, "Did you mean 'wallShearStress'?"),
        ("2 * p", "\"__import__('os').getcwd()\"", 6, "is not allowed"),
        ("2 * p", "2 * Cp", 6, "defined by itself"),
        ("2 * p", "p.x", 6, "It is a scalar"),
        ("expr: 2 * p", "lic: p", 6, "'p' is not a vector"),
        ("expr: 2 * p", "delta: Q", 6, "baseline"),
        ("z: 1.01", "z: 2.5", 9, "x from -3 to 9, y from -3 to 3, z from 0 to 2"),
        ("z: 1.01", "origin: [0, 0, 1], normal: [0, 0, 0]", 9, "cannot be [0, 0, 0]"),
        ("[body]", "[bdoy]", 11, "has no patch 'bdoy'. Did you mean 'body'?"),
        ("[body]", "[body]\n    variables: [cp]", 12, "Did you mean 'Cp'?"),
        ("[body]", "[body]\n    camera: {direction: top, up: [0, 0, 1]}", 12, "line of sight"),
        ("surface: [body]", "command: python stats.py", 11, "a list of arguments"),
        ("expr: 2 * p", "mean: Cq", 6, "has no field 'Cq'"),
        ("expr: 2 * p", "mean: p, max: p", 6, "exclude each other"),
        ("expr: 2 * p", "compare: U", 6, "has no field 'U'"),
        ("expr: 2 * p", "compare: p, scale: log", 6, "cannot reach 0"),
        ("expr: 2 * p", "delta: p, scale: log", 6, "both signs"),
        ("expr: 2 * p", "delta: p, delta_range: [0, 1]", 6, "Write 'range'"),
        ("[0, 1]", "[0, 1], scale: log", 5, "cannot reach 0"),
        ("[0, 1]", "[0, 1], lines: many", 5, "a list of levels"),
        ("range: [0, 1]", "percentile: [1, 101]", 5, "from 0 to 100"),
        ("slice: {z: 1.01}", "sweep: {z: [1, 3]}", 9, "outside the mesh"),
        ("slice: {z: 1.01}", "sweep: {z: [1, 1]}", 9, "does not move"),
        ("slice: {z: 1.01}", "sweep: {z: [0, 1], time: 61.1}", 9, "The nearest is 61"),
        ("slice: {z: 1.01}", "sweep: {from: [0, 0, 0]}", 9, "'from' and 'to'"),
        ("z: 1.01}", "z: 1.01}\n    camera: front", 10, "edge on"),
        ("z: 1.01}", "z: 1.01}\n    body: bdoy", 10, "Did you mean 'body'?"),
        ("[body]", "[body]\n    camera: nsoe\ncameras: {nose: top}", 12, "Did you mean 'nose'?"),
        ("[body]", "[body]\n    camera: a\ncameras:\n  a: {zoom: 0}", 14, "greater than 0"),
        ("[body]", "[body]\n    camera: absent.pvcc", 12, "absent.pvcc"),
        ("size: [320, 180]", "cases: [a/run, b/run]", 3, "the same name"),
        ("size: [320, 180]", "cases: [a]", 3, "exclude each other"),
        ("[320, 180]", "[321, 181]", 3, "Use [320, 180]"),
        ("size: [320, 180]", "times: {from: 100}", 3, "runs from 60.5 to 66"),
        ("size: [320, 180]", "stages: {base: {memory: 230}}", 3, "Write 230GB"),
        ("size: [320, 180]", "stages: {base: {memory: 900TB}}", 3, "fits no node"),
        ("cases/variant", "cases/varaint", 1, "Did you mean 'variant'?"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_its_fix(old, new, line, message, tmp_path):
    (tmp_path / "vizdask.yaml").write_text(SOUND.replace(old, new, 1))
    with pytest.raises(
        vizdask.InputError, match=rf"^\S+/vizdask.yaml:{line}: .*{re.escape(message)}"
    ):
        vizdask.run(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["vizdask.yaml"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--partition", "od_a10"], "Did you mean 'od_a100'?"),
        (["--interface", "ib77"], "no network interface 'ib77'"),
        (["--profiles", "absent"], "no such folder"),
        (["--output", "vizdask.yaml/out"], "cannot be written"),
        (["vizdsk.yaml"], "Did you mean 'vizdask.yaml'?"),
    ],
)
def test_the_command_exits_2_on_bad_input(arguments, message, tmp_path):
    (tmp_path / "vizdask.yaml").write_text(SOUND)
    done = campaigns.vizdask("run", *arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_a_damaged_file_fails_only_what_needs_it_until_it_is_whole(tmp_path):
    fields = {"p": lambda x, y, z, t: x * t, "T": lambda x, y, z, t: y}
    case = foam.write_case(tmp_path / "case", foam.hexes(3), fields, "123", lambda c: 3 * c[0])
    views = {"v": {"slice": {"z": 0.5}}, "iso": {"iso": {"T": 0.5}}}
    campaign = write_campaign(
        tmp_path, case=case, variables=["p", "T"], views=views, formats=["png", "mp4"]
    )
    damaged = case / "processor1/2/p"
    shutil.copy(damaged, tmp_path / "whole")
    damaged.write_bytes(damaged.read_bytes()[:200])

    done = campaigns.vizdask("run", campaign)
    assert done.returncode == 1
    assert re.search(rf"{damaged}:\d+: a list of 9 values is cut short", done.stdout)
    for view in views:
        assert sorted(
            p.name for p in (tmp_path / "out" / view).rglob("*") if "p" in p.parts[-2:]
        ) == ["000000.png", "000002.png", "p"]
        assert not (tmp_path / "out" / view / "p.mp4").exists()
        assert len(movie_frames(tmp_path / "out" / view / "T.mp4")) == 3

    shutil.copy(tmp_path / "whole", damaged)
    campaigns.succeed("run", campaign)
    assert [len(movie_frames(tmp_path / "out" / view / "p.mp4")) for view in views] == [3, 3]


def test_a_view_that_shows_nothing_fails_alone(tmp_path):
    views = {"far": {"slice": {"z": 1}, "region": {"x": [90, 91]}}, "near": {"slice": {"z": 1}}}
    done = campaigns.vizdask(
        "run", write_campaign(tmp_path, case=BASELINE, variables=["p"], views=views)
    )
    assert done.returncode == 1
    assert re.search(
        r"Failed: far/p: \S+vizdask.yaml:\d+: nothing of .* is in the picture", done.stdout
    )
    assert len(list((tmp_path / "out/near/p").glob("*.png"))) == 12
