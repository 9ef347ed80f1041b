"""What a result holds, as plain data."""

from pathlib import Path
from typing import Any

from vizdask.errors import InputError
from vizdask.sources import open_case
from vizdask.sources.model import TIMELESS, Source, Step
from vizdask.sources.remarks import remarks_to


def describe_case(path: Path, ranges: bool) -> dict[str, Any]:
    """Cells and bounds are those of the last step. A damaged field is listed under `problems`."""
    notes, problems = list[str](), list[str]()
    with remarks_to(notes.append):
        case = open_case(path.expanduser().absolute())
        steps = case.steps()
        last = case.at(steps[-1]) if steps else case
        outline, fields = last.outline(), {}
        for field, having in sorted(_steps_by_field(case, steps).items()):
            try:
                fields[field] = _describe_field(case, field, having, ranges)
            except InputError as error:
                problems.append(str(error))
        if outline is None:
            notes.append("The mesh is too large to load here, so its cells are an estimate.")
        return {
            "path": str(case.path),
            "format": case.format,
            "layout": case.layout,
            "cells": outline.cells if outline else last.cell_counts()[0],
            "bounds": outline.bounds.T.ravel().tolist() if outline else None,
            "times": [step.time for step in steps if step.is_timed],
            "steps": [step.name for step in steps if step != TIMELESS],
            "parts": last.parts(),
            "fields": fields,
            "notes": list(dict.fromkeys(notes)),
            "problems": problems,
        }


def _steps_by_field(case: Source, steps: list[Step]) -> dict[str, list[Step]]:
    having: dict[str, list[Step]] = {}
    for step in steps:
        for field in case.fields(step):
            having.setdefault(field, []).append(step)
    return having


def _describe_field(case: Source, field: str, steps: list[Step], ranges: bool) -> dict[str, Any]:
    case, step = case.at(steps[-1]), steps[-1]
    described = {**vars(case.field_info(field, step)), "steps": len(steps)}
    if ranges:
        is_template = step.time == 0 and field in case.templates(step)
        extremes = None if is_template else case.extremes(field, step)
        described["min"], described["max"] = extremes or (None, None)
    return described
