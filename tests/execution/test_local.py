"""Whole runs on this machine."""

import json
import os
import pty
import re
import resource
import socket
import ssl
import subprocess
import sys
import urllib.request
from collections import defaultdict

import numpy as np
import psutil
import pytest

import vizdask
from tests.support import campaigns, foam
from tests.support.campaigns import (
    VIZDASK,
    events,
    is_gone,
    most_at_once,
    movie_frames,
    probe_log,
    several,
    succeed,
    write_campaign,
    write_example,
    write_probes,
    write_yaml,
)
from tests.support.minislurm import wait_for
from vizdask.config.units import MB


def small_node(folder, memory, cpus=8, **keys):
    profile = {"scheduler": "local", "node": {"cpus": cpus, "memory": memory}, "reserve": "0"}
    write_yaml(folder / "profiles/small.yaml", profile | keys)
    return "--partition", "small", "--profiles", folder / "profiles"


@pytest.mark.cold_start
def test_the_example_becomes_seven_movies_without_opengl(tmp_path, monkeypatch):
    monkeypatch.setenv("__EGL_VENDOR_LIBRARY_FILENAMES", "/absent.json")
    text = succeed("run", write_example(tmp_path))
    movies = [movie_frames(path) for path in (tmp_path / "out").glob("*/*.mp4")]
    assert [len(frames) for frames in movies] == [12] * 7
    assert all(np.abs(frames[0] - frames[6])[30:130].mean() > 0.5 for frames in movies)
    assert f"Results are in {tmp_path}/out" in text
    assert "\x1b" not in text
    assert "drawn by vizdask's own rasteriser" in text
    record = json.loads((tmp_path / "out/run.json").read_text())
    assert (record["version"], record["state"], record["ranges"]["mid/Cp"]) == (1, "done", [-2, 2])
    assert all(attempt["ending"] == "done" for attempt in record["attempts"])


