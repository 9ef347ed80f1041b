"""What `system/controlDict` says of the solver's run."""

import math
from pathlib import Path

from vizdask.errors import InputError
from vizdask.sources.openfoam.syntax.entries import EntryReader
from vizdask.sources.openfoam.syntax.files import File, open_foam

CONTROL = "system/controlDict"


def end_time(case: Path) -> float | None:
    """None unless it is certain, since a wrong one would end a run that follows the solver."""
    try:
        with open_foam(File(case / CONTROL, case)) as parser, EntryReader(parser, case) as reader:
            entries = reader.read()
        time = float(entries.word("endTime"))
    except (InputError, ValueError):
        return None
    return time if math.isfinite(time) and "endTime" not in entries.doubted else None
