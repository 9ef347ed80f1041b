"""Scripts, and how pvbatch is started. Stand-ins play the builds that cannot be had here."""

import ctypes.util
import json
import shutil
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from tests.safety.projects import contents, lost
from tests.support.campaigns import (
    VARIANT,
    VIZDASK,
    is_gone,
    movie_frames,
    pixels,
    succeed,
    write_campaign,
    write_yaml,
)
from tests.support.minislurm import wait_for
from tests.support.paraview import stand_in
from vizdask.clusters.gpus.egl import EglDevice
from vizdask.clusters.gpus.pinning import pin_worker, with_egl
from vizdask.clusters.hardware.gpus import Gpu
from vizdask.clusters.worker.slot import Context, WorkerSlot
from vizdask.config.profiles.paraview import ParaViewStart
from vizdask.errors import InputError, VizdaskError
from vizdask.tasks.paraview.launch import Build, choose_display, launch
from vizdask.tasks.paraview.process import messages
from vizdask.tasks.paraview.renderer import check_renderer
from vizdask.tasks.paraview.scratch import _INSIDE

# Each frame's red is its time, less 60, times 40.
PAINTER = """
import json, os, sys
from PIL import Image
job = json.load(open(os.environ["VIZDASK_JOB"]))
print(json.dumps({"job": job, "argv": sys.argv[1:], **os.environ}), file=open("told.jsonl", "a"))
for frame in job["frames"]:
    image = Image.new("RGB", job["size"], (int((frame["time"] - 60) * 40), 0, 0))
    image.putpixel((0, 0), (0, 0, 255))
    image.save(frame["file"])
"""
FAULTS = """
files = [frame["file"] for frame in job["frames"]]
os.remove(files[0])
os.truncate(files[1], 80)
image.resize((32, 32)).save(files[2])
Image.new("RGB", job["size"]).save(files[3])
"""
GPUS = [Gpu("0", "GPU-a", "NVIDIA H200"), Gpu("1", "GPU-b", "NVIDIA H200")]
DEVICES = [EglDevice(i, nvidia=True, uuid=f"GPU-{letter}") for i, letter in enumerate("cadb")]
PIN = with_egl(pin_worker(1, GPUS), DEVICES)


def write_scripts(folder, scripts, start=None, **keys):
    """Gives the options of a run whose pvbatch is a stand-in, unless `start` says otherwise."""
    start = {"pvbatch": stand_in(folder / "pv")} if start is None else start
    write_yaml(folder / "here.yaml", {"scheduler": "local", "paraview": start})
    for name, text in scripts.items():
        (folder / f"{name}.py").write_text(text)
    arguments = ["{variable}", "{times}", "a b;$(c) {other}"]
    views = {
        name: {"paraview": {"script": f"{name}.py", "arguments": arguments}} for name in scripts
    }
    keys = {"variables": {"p": {"range": [0, 1]}}, "formats": ["png", "mp4"], **keys}
    write_campaign(folder, case=VARIANT, views=views, **keys)
    return "--profiles", folder, "--partition", "here"


def told(folder):
    lines = (folder / "told.jsonl").read_text().splitlines()
    (folder / "told.jsonl").unlink()
    return [json.loads(line) for line in lines]


def test_a_script_learns_its_work_and_is_asked_only_for_what_is_missing(tmp_path):
    scripts = {"one": PAINTER, "two": PAINTER}
    options = write_scripts(tmp_path, scripts, times={"from": 65}, variables=["p", "own"])
    succeed("run", tmp_path, *options)
    runs = told(tmp_path)
    assert sorted(run["VIZDASK_VARIABLE"] for run in runs) == ["own", "own", "p", "p"]
    assert runs[0]["argv"][1:] == ["65,65.5,66", "a b;$(c) {other}"]
    assert runs[0]["job"]["case"] == runs[0]["VIZDASK_CASE"] == str(VARIANT)
    assert runs[0]["job"]["case_type"] == "Decomposed Case"
    assert "gpu_router_" in runs[0]["VIZDASK_GPU_ROUTER"]
    reds = [frame[32, 32, 0] for frame in movie_frames(tmp_path / "out/one/own.mp4")]
    assert reds == pytest.approx([200, 220, 240], abs=4)

    (tmp_path / "out/one/p/000001.png").unlink()
    (tmp_path / "two.py").write_text(PAINTER.replace("* 40", "* 20"))
    succeed("run", tmp_path, *options)
    assert sorted(run["VIZDASK_POSITIONS"] for run in told(tmp_path)) == ["0,1,2", "0,1,2", "1"]
    assert [pixels(tmp_path, f"{name}/p", 1)[32, 32, 0] for name in scripts] == [220, 110]


