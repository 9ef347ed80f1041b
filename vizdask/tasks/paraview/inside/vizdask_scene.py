"""A loaded state: its readers, the displays that show the variable, and its clock."""

from __future__ import annotations

import math
from typing import Any

from paraview import simple as pv
from vizdask_formula import Formula

_NOT_VARIABLES = ("", "vtkBlockColors", "vtkCompositeIndex")


class RefusedError(Exception):
    """Its message is for the user."""


class Scene:
    def __init__(self, job: dict[str, Any]) -> None:
        pv._DisableFirstRenderCameraReset()
        pv.LoadState(job["state"])
        self._job, self.array = job, job["array"]
        self._readers = [
            source
            for source in pv.GetSources().values()
            if source.GetXMLName() == "OpenFOAMReader" and source.FileName == job["case_file"]
        ]
        showing = [view for view in pv.GetRenderViews() if self._displays_of(view)]
        if not showing:
            raise RefusedError("no render view shows the case. Show it, and save the state again.")
        layout = pv.GetLayout(showing[0])
        together = pv.GetViewsInLayout(layout) if layout else showing[:1]
        self.views = [view for view in showing if view in together]
        self.picture = layout if len(together) > 1 else showing[0]
        shown = [display for view in self.views for display in self._displays_of(view)]
        self.displays = [d for d in shown if d.ColorArrayName[1] not in _NOT_VARIABLES] or shown
        self._formulas: list[Formula] = []
        self.on_cells = [self._prepare(display) for display in self.displays]
        _move_tracks(job["frames"][0]["time"])  # 5.11's first move leaves the camera undefined

    def go_to(self, time: float) -> None:
        """ParaView takes the nearest step without a word, so the time is checked first."""
        for reader in self._readers:
            reader.UpdatePipelineInformation()
            known = reader.GetProperty("TimestepValues").SMProperty
            times = [known.GetElement(i) for i in range(known.GetNumberOfElements())]
            if not any(math.isclose(time, other, rel_tol=1e-14) for other in times):
                raise RefusedError("ParaView's reader does not list this step.")
        _move_tracks(time)
        pv.GetTimeKeeper().Time = time
        for view in pv.GetViews():
            view.ViewTime = time
        for formula in self._formulas:
            formula.compute(time)
        for display in self.displays:
            display.Input.UpdatePipeline(time)

    def ranges(self) -> list[tuple[float, float]]:
        """Of the variable, on each display that is not empty at this time."""
        found = []
        for index, display in enumerate(self.displays):
            if not display.Input.GetDataInformation().GetNumberOfPoints():
                continue
            data = display.Input.CellData if self.on_cells[index] else display.Input.PointData
            if self.array not in _names(data):
                raise RefusedError(
                    f"'{self._job['variable']}' does not reach what the state shows. Look for a "
                    "filter that drops it, or for a damaged field file."
                )
            array = data[self.array]
            component = self._job["component"] if array.GetNumberOfComponents() > 1 else 0
            found.append(array.GetComponentFiniteRange(component))
        return found

    def _displays_of(self, view: Any) -> list[Any]:
        return [
            display
            for display in view.Representations
            if display.GetProperty("ColorArrayName") is not None
            and display.Visibility
            and self._is_of_the_case(display.Input.SMProxy)
        ]

    def _is_of_the_case(self, proxy: Any) -> bool:
        if any(proxy is reader.SMProxy for reader in self._readers):
            return True
        producers = (proxy.GetProducerProxy(i) for i in range(proxy.GetNumberOfProducers()))
        return any(p.IsA("vtkSMSourceProxy") and self._is_of_the_case(p) for p in producers)

    def _prepare(self, display: Any) -> bool:
        """Whether it shows cell values: as saved, unless only the other kind is there."""
        source, fields = display.Input, set(self._job["fields"])
        source.UpdatePipeline(self._job["frames"][0]["time"])
        has = {True: fields <= _names(source.CellData), False: fields <= _names(source.PointData)}
        on_cells = bool(display.ColorArrayName[0] == "CELLS" and display.ColorArrayName[1])
        if has[not on_cells] and not has[on_cells]:
            on_cells = not on_cells
        if self._job["formula"] is not None:
            formula = Formula(source, on_cells, self._job["formula"], self.array)
            formula.compute(self._job["frames"][0]["time"])
            display.Input = formula.result
            self._formulas.append(formula)
        return on_cells


def _move_tracks(time: float) -> None:
    """Such as the camera's. It costs a render, so it is done only if there are any."""
    animation = pv.GetAnimationScene()
    if any(cue.GetXMLName() != "TimeAnimationCue" for cue in animation.Cues):
        animation.AnimationTime = time
        animation.SMProxy.UpdateProperty("AnimationTime", 1)  # also if it was the time before


def _names(data: Any) -> set[str]:
    return set(data.keys())
