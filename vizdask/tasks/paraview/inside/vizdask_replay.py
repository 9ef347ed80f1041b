"""Measures or draws a state over a run of steps: `pvbatch vizdask_replay.py JOB.json`."""

from __future__ import annotations

import json
import os
import re
import sys
from pathlib import Path
from typing import Any

from paraview import simple as pv
from vizdask_colours import colour
from vizdask_scene import RefusedError, Scene

# A frame whose file is this much larger than the last one without data needs no second look.
_SURELY_MORE = 1.5


def say(**facts: Any) -> None:
    """Unbuffered, so that ParaView's own errors fall between the right two lines."""
    os.write(1, ("\nvizdask: " + json.dumps(facts) + "\n").encode())


def replay(job: dict[str, Any]) -> None:
    say(opened=True, renderer=_open_context())
    scene = Scene(job)
    draws = job["range"] is not None
    if draws:
        colour(scene, job)
    for index, frame in enumerate(job["frames"]):
        say(begun=index)
        try:
            scene.go_to(frame["time"])
            ranges = scene.ranges()
            if draws and not ranges and not job["allow_blank"]:
                raise RefusedError("the frame is blank: what the state colours is empty.")
            if draws:
                _save(scene, frame["file"], job)
                if not (job["allow_blank"] or _is_seen(scene, frame["file"], job)):
                    raise RefusedError("the frame is blank: the camera does not see the case.")
            say(ended=index, extremes=[x for pair in ranges if pair[0] <= pair[1] for x in pair])
        except RefusedError as error:
            say(ended=index, problem=str(error))


def _open_context() -> str:
    """A first picture, so that the next worker need not wait while the case is read."""
    view = pv.CreateRenderView(ViewSize=[16, 16])
    pv.Render(view)
    report = view.GetRenderWindow().ReportCapabilities()
    found = re.search(r"OpenGL renderer string:\s*(.*)", report or "")
    pv.Delete(view)
    return found.group(1).strip() if found else ""


def _save(scene: Scene, file: str, job: dict[str, Any]) -> None:
    pv.SaveScreenshot(file, scene.picture, ImageResolution=job["size"], CompressionLevel="1")


def _is_seen(scene: Scene, file: str, job: dict[str, Any]) -> bool:
    """A legend and a time stamp hide a blank frame, so it is compared with one that has no data."""
    frame, without = Path(file), Path(file).with_name("without.png")
    if not frame.exists():
        return True  # that is reported on its own
    if without.exists() and frame.stat().st_size > _SURELY_MORE * without.stat().st_size:
        return True
    for display in scene.displays:
        display.Visibility = 0
    _save(scene, str(without), job)
    for display in scene.displays:
        display.Visibility = 1
    return frame.read_bytes() != without.read_bytes()


if __name__ == "__main__":
    try:
        replay(json.loads(Path(sys.argv[1]).read_bytes()))
    except RefusedError as refusal:
        say(refused=str(refusal))