def test_an_edited_module_redoes_a_script_and_nothing_that_it_wrote_is_lost(tmp_path):
    script = (
        PAINTER.replace("* 40", "* shade.RED") + "open(job['output'] + '/n.csv', 'w').write('1')"
    )
    options = write_scripts(tmp_path, {"one": "import shade" + script}, times={"from": 66})
    (tmp_path / "shade.py").write_text("RED = 40")
    assert f"n.csv. They are in {tmp_path}/out/set-aside/" in succeed("run", tmp_path, *options)
    earlier = contents(tmp_path / "out")
    assert b"1" in earlier.values()
    (tmp_path / "shade.py").write_text("RED = 5")
    succeed("run", tmp_path, *options)
    assert pixels(tmp_path, "one/p")[32, 32, 0] == 30
    assert lost(earlier, tmp_path / "out") == []


def test_unsound_frames_and_failing_scripts_are_reported(tmp_path):
    scripts = {
        "frames": PAINTER + FAULTS,
        "raises": PAINTER + "raise KeyError('no such array')",
        "logs": PAINTER + "print('( 0.5s) [pvbatch] vtkReader.cxx:1   ERR| cannot read it')",
    }
    done = vizdask_with_tracebacks(tmp_path, *write_scripts(tmp_path, scripts, times={"from": 64}))
    for words in (
        "t = 64: 000000.png was not written",
        "t = 64.5: 000001.png is cut short",
        "t = 65: the frame is 32 × 32 pixels, not 64 × 64",
        "t = 65.5: the frame is blank",
        "KeyError: 'no such array'",
        'ParaView reports "cannot read it"',
    ):
        assert words in done
    assert [str(p.relative_to(tmp_path)) for p in tmp_path.glob("out/[a-z]*/**/*.*")] == [
        "out/frames/p/000004.png"
    ]


def vizdask_with_tracebacks(folder, *options):
    done = subprocess.run([*VIZDASK, "run", folder, *options], text=True, capture_output=True)
    assert done.returncode == 1
    return done.stdout + done.stderr


def started(folder, pin=PIN, **start):
    """What a script finds when it is started this way."""
    (folder / "vizdask_probe.py").write_bytes((_INSIDE / "vizdask_probe.py").read_bytes())
    (folder / "s.py").write_text("import json, os; print('vizdask:', json.dumps(dict(os.environ)))")
    slot = WorkerSlot("base", 1, 2**40, pin, ParaViewStart.model_validate(start))
    with launch(slot, [str(folder / "s.py")], {}, folder, folder) as how:
        (environment,) = [m for m in messages(how, folder / "log") if isinstance(m, dict)]
    return environment


@pytest.mark.parametrize(
    ("version", "windows", "flags"),
    [
        ("5.9.1", ["EGL"], ["--egl-device-index=3"]),
        ("5.10.0", ["EGL"], ["--displays=3"]),
        ("6.0.1", ["EGL", "OSOpenGL"], ["--displays=3", "--opengl-window-backend=EGL"]),
        ("5.12.0", ["OSOpenGL"], []),
    ],
)
def test_each_build_is_given_the_gpu_in_its_own_words(
    version, windows, flags, tmp_path, monkeypatch
):
    monkeypatch.setenv("DISPLAY", ":4321")
    found = started(tmp_path, pvbatch=str(stand_in(tmp_path / "pv", version, windows)))
    assert found["OPTIONS"].split() == ["--force-offscreen-rendering", *flags]
    assert (found["VTK_EGL_DEVICE_INDEX"], found["CUDA_VISIBLE_DEVICES"]) == ("3", "1")
    assert "DISPLAY" not in found


def test_paraview_6_draws_through_x_unless_egl_or_osmesa_really_works(tmp_path, monkeypatch):
    """Our own VTK is of its generation: it has every kind of window, and loads libraries late."""
    program = stand_in(tmp_path / "pv", "6.0.1")
    shutil.rmtree(tmp_path / "pv-modules/vtkmodules")
    has_osmesa = ctypes.util.find_library("OSMesa") is not None
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("DISPLAY", ":4321")
    monkeypatch.setenv("VTK_DEFAULT_OPENGL_WINDOW", "vtkOSOpenGLRenderWindow")
    found = started(tmp_path, pin_worker(0, []), pvbatch=str(program))
    assert found["OPTIONS"].endswith("=OSMesa" if has_osmesa else "=GLX")
    assert ("DISPLAY" in found, "VTK_DEFAULT_OPENGL_WINDOW" in found) == (not has_osmesa, False)
    (tmp_path / "log").unlink()
    assert started(tmp_path, pvbatch=str(program))["OPTIONS"].endswith("=EGL")
    with pytest.raises(InputError, match="neither an EGL device nor libOSMesa"):
        choose_display("none", Build((6, 0), egl=False, osmesa=False), {})


