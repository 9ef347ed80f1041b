"""A document that is given as Python's values, in place of a YAML file."""

import numbers
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from vizdask.config.yamlfile import MAX_DEPTH, MAX_VALUES, Document, Keys

_IN_PLACE_OF_A_FILE = "<python>"


def document_of(values: Mapping[Any, Any]) -> Document:
    """Relative paths in it are from the current folder. Its text is the same campaign in YAML."""
    document = Document(Path.cwd() / _IN_PLACE_OF_A_FILE, is_file=False)
    plain = plain_values(values, document)
    document.text = yaml.safe_dump(_mapped(plain, _for_yaml), sort_keys=False, allow_unicode=True)
    document.data = _mapped(plain, _as_text)
    return document


def plain_values(value: Any, document: Document, keys: Keys = ()) -> Any:
    """A copy of dicts, lists, text, numbers and paths alone. The document learns its keys."""
    document.lines[keys] = 0
    if len(keys) > MAX_DEPTH or len(document.lines) > MAX_VALUES:
        raise document.place(*keys[:2]).error(
            f"it nests deeper than {MAX_DEPTH} levels, or has over {MAX_VALUES:,} values. "
            "Check that it does not contain itself or a field's array."
        )
    if isinstance(value, np.ndarray) and not value.ndim:
        value = value[()]
    if isinstance(value, Mapping):
        return _entries(value, document, keys)
    if isinstance(value, os.PathLike):
        document.literal.add(keys)
        return Path(os.fsdecode(value))
    if value is None or isinstance(value, str | numbers.Real | np.bool_):
        return _scalar(value)
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return [plain_values(item, document, (*keys, n)) for n, item in enumerate(value)]
    raise document.place(*keys).error(
        f"expected text, a number, a path, a list or a dict, found a {type(value).__name__}."
    )


def _entries(mapping: Mapping[Any, Any], document: Document, keys: Keys) -> dict[str, Any]:
    entries = {}
    for key, value in mapping.items():
        if not isinstance(key, str | numbers.Real | os.PathLike):
            raise document.place(*keys).error(f"a key must be text or a number, not {key!r}.")
        name = os.fsdecode(key) if isinstance(key, os.PathLike) else _as_text(_scalar(key))
        if name in entries:
            raise document.place(*keys).error(f"'{name}' is given twice. Remove one.")
        entries[name] = plain_values(value, document, (*keys, name))
    return entries


def _scalar(value: Any) -> Any:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):  # a float32 is the number that it prints as
        return float(str(value) if isinstance(value, np.floating) else value)
    return None if value is None else str.__str__(value)


def _mapped(value: Any, convert: Any) -> Any:
    if isinstance(value, dict):
        return {key: _mapped(item, convert) for key, item in value.items()}
    return [_mapped(item, convert) for item in value] if isinstance(value, list) else convert(value)


def _for_yaml(value: Any) -> Any:
    return str(value) if isinstance(value, Path) else value


def _as_text(value: Any) -> Any:
    """As the reader of YAML gives it."""
    return str(value).lower() if isinstance(value, bool) else None if value is None else str(value)
