"""`index.html`, and the figures behind it."""

import json
import re
import shutil
from datetime import datetime

import pytest
import yaml

import vizdask
from tests.reporting.test_dashboard import LABEL, status
from tests.support import foam, standins
from tests.support.campaigns import (
    events,
    in_process,
    probe_log,
    several,
    succeed,
    write_campaign,
    write_probes,
)
from tests.support.minislurm import wait_for
from vizdask.reporting.cost import cost
from vizdask.reporting.record import build_record
from vizdask.reporting.web import pages

FIELDS = {"p": lambda x, y, z, t: t + 0.01 * x, "wall": lambda x, y, z, t: x}


def record_of(folder):
    return json.loads((folder / "out/run.json").read_text())


def test_a_copy_on_disk_has_the_warnings_and_figures_of_the_last_work(page, tmp_path):
    case = foam.write_case(tmp_path / "case", foam.hexes(2), FIELDS, map(str, range(1, 9)))
    variables = {
        "p (é) 100+": {"field": "p", "label": LABEL},
        "wall": {},
        "void": {"expr": "log(-p)"},
        "off": {"expr": "p", "range": [50, 60]},
        "average": {"mean": "p"},
    }
    views = {"one": {"slice": {"z": 0.5}}}
    said = succeed(
        "run", write_campaign(tmp_path, case=case, variables=variables, views=views, formats="png")
    )
    warned = dict(re.findall(r"Warning: one/(\w+): (.*)", said))
    assert sorted(warned) == ["off", "void", "wall"]
    assert ["outside" in warned["off"], "blank" in warned["void"], "frozen" in warned["wall"]] == [
        1,
        1,
        1,
    ]

    vizdask.run(tmp_path)  # nothing to do: the warnings and the figures must stay
    copy = shutil.copytree(tmp_path / "out", tmp_path / "a copy #1", ignore=lambda *_: [".vizdask"])
    shutil.rmtree(tmp_path / "out")
    page.goto((copy / "index.html").as_uri())
    cards = page.locator(".cards figure:visible")
    assert cards.count() == 5
    assert LABEL in cards.first.inner_text()
    assert "It is frozen" in page.inner_text("figure[data-name='one/wall']")
    assert page.inner_text("#energy").split("\t")[1] == "not measured"
    assert page.locator("#timeline rect.base").count()
    page.click("#repeat summary")
    assert yaml.safe_load(page.inner_text("#repeat details pre"))["variables"] == variables

    cards.first.locator(".picture").click()
    page.locator("#time [type=range]").fill("2")
    page.wait_for_selector("#stage .moment:text-is('t = 3')")
    assert page.get_attribute("#stage img", "src").partition("?")[0].endswith("/000002.png")
    assert page.evaluate("window.hit") is None


def test_a_poster_is_never_from_a_movie_that_is_out_of_date(tmp_path):
    case = foam.write_case(tmp_path / "case", foam.hexes(2), FIELDS, "12")
    keys = {"case": case, "views": {"v": {"slice": {"z": 0.5}}}}
    posters = {}
    for output, formats in (("out", ["png", "mp4"]), ("out", "png"), ("fresh", "png")):
        variables = {"p": {"expr": "p" if "mp4" in formats else "-p"}}
        campaign = write_campaign(
            tmp_path, variables=variables, formats=formats, output=output, **keys
        )
        assert vizdask.run(campaign).state == "done"
        page = (tmp_path / output / "index.html").read_text()
        posters[output] = re.findall(r"jpeg;base64,[^\"']+", page)
    assert posters["out"] == posters["fresh"] != []


