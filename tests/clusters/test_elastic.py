import os
import subprocess
import sys
from pathlib import Path

import pytest
from distributed import Client

import vizdask
from tests.support.campaigns import EXAMPLES, write_yaml
from tests.support.minislurm import wait_for
from vizdask.clusters.scaling import scaler


def test_the_example_runs_on_this_machine():
    done = subprocess.run(
        [sys.executable, EXAMPLES / "any_dask_work.py"], text=True, capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert f"Re 150: St = {0.212 * (1 - 21.2 / 150):.3f}" in done.stdout
    assert not list(Path(os.environ["XDG_CACHE_HOME"], "vizdask").iterdir())


def test_any_program_gets_pinned_workers_that_come_and_go(slurm, monkeypatch):
    monkeypatch.setattr(scaler, "LINGER_S", 1)

    def slot():
        return [
            os.environ[name] for name in ("VIZDASK_GPU", "CUDA_VISIBLE_DEVICES", "OMP_NUM_THREADS")
        ]

    with (
        vizdask.cluster("od_b6000", max_nodes=1, interface="lo") as cluster,
        Client(cluster) as client,
    ):
        impossible = client.submit(abs, 1, resources={"MEM": 350})
        futures = client.map(abs, range(-9, 0), resources={"MEM": 230})
        client.wait_for_workers(3, timeout=120)
        seats = sorted(client.run(slot).values())
        assert seats == [["0", "0", "16"], ["0", "0", "16"], ["1", "1", "16"]]
        assert sum(client.gather(futures, errors="raise")) == 45
        assert slurm("squeue", "-ho%C").split() == ["96"]
        del futures
        wait_for(lambda: not slurm.jobs(), what="the idle job to go")
        assert not impossible.done()
        assert client.submit(abs, -5).result(timeout=120) == 5
    assert not slurm.jobs()
    left = Path(os.environ["XDG_CACHE_HOME"], "vizdask").rglob("*.*")
    assert [path.match("logs/job-*.log") for path in left] == [True, True]


def test_futures_fail_when_no_job_is_accepted(slurm, tmp_path, caplog):
    write_yaml(
        tmp_path / "cpu.yaml",
        {"node": {"cpus": 8, "memory": "8GB"}, "directives": "--constraint=no"},
    )
    with (
        vizdask.cluster("cpu", profiles=tmp_path, interface="lo") as cluster,
        Client(cluster) as client,
    ):
        future = client.submit(abs, 1)
        with pytest.raises(Exception, match="cancelled"):
            future.result(timeout=60)
    assert "Invalid feature specification" in caplog.text
