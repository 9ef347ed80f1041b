"""Runs that nobody watches: `--case`, paths, `notify`, `wait`, `list` and estimates."""

import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

import vizdask
from tests.support import foam
from tests.support.campaigns import (
    in_process,
    is_gone,
    probe_log,
    several,
    succeed,
    write_campaign,
    write_probes,
    write_yaml,
)
from tests.support.minislurm import wait_for
from vizdask.config.campaign.load import load_campaign
from vizdask.config.redaction import Redactor
from vizdask.execution import control, notify, waiting
from vizdask.planning.forecast import note_pace
from vizdask.store.paths import OutputFolder
from vizdask.store.run_list import ListedRun

KEY = "T0KEN-4711"
TELL = ["sh", "-c", '{ echo "$0"; cat; } >> told', "{name} is {state} in {output}; $(id)", KEY]
NAMES = {"command": ["sh", "-c", 'echo "$0 $1" > "$2/cases"', "{case}", "{baseline}", "{output}"]}


def runs():
    return json.loads(in_process("list", "--json").output)["runs"]


def told(folder):
    """What `notify` has been given since this was last asked."""
    text = (folder / "told").read_text()
    (folder / "told").unlink()
    return text


@pytest.fixture
def team(tmp_path, monkeypatch):
    """It is used from another folder, and its own case names a variable that is not set."""
    monkeypatch.chdir(tmp_path)
    keys = {"case": "$TONIGHT", "baseline": "old", "output": "out", "variables": "p"}
    return write_yaml(tmp_path / "work/team.yaml", keys | {"views": {"v": NAMES}, "notify": TELL})


def test_no_two_cases_share_a_folder(team, tmp_path):
    out = team.with_name("out")
    team.with_name("latest").symlink_to("runs/0412")
    cases = [
        "runs/0412",
        "old/0412",
        "../a/0412",
        "../b/0412",
        "v/p",
        "set-aside",
        "a:b",
        "a;b",
        ".",
    ]
    folders = [vizdask.plan(team, case=f"work/{case}")["output"] for case in cases]
    assert folders[:2] == [f"{out}/runs/0412", f"{out}/old/0412"]
    assert len(set(folders)) == len(cases)
    assert all(os.path.dirname(folder) == str(out) for folder in folders[2:])  # noqa: PTH120
    assert vizdask.plan(team, case="work/latest", baseline="b")["output"] == folders[0]
    assert vizdask.plan(team, case="a", output="mine")["output"] == f"{tmp_path}/mine"
    case = foam.write_case(tmp_path / "case", foam.hexes(1), {"p": lambda x, y, z, t: x})
    with pytest.raises(vizdask.InputError, match="--case needs a campaign"):
        vizdask.plan(case, case=case)
    drawn = write_campaign(tmp_path, cases=["x", "y"])
    assert vizdask.plan(drawn, case=case)["cases"][0].startswith(f"Case {case}:")
    with pytest.raises(vizdask.InputError, match=f"vizdask.yaml: case: {tmp_path}/absent"):
        in_process("preview", drawn, "--case=absent")


def test_a_detached_night_is_waited_for_told_of_listed_and_gives_the_next_its_estimate(
    team, tmp_path, monkeypatch
):
    assert "no estimate" in in_process("plan", team, "--case=work/runs/1").output
    assert "No run" in in_process("list").output
    monkeypatch.setenv("BASE", "b$1")
    succeed("run", team, "--detach", "--case=work/runs/1", "--baseline=$BASE/$$x")
    assert in_process("wait", team, "--case=work/runs/1").exit_code == 0
    out = tmp_path / "work/out/runs/1"
    assert (out / "v/p/cases").read_text() == f"{tmp_path}/work/runs/1 {tmp_path}/b$1/$x\n"
    text = told(team.parent)
    assert text.startswith(f"1 is done in {out}; $(id)\n1: done\n")
    assert f"Report: {out}/index.html" in text
    assert not [f for f in out.rglob("*") if f.is_file() and KEY.encode() in f.read_bytes()]
    assert f"--case {tmp_path}/work/runs/1" in json.loads((out / "run.json").read_text())["command"]
    (run,) = runs()
    assert (run["name"], run["state"], run["output"]) == ("1", "done", str(out))
    assert in_process("list").output.splitlines()[1].endswith(f" {out}")

    assert vizdask.plan(team, case="work/runs/2")["estimate"]["from"]["output"] == str(out)
    assert "Estimate: about" in in_process("plan", team, "--case=work/runs/2").output

    # From here on there is nothing to do, and only the notice differs.
    monkeypatch.setattr(notify, "PATIENCE_S", 0.5)
    keys, options = yaml.safe_load(team.read_text()), ["--case=work/runs/1", "--baseline=b$1/$$x"]
    for program, warning in [
        (["sh", "-c", f"echo {KEY}; exit 3"], "'sh' failed with status 3"),
        (["sh", "-c", "sleep 600 & echo $! > hung; wait", KEY], "'sh' was stopped after"),
        (["no-such-mailer", KEY], "'no-such-mailer' cannot be started"),
        (["sh", "\0"], "'sh' cannot be started"),
    ]:
        done = in_process("run", write_yaml(team, keys | {"notify": program}), *options)
        assert (done.exit_code, warning in done.output, KEY in done.output) == (0, True, False)
        assert json.loads((out / "run.json").read_text())["state"] == "done"
    wait_for(lambda: is_gone(int(team.with_name("hung").read_text())))
    assert (out / ".vizdask/logs/notify.log").stat().st_mode & 0o777 == 0o600
    assert [run["state"] for run in runs()] == ["done"] * 5


