"""The views of what the solver has logged."""

from typing import Any

from vizdask.config.validation import file_name_for
from vizdask.planning.starter.coefficients import heading_of
from vizdask.planning.starter.draft import Draft
from vizdask.planning.starter.facts import AXES, History
from vizdask.planning.starter.stream import Stream

_MOST_COLUMNS = 8
_MOST_HISTORIES = 20
_ALIGNED = 0.9999  # the cosine of 0.8°


def add_histories(draft: Draft, stream: Stream | None, is_half: bool) -> None:
    """Of each kind, the first is drawn and the others are offered."""
    drawn = {"other"}
    histories = sorted(draft.facts.histories, key=lambda history: history.kind == "other")
    for history in histories[:_MOST_HISTORIES]:
        is_drawn = not history.is_awaited and history.kind not in drawn
        view: dict[str, Any] = {"history": history.name.replace("$", "$$")}
        view |= {"columns": columns} if (columns := _columns(history, draft)) else {}
        view |= {"yscale": "log"} if history.kind == "residuals" else {}
        name = history.kind if history.kind not in drawn else file_name_for(history.name)[:90]
        comment = " ".join(_remarks(history, draft, stream, is_half))
        draft.view(name, view, comment, offered=not is_drawn)
        drawn |= {history.kind} if is_drawn else set()


def _columns(history: History, draft: Draft) -> list[str]:
    columns, flat = history.columns, draft.facts.flat_axis
    if history.kind == "coefficients":
        return [column for column in ("Cd", "Cl") if column in columns or history.is_awaited]
    if history.kind == "forces":
        return [f"force_total_{name}" for axis, name in enumerate(AXES) if axis != flat]
    if history.kind == "residuals":
        columns = [column for column in columns if column.endswith("_initial")] or columns
    return list(columns[:_MOST_COLUMNS])


def _remarks(history: History, draft: Draft, stream: Stream | None, is_half: bool) -> list[str]:
    remarks = []
    if history.is_awaited:
        remarks.append("The solver has yet to write this. Use it once it has, or with --follow.")
    stated = next((f for f in draft.facts.force_objects if f.name == history.name), None)
    if stream and history.kind == "forces":
        remarks.append(f"These are along the axes. Drag is along {heading_of(stream)}.")
    if stream and stated and stated.drag is not None and stated.drag @ stream.direction < _ALIGNED:
        remarks.append(f"Beware that its dragDir is not along the stream, {heading_of(stream)}.")
    if is_half and history.kind in ("coefficients", "forces"):
        remarks.append("It is of the part that was solved: the mirror does not double it.")
    return remarks
