"""Workers on their own cores, readers in turn, and containers."""

import json
import os
import shlex
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import foam, standins
from tests.support.campaigns import (
    events,
    probe_log,
    several,
    succeed,
    write_campaign,
    write_probes,
    write_yaml,
)
from vizdask.clusters.hardware.placement import Core, place_workers, read_cores
from vizdask.clusters.worker.scratch import on_this_node

# How Linux numbers two sockets of 24 cores with two threads each: as (socket, sibling) by CPU.
LAYOUTS = {
    "in blocks": lambda cpu: (cpu % 48 // 24, (cpu + 48) % 96),
    "sockets in turn": lambda cpu: (cpu % 2, (cpu + 48) % 96),
    "threads in turn": lambda cpu: (cpu // 48, cpu ^ 1),
}


@pytest.fixture(params=LAYOUTS)
def layout(request, tmp_path):
    for cpu in range(96):
        socket, sibling = LAYOUTS[request.param](cpu)
        (tmp_path / f"cpu{cpu}/topology").mkdir(parents=True)
        (tmp_path / f"cpu{cpu}/node{socket}").touch()
        siblings = ",".join(map(str, sorted([cpu, sibling])))
        (tmp_path / f"cpu{cpu}/topology/thread_siblings_list").write_text(siblings + "\n")
    return LAYOUTS[request.param]


@pytest.mark.parametrize(
    ("workers", "sockets"), [(2, [{1}, {0}]), (3, [{1}, {0}, {0, 1}]), (8, [{1}, {0}] * 4)]
)
def test_workers_get_whole_cores_beside_their_gpus(workers, sockets, layout, tmp_path):
    """GPU 0 hangs on the second socket."""
    sides = [frozenset(cpu for cpu in range(96) if layout(cpu)[0] == socket) for socket in (1, 0)]
    masks = place_workers(read_cores(range(96), tmp_path), [sides[w % 2] for w in range(workers)])
    assert [{layout(cpu)[0] for cpu in mask} for mask in masks] == sockets
    assert sorted(cpu for mask in masks for cpu in mask) == list(range(96))
    assert all(
        len(mask) == 96 // workers and {layout(c)[1] for c in mask} == mask for mask in masks
    )


@given(st.lists(st.integers(0, 3), min_size=1, max_size=40), st.data())
def test_any_grant_is_divided_evenly_and_nothing_twice(nodes, data):
    cores = sorted(Core(node, (cpu,)) for cpu, node in enumerate(nodes))
    near = data.draw(st.lists(st.frozensets(st.integers(0, 50)), min_size=1, max_size=len(cores)))
    masks = place_workers(cores, near)
    assert {len(mask) for mask in masks} == {len(cores) // len(near)}
    assert len(frozenset().union(*masks)) == sum(map(len, masks))


def test_tasks_really_run_on_cores_of_their_own(slurm, tmp_path, monkeypatch):
    """The job is confined as Slurm's affinity plugin would confine it."""
    cores = read_cores(os.sched_getaffinity(0))[:2]
    if len(cores) < 2:
        pytest.skip("this machine has one core")
    granted = ",".join(str(cpu) for core in cores for cpu in core.cpus)
    write_yaml(tmp_path / "small.yaml", {"setup": f"taskset -cp {granted} $$"})
    write_probes(tmp_path, several("b", 2, together=2), stages={"base": {"memory": "1GB"}})
    succeed("run", tmp_path, "--partition=small", "--interface=lo", "--profiles", tmp_path)
    assert sorted(tuple(probe["cpus"]) for probe in probe_log(tmp_path)) == [c.cpus for c in cores]


def test_readers_take_turns(tmp_path):
    fields = {name: lambda x, y, z, t: x for name in "abcd"}
    case = foam.write_case(tmp_path / "case", foam.hexes(2), fields)
    write_campaign(tmp_path, case=case, views={n: {"slice": {n: 0.5}} for n in "xyz"})
    profile = {"scheduler": "local", "node": {"cpus": 2, "memory": "4GB"}, "readers": 1}
    write_yaml(tmp_path / "one.yaml", profile)
    succeed("run", tmp_path, "--partition=one", "--profiles", tmp_path)
    told = events(tmp_path, "task_started", "attempt_ended")
    reads = [event["event"] for event in told if event["phase"] in ("compile", "extract")]
    assert reads == ["task_started", "attempt_ended"] * 7


def test_a_map_is_fetched_once_and_again_when_it_has_changed(tmp_path):
    (tmp_path / "node").mkdir()
    (original := tmp_path / "a.map").write_text("one")
    copy = on_this_node(original, tmp_path / "node")
    copy.write_text("the copy")
    assert on_this_node(original, tmp_path / "node").read_text() == "the copy"
    original.write_text("another")
    assert on_this_node(original, tmp_path / "node").read_text() == "another"
    assert on_this_node(original, tmp_path / "absent") == original


@pytest.mark.parametrize("runtime", ["apptainer", "docker"])
def test_workers_start_in_the_container_with_its_gpus_and_folders(
    runtime, slurm, tmp_path, monkeypatch
):
    """A stand-in for the runtime notes its arguments, and runs what follows the image."""
    folder, image = tmp_path / "a b's $x", "/images/viz dask.sif"
    note = f"printf '%s\\n' \"$@\" > {tmp_path}/words"
    run = f'while [ "$1" != {shlex.quote(image)} ]; do shift; done; shift; exec "$@"'
    run = "umask 0; " * (runtime == "docker") + run  # Docker's daemon has a umask of its own
    standins.wrap(tmp_path / "bin", "nvidia-smi", 'echo "GPU-${3#*=}" | sed "s/,/\\nGPU-/"; exit')
    standins.wrap(tmp_path / "bin", runtime, f"{note}; {run}")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    container = {"image": image, "runtime": runtime, "python": sys.executable, "binds": "/sw"}
    write_yaml(tmp_path / "od_b6000.yaml", {"container": container})
    folder.mkdir()
    write_probes(folder, several("b", 2), stages={"base": {"memory": "300GB"}})
    succeed("run", folder, "--partition=od_b6000", "--interface=lo", "--profiles", tmp_path)
    words, (probe, _) = (tmp_path / "words").read_text().splitlines(), probe_log(folder)
    mounts = {words[n + 1] for n, word in enumerate(words) if word in ("--bind", "--volume")}
    assert mounts == {f"{path}:{path}" for path in (folder, "/sw", probe["VIZDASK_SCRATCH"])}
    if runtime == "docker":
        assert words[words.index("--gpus") + 1] == json.dumps("device=GPU-0,GPU-1")
        assert words[words.index("CUDA_VISIBLE_DEVICES=GPU-0,GPU-1") - 1] == "--env"
        assert words[words.index("--group-add") + 1] == str(os.getgid())
        assert not [path for path in (folder / "out").rglob("*") if path.stat().st_mode & 0o002]
        assert {"host", f"{os.getuid()}:{os.getgid()}", "VIZDASK_JOB_ID"} <= set(words)
    else:
        assert words[:2] == ["exec", "--nv"]
