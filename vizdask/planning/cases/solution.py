"""Whether the solver has solved again, and which steps that supersedes.

Copying a case changes its files' times in any order, so times only tell which steps to look at.
The values in the store decide.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Literal

import numpy as np

from vizdask._util.arrayfile import ArrayFile
from vizdask.config.units import counted, listed
from vizdask.errors import InputError
from vizdask.extractors.value_files import read_values
from vizdask.fields.reading import FieldReader
from vizdask.sources.model import Source, Step
from vizdask.store.manifest import GEOMETRY, Batch, CaseRecord, Manifest

Verdict = Literal["anew", "same", "unknown"]

_PROBES = 8  # steps that are compared, besides those that bisecting adds
_MOST_CELLS_READ = 5_000_000  # at once, on a login node
_MUCH_OLDER_NS = 600 * 10**9
_FIELDS_TIMED = 3


def check_solution(
    source: Source, present: Sequence[Step], manifest: Manifest, record: CaseRecord, force: bool
) -> list[str]:
    """Brings the record up to date, and returns warnings."""
    steps = [step for step in present if step.time or not step.is_timed]  # users edit t = 0
    if force:
        manifest.note(record.id, has_mesh=dict.fromkeys(record.has_mesh, False))
        manifest.discard(record.id, [s.name for s in steps if record.superseded.get(s.name)])
        manifest.note(
            record.id, superseded={s.name: False for s in steps if s.name in record.superseded}
        )
    rewritten = [step for step in steps if _rewritten_fields(source, record, step)]
    verdicts = _judged(rewritten, lambda step: _compare(source, manifest, record, step))
    warnings = list(_before_the_archive(source, record, steps))
    anew = [step for step in rewritten if verdicts[step] == "anew"]
    doubtful = [s for s in rewritten if verdicts[s] == "unknown"]
    renewed = anew + [step for step in doubtful if record.superseded.get(step.name)]
    # These were gone when they were superseded, so they can only be of the new solution.
    renewed += [s for s in steps if record.superseded.get(s.name) and s.name not in record.written]
    left_behind = partial(_left_behind, source, present, record, verdicts)
    later = left_behind(anew[0]) if anew else []
    if doubtful and not anew and (kept := left_behind(doubtful[0])):
        warnings.append(
            f"{source.path}: t = {listed([s.name for s in doubtful])} was written anew and cannot "
            f"be compared with its extracts. If it is another solution, t = {listed(kept)} belongs "
            "to the old one: leave that out with 'times', or choose another output folder."
        )
    manifest.discard(record.id, [step.name for step in renewed])
    noted = [s for s in steps if s.name in later or s in renewed or verdicts.get(s) == "same"]
    manifest.note(
        record.id,
        superseded={s.name: False for s in renewed if s.name in record.superseded}
        | dict.fromkeys(later, True),
        written={step.name: file_times(source, step) for step in noted},
        steps={step.name: [step.time, step.is_timed] for step in noted},
    )
    if hidden := [name for name, is_hidden in record.superseded.items() if is_hidden]:
        warnings.append(
            f"{source.path} was solved again, so {counted(len(hidden), 'later step')} of the old "
            f"solution {'is' if len(hidden) == 1 else 'are'} superseded and not drawn: t = "
            f"{listed(hidden)}. --force draws whatever the case holds."
        )
    return warnings


def file_times(source: Source, step: Step) -> dict[str, int]:
    """By field, the oldest first."""
    found = {field: source.written(field, step) for field in sorted(source.fields(step))}
    return dict(sorted(found.items(), key=lambda pair: pair[1]))


def _rewritten_fields(source: Source, record: CaseRecord, step: Step) -> list[str]:
    """Those with other times than were recorded, if they are most of the step's."""
    recorded = record.written.get(step.name, {})
    names = list(recorded)

    def has_changed(field: str) -> bool:
        return source.written(field, step) not in (recorded[field], 0)

    # Post-processing comes after the solver, so the older half are the solver's own fields.
    if not names or not any(map(has_changed, {names[0], names[(len(names) - 1) // 2]})):
        return []
    changed, present = list(filter(has_changed, names)), source.fields(step) & recorded.keys()
    return changed if 2 * len(changed) > len(present) else []


def _left_behind(
    source: Source,
    present: Sequence[Step],
    record: CaseRecord,
    verdicts: dict[Step, Verdict],
    first: Step,
) -> list[str]:
    """The steps after `first` that the solver has not written since."""
    live, since = {step.name: step for step in present}, _age(source, first)

    def is_old(name: str) -> bool:
        if name not in live:
            return True
        if name not in record.written:
            return _age(source, live[name]) < since
        return verdicts.get(live[name], "same") == "same"

    times = {name: time for name, (time, _) in record.steps.items()}
    times |= {name: step.time for name, step in live.items()}
    return [n for n in sorted(times, key=times.__getitem__) if times[n] > first.time and is_old(n)]


def out_of_order(source: Source, record: CaseRecord, chosen: Sequence[Step]) -> Iterator[str]:
    """Of steps that no run has read, there are only the files' times to go by."""
    steps = list(itertools.dropwhile(lambda s: s.name in record.written or not s.time, chosen))
    newest, older = 0, list[str]()
    for step in steps if len(steps) > 1 else ():
        if step.name in record.written:
            age = min(record.written[step.name].values(), default=0)
        else:
            newest = max(newest, age := _age(source, step))
        older += [step.name] * (0 < age < newest - _MUCH_OLDER_NS)
    if older:
        yield (
            f"{source.path}: the files of t = {listed(older)} are much older than those of an "
            "earlier step. If they are left from an earlier solution, leave them out with 'times', "
            "or remove them and run 'vizdask clean --archived'."
        )


def _before_the_archive(source: Source, record: CaseRecord, steps: Sequence[Step]) -> Iterator[str]:
    unseen = [step for step in steps if step.name not in record.steps]
    names = {step.name for step in steps}
    for step in unseen[:1]:
        purged = [n for n in record.written if n not in names and not record.superseded.get(n)]
        if later := [name for name in purged if record.steps[name][0] > step.time]:
            yield (
                f"{source.path}: t = {step.name} is new, yet earlier than the archived t = "
                f"{listed(later)}. If they are two solutions, run 'vizdask clean --archived'."
            )


def _age(source: Source, step: Step) -> int:
    fields = sorted(source.fields(step))
    sample = fields[:: max(len(fields) // _FIELDS_TIMED, 1)]
    return min((source.written(field, step) for field in sample), default=0)


def _judged(steps: Sequence[Step], judge: Callable[[Step], Verdict]) -> dict[Step, Verdict]:
    """Steps that lie between two near ones with the same verdict take that."""
    verdicts = {step: judge(step) for step in {*steps[:1], *steps[-1:]}}

    def fill(low: int, high: int) -> None:
        if verdicts[steps[low]] == verdicts[steps[high]] and (high - low) * _PROBES <= len(steps):
            verdicts.update(dict.fromkeys(steps[low:high], verdicts[steps[low]]))
        elif high - low > 1:
            middle = (low + high) // 2
            verdicts[steps[middle]] = judge(steps[middle])
            fill(low, middle)
            fill(middle, high)

    if steps:
        fill(0, len(steps) - 1)
    return verdicts


def _compare(source: Source, manifest: Manifest, record: CaseRecord, step: Step) -> Verdict:
    source, fields = source.at(step), set(_rewritten_fields(source, record, step))
    votes: dict[str, bool] = {}  # by field: whether it differs
    try:
        if source.cell_counts()[1] > _MOST_CELLS_READ:
            return "unknown"
        for batch in reversed(list(manifest.values_of(record.id))):
            if batch.field in fields - votes.keys() and step.name in batch.sound():
                differs = _differs(source, manifest, record, batch, step)
                votes |= {} if differs is None else {batch.field: differs}
    except InputError:
        return "unknown"
    changed = sum(votes.values())
    if not changed:
        return "same" if votes else "unknown"
    # Where a step is one file, editing one field gives all the others new times too.
    return "anew" if source.has_field_files or 2 * changed > len(votes) else "same"


def _differs(
    source: Source, manifest: Manifest, record: CaseRecord, batch: Batch, step: Step
) -> bool | None:
    """In the piece that has the most of a shape. None if that tells nothing."""
    from vizdask.extractors.stored_geometry import StoredGeometry  # its kernels are slow to import

    name = batch.entries[step.name].partition("|")[2]
    if not (holder := manifest.holding(batch.shape, GEOMETRY).batches.get(name)):
        return None
    geometry, reader = StoredGeometry(list(map(ArrayFile, holder.paths)), name), source.reader(step)
    if not geometry.layers:
        return None
    association = record.facts.get(f"field {batch.field}", {}).get("association", "cell")
    if reader.piece_count != geometry.piece_count:
        return None
    layer = geometry.layers[0]
    selections = geometry.layer(layer).selections(association, range(geometry.piece_count))
    sizes = [len(selection) - skipped for selection, skipped in selections]
    if not any(sizes):  # an integral over the volume keeps no values
        return None
    # Values from beyond a cyclic patch are turned, which need not round alike twice.
    most = np.argmax(np.multiply(sizes, [not each.crossings for each, _ in selections]))
    (selection, skipped), fields = selections[most], {batch.field: association}
    places = sum(sizes[:most]) + np.arange(sizes[most])
    stored = read_values(list(map(ArrayFile, batch.paths)), step.name, layer, places)
    try:
        live = FieldReader(source, fields, {}).read(batch.field, step, selection)[skipped:]
    except InputError:
        is_remeshed = source.mesh_version(step) != name.partition("|")[0]
        if is_remeshed and not source.why_incomplete(batch.field, step):
            return True
        raise
    if not np.array_equal(live, stored, equal_nan=True):
        return True
    return None if (stored == stored[0]).all() else False
