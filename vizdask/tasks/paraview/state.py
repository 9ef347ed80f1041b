"""A `.pvsm` file: what it needs of a case, and a copy of it that reads another."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from vizdask.errors import Place, suggest

_SAVE_AGAIN = "Save it with File > Save State in ParaView."
# These store the name of some array even when they make no use of it.
_NAME_IDLE_ARRAYS = ("Clip", "Glyph", "TubeFilter")


class State:
    def __init__(self, path: Path, readers: Sequence[str]) -> None:
        """`readers` name the OpenFOAM readers that get the case; none means all of them."""
        self._path, self._tree = path, _parse(path)
        self._proxies = self._tree.findall(".//ServerManagerState/Proxy")
        if not self._proxies:
            raise Place(path).error(f"it is not a ParaView state. {_SAVE_AGAIN}")
        self._readers = self._choose_readers(readers)
        if any(_values(reader, "AddDimensionsToArrayNames") == ["1"] for reader in self._readers):
            raise Place(path).error(
                "its reader adds units to the names of arrays. Turn that off, and save it again."
            )

    def loaded_fields(self) -> set[str]:
        return {name for reader in self._readers for name in _ticked(reader, "CellArrays")}

    def needed_fields(self) -> set[str]:
        """Those that its filters and streaks are computed from."""
        texts = []
        for proxy in self._proxies:
            if proxy.get("group") == "filters" and proxy.get("type") not in _NAME_IDLE_ARRAYS:
                # These are the selectors of an input array, whose fifth value is its name.
                chosen = (_values(proxy, p.get("name", "")) for p in proxy.iterfind("Property"))
                texts += [values[4] for values in chosen if len(values) == 5]
                texts += _values(proxy, "Function") + _values(proxy, "Expression")
            if _values(proxy, "Representation") == ["Surface LIC"]:
                texts += _values(proxy, "SelectInputVectors")[-1:]
        return {
            field
            for field in self.loaded_fields()
            if re.search(rf"(?<![\w.]){re.escape(field)}(_[XYZ]+)?(?![\w.])", " ".join(texts))
        }

    def patches(self) -> set[str]:
        """The patches and groups that it reads, by name."""
        regions = (name for reader in self._readers for name in _ticked(reader, "MeshRegions"))
        return {m[2] for name in regions if (m := re.fullmatch(r"/?(patch|group)/(.+)", name))}

    def other_files(self) -> list[Path]:
        """What its other readers open, such as a body's STL file."""
        return [self._path.parent / e.attrib["value"] for e in self._other_file_names()]

    def write_for(
        self,
        target: Path,
        case_file: Path,
        *,
        decomposed: bool,
        fields: dict[str, bool],
        time: float,
        with_zero: bool,
    ) -> None:
        """`fields` says which to load. The copy opens at `time`, so no other is read."""
        for name in self._other_file_names():
            name.set("value", str(self._path.parent / name.attrib["value"]))
        for reader in self._readers:
            loads = fields | dict.fromkeys(_ticked(reader, "CellArrays"), True)
            _set(reader, "CellArrays", [x for n in loads for x in (n, str(int(loads[n])))])
            _set(reader, "FileName", [str(case_file)])
            _set(reader, "CaseType", ["0" if decomposed else "1"])
            if with_zero:
                _set(reader, "SkipZeroTime", ["0"])
            _set(reader, "ListTimeStepsByControlDict", ["0"])
        for proxy in self._proxies:
            clock = {"TimeKeeper": "Time", "AnimationScene": "AnimationTime"}
            _set(proxy, clock.get(proxy.get("type", ""), "ViewTime"), [repr(time)])
        ElementTree.ElementTree(self._tree).write(target, encoding="utf-8")

    def _other_file_names(self) -> list[Element]:
        return [
            name
            for proxy in self._proxies
            if proxy not in self._readers
            for entry in proxy.iterfind("Property")
            if entry.get("name") in ("FileName", "FileNames")
            for name in entry.iterfind("Element")
            if name.get("value") and proxy.get("group") in ("sources", "textures")
        ]

    def _choose_readers(self, wanted: Sequence[str]) -> list[Element]:
        items = self._tree.iterfind(".//ProxyCollection[@name='sources']/Item")
        names = {item.get("id"): item.get("name", "") for item in items}
        readers = [proxy for proxy in self._proxies if proxy.get("type") == "OpenFOAMReader"]
        known = [names.get(reader.get("id"), "") for reader in readers]
        if not readers:
            raise Place(self._path).error(
                "it has no OpenFOAM reader, so there is no case to replace. Open a .foam file in "
                "ParaView and save the state again, or use a 'script'."
            )
        for name in wanted:
            if name not in known:
                raise Place(self._path).error(f"it has no reader '{name}'. {suggest(name, known)}")
        if wanted:
            return [reader for reader in readers if names.get(reader.get("id")) in wanted]
        if len({Path(file).parent for r in readers for file in _values(r, "FileName")}) > 1:
            raise Place(self._path).error(
                f"it reads several cases, with {', '.join(known)}. List those that are to read "
                "the campaign's case under 'readers'."
            )
        return readers


def _parse(path: Path) -> Element:
    try:
        return ElementTree.parse(path).getroot()
    except OSError as error:
        raise Place(path).error(f"it cannot be read: {error.strerror}.") from None
    except ElementTree.ParseError as error:
        fix = "For Python, write 'script'." if path.suffix == ".py" else _SAVE_AGAIN
        raise Place(path, error.position[0]).error(
            f"it is not a ParaView state, or it is cut short. {fix}"
        ) from None


def _entries(proxy: Element, name: str) -> Iterable[Element]:
    return (entry for entry in proxy.iterfind("Property") if entry.get("name") == name)


def _values(proxy: Element, name: str) -> list[str]:
    return [e.get("value", "") for entry in _entries(proxy, name) for e in entry.findall("Element")]


def _ticked(proxy: Element, name: str) -> list[str]:
    values = _values(proxy, name)
    return [item for item, on in zip(values[::2], values[1::2], strict=False) if on == "1"]


def _set(proxy: Element, name: str, values: Sequence[str]) -> None:
    for entry in _entries(proxy, name):
        entry[:] = [Element("Element", index=str(i), value=v) for i, v in enumerate(values)]
        entry.set("number_of_elements", str(len(values)))
