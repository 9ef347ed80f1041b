"""A job removes its folder on the node, whenever the batch system ends it."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

import vizdask
from tests.support.campaigns import write_probes, write_yaml

# It stands in for every program of the job, and signals the whole job at the chosen moment.
PROGRAM = """#!/bin/bash
moment() {{
    echo >> "$MOMENTS"
    (($(wc -l < "$MOMENTS") != WHEN)) || kill -$HOW 0
}}
moment; {work}; status=$?; moment; exit $status
"""


@pytest.fixture
def job(tmp_path, monkeypatch):
    (programs := tmp_path / "bin").mkdir()
    works = {name: f'{shutil.which(name)} "$@"' for name in ("mkdir", "mktemp", "rm")}
    works["python"] = 'echo > "$TMPDIR/map"; stat -c %a "$TMPDIR"'
    for name, work in works.items():
        (programs / name).write_text(PROGRAM.format(work=work))
        (programs / name).chmod(0o755)
    profile = {"node": {"cpus": 8, "memory": "32GB"}, "stages": {"base": {"memory": "4GB"}}}
    write_yaml(tmp_path / "p/cpu.yaml", profile | {"scratch": "$PWD/on the node"})
    plan = vizdask.plan(write_probes(tmp_path, {"b": {}}), partition="cpu", profiles=tmp_path / "p")
    script = plan["pools"][0]["job_script"].replace(sys.executable, "python")

    def run(when=0, how=signal.SIGTERM):
        (moments := tmp_path / "moments").write_text("")
        told = {"MOMENTS": str(moments), "WHEN": str(when), "HOW": str(int(how))}
        done = subprocess.run(
            ["env", "--default-signal", "bash", "-c", script],
            cwd=tmp_path,
            env={"PATH": f"{programs}:{os.defpath}", **told},
            text=True,
            capture_output=True,  # which also waits for the programs that outlive the shell
            start_new_session=True,
        )
        return done, len(moments.read_text())

    return run


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_the_folder_is_removed_whenever_the_signal_comes(how, job, tmp_path):
    done, moments = job()
    assert (done.returncode, done.stdout.split()) == (0, ["700", "700"])
    assert moments >= 10
    for when in range(1, moments + 1):
        assert job(when, how)[1] >= when
        assert not list(tmp_path.glob("on the node/*")), f"at moment {when}"


def test_a_job_that_cannot_make_its_folder_ends_and_says_why(job, tmp_path):
    (tmp_path / "on the node").write_text("a file")
    done, _ = job()
    assert (done.returncode, done.stdout) == (1, "")
    assert "on the node" in done.stderr
