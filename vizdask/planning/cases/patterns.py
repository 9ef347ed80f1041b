"""The cases that a pattern under `cases` stands for."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path, PurePath

from vizdask.config.campaign.cases import Case
from vizdask.config.campaign.load import CampaignFile
from vizdask.config.paths import with_home
from vizdask.config.units import listed
from vizdask.config.validation import file_name_for
from vizdask.sources import is_case
from vizdask.store.manifest import Manifest
from vizdask.store.paths import OutputFolder


def with_matches(source: CampaignFile, output: OutputFolder) -> CampaignFile:
    """With each pattern replaced by its cases."""
    given, notes = source.campaign.cases or {}, list[str]()
    if not any(map(_is_pattern, given.items())):
        return source
    cases, gone = dict[str, Case](), _gone_cases(source, output)
    for name, entry in given.items():
        found = [(name, entry.case)]
        if _is_pattern((name, entry)):
            found = list(_cases_of(source, entry.case, gone, output, notes))
        for own, path in found:
            if own in cases:
                raise source.place("cases").error(
                    f"{cases[own].case} and {path} would both be named '{own}'. Narrow the "
                    "pattern, or write {NAME: FOLDER, …}."
                )
            cases[own] = entry.model_copy(update={"case": path})
    campaign = source.campaign.model_copy(update={"cases": cases})
    return replace(source, campaign=campaign, notes=tuple(notes))


def _is_pattern(item: tuple[str, Case]) -> bool:
    return item[0] == item[1].case and glob.has_magic(item[0])


def _cases_of(
    source: CampaignFile, text: str, gone: Sequence[Path], output: OutputFolder, notes: list[str]
) -> Iterator[tuple[str, str]]:
    """Their names and paths."""
    whole = source.folder / with_home(text)
    root = next(path for path in (whole, *whole.parents) if _is_literal(path, source.folder))
    parts, root = whole.relative_to(root).parts, root.resolve()
    if not parts:
        yield file_name_for(whole.name), text
        return
    matches = [root / name for name in glob.glob(str(PurePath(*parts)), root_dir=root)]  # noqa: PTH207
    matches = [path for path in matches if path != output.root]
    results = _results_among(source, text, matches, notes)
    # A series of files stays one case: in each folder, or where only digits are spelt out.
    may_be_series = len(parts) > 1 or not re.search(r"[*?]", parts[0])
    if may_be_series and glob.has_magic(parts[-1]):
        results = [path if path.is_dir() else path.with_name(parts[-1]) for path in results]
    results += [path for path in gone if _fits(path, root, parts) and path not in results]
    if not results and not re.search(r"[*?]", text):  # it may be a name that is yet to be written
        results = [whole]
    if not results:
        cause = f"nothing matches '{text}' in {root}."
        if matches:
            cause = f"'{text}' matches no result, only {listed([p.name for p in matches])}."
        raise source.place("cases").error(f"{cause} Check the pattern.")
    for path in sorted(set(results), key=_natural_order):
        pairs = zip(path.parts[-len(parts) :], parts, strict=True)
        varying = [own for own, part in pairs if own != part] or [path.name]
        yield file_name_for("-".join(varying)), str(_alone(path))


def _is_literal(path: Path, folder: Path) -> bool:
    own = path.relative_to(folder) if path.is_relative_to(folder) else path
    return os.path.lexists(path) or not glob.has_magic(str(own))


def _fits(path: Path, root: Path, parts: Sequence[str]) -> bool:
    own = path.relative_to(root).parts if path.is_relative_to(root) else ()
    is_alike = (
        name == part or fnmatchcase(name, part) for name, part in zip(own, parts, strict=True)
    )
    return len(own) == len(parts) and all(is_alike)


def _results_among(
    source: CampaignFile, text: str, matches: Sequence[Path], notes: list[str]
) -> list[Path]:
    """Folders come before files. A command may well read a folder that we cannot."""
    views = source.campaign.views.values()
    is_read = not views or any(view.needs_steps for view in views)
    folders = [path for path in matches if path.is_dir() and (not is_read or is_case(path))]
    results = folders or [path for path in matches if not path.is_dir() and is_case(path)]
    if others := sorted(set(matches) - set(results), key=_natural_order):
        kind = "folders with a result" if folders else "results"
        names = listed([os.path.relpath(path, source.folder) for path in others])
        notes.append(f"'{text}' stands only for {kind}, so it leaves out {names}.")
    return results


def _gone_cases(source: CampaignFile, output: OutputFolder) -> list[Path]:
    """Those that only the store still has, where the campaign would now look for them."""
    manifest, found = Manifest(output.extracts), list[Path]()
    for record in manifest.cases.values():
        places = record.facts.get("places", ())
        if any(batch.written() for batch in manifest.values_of(record.id)):
            found += [source.resolve(place[2]) for place in places]
    return [path for path in found if not (path.exists() or any(path.parent.glob(path.name)))]


def _alone(path: Path) -> Path:
    """The first file of a padded series would stand for all of it, unless it is a pattern."""
    if not path.is_file():
        return path
    from vizdask.sources.vtk.finding import starts_series  # the formats are slow to import

    return path.with_name(f"[{path.name[0]}]{path.name[1:]}") if starts_series(path) else path


def file_of(path: Path) -> Path:
    """As a program needs it: without the pattern that `_alone` has made of it."""
    file = path.with_name(re.sub(r"^\[(.)]", r"\1", path.name)) if path.name else path
    return file if file.is_file() and not path.exists() else path


def _natural_order(path: Path) -> tuple[list[str | float], Path]:
    pieces = re.split(r"(\d+(?:\.\d+)?)", str(path))
    return [float(piece) if number % 2 else piece for number, piece in enumerate(pieces)], path
