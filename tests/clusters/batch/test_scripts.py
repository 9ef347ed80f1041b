"""The scripts that `plan` prints, with no batch system installed."""

import csv
import os
import shlex
import subprocess

import dask
import dask_jobqueue  # noqa: F401 - or else a test's settings would take its defaults with them
import pytest

import vizdask
from tests.support.campaigns import write_probes, write_yaml
from vizdask.clusters.batch import system_named
from vizdask.errors import InputError

PROFILE = {
    "node": {"cpus": 96, "threads_per_core": 2, "memory": "768GB", "gpus": 2},
    "stages": {"base": {"memory": "230GB"}},
    "walltime": "01:30:10",
}
WHO_PAYS = {"account": "aero", "qos": "high", "project": "wings"}


@pytest.fixture
def script(tmp_path):
    def of(scheduler, **profile):
        write_yaml(tmp_path / "p/gpu.yaml", PROFILE | profile | {"scheduler": scheduler})
        plan = vizdask.plan(
            write_probes(tmp_path, {"b": {}}, name="rear wing; $(é)"),
            partition="gpu",
            profiles=tmp_path / "p",
        )
        return plan["pools"][0]["job_script"]

    return of


def directives(text):
    return [line.partition(" ")[2] for line in text.splitlines()[1:] if line.startswith("#")]


@pytest.mark.parametrize(
    ("scheduler", "extra", "expected"),
    [
        (
            "sge",
            "-l ib=1",
            "-clear; -N vizdask-rear-wing-RUN; -q gpu; -P wings; -j y; -l h_rt=01:30:10; "
            "-pe smp 96; -l mem_free=7782M; -l gpu=2; -l qos=high; -A aero; "
            "-S /bin/bash -V -r n -o /dev/null; -l ib=1",
        ),
        (
            "pbs",
            ["-l select=2:ncpus=1:model=a100", "-l place=excl"],
            "-N rear-w-RUN; -q gpu; -A aero; -l select=1:ncpus=96:model=a100:mem=747110mb:ngpus=2; "
            "-l walltime=01:30:10; -P wings; -l qos=high; -V; -r n; -m n; -j oe; -o /dev/null; "
            "-l place=excl",
        ),
        (
            "lsf",
            "-x",
            '-J vizdask-rear-wing-RUN; -q gpu; -P "wings"; -n 96; -R "span[hosts=1]"; -W 1:31; '
            '-rn; -o /dev/null; -R "rusage[mem=747110MB/host]"; -M 747110MB; '
            '-gpu "num=2:mode=shared:j_exclusive=yes"; -G aero; -sla high; -x',
        ),
    ],
)
def test_directives_are_ours_whatever_jobqueue_yaml_says(
    scheduler, extra, expected, script, tmp_path
):
    theirs = {
        "cores": 1,
        "ncpus": 1,
        "mem": 1,
        "queue": "small",
        "resource-spec": "select=1",
        "log-directory": str(tmp_path / "logs"),
        "job-directives-skip": ["-"],
        "job-extra-directives": ["-n 1"],
    }
    with dask.config.set({f"jobqueue.{scheduler}.{key}": value for key, value in theirs.items()}):
        text = script(scheduler, directives=extra, **WHO_PAYS)
    assert directives(text) == expected.split("; ")
    subprocess.run(["bash", "-n"], input=text, text=True, check=True)


@pytest.mark.parametrize("scheduler", ["sge", "pbs", "lsf"])
def test_a_plain_job_asks_for_neither_memory_nor_gpus(scheduler, script):
    text = script(scheduler, memory_request="none", node={"cpus": 8, "memory": "768GB"})
    asked = " ".join(line for line in directives(text) if line != "-q gpu")
    assert not [word for word in ("mem", "-M", "gpu", "None", "False") if word in asked]


def test_memory_is_asked_for_as_the_site_counts_it(script):
    names = {"parallel_environment": "shm", "memory_resource": "ram", "gpu_resource": "card"}
    text = script("sge", grid_engine=names | {"memory_per": "job"})
    assert {"-pe shm 96", "-l ram=747110M", "-l card=2"} <= set(directives(text))
    assert '-R "rusage[mem=7782MB]"' in directives(script("lsf", memory_request="mem-per-cpu"))


@pytest.mark.parametrize("name", ["smp 1", "$(id)", "h_vmem=4G", "smp\n"])
def test_a_name_that_is_more_than_a_name_is_refused(name, script):
    with pytest.raises(InputError, match=r"(?s)gpu.yaml:\d+.*parallel_environment.*qconf -spl"):
        script("sge", grid_engine={"parallel_environment": name})


