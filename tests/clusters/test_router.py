import json
import subprocess
import sys

import pytest

from tests.support.campaigns import events, succeed, write_campaign
from vizdask.clusters.gpus.egl import EglDevice
from vizdask.clusters.gpus.router import write_router
from vizdask.clusters.hardware.gpus import Gpu

SHOW = ["sh", "-c", 'echo "$VIZDASK_GPU|$CUDA_VISIBLE_DEVICES|$VTK_EGL_DEVICE_INDEX|$0"']
FAN_OUT = """
import json, os, subprocess, sys
router = os.environ["VIZDASK_GPU_ROUTER"]
show = ["printenv", "CUDA_VISIBLE_DEVICES"]
seen = [subprocess.check_output([router, str(i), *show], text=True).strip() for i in range(3)]
json.dump([router, os.environ["SLURM_JOB_ID"], seen], open(sys.argv[1] + "/seen.json", "w"))
"""


@pytest.fixture
def route(tmp_path):
    granted = [Gpu("4", "GPU-a"), Gpu("GPU-b", "GPU-b"), Gpu("6", "GPU-unlisted")]
    devices = [EglDevice(i, nvidia=True, uuid=f"GPU-{letter}") for i, letter in enumerate("bca")]
    write_router(tmp_path / "router.sh", granted, devices)
    inherited = {"VTK_EGL_DEVICE_INDEX": "9", "CUDA_VISIBLE_DEVICES": "9"}
    return lambda *words: subprocess.run(
        [tmp_path / "router.sh", *words], env=inherited, text=True, capture_output=True
    )


def test_the_router_deals_the_jobs_gpus_in_turn(route):
    seen = [route(index, *SHOW, "a  $b").stdout for index in ("0", "1", "2", "3", "010")]
    assert seen == [f"{x}|a  $b\n" for x in ("0|4|2", "1|GPU-b|0", "2|6|", "0|4|2", "1|GPU-b|0")]
    assert route("0", "sh", "-c", "exit 7").returncode == 7


@pytest.mark.parametrize("words", [(), ("1",), ("-1", "true"), ("x", "true"), ("9" * 19, "true")])
def test_the_router_refuses_what_is_no_index_and_command(route, words):
    done = route(*words)
    assert (done.returncode, done.stderr[:6]) == (2, "usage:")


def test_a_job_has_a_router_for_all_its_gpus_until_it_ends(slurm, tmp_path):
    views = {"fan": {"command": [sys.executable, "-c", FAN_OUT, "{output}"]}}
    write_campaign(tmp_path, variables=["a", "b", "c"], views=views)
    succeed("run", tmp_path, "--partition=od_b6000", "--interface=lo", "--max-nodes=1")
    (job,) = events(tmp_path, "job_submitted")
    for name in "abc":
        router, job_id, seen = json.loads((tmp_path / f"out/fan/{name}/seen.json").read_text())
        assert (job_id, seen) == (job["id"], ["0", "1", "0"])
        assert router.endswith(f"/gpu_router_{job_id}.sh")
    assert not list(tmp_path.rglob("gpu_router_*"))
