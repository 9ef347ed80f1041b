"""What users wrote after the release's manual still means the same. Leave `manual/` as it is."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml

from tests.released import projects
from tests.released.projects import as_json
from tests.support import foam


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Shared, since planning writes nothing."""
    folder = tmp_path_factory.mktemp("released") / "project"
    shutil.copytree(Path(__file__).with_name("manual"), folder)
    cells = foam.with_hole(foam.hexes(4), 0.25, 0.75)
    fields = {"p": lambda x, y, z, t: x + t, "U": lambda x, y, z, t: (t, x, y)}
    more = {"alpha.water": lambda x, y, z, t: z, "grad(p)": lambda *_: (1, 0, 0)}
    more["R"] = lambda x, y, z, t: (x, y, z, x, y, z)
    foam.write_case(folder / "runs/variant", cells, fields | more, "12345678", lambda c: 2 * c[0])
    foam.write_case(folder / "runs/baseline", cells, fields | more, "12345678")
    foam.write_case(folder / "runs/offset", cells, fields, ["1.2", "4.2", "7.2"])
    return folder


def frames_of(plan):
    return {
        f"{render['view']}/{render['variable']}": render["frames"] for render in plan["renders"]
    }


def pools_of(plan):
    return {(pool["partition"], pool["stage"]): pool for pool in plan["pools"]}


def test_a_campaign_with_every_key(project):
    plan = as_json(project, "plan", "every_key.yaml", "--partition", "od_b6000")
    variables = yaml.safe_load((project / "every_key.yaml").read_text())["variables"]
    stills = {"M", "rmsp", "stdp", "minp", "maxp", "stress", "change", "streaks"}
    movies = ["oblique/p", "skin/Cp", "skin/dCp", "walls/both", "cores/U", "saved/p", "inline/p"]
    assert frames_of(plan) == {
        **{f"mid/{name}": 1 if name in stills else 3 for name in variables},  # at 2, 4 and 6
        **dict.fromkeys(movies, 3),
        "along/p": 48,
        "along/M": 48,
        "across/U": 5,
        "stats/p": 0,
        "stats/U": 0,
    }
    heavy = {render["variable"] for render in plan["renders"] if render["stage"] == "heavy"}
    assert heavy == {"energy", "flow", "dCp", "both", "change"}
    (speed,) = (r for r in plan["renders"] if (r["view"], r["variable"]) == ("mid", "U"))
    assert (speed["label"], speed["fps"]) == ("Speed", 12)
    assert set(speed["formats"]) == {"mp4", "png", "npy"}
    # The campaign's sizes replace the profile's 230 and 350 GB.
    pools = pools_of(plan)
    assert pools["od_b6000", "base"]["memory_gb"] == 1
    assert pools["od_b6000", "heavy"]["memory_gb"] < 10
    assert plan["output"] == str(project / "movies")
    assert not (project / "movies").exists()


def test_a_campaign_of_defaults(project):
    plan = as_json(project, "plan", "defaults.yaml")
    frames = frames_of(plan)
    assert [frames.get(f"mid/{field}") for field in ("p", "U", "R", "alpha.water")] == [8] * 4
    assert {(r["view"], r["fps"], *r["formats"]) for r in plan["renders"]} == {("mid", 24, "mp4")}
    assert plan["output"] == str(project / "vizdask-out")
    assert list(pools_of(plan)) == [("local", "base")]


@pytest.mark.parametrize(
    ("campaign", "frames"),
    [
        ("named_cases.yaml", {"low/mid/dp": 4, "high/mid/dp": 4}),
        ("listed_cases.yaml", {"baseline/mid/dp": 3, "variant/mid/dp": 3}),
        ("paraview.yaml", {"wake/p": 8, "wake/U": 8, "lines/U": 8}),
    ],
)
def test_several_cases_and_paraview_views(project, campaign, frames):
    assert frames_of(as_json(project, "plan", campaign, "--partition", "wings")) == frames


