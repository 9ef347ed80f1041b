"""Colouring a scene by the variable, on one fixed range."""

from __future__ import annotations

from typing import Any

from paraview import simple as pv
from vizdask_scene import RefusedError, Scene


def colour(scene: Scene, job: dict[str, Any]) -> None:
    """Without a `cmap` the variable gets the map that ParaView would give it in this state."""
    before = [display.LookupTable for display in scene.displays if display.ColorArrayName[1]]
    same = [d.LookupTable for d in scene.displays if d.ColorArrayName[1] == scene.array]
    table = same[0] if same else pv.GetColorTransferFunction(scene.array)
    opacity = table.ScalarOpacityFunction
    places = ["CELLS" if on_cells else "POINTS" for on_cells in scene.on_cells]
    companions = _companions(scene, before, job)
    places += [display.ColorArrayName[0] for display in companions]
    for index, display in enumerate(scene.displays + companions):
        display.ColorArrayName = [places[index], scene.array]
        display.LookupTable = table
        if display.GetProperty("ScalarOpacityFunction") is not None:
            display.ScalarOpacityFunction = opacity
    _set_scale(table, job)
    opacity.RescaleTransferFunction(*job["range"])
    for view in scene.views:
        legends = [
            legend
            for legend in view.Representations
            if legend.GetXMLName() == "ScalarBarWidgetRepresentation"
            and legend.Visibility
            and legend.LookupTable in before
        ]
        for legend in legends[1:]:
            legend.Visibility = 0
        if legends:
            _retitle(legends[0], table, job)


def _companions(scene: Scene, tables: list[Any], job: dict[str, Any]) -> list[Any]:
    """Displays of other data that share a legend with the case, and so must change with it."""
    companions = [
        display
        for view in pv.GetRenderViews()
        for display in view.Representations
        if display.GetProperty("ColorArrayName") is not None
        and display.Visibility
        and display.ColorArrayName[1]
        and display.LookupTable in tables
        and display not in scene.displays
    ]
    for display in companions:
        display.Input.UpdatePipeline(job["frames"][0]["time"])
        place, shown = display.ColorArrayName
        data = display.Input.CellData if place == "CELLS" else display.Input.PointData
        if job["formula"] is not None or scene.array not in set(data.keys()):
            raise RefusedError(
                f"it shows '{shown}' of other data under the same legend, and that data has no "
                f"'{job['variable']}'. Give it a separate colour map, or load that field."
            )
    return companions


def _set_scale(table: Any, job: dict[str, Any]) -> None:
    low, high = job["range"]
    table.AutomaticRescaleRangeMode = "Never"
    table.VectorMode = "Magnitude" if job["component"] < 0 else "Component"
    table.VectorComponent = max(job["component"], 0)
    if job["colours"]:
        table.UseLogScale, table.ColorSpace = 0, "RGB"
        table.RGBPoints = [x for i, rgb in enumerate(job["colours"]) for x in (i, *rgb)]
    if job["log"] is False and table.UseLogScale:  # None leaves it to the state
        table.MapControlPointsToLinearSpace()
        table.UseLogScale = 0
    if job["bands"]:
        table.Discretize, table.NumberOfTableValues = 1, job["bands"]
    if table.UseLogScale and low <= 0:
        raise RefusedError(
            f"its map for '{job['variable']}' is logarithmic, but the range starts at {low:g}. "
            "Give the variable a 'range' above 0, or a 'cmap'."
        )
    table.RescaleTransferFunction(low, high)
    if job["log"] and not table.UseLogScale:
        table.MapControlPointsToLogSpace()
        table.UseLogScale = 1


def _retitle(legend: Any, table: Any, job: dict[str, Any]) -> None:
    """The legend keeps its place and its style, and its title if that is still true."""
    if legend.LookupTable != table or job["is_titled"] or job["component"] >= 0:
        legend.Title, legend.ComponentTitle = job["title"]
    elif legend.ComponentTitle in ("X", "Y", "Z"):
        legend.ComponentTitle = job["title"][1]
    legend.LookupTable = table
