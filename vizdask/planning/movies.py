"""The tasks of a movie, whoever draws its frames: measure, merge the ranges, draw and join."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from vizdask._util.files import fingerprint
from vizdask.config.campaign.schema import Campaign, Format
from vizdask.planning import estimates
from vizdask.planning.graph import Graph, Recipe
from vizdask.planning.reruns.outputs import Output
from vizdask.planning.task import STEPS_PER_TASK, Task, TaskKind
from vizdask.store.receipts import Receipt
from vizdask.tasks.movies.aiming import Aiming
from vizdask.tasks.movies.chunks import Chunk, ChunkFiles, Frame, MovieFiles, movie_key
from vizdask.tasks.movies.collection import COLLECTION_RECEIPT, Collect
from vizdask.tasks.movies.join import MOVIE_RECEIPT, Join
from vizdask.tasks.movies.ranges import RANGES_FILE, ColourRange, Measurement, MergeRanges, Ranges


@dataclass(frozen=True)
class Movie:
    """One variable on one view of one case."""

    output: Output
    chunks: Sequence[Chunk]
    formats: tuple[Format, ...]
    shown: str  # the key of what its values depend on, besides each frame's own data
    style: str  # and of what else its pixels depend on
    draws: TaskKind
    draw: Callable[[ChunkFiles], Recipe]
    measures: TaskKind | None  # None if its ranges are fixed
    measure: Callable[[Chunk, Path], Recipe] | None  # None if it chooses its own colours
    time_of: Callable[[Frame], float] = lambda frame: frame.position  # for ParaView's player
    aiming: Aiming | None = None
    framing: str = ""  # the key of a scene's camera, if measuring depends on it
    shape_follows_ranges: bool = False
    is_timed: bool = True  # else it shows a statistic, or a sweep or an orbit at one time


def add_movies(
    graph: Graph, campaign: Campaign, movies: Sequence[Movie], legends: tuple[ColourRange, ...]
) -> None:
    """One variable on one view, of every case. They share their colour ranges."""
    measured = [settling(graph, movie.chunks) for movie in movies]
    frames = [
        [movie.shown + movie.framing, [chunk.key for chunk in chunks]]
        for movie, chunks in zip(movies, measured, strict=True)
    ]
    first, widens = movies[0].output, graph.is_continued and movies[0].chunks[0].number > 0
    key = fingerprint(legends, frames) + "+" * widens
    ranges = Ranges(legends, first.private / RANGES_FILE, key, widens)
    limits = None if graph.force and not ranges.are_fixed else ranges.settled(in_full=True)
    merging = _small_kind(graph, "range", first) if not ranges.are_fixed else None

    @functools.cache
    def merged() -> list[str]:
        if not merging or limits is not None:
            return []
        return [_merge(graph, merging, list(zip(movies, measured, strict=True)), ranges)]

    for movie in movies:
        output, keys = movie.output, (movie.shown, movie.style, ranges)
        where = (graph.folder, output.frames, output.private)
        scene = movie.aiming, movie.shape_follows_ranges
        files = MovieFiles(*where, campaign.size, campaign.fps, *keys, False, *scene)
        output.chunks = [ChunkFiles(files, chunk, movie.formats) for chunk in movie.chunks]
        if graph.is_provisional and (movie.chunks[-1].frames[-1].position + 1) % STEPS_PER_TASK:
            output.chunks[-1] = replace(output.chunks[-1], movie=replace(files, is_growing=True))
        output.first_chunk = movie.chunks[0].number
        output.time_of = movie.time_of if movie.is_timed else None
        graph.outputs.append(output)
        _add_movie(graph, movie, files, files.look(limits), merged)


def settling(graph: Graph, chunks: Sequence[Chunk]) -> Sequence[Chunk]:
    """The frames that set a range or a camera.

    Beside a solver they seldom change, as that costs a redraw.
    """
    (number, frames), *others = ((chunk.number, chunk.frames) for chunk in chunks)
    if graph.is_continued and number:
        return [Chunk(number, frames[:1])]
    if graph.is_provisional and not others:
        return [Chunk(number, frames[: 1 << (len(frames).bit_length() - 1)])]
    return chunks


def _merge(
    graph: Graph, kind: TaskKind, movies: Sequence[tuple[Movie, Sequence[Chunk]]], ranges: Ranges
) -> str:
    by_pixel = any(legend.by_pixel for legend in ranges.legends)
    measured = [
        graph.cached(
            movie.measures,
            Measurement,
            (movie.shown + movie.framing, by_pixel, chunk.key),
            functools.partial(movie.measure, chunk),
            movie.output.key,
        )
        for movie, chunks in movies
        for chunk in chunks
        if movie.measures and movie.measure
    ]
    work = MergeRanges(ranges, tuple(product.path for product in measured))
    after = tuple(dict.fromkeys(task for product in measured for task in product.after))
    output = movies[0][0].output
    return graph.add(Task(f"{output.name}/range", kind, work, after, output=output.key))


def _add_movie(
    graph: Graph, movie: Movie, files: MovieFiles, look: str, merged: Callable[[], list[str]]
) -> None:
    output, formats, why_join = movie.output, movie.formats, None
    if "mp4" in formats:
        joining = _small_kind(graph, "join", output)
        key = movie_key([each.movie.segment_key(look, each.chunk) for each in output.chunks])
        receipt = Receipt(output.private / MOVIE_RECEIPT, graph.folder)
        why_join = "forced" if graph.force else "new" if graph.is_continued else None
        if not (why_join := why_join or receipt.why_not(output.movie, key)):
            formats = tuple(kind for kind in formats if kind != "mp4")  # it needs no segments
    segments_after, draws = [], []
    for each in output.chunks if formats else ():
        if task := _draw_task(graph, movie, replace(each, formats=formats), look, merged):
            draws.append(task)
            segments_after += [task] * (each.segment in output.to_write)
    if "vtp" in formats and not graph.is_continued:
        _add_collection(graph, movie, draws)
    if why_join:
        output.reasons.update([] if segments_after else [why_join])
        output.to_write.add(output.movie)
        segments = tuple(each.segment for each in output.chunks)
        work = Join(graph.folder, segments, files.fps, output.movie, graph.is_continued)
        graph.add(Task(f"{output.name}/join", joining, work, tuple(segments_after), (), output.key))


def _add_collection(graph: Graph, movie: Movie, draws: Sequence[str]) -> None:
    output, kind = movie.output, _small_kind(graph, "collect", movie.output)
    files = tuple(
        (movie.time_of(frame), str(each.file(frame, "vtp").relative_to(output.collection.parent)))
        for each in output.chunks
        for frame in each.frames
    )
    work = Collect(
        Receipt(output.private / COLLECTION_RECEIPT, graph.folder), files, output.collection
    )
    if why := "forced" if graph.force else work.receipt.why_not(work.target, work.key):
        output.reasons.add(why)
        output.to_write.add(work.target)
        graph.add(Task(f"{output.name}/collect", kind, work, tuple(draws), output=output.key))


def _draw_task(
    graph: Graph, movie: Movie, files: ChunkFiles, look: str, merged: Callable[[], list[str]]
) -> str | None:
    output, receipt, keys = movie.output, files.open_receipt(), files.keys(look)
    why = {f: "forced" if graph.force else receipt.why_not(f, key) for f, key in keys.items()}
    if not (missing := {file for file in why if why[file]}):
        return None
    output.reasons.update(filter(None, why.values()))
    output.to_write |= missing
    encoded = files.encoded(look) if files.segment in missing and not graph.force else 0
    count, (work, after, reads) = len(files.frames_for(missing, encoded)), movie.draw(files)
    name, needs = f"{output.name}/draw/{files.chunk.number}", dict.fromkeys([*after, *merged()])
    return graph.add(Task(name, movie.draws, work, tuple(needs), (), output.key, count, reads))


def _small_kind(graph: Graph, phase: str, output: Output) -> TaskKind:
    return graph.kind(phase, output.variable, output.stage, estimates.for_join(), output.name)