def test_the_hours_are_slurms_and_the_advice_runs_without_a_retry(slurm, page, tmp_path):
    base, heavy = several("b", 4, mb=420, seconds=2), several("h", 1, mb=150, seconds=2)
    options = ("--partition=od_b6000", "--interface=lo", "--max-nodes=2")
    succeed("run", write_probes(tmp_path, base, heavy), *options)
    logged = [
        dict(re.findall(r"(\w+)=(\S*)", line))
        for line in (slurm.folder / "jobcomp.txt").read_text().splitlines()
        if f"Name={record_of(tmp_path)['name']}" in line
    ]
    page.goto((tmp_path / "out/index.html").as_uri())
    for name, amount in {
        "node": lambda job: int(job["NodeCnt"]),
        "core": lambda job: int(job["ProcCnt"]),
        "gpu": lambda job: {"32": 1, "48": 1}.get(job["ProcCnt"], 2),
    }.items():
        spans = [
            [datetime.fromisoformat(job[key]) for key in ("StartTime", "EndTime")] for job in logged
        ]
        hours = sum(
            amount(job) * (end - start).seconds
            for job, (start, end) in zip(logged, spans, strict=True)
        )
        held, idle = re.findall(r"[\d.]+", page.inner_text(f"#{name}-hours"))[:2]
        assert float(held) == pytest.approx(hours / 3600, rel=0.01)
        assert 0 < float(idle) < float(held)

    advice = re.search(
        r"base peaked at (\d+) MB, within its pool's limit of 243 GB, "
        r"so memory: \d+MB fits 48 workers .* in place of 3",
        page.inner_text("#advice"),
    )
    assert 420 < int(advice[1]) < 520
    stages = yaml.safe_load(page.inner_text("#paste"))["stages"]
    # Here the share is no larger than the advice, as it is on a node whose memory is the limit.
    size = int(stages["base"]["memory"].removesuffix("MB")) + 205
    profile = {"scheduler": "local", "node": {"cpus": 2, "memory": f"{2 * size}MB"}, "reserve": 0}
    (tmp_path / "tight.yaml").write_text(json.dumps(profile))
    write_probes(tmp_path, base, heavy, stages=stages)
    succeed("run", tmp_path, "--force", "--partition=tight", "--profiles", tmp_path)
    assert {job["workers_per_node"] for job in events(tmp_path, "job_submitted")} == {2}
    assert not events(tmp_path, "task_retried")


def test_a_killed_run_has_a_status_and_a_report_with_sacct_s_times(
    slurm, start, tmp_path, monkeypatch
):
    write_probes(tmp_path, {"a": {}, "b": {"until": ["never"]}})
    driver = start("--partition", "od_a100", "--max-nodes=1")
    wait_for(lambda: events(tmp_path, "task_done") and len(probe_log(tmp_path, "start")) == 2, 120)
    driver.kill()
    driver.wait()
    told = status(tmp_path)
    assert (told["state"], told["tasks"]["done"], told["tasks"]["running"]) == ("interrupted", 1, 0)

    (job,), (begun,) = events(tmp_path, "job_submitted"), events(tmp_path, "run_started")
    accounts = f"{job['id']}|{begun['run']}|{int(job['time'])}|{int(job['time']) + 1800}|24"
    standins.wrap(tmp_path / "bin", "sacct", f"echo '{accounts}'; exit")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    assert in_process("report", tmp_path).output == f"Wrote {tmp_path}/out/index.html\n"
    assert record_of(tmp_path)["bill"]["core_hours"]["held"] == 12
    endings = {a["name"]: a["ending"] for a in record_of(tmp_path)["attempts"]}
    assert endings == {"probe/a": "done", "probe/b": "unfinished"}
    assert "Unfinished" in (tmp_path / "out/index.html").read_text()


def test_figures_have_no_exponent():
    figure = pages._environment().filters["figure"]
    assert list(map(figure, [9.7249e-5, 0.5, 99.96, 12345.6])) == [
        "0.0000972",
        "0.5",
        "100",
        "12,346",
    ]


def test_a_folder_without_a_run_has_no_status(tmp_path):
    with pytest.raises(vizdask.InputError, match="has not run here"):
        in_process("status", tmp_path)


def test_each_job_has_the_mean_activity_of_its_gpus_or_none():
    def reading(job, uuid, **gpu):
        return {"job": job, "index": 0, "gpu": {"uuid": uuid, **gpu}}

    job = {"event": "job_submitted", "time": 0, "id": "7"}
    pulses = [
        [reading("a", "A", joules=0, sm_activity=0.9, counted_s=1), reading("old", "A", joules=0)],
        [reading("a", "A", joules=3.6e6, sm_activity=0.1, memory_bandwidth=0.0, counted_s=30)],
        [reading("a", "B", sm_activity=0.5, counted_s=10), reading("old", "A", joules=1.8e6)],
        [reading("a", "A", sm_activity=1.0, counted_s=2)],  # of a worker that was restarted
    ]
    record = build_record(
        [
            {"event": "run_started", "time": 0, "vizdask": "", "plan": {"renders": []}}
            | {"run": "", "provenance": {}},
            *(job | {"job": name} for name in ("a", "old")),
            *({"event": "pulse", "time": 1, "workers": workers} for workers in pulses),
        ]
    )
    assert [job["gpu_use"] for job in record["jobs"]] == [
        {"kwh": 1, "sm_activity": pytest.approx(0.2), "memory_bandwidth": 0},
        {"kwh": 0.5, "sm_activity": None, "memory_bandwidth": None},
    ]


def test_a_gpu_that_jobs_share_or_take_in_turn_counts_once():
    spans = {"A": {"j1": [0, 3e6], "j2": [2e6, 4e6], "j3": [9e6, 11e6]}, "B": {"j1": [5e6, 6.2e6]}}
    assert cost({"attempts": [], "jobs": [], "gpu_energy": spans})["gpu_kwh"] == pytest.approx(2)
