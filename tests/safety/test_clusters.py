"""Jobs lose nothing, leak nothing and take nothing that is not theirs."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import minisge, standins
from tests.support.campaigns import events, probe_log, succeed, write_probes, write_yaml
from tests.support.minisge import cell, sge  # noqa: F401 - fixtures
from tests.support.minislurm import wait_for

AWKWARD = "a %s %j \\ $b: c, 'd' \"é\" *#"
SECRET = "swordfish"
SETUP = ["set -x", f"export LICENCE_KEY={SECRET}"]
GRID = {
    "scheduler": "sge",
    "partition": minisge.QUEUE,
    "node": {"cpus": 96, "memory": "768GB", "gpus": 2},
    "stages": {"base": {"memory": "230GB"}},
}

PROGRAM = """
import logging, sys
from pathlib import Path
from distributed import Client
import vizdask
import beside

if __name__ == "__main__":
    logging.basicConfig(level=logging.DEBUG)
    with vizdask.cluster(sys.argv[1], profiles="..", interface="lo") as cluster:
        Path("../token").write_text(cluster.dashboard_link.partition("token=")[2])
        sys.path.append("../library")
        with Client(cluster) as client:
            client.register_plugin(beside.Plugin())
            client.submit(getattr(beside, sys.argv[2])).result(timeout=90)
"""
BESIDE = """
import os
from pathlib import Path
from distributed import WorkerPlugin

class Plugin(WorkerPlugin):
    def setup(self, worker):
        Path("plugin.txt").touch()

def write():
    import appended, wave
    print("a task's words", flush=True)
    Path("result.txt").write_text(f"{appended.VALUE} {hasattr(wave, 'open')}")

def crash_once():
    if not Path("crashed").exists():
        Path("crashed").touch()
        print("last words", flush=True)
        os._exit(1)
"""


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def program(tmp_path):
    """Runs a user's program, which is in `code`, from `work`."""
    for name, text in {
        "code/main.py": PROGRAM,
        "code/beside.py": BESIDE,
        "library/appended.py": "VALUE = 42",
        "library/wave.py": "",  # it comes after Python's own
        "work/click.py": "raise SystemExit('Dask needs the real one')",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)

    def run(partition, task, before=()):
        command = [*before, sys.executable, tmp_path / "code/main.py", partition, task]
        done = subprocess.run(command, cwd=tmp_path / "work", text=True, capture_output=True)
        assert done.returncode == 0, done.stderr[-3000:]
        return done.stdout + done.stderr

    return run


def holders(folder, text):
    """The kinds of file that hold the text, and whether others than the owner may read any."""
    return {
        path.suffix: bool(path.stat().st_mode & 0o077)
        for path in sorted(Path(folder).rglob("*"), key=lambda path: path.stat().st_mode & 0o077)
        if path.is_file() and text.encode() in path.read_bytes()
    }


@pytest.mark.parametrize("partition", ["small", "allocation"])
def test_tasks_have_the_programs_folder_and_imports(partition, program, slurm, tmp_path):
    write_yaml(tmp_path / "small.yaml", {"setup": SETUP})
    salloc = ["salloc", "--partition=small", "--exclusive"] * (partition == "allocation")
    printed = program(partition, "write", salloc)
    assert (tmp_path / "work/result.txt").read_text() == "42 True"
    assert (tmp_path / "work/plugin.txt").exists()
    cache, token = os.environ["XDG_CACHE_HOME"], (tmp_path / "token").read_text()
    assert holders(cache, "a task's words") == holders(cache, SECRET) == {".log": False}
    assert token not in printed
    assert not holders(cache, token)
    assert "WARNING:vizdask:Job" not in printed


def test_a_container_shows_the_programs_folders_but_not_the_hosts_packages(
    program, slurm, tmp_path, monkeypatch
):
    """A stand-in for the runtime notes its arguments, and runs what follows the image."""
    monkeypatch.setenv("XDG_CACHE_HOME", AWKWARD)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "bin"))
    note = f"printf '%s\\n' \"$@\" > {tmp_path}/words"
    run = 'while [ "$1" != /a.sif ]; do shift; done; shift; exec "$@"'
    standins.wrap(tmp_path / "bin", "apptainer", f"{note}; {run}")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    write_yaml(
        tmp_path / "small.yaml", {"container": {"image": "/a.sif", "python": sys.executable}}
    )
    program("small", "write")
    assert (tmp_path / "work/result.txt").read_text() == "42 True"
    assert holders(tmp_path / "work" / AWKWARD, "a task's words") == {".log": True}
    words = (tmp_path / "words").read_text()
    assert f"--pwd\n{tmp_path}/work\n" in words
    binds = set(re.findall(r"--bind\n(.*):", words))
    assert {str(tmp_path / name) for name in ("code", "library", "work")} <= binds
    assert not [path for path in binds if re.search(r"/bin$|/python3|-packages", path)]


