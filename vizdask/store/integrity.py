"""Whether the files of extracts are what the manifest says."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from vizdask._util.arrayfile import DAMAGED_TIME, ArrayFile
from vizdask._util.files import stamp
from vizdask.config.units import MB, listed
from vizdask.errors import DamagedFileError
from vizdask.store.manifest import GEOMETRY, Batch, FileRecord, Manifest

# What a plan may read in full. Beyond that, damage is found when a task reads it.
_MOST_BYTES, _MOST_FILES = 256 * MB, 300


class _File(NamedTuple):
    batch: Batch
    group: int
    mtime_ns: int


def commit_file(manifest: Manifest, batch: Batch, group: int) -> None:
    """Records a file that a task has written, if it is there."""
    with suppress(DamagedFileError):
        if found := stamp(batch.paths[group]):
            lacks = batch.entries.keys() - ArrayFile(batch.paths[group]).meta["entries"].keys()
            manifest.commit(batch, group, FileRecord(*found, sorted(lacks)))


def check_files(manifest: Manifest) -> list[str]:
    """Takes in what a killed run had written, marks what is damaged, and returns that in words."""
    files, broken = list[_File](), list[tuple[Batch, int, set[str]]]()
    for batch in manifest.batches.values():
        for group in range(batch.groups):
            if group not in batch.files:
                commit_file(manifest, batch, group)
            if record := batch.files.get(group):
                with suppress(OSError):  # `Path` is slow for a hundred thousand files
                    status = os.stat(f"{batch.root}/{batch.file_name(group)}")  # noqa: PTH116
                    if status.st_size == record.size:
                        files.append(_File(batch, group, status.st_mtime_ns))
                        continue
                broken.append((batch, group, set(batch.entries)))
    touched = [f for f in files if f.mtime_ns != f.batch.files[f.group].mtime_ns]
    marked = [f for f in files if f.mtime_ns == DAMAGED_TIME]
    for batch, group, _ in next(filter(_are_few, (files, touched)), marked):
        if entries := _damaged_entries(batch, group):
            broken.append((batch, group, entries))
    for batch, _, entries in broken:
        manifest.mark_damaged(batch, entries)
    return list(filter(None, (_in_words(manifest, *each) for each in broken)))


def _are_few(files: Sequence[_File]) -> bool:
    size = sum(batch.files[group].size for batch, group, _ in files[: _MOST_FILES + 1])
    return len(files) <= _MOST_FILES and size <= _MOST_BYTES


def _damaged_entries(batch: Batch, group: int) -> set[str]:
    try:
        file = ArrayFile(batch.paths[group])
    except DamagedFileError:
        return set(batch.entries)
    prefixes = {name.partition("/")[0] for name in file if file.read_if_sound(name) is None}
    return {name for name, prefix in file.meta["entries"].items() if prefix in prefixes}


def _in_words(manifest: Manifest, batch: Batch, group: int, entries: set[str]) -> str | None:
    """None if all of them have been made again since."""
    held = manifest.holding(batch.shape, batch.field).entries
    if not (lost := [name for name in batch.written() if name in entries and name not in held]):
        return None
    what = "the geometry" if batch.field == GEOMETRY else f"{batch.field} at t = {listed(lost)}"
    return (
        f"The extract {batch.paths[group]} is missing or damaged. It held {what} on "
        f"'{batch.view}', which is made again where the case still has it."
    )
