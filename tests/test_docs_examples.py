"""Every YAML example in the manual runs, with small frames and two steps.

A page's examples are merged in their order, as its reader would add them to one file. They run on
the example cases, in a folder that has a stand-in for each file that the manual asks for.
"""

import json
import shutil
import sys

import numpy as np
import pytest
import yaml
from PIL import Image

from tests.support import foam
from tests.support.campaigns import (
    EXAMPLES,
    ROOT,
    in_process,
    render,
    succeed,
    write_yaml,
)
from tests.support.paraview import stand_in
from tests.support.scenes import write_cloud
from tests.test_docs import PAGES, blocks, is_profile, name_of

SMALL = {"size": [160, 120], "times": {"last": 2}, "formats": ["png"]}

# These need ParaView. tests/tasks/paraview runs the same state and script where it is installed.
PLANNED_ONLY = {"how-to/use-paraview.md": ("wake", "lines")}

# An example that starts another campaign on its page, by its number there.
NEW_CAMPAIGNS = {
    "how-to/build-a-scene.md": (1,),
    "how-to/choose-a-view.md": (-2, -1),
    "how-to/compare-cases.md": (1,),
}

# These go through `vizdask run`. The others do the same tasks in this process, without Dask.
BY_THE_COMMAND = (
    "tutorial.md",
    "how-to/run-every-night.md",
    "how-to/run-on-slurm.md",
    "how-to/run-your-own-commands.md",
    "how-to/write-a-plugin.md",
)

WRITES_A_FILE = "import sys, pathlib\npathlib.Path(sys.argv[-1], 'result.txt').write_text('1')\n"
DRAWS = """import shutil, sys
for number, _ in enumerate(sys.argv[1].split(",")):
    shutil.copy("picture.png", f"{sys.argv[2]}/{number}.png")
"""


def motorbike(path):
    """A block on the plane y = 0, with a vortex behind it."""
    edges = np.linspace(-1, 3, 9), np.linspace(0, 1, 5), np.linspace(0, 1.5, 7)
    cells = foam.with_hole(foam.hexes(*edges), (0, 0, 0), (1, 0.25, 0.75))

    def velocity(x, y, z, t):
        swirl = 60 * np.exp(-((y - 0.5) ** 2 + (z - 0.75) ** 2) / 0.25)
        return 20, -swirl * (z - 0.75), swirl * (y - 0.5)

    def patches_of(face, cell):
        is_bike = 0 <= face[0] <= 1 and 0 < face[1] <= 0.25 and 0 < face[2] <= 0.75
        return ["motorBikeGroup" if is_bike else "tunnel"]

    fields = {"p": lambda x, y, z, t: 50 * x, "U": velocity}
    foam.write_case(path, cells, fields, ("1", "2"), patches_of=patches_of)


def dam_break(path):
    cells = foam.with_hole(foam.hexes(5), (0.4, 0.4, 0), (0.6, 0.6, 0.2))
    fields = {"alpha.water": lambda x, y, z, t: 1 - z}
    foam.write_case(path, cells, fields, patches_of=lambda face, cell: ["walls"])


def spray(path):
    across = np.linspace(-0.005, 0.005, 4)
    cells = foam.hexes(across, np.linspace(0.08, 0.1, 4), across)
    foam.write_case(path, cells, {"C7H16": lambda x, y, z, t: y})
    places, speeds = np.array([[0, 0.09, 0], [0, 0.095, 0]]), np.array([[0.0, 1, 0], [0, 2, 0]])
    cloud = path / "1/lagrangian/sprayCloud"
    write_cloud(cloud, places, [[0], [0]], d=np.full(2, 5e-4), U=speeds)


def heated_box(path):
    fields = {"T": lambda x, y, z, t: 300 + x, "U": lambda x, y, z, t: (100, 0, 0)}
    foam.write_case(path, foam.hexes(2), fields)


# The example cases lack these examples' patches or fields. Each is known by a word that it uses.
STAND_IN_CASES = {
    "motorBikeGroup": motorbike,
    "alpha.water": dam_break,
    "sprayCloud": spray,
    "mach(": heated_box,
}


def examples(page, of_profiles):
    found = (yaml.safe_load(block) for block in blocks(page, "yaml"))
    return [keys for keys in found if is_profile(keys) == of_profiles]


def merged(parts):
    whole = {}
    for key, value in (item for part in parts for item in part.items()):
        if key == "variables" and isinstance(value, list):
            value = {name: {} for name in value}
        if key in ("variables", "views"):
            assert not value.keys() & whole.get(key, {}).keys(), "one example would hide another"
            value = whole.get(key, {}) | value
        whole[key] = value
    return whole


