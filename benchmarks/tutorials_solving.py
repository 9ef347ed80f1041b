"""Solving one of OpenFOAM's tutorials for a few steps, while the solver samples its own fields."""

import gzip
import os
import re
import shutil
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vizdask.sources import open_case

STEPS = 3  # between writes
RANKS = 2
MOST_SECONDS = 300  # for one command
ENCODINGS = {
    "binary": "writeFormat binary; writeCompression off;",
    "text": "writeFormat ascii; writeCompression off;",
    "gzipped": "writeFormat ascii; writeCompression on;",
}
_FEW_STEPS = f"""
#remove (functions)
stopAt nextWrite; writeControl timeStep; writeInterval {STEPS}; purgeWrite 0; writePrecision 12;
"""
_SAMPLING = """
    sampled_{region}
    {{
        type surfaces; libs (sampling); region {region}; writeControl writeTime;
        surfaceFormat raw; formatOptions {{ raw {{ normal yes; precision 12; }} }}
        fields ({fields}); sampleScheme cell; interpolationScheme cellPoint;
        surfaces
        {{
            slice {{ type plane; point ({point}); normal ({normal}); triangulate false; }}
            smooth {{ $slice; interpolate true; }}
            walls {{ type patch; patches ({patches}); }}
        }}
    }}
"""
_OPEN_AREA = """
    open_{patch}
    {{
        type surfaceFieldValue; libs (fieldFunctionObjects); region {region};
        writeControl writeTime; regionType patch; name {patch};
        operation sum; fields (p); writeFields false; writeArea true;
    }}
"""


class NotSolved(Exception):
    """OpenFOAM failed, or took too long."""


@dataclass(frozen=True)
class Tutorial:
    path: str
    encoding: str = "binary"
    options: tuple[str, ...] = ()  # "decomposed", "collated"

    @property
    def name(self) -> str:
        return self.path.replace("/", "_")


def solve(tutorial: Tutorial, case: Path) -> None:
    """Its own script writes one step. The solver then goes on to a second, and samples that."""
    shutil.rmtree(case, ignore_errors=True)
    shutil.copytree(_tutorials() / tutorial.path, case)
    control = case / "system/controlDict"
    _append(control, _FEW_STEPS + ENCODINGS[tutorial.encoding])
    for path in case.glob("system/**/decomposeParDict*"):
        _append(path, f"numberOfSubdomains {RANKS}; method scotch;")

    def run(command: str) -> str:
        return _run(command, case, tutorial)

    solver = run("foamDictionary -entry application -value system/controlDict").split()[-1]
    plain = f"[ -d 0 ] || cp -r 0.orig 0; blockMesh && {solver}"
    run("bash ./Allrun; true" if (case / "Allrun").exists() else plain)
    if not any(_cell_fields(case, region) for region in ("region0", "*")):
        raise NotSolved("its script wrote no step")
    _append(control, f"startFrom latestTime;\nfunctions\n{{{_sampling(case)}}}")
    if tutorial.options and not any(case.glob("processor*")):
        _write_decomposition(case)
        run("decomposePar -allRegions -latestTime" if regions_of(case)[1:] else "decomposePar")
    launch = f"mpirun -n {RANKS} {{}} -parallel" if any(case.glob("processor*")) else "{}"
    run(launch.format(solver))
    if "cellTypes" in _cell_fields(case, "region0"):  # the solver writes it, but does not hold it
        run(launch.format("postProcess -latestTime -fields '(cellTypes zoneID)'"))
    if not any(case.glob("postProcessing/**/*_slice.raw")):
        raise NotSolved("the solver sampled nothing")


def regions_of(case: Path) -> list[str]:
    return [region or "region0" for region in open_case(case).regions]


def plane_of(case: Path) -> tuple[list[float], list[float]]:
    """Across the thinnest direction of the first step's mesh, and off any layer of faces."""
    source = open_case(case)
    first = next(step for step in source.steps() if step.time)
    low, high = source.at(first).outline().bounds
    mesh = source.reader(first).mesh(0)
    flat = [patch for patch in mesh.patches if patch.is_flat and patch.size]
    axis = (high - low).argmin()
    if flat:
        a, b, c = mesh.points[mesh.face_points[mesh.face_offsets[flat[0].start] :][:3]]
        axis = np.abs(np.cross(b - a, c - a)).argmax()
    return (low + 0.50371 * (high - low)).tolist(), np.eye(3)[axis].tolist()


def walls_of(case: Path, region: str) -> list[str]:
    """The patches with values of their own."""
    source = open_case(case, [region])
    patches = source.at(source.steps()[-1]).patches()
    return [patch.name for patch in patches if patch.kind not in ("other", "empty")]


def _sampling(case: Path) -> str:
    point, normal = (" ".join(map(str, vector)) for vector in plane_of(case))
    text = ""
    for region in regions_of(case):
        patches = " ".join(walls_of(case, region))
        fields = " ".join(f'"({re.escape(name)})"' for name in _cell_fields(case, region))
        text += _SAMPLING.format(
            region=region, point=point, normal=normal, patches=patches, fields=fields
        )
        for patch in _sliding_patches(case, region):
            text += _OPEN_AREA.format(region=region, patch=patch)
    return text


def _cell_fields(case: Path, region: str) -> set[str]:
    """Found without our reader, so that one which it overlooks is missed."""
    names, inside = set(), f"[0-9]*/{region.removeprefix('region0')}/*"
    for file in (*case.glob(inside), *case.glob(f"processor*/{inside}")):
        if file.is_file() and not {"0", "0.orig"} & set(file.relative_to(case).parts):
            with (gzip.open if file.suffix == ".gz" else open)(file, "rb") as stream:
                if re.search(rb"class\s+vol\w+Field;", stream.read(4096)):
                    names.add(file.name.removesuffix(".gz"))
    return names


def _sliding_patches(case: Path, region: str) -> set[str]:
    files = case.glob(f"constant/{region.removeprefix('region0')}/polyMesh/boundary")
    text = "".join(file.read_text("latin-1") for file in files)
    return set(re.findall(r"(\w+)\s*\{\s*type\s+cyclicACMI;", text))


def _write_decomposition(case: Path) -> None:
    header = "FoamFile { version 2.0; format ascii; class dictionary; object decomposeParDict; }"
    for region in regions_of(case):
        path = case / "system" / re.sub("^region0$", "", region) / "decomposeParDict"
        for each in (path, case / "system/decomposeParDict"):
            if not each.exists():
                each.write_text(f"{header}\nnumberOfSubdomains {RANKS}; method scotch;\n")


def _tutorials() -> Path:
    return Path(os.environ.get("FOAM_TUTORIALS") or f"{os.environ['WM_PROJECT_DIR']}/tutorials")


def _append(path: Path, entries: str) -> None:
    path.write_bytes(path.read_bytes() + f"\n{entries}\n".encode())


def _run(command: str, case: Path, tutorial: Tutorial) -> str:
    variables = {"FOAM_TUTORIALS": str(_tutorials()), "PWD": str(case)}
    if "collated" in tutorial.options:
        variables["FOAM_FILEHANDLER"] = "collated"
    with subprocess.Popen(
        ["bash", "-c", command],
        cwd=case,
        env=os.environ | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        process_group=0,
    ) as process:
        try:
            output = process.communicate(timeout=MOST_SECONDS)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise NotSolved(f"'{command}' took over {MOST_SECONDS} s") from None
    with (case / "log.sweep").open("a") as log:
        log.write(output)
    if process.returncode:
        raise NotSolved(f"'{command}' failed: see {case / 'log.sweep'}")
    return output
