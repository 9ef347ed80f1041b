"""The live page and the report of a large run: 48 variables, 5 views and 40 real workers.

python -m benchmarks.pages [--pictures]     # or else the screenshots of the manual
"""

import argparse
import json
import os
import shutil
import subprocess
import time
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from benchmarks.sides import WORK
from tests.support.campaigns import (
    BASELINE,
    EXAMPLES,
    ROOT,
    VARIANT,
    VIZDASK,
    dashboard,
    several,
    succeed,
    write_campaign,
    write_probes,
)
from tests.support.minislurm import MiniSlurm

FOLDER = WORK / "pages"
WITHOUT_PREFIX = """prefix => {
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) texts.currentNode.data = texts.currentNode.data.replaceAll(prefix, "");
}"""
REDRAW = """run => {
    const start = performance.now();
    for (const key in shown) delete shown[key];
    for (const cell of cells) delete cell.dataset.version;
    showProgress(run), showRenders(run.renders), showCluster(run), document.body.offsetHeight;
    return performance.now() - start;
}"""
PALETTES = ("viridis", "fast", "coolwarm", "magma")


@contextmanager
def running(page, campaign, *options):
    """With the live page open. The GPUs are the tests' stand-ins."""
    shutil.copy(ROOT / "tests/support/nvml.py", FOLDER / "pynvml.py")
    shutil.rmtree(FOLDER / "out", ignore_errors=True)
    command = [*VIZDASK, "run", campaign, "--output", FOLDER / "out", "--interface=lo", *options]
    with (FOLDER / "log").open("w") as log:
        driver = subprocess.Popen(command, stdout=log, env=os.environ | {"PYTHONPATH": str(FOLDER)})
    try:
        page.goto(dashboard(FOLDER / "out").replace("/status", "/vizdask"))
        yield
        if driver.wait():
            raise SystemExit(f"The run failed: see {log.name}")
    finally:
        driver.terminate()


def seconds(action):
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def large(page):
    variables = {
        f"{field}_{n}": {
            "expr": f"{field} * {n + 1}",
            "range": [-n - 1, n + 1],
            "cmap": PALETTES[n % 4],
        }
        for field in ("p", "U", "Q")
        for n in range(16)
    }
    views = {f"z = {z}": {"slice": {"z": z}} for z in (0.2, 0.6, 1.0, 1.4, 1.8)}
    keys = {"size": [1280, 720], "annotations": True, "formats": "mp4", "output": "out"}
    stages = {"base": {"memory": "105GB"}}
    views = {name: view | {"variables": list(variables)} for name, view in views.items()}
    # Forty commands make both jobs start at once. Here, a late one would starve.
    meeting = several("w", 40)
    write_probes(
        FOLDER, meeting, case=VARIANT, variables=variables, views=views, stages=stages, **keys
    )
    with running(page, FOLDER, "--partition=od_h200", "--max-nodes=2"):
        page.wait_for_function("document.querySelectorAll('.worker:not(.idle)').length >= 38")
        page.wait_for_function("document.querySelectorAll('.render.done img').length > 20")
        page.screenshot(path=FOLDER / "live.png")
        state = page.evaluate("fetch('vizdask/state').then(reply => reply.json())")
        page.evaluate("window.setTimeout = () => 0")  # it is timed once the machine is quiet
    workers, update = (
        sum(len(node["workers"]) for node in state["nodes"]),
        page.evaluate(REDRAW, state),
    )
    report = FOLDER / "out/index.html"
    opening = seconds(lambda: page.goto(report.as_uri()))
    page.screenshot(path=FOLDER / "report.png")
    filtering = seconds(lambda: page.fill("#filter", "q_1"))
    page.locator("#timeline").screenshot(path=FOLDER / "timeline.png")
    movies = len(json.loads((FOLDER / "out/run.json").read_text())["plan"]["renders"])
    print(f"{movies} outputs, {workers} workers\n\n| | |\n|---|---|")
    print(f"| Redrawing the whole live page | {update:.0f} ms |")
    print(f"| Opening the report ({report.stat().st_size / 2**20:.1f} MB) | {opening:.2f} s |")
    print(f"| Filtering it | {1000 * filtering:.0f} ms |")
    for verb in ("status", "report"):
        print(f"| `vizdask {verb}` | {seconds(lambda verb=verb: succeed(verb, FOLDER)):.1f} s |")


def shoot(page, name, **options):
    page.evaluate(WITHOUT_PREFIX, f"{ROOT}/")
    page.screenshot(path=ROOT / f"docs/pictures/{name}.jpg", quality=60, **options)


def study_pictures(page):
    views = {
        "level": {"average": {"surface": "body"}},
        "wake": {"line": {"from": [3, -2, 1], "to": [3, 2, 1]}},
        "mid": {"slice": {"z": 1.01}, "region": {"x": [-2.5, 8.5], "y": [-2.5, 2.5]}},
    }
    variables = {"Cp": {"expr": "p / 0.5", "range": [-2, 2], "label": "Pressure coefficient"}}
    keys = {"cases": [VARIANT, BASELINE], "size": [960, 540], "annotations": True, "formats": "mp4"}
    succeed("run", write_campaign(FOLDER / "study", variables=variables, views=views, **keys))
    page.goto((FOLDER / "study/out/index.html").as_uri())
    page.set_viewport_size({"width": 1366, "height": 958})
    time.sleep(1)
    shoot(page, "gallery")
    page.set_viewport_size({"width": 1366, "height": 768})
    for name in ("wake/Cp", "level/Cp.png", "variant/mid/Cp", "baseline/mid/Cp"):
        page.check(f".card[data-name='{name}'] input")
    page.click("#compare")
    page.locator("#stage .moment:text('t =')").nth(2).wait_for()
    shoot(page, "viewer")


def pictures(page):
    study_pictures(page)
    with running(page, EXAMPLES / "gallery.yaml", "--partition=od_b6000", "--max-nodes=2"):
        page.wait_for_function("document.querySelectorAll('.render.done').length > 3")
        time.sleep(1.5)
        shoot(page, "live", full_page=True)
    page.goto((FOLDER / "out/index.html").as_uri())
    top, last = (page.locator(name).bounding_box() for name in ("#timeline", "#advice"))
    box = {"x": 0, "y": top["y"] - 10, "width": 1366}
    shoot(
        page,
        "report",
        full_page=True,
        clip=box | {"height": last["y"] + last["height"] - top["y"] + 20},
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pictures", action="store_true")
    work = pictures if parser.parse_args().pictures else large
    FOLDER.mkdir(parents=True, exist_ok=True)
    with MiniSlurm() as slurm, sync_playwright() as playwright:
        os.environ.update(slurm.environment)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(900_000)
        work(page)


if __name__ == "__main__":
    main()