@pytest.mark.parametrize(
    ("variables", "seen", "expected"),
    [
        ({"SGE_HGR_gpu": "2 3"}, 4, "2,3"),
        ({"SGE_HGR_gpu": "gpu3 GPU10"}, 0, "3,10"),
        ({"SGE_HGR_gpu": "GPU-0a-1 GPU-fb-2"}, 4, "GPU-0a-1,GPU-fb-2"),
        ({"SGE_HGR_gpu": "gpu1 gpu1"}, 4, "1"),  # a site may list a GPU twice, to share it
        ({"SGE_HGR_gpu": "2 3"}, 2, "0,1"),  # the others are hidden from the job
        ({"SGE_HGR_gpu": "2 3", "CUDA_VISIBLE_DEVICES": "5,6"}, 8, "5,6"),
        ({"SGE_HGR_gpu": "2"}, 4, "unset"),  # amounts
        ({"SGE_HGR_gpu": "2.000000"}, 4, "unset"),
        ({}, 4, "unset"),
    ],
)
def test_rsmap_ids_become_the_visible_gpus(variables, seen, expected, script, tmp_path):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\n" + "echo GPU n: a model\n" * seen)
    (tmp_path / "nvidia-smi").chmod(0o755)
    text = script("sge")
    lines = text[text.index("gpus=") : text.index("\nfi\n") + 4]
    done = subprocess.run(
        ["bash", "-c", lines + "printenv CUDA_VISIBLE_DEVICES || echo unset"],
        env={"PATH": f"{tmp_path}:{os.defpath}", **variables},
        text=True,
        capture_output=True,
    )
    assert (done.stdout.strip(), done.stderr) == (expected, "")


def test_without_rsmap_the_variable_is_not_read(script):
    assert "SGE_HGR" not in script("sge", grid_engine={"rsmap": False})


@pytest.mark.parametrize(
    ("scheduler", "kept", "dropped"),
    [
        ("sge", "SGE_ROOT SGE_CELL SGE_QMASTER_PORT PERL5LIB", "SGE_HGR_gpu JOB_ID NSLOTS PE"),
        ("slurm", "SLURM_CONF SLURM_JWT SLURM_SACK_SOCKET", "SLURM_UMASK SBATCH_EXPORT"),
        ("pbs", "PBS_DEFAULT PBS_CONF_FILE", "PBS_DPREFIX PBS_JOBID NCPUS"),
        ("lsf", "LSF_ENVDIR LSB_DEFAULTPROJECT", "BSUB_STDERR LSB_JOBID LSB_BJOBS_FORMAT"),
    ],
)
def test_only_the_variables_that_name_the_site_are_inherited(scheduler, kept, dropped):
    inherited = dict.fromkeys(f"{kept} {dropped} CUDA_VISIBLE_DEVICES".split(), "1")
    assert list(system_named(scheduler).environment(inherited)) == kept.split()


@pytest.mark.parametrize("scheduler", ["slurm", "sge", "pbs", "lsf"])
@pytest.mark.filterwarnings("ignore:header_skip has been renamed")
@pytest.mark.parametrize("theirs", [{"header-skip": ["-"]}, {"log-directory": "logs"}], ids=str)
def test_the_users_dask_settings_add_and_drop_no_directive(
    scheduler, theirs, script, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    expected = directives(script(scheduler))
    with dask.config.set({f"jobqueue.{scheduler}.{key}": value for key, value in theirs.items()}):
        assert directives(script(scheduler)) == expected


@pytest.mark.parametrize("runtime", ["apptainer", "docker"])
def test_a_folder_that_a_bind_would_split_is_mounted_whole(runtime, tmp_path_factory, tmp_path):
    output = tmp_path_factory.mktemp("elsewhere") / 'a:b,"c"'
    write_yaml(tmp_path / "p/gpu.yaml", PROFILE | {"container": {"image": "i", "runtime": runtime}})
    campaign = write_probes(tmp_path, {"b": {}})
    plan = vizdask.plan(campaign, partition="gpu", profiles=tmp_path / "p", output=output)
    words = shlex.split(plan["pools"][0]["job_script"].splitlines()[-1])
    (fields,) = csv.reader([words[words.index("--mount") + 1]])
    assert fields == ["type=bind", f"source={output}", f"destination={output}"]