def test_a_killed_run_is_told_of_once_and_ends_the_wait(start, tmp_path):
    write_probes(tmp_path, {"b": {"until": ["never"]}}, name="wing", notify=TELL)
    driver = start()
    wait_for(runs)  # it may still be planning
    with ThreadPoolExecutor(1) as thread:
        waited = thread.submit(waiting.wait, control.find_output(tmp_path))
        wait_for(lambda: probe_log(tmp_path, "start"))
        with pytest.raises(vizdask.InputError, match="already running"):
            vizdask.run(tmp_path)
        assert "wing: failed\n" in (text := told(tmp_path)) and "already running" in text
        assert [(run["state"], run["fraction"]) for run in runs()] == [("running", 0)]
        assert not waited.done()
        driver.send_signal(signal.SIGKILL)
        assert waited.result(60)["state"] == "interrupted"
    wait_for(lambda: (tmp_path / "told").exists() and "killed" in (tmp_path / "told").read_text())
    assert told(tmp_path).count("wing is interrupted") == 1
    assert [run["state"] for run in runs()] == ["interrupted"]

    # The same folder, as if its run were on another node.
    owner = tmp_path / "out/.vizdask/owner.json"
    owner.write_text(json.dumps({"host": "elsewhere", "pid": 1, "born": 0}))
    with ThreadPoolExecutor(1) as thread:
        waited = thread.submit(in_process, "wait", tmp_path)
        with pytest.raises(TimeoutError):
            waited.result(0.5)
        os.utime(owner, (time.time() - 121,) * 2)
        assert waited.result(60).exit_code == 130


def test_a_run_that_is_refused_at_night_is_told_of_but_not_listed(tmp_path):
    campaign = write_campaign(tmp_path, case="gone", notify=TELL)
    for flags in ([], ["--detach"]):
        with pytest.raises(vizdask.InputError):
            in_process("run", campaign, *flags)
        text = told(tmp_path)
        assert (text.count(" is failed in "), f"{tmp_path}/gone" in text) == (1, True)
    assert (runs(), (tmp_path / "out").exists()) == ([], False)


def test_the_list_forgets_old_runs_but_no_live_one_and_survives_damage(tmp_path, monkeypatch):
    monkeypatch.setattr("vizdask.store.run_list._MOST_KEPT", 3)
    live = ListedRun.begin("live", tmp_path, tmp_path)
    for number in range(5):
        ListedRun.begin(f"n{number}", tmp_path, tmp_path).end("failed")
    for number, text in enumerate(["", "[]", '{"version": 1, "run": {}}']):
        live.file.with_name(f"1-{number}.json").write_text(text)
    assert [run["name"] for run in runs()] == ["live", "n4", "n3", "n2"]
    monkeypatch.setenv("XDG_STATE_HOME", str(live.file))  # no folder can be made there
    ListedRun.begin("homeless", tmp_path, tmp_path).end("done")
    assert runs() == []


