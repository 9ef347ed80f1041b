"""Warnings about outputs that were made without a fault, but are unlikely to be what was meant."""

from collections.abc import Iterable, Iterator

from vizdask.outputs.frame_checks import FrameCheck
from vizdask.planning.reruns.outputs import Output

_MOSTLY_MASKED = 0.5


def findings(outputs: Iterable[Output]) -> Iterator[tuple[str, str]]:
    """Each output's name and what is odd about it, whichever run drew its frames."""
    for output in outputs:
        frames: list[FrameCheck] = []
        for files in (each.aimed() for each in output.chunks):
            notes = files.open_receipt().notes()
            noted = (notes.get(files.note_name(frame)) for frame in files.frames)
            frames += [FrameCheck(*note) for note in noted if note]
        if frames and (finding := _judge(frames)):
            yield output.name, finding


def _judge(frames: list[FrameCheck]) -> str | None:
    empty = sum(frame.appearance == "empty" for frame in frames)
    coverage = min(1.0 if frame.coverage is None else frame.coverage for frame in frames)
    if coverage < _MOSTLY_MASKED:
        return f"it is mostly masked: {coverage:.0%} remains. Check the baseline and 'tolerance'."
    if empty == len(frames):
        return "it is blank. Check that the variable has values on this view."
    if empty > len(frames) / 2:
        return f"{empty} of its {len(frames)} frames are blank."
    if all(frame.appearance in ("empty", "outside") for frame in frames):
        return "its values lie outside its colour range. Check 'range'."
    if len({frame.digest for frame in frames}) == 1:
        if frames[0].appearance == "uniform":
            return "it has the same value everywhere."
        if len(frames) > 1:
            return f"it is frozen: its {len(frames)} frames show the same values."
    return None
