"""Telling that a field or a mesh has changed, from the sizes and times of its files.

Planning asks for thousands of versions, so paths are plain text here.
"""

import math
from collections.abc import Sequence
from operator import itemgetter

from vizdask.sources import versions
from vizdask.sources.openfoam import blocks
from vizdask.sources.openfoam.layout.layouts import Layout
from vizdask.sources.openfoam.layout.listing import field_names
from vizdask.sources.openfoam.layout.rank_folders import RankFiles
from vizdask.sources.openfoam.start_conditions import included_files
from vizdask.sources.versions import FEW_FILES, MOST_FILES_WATCHED, Memo, stamp_text


def field_version(
    layout: Layout, regions: Sequence[str], step: str, field: str, is_sampled: bool
) -> str:
    folders = layout.folders_of(step)
    ends, middle = str(folders.ranks), ""
    for region in regions:
        name = f"{step}/{region}/{field}" if region else f"{step}/{field}"
        stamps = _stamps(folders.end_prefixes, name)
        ends += f" {name} {stamps}"
        if not is_sampled and stamps.strip():  # a region may lack a field
            middle += _stamps(folders.prefixes[1:-1], name)
    if float(step) == 0:
        for region in regions:
            at_ends, between = _included(layout.field(region, step, field), is_sampled)
            ends, middle = ends + at_ends, middle + between
    return versions.field_version(ends, middle)


def mesh_version(
    layout: Layout, regions: Sequence[str], time: float, stamps: Memo[tuple[int, int, str], str]
) -> str:
    """Which files it covers does not depend on the number of steps, since it names stored work."""
    description = f"{layout.ranks} {blocks.MOST_CELLS}"
    for region in regions:
        for file, (_, folder, number) in layout.mesh_instances(region, time).items():
            name = "/".join(filter(None, (folder, region, "polyMesh", file)))
            if (key := (layout.ranks, number, name)) not in stamps:
                folders = layout.folder_sets[number]
                is_cheap = folder == "constant" or len(folders.prefixes) <= FEW_FILES
                prefixes = folders.prefixes if is_cheap else folders.end_prefixes
                stamps[key] = versions.mesh_version(f"{name} {_stamps(prefixes, name)}")
            description += stamps[key]
    return versions.mesh_version(description)


def first_sampled_time(
    layouts: Sequence[Layout], regions: Sequence[str], drawable: dict[str, bool]
) -> float:
    """From this time on, only the first and last rank's fields are watched. It may be infinite."""
    steps = [
        (float(step), step, layout)
        for layout in layouts
        if layout.ranks > 2  # else sampling would save nothing
        for step in layout.times
    ]
    count = 0
    for time, step, layout in sorted(steps, key=itemgetter(0)):
        if count >= MOST_FILES_WATCHED:
            return time
        fields = sum(len(field_names(layout, region, step, drawable)) for region in regions)
        count += fields * len(layout.folders_of(step).prefixes)
    return math.inf


def _stamps(prefixes: Sequence[str], name: str) -> str:
    stamps = ""
    for prefix in prefixes:
        path = prefix + name
        stamps += f"{stamp_text(path) or stamp_text(path + '.gz') or stamp_text(path + '.orig')} "
    return stamps


def _included(files: RankFiles, is_sampled: bool) -> tuple[str, str]:
    """The stamps of what the first and last rank include, and of what only the others do."""
    leaders = files.folders.leaders
    ends = sorted({leaders[0], leaders[-1]})
    at_ends = [path for rank in ends for path in included_files(files.file(rank))]
    # Finding includes means parsing. The middle ranks are taken to have none if these have not.
    others = leaders[1:-1] if at_ends and not is_sampled else ()
    between = {path for rank in others for path in included_files(files.file(rank))}
    return " ".join(map(stamp_text, at_ends)), " ".join(
        map(stamp_text, sorted(between.difference(at_ends)))
    )
