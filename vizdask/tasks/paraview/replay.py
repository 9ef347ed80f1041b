"""Replaying a saved state on the campaign's case, with another variable."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np

from vizdask._util.files import write_json
from vizdask.clusters.worker.locks import context_start
from vizdask.clusters.worker.slot import Context
from vizdask.errors import Place
from vizdask.render.colour.quantiles import QuantileSketch
from vizdask.tasks.movies.chunks import Frame
from vizdask.tasks.movies.ranges import Limits
from vizdask.tasks.paraview.frames import FramePublisher
from vizdask.tasks.paraview.launch import launch
from vizdask.tasks.paraview.process import complaint, messages, reported
from vizdask.tasks.paraview.renderer import check_renderer
from vizdask.tasks.paraview.scratch import Scratch, provide, scratch_for
from vizdask.tasks.paraview.specs import Draw, Measure, ParaViewSpec, ParaViewStyle
from vizdask.tasks.paraview.state import State


@dataclass(frozen=True)
class _Outcome:
    frame: Frame
    problem: str | None
    extremes: Sequence[float] = ()


def measure(work: Measure, context: Context) -> None:
    with scratch_for(work.spec, context.slot) as scratch:
        found = list(_replay(work.spec, work.frames, {"range": None}, scratch, context))
    sound = [outcome for outcome in found if not outcome.problem]  # drawing reports the others
    values = np.array([value for outcome in sound for value in outcome.extremes], float)
    work.write([QuantileSketch.extremes_of(values)], complete=len(sound) == len(found))


def draw(work: Draw, context: Context) -> None:
    (limits,) = work.files.movie.ranges.needed()
    context.facts["range"] = limits
    with scratch_for(work.spec, context.slot) as scratch:
        publisher = FramePublisher(work, scratch, context)
        look = _look(work.spec, work.style, limits)
        context.facts["already_done"] = not publisher.wanted
        for outcome in _replay(work.spec, publisher.wanted, look, scratch, context):
            if outcome.problem:
                publisher.reject(outcome.frame, outcome.problem)
            else:
                publisher.accept(outcome.frame)
        publisher.finish()


def _replay(
    spec: ParaViewSpec,
    wanted: Sequence[Frame],
    look: dict[str, Any],
    scratch: Scratch,
    context: Context,
) -> Iterator[_Outcome]:
    absent = provide(spec, wanted, scratch, context)
    yield from (_Outcome(frame, problem) for frame, problem in absent.items())
    if not (frames := [frame for frame in wanted if frame not in absent]):
        return
    context.progress("ParaView's start")
    arguments = [
        str(scratch.path / "vizdask_replay.py"),
        _write_job(spec, frames, look, scratch),
    ]
    place, complaints, ended = Place(spec.file), list[str](), 0
    with launch(context.slot, arguments, {}, spec.cwd, scratch.path) as how, ExitStack() as lock:
        if how.display != "xvfb":
            lock.enter_context(context_start(context.slot.pin))
        for message in messages(how, scratch.path / "log"):
            if isinstance(message, str):
                words = complaint(message, spec.settings.ignore)
                complaints += [_in_users_paths(words, spec, scratch)] if words else []
            elif "renderer" in message:
                lock.close()
                check_renderer(message["renderer"], how.display, context)
            elif "refused" in message:
                raise place.error(" ".join([message["refused"], *complaints[:1]]))
            elif "begun" in message:
                context.progress(frames[ended].stamp)
                # Loading reads the first step. Any other error then spoils every frame.
                if others := [words for words in complaints if "FOAMReader" not in words]:
                    raise place.error(f"it does not load. {reported(others[0])}")
            elif "ended" in message:
                said = reported(complaints[0]) if complaints else None
                problem = said or message.get("problem")
                yield _Outcome(frames[ended], problem, message.get("extremes", ()))
                complaints, ended = [], ended + 1
    if ended < len(frames):
        raise place.error(f"pvbatch ended before {frames[ended].stamp}.")


def _write_job(
    spec: ParaViewSpec, frames: Sequence[Frame], look: dict[str, Any], scratch: Scratch
) -> str:
    assert spec.scalar
    state, job = scratch.path / "state.pvsm", scratch.path / "job.json"
    State(spec.file, spec.settings.readers).write_for(
        state,
        scratch.case_file,
        decomposed=scratch.decomposed,
        fields=dict.fromkeys(spec.idle_fields, False) | dict.fromkeys(spec.fields, True),
        time=float(frames[0].step),
        with_zero=spec.with_zero,
    )
    field, component = _as_paraview_has_it(spec)
    # A formula may bear the name of a field, which other displays may still need.
    own_name = spec.variable + " " * (spec.variable in spec.fields + spec.idle_fields)
    facts = {
        "state": str(state),
        "case_file": str(scratch.case_file),
        "variable": spec.variable,
        "fields": spec.scalar.fields,
        "array": field or own_name,
        "component": component,
        "formula": None if field else spec.scalar.tree,
        "allow_blank": spec.settings.allow_blank,
        "frames": [{"time": float(f.step), "file": str(scratch.file(f))} for f in frames],
    }
    write_json(job, facts | look)
    return str(job)


def _as_paraview_has_it(spec: ParaViewSpec) -> tuple[str | None, int]:
    """The array and its component, or -1 for all. No array if it must be computed."""
    assert spec.scalar
    match spec.scalar.tree, spec.components:
        case (("field", str(field)), 1 | 3) | (("mag", ("field", str(field))), 3):
            return field, -1
        case (".", ("field", str(field)), str(axis)), 3:
            return field, "xyz".index(axis)
    return None, -1


def _look(spec: ParaViewSpec, style: ParaViewStyle, limits: Limits) -> dict[str, Any]:
    field, component = _as_paraview_has_it(spec)
    part = ("X", "Y", "Z", "Magnitude")[component] if field and spec.components == 3 else ""
    title = [field or spec.variable, part]
    if style.label or style.units:
        name = style.label or " ".join(title).strip()
        title = [f"{name} [{style.units}]" if style.units else name, ""]
    colours = np.frombuffer(style.palette or b"", np.uint8).reshape(-1, 3) / 255
    return {
        "range": limits,
        "size": style.size,
        "title": title,
        "is_titled": bool(style.label or style.units),
        "colours": colours.tolist(),
        "log": style.log,
        "bands": style.bands,
    }


def _in_users_paths(words: str, spec: ParaViewSpec, scratch: Scratch) -> str:
    return words.replace(str(scratch.case_file.parent), str(spec.case.path))
