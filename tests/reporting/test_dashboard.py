"""A live run, in a browser and in the terminal."""

import contextlib
import http.client
import json
import re
import socket
import time
from urllib.parse import urlsplit

import pytest
from distributed.dashboard.scheduler import applications

from tests.support import foam, nvml
from tests.support.campaigns import (
    VARIANT,
    VIZDASK,
    dashboard,
    in_process,
    probe_log,
    several,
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
    return json.loads(in_process("status", folder, "--json").output)


def column(page, name, beside=None):
    """Of the table or the chart on the Dask page that is open."""
    models = "[...(window.Bokeh?.documents[0]?._all_models.values() ?? [])]"
    return page.evaluate(
        f"Array.from({models}.find(m => m.data?.{beside or name})?.data.{name} ?? [])"
    )


def figures(page):
    """Those at the top of our page, by their words."""
    pairs = "all => all.map(each => [each.lastChild.data, each.firstChild.innerText])"
    return dict(page.locator("#figures div").evaluate_all(pairs))


def is_in_view(page, selector):
    box, size = page.locator(selector).first.bounding_box(), page.viewport_size
    return (
        0 <= box["y"] <= size["height"] - box["height"] and box["x"] + box["width"] <= size["width"]
    )


def test_the_page_follows_a_run_on_slurm_to_its_success(slurm, with_nvml, start, page, tmp_path):
    others = slurm.occupy("od_b6000", 2)
    drawn = {
        "case": VARIANT,
        "formats": "mp4",
        "variables": {"p": {"label": LABEL}},
        "views": {
            "mid": {"slice": {"z": 1}, "variables": "p"},
            "taps": {"probes": {"a": [3, 0, 1]}, "variables": "p"},
        },
    }
    write_probes(
        tmp_path, several("b", 2, until=["go"], mb=300) | {"c": {"until": ["go"]}}, **drawn
    )
    driver = start("--partition", "od_b6000", "--max-nodes", 1)
    page.goto(dashboard(tmp_path / "out"))
    page.click("a[href=vizdask]")  # in Dask's own menu, and from here on by cookie
    page.wait_for_selector("#jobs td:text('Resources')")
    page.wait_for_selector("#waiting :text('is pending (Resources)')")
    assert is_in_view(page, "#jobs tbody tr")
    said = in_process("status", tmp_path).output
    assert re.search(r"base tasks waiting: job \d+ is pending \(Resources\)", said)

    slurm("scancel", *others)
    wait_for(lambda: len(probe_log(tmp_path, "start")) == 3, 120)
    page.wait_for_function("document.querySelectorAll('.worker:not(.idle)').length === 3")
    page.wait_for_selector("#gpus tr:has-text('88 °C'):has-text('2 ECC')")
    assert page.locator("#gpus tbody tr").count() == 2
    assert "3 × 243 GB base of 730 GB" in page.inner_text(".node")
    assert "submitted to od_b6000 with 3 base workers" in page.inner_text("#decisions")

    page.wait_for_selector(".worker[title*='probe.py c c']")  # its arguments, filled in

    page.click("a[href=workers]")
    wait_for(lambda: sum(300 < used / 2**20 < 500 for used in column(page, "memory")[1:]) == 2)
    page.click("a[href=gpu]")
    wait_for(lambda: sorted(column(page, "utilization")) == [40, 40, 90])
    page.click("a[href=vizdask]")

    # The terminal tells the same story.
    wait_for(lambda: len(status(tmp_path)["gpus"]) == 2)
    told, metered_at = status(tmp_path), time.time()
    assert (told["state"], told["tasks"]["running"]) == ("running", 3)
    assert [job["state"] for job in told["jobs"]] == ["running"]
    code, text, _ = ask(
        told["dashboard"], f"/info/main/workers.html?{urlsplit(told['dashboard']).query}"
    )
    assert (code, text.count(b"../worker/"), b"/proxy/" in text) == (200, 3, False)

    page.click(".render[aria-label='taps/p: done']")
    page.wait_for_selector("#latest h2:text('Plot: taps / p')")
    page.click(".render[aria-label^='mid/p']")
    page.wait_for_selector("#latest h2:text('Latest frame: mid / p')")
    assert page.inner_text("#latest h2").endswith(LABEL)
    page.wait_for_function("document.querySelector('#latest img').naturalWidth === 64")
    assert page.evaluate("window.hit") is None
    (tmp_path / "go").touch()
    assert driver.wait(120) == 0
    page.wait_for_selector("#state:text-is('done')")
    assert f"{tmp_path}/out/index.html on {socket.gethostname()}" in page.inner_text("#notice")
    assert [figures(page)[key] for key in ("done", "tasks left", "tasks failed")] == [
        "100%",
        "0",
        "0",
    ]
    assert page.locator(".render.done").count() == page.locator(".render").count() == 5
    assert "ended" in page.inner_text("#jobs tbody")

    record = json.loads((tmp_path / "out/run.json").read_text())
    (job,) = record["jobs"]
    # The stand-in's counter is the clock times its watts. There are three workers, but two GPUs.
    spans = [by_job[job["job"]] for by_job in record["gpu_energy"].values()]
    assert len(spans) == 2
    for first, last in spans:
        assert job["held_from"] <= first / nvml.WATTS < metered_at
        assert first < last <= (job["held_until"] + 1) * nvml.WATTS
    assert record["bill"]["gpu_kwh"] * 3.6e6 == pytest.approx(sum(b - a for a, b in spans))
    assert job["gpu_use"]["kwh"] == pytest.approx(record["bill"]["gpu_kwh"])
    assert 0.3 < job["gpu_use"]["sm_activity"] < 0.5  # between its two GPUs' 20% and 60%
    assert job["gpu_use"]["memory_bandwidth"] == pytest.approx(0.05)
    page.goto((tmp_path / "out/index.html").as_uri())
    assert re.search(rf"{job['id']}\s.* kWh\s+[34]\d\.\d%\s+5\.0%", page.inner_text("#gpu-use"))
    page.click(".card[data-name='mid/p'] .picture")
    page.locator("#time [type=range]").fill("1")
    page.wait_for_selector("#stage .moment:text-is('t = 61')")
    assert page.get_attribute(".card[data-name='taps/p.png'] .table", "href") == "taps/p.csv"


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


def test_our_page_and_dasks_agree_on_the_failures_of_a_driver_in_a_batch_job(slurm, page, tmp_path):
    case = foam.write_case(
        tmp_path / "case", foam.hexes(2), {"p": lambda x, y, z, t: x + t}, "12345"
    )
    (case / "2/p").write_bytes((case / "2/p").read_bytes()[:-400])
    last = ["sh", "-c", "until [ -e go ]; do sleep 0.05; done; echo the last gives up; exit 3"]
    views = {
        "mid": {"slice": {"z": 0.5}, "variables": "p"},
        "late": {"command": last, "variables": "z"},
    }
    keys = {"case": case, "variables": {"p": {"range": [0, 6]}, "z": {}}, "views": views}
    write_probes(
        tmp_path, {"good": {}, "bad": {"faults": ["error"]}}, formats=["png", "mp4"], **keys
    )
    flags = ["--partition=od_a100", "--interface=lo", "--max-nodes=1"]
    command, log = " ".join([*VIZDASK, "run", str(tmp_path), *flags]), tmp_path / "run.log"
    slurm("sbatch", "-pcpu", f"-o{log}", f"--wrap=SLURM_SUBMIT_HOST=login1 {command}")

    # Of index, compile, extract, map, draw, join and three commands, the damaged step costs two.
    page.goto(dashboard(tmp_path / "out"))
    expected = {"done": 5, "running": 1, "waiting": 0, "failed": 3}
    wait_for(lambda: status(tmp_path)["tasks"] == expected, 120)
    title = "Progress -- total: 9, waiting: 0, .*processing: 1, .*erred: 3"
    titles = "[...(window.Bokeh?.documents[0]?._all_models.values() ?? [])].map(m => m.text)"
    wait_for(lambda: any(re.fullmatch(title, str(text)) for text in page.evaluate(titles)))
    erred = dict(zip(column(page, "name", "erred"), column(page, "erred"), strict=True))
    assert {name: count for name, count in erred.items() if count} == {"bad": 1, "p": 2}
    page.click("a[href=vizdask]")
    page.wait_for_selector("#problems pre:text('the probe gives up')")
    shown = figures(page)
    assert [shown[key] for key in ("tasks done", "task running", "tasks failed")] == ["5", "1", "3"]
    assert (shown["frames"], len(list(tmp_path.glob("out/mid/p/*.png")))) == ("4 of 5", 4)
    assert "od_a100" in page.inner_text("#jobs tbody")

    (tmp_path / "go").touch()
    page.wait_for_selector("#state:text-is('failed')")
    assert figures(page)["tasks failed"] == "4"
    assert "the last gives up" in page.inner_text("#problems")
    assert f"{tmp_path}/out/index.html" in page.inner_text("#notice")
    assert page.title().startswith("failed")
    assert in_process("wait", tmp_path).exit_code == 1
    assert re.search(r"ssh -N -L \S+ -J \w+@login1 \w+@", log.read_text())

    told, text = status(tmp_path), in_process("status", tmp_path).output
    assert (told["state"], told["tasks"]) == ("failed", expected | {"running": 0, "failed": 4})
    (failure,) = (each for each in told["failures"] if each["name"] == "probe/bad")
    for place in (text, (tmp_path / "out/index.html").read_text()):
        assert "the probe gives up" in place
        assert failure["log"].removeprefix(f"{tmp_path}/out/") in place
        assert "od_a100" in place


def test_the_page_shows_why_a_job_pends_and_then_that_it_was_cancelled(
    slurm, start, page, tmp_path
):
    slurm.occupy("od_b6000", 2)
    notify = ["sh", "-c", "echo {state} >> told"]
    write_probes(tmp_path, {"b": {}}, name="rear wing <b>", notify=notify)
    driver = start("--partition", "od_b6000", "--max-nodes", 1)
    page.goto(dashboard(tmp_path / "out").replace("/status", "/vizdask"))
    page.wait_for_selector("#jobs tr:has-text('pending'):has-text('Resources')")
    assert re.fullmatch(r"vizdask-rear-wing-b-\w{8}\n", slurm("squeue", "-h", "-tPD", "-o%j"))
    assert (page.inner_text("#title"), figures(page)["task waiting"]) == ("rear wing <b>", "1")

    in_process("cancel", tmp_path)
    page.wait_for_selector("#state:text-is('interrupted')")
    assert "Running again does only what is missing" in page.inner_text("#notice")
    assert (figures(page)["task left"], page.inner_text(".render").strip()) == ("1", "not done")
    assert "ended" in page.inner_text("#jobs tbody")
    assert in_process("wait", tmp_path).exit_code == 130
    assert (tmp_path / "told").read_text() == "interrupted\n"
    assert driver.wait(60) == 130
