"""Finding and reading a campaign."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from vizdask.config.campaign.cameras import look_up_cameras
from vizdask.config.campaign.cases import Case
from vizdask.config.campaign.environment import expand_paths
from vizdask.config.campaign.schema import Campaign
from vizdask.config.paths import expand_variables, with_home
from vizdask.config.validation import validate
from vizdask.config.yamlfile import Document, read_yaml
from vizdask.errors import Place, suggest

DEFAULT_NAME = "vizdask.yaml"
OUR_NAMES = ("run.json", "index.html", "preview.png", "set-aside")  # in an output folder
_MOST_OF_NAME_IN_JOBS = 32


@dataclass(frozen=True)
class CampaignFile:
    campaign: Campaign
    document: Document
    is_bare: bool = False  # a result that was named in place of a campaign
    is_preview: bool = False  # cut down to one frame of each render
    replaced: tuple[Case, ...] = ()  # by `--case` or `--baseline`; their constants still hold
    is_case_given: bool = False  # by `--case`
    notes: tuple[str, ...] = ()

    @property
    def folder(self) -> Path:
        return Path.cwd() if self.is_bare else self.document.path.absolute().parent.resolve()

    @property
    def name(self) -> str:
        path = self.document.path.resolve()
        own = path.name if self.is_bare else path.stem
        is_nameless = own == "vizdask" or not self.document.is_file
        return self.campaign.name or (self.folder.name if is_nameless else own)

    @property
    def identity(self) -> Path:
        """By which its outputs are told from another campaign's.

        A script may run from any folder, and sbatch runs a copy of it, so its path would not do.
        """
        if self.document.is_file:
            return self.document.path.resolve()
        name = self.campaign.name
        return Path(f"the campaign '{name}' in Python" if name else "a campaign in Python")

    def run_name(self, unique: str) -> str:
        """That of a run's jobs, in the letters that every batch system takes."""
        words = re.findall(r"[A-Za-z0-9_]+", self.name[:_MOST_OF_NAME_IN_JOBS])
        return "-".join(["vizdask", *words, unique])

    def resolve(self, path: str) -> Path:
        return (self.folder / with_home(path)).resolve()

    def place(self, *keys: str | int) -> Place:
        return self.document.place(*keys)


def load_campaign(path: Path, ignored: Iterable[str] = ()) -> CampaignFile:
    """The `ignored` keys may name variables that are not set."""
    if path.is_dir():
        path = path / DEFAULT_NAME
    if not path.exists():
        beside = [file.name for file in path.parent.glob("*.y*ml")]
        fix = suggest(path.name, beside) if beside else "Name a campaign or a result."
        raise Place(path).error(f"there is no such campaign. {fix}")
    return campaign_in(read_yaml(path), ignored)


def campaign_in(document: Document, ignored: Iterable[str] = ()) -> CampaignFile:
    """It changes the document."""
    replaced = list[Case]()
    for key in ignored if isinstance(document.data, dict) else ():
        replaced += _with_constants(document, key, document.data.pop(key, None))
        document.lines[key,] = 0  # what takes its place is on no line
    expand_paths(document)
    look_up_cameras(document)
    return CampaignFile(validate(document, Campaign), document, replaced=tuple(replaced))


def _with_constants(document: Document, key: str, value: Any) -> Iterator[Case]:
    """The cases under an ignored key that have constants of their own."""
    is_named = key == "cases" and isinstance(value, dict)
    entries = value.values() if is_named else value if isinstance(value, list) else [value]
    if not any(isinstance(entry, dict) and entry.get("constants") for entry in entries):
        return
    alone = validate(replace(document, data={key: value}), Campaign)
    for entry in filter(None, [*(alone.cases or {}).values(), alone.given_baseline]):
        with suppress(ValueError):  # a variable that is not set
            path = expand_variables(entry.case, document.path.absolute().parent)
            yield entry.model_copy(update={"case": path})


def check_names(source: CampaignFile) -> None:
    campaign = source.campaign
    key, folders = ("cases", campaign.cases) if campaign.cases else ("views", campaign.views)
    for name in folders:
        if name in OUR_NAMES:
            raise source.place(key, name).error(f"'{name}' is a name of ours. Choose another name.")
    for name, view in campaign.views.items():
        for index, variable in enumerate(view.variables or ()):
            if variable not in campaign.variables:
                raise source.place("views", name, "variables", index).error(
                    f"view '{name}' lists '{variable}', which is not under 'variables'. "
                    + suggest(variable, campaign.variables)
                )
    for name in campaign.variables:
        if name.endswith((".mp4", ".pvd")) and name[:-4] in campaign.variables:
            raise source.place("variables", name).error(
                f"'{name}' is also the name of another variable's movie. Rename it."
            )
