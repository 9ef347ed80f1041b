"""After a run: earlier files that it has not brought up to date would pass for its own."""

from collections.abc import Container, Iterator
from dataclasses import replace
from pathlib import Path
from typing import get_args

from vizdask.config.campaign.schema import Format
from vizdask.planning.reruns.outputs import Output
from vizdask.store.ownership import set_aside


def set_leftovers_aside(output: Output, failed: Container[str]) -> None:
    """Those of a format that is no longer wanted, and frames that could not be drawn again."""
    works = output.chunks = [files.aimed() for files in output.chunks]
    if not works:
        return
    kept_up = () if output.name in failed else works[0].formats
    files = [f for f in output.present() - set(output.figures) if f.suffix[1:] not in kept_up]
    if "mp4" in works[0].formats:  # a failure says that the movie is an earlier run's
        files = [file for file in files if file != output.movie]
    files = [
        f
        for f in files
        if f in output.recorded and not (f == output.collection and "vtp" in kept_up)
    ]
    if not files or (limits := works[0].movie.ranges.settled()) is None:
        return
    for file in list(_outdated(output, files, works[0].movie.look(limits))):
        if file == output.movie and output.movie_has_the_segments():
            for segment in output.segments():
                segment.unlink()
        set_aside(file, output.folder)


def _outdated(output: Output, files: list[Path], look: str) -> Iterator[Path]:
    holding = set[Path]()
    for work in output.chunks:
        receipt, keys = work.open_receipt(), replace(work, formats=get_args(Format)).keys(look)
        holding.update(file for file, key in keys.items() if receipt.holds(file, key))
    segments = [work.segment for work in output.chunks]
    if holding.issuperset(segments) and segments == output.segments():
        holding.update([output.movie] if output.movie_has_the_segments() else [])
    for file in files:
        if file not in holding and output.recorded[file].is_ours(file):
            yield file
