"""The views of what the solver has logged."""

from typing import Any

from vizdask.config.validation import file_name_for
from vizdask.planning.starter.coefficients import heading_of
from vizdask.planning.starter.draft import Draft
from vizdask.planning.starter.facts import AXES, PROBE, History
from vizdask.planning.starter.stream import Stream

_MOST_COLUMNS = 8
_MOST_HISTORIES = 20
_ALIGNED = 0.9999  # the cosine of 0.8°


def add_histories(draft: Draft, stream: Stream | None, is_half: bool) -> None:
    """Of each kind, the first is drawn and the others are offered."""
    drawn = {"other"}
    histories = sorted(draft.facts.histories, key=lambda history: history.kind == "other")
    for history in histories[:_MOST_HISTORIES]:
        is_drawn = not history.is_doubtful and history.kind not in drawn
        view: dict[str, Any] = {"history": history.name.replace("$", "$$")}
        view |= {"columns": columns} if (columns := _columns(history, draft)) else {}
        view |= (
            {"yscale": "log", "ylabel": "Initial residual"} if history.kind == "residuals" else {}
        )
        name = history.kind if history.kind not in drawn else file_name_for(history.name)[:90]
        comment = " ".join(_remarks(history, draft, stream, is_half))
        draft.view(name, view, comment, offered=not is_drawn)
        drawn |= {history.kind} if is_drawn else set()


def _columns(history: History, draft: Draft) -> list[str]:
    columns, flat = history.columns, draft.facts.flat_axis
    if history.kind == "coefficients":
        return [column for column in ("Cd", "Cl") if column in columns or history.is_doubtful]
    if history.kind == "forces":
        return [f"force_total_{name}" for axis, name in enumerate(AXES) if axis != flat]
    if history.kind == "residuals" and columns:
        return ["*_initial" if any(column.endswith("_initial") for column in columns) else "*"]
    if history.kind == "probes":
        across = "" if flat is None else f"_{AXES[flat]}"
        found = {m.group(1, 3) for m in map(PROBE.fullmatch, columns) if m}
        # A column goes to the first pattern that it fits, so p_rgh must come before p.
        order = sorted(found, key=lambda each: (-each[0].count("_"), each))
        columns = [f"{field}_*{part}" for field, part in order if not part or part != across]
    return list(columns[:_MOST_COLUMNS])


def _remarks(history: History, draft: Draft, stream: Stream | None, is_half: bool) -> list[str]:
    remarks = []
    if history.is_doubtful:
        remarks.append("The solver has not written this, and may not. Use it once it has.")
    stated = next((f for f in draft.facts.force_objects if f.name == history.name), None)
    if stream and history.kind == "forces":
        remarks.append(f"These are along the axes. Drag is along {heading_of(stream)}.")
    if stream and stated and stated.drag is not None and stated.drag @ stream.direction < _ALIGNED:
        remarks.append(f"Beware that its dragDir is not along the stream, {heading_of(stream)}.")
    if is_half and history.kind in ("coefficients", "forces"):
        remarks.append("It is of the part that was solved: the mirror does not double it.")
    return remarks