@pytest.mark.parametrize(
    "text",
    [
        f"notify: [curl, {KEY}]  # was {KEY}",
        f"notify:\n- curl\n# - {KEY}\n- >\n  {KEY}",
        f"'notify': &n [curl, {KEY}]",
        f"<<: [{{notify: [curl, {KEY}]}}]",
    ],
)
def test_the_recorded_campaign_runs_without_its_notify(text, tmp_path):
    rest = "\ncase: 0010\nvariables: {p: , U: {label: é}}\n"
    event = {"event": "run_started", "plan": {"campaign": "c", "pools": []}}
    recorded = Redactor()(event | {"provenance": {"files": {"c": text + rest}}})
    assert KEY not in json.dumps(recorded)
    assert Redactor()(recorded) == recorded
    (tmp_path / "a.yaml").write_text(recorded["provenance"]["files"]["c"])
    (tmp_path / "b.yaml").write_text(rest)
    one, other = (load_campaign(tmp_path / name).campaign for name in ("a.yaml", "b.yaml"))
    assert one.model_dump() == other.model_dump()


def test_the_estimate_scales_an_earlier_pace_to_the_work_and_the_workers(tmp_path):
    profile = {"scheduler": "slurm", "node": {"cpus": 8, "memory": "66GB"}, "reserve": 0}
    write_yaml(tmp_path / "site.yaml", profile)
    write_probes(tmp_path, several("b", 9), stages={"base": {"memory": "30GB"}})
    attempt = {"ending": "done", "phase": "command", "seconds": 1800, "units": 1}
    attempts = [attempt | {"name": f"probe/b{number}"} for number in range(8)]
    attempts += [attempts[0] | {"ending": "crash", "seconds": 1}]
    record = {"attempts": attempts, "jobs": [{"partition": "site"}], "started": 0}
    note_pace(OutputFolder(tmp_path / "out"), record, idle_s=90)

    def estimate(nodes):
        found = vizdask.plan(tmp_path, partition="site", profiles=tmp_path, max_nodes=nodes)
        return [found["estimate"][key] for key in ("seconds", "core_hours", "unknown_tasks")]

    # A node has two workers of four cores. Eight half hours on four cores are 16 core-hours.
    assert estimate(1) == [4 * 1800 + 90, 16.2, 1]
    assert estimate(2) == [2 * 1800 + 90, 16.4, 1]
    assert estimate(50) == [1800, 16.9, 1]


def test_variables_and_the_home_are_expanded_in_every_path(tmp_path, monkeypatch):
    for name, value in {"HOME": tmp_path, "S": tmp_path / "s[1]", "N": "7", "EMPTY": ""}.items():
        monkeypatch.setenv(name, str(value))
    for name in ("$S", "it's $N"):
        (tmp_path / name).mkdir()
    views = {
        "own": {"command": ["echo", "$S"], "inputs": "$S/*.csv"},
        "pv": {"paraview": {"state": "$S/a.pvsm"}},
    }
    keys = {"cases": ["$S/run$N", "it's $N/x", "~nobody-here/$$N$/y"], "baseline": "~/${N}b"}
    keys |= {"variables": {"p": {"cmap": "$S/maps.json#Warm"}}, "views": views}
    source = load_campaign(
        write_campaign(tmp_path, output="$S/o", notify=["$S/tell", "$N"], **keys)
    )
    campaign, s = source.campaign, f"{tmp_path}/s[1]"
    paths = [*(entry.case for entry in campaign.cases.values()), campaign.baseline, campaign.output]
    assert [str(source.resolve(path).relative_to(tmp_path)) for path in paths] == [
        *("s[1]/run7", "it's $N/x", "~nobody-here/$N$/y", "7b", "s[1]/o")
    ]
    own = campaign.views["own"]
    assert (own.command, own.inputs) == (("echo", "$S"), (f"{tmp_path}/s[[]1]/*.csv",))
    assert campaign.views["pv"].paraview.state == f"{s}/a.pvsm"
    assert (campaign.variables["p"].cmap, campaign.notify) == (
        f"{s}/maps.json#Warm",
        (f"{s}/tell", "$N"),
    )

    for name, cause in (("UNSET", "not set"), ("EMPTY", "empty")):
        with pytest.raises(vizdask.InputError, match=rf"yaml:1: output: \${name} .* is {cause}"):
            load_campaign(write_campaign(tmp_path, output=f"${name}/o"))
    campaign = write_probes(tmp_path, {"b": {}}, output="$UNSET")
    assert vizdask.plan(campaign, output="$S/o")["output"] == f"{s}/o"
    with pytest.raises(vizdask.InputError, match="not set"):
        in_process("plan", campaign, "--output=$UNSET/o")
