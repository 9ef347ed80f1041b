"""The .nek5000 file, which says what the field files of a series are called."""

import re
from bisect import bisect_right
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from vizdask._util.files import stamp
from vizdask.errors import InputError
from vizdask.sources.vtk.file_format import damaged, mapped
from vizdask.sources.vtk.formats.nek5000.field_file import MESH, FieldFile, read_header

_LONGEST_GAP = 1000
_TEMPLATE = re.compile(r"(?m)^[ \t]*(?i:filetemplate):[ \t]*((?:[^%\n]*%0?\d?d){1,3}[^%\s]*)\s*$")


@dataclass(frozen=True)
class Series:
    path: Path
    template: str
    first: int
    count: int | None

    def file(self, step: int, piece: int = 0) -> Path:
        """The template's last number counts the steps, and any others the files of a step."""
        numbers = *[piece] * (self.template.count("%") - 1), self.first + step
        return self.path.parent / (self.template % numbers)

    def headers(self, step: int) -> list[FieldFile]:
        headers = [first := read_header(self.file(step))]
        template = self.template
        if first.file_count > 1 and template.count("%") == 1:  # it has name0.f%05d
            template = re.sub(r"(0+)(?=\.f%)", lambda zeros: f"%0{len(zeros[0])}d", template)
        split = Series(self.path, template, self.first, self.count)
        if split.file(step, 1) != first.path:
            headers += [read_header(split.file(step, p)) for p in range(1, first.file_count)]
        for header in headers:
            if (header.shape, header.components) != (first.shape, first.components):
                raise damaged(
                    header.path, f"its order or fields are not those of {first.path.name}"
                )
        if (found := sum(header.elements for header in headers)) != first.all_elements:
            raise damaged(first.path, f"its step has {found} of {first.all_elements} elements")
        return headers

    def written_steps(self) -> list[int]:
        """Without those whose file is missing or empty."""
        steps, step = [-1], 0
        while step != self.count and step - steps[-1] <= _LONGEST_GAP:
            if (stamp(self.file(step)) or (0,))[0]:
                steps.append(step)
            step += 1
        return steps[1:]

    def mesh_step(self, step: int) -> int:
        """The latest one with a mesh up to this one, or else the first with a mesh."""
        if self._has_mesh(step):
            return step
        steps = _mesh_steps(self, (stamp(self.path), stamp(self.file(0)), stamp(self.path.parent)))
        return steps[max(bisect_right(steps, step) - 1, 0)] if steps else 0

    def _has_mesh(self, step: int) -> bool:
        with suppress(InputError):
            return MESH in read_header(self.file(step)).components
        return False


@lru_cache(maxsize=8)
def _mesh_steps(series: Series, version: object) -> list[int]:
    """A series may leave out the run's first files, though only those hold the mesh."""
    before = [number - series.first for number in (0, 1) if number < series.first]
    steps = [step for step in series.written_steps() if series._has_mesh(step)]
    return steps if steps[:1] == [0] else [*filter(series._has_mesh, before), *steps]


def read_series(path: Path) -> Series:
    with mapped(path) as content:
        text = content[:8192].decode("utf-8-sig", "replace")
    template = _TEMPLATE.search(text)
    if not template or "\0" in template[1] or len(template[1]) > 1000:
        raise damaged(path, "it needs a line such as 'filetemplate: name%01d.f%05d'")
    first, count = (
        re.search(rf"(?im)^\s*{key}:\s*(\d{{1,9}})", text)
        for key in ("firsttimestep", "numtimesteps")
    )
    return Series(path, template[1], int(first[1]) if first else 1, count and int(count[1]))
