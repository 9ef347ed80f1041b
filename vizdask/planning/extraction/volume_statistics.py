"""Statistics in every cell, since iso-surfaces and streamlines have no fixed cells."""

from collections.abc import Callable, Sequence

from vizdask._util.files import fingerprint
from vizdask.config.campaign import times
from vizdask.config.units import counted
from vizdask.errors import Place
from vizdask.fields.derived import STATISTIC, solver_fields
from vizdask.fields.formula import Statistic
from vizdask.planning.cases.lone_start import without_lone_start
from vizdask.planning.cases.source_index import SourceIndex, VolumeStatistic
from vizdask.sources.model import Step


def field_name(statistic: Statistic) -> str:
    return f"{STATISTIC}{statistic.reduction} {fingerprint(statistic)[:12]}"


def add_statistic(
    index: SourceIndex,
    statistic: Statistic,
    window: Sequence[Step],
    window_of: Callable[[Statistic], Sequence[Step]],
    place: Place,
    warnings: list[str],
) -> str:
    """Makes it a field of the case, and returns that one's name."""
    if (name := field_name(statistic)) in index.statistics:
        return name
    fields = statistic.of.fields
    windows = {
        s: window if s.span == statistic.span else window_of(s) for s in statistic.of.statistics
    }
    inner = {s: add_statistic(index, s, w, window_of, place, warnings) for s, w in windows.items()}
    associations = {index.association(field) for field in statistic.of.all_fields}
    if len(associations) > 1 or statistic.of.uses("normal"):
        raise place.error(
            "for an iso-surface or streamlines, a statistic can neither mix cell and point fields "
            "nor use 'normal'."
        )

    def version_of(steps: Sequence[Step]) -> str:
        names = tuple(step.name for step in steps)
        versions = [index.versions(field, names) for field in (*fields, *inner.values())]
        holes = sorted(times.holes([step.time for step in steps]).items())
        # The names settle all other weights. Without holes, a version outlives an upgrade.
        return fingerprint(statistic, names, versions, *holes)[:16]

    steps = index.having(fields, window)
    live = tuple(s for s in steps if all(index.is_live(field, s.name) for field in fields))
    if live and live != steps and not index.has_taken(version_of(steps)):
        live = without_lone_start(index, live, steps)
        warnings.append(
            f"Iso-surfaces and streamlines need the {statistic.reduction} of "
            f"{' and '.join(solver_fields(fields))} in every cell, so for them it is taken over "
            f"the {counted(len(live), 'step')} that "
            f"{index.path} still has, not all {len(steps):,}."
        )
        steps = live
    is_live = live == steps and all(index.statistics[field].is_live for field in inner.values())
    flat = Statistic(statistic.reduction, statistic.of.with_fields_for(inner))
    index.add_statistic(
        name, VolumeStatistic(flat, steps, version_of(steps), associations.pop(), is_live)
    )
    return name
