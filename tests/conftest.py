import contextlib
import gc
import os
import shutil
import subprocess
import tempfile

import pytest
from hypothesis import settings

from tests.support import forks, minislurm, paraview
from tests.support.campaigns import ROOT, VIZDASK
from vizdask.clusters.gpus.egl import list_devices
from vizdask.clusters.gpus.pinning import Pin, pin_worker, with_egl
from vizdask.clusters.hardware.gpus import Gpu, installed_gpus

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

REAL_PATH = os.environ["PATH"]


def pytest_configure(config):
    gc.set_threshold(20_000)
    config.addinivalue_line("markers", "cold_start: Python starts as for users (support/forks.py)")
    if not hasattr(config, "workerinput"):  # xdist's workers share them
        stack = contextlib.ExitStack()
        config.add_cleanup(stack.close)
        stack.enter_context(forks.servers())
        # Each test has its own XDG_CACHE_HOME, and would compile shaders and list fonts again.
        caches = stack.enter_context(tempfile.TemporaryDirectory(prefix="caches-"))
        os.environ.update(MESA_SHADER_CACHE_DIR=caches, MPLCONFIGDIR=caches)


def pytest_collection_finish():
    gc.freeze()  # or each search for garbage would go through every module again


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not installed_gpus():
        pytest.skip("there is no NVIDIA GPU")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and os.environ.get("CI") and not item.get_closest_marker("gpu"):
        report.outcome, report.longrepr = "failed", f"CI allows no skip: {report.longrepr[2]}"
    return report


@pytest.fixture(autouse=True)
def isolated(request, monkeypatch, tmp_path_factory):
    """No test meets the user's settings, GPUs or cluster: Slurm's tools are stand-ins that fail."""
    for name in list(os.environ):
        if name.startswith(forks.CLEARED):
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    for tool in ("scontrol", "sbatch", "squeue", "scancel"):
        (home / tool).write_text("#!/bin/sh\necho 'no Slurm here' >&2; exit 1\n")
        (home / tool).chmod(0o755)
    monkeypatch.setenv("PATH", f"{home}:{REAL_PATH}")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home))
    monkeypatch.setenv("XDG_CACHE_HOME", str(home))
    monkeypatch.setenv("XDG_STATE_HOME", str(home))
    if not request.node.get_closest_marker("gpu"):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
        if not request.node.get_closest_marker("cold_start"):
            monkeypatch.setattr(subprocess, "Popen", forks.Popen)
            for name, value in forks.THRIFT.items():
                monkeypatch.setenv(name, value)


@pytest.fixture(scope="session")
def slurms():
    with contextlib.ExitStack() as stack:
        started = {}

        def get(select):
            if select not in started:
                started[select] = stack.enter_context(minislurm.MiniSlurm(select))
            return started[select]

        yield get


@pytest.fixture
def slurm(request, slurms, isolated, monkeypatch):
    """A private Slurm. An indirect parameter gives its SelectTypeParameters."""
    if reason := minislurm.unavailable():
        pytest.skip(reason)
    cluster = slurms(getattr(request, "param", "CR_Core"))
    monkeypatch.setenv("PATH", REAL_PATH)
    monkeypatch.setenv("SLURM_CONF", cluster.environment["SLURM_CONF"])
    yield cluster
    cluster.clear()


@pytest.fixture(scope="session")
def pvbatch():
    """Runs a script in the real pvbatch, as a user would by hand."""
    for program in ("pvbatch", "xvfb-run"):
        if not shutil.which(program):
            pytest.skip(f"{program} is not on PATH")
    return paraview.by_hand


@pytest.fixture
def start(tmp_path):
    """Starts `vizdask run` in the background. Its output goes to `tmp_path / "run.log"`."""
    processes = []

    def run(*arguments):
        with (tmp_path / "run.log").open("a") as log:
            command = [*VIZDASK, "run", tmp_path, "--interface", "lo", *map(str, arguments)]
            processes.append(subprocess.Popen(command, stdout=log, stderr=log))
        return processes[-1]

    yield run
    for process in processes:
        process.kill()
        process.wait()
    if processes:
        print((tmp_path / "run.log").read_text())


@pytest.fixture(params=["mesa", pytest.param("nvidia", marks=pytest.mark.gpu)])
def gpu_pin(request):
    """Mesa runs the same shaders as a GPU does."""
    devices = list_devices(os.environ)
    if request.param == "nvidia":
        return with_egl(pin_worker(0, installed_gpus()), devices)
    if (index := next((d.position for d in devices if d.software), None)) is None:
        pytest.skip("Mesa's EGL is not installed")
    return Pin(0, 1, Gpu("0", name="llvmpipe"), index)


@pytest.fixture
def with_nvml(tmp_path, monkeypatch):
    (tmp_path / "modules").mkdir()
    shutil.copy(ROOT / "tests/support/nvml.py", tmp_path / "modules/pynvml.py")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "modules"), prepend=":")
