"""A live run, in a browser and in the terminal."""

import contextlib
import http.client
import json
import re
import socket
from urllib.parse import urlsplit

import pytest
from distributed.dashboard.scheduler import applications

from tests.support import nvml
from tests.support.campaigns import (
    VARIANT,
    VIZDASK,
    dashboard,
    probe_log,
    several,
    succeed,
    write_probes,
)
from tests.support.minislurm import wait_for

LABEL = "<script>window.hit = 1</script> {0} &amp; {{ 7 * 7 }}"


def ask(url, path, method="GET", **headers):
    with contextlib.closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)) as link:
        link.request(method, path, headers=headers)
        reply = link.getresponse()
        return reply.status, reply.read(), reply.getheader("Set-Cookie")


def status(folder):
    return json.loads(succeed("status", folder, "--json"))


def test_the_page_follows_a_run_on_slurm(slurm, with_nvml, start, page, tmp_path):
    others = slurm.occupy("od_b6000", 2)
    drawn = {
        "case": VARIANT,
        "formats": "mp4",
        "variables": {"p": {"label": LABEL}},
        "views": {"mid": {"slice": {"z": 1}, "variables": "p"}},
    }
    write_probes(
        tmp_path, several("b", 2, until=["go"], mb=300) | {"c": {"until": ["go"]}}, **drawn
    )
    driver = start("--partition", "od_b6000", "--max-nodes", 1)
    page.goto(dashboard(tmp_path / "out"))
    page.click("a[href=vizdask]")  # in Dask's own menu, and from here on by cookie
    page.wait_for_selector("#jobs td:text('Resources')")
    page.wait_for_selector("#waiting :text('is pending (Resources)')")
    assert re.search(
        r"base tasks waiting: job \d+ is pending \(Resources\)", succeed("status", tmp_path)
    )

    slurm("scancel", *others)
    wait_for(lambda: len(probe_log(tmp_path, "start")) == 3, 120)
    page.wait_for_function("document.querySelectorAll('.worker:not(.idle)').length === 3")
    page.wait_for_selector("#gpus tr:has-text('88 °C'):has-text('2 ECC')")
    assert page.locator("#gpus tbody tr").count() == 2
    assert "3 × 243 GB base of 730 GB" in page.inner_text(".node")
    assert "submitted to od_b6000 with 3 base workers" in page.inner_text("#decisions")

    def column(name, beside=None):
        """Of the table or the chart on the Dask page that is open."""
        models = "[...(window.Bokeh?.documents[0]?._all_models.values() ?? [])]"
        return page.evaluate(
            f"Array.from({models}.find(m => m.data?.{beside or name})?.data.{name} ?? [])"
        )

    page.click("a[href=workers]")
    wait_for(lambda: sum(300 < used / 2**20 < 500 for used in column("memory")[1:]) == 2)
    page.click("a[href=gpu]")
    wait_for(lambda: sorted(column("utilization")) == [40, 40, 90])
    page.click("a[href=status]")
    wait_for(lambda: {"b0", "b1", "c"} <= set(column("name", beside="done")))
    page.click("a[href=vizdask]")

    # The terminal tells the same story.
    wait_for(lambda: len(status(tmp_path)["gpus"]) == 2)
    told = status(tmp_path)
    assert (told["state"], told["tasks"]["running"]) == ("running", 3)
    assert [job["state"] for job in told["jobs"]] == ["running"]
    assert (
        ask(told["dashboard"], told["dashboard"].partition(urlsplit(told["dashboard"]).netloc)[2])[
            0
        ]
        == 200
    )

    page.wait_for_selector("#latest h2:text('mid / p')")
    assert page.inner_text("#latest h2").endswith(LABEL)
    assert page.evaluate("[document.querySelector('#latest img').naturalWidth, window.hit]") == [
        64,
        None,
    ]
    page.goto("about:blank")
    (tmp_path / "go").touch()
    assert driver.wait(120) == 0

    record = json.loads((tmp_path / "out/run.json").read_text())
    (job,) = record["jobs"]
    seconds = record["bill"]["gpu_kwh"] * 3.6e6 / nvml.WATTS / 2  # three workers, but two GPUs
    assert 0.5 < seconds / (job["held_until"] - job["held_from"]) < 1.05
    assert job["gpu_use"]["kwh"] == pytest.approx(record["bill"]["gpu_kwh"])
    assert 0.3 < job["gpu_use"]["sm_activity"] < 0.5  # between its two GPUs' 20% and 60%
    assert job["gpu_use"]["memory_bandwidth"] == pytest.approx(0.05)
    page.goto((tmp_path / "out/index.html").as_uri())
    assert re.search(rf"{job['id']}\s.* kWh\s+[34]\d\.\d%\s+5\.0%", page.inner_text("#gpu-use"))


