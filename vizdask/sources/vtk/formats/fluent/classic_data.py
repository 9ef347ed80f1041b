"""The variables in a classic data file."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from vizdask.sources.vtk.file_format import damaged
from vizdask.sources.vtk.formats.fluent.model import Values, Zone, flow_time_in, name_in_phase
from vizdask.sources.vtk.formats.fluent.sections import COMMENT, VALUES, head_of, opened, sections
from vizdask.sources.vtk.formats.fluent.variables import NAMES

_HEAD_BYTES = 1 << 16
_LABEL = re.compile(rb"(SV_[\w()]+), domain (\d{1,4}),")


def flow_time(path: Path) -> float:
    head = head_of(path, _HEAD_BYTES)
    if len(head) < _HEAD_BYTES and not re.search(rb"\(flow-time [^()]+\)|\([23]?300 ", head):
        raise damaged(path, "it is cut short")
    return flow_time_in(head)


@contextmanager
def values_in(path: Path, cells: Sequence[Zone], faces: Sequence[Zone]) -> Iterator[list[Values]]:
    """Those on the given zones."""
    zones = {
        z.id: (z, on_cells) for on_cells, each in ((False, faces), (True, cells)) for z in each
    }
    found, label, strays = [], None, 0
    with opened(path) as content:
        for section in sections(path, content, (COMMENT, VALUES)):
            if section.kind == COMMENT:
                label = _LABEL.match(section.header[0])
                continue
            number, zone_id, components, _, domain, first, last = section.numbers(7, 10)[:7]
            name = NAMES.get(number) or (label[1].decode() if label else f"VARIABLE_{number}")
            name, label = name_in_phase(name, int(label[2]) if label else domain), None
            if zone_id not in zones or last < first or not components:
                strays += 1
                continue
            (zone, is_on_cells), span = zones[zone_id], range(first - 1, last)
            if len(span) * components > section.body.stop - section.body.start:
                raise section.error("has fewer values than its header says")
            if len(span) == len(zone.span):
                span = zone.span  # the case numbers some faces that the data does not
            elif not is_on_cells:
                continue
            load = partial(section.reals, len(span), components)
            found.append(Values(name, is_on_cells, span, components, load))
        if not found and not strays:
            raise damaged(path, "it holds no values")
        yield found
