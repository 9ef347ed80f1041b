"""Remembering a method's answers for as long as its object lives."""

import functools
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def cached_method(
    method: Callable[Concatenate[Any, _Arguments], _Result],
) -> "functools.cached_property[Callable[_Arguments, _Result]]":
    """`functools.cache` on a method would keep every object alive."""
    cached = functools.cached_property(
        lambda self: functools.cache(functools.partial(method, self))
    )
    return cast(Any, cached)  # type: ignore[no-any-return]
