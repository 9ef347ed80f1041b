"""One step of a VTK XML file that holds several. VTK's reader gives later ones unfilled."""

import re
from collections import Counter
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from vizdask.sources.vtk.file_format import DataFile, damaged, mapped

_APPENDED = re.compile(rb"<AppendedData[^<>]*>\s*_")
_FIELD_SECTIONS = ("PointData", "CellData")


def one_step(data_file: DataFile, count: int) -> bytes:
    """A file with that step alone. Of appended data, only its own is read."""
    path = data_file.path
    with mapped(path) as content:
        start = content.find(b"<AppendedData")
        opening = _APPENDED.match(content[start : start + 256]) if start >= 0 else None
        head = content[:start] + b"</VTKFile>" if opening else content[:]
        if b"<!ENTITY" in head:
            raise damaged(path, "it declares XML entities, which no mesh needs")
        try:
            root = ElementTree.fromstring(head.lstrip())
            offsets = sorted({_offset(array) for array in _appended(root)})
            _keep_step(root[0], data_file.step, count)
        except (ElementTree.ParseError, ValueError, LookupError) as error:
            raise damaged(path, f"its steps cannot be told apart ({error})") from None
        if not opening:
            return bytes(ElementTree.tostring(root))
        base, parts, size = start + opening.end(), [], 0
        last = content.rfind(b"</AppendedData") - base
        ends = dict(zip(offsets, [*offsets[1:], last], strict=False))
        for array in _appended(root):
            parts.append(content[base + _offset(array) : base + ends[_offset(array)]])
            array.set("offset", str(size))
            size += len(parts[-1])
    head = ElementTree.tostring(root).removesuffix(b"</VTKFile>")
    return b"".join([head, opening[0], *parts, b"\n</AppendedData></VTKFile>"])


def _appended(root: Element) -> list[Element]:
    """The offset is blank where an array is unchanged, or the writer never reached its step."""
    return [array for array in root.iter() if array.get("offset", "").strip()]


def _offset(array: Element) -> int:
    return int(array.attrib["offset"])


def _steps(array: Element) -> list[int]:
    return [int(word) for word in array.get("TimeStep", "").split()]


def _keep_step(mesh: Element, step: int, count: int) -> None:
    mesh.attrib.pop("TimeValues", None)
    pieces = mesh.findall("Piece")
    # Inline, VTK writes the pieces anew for each step, and marks them all as the first.
    if not any(any(_steps(array)) for array in mesh.iter()) and count > 1:
        each, rest = divmod(len(pieces), count)
        if rest or not each:
            raise ValueError(f"it has {len(pieces)} pieces for {count} times")
        own = pieces[step * each : (step + 1) * each]
        mesh[:] = [child for child in mesh if child.tag != "Piece"] + own
        step = 0
    for section in [*mesh.iterfind("FieldData"), *mesh.iterfind("Piece/*")]:
        section[:] = [array for array in section if array.get("offset", "0").strip()]
        section[:] = _arrays_at(section, step)
        for array in section:
            array.attrib.pop("TimeStep", None)


def _arrays_at(section: Element, step: int) -> list[Element]:
    """The mesh stays as it was last given. A field is there only at the steps that it names."""
    if section.tag in _FIELD_SECTIONS:
        return [array for array in section if step in (_steps(array) or [step])]
    latest: dict[object, tuple[int, Element]] = {}
    axes = Counter[int]()  # x, y and z need no names: they are the first three of each step
    for array in section:
        since = max((other for other in _steps(array) or [0] if other <= step), default=-1)
        axes[since] += 1
        key = {"Points": 0, "Coordinates": axes[since]}.get(section.tag, array.get("Name"))
        if since >= latest.get(key, (0,))[0]:
            latest[key] = since, array
    return [array for _, array in latest.values()]
