"""Kinds of value that several sections of a campaign take."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field

from vizdask.config.validation import OneOrMany, Section, wrong_key

Point = tuple[float, float, float]


def _rising(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] >= pair[1]:
        raise ValueError(f"{pair[0]:g} is not below {pair[1]:g}. Write [low, high].")
    return pair


def without_times(data: Any) -> Any:
    """Of a variable or a view, where the nearest key would be a false lead."""
    if isinstance(data, dict) and "times" in data:
        raise wrong_key(
            "times",
            "'times' belongs at the top level, where it chooses the steps of all outputs. To take "
            "a statistic over fewer, give its variable 'from' or 'to', as in {mean: U, from: 30}.",
        )
    return data


def _not_zero(vector: Point) -> Point:
    if not any(vector):
        raise ValueError("a direction cannot be [0, 0, 0].")
    return vector


Interval = Annotated[tuple[float, float], AfterValidator(_rising)]
Vector = Annotated[Point, AfterValidator(_not_zero)]
Texts = Annotated[tuple[str, ...], OneOrMany, Field(min_length=1)]


def as_command(value: Any) -> Any:
    if isinstance(value, str) and len(value.split()) > 1:
        raise ValueError("a command is a list of arguments. Write [program, first, second].")
    return [value] if isinstance(value, str) else value


def at_most_one(section: Section, *keys: str) -> list[str]:
    given = [key for key in keys if getattr(section, key) is not None]
    if len(given) > 1:
        raise wrong_key(given[1], f"'{given[0]}' and '{given[1]}' exclude each other. Keep one.")
    return given
