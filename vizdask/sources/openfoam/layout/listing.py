"""Which of a step's files are fields, and which regions are read."""

import re
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from vizdask.errors import InputError, Place, suggest
from vizdask.sources.openfoam.fields import is_drawable
from vizdask.sources.openfoam.layout.layouts import Layout
from vizdask.sources.openfoam.layout.rank_folders import entries_of
from vizdask.sources.openfoam.syntax.parser import existing
from vizdask.sources.remarks import remark

DEFAULT_REGION = "region0"  # OpenFOAM's name for it

_BACKUP = re.compile(r"[.#].*|.*(~|\.(bak|BAK|old|save|swp|template))")
_HEADERLESS = re.compile(rb"(?:\s++|//[^\n]*+|/\*.*?\*/)*+(?!FoamFile)[\w#$(\"].{8}", re.DOTALL)


def field_names(layout: Layout, region: str, step: str, drawable: dict[str, bool]) -> set[str]:
    """`drawable` remembers headers by name, so that one is read for all of the steps."""
    folders, names = layout.folders_of(step), set()
    for file_name, entry in entries_of(f"{folders.prefixes[0]}{step}/{region}").items():
        name = file_name.removesuffix(".gz" if file_name.endswith(".gz") else ".orig")
        if entry.is_dir() or (name not in drawable and _BACKUP.fullmatch(name)):
            continue
        if name not in drawable and entry.is_file():
            try:
                drawable[name] = is_drawable(folders.file(0, step, region, name))
            except InputError:
                if _is_snippet(Path(entry.path)):
                    continue
        elif name not in drawable and not _is_field_elsewhere(layout, region, name):
            continue  # a link to nothing, such as `uniform` once the step it names is purged
        if drawable.get(name, True):  # a damaged file is listed, so that reading it names it
            names.add(name)
    return names


def choose_regions(case: Path, layout: Layout, parts: Sequence[str]) -> tuple[str, ...]:
    regions = {region or DEFAULT_REGION: region for region in sorted(layout.meshes)}
    for part in parts:
        if not any(fnmatchcase(name, part) for name in regions):
            raise Place(case).error(f"there is no region '{part}'. {suggest(part, regions)}")
    if parts:
        return tuple(r for name, r in regions.items() if any(fnmatchcase(name, p) for p in parts))
    used = [region for region in regions.values() if len(regions) > 1 and _is_used(layout, region)]
    for name, region in regions.items():
        if used and region not in used:
            remark(f"{case}: no fields belong to region '{name}', so it is left out.")
    return tuple(used or regions.values())


def _is_used(layout: Layout, region: str) -> bool:
    """splitMeshRegions leaves the whole mesh behind, and people keep spare ones."""
    if not region and not layout.solved:
        marks = (layout.case / folder / "cellToRegion" for folder in ("constant", "0"))
        if any(existing(mark).exists() for mark in marks):
            return False
    steps = [name for name in layout.times if float(name) != 0] or list(layout.times)
    # The very last may be half written.
    return any(field_names(layout, region, step, {}) - {"cellToRegion"} for step in steps[-2:])


def _is_field_elsewhere(layout: Layout, region: str, name: str) -> bool:
    steps = list(layout.times)
    for step in steps[:2] + steps[-2:]:
        with suppress(InputError):
            return is_drawable(layout.field(region, step, name).file(0))
    return False


def _is_snippet(path: Path) -> bool:
    """Text for other files to include, or a note."""
    try:
        with path.open("rb") as file:
            start = file.read(2**14)
    except OSError:
        return False
    return b"internalField" not in start and _HEADERLESS.match(start) is not None
