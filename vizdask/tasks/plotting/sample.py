"""Taking a variable's numbers on a view, for a chunk of steps."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from vizdask._util.arrayfile import write_arrays
from vizdask.clusters.worker.slot import Context
from vizdask.errors import InputError, StepGoneError
from vizdask.tasks.drawing.shape_checks import check_model
from vizdask.tasks.drawing.shape_frames import ShapeFrames
from vizdask.tasks.plotting import integrals, points, sections
from vizdask.tasks.plotting.sample_files import Numbers, add_step, begin, earlier_numbers
from vizdask.tasks.plotting.sampler import Sampler
from vizdask.tasks.plotting.specs import Sample


def sample(work: Sample, context: Context) -> None:
    found: dict[str, Numbers | InputError] = {}
    found |= earlier_numbers(work.target, work.steps if work.reuses else ())
    found |= _take(work, [step.name for step in work.steps if step.name not in found], context)
    with write_arrays(work.target) as file:
        begin(file, work.key)
        for step in work.steps:
            if isinstance(numbers := found[step.name], Numbers):
                add_step(file, step, numbers)
                continue
            file.meta["problems"][step.name] = str(numbers)
            if isinstance(numbers, StepGoneError):
                file.meta["gone"].append(step.name)
                context.warn(f"{numbers} It has no numbers.")


def _take(
    work: Sample, steps: Sequence[str], context: Context
) -> Iterator[tuple[str, Numbers | InputError]]:
    """Steps with the same geometry go together, since that takes longer than their values."""
    view, shape = work.view, ShapeFrames(work.series.cases[0], work.series.conditions, None)
    kind = integrals if view.domain else sections if view.section else points
    by_geometry = defaultdict(list)
    for step in steps:
        try:
            by_geometry[shape.geometry(step).digest].append(step)
        except InputError as error:
            yield step, error
    for own in by_geometry.values():
        sampler = Sampler(
            view, shape, work.series, work.is_vector, shape.geometry(own[0]), own, context
        )
        try:
            check_model(shape.spec, sampler.geometry.mesh_bounds)
            yield from zip(own, kind.numbers(sampler), strict=True)
        except InputError as error:
            yield from ((step, error) for step in own)
