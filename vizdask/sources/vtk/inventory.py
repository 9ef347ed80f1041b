"""What one step holds, from surveys of its files: of all, or of a sample if they are large."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vizdask.errors import Place
from vizdask.sources.model import FieldInfo, Outline
from vizdask.sources.remarks import remark
from vizdask.sources.vtk import reader_process
from vizdask.sources.vtk.file_format import DataFile
from vizdask.sources.vtk.formats import format_of
from vizdask.sources.vtk.survey import BlockSummary, survey, survey_headers

# Planning loads no more than this where a format lets it choose.
MOST_FILE_BYTES = 256 << 20
MOST_STEP_BYTES = 1 << 30
_FILES_SAMPLED = 8
_NAMES_SAMPLED = 64


@dataclass(frozen=True)
class Inventory:
    names: dict[str, tuple[bool, bool]]  # whether each block has solids, and sheets
    fields: dict[str, FieldInfo]
    certain: dict[str, frozenset[str]]  # the fields that all partitions of a block have
    interior: frozenset[str]  # the blocks of solids, or else the sheets that are no patches
    walls: frozenset[str]
    blocks_per_file: int
    cells: int
    most_cells: int  # in one file
    outline: Outline | None
    extremes: dict[str, tuple[float, float]] | None
    clouds: dict[str, dict[str, FieldInfo]]  # each with its fields


def take_inventory(data_files: Sequence[DataFile], in_full: bool = False) -> Inventory:
    spaced = data_files[:: max(1, len(data_files) // _FILES_SAMPLED)]
    sizes = [reader_process.size_of(data_file) for data_file in spaced]
    is_small = max(sizes, default=0) <= MOST_FILE_BYTES
    in_full |= is_small and sum(sizes) * len(data_files) <= MOST_STEP_BYTES * len(spaced)
    named = list({data_file.name: data_file for data_file in data_files}.values())[:_NAMES_SAMPLED]
    sample = data_files if in_full else dict.fromkeys([*spaced, *named])
    files = {
        data_file: reader_process.ask(survey if in_full else survey_headers, data_file)
        for data_file in sample
    }
    blocks = [block for file in files.values() for block in file if block.cells]
    proper = [block for block in blocks if not block.is_patch] or blocks
    fields = _fields(files)

    names: dict[str, tuple[bool, bool]] = {}
    certain: dict[str, frozenset[str]] = {}
    for block in blocks:
        solids, sheets = names.get(block.name, (False, False))
        names[block.name] = solids or block.solids > 0, sheets or block.sheets > 0
        own = frozenset(name for name, info in block.fields.items() if info == fields[name])
        certain[block.name] = certain.get(block.name, own) & own
    for data_file in data_files:
        if data_file not in files and format_of(data_file.path).has_one_block:
            is_sheet = data_file.path.suffix.lower() == ".vtp"
            names.setdefault(data_file.name_of(""), (not is_sheet, is_sheet))

    cells = sum(block.cells for block in proper) * len(data_files) // max(len(files), 1)
    is_exact = len(files) == len(data_files) and all(block.bounds is not None for block in blocks)
    return Inventory(
        names,
        fields,
        certain,
        frozenset([n for n, (solids, _) in names.items() if solids] or [b.name for b in proper]),
        frozenset(block.name for block in blocks if block.is_wall),
        max(map(len, files.values()), default=1),
        cells,
        max((sum(block.cells for block in file) for file in files.values()), default=0),
        _outline(proper) if in_full else None,
        _extremes(proper, blocks, fields) if is_exact else None,
        {block.name: block.cloud for file in files.values() for block in file if block.cloud},
    )


def _fields(files: dict[DataFile, list[BlockSummary]]) -> dict[str, FieldInfo]:
    found = [(s, *field) for s, file in files.items() for b in file for field in b.fields.items()]
    fields: dict[str, FieldInfo] = {}
    for data_file, name, info in sorted(found, key=lambda entry: entry[2].association):
        first = fields.setdefault(name, info)
        if first.association != info.association:
            remark(
                f"{data_file.path}: blocks that have '{name}' only on points are drawn without it."
            )
        elif first != info:
            raise Place(data_file.path).error(
                f"'{name}' has {first.components} components in one block and {info.components} "
                "in another. Choose blocks that agree with 'parts'."
            )
    return fields


def _outline(blocks: list[BlockSummary]) -> Outline:
    corners = np.concatenate(
        [b.bounds for b in blocks if b.bounds is not None] or [np.zeros((1, 3))]
    )
    bounds = np.array([corners.min(axis=0), corners.max(axis=0)])
    cells = sum(block.cells - block.added_cells for block in blocks)
    return Outline(cells, bounds, any(b.solids for b in blocks))


def _extremes(
    proper: list[BlockSummary], blocks: list[BlockSummary], fields: dict[str, FieldInfo]
) -> dict[str, tuple[float, float]]:
    """Patches count only for the fields that nothing else has."""
    extremes = {}
    for name, info in fields.items():
        for group in (blocks, proper):
            ends = [
                v for b in group if b.fields.get(name) == info for v in b.extremes.get(name, ())
            ]
            if ends:
                extremes[name] = min(ends), max(ends)
    return extremes
