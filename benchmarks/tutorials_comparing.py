"""Drawing a solved tutorial, and comparing what is drawn with what its solver sampled."""

import shutil
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks.tutorials_solving import plane_of, regions_of, walls_of
from benchmarks.tutorials_surfaces import (
    Drawn,
    Samples,
    face_pairs,
    point_pairs,
    read_raw,
    read_vtp,
)
from tests.support.campaigns import render
from vizdask.sources import open_case

# Both are shares of a field's largest magnitude in a region's slice and walls.
TOLERANCE = 1e-5
SMOOTH_TOLERANCE = 1e-2
_HOLE = 2


@dataclass
class Findings:
    counts: Counter[str] = field(default_factory=Counter)
    differences: list[str] = field(default_factory=list)


def compare(case: Path, folder: Path) -> Findings:
    """Raises `InputError` if any field at any step is refused."""
    variables, findings = _draw(case, folder), Findings()
    samples = list(case.glob("postProcessing/sampled_*/*/*.raw"))
    regions = [_Region(case, place, findings) for place in sorted({p.parent for p in samples})]
    for name in sorted({path.name.rpartition("_")[0] for path in samples}):
        if name not in variables:
            findings.differences.append(f"{name} is not offered")
            continue
        findings.counts["fields"] += 1
        drawn = cache(partial(_last_frame, folder, variables[name]))
        for region in regions:
            region.compare(name, drawn)
    paired = [region.pairs["slice"] for region in regions if "slice" in region.pairs]
    extra = np.setdiff1d(np.flatnonzero(drawn("slice").faces.sizes), np.concatenate(paired))
    if "Failed cuts" in (case / "log.sweep").read_text():
        findings.counts["cells that OpenFOAM cannot cut"] += len(extra)
    elif len(extra):
        findings.differences.append(f"slice: {len(extra)} faces are not OpenFOAM's")
    return findings


def _draw(case: Path, folder: Path) -> dict[str, str]:
    """All steps of all fields that the solver writes. Returns each field's variable."""
    source, regions = open_case(case), regions_of(case)
    names = sorted({name for step in source.steps() if step.time for name in source.fields(step)})
    variables = {name: f"field{number}" for number, name in enumerate(names)}
    plane = dict(zip(("origin", "normal"), plane_of(case), strict=True))
    views = {"slice": {"slice": plane, "interpolate": "flat"}, "smooth": {"slice": plane}}
    for region in regions:  # apart, since the walls of films and baffles coincide with others
        if walls := walls_of(case, region):
            view = {"surface": walls, "interpolate": "flat", "camera": {"direction": "iso"}}
            views[f"walls_{region}"] = view | ({"parts": region} if regions[1:] else {})
    shutil.rmtree(folder, ignore_errors=True)
    fields = {variable: {"field": name} for name, variable in variables.items()}
    render(folder, case=case, size=[400, 400], formats=["vtp"], variables=fields, views=views)
    return variables


def _last_frame(folder: Path, variable: str, view: str) -> Drawn:
    return read_vtp(max(folder.glob(f"out/{view}/{variable}/*.vtp")))


