"""A campaign's entries, and their YAML. Whatever came from the case stays text."""

import json
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import yaml

_WIDTH = 100


@dataclass(frozen=True)
class Entry:
    key: str  # "-" for an item of a list, and empty for a comment alone
    value: object = None
    comment: str = ""
    is_offered: bool = False  # it is written behind a '#'


@dataclass(frozen=True)
class Block:
    """A value whose entries have lines of their own."""

    entries: Sequence[Entry]


BLANK = Entry("")


def as_yaml(entries: Sequence[Entry]) -> str:
    return "\n".join(_lines(entries, "", ""))


def _lines(entries: Sequence[Entry], indent: str, mark: str) -> Iterator[str]:
    for entry in entries:
        printable = "".join(letter if letter.isprintable() else " " for letter in entry.comment)
        lead, own = f"{indent}# ", "#" if entry.is_offered else mark
        yield from textwrap.wrap(
            printable, _WIDTH, initial_indent=lead, subsequent_indent=lead, break_on_hyphens=False
        )
        key = f"{indent}{own}" + ("-" if entry.key == "-" else f"{_text(entry.key)}:")
        if isinstance(entry.value, Block):
            yield key
            yield from _lines(entry.value.entries, indent + "  ", own)
        elif (
            isinstance(entry.value, dict)
            and not own
            and entry.key != "-"
            and (len(f"{key} {_flow(entry.value)}") > _WIDTH)
        ):
            yield key
            yield from _lines([Entry(*item) for item in entry.value.items()], indent + "  ", own)
        elif entry.key:
            yield f"{key} {_flow(entry.value)}"
        elif not entry.comment:
            yield ""


def _flow(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_text(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        # Some readers of YAML take 1e-05 for text.
        return re.sub(r"^(-?\d)e", r"\1.0e", repr(float(value) + 0.0).removesuffix(".0"))
    return _text(value) if isinstance(value, str) else repr(value)


def _text(text: str) -> str:
    is_plain = re.fullmatch(r"[\w./(][\w./()*+ -]*(?<! )", text) and _is_read_as_text(text)
    if is_plain:
        return text
    escaped = (
        c if c.isprintable() else f"\\U{ord(c):08x}" for c in json.dumps(text, ensure_ascii=False)
    )
    return "".join(escaped)


def _is_read_as_text(text: str) -> bool:
    try:
        return bool(yaml.safe_load(text) == text) and not re.fullmatch(r"[\d.]+[eE][-+]?\d+", text)
    except (yaml.YAMLError, ValueError):
        return False