def test_without_the_token_every_route_refuses_also_on_another_port(start, tmp_path):
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # another test's run may have it
            stack.enter_context(socket.create_server(("127.0.0.1", 8787)))
        write_probes(tmp_path, {"b": {"until": ["go"]}})
        driver = start()
        url = urlsplit(dashboard(tmp_path / "out"))
        wait_for(lambda: probe_log(tmp_path, "start"))
    assert f"ssh -N -L {url.port}:127.0.0.1:{url.port} " in (tmp_path / "run.log").read_text()
    token, url = url.query.removeprefix("token="), url.geturl()
    assert ask(url, "/status")[0] == 403  # also before Dask's pages exist
    code, _, cookie = ask(url, f"/status?token={token}")
    cookie = cookie.partition(";")[0]
    paths = ["/vizdask", "/vizdask/state", "/json/identity.json", "/info/main/logs.html"]
    paths += ["/health", "/statics/css/base.css", "/static/js/bokeh.min.js", "/workers"]
    assert {code, *(ask(url, path, Cookie=cookie)[0] for path in paths)} == {200}
    assert ask(url, f"/absent?token={token}")[0] == 404

    socket_headers = {"Upgrade": "websocket", "Connection": "Upgrade"}
    for path in [*paths, *applications, "/", "/sitemap.json", "/metrics", "/vizdask/frame/0"]:
        assert ask(url, path)[::2] == (403, None), path
    assert ask(url, "/status/ws", **socket_headers)[0] == 403
    assert ask(url, "/vizdask/state", "POST")[0] == 403
    for wrong in ("", token[:-1], "%C3%A9"):
        assert ask(url, f"/status?token={wrong}")[0] == 403
    assert ask(url, "/vizdask/state", Cookie=cookie, Origin="http://127.0.0.1:1")[0] == 403

    holders = [
        p for p in (tmp_path / "out").rglob("*") if p.is_file() and token.encode() in p.read_bytes()
    ]
    assert [(path.name, path.stat().st_mode & 0o777) for path in holders] == [("token", 0o600)]
    (tmp_path / "go").touch()
    assert driver.wait(60) == 0
    assert status(tmp_path)["dashboard"] is None


def test_a_driver_in_a_batch_job_is_reached_through_its_login_node(slurm, tmp_path):
    write_probes(tmp_path, {"good": {}, "bad": {"faults": ["error"]}})
    command = " ".join([*VIZDASK, "run", str(tmp_path), "--partition=od_a100", "--interface=lo"])
    log = tmp_path / "run.log"
    slurm("sbatch", "-pcpu", f"-o{log}", f"--wrap=SLURM_SUBMIT_HOST=login1 {command}")
    wait_for(lambda: not slurm.jobs("-tR,PD"), 120)
    assert re.search(r"ssh -N -L \S+ -J \w+@login1 \w+@", log.read_text())

    told, text = status(tmp_path), succeed("status", tmp_path)
    assert told["state"] == "failed"
    assert told["tasks"] == {"done": 1, "running": 0, "waiting": 0, "failed": 1}
    (failure,) = told["failures"]
    for place in (text, (tmp_path / "out/index.html").read_text()):
        assert "the probe gives up" in place
        assert failure["log"] in place
        assert "od_a100" in place
