"""Removing entries from the store, and writing its manifest afresh."""

import secrets
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from vizdask._util.arrayfile import ArrayFile, write_arrays
from vizdask._util.files import append_lines, published
from vizdask.store.integrity import commit_file
from vizdask.store.manifest import FORMAT_VERSION, NAME, Batch, Manifest


def compact(manifest: Manifest, kept: Mapping[Batch, Collection[str]]) -> set[Path]:
    """Keeps only these entries. Returns the files that the manifest then lists."""
    old = list(manifest.batches.values())
    new = [_narrowed(manifest, batch, kept[batch]) for batch in old if kept.get(batch)]
    lines = [*(case.line() for case in manifest.cases.values()), {"uses": manifest.uses}]
    for batch in new:
        lines += [batch.line(), *({"file": [batch.id, n, *f]} for n, f in batch.files.items())]
    # Files go only once the manifest has let go of them, so a kill leaves no entry dangling.
    with published(manifest.folder / NAME) as draft:
        append_lines(draft, ({"version": FORMAT_VERSION, **line} for line in lines))
    listed = {path for batch in new for path in batch.paths}
    for path in {path for batch in old for path in batch.paths} - listed:
        path.unlink(missing_ok=True)
    return listed


def _narrowed(manifest: Manifest, batch: Batch, names: Collection[str]) -> Batch:
    if batch.damaged.intersection(names):  # its files may yet be restored
        return batch
    files = [ArrayFile(path) for path in batch.paths]
    if all(set(file.meta["entries"]) == set(names) for file in files):
        return batch
    entries = {name: entry for name, entry in batch.entries.items() if name in names}
    copy = replace(batch, id=secrets.token_hex(6), entries=entries, files={}, damaged=set())
    manifest.batches[copy.id] = copy
    for group, file in enumerate(files):
        prefixes = {name: file.meta["entries"][name] for name in entries}
        with write_arrays(copy.paths[group]) as writer:
            writer.meta = file.meta | {"entries": prefixes}
            for name in (name for name in file if name.partition("/")[0] in prefixes.values()):
                writer.add(name, file[name])
        commit_file(manifest, copy, group)
    return copy
