"""The live page and its figures, for runs whose events are made up."""

import asyncio
import threading
import time
from types import SimpleNamespace

import pytest
from PIL import Image
from tornado import httpserver, netutil, routing, web

from tests.reporting.test_dashboard import figures, is_in_view
from tests.support.campaigns import write_probes
from tests.support.minislurm import wait_for
from vizdask.clusters.scaling.health import Health
from vizdask.clusters.scaling.jobs import Job, WorkerDemand
from vizdask.clusters.scaling.scaler import Demand
from vizdask.config.units import MB
from vizdask.execution.heartbeat import why_no_worker
from vizdask.planning.plan import Options, make_plan
from vizdask.reporting.run_state import RunState
from vizdask.reporting.snapshot import snapshot
from vizdask.reporting.web.live import LivePage
from vizdask.store.paths import OutputFolder

RED, BLUE = (255, 0, 0), (0, 0, 255)
JOB = {"job": "j", "id": "7", "partition": "gpu", "stage": "base", "workers": 1, "threads": 1}
JOB |= {"cpus": 1, "gpus": 0, "share_bytes": 1188 * MB, "usable_bytes": 2376 * MB, "reason": "work"}


class MadeRun:
    def __init__(self, folder, name, renders, now=None):
        """`renders` are each a view, a variable, a number of frames and the formats."""
        self.state, self.output, self.now = RunState(), OutputFolder(folder / name), now
        self.page = LivePage(self.state, self.output)
        planned = [
            {"view": view, "variable": variable, "stage": "base", "tasks": 1}
            | {"frames": frames, "to_render": frames, "formats": formats}
            for view, variable, frames, formats in renders
        ]
        total = sum(render["frames"] for render in planned)
        plan = {"name": name, "campaign": "c.yaml", "output": str(self.output.root)}
        plan |= {"renders": planned, "tasks": {"to_run": len(planned)}}
        plan |= {"frames": {"total": total, "to_render": total}}
        self.emit("run_started", run=f"vizdask-{name}", plan=plan, provenance={"host": "login1"})

    def emit(self, kind, **facts):
        self.state({"event": kind, "time": time.time() if self.now is None else self.now, **facts})

    def begin(self, name):
        self.emit("task_started", task=name, name=name, job="j", index=0)

    def end(self, name, frames, failing_after=None):
        task = {"task": name, "name": name}
        made = frames if failing_after is None else failing_after
        self.emit("attempt_ended", **task, job="j", index=0, frames=made, peak_bytes=0)
        if failing_after is None:
            self.emit("task_done", **task, frames=frames)
        else:
            self.emit("task_failed", **task, frames=frames, tasks=1, outputs=[name], why="damaged")

    def draw(self, name, frames, colour):
        (self.output.root / name).mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (320, 180), colour).save(self.output.root / name / "000000.png")
        self.end(name, frames)


@pytest.fixture
def port():
    """`serve` gives it to other routes. While `is_stalled` holds, nothing is answered."""
    port = SimpleNamespace(
        is_stalled=False,
        is_closed=False,
        serve=lambda routes: setattr(port, "application", web.Application(routes)),
    )
    (listening,) = netutil.bind_sockets(0, "127.0.0.1")
    port.url = f"http://127.0.0.1:{listening.getsockname()[1]}/vizdask"

    class Router(routing.Router):
        def find_handler(self, request, **options):
            return port.application.find_handler(request, **options)

    async def main():
        server = httpserver.HTTPServer(Router())
        server.add_socket(listening)
        while not port.is_closed:
            while port.is_stalled:
                time.sleep(0.05)
            await asyncio.sleep(0.05)
        server.stop()

    (thread := threading.Thread(target=asyncio.run, args=[main()])).start()
    yield port
    port.is_stalled, port.is_closed = False, True
    thread.join()


def large_colour(page):
    """Of the large picture, rounded."""
    script = """image => {
        const canvas = new OffscreenCanvas(1, 1).getContext("2d");
        if (image.naturalWidth) canvas.drawImage(image, 0, 0, 1, 1);
        return [...canvas.getImageData(0, 0, 1, 1).data.slice(0, 3)].map(v => 255 * (v > 127));
    }"""
    return tuple(page.locator("#latest img").evaluate(script))


