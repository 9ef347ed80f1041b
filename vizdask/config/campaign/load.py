"""Finding and reading a campaign."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from vizdask.config.campaign.cameras import look_up_cameras
from vizdask.config.campaign.environment import expand_paths
from vizdask.config.campaign.schema import Campaign
from vizdask.config.paths import with_home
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

    @property
    def folder(self) -> Path:
        return Path.cwd() if self.is_bare else self.document.path.absolute().parent.resolve()

    @property
    def name(self) -> str:
        path = self.document.path.resolve()
        own = path.name if self.is_bare else path.stem
        return self.campaign.name or (self.folder.name if own == "vizdask" else own)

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
    document = read_yaml(path)
    for key in ignored if isinstance(document.data, dict) else ():
        document.data.pop(key, None)
        document.lines[key,] = 0  # what takes its place is on no line
    expand_paths(document)
    look_up_cameras(document)
    return CampaignFile(validate(document, Campaign), document)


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
