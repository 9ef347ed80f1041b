"""Runs in which each process learns late of the others' files, as nodes do on NFS."""

import os
import shutil

import pytest

from tests.support import foam
from tests.support.campaigns import (
    ROOT,
    events,
    movie_frames,
    probe_log,
    succeed,
    write_probes,
    write_yaml,
)
from tests.support.minislurm import wait_for
from vizdask.store.paths import OutputFolder


@pytest.fixture(autouse=True)
def on_nfs(tmp_path, monkeypatch):
    (tmp_path / "modules").mkdir()
    shutil.copy(ROOT / "tests/support/nfs.py", tmp_path / "modules/sitecustomize.py")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "modules"), prepend=os.pathsep)
    monkeypatch.setenv("NFS_FOLDER", str(tmp_path / "out"))


def test_every_product_is_found_and_the_run_can_be_steered(start, tmp_path):
    fields = {"p": lambda x, y, z, t: t + x}
    case = foam.write_case(tmp_path / "case", foam.hexes(2), fields, ["1", "2", "3"])
    write_probes(
        tmp_path,
        {"b": {"until": ["go"]}},
        case=case,
        formats=["mp4", "vtp"],
        variables={"p": {}, "m": {"mean": "p"}},
        views={"v": {"slice": {"z": 0.5}, "variables": ["p", "m"]}},
    )
    node = {"cpus": 1, "memory": "3GB"}
    write_yaml(tmp_path / "p/here.yaml", {"scheduler": "local", "node": node})
    driver = start("--partition", "here", "--profiles", tmp_path / "p")
    wait_for(lambda: probe_log(tmp_path, "start"), 120)
    assert succeed("scale", tmp_path / "out", "--max-nodes", 1) == "here may use 1 node.\n"
    (tmp_path / "go").touch()
    assert driver.wait(120) == 0

    output = OutputFolder(tmp_path / "out")
    assert not events(tmp_path, "task_retried")
    assert len(movie_frames(output.movie("v", "p"))) == 3
    assert (output.root / "v/p.pvd").read_text().count(".vtp") == 3
    assert sorted(t for event in events(tmp_path, "extracted") for t in event["times"]) == [1, 2, 3]
    assert all(link in output.report.read_text() for link in ('"v/p.mp4"', '"probe/b/'))
