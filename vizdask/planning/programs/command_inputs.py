"""The files whose change makes a command run again."""

import glob
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from vizdask._util.files import digest_of, fingerprint, stamps_under
from vizdask.config.campaign.load import CampaignFile
from vizdask.config.campaign.placeholders import fill_in, uses
from vizdask.config.campaign.schema import Times
from vizdask.errors import InputError
from vizdask.planning.cases.source_index import SourceIndex
from vizdask.planning.programs.modules import is_script, modules_of
from vizdask.sources import open_case
from vizdask.sources.openfoam.case import FoamCase
from vizdask.store.manifest import Manifest
from vizdask.store.paths import OutputFolder

_SOLVER_LOG = re.compile(r"log(\.(?!.*vizdask).*)?")


class CommandInputs:
    """Of one view and one case. `words` are a command's arguments, filled in for one variable."""

    def __init__(
        self, source: CampaignFile, view: str, paths: Mapping[str, Path], output: OutputFolder
    ) -> None:
        """`paths` has the case and the baseline, if there are any."""
        self.warnings: list[str] = []
        self._source, self._paths, self._output = source, paths, output
        self._folder, self._place = source.folder, source.place("views", view, "inputs")
        self._arguments = source.campaign.views[view].command or ()
        self._patterns = source.campaign.views[view].inputs
        self._matches: dict[str, str] = {}

    @cached_property
    def cases(self) -> dict[str, SourceIndex]:
        return dict(_readable_cases(self._paths))

    def scripts(self, words: Sequence[str]) -> list[Path]:
        return [path for word in words if is_script(path := self._folder / word)]

    def modules(self, words: Sequence[str]) -> list[Path]:
        if self._patterns is not None:
            return []
        scripts, pairs = self.scripts(words), zip(self._arguments, words, strict=True)
        # The folders in a script's path are no packages.
        line = " ".join(argument for argument, word in pairs if self._folder / word not in scripts)
        return [file for file in modules_of(scripts, self._folder, line) if not self._is_own(file)]

    def data(self, placeholders: Mapping[str, str]) -> list[object]:
        """Values that change when the data does."""
        if self._patterns is not None:
            escaped = {key: glob.escape(value) for key, value in placeholders.items()}
            return [self._matching(fill_in(pattern, escaped)) for pattern in self._patterns]
        fields = [_state(case, {placeholders["variable"]}) for case in self.cases.values()]
        return [fields, *self._given_cases]

    def named(self, words: Sequence[str]) -> dict[str, str | None]:
        """The other files among its arguments, and the words that may come to name one."""
        root, named = self._output.root, {}
        watched = {*self._paths.values(), *self.scripts(words), root, *root.parents}
        for word in () if self._patterns is not None else words[1:]:
            path = self._path(name := word.rpartition("=")[2])
            is_elsewhere = os.path.isdir(path) and self._folder not in path.parents  # noqa: PTH112
            if not (path in watched or is_elsewhere or self._is_own(path)):
                named[name] = digest_of(self._folder / name)
        return named

    def _matching(self, pattern: str) -> str:
        if pattern not in self._matches:
            whole = os.path.expanduser(pattern)  # noqa: PTH111 - an unknown user stays as text
            names = sorted(glob.glob(whole, root_dir=self._folder, recursive=True))  # noqa: PTH207
            paths = {name: path for name in names if not self._is_own(path := self._path(name))}
            if not paths:
                self.warnings.append(
                    f"{self._place}: no file matches '{pattern}' yet, from {self._folder}."
                )
            stamps = [
                (name, list(stamps_under(path, self._own, [self._output.root])))
                for name, path in paths.items()
            ]
            self._matches[pattern] = fingerprint(stamps)
        return self._matches[pattern]

    @cached_property
    def _given_cases(self) -> list[str]:
        """All that they hold, since the program may read any of it."""
        return [
            self._whole_case(path, self.cases.get(key))
            for key, path in self._paths.items()
            if uses(key, self._arguments) or path in map(self._path, self._arguments)
        ]

    def _whole_case(self, path: Path, index: SourceIndex | None) -> str:
        # Batch systems and we write logs beside the campaign and the case, at every run.
        ignored = {*self._own, self._source.document.path.resolve()}
        if path in self._folder.parents:
            ignored |= _loose_files(self._folder)
        if index and isinstance(case := index.source, FoamCase):
            path = case.path
            ignored |= _loose_files(path) | case.unwatched_folders()
            ignored -= {log for log in path.glob("log*") if _SOLVER_LOG.fullmatch(log.name)}
        elif index:
            return fingerprint(_state(index, index.names(index.steps)))
        shared = self._output.root, path / "postProcessing"
        return fingerprint(list(stamps_under(path, ignored, shared)))

    @cached_property
    def _own(self) -> set[Path]:
        """What a run writes, which may lie among the inputs."""
        output, campaign = self._output, self._source.campaign
        views = {output.root / name for name in campaign.cases or campaign.views}
        return {output.record, output.report, output.sheet, output.set_aside.parent, *views}

    def _is_own(self, path: Path) -> bool:
        return bool(self._own & {path, *path.parents})

    def _path(self, word: str) -> Path:
        return Path(os.path.normpath(self._folder / word))


def _loose_files(folder: Path) -> set[Path]:
    return {entry for entry in folder.iterdir() if not entry.is_dir()}


def _readable_cases(paths: Mapping[str, Path]) -> Iterator[tuple[str, SourceIndex]]:
    """A command may well read what we cannot."""
    for key, path in paths.items():
        with suppress(InputError):
            nothing_stored = Manifest.empty()
            index = SourceIndex(open_case(path), nothing_stored, nothing_stored.note(key))
            index.choose(Times.model_validate({}))
            if index.names(index.steps) and index.cell_counts:
                yield key, index


def _state(index: SourceIndex, fields: set[str]) -> object:
    def of_step(step: str) -> list[object]:
        versions = {f: index.field_version(f, step) for f in index.fields(step) & fields}
        return [step, index.mesh_version(step), versions]

    return str(index.path), [of_step(step.name) for step in index.steps]
