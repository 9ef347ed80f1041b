"""What must happen to earlier runs' files before this one writes. `ownership` has the rule."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from vizdask.config.units import listed
from vizdask.errors import InputError
from vizdask.planning.cases.source_index import SourceIndex
from vizdask.planning.reruns.origins import Origin, supplement, supplements
from vizdask.planning.reruns.outputs import Output, other_outputs
from vizdask.store.event_log import read_run
from vizdask.store.ownership import discard, set_aside
from vizdask.store.paths import OutputFolder
from vizdask.store.places import Location
from vizdask.store.receipts import Receipt
from vizdask.store.summaries import summaries_in_the_way
from vizdask.tasks.command import COMMAND_RECEIPT

_OTHER_CASE = "they show another case"
_DATA = {
    "gone": "steps that they show are gone from the case",
    "changed": "the files of steps that they show have other sizes or times",
    "unused": "they depend on a case or baseline that it no longer has",
}


@dataclass
class Clearance:
    folder: OutputFolder
    unique: list[tuple[Path, Receipt]] = field(default_factory=list)  # moved when replaced
    surplus: list[tuple[Path, Receipt]] = field(default_factory=list)
    moves: dict[Path, Path] = field(default_factory=dict)  # with the name that each keeps
    spent: list[Path] = field(default_factory=list)  # segments and receipts
    origins: dict[Path, Origin] = field(default_factory=dict)
    lost: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # names, by why

    def notes(self) -> list[str]:
        return [
            f"The earlier files of {listed(sorted(names))} cannot be made again from this "
            f"campaign: {why}. Those in the way go to {self.folder.set_aside.parent}."
            for why, names in self.lost.items()
        ]

    def carry_out(self) -> None:
        for file, receipt in self.unique:
            receipt.amend(file, unique=True)
        for file, name in self.moves.items():
            if os.path.lexists(file):
                set_aside(file, self.folder, name)
        for file, receipt in self.surplus:
            discard(file, receipt)
        for file in self.spent:
            file.unlink(missing_ok=True)
        emptied = {path for file in self.moves for path in file.parents}
        for path in sorted(emptied, reverse=True):
            if self.folder.root in path.parents:
                with suppress(OSError):
                    path.rmdir()
        # Last, so that a run that is killed before this point leads to the same decisions.
        for path, origin in self.origins.items():
            origin.write(path)
            for file in supplements(path):
                file.unlink()


def plan_clearance(
    folder: OutputFolder,
    campaign: Path,
    outputs: Sequence[Output],
    indexes: Sequence[SourceIndex],
    foreign: Sequence[Path],
) -> Clearance:
    planner = _Planner(folder, Location.of(campaign, folder.root), indexes)
    for output in outputs:
        planner.add_planned(output, Origin.of(output.basis, campaign, folder.root))
    cases = {_case_name(output): output.basis.case for output in outputs if output.basis.case}
    for output in other_outputs(folder, outputs):
        planner.add_other(output, cases.get(_case_name(output)))
    clearance = planner.clearance
    is_other = _OTHER_CASE in clearance.lost  # they go along, so that its gallery still works
    summaries = [folder.record, folder.report] if is_other else summaries_in_the_way(folder)
    clearance.moves.update((file, file) for file in [*summaries, *foreign])
    return clearance


def plan_supplements(folder: OutputFolder, campaign: Path, outputs: Sequence[Output]) -> Clearance:
    """For new steps of outputs whose way has been cleared: only their origins are added."""
    origins = {
        supplement(output.origin_file, output.first_chunk): Origin.of(
            output.basis, campaign, folder.root
        )
        for output in outputs
    }
    return Clearance(folder, origins=origins)


def _case_name(output: Output) -> str:
    return output.view.rpartition("/")[0]


class _Planner:
    def __init__(
        self,
        folder: OutputFolder,
        campaign: Location,
        indexes: Sequence[SourceIndex],
    ) -> None:
        self.clearance = Clearance(folder)
        self._folder, self._campaign = folder, campaign
        self._indexes = indexes

    def add_planned(self, output: Output, origin: Origin) -> None:
        earlier = Origin.read(output.origin_file)
        why = self._why_lost(output, earlier, origin)
        if earlier and not why:
            origin = origin.including(earlier)
        if origin != earlier:
            self.clearance.origins[output.origin_file] = origin
        if output.command:
            self._clear_for_command(output, why)
        else:
            self._clear_for_frames(output, why)

    def add_other(self, output: Output, case: Path | None) -> None:
        """It stays, unless it would pass for a picture of what is now drawn beside it."""
        earlier = Origin.read(output.origin_file)
        if self._shows_another_case(earlier, case):
            self._move(output, _OTHER_CASE, list(output.recorded), output.segments())
        elif (
            earlier
            and earlier.campaign.is_same(self._campaign)
            and earlier.data_is(self._indexes, self._folder.root) == "changed"
        ):
            self._move(output, _DATA["changed"], list(output.recorded), output.segments())

    def _why_lost(self, output: Output, earlier: Origin | None, origin: Origin) -> str | None:
        """Why this campaign could not make the output's earlier files again."""
        if earlier == origin:
            return None
        if self._shows_another_case(earlier, output.basis.case):
            return _OTHER_CASE
        if earlier is None:
            return "there is no record of what they were made from"
        if not earlier.campaign.is_same(self._campaign):
            return f"they are from {earlier.campaign.absolute}"
        if earlier.program != origin.program:
            return "their state or script has changed"
        return _DATA.get(earlier.data_is(self._indexes, self._folder.root, origin))

    def _shows_another_case(self, earlier: Origin | None, case: Path | None) -> bool:
        if case is None:
            return False
        known = [earlier.case] if earlier and earlier.case else [] if earlier else self._last_cases
        return bool(known) and not any(map(Location.of(case, self._folder.root).is_same, known))

    @cached_property
    def _last_cases(self) -> list[Location]:
        """Version 0.1 stored no origins, but its log names the cases."""
        with suppress(InputError):
            plan = next(read_run(self._folder.events))["plan"]
            lines = (line[5:] for line in plan["cases"] if line.startswith("Case "))
            paths = (Path(line.rpartition(": ")[0]) for line in lines)
            return [Location.of(path, Path(plan["output"])) for path in paths]
        return []

    def _clear_for_command(self, output: Output, why: str | None) -> None:
        """Its own earlier files stay until it has succeeded."""
        assert output.command
        if not output.reasons:
            return
        own, is_other = output.command.receipt, why == _OTHER_CASE
        files = [f for f, receipt in output.recorded.items() if is_other or receipt.path != own]
        why = _OTHER_CASE if is_other else "the view is now a command"
        self._move(output, why, files, output.segments())
        self.clearance.spent += set(output.private.glob("*.jsonl")) - {own}

    def _clear_for_frames(self, output: Output, why: str | None) -> None:
        formats, to_write = output.formats, output.to_write
        planned = {*output.figures, *(file for files in output.chunks for file in files.files())}
        planned.update(
            [output.movie] * ("mp4" in formats), [output.collection] * ("vtp" in formats)
        )
        doubtful = [f for f in output.present() if f in to_write or f not in planned]
        segments = [f for f in output.segments() if f in to_write or f not in planned]
        if (receipt := Receipt(output.private / COMMAND_RECEIPT, self._folder)).path.exists():
            commanded = [file for file in receipt.files() if file.parent != output.private]
            self._move(output, why or "the view was a command", commanded, [])
            self.clearance.spent.append(receipt.path)
        if not (why or set(doubtful) - planned or set(segments) - planned):
            return
        ours = {file: output.recorded[file] for file in doubtful if file in output.recorded}
        if why == _OTHER_CASE:
            self._move(output, why, list(ours), segments)
            return
        # Frames of a format that is no longer wanted stay as long as they are up to date.
        figures = output.figures_receipt().files()
        surplus = [
            file
            for file in ours.keys() - planned
            if file.suffix[1:] in formats or file in figures or not formats
        ]
        self.clearance.surplus += [(file, ours[file]) for file in surplus]
        if "mp4" in formats or not formats:
            self.clearance.spent += [f for f in segments if f not in planned]
        if why:
            self.clearance.unique += ours.items()
            if self._keep_segments(output, segments) or to_write.intersection(ours) or surplus:
                self.clearance.lost[why].add(output.name)

    def _move(self, output: Output, why: str, files: list[Path], segments: list[Path]) -> None:
        files = [file for file in files if os.path.lexists(file)]
        self.clearance.moves.update((file, file) for file in files)
        self.clearance.spent += segments
        if self._keep_segments(output, segments) or files:
            self.clearance.lost[why].add(output.name)

    def _keep_segments(self, output: Output, segments: list[Path]) -> bool:
        """Until they have been joined, they are the only copy of their frames."""
        if not segments or output.movie_has_the_segments():
            return False
        for segment in segments:
            self.clearance.moves[segment] = output.movie.with_suffix(f".part{segment.name}")
        return True
