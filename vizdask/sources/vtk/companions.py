"""Results whose mesh and steps lie in files that only their names connect: Fluent and PLOT3D."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from vizdask.errors import DamagedFileError
from vizdask.sources.remarks import remark
from vizdask.sources.vtk import reader_process
from vizdask.sources.vtk.file_format import DataFile
from vizdask.sources.vtk.formats.fluent.pairing import FileName, Folder, folder_of, is_fluent_data
from vizdask.sources.vtk.formats.plot3d.names import by_role
from vizdask.sources.vtk.loading import stored_time
from vizdask.sources.vtk.numbering import numbers_of, shape_of

Series = list[tuple[float | None, str]]  # files in order, with numbers for want of stored times

_OVERFLOW_STEP = re.compile(r"q\.(\d+)")
_FILES_TRIED = 3


def without_companions(folder: Path, names: list[str]) -> list[str]:
    """Leaves what stands for each result: Fluent's case files, and PLOT3D's solutions."""
    files = by_role(names)
    if files["solution"] and files["grid"]:
        names = _without(names, set(files["grid"].values()))
        if any(map(_OVERFLOW_STEP.fullmatch, names)):
            names = [name for name in names if not name.startswith("q.")] + ["q.[0-9]*"]
    else:  # `freq.bin` is no solution
        names = _without(names, {n for n in files["solution"].values() if n[-2:].lower() != ".q"})
    fluent = folder_of(folder)
    cases = {name for key, name in fluent.files.items() if key.is_case}
    if not cases:
        return names
    kept = {owners[-1] for owners in _owners(folder, fluent).values()} or cases
    return [name for name in names if name in kept or not _is_fluent(folder / name)]


def series_of(path: Path, names: Sequence[str]) -> Series:
    """The steps that `path` stands for, given the names that it matches. It may find none."""
    if len(names) > 1 and (steps := [m for name in names if (m := _OVERFLOW_STEP.fullmatch(name))]):
        return [(number, name) for number, name in sorted((float(m[1]), m[0]) for m in steps)]
    keys = {name: FileName.of(name) for name in names}
    if not names or not all(keys.values()):
        return []
    cases = {key for key in keys.values() if key and key.is_case}
    fluent = folder_of(path.parent)
    if len(names) == 1 and not cases:
        return []
    case_names = {fluent.files.get(key) for key in cases}
    owned = _owners(path.parent, fluent) if cases else {}
    data = {name for name, owners in owned.items() if not case_names.isdisjoint(owners)}
    data |= {n for key, n in fluent.files.items() if n in keys and _is_data(path.parent, key, n)}
    ordered = sorted(data, key=_numbers_in)
    own = fluent.files.get(next(iter(cases)).twin) if len(names) == 1 else None
    if not data or ordered == [own]:
        return []
    if len(data) == 1 or _is_transient(path.parent, ordered):
        return [(float(place), name) for place, name in enumerate(ordered)]
    if own:
        remark(f"{path} is drawn with {own}. For its other data files, name them by a pattern.")
        return []
    if len(set(map(shape_of, ordered))) > 1:
        return [(None, name) for name in ordered]
    numbers = [row[-1] if row else None for row in numbers_of(ordered)]
    is_clear = len(set(numbers)) == len(numbers)
    return [(n if is_clear else None, name) for n, name in zip(numbers, ordered, strict=True)]


def _without(names: list[str], others: set[str]) -> list[str]:
    return [name for name in names if name not in others]


def _is_fluent(path: Path) -> bool:
    return FileName.of(path.name) is not None and (
        path.suffix.lower() != ".dat" or is_fluent_data(path)
    )


def _is_data(folder: Path, key: FileName, name: str) -> bool:
    return not key.is_case and _is_fluent(folder / name)


def _owners(folder: Path, fluent: Folder) -> dict[str, list[str]]:
    """For each data file its own case file, and then those from which its run began."""
    data = {name: key for key, name in fluent.files.items() if _is_data(folder, key, name)}
    owners = {name: cases for name, key in data.items() if (cases := fluent.cases_of(key))}
    only = {name: fluent.only_case(key.is_hdf) for name, key in data.items()}
    return owners or {name: [case] for name, case in only.items() if case}


def _numbers_in(name: str) -> tuple[list[float], str]:
    numbers = re.findall(r"\d+(?:\.\d+)?(?:[eE][-+]\d+)?", name.lower().rpartition(".dat")[0])
    return [*map(float, numbers)], name


def _is_transient(folder: Path, names: list[str]) -> bool:
    for name in names[::-1][:_FILES_TRIED]:
        with suppress(DamagedFileError):  # the solver may be writing it
            return bool(reader_process.ask(stored_time, DataFile(folder / name), is_brief=True))
    return True
