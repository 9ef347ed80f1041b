"""Telling that a field or a mesh has changed, from the sizes and times of its files."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from vizdask._util.files import fingerprint, stamp
from vizdask.sources.openfoam.layout.layouts import Layout
from vizdask.sources.openfoam.layout.listing import field_names
from vizdask.sources.openfoam.layout.stores import Spread
from vizdask.sources.openfoam.starts import included_files
from vizdask.sources.openfoam.syntax.files import File
from vizdask.sources.watching import MOST_FILES_WATCHED, Seen


@dataclass(frozen=True)
class _Look:
    """At one file in all its ranks."""

    ends: list[tuple[File, object]]  # the first and last rank's, with their stamps
    middle: str  # a digest of the others' stamps; empty if none are looked at


@dataclass(frozen=True)
class Watch:
    """Receipts hold fingerprints of these stamps, so a change to their form redraws everything."""

    is_sampled: bool
    _meshes: Seen[Spread, _Look] = field(default_factory=Seen, compare=False)

    def field_stamp(self, regions: Sequence[Spread], may_include: bool) -> list[object]:
        looks = [self._look(spread) for spread in regions]
        stamps = [found for look in looks for _, found in look.ends]
        files = [file for look in looks for file, _ in look.ends]
        # Finding includes means parsing. The middle ranks are taken to have none if these have not.
        if may_include and (included := [path for f in files for path in included_files(f)]):
            middle = (file for spread in regions for file in self._middle(spread))
            own = {path for file in middle for path in included_files(file)} - set(included)
            stamps += map(stamp, included + sorted(own))
        return stamps + [look.middle for look in looks if look.middle]

    def mesh_stamp(self, regions: Sequence[Sequence[Spread]]) -> list[object]:
        stamps: list[object] = []
        for spreads in regions:
            self._meshes.update({s: self._look(s) for s in spreads if s not in self._meshes})
            looks = [self._meshes[spread] for spread in spreads]
            for rank in zip(*(look.ends for look in looks), strict=True):
                stamps += [(f.path.parts[len(f.case.parts) :], found) for f, found in rank]
            stamps += [look.middle for look in looks if look.middle]
        return stamps

    def _look(self, spread: Spread) -> _Look:
        files = map(spread.file, sorted({0, max(spread.store.ranks - 1, 0)}))
        ends = [(file, file.stamp()) for file in files]
        is_there = any(found for _, found in ends)  # a region may lack a field
        middle = [file.stamp() for file in self._middle(spread)] if is_there else []
        return _Look(ends, fingerprint(middle) if middle else "")

    def _middle(self, spread: Spread) -> list[File]:
        return [] if self.is_sampled else [spread.file(r) for r in spread.store.leaders[1:-1]]


def is_too_large(
    layouts: Sequence[Layout], regions: Sequence[str], drawable: dict[str, bool]
) -> bool:
    """Whether its meshes and fields lie in more files than are watched."""
    count = 0
    for layout in layouts:
        folders = [len(store.leaders) for store in layout.stores]
        if max(folders) <= 2:
            continue  # sampling would save nothing
        for region in regions:
            for name, instances in layout.meshes.get(region, {}).items():
                files = 3 if name == "faces" else 1  # with owner and neighbour
                count += files * sum(folders[store] for _, _, store in instances)
            for step, store in layout.times.items():
                if count <= MOST_FILES_WATCHED:
                    count += folders[store] * len(field_names(layout, region, step, drawable))
    return count > MOST_FILES_WATCHED