@dataclass
class _Region:
    case: Path
    folder: Path  # of its samples
    findings: Findings
    pairs: dict[str, np.ndarray] = field(default_factory=dict)  # all fields share them

    def compare(self, name: str, drawn: Callable[[str], Drawn]) -> None:
        paths = {view: self.folder / f"{name}_{view}.raw" for view in ("slice", "smooth", "walls")}
        theirs = {view: read_raw(path) for view, path in paths.items() if path.exists()}
        scale = max((np.abs(each.values).max(initial=1e-30) for each in theirs.values()), default=0)
        if "walls" in theirs:
            walls = drawn(self.folder.parent.name.replace("sampled", "walls", 1))
            self._compare_faces(name, "walls", walls.faces, theirs["walls"], scale)
        if "slice" in theirs:
            self._compare_faces(name, "slice", drawn("slice").faces, theirs["slice"], scale)
            self._compare_corners(name, drawn("smooth"), theirs["slice"], theirs["smooth"], scale)

    def _compare_faces(
        self, name: str, view: str, ours: Samples, theirs: Samples, scale: float
    ) -> None:
        if view not in self.pairs:
            self.pairs[view] = face_pairs(theirs, ours, is_sided=view == "walls")
            self._check_lacking_faces(view, theirs)
            extra = np.setdiff1d(np.flatnonzero(ours.sizes), self.pairs[view])
            if view == "walls" and len(extra):
                self.findings.differences.append(f"walls: {len(extra)} faces are not OpenFOAM's")
        drawn, expected = self.pairs[view] >= 0, theirs.values.copy()
        if name != "cellTypes" and (types := self.folder / f"cellTypes_{view}.raw").exists():
            expected[read_raw(types).values[:, 0] == _HOLE] = np.nan
        found, expected = ours.values[self.pairs[view][drawn]], expected[drawn]
        is_right = np.isclose(found, expected, 0, TOLERANCE * scale, equal_nan=True).all(axis=1)
        self._record(name, view, is_right, found, expected, theirs.places[drawn])

    def _compare_corners(
        self, name: str, ours: Drawn, cells: Samples, points: Samples, scale: float
    ) -> None:
        """The two weigh cells differently, so a corner may differ as much as its neighbours do."""
        if "smooth" not in self.pairs:
            self.pairs["smooth"] = point_pairs(ours.corners.places, points.places)
            if any(patch.kind == "wedge" for patch in open_case(self.case).patches()):
                self.pairs["smooth"][ours.border()] = -1  # OpenFOAM mixes the wedge into walls
        pairs, twins = self.pairs["slice"], self.pairs["smooth"]
        cell_of = np.full(len(ours.faces.places), -1)
        cell_of[pairs[pairs >= 0]] = np.flatnonzero(pairs >= 0)
        sampled = cell_of[ours.hubs] >= 0
        hubs, rims = cell_of[ours.hubs[sampled]], ours.rims[sampled]
        expected = np.where(twins[:, None] >= 0, points.values[twins], np.nan)
        spread = np.zeros(len(expected))
        for one, other in (rims.T, rims.T[::-1]):
            for neighbours in (cells.values[hubs], expected[other]):
                np.fmax.at(spread, one, np.abs(neighbours - expected[one]).max(axis=1))
        used = np.unique(rims)
        used = used[twins[used] >= 0]
        if name != "cellTypes" and (types := self.folder / "cellTypes_slice.raw").exists():
            used = np.setdiff1d(used, rims[read_raw(types).values[hubs, 0] == _HOLE])
        found, expected = ours.corners.values[used], expected[used]
        errors = np.abs(found - expected).max(axis=1) - SMOOTH_TOLERANCE * scale
        self.findings.counts["smooth within tolerance"] += int((errors <= 0).sum())
        is_right = errors <= spread[used]
        self._record(name, "smooth", is_right, found, expected, ours.corners.places[used])

    def _check_lacking_faces(self, view: str, theirs: Samples) -> None:
        """OpenFOAM lists the wall of an ACMI in full, and gives its open area apart."""
        lacking = theirs.sizes[(self.pairs[view] < 0) & (theirs.sizes > 0)]
        files = list(self.case.glob("postProcessing/open_*/*/*.dat")) if view == "walls" else []
        if files:
            area = sum(float(file.read_text().splitlines()[-1].split()[1]) for file in files)
            if abs(lacking.sum() - area) > len(files) * lacking.max(initial=0):
                self.findings.differences.append(f"open area: {lacking.sum():g} for {area:g}")
        elif len(lacking):
            self.findings.differences.append(f"{view}: {len(lacking)} faces are not drawn")

    def _record(
        self,
        name: str,
        view: str,
        is_right: np.ndarray,
        found: np.ndarray,
        expected: np.ndarray,
        places: np.ndarray,
    ) -> None:
        self.findings.counts[view] += len(is_right)
        if len(wrong := np.flatnonzero(~is_right)):
            worst = wrong[np.abs(found - expected)[wrong].max(axis=1).argmax()]
            self.findings.differences.append(
                f"{name}, {view}: {len(wrong)} of {len(is_right)} differ, as at {places[worst]}: "
                f"{found[worst]} for {expected[worst]}"
            )
