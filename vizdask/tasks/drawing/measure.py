"""Measuring one variable on one view over a chunk of frames."""

import numpy as np

from vizdask._util.threads import in_order
from vizdask.clusters.worker.slot import Context
from vizdask.errors import InputError
from vizdask.render.colour.quantiles import QuantileSketch
from vizdask.tasks.drawing.builder import FrameBuilder
from vizdask.tasks.drawing.specs import Measure
from vizdask.tasks.movies.chunks import Frame


def measure(work: Measure, context: Context) -> None:
    builder = FrameBuilder(work.series, context)
    legends = range(2 if work.series.mode == "compare" else 1)

    def sketches(frame: Frame) -> list[QuantileSketch] | None:
        context.progress(f"t = {frame.step}")
        try:
            if work.series.mode == "plain" and not work.by_pixel:
                return [QuantileSketch.extremes_of(builder.values(frame))]
            panels = builder.picture(frame, with_streaks=False).panels
        except InputError:
            return None  # drawing reports it
        parts = [
            p.view_map.picture(p.samples).ravel() if work.by_pixel else p.samples for p in panels
        ]
        return [
            (QuantileSketch.of if work.by_pixel else QuantileSketch.extremes_of)(
                np.concatenate(
                    [v for v, p in zip(parts, panels, strict=True) if p.legend == legend]
                )
            )
            for legend in legends
        ]

    found = list(in_order(sketches, work.frames, context.slot.threads))
    merged = [QuantileSketch.merged(part[legend] for part in found if part) for legend in legends]
    work.write(merged, complete=None not in found)
