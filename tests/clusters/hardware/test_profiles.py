import shlex

import pytest

import vizdask
from tests.support.campaigns import succeed, write_probes, write_yaml

KEYS = ("workers_per_node", "cores_per_worker", "threads_per_worker", "memory_gb", "gpus")
NODE = {"cpus": 96, "threads_per_core": 2, "memory": "768GB", "gpus": 2}


def plan(folder, partition, profile=None, **keys):
    if profile:
        write_yaml(folder / f"profiles/{partition}.yaml", profile)
    campaign = write_probes(folder, {"b": {}}, {"h": {}}, **keys)
    return vizdask.plan(
        campaign, partition=partition, profiles=profile and folder / "profiles", interface="lo"
    )


def shapes(planned):
    return [tuple(pool[key] for key in KEYS) for pool in planned["pools"]]


@pytest.mark.parametrize(
    ("partition", "expected"),
    [
        ("od_b6000", [(3, 32, 16, 230, 2), (2, 48, 24, 350, 2)]),
        ("od_h200", [(8, 12, 12, 175, 2), (4, 24, 24, 350, 2)]),
        ("od_a100", [(2, 24, 24, 230, 1), (1, 48, 48, 350, 1)]),
    ],
)
def test_the_shipped_profiles_give_the_reference_shapes(partition, expected, tmp_path):
    planned = plan(tmp_path, partition)
    assert shapes(planned) == expected
    assert [pool["resources"] for pool in planned["pools"]] == [
        {"MEM": e[3], "GPU": 1} for e in expected
    ]
    assert ("assumed" in planned["notes"][0]) == (partition == "od_a100")
    assert not (tmp_path / "out").exists()


def test_slurm_replaces_assumed_figures_and_caps_stated_ones(slurm, tmp_path):
    assert shapes(plan(tmp_path, "od_a100")) == [(1, 24, 24, 230, 1), (1, 24, 24, 350, 1)]
    boastful = {"partition": "od_b6000", "node": NODE | {"memory": "4TB", "gpus": 4}}
    boastful["stages"] = {"base": {"memory": "230GB", "cores": 8}, "heavy": {"memory": "350GB"}}
    planned = plan(tmp_path, "mine", boastful)
    assert shapes(planned) == [(3, 32, 16, 230, 2), (2, 48, 24, 350, 2)]
    assert "--mem=768000M" in planned["pools"][0]["job_script"]
    with pytest.raises(vizdask.InputError, match=r"mine.yaml:1: .* Did you mean 'od_b6000'"):
        plan(tmp_path, "mine", boastful | {"partition": "od_b600"})


def test_another_memory_size_drops_the_pin_with_a_note(tmp_path):
    planned = plan(tmp_path, "od_b6000", stages={"base": {"memory": "50GB"}})
    assert shapes(planned)[0] == (14, 6, 3, 50, 2)
    assert "pin is dropped" in planned["pools"][0]["notes"][0]


def test_a_pin_that_overcommits_is_refused_with_the_right_one(tmp_path):
    profile = {"node": NODE, "stages": {"base": {"memory": "230GB", "cores": 24}}}
    with pytest.raises(vizdask.InputError, match=r"mine.yaml:9: 24 cores let 4 tasks .* Use 32"):
        plan(tmp_path, "mine", profile)


def test_a_stage_runs_only_where_it_fits(tmp_path):
    planned = plan(tmp_path, "od_b6000,od_h200", stages={"heavy": {"memory": "900GB"}})
    assert [pool["partition"] for pool in planned["pools"] if pool["stage"] == "heavy"] == [
        "od_h200"
    ]


@pytest.mark.parametrize(
    ("style", "expected"),
    [("mem", ["--mem=747110M"]), ("mem-per-cpu", ["--mem-per-cpu=7782M"]), ("none", [])],
)
def test_memory_is_requested_in_the_sites_style(style, expected, tmp_path):
    profile = {"node": NODE, "memory_request": style, "stages": {"base": {"memory": "230GB"}}}
    script = plan(tmp_path, "mine", profile)["pools"][0]["job_script"]
    assert [word for word in script.split() if word.startswith(("--mem=", "--mem-per"))] == expected


def test_paths_stay_text_in_a_job_script(tmp_path):
    script = plan(tmp_path, "od_b6000", output="a b; $(c)'d")["pools"][0]["job_script"]
    assert f"{tmp_path}/a b; $(c)'d/.vizdask/keys/key.pem" in shlex.split(script.splitlines()[-1])


def test_the_plan_shows_the_table_the_arithmetic_and_the_scripts(tmp_path, monkeypatch):
    monkeypatch.setenv("SBATCH_PARTITION", "od_h200")
    monkeypatch.setenv("VIZDASK_PARTITION", "od_b6000")
    text = " ".join(succeed("plan", write_probes(tmp_path, {"b": {}}), "--interface=lo").split())
    assert "od_b6000 base 3 32 16 230 GB 0,1,0" in text
    assert "729.6 GB usable ÷ (230 GB + 0.2 GB a worker) = 3" in text
    assert "#SBATCH --cpus-per-task=96" in text


def test_the_plan_prints_in_any_locale(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert "usable ? (" in succeed("plan", write_probes(tmp_path, {"é": {}}))
