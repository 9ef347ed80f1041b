"""The tree of an XDMF file's grids, as steps that each have some grids with a mesh."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from vizdask.sources.remarks import remark
from vizdask.sources.vtk.formats.xdmf.document import Document, Element, setting
from vizdask.sources.vtk.formats.xdmf.items import Items

_MOST_DEPTH = 32
_MOST_GRIDS = 2_000_000


@dataclass(frozen=True)
class Grid:
    element: Element
    series: str  # the name of the grid in the Domain that holds it
    name: str  # its path in that
    time: float | None  # None if it is there at all times
    above: tuple[Element, ...] = ()  # its collections, which may hold its mesh


def steps_in(document: Document) -> dict[float | None, list[Grid]]:
    """By rising time. A file without times has the one step None."""
    domains = document.children(document.root, "Domain")
    tops = [grid for domain in domains for grid in document.children(domain, "Grid")]
    if not tops:
        raise document.damaged(document.root, "this XDMF file has no Grid")
    with Items(document) as items:
        walk = _Walk(document, items)
        times = [walk.time_of(top) for top in tops]
        if len(tops) > 1 and None not in times and len(set(times)) == len(times):
            grids = [g for top in tops for g in walk.grids(Grid(top, "", "", None), 0)]
        else:
            grids = [
                grid
                for place, top in enumerate(tops)
                for grid in walk.grids(Grid(top, _label(top, place), "", None), 0)
            ]
    steps: dict[float | None, list[Grid]] = defaultdict(list)
    for grid in grids:
        steps[grid.time].append(grid)
    always = steps.pop(None, [])
    if len(always) * len(steps) > _MOST_GRIDS:
        raise document.refusal(document.root, f"files with over {_MOST_GRIDS:,} grids")
    return {t: always + steps[t] for t in sorted(steps, key=lambda t: t or 0)} or {None: always}


class _Walk:
    def __init__(self, document: Document, items: Items) -> None:
        self._document, self._items, self._count = document, items, 0

    def grids(self, grid: Grid, depth: int) -> Iterator[Grid]:
        element, self._count = grid.element, self._count + 1
        if depth > _MOST_DEPTH or self._count > _MOST_GRIDS:
            raise self._document.damaged(element, "its grids hold themselves, or are too many")
        kind = setting(element, "GridType", "Type", default="uniform")
        if kind == "subset":
            raise self._document.refusal(element, "Subset grids")
        children = self._document.children(element, "Grid")
        own = self.time_of(element)
        grid = grid if own is None else replace(grid, time=own)
        if not children and kind not in ("collection", "tree"):
            yield grid
            return
        grid = replace(grid, above=(element, *grid.above))
        if setting(element, "CollectionType") == "temporal":
            for (time, block), child in self._in_time(element, children).items():
                name = "/".join(filter(None, [grid.name, block]))
                yield from self.grids(replace(grid, element=child, time=time, name=name), depth + 1)
            return
        for place, child in enumerate(children):
            name = "/".join(filter(None, [grid.name, _label(child, place)]))
            yield from self.grids(replace(grid, element=child, name=name), depth + 1)

    def time_of(self, grid: Element) -> float | None:
        element = self._document.child(grid, "Time")
        if element is None or setting(element, "TimeType", "Type", default="single") != "single":
            return None
        return next(iter(self._times(element)), None)

    def _in_time(
        self, collection: Element, children: list[Element]
    ) -> dict[tuple[float, str], Element]:
        """Grids of one time are blocks if their names are at all times. Else the later is used."""
        element = self._document.child(collection, "Time")
        listed = [] if element is None else self._times(element)
        if listed and setting(element, "TimeType", "Type") == "hyperslab":
            start, stride = [*listed, 0.0][:2]
            listed = [start + stride * place for place in range(len(children))]
        timed = []
        for place, child in enumerate(children):
            if (time := self.time_of(child)) is None:
                if 0 < len(listed) <= place:
                    raise self._document.damaged(collection, "it has fewer times than grids")
                time = listed[place] if listed else float(place)
            timed.append((time, child.get("Name", "").strip(), child))
        pairs = {(time, name) for time, name, _ in timed}
        uses, times = Counter(name for _, name in pairs), {time for time, _ in pairs}
        blocks = {name for name, count in uses.items() if count == len(times) < len(pairs)}
        steps = {(time, name * (name in blocks)): child for time, name, child in timed}
        if len(steps) < len(timed):
            path = self._document.path
            remark(f"{path}: some times are stored twice, so the later values are used.")
        return steps

    def _times(self, element: Element) -> list[float]:
        try:
            if text := setting(element, "Value"):
                times = [float(word) for word in text.replace("d", "e").split()]
            else:
                item = self._document.child(element, "DataItem")
                values = np.empty(0) if item is None else self._items.values(item)
                times = [float(str(value)) for value in values.ravel()]
        except ValueError:
            times = [math.nan]
        if not all(map(math.isfinite, times)):
            raise self._document.damaged(element, "its time is not a number")
        return [time + 0.0 for time in times]


def _label(grid: Element, place: int) -> str:
    return grid.get("Name", "").strip() or f"block{place}"


def mesh_elements(document: Document, grid: Grid) -> tuple[Element, Element]:
    """Its Topology and its Geometry."""
    found = []
    for tag in ("Topology", "Geometry"):
        holders = (document.child(holder, tag) for holder in (grid.element, *grid.above))
        if (element := next((e for e in holders if e is not None), None)) is None:
            raise document.damaged(grid.element, f"this XDMF grid has no {tag}")
        found.append(element)
    return found[0], found[1]


def attributes_of(document: Document, grid: Grid) -> dict[str, Element]:
    """Those that stand on its mesh, and are not of the grid as a whole."""
    return {
        element.get("Name") or f"Attribute{place}": element
        for place, element in enumerate(document.children(grid.element, "Attribute"))
        if setting(element, "Center") not in ("grid", "other") or element.get("ElementFamily")
    }
