"""Writing campaigns, running them, and reading what they made."""

import json
import pkgutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import av
import numpy as np
import psutil
import yaml
from click.testing import CliRunner
from PIL import Image

from tests.support.minislurm import wait_for
from vizdask._util.arrayfile import ArrayFile
from vizdask.cli.main import main
from vizdask.clusters.gpus.pinning import pin_worker
from vizdask.clusters.worker.slot import Context, WorkerSlot
from vizdask.execution.extracted_steps import ExtractedSteps
from vizdask.extractors.stored_geometry import StoredGeometry
from vizdask.planning.plan import Options, make_plan
from vizdask.reporting.terminal.status import read_status
from vizdask.store.event_log import read_lines
from vizdask.store.manifest import GEOMETRY, Manifest
from vizdask.store.paths import OutputFolder

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
VARIANT, BASELINE = EXAMPLES / "cases/variant", EXAMPLES / "cases/baseline"
PROBE = Path(__file__).with_name("probe.py")
NO_GPU = pin_worker(0, [])
VIZDASK = [sys.executable, "-m", "vizdask"]


def write_yaml(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.safe_dump(json.loads(json.dumps(content, default=str)), sort_keys=False))
    return path


def write_campaign(folder, **keys):
    """Unless `keys` say otherwise: small, bare frames as npy and PNG, in `out`."""
    plain = {"output": "out", "size": [64, 64], "annotations": False, "formats": ["npy", "png"]}
    return write_yaml(folder / "vizdask.yaml", plain | keys)


def write_example(folder, **keys):
    example = yaml.safe_load((EXAMPLES / "vizdask.yaml").read_text())
    here = {"case": VARIANT, "baseline": BASELINE, "output": "out", "size": [320, 180]}
    return write_yaml(folder / "vizdask.yaml", example | here | keys)


def write_probes(folder, base=(), heavy=(), **keys):
    """A campaign of `probe.py`: each variable maps to what it is to do."""
    (folder / "orders.json").write_text(json.dumps({**dict(base), **dict(heavy)}))
    variables = {name: {} for name in base} | {name: {"stage": "heavy"} for name in heavy}
    views = {"probe": {"command": [sys.executable, "-IS", PROBE, "{variable}", "{output}"]}}
    keys = keys | {"variables": variables | keys.get("variables", {})}
    views["probe"]["variables"] = list(variables)
    return write_campaign(folder, **keys | {"views": views | keys.get("views", {})})


def several(prefix, count, **order):
    return {f"{prefix}{index}": order for index in range(count)}


def probe_log(folder, event="end"):
    return [line for line in read_lines(folder / "probes.jsonl") if line["event"] == event]


def events(folder, *kinds):
    return [e for e in read_lines(folder / "out/.vizdask/events.jsonl") if e["event"] in kinds]


def most_at_once(probes, weight=lambda probe: 1):
    return max(
        sum(weight(p) for p in probes if p["start"] <= q["start"] < p["time"]) for q in probes
    )


def render(folder, threads=1, pin=NO_GPU, order=reversed, **keys):
    """Does a campaign's tasks in this process, for tests that are about pictures alone.

    Of the tasks that are ready, the last listed goes first. Each is listed after those that it
    needs, so one that fails to say so runs too early.
    """
    plan = make_plan(Options(write_campaign(folder, **keys)))
    plan.begin()
    return do_tasks(plan, plan.tasks, threads, pin, order)


def do_tasks(plan, tasks, threads=1, pin=NO_GPU, order=reversed):
    facts = {"plan": plan, "phases": Counter(task.kind.phase for task in tasks)}
    waiting = {task.id: task for task in order(tasks)}
    while waiting:
        task = next(t for t in waiting.values() if not waiting.keys() & {*t.after, *t.waits})
        context = Context(WorkerSlot("base", threads, 2**40, pin), lambda note: None)
        for warning in facts.get("warnings", ()):
            context.warn(warning)
        pkgutil.resolve_name(task.work.ENTRY)(task.work, context)
        facts |= context.facts
        ExtractedSteps(plan).task_done(waiting.pop(task.id))
    return facts


def stored_geometries(folder):
    batches = Manifest(folder / "out/.vizdask/extracts").batches.values()
    return [
        StoredGeometry([ArrayFile(path) for path in batch.paths], name)
        for batch in batches
        for name in batch.entries
        if batch.field == GEOMETRY
    ]


def vizdask(*arguments, cwd=None, timeout=240):
    command = [*VIZDASK, *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, text=True, capture_output=True, timeout=timeout)
    assert "Traceback" not in done.stdout + done.stderr, done.stdout + done.stderr
    return done


def succeed(*arguments, **options):
    done = vizdask(*arguments, **options)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
    return done.stdout


def in_process(verb, *arguments):
    """A verb without the cost of a new Python. Its errors are raised."""
    return CliRunner().invoke(
        main.commands[verb], list(map(str, arguments)), catch_exceptions=False
    )


def dashboard(output):
    """Its address, with the token, once the run has one."""
    wait_for(lambda: (output / ".vizdask/keys/token").exists())
    return wait_for(lambda: read_status(OutputFolder(output))["dashboard"])


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def values(folder, name, frame=0):
    return np.load(folder / "out" / name / f"{frame:06d}.npy")


def pixels(folder, name, frame=0):
    return np.asarray(Image.open(folder / "out" / name / f"{frame:06d}.png")).astype(int)


def movie_frames(path):
    with av.open(str(path)) as movie:
        return [frame.to_ndarray(format="rgb24").astype(int) for frame in movie.decode(video=0)]


def unit_square(size=64):
    """The right and up coordinates of the pixels of a picture of the unit square."""
    centres = (np.arange(size) + 0.5) / size
    return np.meshgrid(centres, centres[::-1])


def assert_inside(drawn, expected):
    """Of a picture of the unit square, away from its edges, where points take the walls' values."""
    np.testing.assert_allclose(drawn[16:48, 16:48], expected[16:48, 16:48], atol=1e-5)


def streak_angle(picture):
    """In degrees: the direction in which a shift of 10 pixels changes the picture least."""
    grey = picture.sum(axis=2).astype(float)
    shifts = [(x, y) for x in range(-11, 12) for y in range(12) if 9 <= np.hypot(x, y) <= 11]
    changes = [
        np.abs(np.roll(grey, (-y, x), (0, 1)) - grey)[40:-40, 40:-40].mean() for x, y in shifts
    ]
    x, y = shifts[np.argmin(changes)]
    return np.degrees(np.arctan2(y, x))


def published_files(output):
    files = (
        path
        for path in output.rglob("*")
        if path.is_file() and path.name not in ("run.json", "index.html")
    )
    return {
        str(p.relative_to(output)): p
        for p in files
        if not {".vizdask", "set-aside"} & set(p.relative_to(output).parts)
    }
