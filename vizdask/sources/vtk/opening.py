"""Finding a result's steps, and what its first and last ones hold."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from vizdask._util.plugins import Plugin
from vizdask.errors import DamagedFileError, InputError, Place, suggest
from vizdask.sources.model import Step
from vizdask.sources.remarks import remark
from vizdask.sources.versions import MOST_FILES_WATCHED
from vizdask.sources.vtk.case import VtkCase
from vizdask.sources.vtk.file_format import is_chosen
from vizdask.sources.vtk.finding import find
from vizdask.sources.vtk.formats import format_of
from vizdask.sources.vtk.inventory import Inventory
from vizdask.sources.vtk.timing import steps_of

_STEPS_TRIED = 3  # from each end: a running solver's last step is often incomplete
_MOST_STEPS_OPENED = 48


def open_vtk(path: Path, parts: Sequence[str] = (), clouds: Sequence[str] = ()) -> VtkCase:
    found = find(path)
    step_files, is_static = steps_of(found)
    case = VtkCase(
        found.path,
        found.format,
        found.layout,
        tuple(parts),
        step_files,
        is_static,
        next(iter(step_files)),
        clouds=tuple(clouds),
    )
    case = replace(case, sampled_from=_first_sampled_time(case))
    steps = case.steps()
    known: dict[Step, Inventory] = {}
    errors: dict[Step, InputError] = {}
    for end in (steps[::-1][:_STEPS_TRIED], steps[:_STEPS_TRIED]):
        for step in end:
            if step not in known and step not in errors:
                try:
                    known[step] = case.inventory(step)
                except DamagedFileError as error:
                    errors[step] = error
            if step in known:
                break
    if not known:
        raise errors[steps[-1]]
    places = sorted(steps.index(step) for step in known)
    _find_changes(case, known, places[0], places[-1])
    _open_unknown_fields(case, known)
    for problem in errors.values():
        remark(str(problem))
    case = replace(case, known=dict(sorted(known.items(), key=lambda item: item[0].time)))
    case = replace(case, plugins=_plugins(case))
    _check_parts(case)
    if not any(inventory.cells or (clouds and inventory.clouds) for inventory in known.values()):
        if names := sorted(case.cloud_names(steps[-1])):
            raise Place(found.path).error(
                "it has only points. Draw them with a campaign that has this 'case' and "
                f"'views: {{cloud: {{particles: {names[0]}}}}}'."
            )
        data_files = case.data_files(steps[-1])
        advice = format_of(data_files[0].path).advice if data_files else "Write it again."
        raise Place(found.path).error(
            f"there are no surface or volume cells in this {found.layout} result, and lines "
            f"are not drawn. {advice}"
        )
    return case


def _plugins(case: VtkCase) -> tuple[Plugin, ...]:
    files = (each.path for step in case.known for each in case.data_files(step))
    samples = {path.suffix: path for path in files}.values()
    return tuple(sorted({each for path in samples if (each := format_of(path).plugin)}, key=str))


def _first_sampled_time(case: VtkCase) -> float:
    """It goes by the pieces of the first sound step, and may be infinite."""
    steps = case.steps()
    if len({id(stored.entries) for stored in case.step_files.values()}) == 1:
        return math.inf  # all steps lie in the same files
    for step in steps:
        with suppress(InputError):
            watched = math.ceil(MOST_FILES_WATCHED / max(len(case.data_files(step)), 1))
            return steps[watched].time if watched < len(steps) else math.inf
    return math.inf


def _find_changes(case: VtkCase, known: dict[Step, Inventory], first: int, last: int) -> None:
    """Adds the steps on either side of where a field starts or stops, such as a mean."""
    steps, middle = case.steps(), (first + last) // 2
    if middle == first or known[steps[first]].fields.keys() == known[steps[last]].fields.keys():
        return
    if len(known) >= _MOST_STEPS_OPENED:
        return
    try:
        known[steps[middle]] = case.inventory(steps[middle])
    except DamagedFileError:
        return  # it fails the frames that need it
    _find_changes(case, known, first, middle)
    _find_changes(case, known, middle, last)


def _open_unknown_fields(case: VtkCase, known: dict[Step, Inventory]) -> None:
    """Where the file says which fields each step has, adds a step for each that is not known."""
    seen = {field for step in known for field in case.step_files[step].fields or ()}
    for step, stored in case.step_files.items():
        if stored.fields and not stored.fields <= seen and len(known) < _MOST_STEPS_OPENED:
            seen |= stored.fields
            with suppress(DamagedFileError):
                known[step] = case.inventory(step)


def _check_parts(case: VtkCase) -> None:
    names = case.parts()
    for part in case.chosen:
        if not any(is_chosen(name, [part]) for name in names):
            everything = replace(case, chosen=(), known={}).inventory(next(iter(case.known)))
            raise Place(case.path).error(
                f"it has no part '{part}'. {suggest(part, everything.names)}"
            )