def campaigns():
    for page in PAGES:
        parts, name = examples(page, of_profiles=False), name_of(page)
        starts = [0, *(number % len(parts) for number in NEW_CAMPAIGNS.get(name, ()))]
        for start, end in zip(starts, [*starts[1:], len(parts)], strict=True):
            if start < end:
                yield pytest.param(name, merged(parts[start:end]), id=f"{name}-{start}")


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    """The example cases, with the logs of two function objects."""
    folder = shutil.copytree(EXAMPLES / "cases", tmp_path_factory.mktemp("manual") / "cases")
    rows = "".join(f"{60 + n / 8} {2 + np.sin(n)} {2 + np.cos(n)}\n" for n in range(49))
    for name, columns in (
        ("forceCoeffs1/0/coefficient.dat", "Cd Cl"),
        ("solverInfo1/0/solverInfo.dat", "p_initial p_final"),
    ):
        write(folder / "variant/postProcessing" / name, f"# Time {columns}\n{rows}")
    return folder


@pytest.fixture
def folder(cases, tmp_path, monkeypatch):
    """A reader's folder, which is also the home folder."""
    (tmp_path / "cases").symlink_to(cases)
    for name in ("wake.pvsm", "animate.py", "maps.json", "wake.pvcc"):
        shutil.copy(EXAMPLES / "paraview" / name, tmp_path)
    Image.linear_gradient("L").save(tmp_path / "picture.png")
    plugin = "\n".join(blocks(ROOT / "docs/how-to/write-a-plugin.md", "python"))
    for name, text in {
        "stats.py": WRITES_A_FILE,
        "drag.py": WRITES_A_FILE,
        "draw.py": DRAWS,
        "data/areas.csv": "area\n1\n",
        "tunnel.csv": "x,Cp\n-0.4,1\n0.4,-1\n",
        "taps.csv": "x/c,upper,lower\n0,1,1\n1,-1,-0.5\n",
        "bin/python": f'#!/bin/sh\nexec "{sys.executable}" "$@"\n',
        "bin/mail": '#!/bin/sh\necho "$2" > mailed\n',
        "site/manual_plugin.py": plugin,
        "site/manual_plugin-1.dist-info/METADATA": "Name: manual_plugin\nVersion: 1\n",
        "site/manual_plugin-1.dist-info/entry_points.txt": (
            "[vizdask.functions]\nmach = manual_plugin:mach\n"
        ),
    }.items():
        write(tmp_path / name, text)
    stand_in(tmp_path / "bin/pvbatch")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    return tmp_path


def run(folder, monkeypatch, page, keys):
    """Returns the output folder."""
    if page not in BY_THE_COMMAND:
        render(folder, annotations=True, **keys)
        return folder / "out"
    if page == "how-to/write-a-plugin.md":
        monkeypatch.setenv("PYTHONPATH", str(folder / "site"), prepend=":")
    if "output" in keys:
        monkeypatch.setenv("HOME", str(folder))
    succeed("run", write_yaml(folder / "vizdask.yaml", keys))
    return folder / keys.get("output", "vizdask-out").removeprefix("~/")


@pytest.mark.parametrize(("page", "example"), list(campaigns()))
def test_every_campaign_runs(page, example, folder, monkeypatch):
    keys = ({} if "cases" in example else {"case": "cases/variant"}) | SMALL | example
    if page == "how-to/choose-a-view.md" and "cameras" in example:
        # test_docs.py checks that this is the page's YAML, with the variables of each view added.
        keys |= yaml.safe_load((EXAMPLES / "gallery.yaml").read_text()) | SMALL | {"output": "out"}
    if any(view.get("spectrum") for view in keys.get("views", {}).values()):
        keys["times"] = {"last": 8}
    for word, write_case in STAND_IN_CASES.items():
        if word in json.dumps(example):
            write_case(folder / "stand-in")
            keys["case"] = "stand-in"
    if planned := PLANNED_ONLY.get(page):
        assert in_process("plan", write_yaml(folder / "vizdask.yaml", keys)).exit_code == 0
        keys["views"] = {name: view for name, view in keys["views"].items() if name not in planned}

    output = run(folder, monkeypatch, page, keys)

    made = [
        path.relative_to(output)
        for pattern in ("*.png", "result.txt")
        for path in output.rglob(pattern)
    ]
    names = {part.removesuffix(".png") for path in made for part in path.parts}
    assert names >= set(keys.get("views", ["mid"]))
    for view in keys.get("views", {"mid": {}}).values():
        has_own = "history" in view or "color" in json.dumps(view)
        assert names >= set(view.get("variables", () if has_own else keys.get("variables", ())))
    if "notify" in keys:
        assert (folder / "mailed").read_text() == f"{keys['name']}: done\n"


@pytest.mark.parametrize(
    "profile",
    [
        pytest.param(profile, id=f"{name_of(page)}-{number}")
        for page in PAGES
        for number, profile in enumerate(examples(page, of_profiles=True))
    ],
)
def test_every_profile_gives_a_job_script(profile, folder):
    """No Slurm answers here, so a profile that would ask it for its nodes is given some."""
    write_yaml(folder / "profiles/gpu.yaml", {"node": {"cpus": 8, "memory": "64GB"}} | profile)
    campaign = write_yaml(folder / "vizdask.yaml", {"case": "cases/variant", **SMALL})
    done = in_process("plan", campaign, "--partition", "gpu", "--profiles", folder / "profiles")
    assert done.exit_code == 0
    assert "Job script of gpu base" in done.output
