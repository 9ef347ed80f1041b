"""Whether a disturbed run has ended as an undisturbed one does."""

import contextlib

import numpy as np
import psutil

from tests.support.campaigns import movie_frames, published_files
from tests.support.minislurm import wait_for
from vizdask.planning.plan import Options, make_plan

_STRAY = ("*-tmp", "*.pem", "keys", "owner.json", "ledger/*", "gpu_router_*", "set-aside")


def differences(one, other):
    """Of two output folders. Movies are compared by their pictures, and the rest by its bytes."""
    ones, others = published_files(one), published_files(other)

    def is_same(name):
        if name.endswith(".mp4"):
            return np.array_equal(movie_frames(ones[name]), movie_frames(others[name]))
        return ones[name].read_bytes() == others[name].read_bytes()

    both = ones.keys() & others.keys()
    return sorted([*(ones.keys() ^ others.keys()), *(name for name in both if not is_same(name))])


def stray_files(folder):
    """Partial files, keys, locks, and outputs that were taken for someone else's."""
    return [path for pattern in _STRAY for path in (folder / "out").rglob(pattern)]


def leftovers(slurm, folder):
    processes = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.environ().get("CHAOS") == str(folder):
                processes.append(process.cmdline())
    return [*slurm.jobs(), *processes, *stray_files(folder), *folder.glob("scratch/*")]


def check(slurm, folder, reference):
    assert not (found := differences(reference / "out", folder / "out")), f"these differ: {found}"
    with contextlib.suppress(TimeoutError):
        wait_for(lambda: not leftovers(slurm, folder), 20)
    assert not (found := leftovers(slurm, folder)), f"these are left: {found}"
    assert "Traceback" not in (folder / "run.log").read_text(), "run.log has a traceback"
    assert "internal error" not in (folder / "events.jsonl").read_text(), "a task had an error"
    assert not (found := make_plan(Options(folder)).tasks), f"{found[0].id} is still to be done"
