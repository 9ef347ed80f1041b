"""Finding and reading a campaign."""

from dataclasses import dataclass
from pathlib import Path

from vizdask.config.campaign.cameras import look_up_cameras
from vizdask.config.campaign.schema import Campaign
from vizdask.config.validation import validate
from vizdask.config.yamlfile import Document, read_yaml
from vizdask.errors import Place, suggest

DEFAULT_NAME = "vizdask.yaml"


@dataclass(frozen=True)
class CampaignFile:
    campaign: Campaign
    document: Document
    is_bare: bool = False  # a result that was named in place of a campaign
    is_preview: bool = False  # cut down to one frame of each render

    @property
    def folder(self) -> Path:
        return Path.cwd() if self.is_bare else self.document.path.absolute().parent.resolve()

    def resolve(self, path: str) -> Path:
        return (self.folder / Path(path).expanduser()).resolve()

    def place(self, *keys: str | int) -> Place:
        return self.document.place(*keys)


def load_campaign(path: Path) -> CampaignFile:
    if path.is_dir():
        path = path / DEFAULT_NAME
    if not path.exists():
        beside = [file.name for file in path.parent.glob("*.y*ml")]
        fix = suggest(path.name, beside) if beside else "Name a campaign or a result."
        raise Place(path).error(f"there is no such campaign. {fix}")
    document = read_yaml(path)
    look_up_cameras(document)
    return CampaignFile(validate(document, Campaign), document)


def check_names(source: CampaignFile) -> None:
    campaign = source.campaign
    key, folders = ("cases", campaign.cases) if campaign.cases else ("views", campaign.views)
    for name in folders:
        if name in ("run.json", "index.html", "preview.png", "set-aside"):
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
