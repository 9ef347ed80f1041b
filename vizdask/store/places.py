"""Recognising a case or a campaign again, after folders have been moved."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from vizdask._util.files import fingerprint
from vizdask.store.manifest import CaseRecord, Manifest


class Location(NamedTuple):
    """Both ways, since an output folder may move with its project or alone."""

    absolute: str
    relative: str

    @classmethod
    def of(cls, path: Path, root: Path) -> Self:
        return cls(str(path), os.path.relpath(path, root))

    def is_same(self, other: "Location") -> bool:
        return self.absolute == other.absolute or self.relative == other.relative


def find_case(
    manifest: Manifest, path: Path, parts: Sequence[str], campaign_folder: Path
) -> CaseRecord | None:
    """Where it was; else where it was from the store; else, if that is empty, from the campaign."""
    places = [
        (record, place)
        for record in manifest.cases.values()
        if record.facts.get("parts") == list(parts)
        for place in record.facts.get("places", ())
    ]
    wanted = _place(manifest, path, campaign_folder)
    for way in range(len(wanted)):
        for record, place in places:
            if place[way] == wanted[way] and (way < 2 or not Path(place[0]).exists()):
                return record
    return None


def note_case(
    manifest: Manifest, paths: Sequence[Path], parts: Sequence[str], campaign_folder: Path
) -> CaseRecord:
    """Its record, new or old. `paths` are its own, and the one by which the campaign names it."""
    places = [_place(manifest, path, campaign_folder) for path in dict.fromkeys(paths)]
    known = find_case(manifest, paths[0], parts, campaign_folder)
    name = known.id if known else fingerprint(places[0][2], parts)
    while not known and name in manifest.cases:
        name = fingerprint(name)
    return manifest.note(name, facts={"places": places, "parts": list(parts)})


def _place(manifest: Manifest, path: Path, campaign_folder: Path) -> list[str]:
    return [*Location.of(path, manifest.primary), os.path.relpath(path, campaign_folder)]
