"""What a result holds, for the terminal."""

import math
import textwrap
from typing import Any

from rich.console import Console

from vizdask.reporting.terminal.console import new_table

_KINDS = {1: "scalar", 2: "2D vector", 3: "vector", 6: "symmetric tensor", 9: "tensor"}
_MOST_PARTS_LISTED = 60


def show_case(case: dict[str, Any], console: Console) -> None:
    console.print(f"{case['path']}: {case['layout']}", style="bold")
    for heading, text in _facts(case).items():
        lines = textwrap.wrap(text, max(console.width - 8, 20), break_long_words=False)
        console.print(f"{heading:8}" + f"\n{'':8}".join(lines))
    ranges = any("min" in field for field in case["fields"].values())
    table = new_table("Field", "Kind", "At", "Units", "Steps", *(("Min", "Max") if ranges else ()))
    for name, field in case["fields"].items():
        kind = _KINDS.get(field["components"], f"{field['components']} components")
        ends = ["" if field[e] is None else f"{field[e]:.5g}" for e in ("min", "max") if ranges]
        table.add_row(
            name, kind, f"{field['association']}s", field["units"], f"{field['steps']:,}", *ends
        )
    console.print()
    console.print(table if case["fields"] else "It has no fields.")
    for note in case["notes"]:
        console.print(f"Note: {note}", style="yellow")
    for problem in case["problems"]:
        console.print(f"Damaged: {problem}", style="red")


def _facts(case: dict[str, Any]) -> dict[str, str]:
    facts, steps, parts = {"Cells": f"{case['cells']:,}"}, case["steps"], case["parts"]
    if bounds := case["bounds"]:
        noise = 1e-9 * max(map(abs, bounds))
        size = max(high - low for low, high in zip(bounds[::2], bounds[1::2], strict=True))
        digits = 6 + max(int(math.log10(max(map(abs, bounds)) / size)), 0) if size > 0 else 6
        ends = [f"{value if abs(value) > noise else 0:.{digits}g}" for value in bounds]
        spans = zip("xyz", ends[::2], ends[1::2], strict=True)
        facts["Bounds"] = ", ".join(f"{axis} {low} to {high}" for axis, low, high in spans)
    facts["Steps"] = f"{len(steps):,}, from {steps[0]} to {steps[-1]}" if steps else "none"
    if parts:
        more = f", … ({len(parts):,} in all: see --json)" if len(parts) > _MOST_PARTS_LISTED else ""
        facts["Parts"] = ", ".join(parts[:_MOST_PARTS_LISTED]) + more
    return facts