# Workers on a node and cores of each, base then heavy, by the barricade's arithmetic.
PACKING = {
    "od_b6000": [(3, 32), (2, 48)],
    "od_h200": [(8, 12), (4, 24)],
    "od_a100": [(2, 24), (1, 48)],
    "wings": [(3, 32), (2, 48)],
    "per_cpu": [(4, 10), (2, 20)],
    "no_memory": [(8, 1), (1, 8)],
    "grid": [(3, 32), (2, 48)],
    "pbs": [(3, 16), (2, 24)],
    "lsf": [(3, 16), (2, 24)],
}
ASKED_FOR = {
    "wings": [
        *("-p gpu", "-A aero", "--qos=night", "--wckey=wings", "--constraint=ib", "02:30:00"),
        *("--cpus-per-task=96", "--mem=747110M", "--gres=gpu:2", "/local/$USER", "--interface lo"),
        *("apptainer exec --nv", "/sw/vizdask.sif python3"),
    ],
    "per_cpu": [
        *("-p per_cpu", "--mem-per-cpu=5120M", "singularity exec", "--bind /data"),
        *("--bind /sw/licences:/licences", "--writable-tmpfs", "/sw/other.sif /opt/bin/python"),
    ],
    "no_memory": ["docker run", "vizdask:1"],
    "grid": [
        *("#$ -clear", "-q gpu.q", "-pe threads 96", "-l m_mem_free=747110M", "-l cuda=2"),
        *("-A aero", "-P wings", "-l qos=night", "-w n"),
    ],
    "pbs": [
        *("#PBS -q gpu", "select=1:", ":model=a100", ":ncpus=48", ":mem=747110mb", ":ngpus=2"),
        *("-A aero", "-P wings", "-l qos=night"),
    ],
    "lsf": [
        *("#BSUB -q gpu", "-n 48", "span[hosts=1]", "rusage[mem=747110MB/host]", "-M 747110MB"),
        *("num=2:mode=shared:j_exclusive=yes", "-G aero", "-P wings", "-sla night"),
    ],
}


def test_profiles_with_every_key(project):
    pools = pools_of(as_json(project, "plan", "commands.yaml", "--partition", ",".join(PACKING)))
    for name in PACKING:
        stages = [pools[name, "base"], pools[name, "heavy"]]
        assert [(p["workers_per_node"], p["cores_per_worker"]) for p in stages] == PACKING[name]
        script = stages[0]["job_script"].replace('"', "")
        assert [words for words in ASKED_FOR.get(name, ()) if words not in script] == [], script
        assert stages[0]["max_nodes"] == (7 if name == "wings" else 4)
    wings = pools["wings", "base"]
    assert (wings["threads_per_worker"], wings["gpu_of_worker"]) == (16, [0, 1, 0])
    assert wings["share_gb"] == pytest.approx(768 * 0.95 / 3)
    assert pools["per_cpu", "base"]["share_gb"] == pytest.approx((220 - 20) / 4)
    assert "#SBATCH --mem" not in pools["no_memory", "base"]["job_script"]


def test_a_local_profile_and_the_options_of_plan(project, tmp_path):
    options = ["--profiles", project / "cluster_profiles", "--output", tmp_path / "elsewhere"]
    options += ["--partition", "desk", "--max-nodes", 1, "--interface", "lo", "--force"]
    plan = as_json(tmp_path, "plan", project / "commands.yaml", *options)
    assert plan["output"] == str(tmp_path / "elsewhere")
    assert [(pool["memory_gb"], pool["job_script"]) for pool in plan["pools"]] == [(1, None)] * 2


@pytest.mark.cold_start
def test_a_python_program(tmp_path):
    shutil.copytree(Path(__file__).with_name("manual"), tmp_path, dirs_exist_ok=True)
    projects.write_case(tmp_path / "case", [1, 2])
    good = "case: case\nsize: [32, 32]\nannotations: false\nformats: npy\nvariables: [p]\n"
    (tmp_path / "good.yaml").write_text(good)
    (tmp_path / "misspelt.yaml").write_text(good.replace("size", "sise"))
    failing = "output: failed\nvariables: [p]\nviews: {stats: {command: [sh, -c, exit 3]}}\n"
    (tmp_path / "failing.yaml").write_text(failing)

    command = [sys.executable, "program.py"]
    done = subprocess.run(command, cwd=tmp_path, text=True, capture_output=True, timeout=240)
    assert done.returncode == 0, done.stdout + done.stderr
    seen = json.loads((tmp_path / "seen.json").read_text())

    printed = as_json(tmp_path, "plan", "commands.yaml", "--partition", "od_b6000")
    assert seen["plan"] == printed
    assert seen["good"] == ["done", 0, str(tmp_path / "vizdask-out"), []]
    values = np.load(tmp_path / "vizdask-out/mid/p/000001.npy")
    assert np.nanmean(values) == pytest.approx(projects.pressure(0.5, 0.5, 2), abs=0.1)
    state, exit_code, (failure,) = seen["failing"]
    assert (state, exit_code) == ("failed", 1) and "stats/p" in failure
    is_input_error, message = seen["misspelt"]
    assert is_input_error and "sise" in message
    assert seen["results"] == [[number**2, "heavy"] for number in range(4)]
