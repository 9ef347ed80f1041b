import re

import pytest

from tests.support.campaigns import vizdask, write_campaign, write_yaml
from vizdask.clusters.hardware.partition import resolve
from vizdask.clusters.hardware.pools import StageDemand, size_pool
from vizdask.config.profiles.profile import find_profile
from vizdask.reporting.diagnosis import diagnose


def doctor(folder, partition, **profile):
    if profile:
        write_yaml(folder / f"{partition}.yaml", profile)
    options = ("--partition", partition, "--interface=lo", "--profiles", folder)
    done = vizdask("doctor", *options, cwd=folder)
    return done.returncode, done.stdout


def test_a_sound_partition_passes_with_one_job(slurm, tmp_path):
    code, text = doctor(tmp_path, "small")
    assert code == 0, text
    subjects = re.findall(r"^ok +(.*?):", text, re.MULTILINE)
    assert subjects == ["Job", "Versions", "Folders", "Cores", "Memory", "Worker 0", "Worker 1"]
    assert (text.count("submitted"), slurm.jobs()) == (1, [])


def test_a_node_that_is_less_than_it_claims_fails_with_remedies(slurm, with_nvml, tmp_path):
    keys = {"case": "absent/case", "variables": "p", "views": {"v": {"surface": "*"}}}
    write_campaign(tmp_path, **keys)
    code, text = doctor(tmp_path, "od_h200", stages={"base": {"memory": "900GB"}})
    assert code == 1
    assert re.search(r"failed +Folders: the node cannot read \S+/absent\n +→ Move it", text)
    assert re.search(r"failed +Memory: .* count on 2041 GB\n +→ .*Lower 'node.memory'", text)
    assert re.search(r"failed +Worker 1: GPU 1 \(GPU-1\) has a compute-only driver", text)


@pytest.mark.parametrize(
    ("profile", "words"),
    [
        ({"directives": "--constraint=absent"}, "refused: .*Invalid feature"),
        ({"setup": "echo 'no module python' >&2; exit 3"}, r"Its log is .*\n.*no module python"),
        ({"interface": "ib77"}, "no network interface 'ib77'"),
    ],
)
def test_a_job_that_does_not_start_is_explained(profile, words, slurm, tmp_path):
    code, text = doctor(tmp_path, "small", **profile)
    assert (code, slurm.jobs()) == (1, [])
    assert re.search(words, text), text
    assert "→" in text


SOUND = {
    "versions": {"vizdask": "1", "Python": "3.11.2"},
    "unseen": [],
    "cpus": range(96),
    "node_cpus": 96,
    "memory_bytes": 768 * 2**30,
    "gpu": 0,
    "uuid": "GPU-a",
    "renderer": "NVIDIA RTX/PCIe/SSE2",
    "libraries": ["libEGL.so.1", "libEGL_nvidia.so.0"],
    "egl_problem": None,
    **dict.fromkeys(("is_known", "has_vendor_file", "met", "drew"), True),
    "is_mig": False,
}
IDLE = {"renderer": "llvmpipe", "warnings": ["idle"]}


@pytest.mark.parametrize(
    ("facts", "words"),
    [
        ({}, None),
        (IDLE | {"is_mig": True}, "MIG, which has no graphics"),
        (IDLE | {"is_known": False}, "no NVIDIA driver"),
        (IDLE | {"libraries": ["libEGL.so.1"]}, "compute-only"),
        (IDLE | {"libraries": ["libEGL_nvidia.so.0"]}, "without libEGL.so.1"),
        (IDLE | {"has_vendor_file": False}, "no vendor file"),
        ({"uuid": None}, "has no GPU, though"),
        ({"drew": False}, "wrong picture"),
        ({"cpus": range(4)}, "4 CPUs in all, not 32"),
        ({"versions": {"vizdask": "1", "Python": "3.12.2"}}, "Python is 3.12.2 there"),
    ],
)
def test_each_fault_is_told_from_the_others(facts, words):
    pool = size_pool(resolve(find_profile("od_b6000"), None), StageDemand("base"))
    findings = diagnose(pool, [SOUND | facts], {"vizdask": "1", "Python": "3.11.9"})
    failed = [finding for finding in findings if finding.grade != "ok"]
    assert [words in f.text and bool(f.remedy) for f in failed] == [True] * bool(words)


@pytest.mark.gpu
def test_every_worker_draws_on_its_real_gpu(tmp_path):
    code, text = doctor(tmp_path, "local")
    assert code == 0, text
    assert re.search(r"Worker 1: it drew on GPU \d \(GPU-[0-9a-f-]{36}\) with NVIDIA", text)
