"""Output folders of the release still open, and go on. Pictures may change; their meaning not."""

import html
import json
import re
from dataclasses import dataclass

import numpy as np
import pytest
from PIL import Image

from tests.released import projects
from tests.released.projects import SIDE, V1, as_json, pressure, run, speed, unpack, vizdask

COSTS = json.loads((V1 / "costs.json").read_text())
MIDDLE = np.s_[..., SIDE * 3 // 8 : SIDE * 5 // 8, SIDE * 3 // 8 : SIDE * 5 // 8]
CENTRES = (np.arange(SIDE) + 0.5) / SIDE
X, Y = np.meshgrid(CENTRES, CENTRES[::-1])


@dataclass
class Render:
    values: list  # of each frame
    grey_range: tuple | None = None  # None for a still, whose colours are not read
    formats: tuple = ("png", "npy", "mp4")


def one_case(times, level=0, prefix=""):
    pressures = [pressure(X, Y, time, level) for time in times]
    automatic = speed(0, times[0]), speed(1, times[-1])
    return {
        f"{prefix}mid/p": Render(pressures, (0, 16)),
        f"{prefix}mid/U": Render([speed(X, time) for time in times], automatic),
        f"{prefix}mid/meanp": Render([np.mean(pressures, axis=0)], formats=("png", "npy")),
    }


def long_case(steps, *formats):
    return {"mid/p": Render([pressure(X, Y, 1 + i) for i in range(steps)], (0, 80), formats)}


RENDERS = {
    "finished": one_case([1, 2, 3], 2, "low/")
    | one_case([1, 2, 3], 6, "high/")
    | {"low/mid/dp": Render([np.full_like(X, 2)] * 3, (-8, 8))}
    | {"high/mid/dp": Render([np.full_like(X, 6)] * 3, (-8, 8))},
    "on_slurm": one_case([1, 2, 3]),
    "cancelled": long_case(40, "png", "npy", "mp4"),
    "killed": long_case(70, "mp4"),
    "purged": one_case([7, 8, 9]),
}
NOTES = {"finished": {f"{case}/notes/p/note.txt": f"p of {case}\n" for case in ("low", "high")}}


def assert_shows(out, name, render):
    """Steps differ by 1 in p and 5 in U, so a frame in the wrong place is far off."""
    expected = np.array(render.values)[MIDDLE]
    pictures = {}
    for kind in ("png", "npy"):
        numbered = [f"{i:06d}.{kind}" for i in range(len(expected)) if kind in render.formats]
        assert sorted(path.name for path in (out / name).glob(f"[0-9]*.{kind}")) == numbered, name
        if numbered and kind == "npy":
            values = np.array([np.load(out / name / file) for file in numbered])
            assert (values.dtype, values.shape[1:]) == (np.float32, (SIDE, SIDE))
            np.testing.assert_allclose(values[MIDDLE], expected, atol=0.2, err_msg=name)
        elif numbered:
            pictures[kind] = np.array([Image.open(out / name / f).convert("RGB") for f in numbered])
    if "mp4" in render.formats:
        pictures["mp4"] = projects.movie_frames(out / f"{name}.mp4")
    for kind, frames in pictures.items():
        assert frames.shape == (len(expected), SIDE, SIDE, 3), (name, kind)
        if render.grey_range:
            low, high = render.grey_range
            greys = frames.mean(axis=3)[MIDDLE].mean(axis=(1, 2))
            wanted = 255 * (expected.mean(axis=(1, 2)) - low) / (high - low)
            np.testing.assert_allclose(greys, wanted, atol=6, err_msg=f"{name} as {kind}")


def stamps(files):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


@pytest.mark.parametrize(
    ("name", "state", "done", "total"),
    [
        ("finished", "done", 20, 20),
        ("on_slurm", "done", 7, 7),
        ("cancelled", "interrupted", 32, 40),
        ("killed", "interrupted", 64, 70),
        ("purged", "done", 19, 19),
    ],
)
def test_status_and_report_give_the_stored_state_and_cost(name, state, done, total, tmp_path):
    project = unpack(name, tmp_path)
    out = project / "out"
    before = stamps(projects.outputs(out))

    status = as_json(project, "status", "out")
    assert status["state"] == state
    assert (status["frames"]["done"], status["frames"]["total"]) == (done, total)
    assert status["seconds"] == pytest.approx(COSTS[name]["seconds"], abs=0.1)
    assert (status["dashboard"], status["failures"], status["tasks"]["running"]) == (None, [], 0)
    assert (status["tasks"]["waiting"] > 0) == (state == "interrupted")
    partition = "site" if name == "on_slurm" else "local"
    assert {job["partition"] for job in status["jobs"]} == {partition}

    (out / "index.html").unlink(missing_ok=True)  # a killed run wrote none
    vizdask(project, "report", "out")
    page = (out / "index.html").read_text()
    for movie in (path for path in before if path.suffix == ".mp4"):
        assert str(movie.relative_to(out)) in page
    words = html.unescape(re.sub(r"<[^>]*>", " ", page))
    record = json.loads((out / "run.json").read_text())
    assert record["state"] == state
    for unit in ("node", "core", "gpu"):
        hours = COSTS[name]["bill"][f"{unit}_hours"]
        assert record["bill"][f"{unit}_hours"] == (hours and pytest.approx(hours))
        if hours:
            shown = re.findall(rf"(?i){unit}-hours\s+(\d[\d.e-]*)", words)
            assert pytest.approx(hours["held"], rel=0.05) in map(float, shown)
    assert stamps(projects.outputs(out)) == before


@pytest.mark.parametrize("name", RENDERS)
def test_a_rerun_ends_with_the_right_frames_and_the_next_has_nothing_to_do(name, tmp_path):
    project = unpack(name, tmp_path)
    out, first = project / "out", next(iter(RENDERS[name]))
    theirs = [out / "notes.txt", out / f"{first}-talk.mp4", out / first / "best.png"]
    theirs += [(out / note).with_name("mine.txt") for note in NOTES.get(name, ())]
    for path in theirs:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"A user's {path.name}")
    theirs += [path for path in projects.files_under(project) if out not in path.parents]
    theirs += out.glob("preview.png")
    before = stamps(theirs)

    run(project)
    for render, expected in RENDERS[name].items():
        assert_shows(out, render, expected)
    for note, text in NOTES.get(name, {}).items():
        assert (out / note).read_text() == text

    made = stamps(projects.outputs(out))
    assert as_json(project, "plan")["tasks"]["to_run"] == 0
    run(project)
    assert stamps(projects.outputs(out)) == made
    assert json.loads((out / "run.json").read_text())["state"] == "done"
    assert stamps(theirs) == before