def test_an_egl_build_takes_no_gpu_that_the_job_was_not_given(tmp_path, monkeypatch):
    monkeypatch.setattr("vizdask.tasks.paraview.launch.installed_gpus", lambda: GPUS)
    program, pin = str(stand_in(tmp_path / "pv")), pin_worker(0, [])
    with pytest.raises(InputError, match="a GPU that this job was not given"):
        started(tmp_path, with_egl(pin, DEVICES), pvbatch=program)
    with_mesa = with_egl(pin, [*DEVICES, EglDevice(4, software=True)])
    assert started(tmp_path, with_mesa, pvbatch=program)["OPTIONS"].endswith("--displays=4")


def test_a_build_that_needs_x_gets_the_users_display_if_there_is_no_xvfb(tmp_path, monkeypatch):
    program = str(stand_in(tmp_path / "pv", windows=["XOpenGL"]))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("DISPLAY", raising=False)
    with pytest.raises(InputError, match="no xvfb-run or DISPLAY"):
        started(tmp_path, pvbatch=program)
    monkeypatch.setenv("DISPLAY", ":4321")
    found = started(tmp_path, pvbatch=program)
    assert (found["DISPLAY"], found["OPTIONS"]) == (":4321", " --force-offscreen-rendering")


def test_setup_lines_find_the_program_and_a_clean_container_keeps_the_pin(tmp_path):
    stand_in(tmp_path / "pv")
    setup = [f"PATH={tmp_path}:$PATH", "export LOADED=yes CUDA_VISIBLE_DEVICES=0,1"]
    found = started(tmp_path, pvbatch="pv", setup=setup)
    assert (found["LOADED"], found["CUDA_VISIBLE_DEVICES"]) == ("yes", "1")
    with pytest.raises(InputError, match=r"(?s)'paraview.setup' failed.*no-such-module"):
        started(tmp_path, pvbatch="pv", setup=["no-such-module load", "true"])
    (tmp_path / "log").unlink()
    found = started(tmp_path, pvbatch=str(tmp_path / "pv"), container=["env", "-i", "INSIDE=1"])
    assert (found["INSIDE"], found["VTK_EGL_DEVICE_INDEX"], "HOME" in found) == ("1", "3", False)


def test_another_gpu_than_the_pinned_one_is_an_error():
    context = Context(WorkerSlot("base", 1, 2**40, PIN), print)
    check_renderer("NVIDIA H200/PCIe/SSE2", "none", context)
    assert "warnings" not in context.facts
    with pytest.raises(VizdaskError, match="GPU-b, but ParaView opened NVIDIA T400"):
        check_renderer("NVIDIA T400/PCIe/SSE2", "none", context)


@pytest.mark.cold_start
def test_killed_tasks_leave_no_x_server_and_no_file(pvbatch, start, tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    hang = (
        "import os, time\nfrom paraview.simple import *\nRender(CreateRenderView())\n"
        "open('display' + os.environ['DISPLAY'], 'w')\ntime.sleep(200)"
    )
    options = write_scripts(tmp_path, {"hang": hang}, variables=["p", "U"], start={})
    node = {"cpus": 2, "memory": "8GB"}
    write_yaml(tmp_path / "here.yaml", {"scheduler": "local", "node": node})
    run = start(*options)
    wait_for(lambda: len(list(tmp_path.glob("display:*"))) == 2)
    family = psutil.Process(run.pid).children(recursive=True)
    assert [member.name() for member in family].count("Xvfb") == 2
    run.send_signal(signal.SIGINT)
    assert run.wait(60) == 130
    wait_for(lambda: all(is_gone(member.pid) for member in family))
    for number in (path.name.partition(":")[2] for path in tmp_path.glob("display:*")):
        assert not Path(f"/tmp/.X{number}-lock").exists()
        assert not Path(f"/tmp/.X11-unix/X{number}").exists()
    assert not [
        *tmp_path.glob("tmp/xvfb*"),
        *tmp_path.glob("tmp/vizdask*"),
        *tmp_path.rglob("*.vizdask-tmp"),
    ]
    assert not list(tmp_path.rglob("gpu_router_*"))
