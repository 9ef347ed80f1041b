"""The kinds of view that we draw ourselves.

A new one is a module here, named as its key in `View`, and a line for that key. Planning imports
these modules, so they import their kernels late.
"""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, cast

from vizdask.config.campaign.view import View
from vizdask.errors import Place
from vizdask.render.camera import Viewport
from vizdask.sources.model import Source

if TYPE_CHECKING:
    from vizdask.extractors.shapes import Shape

Progress = Callable[[str], None]


@dataclass(frozen=True)
class ViewSpec:
    """A view of one case, with its patch patterns resolved."""

    case: Source
    view: View
    place: Place
    patches: tuple[str, ...]
    body: tuple[str, ...]
    viewport: Viewport


class Kind(Protocol):
    """An iso-surface has only a title, since a task of its own builds its shape at each step."""

    IS_LIT: bool
    IF_EMPTY: str  # what to tell the user, with {} for the case

    def title(self, view: View) -> str: ...

    def shape(self, subject: ViewSpec, smooth: bool, progress: Progress) -> "Shape | None": ...


def kind_of(view: View) -> Kind:
    return cast(Kind, importlib.import_module(f"{__name__}.{view.kind}"))
