"""Reading a field once, and keeping only the values that the views see."""

from collections import defaultdict
from contextlib import ExitStack

from vizdask.arrayfile import ArrayFile, write_arrays
from vizdask.arrays import Array
from vizdask.cases.model import Probe, Step, merge_probes
from vizdask.clusters.seat import Context
from vizdask.engines.specs import Extract
from vizdask.engines.threads import in_order
from vizdask.engines.work import is_complete
from vizdask.errors import InputError
from vizdask.render.stencil import Stencil


def extract(work: Extract, context: Context) -> None:
    # A view that failed to compile must not hold up the others.
    stencils = {
        target: Stencil.load(ArrayFile(view_map))
        for view_map, target in work.targets.items()
        if is_complete(view_map) and not is_complete(target)
    }
    wanted: dict[int, list[tuple[int, Probe]]] = defaultdict(list)
    for view, stencil in enumerate(stencils.values()):
        for probe in stencil.probes:
            wanted[probe.piece].append((view, probe))
    reads = []
    for piece in sorted(wanted):
        views, probes = zip(*wanted[piece], strict=True)
        merged, rows = merge_probes(probes) if len(probes) > 1 else (probes[0], [None])
        reads.append((merged, list(zip(views, rows, strict=True))))

    def sample(step: Step) -> list[Array | InputError]:
        probed: list[list[Array]] = [[] for _ in stencils]
        errors: dict[int, InputError] = {}
        for probe, readers in reads:
            context.progress(f"{work.field} at t = {step.name}")
            try:
                values = work.case.read(work.field, step, probe)
            except InputError as error:
                errors.update((view, error) for view, _ in readers)
                continue
            for view, rows in readers:
                probed[view].append(values if rows is None else values.take(rows, axis=0))
        return [
            errors.get(view) or stencil.apply(probed[view])
            for view, stencil in enumerate(stencils.values())
        ]

    with ExitStack() as stack:
        files = [stack.enter_context(write_arrays(target)) for target in stencils]
        results = in_order(sample, work.steps, context.seat.threads)
        for step, samples in zip(work.steps, results, strict=True):
            for file, values in zip(files, samples, strict=True):
                if isinstance(values, InputError):
                    file.meta.setdefault("problems", {})[step.name] = str(values)
                else:
                    file.add(step.name, values)