def test_a_terminal_gets_a_bar_with_an_estimate(tmp_path, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    ours, theirs = pty.openpty()
    campaign = write_probes(tmp_path, several("b", 6, seconds=0.3))
    with subprocess.Popen([*VIZDASK, "run", campaign], stdout=theirs) as process:
        os.close(theirs)
        text = b""
        while b"Results are in" not in text:
            text += os.read(ours, 65536)
    os.close(ours)
    assert process.returncode == 0
    assert re.search(r"━.*\d/6 tasks, \d running, about .* left", text.decode(errors="replace"))


@pytest.mark.cold_start
def test_the_scheduler_needs_tls_and_every_port_is_on_loopback(start, tmp_path):
    write_probes(tmp_path, {"my-variable": {"until": ["go"]}})
    driver = start()
    wait_for(lambda: probe_log(tmp_path, "start"))
    ports = [c.laddr for c in psutil.Process(driver.pid).net_connections() if c.status == "LISTEN"]
    assert {port.ip for port in ports} == {"127.0.0.1"}
    url = campaigns.dashboard(tmp_path / "out")
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert b"bokeh" in browser.open(url).read()
    counts = json.load(browser.open(url.replace("status", "json/counts.json")))
    assert counts["processing"] == 1
    identity = json.load(browser.open(url.replace("status", "json/identity.json")))
    keys = list((tmp_path / "out/.vizdask/keys").iterdir())
    assert {path.stat().st_mode & 0o777 for path in keys} == {0o600}

    stranger = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    stranger.check_hostname, stranger.verify_mode = False, ssl.CERT_NONE
    port = int(identity["address"].removeprefix("tls://127.0.0.1:"))
    with (
        pytest.raises(OSError),
        stranger.wrap_socket(socket.create_connection(("127.0.0.1", port), 30)) as link,
    ):
        link.recv(1) or link.send(b"x" * 2**24)
    (tmp_path / "go").touch()
    assert driver.wait(60) == 0
    assert not any(path.exists() for path in keys)


def test_a_commands_output_is_published_only_if_it_succeeds(tmp_path):
    done = campaigns.vizdask(
        "run", write_probes(tmp_path, {"bad": {"faults": ["error"]}, "a b": {}})
    )
    assert done.returncode == 1
    assert "exited with status 1" in done.stdout
    assert "| the probe gives up" in done.stdout
    assert [path.name for path in (tmp_path / "out/probe").iterdir()] == ["a b"]
    assert (tmp_path / "out/probe/a b/result.txt").read_text() == "a b"
    (probe,) = probe_log(tmp_path)
    assert (probe["VIZDASK_STAGE"], probe["NUM_GPUS"], "VIZDASK_GPU" in probe) == (
        "base",
        "0",
        False,
    )


def test_arguments_reach_a_command_as_text(tmp_path):
    code = "import sys; open(sys.argv[1] + '/seen', 'w').write(repr(sys.argv[2:]))"
    words = ["$(id); *", "{0}", "{other}", "0010", ""]
    command = [sys.executable, "-c", code, "{output}", "{variable}", *words]
    result = vizdask.run(
        write_campaign(tmp_path, variables=["p"], views={"own": {"command": command}})
    )
    assert (result.state, result.exit_code, result.failures) == ("done", 0, ())
    assert (result.output / "own/p/seen").read_text() == repr(["p", *words])


@pytest.mark.cold_start
def test_mixed_sizes_never_pass_the_nodes_budget(tmp_path):
    """A task's share includes 0.2 GB for its worker."""
    options = small_node(tmp_path, "1400MB")
    stages = {"base": {"memory": "230MB"}, "heavy": {"memory": "350MB"}}
    write_probes(
        tmp_path, several("b", 8, seconds=0.5), several("h", 5, seconds=0.5), stages=stages
    )
    succeed("run", tmp_path, *options)
    probes = probe_log(tmp_path)
    assert len(probes) == 13
    shares = {"base": 1400 / 3, "heavy": 1400 / 2}
    assert 900 < most_at_once(probes, lambda probe: shares[probe["VIZDASK_STAGE"]]) <= 1400


@pytest.mark.cold_start
def test_tasks_of_a_third_to_three_times_their_declared_size_all_finish(start, tmp_path):
    """Both stages get a third of the node, so it does not matter whose worker Dask gives a task.

    A retry needs the whole node, so none can start until all first attempts have ended.
    """
    options = small_node(tmp_path, "1600MB")
    stages = {"base": {"memory": "200MB"}, "heavy": {"memory": "300MB"}}
    held = {"until": ["go"]}  # however late the guard looks
    base = {"b60": {"mb": 60}, "b200": {"mb": 200}}
    base |= {"b400": {"mb": 400, **held}, "b600": {"mb": 600, **held}}
    write_probes(tmp_path, base, {"h90": {"mb": 90}, "h900": {"mb": 900, **held}}, stages=stages)
    driver = start(*options)
    wait_for(lambda: len(events(tmp_path, "task_retried")) >= 3, what="three to be stopped")
    (tmp_path / "go").touch()
    assert driver.wait(60) == 0
    per_node = {e["job"]: e["workers_per_node"] for e in events(tmp_path, "job_submitted")}
    attempts = defaultdict(list)
    for event in events(tmp_path, "attempt_ended"):
        attempts[event["name"]].append((event["ending"], per_node[event["job"]]))
    assert attempts == {
        **{f"probe/{name}": [("done", 3)] for name in ("b60", "b200", "h90")},
        **{f"probe/{name}": [("memory", 3), ("done", 1)] for name in ("b400", "b600", "h900")},
    }
    stage = {probe["variable"]: probe["VIZDASK_STAGE"] for probe in probe_log(tmp_path)}
    assert {stage[name] for name in ("b400", "b600", "h90", "h900")} == {"heavy"}

    succeed("run", tmp_path, "--force", *options)
    assert not events(tmp_path, "task_retried"), "the measured peaks were forgotten"


@pytest.mark.cold_start
def test_a_task_larger_than_the_node_fails_alone(tmp_path):
    options = small_node(tmp_path, "700MB", cpus=1)
    write_probes(tmp_path, {"huge": {"mb": 900, "seconds": 30}, "small": {}})
    done = campaigns.vizdask("run", tmp_path, *options)
    assert done.returncode == 1
    assert "outgrew its share of 495 MB, and it had a whole node" in done.stdout
    assert [probe["variable"] for probe in probe_log(tmp_path)] == ["small"]


@pytest.mark.cold_start
def test_tasks_that_only_just_fit_a_node_go_on_after_the_first_is_measured(tmp_path):
    options = small_node(tmp_path, "800MB", cpus=1)
    succeed("run", write_probes(tmp_path, several("b", 2, mb=500)), *options, timeout=90)
    succeed("plan", tmp_path, "--force", *options)
    assert len(probe_log(tmp_path)) == 2


@pytest.mark.cold_start
def test_auto_starts_from_the_model_and_follows_what_was_measured(tmp_path):
    campaign = write_probes(tmp_path, {"b": {"mb": 500}})
    (before,) = vizdask.plan(campaign)["pools"]
    assert re.search(
        r"data \+ 10%\) × .* copies .* maps .* arguments .* process", before["notes"][0]
    )
    succeed("run", campaign)
    (after,) = vizdask.plan(campaign)["pools"]
    assert before["memory_gb"] * 1024 < 500 < after["memory_gb"] * 1024 < 1000


def test_crashes_and_hangs_are_retried_at_the_same_size_and_then_fail_alone(tmp_path):
    orders = {"crash": ["crash"], "hang": ["hang"], "kill": ["kill"], "always": ["crash"] * 9}
    write_probes(
        tmp_path, {name: {"faults": faults} for name, faults in orders.items()}, timeout="8s"
    )
    done = campaigns.vizdask("run", tmp_path)
    assert done.returncode == 1
    assert re.search(r"Failed: probe/always: .* \(Segmentation fault\)", done.stdout)
    assert sorted(probe["variable"] for probe in probe_log(tmp_path)) == ["crash", "hang", "kill"]
    starts = probe_log(tmp_path, "start")
    assert (len(starts), {probe["VIZDASK_STAGE"] for probe in starts}) == (9, {"base"})
    assert all(is_gone(probe["pid"]) for probe in starts)


def test_a_read_that_hangs_times_out_and_names_its_step(tmp_path):
    fields = dict.fromkeys("pT", lambda x, y, z, t: x)
    case = foam.write_case(tmp_path / "case", foam.hexes(2), fields, "123")
    keys = {"case": case, "variables": ["p", "T"], "views": {"v": {"slice": {"z": 0.5}}}}
    campaigns.render(tmp_path / "warm", **keys)  # compiling the kernels must not use up the timeout
    (case / "2/p").unlink()
    os.mkfifo(case / "2/p")
    done = campaigns.vizdask("run", write_campaign(tmp_path, timeout="8s", **keys))
    assert done.returncode == 1
    assert "Failed: v/p: it hung for 8.0 s at p at t = 2" in done.stdout
    assert (tmp_path / "out/v/T/000002.png").exists()


@pytest.mark.cold_start
def test_memory_and_open_files_stay_flat_over_900_frames(tmp_path):
    fields = {"p": lambda x, y, z, t: x + np.sin(t) * y}
    case = foam.write_case(tmp_path / "case", foam.hexes(3), fields, map(str, range(300)))
    views = {"v": {"slice": {"z": 0.5}}, "skin": {"surface": "*"}, "iso": {"iso": {"p": 0.5}}}
    views["iso"]["region"] = {axis: [0, 1] for axis in "xyz"}  # or it would fit the chosen steps
    keys = {"case": case, "variables": {"p": {"range": [0, 1]}}, "views": views}
    campaigns.render(tmp_path / "last", times={"from": 299}, **keys)
    command = [
        *VIZDASK,
        "run",
        write_campaign(tmp_path, **keys),
        *small_node(tmp_path, "4GB", cpus=1),
    ]
    subprocess.run(
        command,
        check=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128)),
    )
    assert not events(tmp_path, "task_retried")
    for view in views:
        draws = [
            e for e in events(tmp_path, "attempt_ended") if e["task"].startswith(f"{view}/p/draw")
        ]
        assert draws[-1]["peak_bytes"] < draws[1]["peak_bytes"] + 10 * MB
        fresh = campaigns.pixels(tmp_path / "last", f"{view}/p")
        np.testing.assert_array_equal(campaigns.pixels(tmp_path, f"{view}/p", 299), fresh)


@pytest.mark.parametrize("writer", ["ours", "command"])
def test_a_full_disk_stops_the_run_cleanly(writer, tmp_path):
    unshare = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("a private mount namespace is not allowed here")
    fill = {"own": {"command": ["sh", "-c", 'head -c 9999999 /dev/zero > "$0/big"', "{output}"]}}
    write_example(tmp_path, formats="npy", **({"views": fill} if writer == "command" else {}))
    (tmp_path / "out").mkdir()
    script = 'mount -t tmpfs -o size=5m none out && "$@"; echo "exit $?"; find out'
    text = subprocess.run(
        [*unshare, "sh", "-c", script, "sh", *VIZDASK, "run"],
        cwd=tmp_path,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ).stdout
    assert re.search(r"Stopped: .*No space left on device.* Free some space", text), text
    assert "exit 1" in text
    assert not re.search(r"Traceback|vizdask-tmp$|key.pem", text, re.MULTILINE), text
