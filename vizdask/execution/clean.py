"""`vizdask clean`: which caches and extracts an output folder can do without."""

import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from vizdask._util.files import remove
from vizdask.config.units import counted, format_memory
from vizdask.errors import InputError
from vizdask.fields.derived import STATISTIC
from vizdask.planning.cases.source_index import SourceIndex
from vizdask.sources import open_case
from vizdask.store.compaction import compact
from vizdask.store.integrity import check_files
from vizdask.store.kept_frames import remove_frames
from vizdask.store.manifest import GEOMETRY, NAME, Batch, CaseRecord, Manifest
from vizdask.store.paths import OutputFolder
from vizdask.store.run_lock import run_lock


def clean(output: OutputFolder, archived: bool) -> list[str]:
    """Returns what it did, in words."""
    caches = (output.caches, output.preview.caches, output.preview.extracts)
    with run_lock(output):
        manifest, before = Manifest(output.extracts), _size(output.extracts)
        lines = [f"Removed {format_memory(sum(map(_size, caches)))} of caches."]
        for folder in caches:
            remove(folder)
        if not before:
            return lines
        check_files(manifest)
        freed = _remove_archived_frames(output, manifest) if archived else 0
        lines += [f"Removed {format_memory(freed)} of commands' archived frames."] * bool(freed)
        choice = _Choice(manifest, archived)
        listed = compact(manifest, choice.kept) | {output.extracts / NAME}
        # The manifest may have lost the line of a file that is the only copy of its steps.
        unknown = set(_files(output.extracts)) - listed
        for path in unknown if archived else ():
            path.unlink()
        for folder in output.extracts.glob("*/"):
            with suppress(OSError):
                folder.rmdir()
        after, steps = _size(output.extracts), counted(len(choice.archived), "archived step")
    what = "that the campaign no longer uses"
    what += f", and those of {steps}" if archived and choice.archived else ""
    lines.append(f"Removed {format_memory(max(before - after, 0))} of extracts {what}.")
    lines.append(f"The extracts now take {format_memory(after)}.")
    if not archived and choice.archived:
        lines.append(f"They include {steps}, which only --archived removes.")
    if not archived and unknown:
        lines.append(f"{counted(len(unknown), 'file')} that the manifest does not list stayed.")
    return lines


def _remove_archived_frames(output: OutputFolder, manifest: Manifest) -> int:
    freed = 0
    for record in manifest.cases.values():
        if (folder := output.kept_frames / record.id).is_dir():
            index = _open(manifest, record)
            freed += remove_frames(folder, {s.name for s in index.steps if index.is_listed(s.name)})
    return freed


class _Choice:
    """An extract stays if the latest run used it. One that cannot be made again stays anyway."""

    def __init__(self, manifest: Manifest, drop_archived: bool) -> None:
        self.kept, self.archived = defaultdict[Batch, set[str]](set), set[tuple[str, str]]()
        self._manifest, self._drop_archived = manifest, drop_archived
        self._uses = {(shape, field) for shape, field in manifest.uses}
        for record in manifest.cases.values():
            index = _open(manifest, record)
            self._choose_geometries(index, self._choose_values(index))
            for name in list(record.steps) if drop_archived else ():
                if not index.is_listed(name) or name in index.purged:
                    for facts in (record.steps, record.written, record.chosen, record.superseded):
                        facts.pop(name, None)

    def _current(self, batch: Batch) -> list[str]:
        """Its entries that no other batch has replaced."""
        held = self._manifest.holding(batch.shape, batch.field).batches
        return [name for name in batch.written() if held.get(name, batch) is batch]

    def _stays(self, batch: Batch, is_live: bool) -> bool:
        return (batch.shape, batch.field) in self._uses if is_live else not self._drop_archived

    def _choose_values(self, index: SourceIndex) -> set[tuple[str, str]]:
        """Returns the shapes and names of the geometries that they lie on."""
        geometries = set()
        for batch in self._manifest.values_of(index.id):
            is_statistic = batch.field.startswith(STATISTIC)
            for step in self._current(batch):
                is_live = index.is_live(batch.field, step)
                if is_statistic:
                    is_live = index.is_readable(step) and (self._drop_archived or not index.purged)
                elif not is_live:
                    self.archived.add((index.id, step))
                elif (batch.shape, batch.field) not in self._uses:  # the file may be damaged by now
                    is_live = batch.entries[step].startswith(
                        f"{index.field_version(batch.field, step)}|"
                    )
                if self._stays(batch, is_live):
                    self.kept[batch].add(step)
                    geometries.add((batch.shape, batch.entries[step].partition("|")[2]))
        return geometries

    def _choose_geometries(self, index: SourceIndex, needed: set[tuple[str, str]]) -> None:
        meshes = {index.mesh_version(s.name) for s in index.steps if index.is_readable(s.name)}
        for batch in self._manifest.batches.values():
            if batch.case == index.id and batch.field == GEOMETRY:
                self.kept[batch].update(
                    name
                    for name in self._current(batch)
                    if (batch.shape, name) in needed
                    or ("|" not in name and self._stays(batch, name in meshes))  # such as a body
                )


def _open(manifest: Manifest, record: CaseRecord) -> SourceIndex:
    for absolute, relative, _ in record.facts["places"][::-1]:
        for path in (Path(absolute), (manifest.folder / relative).resolve()):
            with suppress(InputError):
                return SourceIndex(open_case(path, record.facts["parts"]), manifest, record)
    return SourceIndex(None, manifest, record)


def _files(folder: Path) -> list[Path]:
    return [Path(parent, name) for parent, _, names in os.walk(folder) for name in names]


def _size(folder: Path) -> int:
    return sum(path.lstat().st_size for path in _files(folder))
