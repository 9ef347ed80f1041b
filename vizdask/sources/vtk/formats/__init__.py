"""The formats that we read, and those that we know only by name."""

import re
from functools import lru_cache
from pathlib import Path

from vizdask.errors import Place
from vizdask.sources.vtk.file_format import Format
from vizdask.sources.vtk.formats.cgns.format import Cgns
from vizdask.sources.vtk.formats.ensight import EnSight
from vizdask.sources.vtk.formats.exodus import Exodus
from vizdask.sources.vtk.formats.fluent.format import Fluent, FluentHdf
from vizdask.sources.vtk.formats.fluent.pairing import is_fluent_data
from vizdask.sources.vtk.formats.installed import installed_format
from vizdask.sources.vtk.formats.legacy import Legacy
from vizdask.sources.vtk.formats.native import VtkHdf, Xml
from vizdask.sources.vtk.formats.nek5000 import Nek5000
from vizdask.sources.vtk.formats.plot3d.format import Plot3d
from vizdask.sources.vtk.formats.tecplot import Tecplot
from vizdask.sources.vtk.formats.tecplot.header import ADVICE as TECPLOT_ADVICE
from vizdask.sources.vtk.formats.xdmf import Xdmf
from vizdask.sources.vtk.indexes import COMPOSITE, PARTITIONED

_FLUENT = Fluent()
FORMATS = (
    Xml(),
    Legacy(),
    VtkHdf(),
    EnSight(),
    Cgns(),
    Exodus(),
    _FLUENT,
    FluentHdf(),
    Tecplot(),
    Plot3d(),
    Xdmf(),
    Nek5000(),
)

_TO_VTU = "Open it in ParaView, apply Merge Blocks, and save it as .vtu."
REFUSED = {
    ".szplt": ("Tecplot's SZL", TECPLOT_ADVICE),
    ".sim": ("STAR-CCM+", "Export it from STAR-CCM+ as EnSight Gold or CGNS."),
    ".simh": ("STAR-CCM+", "Export it from STAR-CCM+ as EnSight Gold or CGNS."),
    ".ccm": ("STAR-CCM+", "Export it from STAR-CCM+ as EnSight Gold or CGNS."),
    ".res": ("CFX", "Export it with cfx5export as CGNS or EnSight."),
    ".trn": ("CFX", "Export its .res file with cfx5export as CGNS or EnSight."),
    ".cdat": ("Fluent for CFD-Post", "Export it from Fluent as EnSight Gold or CGNS."),
    ".odb": ("Abaqus", "Export it as VTK or EnSight Gold."),
    ".mph": ("COMSOL", "Export its data as .vtu."),
    ".fvuns": ("FieldView", "Export it from the solver as EnSight Gold or CGNS."),
    ".su2": ("an SU2 mesh", "Name the .vtu files that SU2 writes with OUTPUT_FILES=PARAVIEW."),
    ".silo": ("Silo", "Export it from VisIt as VTK."),
    ".bp": ("ADIOS", _TO_VTU),
    ".vthb": ("VTK AMR", _TO_VTU),
    ".htg": ("VTK hyper-tree grid", "Convert it to an unstructured grid in ParaView."),
}


@lru_cache(maxsize=1024)
def own_format(name: str) -> Format | None:
    return next((f for f in FORMATS if re.search(rf"\.({f.pattern})$", name.lower())), None)


@lru_cache(maxsize=1024)
def find_format(name: str) -> Format | None:
    """No package can take the place of one of our own, or of an index."""
    if name.lower().endswith(PARTITIONED + COMPOSITE):
        return None
    return own_format(name) or installed_format(name)


def refusal_of(name: str) -> str | None:
    for suffix, (title, advice) in REFUSED.items():
        if name.lower().endswith(suffix):
            return f"this is {title}, which vizdask cannot read. {advice}"
    return None


def format_of(path: Path) -> Format:
    if is_fluent_data(path):
        return _FLUENT
    if format := find_format(path.name):
        return format
    titles = ", ".join(dict.fromkeys(format.title for format in FORMATS))
    raise Place(path).error(
        refusal_of(path.name)
        or f"the ending of its name is not that of a known format. Use OpenFOAM, {titles}, "
        "or install a package that reads it."
    )
