"""Measuring one variable on one view over a chunk of frames."""

import numpy as np

from vizdask._util.threads import in_order
from vizdask.clusters.worker.slot import Context
from vizdask.errors import InputError
from vizdask.render.colour.quantiles import QuantileSketch
from vizdask.tasks.drawing.builder import builder_for
from vizdask.tasks.drawing.specs import Measure
from vizdask.tasks.movies.chunks import Frame


def measure(work: Measure, context: Context) -> None:
    builder, legends = builder_for(work.series, context), range(work.legends)

    def sketches(frame: Frame) -> list[QuantileSketch] | None:
        context.progress(f"t = {frame.step}")
        parts = [[np.empty(0, np.float32)] for _ in legends]
        try:
            for legend, values in (builder.pixels if work.by_pixel else builder.extremes)(frame):
                ends = (f.reduce(values, initial=np.nan) for f in (np.fmin, np.fmax))
                parts[legend].append(values if work.by_pixel else np.array(list(ends)))
        except InputError:
            return None  # drawing reports it
        sketch = QuantileSketch.of if work.by_pixel else QuantileSketch.extremes_of
        return [sketch(np.concatenate(each)) for each in parts]

    found = list(in_order(sketches, work.frames, context.slot.threads))
    merged = [QuantileSketch.merged(part[legend] for part in found if part) for legend in legends]
    work.write(merged, complete=None not in found)
