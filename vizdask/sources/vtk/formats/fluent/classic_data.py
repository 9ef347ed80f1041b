"""The variables in a classic data file."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from vizdask.sources.vtk.file_format import damaged
from vizdask.sources.vtk.formats.fluent.model import Values, Zone, flow_time_in, name_in_phase
from vizdask.sources.vtk.formats.fluent.sections import COMMENT, VALUES, head_of, opened, sections

_HEAD_BYTES = 1 << 16
_LABEL = re.compile(rb"(SV_[\w()]+), domain (\d{1,4}),")
_AXES = ("X_VELOCITY", "Y_VELOCITY", "Z_VELOCITY")
# Names for variables with successive numbers. They are those that ParaView shows.
_RUNS = {
    1: "PRESSURE MOMENTUM TEMPERATURE ENTHALPY TKE TED SPECIES G WSWIRL",
    10: "DPMS_MASS DPMS_MOM DPMS_ENERGY DPMS_SPECIES DVOLUME_DT BODY_FORCES FMEAN FVAR",
    18: "MASS_FLUX WALL_SHEAR BOUNDARY_HEAT_FLUX BOUNDARY_RAD_HEAT_FLUX OLD_PRESSURE POLLUT",
    31: "DPMS_BURNOUT DPMS_CONCENTRATION PDF_MW DPMS_WSWIRL YPLUS YPLUS_UTAU WALL_SHEAR_SWIRL",
    38: "WALL_T_INNER POLLUT0 POLLUT1 WALL_G_INNER PREMIXC PREMIXC_T PREMIXC_RATE",
    49: "GRID_FLUX DO_I",
    53: "DO_IRRAD",
    59: "MACH SLIP_U SLIP_V SLIP_W SDR SDR_M1 SDR_M2 POLLUT4 GRANULAR_TEMPERATURE",
    96: "WALL_DIST",
    101: "DENSITY MU_LAM MU_TURB CP KTC",
    111: " ".join([*_AXES, "WALL_VELOCITY", *(f"{axis}_M1" for axis in _AXES)]),
    119: "TKE_M1 TED_M1",
    122: " ".join(f"{axis}_M2" for axis in _AXES),
    126: "TKE_M2 TED_M2 RUU RVV RWW RUV RVW RUW DPMS_EROSION DPMS_ACCRETION FMEAN2 FVAR2",
    150: "VOF VOF_1 VOF_2 VOF_3 VOF_4",
    192: "TOTAL_PRESSURE TOTAL_TEMPERATURE",
    400: " ".join(f"{n}_MEAN {n}_RMS" for n in ("PRESSURE", *_AXES, "TEMPERATURE", "VOF")),
    500: "NUT",
    606: "LIQF",
    680: "WALL_SHEAR_MEAN UV_MEAN UW_MEAN VW_MEAN UT_MEAN VT_MEAN WT_MEAN BOUNDARY_HEAT_FLUX_MEAN",
    970: "UDM_I",
} | {
    first: " ".join(f"{name}_{place:02}" for place in range(50))
    for first, name in {200: "Y", 700: "UDS", 1000: "Y_MEAN", 1050: "Y_RMS"}.items()
}
_NAMES = {n: name for first, run in _RUNS.items() for n, name in enumerate(run.split(), first)}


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
            name = _NAMES.get(number) or (label[1].decode() if label else f"VARIABLE_{number}")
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
