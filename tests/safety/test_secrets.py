"""The dashboard's token and a profile's keys reach no file that others can read."""

import json
import os
import pty
import re
import shlex
import subprocess
import urllib.request

import pytest

from tests.safety.projects import campaign, record, shell
from tests.support import campaigns
from tests.support.campaigns import VIZDASK, succeed, write_yaml
from tests.support.minislurm import wait_for

WAITING = shell("touch started; until [ -e go ]; do sleep 0.1; done")
KEY = "c2VjcmV0LWtleQ"


def holders(folder, secret):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path for path in files if secret.encode() in path.read_bytes()}


def is_private(path):
    return not path.stat().st_mode & 0o077


def token_of(folder):
    wait_for((folder / "started").exists)
    return json.loads(succeed("status", folder, "--json"))["dashboard"].partition("token=")[2]


def test_a_driver_that_runs_as_a_job_keeps_the_token_out_of_its_log(slurm, tmp_path):
    campaign(tmp_path, case=None, views={"own": WAITING})
    run = shlex.join([*VIZDASK, "run", "--partition", "od_h200", "--interface", "lo"])
    submit = ["sbatch", "--mem", "4G", "--time", "10", "--wrap", f"FORCE_COLOR=1 {run}"]
    subprocess.run(submit, cwd=tmp_path, check=True, umask=0o022)
    try:
        token = token_of(tmp_path)
        for option in ([], ["--json"]):
            with (tmp_path / "status.txt").open("a") as file:
                os.fchmod(file.fileno(), 0o644)
                subprocess.run([*VIZDASK, "status", tmp_path, *option], stdout=file, check=True)
        assert len(token) > 30
        assert [path for path in holders(tmp_path, token) if not is_private(path)] == []
        assert f"vizdask status {tmp_path}/out" in next(tmp_path.glob("slurm-*.out")).read_text()
    finally:
        (tmp_path / "go").touch()
        wait_for(lambda: not slurm.jobs())


@pytest.mark.parametrize("options", [[], ["--detach"]])
def test_a_terminal_gets_the_token_and_no_log_does(options, tmp_path):
    campaign(tmp_path, case=None, views={"own": WAITING})
    ours, theirs = pty.openpty()
    with subprocess.Popen([*VIZDASK, "run", tmp_path, *options], stdout=theirs):
        try:
            os.close(theirs)
            text = b""
            while not (found := re.search(rb"(http\S+token=(\w+))\W", text)):
                text += os.read(ours, 65536)
            browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert browser.open(found[1].decode().replace("status", "health")).status == 200
            assert [path.name for path in holders(tmp_path, found[2].decode())] == ["token"]
        finally:
            succeed("cancel", tmp_path)
    os.close(ours)


def test_a_setup_line_that_fails_is_not_quoted_with_its_key(slurm, tmp_path):
    profile = {"partition": "od_a100", "setup": [f"export LICENCE_KEY={KEY} (", "true"]}
    write_yaml(tmp_path / "cluster_profiles/site.yaml", profile)
    done = campaigns.vizdask("doctor", "--partition", "site", "--interface", "lo", cwd=tmp_path)
    assert (done.returncode, "syntax error" in done.stdout) == (1, True)
    assert KEY not in done.stdout


def test_what_is_passed_on_holds_no_key_of_the_profile(slurm, tmp_path):
    profile = {
        "partition": "od_a100",
        "setup": ["set -x", f"export LICENCE_KEY={KEY}", "set +x"],
        "paraview": {"setup": f"setenv PV_KEY {KEY}", "container": ["run", f"--env=KEY={KEY}"]},
        "directives": [f"--export=ALL,OTHER={KEY}", "--comment=wings"],
    }
    path = write_yaml(tmp_path / "profiles/site.yaml", profile)
    path.write_text(f"{path.read_text()}# setup: [export OLD_KEY={KEY}]\n")
    views = {"own": shell('echo "${#LICENCE_KEY}" > "$0/n"'), "bad": shell("env | grep KEY; false")}
    campaign(tmp_path, case=None, views=views)
    options = [tmp_path, "--partition", "site", "--profiles", path.parent, "--interface", "lo"]

    done = campaigns.vizdask("run", *options)
    assert (tmp_path / "out/own/p/n").read_text() == f"{len(KEY)}\n"
    assert re.search(r"\| LICENCE_.*\(left out\)", done.stdout)
    with (tmp_path / "out/plan.txt").open("w") as file:
        os.fchmod(file.fileno(), 0o644)
        subprocess.run([*VIZDASK, "plan", *options], stdout=file, check=True)
    assert KEY in succeed("plan", *options)
    assert KEY not in done.stdout
    assert all(is_private(file) and "logs" in file.parts for file in holders(tmp_path / "out", KEY))
    kept = record(tmp_path / "out")
    assert "--comment=wings" in kept["files"][str(path)]
    assert "--comment=wings" in kept["plan"]["pools"][0]["job_script"]