def test_the_log_of_a_worker_that_died_is_kept_and_named(program, slurm):
    printed = program("small", "crash_once")
    (log,) = re.findall(r"Job \d+ has lost a worker. See (.*)", printed)
    assert "last words" in Path(log).read_text()


@pytest.mark.parametrize("name", ["100%s %j", AWKWARD], ids=["percent", "all"])
def test_any_output_folder_works_on_slurm(name, slurm, tmp_path):
    write_yaml(tmp_path / "p/small.yaml", {"setup": SETUP})
    options = ("--partition=small", "--interface=lo", "--profiles", tmp_path / "p")
    succeed("run", write_probes(tmp_path, {"b": {}}), *options, "--output", tmp_path / name)
    assert (tmp_path / name / "probe/b/result.txt").read_text() == "b"
    assert holders(tmp_path / name / ".vizdask/logs", SECRET) == {".log": False}


def test_a_profiles_secrets_are_private_and_only_a_log_outlasts_a_killed_run(
    slurm, start, tmp_path
):
    private = tmp_path / "out/.vizdask"
    (private / "jobs").mkdir(parents=True)
    (private / "jobs/small-base-job7.sh").write_text(SETUP[1])  # of an earlier version
    write_yaml(tmp_path / "p/small.yaml", {"setup": SETUP})
    write_probes(tmp_path, {"b": {"until": ["never"]}})
    driver = start("--partition=small", "--profiles", tmp_path / "p")
    (probe,) = wait_for(lambda: probe_log(tmp_path, "start"), 120)
    assert "Umask:\t0022" in Path(f"/proc/{probe['pid']}/status").read_text()
    assert holders(private, SECRET).items() >= {".sh": False, ".log": False}.items()
    driver.kill()
    wait_for(lambda: not list(private.rglob("*.sh")), what="the scripts to go")
    assert not (private / "jobs").exists()


def run_on_the_grid(folder, *options, **profile):
    write_yaml(folder / "p/grid.yaml", GRID | profile)
    site = ("--partition=grid", "--interface=lo", "--profiles", folder / "p")
    return succeed("run", folder, *site, *options, timeout=90)


@pytest.mark.usefixtures("sge", "with_nvml")
def test_a_job_that_is_not_told_its_gpu_uses_none(tmp_path):
    """It asks for one, and sees two."""
    write_probes(tmp_path, {"b": {}})
    text = run_on_the_grid(tmp_path, grid_engine={"rsmap": False}, setup=SETUP)
    assert [(p["NUM_GPUS"], p["CUDA_VISIBLE_DEVICES"]) for p in probe_log(tmp_path)] == [("0", "")]
    assert re.search(r"Warning: .* uses none. Set CUDA_VISIBLE_DEVICES", " ".join(text.split()))
    assert holders(tmp_path / "out/.vizdask/logs", SECRET) == {".log": False}


def test_qstats_defaults_hide_no_job(sge, start, tmp_path):  # noqa: F811
    """Not even one that must wait, which any choice of queues would hide."""
    other, defaults = sge.occupy(minisge.SLOTS), sge.folder / "default/common/sge_qstat"
    defaults.write_text("-l arch=none -q other.q -pe mpi -U nobody -g c\n")
    (tmp_path / AWKWARD).mkdir()
    (tmp_path / "out").symlink_to(AWKWARD)
    write_yaml(tmp_path / "p/grid.yaml", GRID)
    write_probes(tmp_path, {"b": {}})
    driver = start("--partition=grid", "--profiles", tmp_path / "p", "--output", tmp_path / AWKWARD)
    news = wait_for(lambda: events(tmp_path, "job_pending", "job_ended", "warning"))
    assert news[0]["event"] == "job_pending"
    sge("qdel", other)
    assert driver.wait(120) == 0
    assert [event["how"] for event in events(tmp_path, "job_ended")] == ["released"]
