"""The movie of curves that change with time, with all cases in each frame."""

from collections.abc import Sequence
from pathlib import Path

from vizdask._util.files import fingerprint
from vizdask.config.campaign.load import CampaignFile
from vizdask.config.units import counted
from vizdask.planning import estimates
from vizdask.planning.cases.inputs import partners_of
from vizdask.planning.graph import Graph, Recipe
from vizdask.planning.movies import Movie, add_movies
from vizdask.planning.plots.figures import style_key
from vizdask.planning.plots.sample_tasks import SampleTasks
from vizdask.planning.renders.frame_lists import in_chunks
from vizdask.planning.reruns.outputs import Output
from vizdask.tasks.movies.chunks import Chunk, ChunkFiles, Frame
from vizdask.tasks.movies.ranges import ColourRange
from vizdask.tasks.plotting.specs import CaseSamples, DrawPlot, MeasurePlot, PlotStyle


def add_plot_movie(
    graph: Graph,
    source: CampaignFile,
    output: Output,
    cases: Sequence[SampleTasks],
    style: PlotStyle,
) -> bool:
    """False if there is none. Beside a solver it is left until its axes are known."""
    campaign, view = source.campaign, style.view
    formats = tuple(sorted({kind for kind in campaign.formats if kind in ("mp4", "png")}))
    own = (each for each in cases if not each.plotted().samples.is_baseline)
    leader = max(own, key=lambda each: len(each.case.frames.frames))
    is_still = view.curve_topic is None or len(leader.case.frames.frames) < 2
    if is_still or graph.is_provisional or not formats:
        return False

    def samples(chunk: Chunk) -> tuple[tuple[CaseSamples, ...], list[str]]:
        found = [c.having({f.steps[1 + n] for f in chunk.frames}) for n, c in enumerate(cases)]
        return tuple(files for files, _ in found), [task for _, after in found for task in after]

    def draw(files: ChunkFiles) -> Recipe:
        found, after = samples(files.chunk)
        return Recipe(DrawPlot(files, found, style), after)

    def measure(chunk: Chunk, target: Path) -> Recipe:
        found, after = samples(chunk)
        return Recipe(MeasurePlot(target, chunk.frames, found, style), after)

    estimate = estimates.for_plot(style.size[0] * style.size[1])
    draws, measures = (
        graph.kind(phase, output.variable, output.stage, estimate, output.name)
        for phase in ("draw", "measure")
    )
    shown = fingerprint([[each.shown, each.label] for each in cases], style_key(style))
    chunks, steps = (
        in_chunks(_frames(graph, source, output, leader, cases)),
        leader.case.inputs.case.by_name,
    )
    how = draws, draw, measures, measure, lambda frame: steps[frame.step].time
    movie = Movie(output, chunks, formats, shown, "", *how)
    values = ColourRange(view.yrange, log=view.yscale == "log")
    add_movies(
        graph, campaign, [movie], (*[values] * (3 if style.is_vector else 1), ColourRange(None))
    )
    return True


def _frames(
    graph: Graph,
    source: CampaignFile,
    output: Output,
    leader: SampleTasks,
    cases: Sequence[SampleTasks],
) -> list[Frame]:
    """The leader's, each with the step of every case that is paired with it."""
    frames, index, columns = leader.case.frames.frames, leader.case.inputs.case, []
    for each in cases:
        steps = [index.by_name[frame.step] for frame in frames]
        paired = (
            steps if each is leader else partners_of(source, index, each.case.inputs.case, steps)
        )
        own = {frame.step: frame for frame in each.case.frames.frames}
        columns.append([own.get(step.name) if step else None for step in paired])
        if count := columns[-1].count(None):
            graph.notes.append(
                f"In the movie of {output.name}, {counted(count, 'frame')} lack {each.label}, "
                f"which has no step to go with them by 'pair: {source.campaign.pair}'."
            )
    return [
        frame._replace(
            steps=(frame.step, *(each.step if each else "" for each in shown)),
            key=fingerprint([each and each.key for each in shown]),
        )
        for frame, *shown in zip(frames, *columns, strict=True)
    ]
