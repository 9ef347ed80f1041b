"""An entry of `cases`, or the baseline: a result, and the constants that are its own."""

import glob
from pathlib import PurePath
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from vizdask.config.validation import Section, check_file_name


class Case(Section):
    case: str
    constants: dict[str, float] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _may_be_only_a_path(cls, value: Any) -> Any:
        return {"case": value} if isinstance(value, str) else value


class _Pattern(str):
    """It stands in for the names of the cases that it will be found to match."""


def _name_or_pattern(text: Any) -> Any:
    return text if isinstance(text, _Pattern) else check_file_name(text)


CaseName = Annotated[str, BeforeValidator(_name_or_pattern)]


def with_names(value: Any) -> Any:
    """The entries of a list are named by their last part, and a pattern by itself."""
    entries = [value] if isinstance(value, str) else value
    if not isinstance(entries, list):
        return value
    paths: list[Any] = [e.get("case") if isinstance(e, dict) else e for e in entries]
    if not all(isinstance(path, str) for path in paths):
        return value
    names = [_Pattern(path) if glob.has_magic(path) else PurePath(path).name for path in paths]
    if len(set(names)) < len(names):
        raise ValueError("two of them have the same name. Write {NAME: FOLDER, …}.")
    return dict(zip(names, entries, strict=True))
