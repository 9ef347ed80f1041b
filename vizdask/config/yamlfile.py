"""YAML files that remember their lines.

Every scalar is kept as text and the schema converts it. That avoids YAML's own guesses, which
turn `12:00:00` into 43200, `0010` into 8 and `no` into False.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from typing import Any

import yaml

from vizdask.errors import InputError, Place

MAX_BYTES = 4 * 2**20
MAX_DEPTH = 32
MAX_VALUES = 200_000  # counted after aliases are expanded

Keys = tuple[str | int, ...]
_Entries = dict[str, tuple[int, yaml.Node]]


@dataclass
class Document:
    path: Path
    data: Any = None
    lines: dict[Keys, int] = field(default_factory=dict)
    text: str = ""
    is_file: bool = True  # else it comes from Python, and only the folder of its path is real
    literal: set[Keys] = field(default_factory=set)  # paths in which `$` is only a dollar sign

    def place(self, *keys: str | int) -> Place:
        """Where the value at `keys` stands, or else its nearest parent."""
        while keys and keys not in self.lines:
            keys = keys[:-1]
        if not self.is_file:
            return Place(Path("campaign" + "".join(f"[{key!r}]" for key in keys)))
        return Place(self.path, self.lines.get(keys))

    def heading(self, keys: Keys, at: Keys | None = None) -> str:
        """For a message about these keys. `at` leads to its place, if that is another."""
        place, where = self.place(*(at or keys)), ".".join(k for k in keys if isinstance(k, str))
        return f"{place}: {where}" if where and self.is_file else str(place)


def read_yaml(path: Path) -> Document:
    text = _read_text(path)
    document = Document(path, text=text)
    if pasted := re.search(r"^[ \t]*(?:[\w-]+:|-)?\u00a0", text, re.MULTILINE):
        raise Place(path, text.count("\n", 0, pasted.end()) + 1).error(
            "this line has a no-break space, as text from a web page may. Type a plain space."
        )
    try:
        root = _compose(text, path)
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(path, error) from None
    except yaml.YAMLError:
        raise Place(path).error("this is not a YAML text file.") from None
    if root is None:
        raise Place(path).error("the file is empty.")
    document.data = _Expander(document).convert(root, (), root.start_mark.line + 1)
    return document


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Place(path).error(f"cannot be read: {error.strerror}.") from None
    if len(raw) > MAX_BYTES:
        raise Place(path).error(f"the file is larger than the limit of {MAX_BYTES >> 20} MB.")
    try:
        return raw.decode("utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise Place(path, line).error("this is not UTF-8 text. Save the file as UTF-8.") from None


def _syntax_error(path: Path, error: yaml.MarkedYAMLError) -> InputError:
    place = Place(path, error.problem_mark.line + 1 if error.problem_mark else None)
    if "'\\t'" in (error.problem or ""):
        return place.error("YAML does not allow a tab here. Use spaces.")
    context = ""
    if error.context and error.context_mark:
        context = f" ({error.context}, from line {error.context_mark.line + 1})"
    return place.error(
        f"invalid YAML: {error.problem}{context}. Check the indentation and the brackets, "
        "and put quotes around text that contains any of : * { } , #"
    )


def _compose(text: str, path: Path) -> Any:
    # libyaml is many times quicker, but refuses `{p:, U:}` and says less about mistakes.
    with suppress(yaml.YAMLError):
        _check_size(yaml.parse(text, yaml.CSafeLoader), path)
        return yaml.compose(text, yaml.CSafeLoader)
    _check_size(yaml.parse(text, yaml.SafeLoader), path)
    return yaml.compose(text, yaml.SafeLoader)


def _check_size(events: Iterable[Any], path: Path) -> None:
    """Before any node is made: that is slow, and deep nesting overflows libyaml's stack."""

    def refusal(cause: str) -> InputError:
        return Place(path, event.start_mark.line + 1).error(f"the file {cause}")

    values = 0
    levels: list[Iterator[int]] = []  # for each open bracket, whether its next item is a value
    for event in events:
        if isinstance(event, yaml.CollectionEndEvent):
            levels.pop()
        elif isinstance(event, yaml.NodeEvent):
            values += next(levels[-1]) if levels else 1
            if values > MAX_VALUES:
                raise refusal(f"is too long: it has over {MAX_VALUES:,} values. Split it.")
            if len(levels) > MAX_DEPTH:
                raise refusal(f"nests deeper than {MAX_DEPTH} levels. Check brackets and indents.")
            if isinstance(event, yaml.CollectionStartEvent):
                levels.append(cycle((0, 1) if isinstance(event, yaml.MappingStartEvent) else (1,)))


class _Expander:
    """Makes plain values of nodes. They are within the limits, so only aliases can pass those."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._merged = 0  # counted apart, since `<<` may bring in the same keys many times

    def convert(self, node: yaml.Node, keys: Keys, line: int) -> Any:
        self._document.lines[keys] = line
        if len(keys) > MAX_DEPTH or len(self._document.lines) > MAX_VALUES:
            raise _too_many_aliases(Place(self._document.path, line))
        if isinstance(node, yaml.SequenceNode):
            return [
                self.convert(item, (*keys, index), item.start_mark.line + 1)
                for index, item in enumerate(node.value)
            ]
        if isinstance(node, yaml.MappingNode):
            return {
                name: self.convert(value, (*keys, name), key_line)
                for name, (key_line, value) in self._entries(node).items()
            }
        return None if node.tag.endswith(":null") else node.value

    def _entries(self, node: yaml.MappingNode, depth: int = 0) -> _Entries:
        """A mapping's values and their lines by key, with `<<` merged in."""
        merged: list[_Entries] = []
        own: _Entries = {}
        for key, value in node.value:
            place = Place(self._document.path, key.start_mark.line + 1)
            if not isinstance(key, yaml.ScalarNode):
                raise place.error(
                    "a key must be plain text. Put quotes around text with { } in it."
                )
            if key.tag.endswith(":merge"):
                merged += self._sources(value, place, depth)
            elif key.value in own:
                raise place.error(
                    f"'{key.value}' is given twice (first on line {own[key.value][0]}). Remove one."
                )
            else:
                own[key.value] = (key.start_mark.line + 1, value)
        return {name: entry for part in (*reversed(merged), own) for name, entry in part.items()}

    def _sources(self, node: yaml.Node, place: Place, depth: int) -> Iterator[_Entries]:
        sources = node.value if isinstance(node, yaml.SequenceNode) else [node]
        for source in sources:
            if not isinstance(source, yaml.MappingNode) or depth * len(sources) > 8:
                raise place.error("'<<' takes mappings, nested only a few levels deep.")
            self._merged += len(source.value) or 1
            if self._merged > MAX_VALUES:
                raise _too_many_aliases(place)
            yield self._entries(source, depth + 1)


def _too_many_aliases(place: Place) -> InputError:
    return place.error(
        f"the file nests deeper than {MAX_DEPTH} levels or expands to over {MAX_VALUES:,} "
        "values. Check its aliases."
    )
