"""Drawing a plot with Matplotlib, once or as the frames of a movie."""

import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from vizdask._util.arrays import Array

Limits = tuple[float, float]
# A "mean" follows the curve that it is of, and "measured" is drawn as open symbols.
Style = Literal["line", "mean", "dots", "measured"]

_INCHES = 10.0  # of the longer side, whatever its pixels
_MOST_NAMES, _ROWS_IN_LEGEND, _MOST_INSIDE, _LONGEST_NAME = 40, 20, 4, 70
_LEGEND_WIDTH, _SAMPLE_WIDTH = 58, 8  # in letters of 8 points; the first is 2/5 of the plot
_MOST_PAIRS, _PAIR_WIDTH = 6, 115  # rows below the plot, and their letters of 10 points
_DASHES = ("-", "--", ":", "-.")
_SYMBOLS = "osD^v"
_SETTINGS = {
    "font.size": 11,
    "axes.grid": True,
    "grid.color": "#e2e4e8",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 7),
    "axes.titlesize": 12,
    "legend.fontsize": 10,
    "legend.edgecolor": "none",
    "figure.constrained_layout.h_pad": 0.1,
    "figure.constrained_layout.w_pad": 0.14,
    "agg.path.chunksize": 20_000,
}


@dataclass(frozen=True)
class Curve:
    label: str  # one without is left out of the legend
    x: Array
    y: Array  # NaN breaks it
    style: Style = "line"
    colour: int | None = 0  # its number among the plot's colours; None is for black
    dash: int = 0
    spread: Array | None = None  # of a band to either side


@dataclass(frozen=True)
class Panel:
    label: str
    curves: Sequence[Curve]
    limits: Limits | None = None


@dataclass(frozen=True)
class Plot:
    """Its panels stand one above the other, and share the horizontal axis and the legend."""

    title: str
    label: str
    panels: Sequence[Panel]
    limits: Limits | None = None
    names: Sequence[str] = ()  # that stand at 0, 1, 2 and so on, in place of numbers
    logs: tuple[bool, bool] = (False, False)
    is_inverted: bool = False


def write_plot(path: Path, plot: Plot, size: tuple[int, int]) -> None:
    with _our_settings():
        figure, _ = _figure(plot, size)
        figure.savefig(path, format="png", metadata={"Software": None})


class PlotFrames:
    """The axes are drawn once, and for each frame only the curves. Threads may share it."""

    def __init__(self, plot: Plot, size: tuple[int, int]) -> None:
        """The first curves of each panel are those that change, and come empty."""
        with _our_settings():
            figure, self._lines = _figure(plot, size)
            self._stamp = figure.axes[0].set_title(" ", loc="right")
            self._canvas, self._lock = FigureCanvasAgg(figure), threading.Lock()
            self._canvas.draw()
        self._background = self._canvas.copy_from_bbox(figure.bbox)

    def pixels(self, curves: Sequence[Sequence[Curve]], stamp: str) -> Array:
        """`curves` has those of each panel."""
        with self._lock:
            self._canvas.restore_region(self._background)
            for lines, own in zip(self._lines, curves, strict=True):
                for line, curve in zip(lines, own, strict=False):
                    line.set_data(curve.x, curve.y)
                    line.axes.draw_artist(line)
            self._stamp.set_text(_plain(stamp))
            self._canvas.figure.draw_artist(self._stamp)
            return np.array(self._canvas.buffer_rgba())


