"""Steps that were purged before they could be read."""

import itertools
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from vizdask.config.campaign.schema import Times
from vizdask.config.units import listed
from vizdask.fields.derived import solver_fields
from vizdask.planning.cases.source_index import SourceIndex
from vizdask.sources.model import Step
from vizdask.store.manifest import CaseRecord

_GAP = 1.5  # times the spacing of the steps around it


class Gap(NamedTuple):
    """The names of the steps on either side of some that were never seen."""

    before: str
    after: str


Loss = Step | Gap


def in_words(losses: Iterable[Loss]) -> str:
    return listed(
        [
            f"those between t = {loss.before} and {loss.after}"
            if isinstance(loss, Gap)
            else f"t = {loss.name}"
            for loss in losses
        ]
    )


def unseen_steps(record: CaseRecord, present: Sequence[Step], wanted: Times) -> Iterator[Gap]:
    """No run has seen them, so there is only the gap that they have left."""
    steps = record.steps.items()
    known = sorted((time, name) for name, (time, _) in steps if not record.superseded.get(name))
    new = [step for step in present if known and step.time > known[-1][0]]
    if not new:
        return
    (last, name), first = known[-1], new[0]
    sides = [time for time, _ in known[-2:] if time], [step.time for step in new[:2]]
    spacings = [b - a for side in sides for a, b in itertools.pairwise(side)]
    # A purge takes the oldest steps first, but leaves the one from which the solver started.
    is_left = last != 0 and any(step.name == name for step in present)
    if len(spacings) <= is_left or first.time - last <= _GAP * max(spacings):
        return
    starts = (start for start in (wanted.start, wanted.after) if start is not None)
    is_wanted = all(start <= first.time - max(spacings) for start in starts)
    if is_wanted and (wanted.end is None or wanted.end > last):
        yield Gap(name, first.name)


def lost_steps(case: SourceIndex, gone: Iterable[str], fields: Collection[str]) -> list[Step]:
    """Of these steps without a frame, those that had the fields for one."""
    needed, written = set(solver_fields(fields)), case.record.written
    solved = (step for name in gone if (step := case.by_name[name]).time)
    return [step for step in solved if needed.issubset(written.get(step.name, needed))]


def read_for_other_views(case: SourceIndex, lost: Iterable[Loss]) -> set[Step]:
    """Those of the lost steps that an earlier run did read. A view added since cannot have them."""
    return {step for step in lost if isinstance(step, Step) and case.was_extracted(step.name)}
