import os
import pickle
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from tests.support.campaigns import ROOT
from tests.support.minislurm import wait_for
from vizdask.clusters.gpus.pinning import pin_worker
from vizdask.clusters.worker import guard as guarding
from vizdask.clusters.worker import processes
from vizdask.clusters.worker.guard import Guard
from vizdask.clusters.worker.slot import TaskRequest, WorkerSlot
from vizdask.clusters.worker.task_process import TaskProcess, shared_server
from vizdask.config.units import MB

pytestmark = pytest.mark.cold_start

SLOT = WorkerSlot("base", 1, 200 * MB, pin_worker(0, []))


@pytest.fixture
def do(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    before, guard = set(psutil.Process().children(recursive=True)), Guard()

    def run(chore, work=None, timeout_s=None):
        order = TaskRequest(
            f"tests.support.chores:{chore}", pickle.dumps(work), tmp_path / "log", timeout_s
        )
        return guard.run(order, SLOT)

    yield run
    guard.close()
    assert set(psutil.Process().children(recursive=True)) <= before


def test_the_process_stays_warm_until_it_keeps_too_much(do):
    first = do("idle").facts["pid"]
    kept = do("keep", 130)
    assert (kept.ending, kept.facts["pid"]) == ("done", first)
    assert 130 * MB < kept.peak_bytes < 200 * MB
    assert do("idle").facts["pid"] != first


def test_the_whole_process_tree_counts(do):
    assert do("grow_in_children", 3).ending == "memory"
    assert do("idle").ending == "done"


def test_pages_that_forks_share_count_once(do):
    assert do("share_with_forks", 100).ending == "done"


def test_mapped_files_do_not_count(do, tmp_path):
    (tmp_path / "large").write_bytes(b"\1" * (300 * MB))
    result = do("map_file", tmp_path / "large")
    (tmp_path / "large").unlink()
    assert (result.ending, result.facts["sum"]) == ("done", 300 * 256)
    assert result.peak_bytes < 100 * MB


def test_a_hang_in_native_code_is_stopped_and_names_its_step(do):
    do("idle")
    result = do("hold_the_gil", 60, timeout_s=1)
    assert result.ending == "timeout"
    assert "t = 61.5" in result.message


def test_progress_restarts_the_timeout(do):
    do("idle")
    assert do("plod", 20, timeout_s=2).ending == "done"


def test_a_crash_costs_one_attempt_and_names_its_step(do):
    result = do("crash")
    assert (result.ending, do("idle").ending) == ("crash", "done")
    assert "Segmentation fault) at t = 62" in result.message


def test_a_task_gives_way_when_the_node_runs_short(do, monkeypatch):
    monkeypatch.setattr(processes, "node_is_short", lambda: True)
    result = do("plod", 300)
    assert (result.ending, result.message[:18]) == ("starved", "the node ran short")


@pytest.mark.parametrize(("kills", "ending"), [([4, 5], "memory"), ([4, 4], "killed")])
def test_a_kill_is_for_memory_only_if_the_kernel_says_so(kills, ending, do, monkeypatch):
    monkeypatch.setattr(processes, "oom_kill_count", iter(kills).__next__)
    assert do("be_killed").ending == ending


def test_the_workers_of_one_process_fork_from_one_server(do, tmp_path):
    request = TaskRequest("tests.support.chores:idle", pickle.dumps(None), tmp_path / "log")
    with closing(Guard()) as other:
        pids = [do("idle").facts["pid"], other.run(request, SLOT).facts["pid"]]
        one, two = map(psutil.Process, pids)
        assert (one != two, one.parent()) == (True, two.parent())
    assert (one.is_running(), two.is_running()) == (True, False)


def test_a_killed_server_is_replaced(do):
    server = psutil.Process(do("idle").facts["pid"]).parent()
    server.kill()
    wait_for(lambda: server.status() == psutil.STATUS_ZOMBIE)
    assert [do(chore).ending for chore in ("idle", "be_killed", "idle")] == [
        "done",
        "killed",
        "done",
    ]


def test_an_import_that_fails_ends_the_attempt_as_a_crash(tmp_path):
    with closing(Guard(["no_such_module"])) as guard:
        result = guard.run(TaskRequest("never:called", b"", tmp_path / "log"), SLOT)
    assert result.ending == "crash"
    assert result.message == "the task's process exited with status 1 at start-up"


def test_an_import_that_hangs_ends_the_attempt(tmp_path, monkeypatch):
    (tmp_path / "hanging.py").write_text("import time; time.sleep(300)")
    monkeypatch.setenv("PYTHONPATH", f"{ROOT}:{tmp_path}")
    monkeypatch.setattr(guarding, "_LEAST_START_UP_S", 0)
    with closing(Guard(["hanging"])) as guard:
        server = shared_server.running()
        result = guard.run(TaskRequest("never:called", b"", tmp_path / "log", 0.5), SLOT)
        assert server.process.poll() == -signal.SIGKILL
    assert (result.ending, "at start-up" in result.message) == ("timeout", True)


def test_the_end_of_a_job_is_not_held_against_its_task(do):
    assert do("end_with_the_job").ending == "stopped"


def test_a_process_that_is_slow_to_die_holds_up_no_other_worker(do):
    server = shared_server.running()
    slow = TaskProcess(server, None)
    with ThreadPoolExecutor(2) as threads:
        waiting = threads.submit(server.wait, slow.pid)
        try:
            assert threads.submit(do, "idle").result(timeout=60).ending == "done"
        finally:
            os.kill(slow.pid, signal.SIGKILL)
        assert waiting.result() == -signal.SIGKILL


def test_an_id_that_has_passed_to_another_process_gets_no_signal(do, monkeypatch):
    child, signalled = TaskProcess(shared_server.running(), None), []
    monkeypatch.setattr(processes, "start_time", lambda pid: "later")
    monkeypatch.setattr(processes, "kill_tree", signalled.append)
    child.kill()  # its lifeline still ends it
    assert not signalled


def test_no_server_starts_once_its_last_user_has_left():
    Guard().close()
    assert shared_server.running() is None
