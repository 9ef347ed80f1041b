"""XDMF's light data: XML whose elements may include or refer to others."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from vizdask.errors import DamagedFileError, InputError, Place
from vizdask.sources.vtk.file_format import mapped

Element = Any  # one of lxml's

_MOST_DEPTH = 32
_MOST_INCLUDED = 1 << 20
_FIX = "Mend it, or write it again."
_OTHER_WAY = "Open it in ParaView, and save it as .pvd or VTKHDF."


class Document:
    """Includes are followed only when they are needed, and each is looked up once."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._roots: dict[Path, Element] = {}
        self._paths: dict[Element, Path] = {}
        self._found: dict[tuple[Path, str], list[Element]] = {}
        self.root = self._root(path)
        if self.root.tag != "Xdmf":
            raise self.damaged(self.root, "it is not XDMF")

    @property
    def files(self) -> list[Path]:
        """Itself, and those that it has included so far."""
        return list(self._roots)

    def file_of(self, element: Element) -> Path:
        return self._paths[element.getroottree().getroot()]

    def damaged(self, element: Element, cause: str) -> DamagedFileError:
        place = Place(self.file_of(element), element.sourceline)
        return DamagedFileError(f"{place}: {cause}. {_FIX}")

    def refusal(self, element: Element, what: str) -> InputError:
        place = Place(self.file_of(element), element.sourceline)
        return place.error(f"vizdask cannot read XDMF's {what}. {_OTHER_WAY}")

    def children(self, element: Element, tag: str) -> list[Element]:
        """With those that it includes, and each in place of any that refers to it."""
        found = []
        for count, child in enumerate(self._expanded(list(element), 0)):
            if count > _MOST_INCLUDED + len(self._roots):
                raise self.damaged(element, "it includes over a million elements")
            if child is not None and child.tag == tag:
                found.append(self._target(child))
        return found

    def child(self, element: Element, tag: str) -> Element | None:
        return next(iter(self.children(element, tag)), None)

    def _expanded(self, elements: list[Element], depth: int) -> Iterator[Element | None]:
        """It gives None for each include, so that those count too."""
        for element in elements:
            if not isinstance(element.tag, str):
                continue
            if element.tag.lower().endswith("xinclude}include"):
                if depth > _MOST_DEPTH:
                    raise self.damaged(element, "it includes itself")
                yield None
                yield from self._expanded(self._included(element), depth + 1)
            else:
                yield element

    def _included(self, include: Element) -> list[Element]:
        path, pointer = self.file_of(include), include.get("xpointer", "").strip()
        if href := include.get("href"):
            if re.match(r"\w+://", href):
                raise Place(path).error("it includes a URL. Include only files beside it.")
            if include.get("parse") == "text":
                raise self.refusal(include, "includes of text")
            path = path.parent / href
        if not pointer:
            return [self._root(path)]
        if steps := re.fullmatch(r"element\(((?:/\d+)+)\)", pointer):
            return self._find(path, re.sub(r"\d+", r"*[\g<0>]", steps[1]), include)
        return self._find(path, re.sub(r"(?s)^xpointer\((.*)\)$", r"\1", pointer), include)

    def _target(self, element: Element) -> Element:
        for _ in range(_MOST_DEPTH):
            if (address := element.get("Reference")) is None:
                return element
            address = (element.text or "") if address.upper() == "XML" else address
            element = self._find(self.file_of(element), address.strip(), element)[0]
        raise self.damaged(element, "it refers to itself")

    def _find(self, path: Path, address: str, asker: Element) -> list[Element]:
        from lxml import etree

        if (path, address) not in self._found:
            try:
                found = self._root(path).getroottree().xpath(address)
            except (etree.XPathError, ValueError):
                found = None
            if not found or not isinstance(found, list) or not all(map(etree.iselement, found)):
                raise self.damaged(asker, f"{path.name} has no element at '{address[:200]}'")
            self._found[path, address] = found
        return self._found[path, address]

    def _root(self, path: Path) -> Element:
        from lxml import etree

        if path not in self._roots:
            # Entities often stand for a heavy file's name. libxml2 limits how far they may swell.
            parser = etree.XMLParser(
                resolve_entities="internal", huge_tree=True, remove_comments=True, no_network=True
            )
            with mapped(path) as content:
                try:
                    root = etree.fromstring(content[:].lstrip(), parser)
                except etree.XMLSyntaxError as error:
                    cause = " ".join(error.msg.partition(", line")[0].split())[:200]
                    raise DamagedFileError(
                        f"{Place(path, error.lineno)}: it is cut short or damaged ({cause}). {_FIX}"
                    ) from None
            for item in root.iter("DataStructure"):  # as XDMF 1 calls it
                item.tag = "DataItem"
            self._roots[path], self._paths[root] = root, path
        return self._roots[path]


def setting(element: Element, *names: str, default: str = "") -> str:
    """The first of these attributes that it has, in lower case."""
    return next((v for name in names if (v := element.get(name, "").strip().lower())), default)
