"""The command line and the environment that start ParaView on this worker's GPU."""

import functools
import json
import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from vizdask.clusters.gpus.pinning import Pin
from vizdask.clusters.hardware.gpus import installed_gpus
from vizdask.clusters.worker.locks import display_number
from vizdask.clusters.worker.slot import WorkerSlot
from vizdask.config.profiles.paraview import Display, ParaViewStart
from vizdask.errors import InputError

MARK = "vizdask: "  # starts each line that our code inside pvbatch writes

# With -displayfd and no socket file the server leaves nothing in /tmp, even when it is killed.
_XVFB = "-screen 0 1920x1080x24 -noreset -nolisten unix -displayfd 1"
# xvfb-run splits the path of its key at spaces, so it is given a bare name and starts beside it.
_LEAVE_SCRATCH = 'export XAUTHORITY="$PWD/Xauthority"; cd "$0" && exec "$@"'


@dataclass(frozen=True)
class Build:
    version: tuple[int, ...]
    egl: bool
    osmesa: bool

    @property
    def chooses_backend(self) -> bool:
        """Whether it has X, EGL and OSMesa in one, and takes one of them as it starts."""
        return self.version >= (6, 0)


@dataclass(frozen=True)
class Launch:
    command: list[str]
    environment: dict[str, str]
    cwd: Path
    display: Display


def choose_display(wanted: Display, build: Build, environment: Mapping[str, str]) -> Display:
    has_xvfb = shutil.which("xvfb-run", path=environment.get("PATH")) is not None
    if wanted == "none" and build.chooses_backend and not (build.egl or build.osmesa):
        raise InputError(
            "ParaView is to draw without an X server, but it finds neither an EGL device nor "
            "libOSMesa here. Install OSMesa, or take 'display: none' out of the profile."
        )
    if wanted == "none" or (wanted == "auto" and (build.egl or build.osmesa)):
        return "none"
    if wanted != "inherit" and has_xvfb:
        return "xvfb"
    if wanted != "xvfb" and environment.get("DISPLAY"):
        return "inherit"
    lacks = {"xvfb": "no xvfb-run", "inherit": "no DISPLAY"}.get(wanted, "no xvfb-run or DISPLAY")
    raise InputError(
        f"ParaView is to draw through an X server, but there is {lacks} here. Install xvfb, or "
        + (
            "libOSMesa."
            if build.chooses_backend
            else "name an EGL or OSMesa build under 'paraview' in the profile."
        )
    )


def device_flags(build: Build, pin: Pin) -> list[str]:
    """For a start without X. To a build that uses X, `--displays` would name an X server."""
    chooses_backend = build.chooses_backend
    if not build.egl or pin.egl_index is None:
        return ["--opengl-window-backend=OSMesa"] if chooses_backend and build.osmesa else []
    flag = "--displays" if build.version >= (5, 10) else "--egl-device-index"
    return [f"{flag}={pin.egl_index}", *["--opengl-window-backend=EGL"] * chooses_backend]


def missing_program(start: ParaViewStart, environment: Mapping[str, str]) -> str | None:
    program = _pvbatch(start, {})[0]
    if shutil.which(program, path=environment.get("PATH")):
        return None
    return (
        f"'{program}' is not {'a program' if '/' in program else 'on PATH'}. Install ParaView, or "
        "say how it starts in the profile: paraview: {pvbatch: /path/to/pvbatch}."
    )


@contextmanager
def launch(
    slot: WorkerSlot, arguments: Sequence[str], told: Mapping[str, str], cwd: Path, scratch: Path
) -> Iterator[Launch]:
    """`told` is added to the environment. The display stays ours until the block ends."""
    start = slot.paraview
    told = {**slot.environment(), **told}
    environment = {**_after_setup(start.setup), **told, "PWD": str(cwd)}
    if problem := missing_program(start, environment):
        raise InputError(problem)
    build = _probe(start, environment, scratch)
    if build.chooses_backend and slot.pin.egl_index is None:  # EGL has no device for this worker
        build = replace(build, egl=False)
    display = choose_display(start.display, build, environment)
    flags = ["--opengl-window-backend=GLX"] * build.chooses_backend
    if build.chooses_backend:
        environment.pop("VTK_DEFAULT_OPENGL_WINDOW", None)  # it would override the flag
    if display == "none":
        flags = device_flags(build, slot.pin)
        if build.egl and not flags and slot.pin.gpu is None and installed_gpus():
            raise InputError(
                "this ParaView draws through EGL, and would take a GPU that this job was not "
                "given. Use a partition with GPUs, an OSMesa build, or 'display: xvfb'."
            )
        environment.pop("DISPLAY", None)  # newer builds would prefer it to the pinned GPU
        if build.egl and slot.pin.egl_index is not None:  # VTK 9.6 obeys nothing else
            told["VTK_EGL_DEVICE_INDEX"] = str(slot.pin.egl_index)
    command = [*_pvbatch(start, told), "--force-offscreen-rendering", *flags, *arguments]
    if display != "xvfb":
        yield Launch(command, environment | told, cwd, display)
        return
    (scratch / "Xauthority").touch(mode=0o600)
    with display_number() as number:
        server = ["xvfb-run", "-n", str(number), "-a", "-f", "Xauthority", "-s", _XVFB]
        command = [*server, "sh", "-c", _LEAVE_SCRATCH, str(cwd), *command]
        yield Launch(command, environment, scratch, display)


def _pvbatch(start: ParaViewStart, told: Mapping[str, str]) -> list[str]:
    if not start.container:
        return [os.path.expanduser(start.pvbatch), *start.arguments]  # noqa: PTH111 - keeps text
    # A container may start with a clean environment.
    inside = ["env", *(f"{name}={value}" for name, value in told.items())]
    return [*start.container, *inside, start.pvbatch, *start.arguments]


@functools.cache
def _after_setup(lines: tuple[str, ...]) -> Mapping[str, str]:
    """Modules change only ParaView's environment: they would break our own Python's."""
    if not lines:
        return os.environ
    script = "\n".join(["set -e", *lines, r"printf '\0vizdask\0'; /usr/bin/env -0"])
    done = subprocess.run(["/bin/bash", "-lc", script], capture_output=True, check=False)
    _, mark, listed = os.fsdecode(done.stdout).partition("\0vizdask\0")
    if done.returncode or not mark:
        raise InputError(f"the profile's 'paraview.setup' failed. Correct it.{_last_words(done)}")
    return dict(entry.split("=", 1) for entry in listed.split("\0") if "=" in entry)


_builds: dict[tuple[ParaViewStart, str | None], Build] = {}


def _probe(start: ParaViewStart, environment: Mapping[str, str], scratch: Path) -> Build:
    if (key := (start, environment.get("PATH"))) not in _builds:
        command = [*_pvbatch(start, {}), str(scratch / "vizdask_probe.py")]
        done = subprocess.run(command, env=environment, capture_output=True, check=False)
        lines = [x for x in os.fsdecode(done.stdout).splitlines() if x.startswith(MARK)]
        if not lines:
            raise InputError(
                f"'{start.pvbatch}' does not run a script (status {done.returncode}). Check "
                f"'paraview' in the profile; a container must see {scratch.parent}."
                + _last_words(done)
            )
        facts = json.loads(lines[0].removeprefix(MARK))
        _builds[key] = Build(tuple(facts["version"]), facts["egl"], facts["osmesa"])
    return _builds[key]


def _last_words(done: subprocess.CompletedProcess[bytes]) -> str:
    lines = done.stderr.decode(errors="replace").strip().splitlines()
    return "".join(f"\n  | {line[:400]}" for line in lines[-5:])
