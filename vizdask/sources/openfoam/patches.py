"""A mesh's `boundary` file."""

import re
from collections.abc import Iterable

from vizdask.mesh.piece import Patch, PatchKind
from vizdask.sources.openfoam.syntax.entries import EntryReader
from vizdask.sources.openfoam.syntax.files import File, open_foam
from vizdask.sources.openfoam.syntax.parser import Parser
from vizdask.sources.openfoam.syntax.scopes import Dictionary

_KINDS: dict[str, PatchKind] = {"processor": "seam", "empty": "empty", "wedge": "wedge"}
_WITHOUT_VALUES = ("cyclic", "nonConformal", "overset")


def read_patches(file: File) -> tuple[Patch, ...]:
    with open_foam(file) as parser, EntryReader(parser, file.case) as reader:
        if parser.token() != "(" and parser.token() != "(":
            raise parser.damaged("expected a list of patches")
        patches = []
        while (name := parser.token()) != ")":
            if parser.token() != "{":
                raise parser.damaged("the list of patches is cut short")
            patches.append(_patch(name.strip('"'), reader.read("}"), parser))
        return tuple(patches)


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
