"""A mesh's `boundary` file."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from vizdask.mesh.piece import Cyclic, Patch, PatchKind
from vizdask.sources.openfoam.syntax.entries import EntryReader
from vizdask.sources.openfoam.syntax.files import File, open_foam
from vizdask.sources.openfoam.syntax.parser import Parser
from vizdask.sources.openfoam.syntax.scopes import Dictionary

_KINDS: dict[str, PatchKind] = {"processor": "seam", "empty": "empty", "wedge": "wedge"}
_WITHOUT_VALUES = ("cyclic", "nonConformal", "overset")
_CYCLIC = ("cyclic", "cyclicSlip")
_SLIDING = ("cyclicACMI", "nonConformalCyclic")
_IN_PLACE = ("", "none", "unknown", "noOrdering", "coincidentFullMatch")


@dataclass(frozen=True)
class Coupling:
    """One side of a sliding interface, which is a wall wherever it does not meet the other."""

    name: str
    wall: str
    far_wall: str
    doubt: str  # the setting, if any, for which the two sides' places do not tell where it is open


def read_patches(file: File) -> tuple[Patch, ...]:
    return tuple(patch for patch, _ in _entries(file))


def has_couplings(patches: Iterable[Patch]) -> bool:
    return any(group in _SLIDING for patch in patches for group in patch.groups)


def read_couplings(file: File) -> list[Coupling]:
    listed = list(_entries(file))
    walls = {patch.name for patch, _ in listed if patch.kind == "boundary"}
    sides = {p.name: entries for p, entries in listed if entries.word("type") in _SLIDING}
    couplings = []
    for name, near in sides.items():
        far = sides.get(near.word("neighbourPatch"))
        if (wall := _wall_of(near)) in walls:
            couplings.append(Coupling(name, wall, _wall_of(far or near), _doubt(near, far)))
    return couplings


def has_cyclics(patches: Iterable[Patch]) -> bool:
    return any(group in _CYCLIC for patch in patches for group in patch.groups)


def read_cyclics(file: File, rank: int) -> tuple[Cyclic, ...]:
    """Every rank lists both halves of every pair, with or without faces."""
    listed = {patch.name: entries for patch, entries in _entries(file)}
    others = {
        name: entries.word("neighbourPatch")
        for name, entries in listed.items()
        if entries.word("type") in _CYCLIC and entries.word("neighbourPatch") in listed
    }
    cyclics = [Cyclic(name, name, other, rank, rank) for name, other in others.items()]
    for name, entries in listed.items():
        half, far_rank = entries.word("referPatch"), entries.word("neighbProcNo")
        if half in others and re.fullmatch(r"[0-9]{1,9}", far_rank):
            cyclics.append(Cyclic(name, half, others[half], rank, int(far_rank)))
    return tuple(cyclics)


def _wall_of(side: Dictionary) -> str:
    return side.word("nonOverlapPatch") or side.word("originalPatch")


def _doubt(near: Dictionary, far: Dictionary | None) -> str:
    if far is None:
        return "coupleGroup"
    if "scale" in near or "scale" in far:
        return "scale"
    transforms = (side.word(key) for side in (near, far) for key in ("transform", "transformType"))
    return "" if all(transform in _IN_PLACE for transform in transforms) else "transform"


def _entries(file: File) -> Iterator[tuple[Patch, Dictionary]]:
    with open_foam(file) as parser, EntryReader(parser, file.case) as reader:
        if parser.token() != "(" and parser.token() != "(":
            raise parser.damaged("expected a list of patches")
        while (name := parser.token()) != ")":
            if parser.token() != "{":
                raise parser.damaged("the list of patches is cut short")
            entries = reader.read("}")
            yield _patch(name.strip('"'), entries, parser), entries


def neighbours(patches: Iterable[Patch]) -> set[int]:
    """The ranks that a piece borders on."""
    names = (re.match(r"procBoundary\d+to([0-9]{1,9})", patch.name) for patch in patches)
    return {int(name[1]) for name in names if name}


def _patch(name: str, entries: Dictionary, parser: Parser) -> Patch:
    type_name, counts = entries.word("type"), [entries.word(k) for k in ("startFace", "nFaces")]
    if not type_name or not all(re.fullmatch(r"[0-9]{1,18}", count) for count in counts):
        raise parser.damaged(f"patch '{name}' lacks its type, nFaces or startFace")
    kind = _KINDS.get(type_name, "boundary")
    if type_name == "processorCyclic" or type_name.startswith(_WITHOUT_VALUES):
        kind = "other"
    listed = [item for item in entries.get("inGroups", []) if isinstance(item, list)]
    groups = [group for group in (listed[0] if listed else []) if isinstance(group, str)]
    if type_name != "patch" and type_name not in groups:
        groups.append(type_name)  # OpenFOAM puts walls and constraint patches in their type's group
    return Patch(name, kind, tuple(groups), int(counts[0]), int(counts[1]))