@contextmanager
def _our_settings() -> Iterator[None]:
    """A user's matplotlibrc must not make one node's plots differ from another's."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "constrained_layout not applied")  # in a tiny picture
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_SETTINGS)  # type: ignore[arg-type]
        yield


def _figure(plot: Plot, size: tuple[int, int]) -> tuple[Figure, list[list[Any]]]:
    """With each panel's lines."""
    dpi = max(max(size) / _INCHES, 10)
    inches = ((size[0] + 1e-6) / dpi, (size[1] + 1e-6) / dpi)  # its pixels are rounded down
    figure = Figure(inches, dpi, layout="constrained")
    axes = list(figure.subplots(len(plot.panels), sharex=True, squeeze=False)[:, 0])
    count = 1 + max((c.colour or 0 for panel in plot.panels for c in panel.curves), default=0)
    colours = matplotlib.colormaps["tab10" if count <= 10 else "turbo"](
        np.arange(count) if count <= 10 else np.linspace(0.05, 0.95, count)
    )
    lines = [_panel(*each, plot, colours) for each in zip(axes, plot.panels, strict=True)]
    axes[0].set_title(_plain(plot.title), loc="left")
    axes[-1].set_xlabel(_plain(plot.label))
    if plot.limits:
        axes[-1].set_xlim(plot.limits)
    if names := list(map(_plain, plot.names)):
        slant: dict[str, Any] = {"rotation": 40, "ha": "right"} if sum(map(len, names)) > 70 else {}
        every = -(-len(names) // _MOST_NAMES)
        axes[-1].set_xticks(range(len(names))[::every], names[::every], **slant)
        axes[-1].set_xlim(-0.5, len(names) - 0.5)
    curves = (curve for panel in plot.panels for curve in panel.curves)
    named = {c.label: line for c, line in zip(curves, sum(lines, []), strict=True) if c.label}  # noqa: RUF017
    means = {_plain(c.label) for panel in plot.panels for c in panel.curves if c.style == "mean"}
    if named:
        _legend(figure, {_plain(name): line for name, line in named.items()}, means)
    return figure, lines


def _legend(figure: Figure, lines: dict[str, Any], means: set[str]) -> None:
    """Of too many it names every so many, since their colours run in order, and the last."""
    names = list(lines)
    if len(names) <= _MOST_INSIDE and sum(map(len, names)) < 90:
        figure.legend([*lines.values()], names, loc="outside lower center", ncols=len(names))
        return
    left, right = [n for n in names if n not in means], [n for n in names if n in means]
    width = sum(max(map(len, column), default=0) for column in (left, right))
    if right and max(len(left), len(names) / 2) <= _MOST_PAIRS and width < 1.3 * _PAIR_WIDTH:
        blanks = len(left) - len(right)  # the columns are filled one after the other
        handles = [lines[name] for name in left + right] + [Line2D([], [], ls="")] * blanks
        where: dict[str, Any] = {"loc": "outside lower center", "ncols": 2}
        size = 10 * min(_PAIR_WIDTH / width, 1)
        figure.legend(handles, left + right + [""] * blanks, fontsize=size, **where)
        return
    if len(names) <= _MOST_INSIDE and max(map(len, names)) < 90:
        figure.legend([*lines.values()], names, loc="outside lower center")
        return
    fitting = _LEGEND_WIDTH / (max(map(len, names)) + _SAMPLE_WIDTH)
    every = -(-len(names) // (_ROWS_IN_LEGEND * max(int(fitting), 1)))
    shown, columns = [*names[:-1:every], names[-1]], -(-len(names[::every]) // _ROWS_IN_LEGEND)
    figure.legend(
        [lines[name] for name in shown],
        shown,
        loc="outside right upper",
        ncols=columns,
        fontsize=min(8 * fitting / columns, 10),
        title=f"{len(shown)} of {len(names):,}" if every > 1 else None,
    )


def _panel(axes: Axes, panel: Panel, plot: Plot, colours: Array) -> list[Any]:
    lines, measured = [], 0
    for curve in panel.curves:
        colour = "black" if curve.colour is None else colours[curve.colour]
        style: dict[str, Any] = {"color": colour, "ls": _DASHES[curve.dash % len(_DASHES)]}
        if curve.style == "mean":  # dark and outlined, to show on top of a dense signal
            style |= {"color": 0.55 * np.array(to_rgb(colour)), "lw": 1.2, "zorder": 2.5}
            style |= {"path_effects": [withStroke(linewidth=2.8, foreground="white")]}
        elif curve.style == "dots" or (curve.style == "line" and len(curve.x) == 1):
            style |= {"ls": "", "marker": _SYMBOLS[curve.dash % len(_SYMBOLS)], "ms": 7}
        elif curve.style == "measured":
            style |= {"ls": "", "marker": _SYMBOLS[measured % len(_SYMBOLS)], "ms": 4.5}
            style, measured = style | {"mfc": "none", "zorder": 3}, measured + 1
        elif (is_lone := _lone(curve.y)).any():
            style |= {"marker": "o", "ms": 5, "markevery": is_lone}
        lines += axes.plot(curve.x, curve.y, **style)
        if curve.spread is not None:
            band = curve.y - curve.spread, curve.y + curve.spread
            axes.fill_between(curve.x, *band, color=colour, alpha=0.15, lw=0)
    if any((curve.y > 0).any() for curve in panel.curves) or panel.limits:
        axes.set(xscale=("linear", "log")[plot.logs[0]], yscale=("linear", "log")[plot.logs[1]])
    axes.set_ylabel(_plain(panel.label), fontsize=11 if len(plot.panels) < 3 else 9)
    if panel.limits:
        axes.set_ylim(panel.limits)
    axes.yaxis.set_inverted(plot.is_inverted)
    return lines


def _lone(values: Array) -> Array:
    """Those that no line leads to."""
    is_known = np.pad(np.isfinite(values), 1)
    return np.asarray(is_known[1:-1] & ~is_known[:-2] & ~is_known[2:])


def _plain(text: str) -> str:
    """Matplotlib would take what stands between dollar signs for a formula."""
    shortened = text if len(text) <= 2 * _LONGEST_NAME else text[: 2 * _LONGEST_NAME] + "…"
    return shortened.replace("$", r"\$")
