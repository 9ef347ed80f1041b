"""Why a plan's outputs cannot go where it would put them."""

import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from vizdask.config.campaign.load import CampaignFile
from vizdask.errors import Place
from vizdask.planning.reruns.outputs import Output
from vizdask.sources.openfoam.layout.layouts import TIME_NAME
from vizdask.sources.openfoam.layout.rank_folders import is_processor_folder
from vizdask.store.paths import OutputFolder
from vizdask.store.summaries import foreign_summaries


def foreign_files(folder: OutputFolder, outputs: Sequence[Output]) -> list[Path]:
    """Other people's, where this run would write."""
    found = foreign_summaries(folder)
    for output in outputs:
        if output.reasons:
            found += _in_the_way(output)
    return sorted(set(found), key=str)


def _in_the_way(output: Output) -> Iterator[Path]:
    has_folder = output.command or any(set(w.formats) - {"mp4"} for w in output.chunks)
    deepest = output.frames if has_folder else output.frames.parent
    for path in (deepest, *deepest.parents):
        if output.folder.root in path.parents and os.path.lexists(path) and not path.is_dir():
            yield path
    present = output.present()  # before the receipts are read, since a live run may add to both
    if not output.command:
        yield from (present & output.to_write) - output.recorded.keys()
    elif not output.command.receipt.exists():  # there is no telling yet which names it will use
        yield from present - output.recorded.keys() - {output.movie, output.collection}


def check_outside_cases(
    source: CampaignFile, folder: OutputFolder, outputs: Sequence[Output], cases: Collection[Path]
) -> None:
    """OpenFOAM, ParaView and vizdask would all take some folders for the solver's own."""
    above = [path for path in folder.root.parents if not path.exists()]
    for path in [*above, folder.root]:
        if what := _taken_for(path, cases):
            raise Place(folder.root).error(f"{what}. Choose another output folder.")
    for name in dict.fromkeys(output.view.partition("/")[0] for output in outputs):
        if what := _taken_for(folder.root / name, cases):
            place = source.place("cases" if source.campaign.cases else "views", name)
            raise place.error(f"{what}. Rename '{name}', or choose another output folder.")


def _taken_for(path: Path, cases: Collection[Path]) -> str | None:
    is_step = TIME_NAME.fullmatch(path.name)
    if is_step or is_processor_folder(path.name) or path.name in ("constant", "system"):
        case = path.parent.parent if is_processor_folder(path.parent.name) else path.parent
        if case in cases or (case / "system/controlDict").exists():
            kind = "a time step" if is_step else "one of the solver's folders"
            return f"{path} would be taken for {kind} of the case {case}"
    return None
