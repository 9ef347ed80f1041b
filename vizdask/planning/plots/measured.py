"""Which columns of measured data each plot of a view shows."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from vizdask.config.campaign.load import CampaignFile
from vizdask.config.campaign.plots import Measured
from vizdask.config.campaign.view import View
from vizdask.config.units import listed
from vizdask.errors import InputError, suggest
from vizdask.sources.tables import column_names, read_columns
from vizdask.tasks.plotting.specs import MeasuredCurve

_AXES = {"x": "x", "y": "y", "z": "z", "s": "s", "t": "time", "time": "time"}


def measured_curves(
    source: CampaignFile, name: str, variables: Mapping[str, Collection[str]]
) -> Mapping[str, list[MeasuredCurve]]:
    """By variable. Each is given with the names of its curves that a column may belong to.

    The files are read whole, so that a fault is found before the run.
    """
    view, found = source.campaign.views[name], defaultdict(list)
    for number, given in enumerate(view.measured):
        file = source.resolve(given.file)
        try:
            columns = column_names(file)
            x = given.x or _abscissa(view, columns)
            chosen = _ordinates(given, [c for c in columns if c != x], variables)
            read_columns(file, [x, *chosen.values()])
        except (InputError, ValueError) as error:
            cause = str(error) if isinstance(error, InputError) else f"{file}: {error}"
            raise source.place("views", name, "measured", number).error(cause) from None
        for shown, column in chosen.items():
            for variable in (v for v in variables if shown == v or shown in variables[v]):
                own = None if shown == variable else shown
                label = ", ".join(filter(None, [own, given.label or file.stem]))
                curve = MeasuredCurve(label, file, (x, column), given.scale, given.offset, own)
                found[variable].append(curve)
    return found


def _abscissa(view: View, columns: Sequence[str]) -> str:
    """The column of that name, or else the first."""
    wanted = view.abscissa if view.curve_topic is not None else "time"
    named = [column for column in columns if _AXES.get(_plain(column)) == wanted]
    if not named and _plain(columns[0]) in _AXES:
        raise ValueError(
            f"the plot is drawn against {wanted}, but no column has that name. "
            f"Give 'x' one of {listed(list(columns))}."
        )
    return [*named, *columns][0]


def _ordinates(
    given: Measured, columns: Sequence[str], variables: Mapping[str, Collection[str]]
) -> dict[str, str]:
    """The column of each variable, or of each of their named curves."""
    names = list(dict.fromkeys([*variables, *(name for own in variables.values() for name in own)]))
    if isinstance(given.y, dict):
        for name in given.y.keys() - names:
            raise ValueError(
                f"'y' has '{name}', which this view does not show. {suggest(name, names)}"
            )
        return given.y
    by_name = {_plain(column): column for column in reversed(columns)}
    named = {name: by_name[_plain(name)] for name in names if _plain(name) in by_name}
    if named and not given.y:
        return named
    if len(variables) == 1 and (given.y or len(columns) == 1):
        return {names[0]: given.y or columns[0]}
    cause = (
        "it is not clear which variable 'y' is" if given.y else f"it has no column {listed(names)}"
    )
    raise ValueError(
        f"{cause}. Its columns are {listed(list(columns), 12)}. "
        f"Name the one to show, as in 'y: {{{names[-1]}: COLUMN}}'."
    )


def _plain(name: str) -> str:
    """Without its units."""
    return re.sub(r"\s*\[.*\]$|\s+\(.*\)$", "", name).casefold()