def test_a_large_campaign_is_readable_and_the_page_never_passes_for_another_run(
    page, port, tmp_path
):
    views = [f"slice through the rear wing at station {number}" for number in range(6)]
    variables = [f"turbulentKineticEnergyProductionMean{number}" for number in range(40)]
    renders = [(view, name, 1200, ["png"]) for view in views for name in variables]
    first, last = (f"{view}/{name}" for view, name, *_ in (renders[0], renders[-1]))
    values, broken = f"{views[1]}/{variables[0]}", f"{views[2]}/{variables[0]}"
    renders[40] = (*renders[40][:3], ["npy"])
    run = MadeRun(tmp_path, "one", renders)
    run.draw(last, 1200, BLUE)
    run.draw(first, 1200, RED)
    run.end(values, 1200)
    run.end(broken, 1200, failing_after=1199)
    run.emit("job_submitted", **JOB)
    run.emit("job_submitted", **JOB | {"job": "k", "id": "8"})
    run.emit("job_pending", job="k", reason="QOSMaxJobsPerUserLimit")
    run.emit("job_started", job="j")
    run.begin(f"{views[3]}/{variables[0]}")
    run.emit("pulse", workers=[{"job": "j", "index": 0, "memory": 983 * MB}], waiting=[])
    port.serve(run.page.routes())
    page.goto(port.url)
    wait_for(lambda: large_colour(page) == RED)

    # No text is cut short, no picture is broken, and all six views fit.
    is_cut = "all => all.filter(each => each.scrollWidth > each.clientWidth).length"
    assert page.locator("#renders :is(.scroll, th, div, button)").evaluate_all(is_cut) == 0
    assert page.inner_text(".render.failed").split() == ["1199/1200", "failed"]
    assert page.locator(f".render[aria-label^='{values}:'] img:visible").count() == 0
    assert is_in_view(page, "#jobs td:text('QOSMaxJobsPerUserLimit')")
    assert {"task running", "task failed", "tasks done"} <= figures(page).keys()
    # The guard stops a task at its share less the worker's own 205 MB.
    filled, whole = (page.locator(f".worker .bar {part}").bounding_box() for part in ("i", ""))
    assert filled["width"] == pytest.approx(whole["width"], rel=0.01)

    page.locator(".render").first.focus()
    for key in ["ArrowRight"] * 5 + ["ArrowDown"] * 39 + ["Enter"]:
        page.keyboard.press(key)
    wait_for(lambda: large_colour(page) == BLUE)
    assert page.get_attribute(":focus", "aria-label") == f"{last}: done 1200/1200"
    assert is_in_view(page, ":focus") and is_in_view(page, "#latest img")

    port.is_stalled = True
    page.wait_for_selector("body.old #state:text-is('no answer')")
    assert "The figures are from" in page.inner_text("#notice")
    port.is_stalled = False
    page.wait_for_selector("body:not(.old) #state:text-is('running')")
    assert page.get_attribute(":focus", "aria-pressed") == "true"

    # Another run takes the port. It refuses this tab until the browser has its token.
    port.serve([(".*", web.ErrorHandler, {"status_code": 403})])
    page.wait_for_selector("body.old #state:text-is('replaced')")
    other = MadeRun(tmp_path, "two", [renders[0], ("late", "p", 1, ["png"])])
    other.draw(first, 1200, BLUE)
    port.serve(other.page.routes())
    page.wait_for_selector("#title:text-is('two')")
    wait_for(lambda: large_colour(page) == BLUE)
    assert (page.locator(".render").count(), page.is_hidden("#problems")) == (2, True)
    for query in (f"run=vizdask-one&name={first}", "run=vizdask-two&name=../one/late/p"):
        assert page.request.get(f"{port.url}/frame?{query}").status == 204

    # Its last frame comes with its end, when there is no server left to ask.
    wait_for(lambda: other.page.waiting)
    port.is_stalled = True
    other.draw("late/p", 1, RED)
    other.emit("run_ended", state="done", why=None)
    other.page.close(has_report=False)
    page.wait_for_selector("#state:text-is('done')")
    wait_for(lambda: large_colour(page) == RED)
    assert f"Results are in {tmp_path}/two on login1" in page.inner_text("#notice")


def test_the_time_that_remains_counts_down_and_is_unknown_once_it_has_passed(tmp_path):
    run = MadeRun(tmp_path, "r", [("v", name, 0, []) for name in "abcd"], now=1000)
    run.begin("v/a")
    assert run.state.seconds_left(1050) is None
    run.now = 1100
    run.end("v/a", 0)
    assert [run.state.seconds_left(now) for now in (1100, 1150)] == [300, 250]
    run.now = 1150
    run.end("v/b", 0)
    run.end("v/c", 0)
    assert [run.state.seconds_left(now) for now in (1150, 1199.8, 9000)] == [50, None, None]


@pytest.mark.parametrize(("formats", "kept"), [(["png", "mp4"], 11), (["npy"], 11), (["mp4"], 0)])
def test_a_failed_task_s_frames_count_if_they_are_kept(formats, kept, tmp_path):
    run = MadeRun(tmp_path, "r", [("v", "p", 12, formats), ("v", "U", 62, formats)])
    run.end("v/U", 62)
    run.emit(
        "attempt_ended", task="v/p", name="v/p", job="j", index=0, frames=5, peak_bytes=0
    )  # a crash
    run.end("v/p", 12, failing_after=11)
    assert snapshot(run.state, time.time(), True)["frames"] == {"total": 74, "done": 62 + kept}


def test_a_task_that_has_started_no_longer_waits_for_a_worker(tmp_path):
    run = MadeRun(tmp_path, "r", [("v", name, 0, []) for name in "abc"])
    run.emit("job_submitted", **JOB)
    run.emit(
        "pulse", workers=[], waiting=[{"stage": "base", "tasks": 1, "why": "job 7 is starting"}]
    )
    run.begin("v/a")
    (line,) = snapshot(run.state, time.time(), True)["waiting"]
    assert (line["tasks"], line["why"]) == (2, "they need the results of other tasks")


def test_this_machine_is_called_full_only_when_it_is(tmp_path):
    plan = make_plan(Options(write_probes(tmp_path, {"b": {}}, {"h": {}})))
    base, heavy = plan.pools
    health, want = {"local": Health(base.partition)}, WorkerDemand(Demand((base,), 1, 1, 1, ""))

    def why(*jobs):
        return why_no_worker(want, jobs, {"local": 1}, health, 0)

    def job(pool, **workers):
        return Job("j", pool, 1, 0, 0, **workers)

    connected = {"workers": {"w": 0}}
    assert why() == why(job(base)) == why(job(base, **connected, starting={"w"}))
    assert why() == "workers are starting"
    assert why(job(base, **connected, busy={"w"})) == "1 worker for them is busy"
    assert why(*[job(heavy, **connected)] * heavy.barricade.workers) == "this machine is full"
