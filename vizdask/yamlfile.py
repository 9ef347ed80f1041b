"""YAML files that remember their lines.

Every scalar is kept as text and the schema converts it. That avoids YAML's own guesses, which
turn `12:00:00` into 43200, `0010` into 8 and `no` into False.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from vizdask.errors import InputError, Place

MAX_BYTES = 4 * 2**20
MAX_DEPTH = 32
MAX_VALUES = 200_000  # counted after aliases are expanded

Keys = tuple[str | int, ...]


@dataclass
class Document:
    path: Path
    data: Any = None
    lines: dict[Keys, int] = field(default_factory=dict)
    text: str = ""

    def place(self, *keys: str | int) -> Place:
        """Where the value at `keys` stands, or else its nearest parent."""
        while keys and keys not in self.lines:
            keys = keys[:-1]
        return Place(self.path, self.lines.get(keys))


def read_yaml(path: Path) -> Document:
    text = _read_text(path)
    document = Document(path, text=text)
    if pasted := re.search(r"^[ \t]*(?:[\w-]+:|-)?\u00a0", text, re.MULTILINE):
        raise Place(path, text.count("\n", 0, pasted.end()) + 1).error(
            "this line has a no-break space, as text from a web page may. Type a plain space."
        )
    try:
        root = yaml.compose(text, Loader=yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(path, error) from None
    except (yaml.YAMLError, RecursionError):
        raise Place(path).error("this is not a YAML text file.") from None
    if root is None:
        raise Place(path).error("the file is empty.")
    document.data = _convert(root, (), root.start_mark.line + 1, document)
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


def _convert(node: yaml.Node, keys: Keys, line: int, document: Document) -> Any:
    document.lines[keys] = line
    if len(keys) > MAX_DEPTH or len(document.lines) > MAX_VALUES:
        raise Place(document.path, line).error(
            f"the file nests deeper than {MAX_DEPTH} levels or expands to over {MAX_VALUES:,} "
            "values. Check its aliases."
        )
    if isinstance(node, yaml.SequenceNode):
        return [
            _convert(item, (*keys, index), item.start_mark.line + 1, document)
            for index, item in enumerate(node.value)
        ]
    if isinstance(node, yaml.MappingNode):
        return {
            name: _convert(value, (*keys, name), key_line, document)
            for name, (key_line, value) in _entries(node, document.path).items()
        }
    return None if node.tag.endswith(":null") else node.value


def _entries(
    node: yaml.MappingNode, path: Path, depth: int = 0
) -> dict[str, tuple[int, yaml.Node]]:
    """A mapping's values and their lines by key, with `<<` merged in."""
    merged: dict[str, tuple[int, yaml.Node]] = {}
    own: dict[str, tuple[int, yaml.Node]] = {}
    for key, value in node.value:
        place = Place(path, key.start_mark.line + 1)
        if not isinstance(key, yaml.ScalarNode):
            raise place.error("a key must be plain text. Put quotes around text with { } in it.")
        if key.tag.endswith(":merge"):
            sources: Sequence[yaml.Node] = (
                value.value if isinstance(value, yaml.SequenceNode) else [value]
            )
            for source in sources:
                if not isinstance(source, yaml.MappingNode) or depth * len(sources) > 8:
                    raise place.error("'<<' takes mappings, nested only a few levels deep.")
                merged = _entries(source, path, depth + 1) | merged
        elif key.value in own:
            raise place.error(
                f"'{key.value}' is given twice (first on line {own[key.value][0]}). Remove one."
            )
        else:
            own[key.value] = (key.start_mark.line + 1, value)
    return merged | own
