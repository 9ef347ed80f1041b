"""The kinds of view that we draw ourselves.

A new one is a module here, named as its key in `View`, and a line for that key. Planning imports
these modules, so they import their kernels late.
"""

import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol, cast

from vizdask.campaign.view import View
from vizdask.engines.specs import Subject

if TYPE_CHECKING:
    from vizdask.render.shapes import Shape

Progress = Callable[[str], None]


class Kind(Protocol):
    """An iso-surface has only a title, since a task of its own builds its shape at each step."""

    IS_LIT: bool
    IF_EMPTY: str  # what to tell the user, with {} for the case

    def title(self, view: View) -> str: ...

    def shape(self, subject: Subject, smooth: bool, progress: Progress) -> "Shape | None": ...


def kind_of(view: View) -> Kind:
    return cast(Kind, importlib.import_module(f"{__name__}.{view.kind}"))
