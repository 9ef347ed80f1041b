"""Cluster profiles: what they may say, and where they are found."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from vizdask.config.profiles.choice import BATCH_SYSTEMS, LOCAL
from vizdask.config.profiles.container import Container
from vizdask.config.profiles.grid_engine import GridEngineNames
from vizdask.config.profiles.paraview import DEFAULT_START, ParaViewStart
from vizdask.config.units import parse_memory
from vizdask.config.validation import (
    Duration,
    Memory,
    MemoryOrAuto,
    OneOrMany,
    Section,
    Stage,
    keyword,
    validate,
    wrong_key,
)
from vizdask.config.yamlfile import Document, read_yaml
from vizdask.errors import Place

FORMAT_VERSION = 1

if TYPE_CHECKING:
    Scheduler = str
else:
    Scheduler = Literal[*BATCH_SYSTEMS, LOCAL]
MemoryRequest = Literal["mem", "mem-per-cpu", "none"]
Count = Annotated[int, Field(ge=1)]


def check_word(text: str) -> str:
    """Such text goes into job scripts as it is."""
    if not re.fullmatch(r"\w[\w.:@+-]*", text, re.ASCII):
        raise ValueError(f"'{text}' may hold only letters, digits and . _ - + : @")
    return text


def _directive(text: str) -> str:
    if not text.startswith("-") or "\n" in text or "\r" in text:
        raise ValueError("a directive is one line that starts with a dash, like --constraint=ib.")
    return text


def _folder(text: str) -> str:
    if not re.fullmatch(r"[/$][\w./{}$+@ -]*", text):
        raise ValueError("give an absolute path, which may hold variables: /local/$USER, say.")
    return text


Word = Annotated[str, AfterValidator(check_word)]


class NodeShape(Section):
    cpus: Count
    threads_per_core: Count = 1
    memory: Memory
    gpus: int = Field(0, ge=0)
    assumed: bool = False

    @model_validator(mode="after")
    def _has_whole_cores(self) -> Self:
        if self.cpus % self.threads_per_core:
            raise wrong_key("cpus", "cpus counts threads: give a multiple of threads_per_core.")
        return self


class StageShape(Section):
    memory: MemoryOrAuto = None
    cores: Count | None = None
    threads: Count | None = None


class Profile(Section):
    version: int = Field(FORMAT_VERSION, ge=1, le=FORMAT_VERSION)
    scheduler: Annotated[Scheduler, keyword(Scheduler)] = "slurm"
    partition: Word | None = None
    node: NodeShape | None = None
    stages: dict[Stage, StageShape] = Field(default_factory=dict)
    walltime: Duration = 4 * 3600
    reserve: str = "5%"
    max_nodes: Count = 4
    patience: Duration = 300
    account: Word | None = None
    qos: Word | None = None
    project: Word | None = None
    interface: Word | None = None
    setup: Annotated[tuple[str, ...], OneOrMany] = ()
    directives: Annotated[tuple[Annotated[str, AfterValidator(_directive)], ...], OneOrMany] = ()
    memory_request: Annotated[MemoryRequest, keyword(MemoryRequest)] = "mem"
    gpu_slots: Count | None = None
    readers: Count = 64
    scratch: Annotated[str, AfterValidator(_folder)] | None = None
    container: Container | None = None
    paraview: ParaViewStart = DEFAULT_START
    grid_engine: GridEngineNames = Field(default_factory=GridEngineNames.model_construct)

    @field_validator("reserve")
    @classmethod
    def _is_a_share_or_a_size(cls, text: str) -> str:
        if not re.fullmatch(r"0|\d\d?(\.\d+)?\s*%", text):
            try:
                parse_memory(text)
            except ValueError:
                raise ValueError(f"write '{text}' as a share or a size: 5% or 16GB.") from None
        return text

    @model_validator(mode="after")
    def _describes_its_nodes(self) -> Self:
        if self.node is None and self.scheduler not in ("local", "slurm"):
            raise ValueError("'node' is missing. Add node: {cpus: 96, memory: 768GB, gpus: 2}.")
        if self.container and self.scheduler == "local":
            raise wrong_key("container", "it is for batch jobs. Here, start vizdask in the image.")
        return self

    @property
    def has_private_logs(self) -> bool:
        """A shell or a program may print the profile's own lines, and they may hold keys."""
        return bool(
            self.setup or self.paraview.setup or (self.container and self.container.arguments)
        )

    def reserve_of(self, memory: int) -> int:
        if self.reserve == "0" or self.reserve.endswith("%"):
            return int(memory * float(self.reserve.rstrip("%")) / 100)
        return parse_memory(self.reserve)


@dataclass(frozen=True)
class ProfileFile:
    name: str
    profile: Profile
    document: Document

    def place(self, *keys: Any) -> Place:
        return self.document.place(*keys)


def find_profile(name: str, first_folder: Path | None = None) -> ProfileFile | None:
    if path := profile_paths(first_folder).get(name):
        document = read_yaml(path)
        try:
            check_word(name)
        except ValueError as error:
            raise document.place().error(f"the name {error}. Rename the file.") from None
    elif name == LOCAL:
        document = Document(Path("this machine"), {"scheduler": "local"})
    else:
        return None
    return ProfileFile(name, validate(document, Profile), document)


def unwritten_profile(name: str) -> ProfileFile:
    """Of a Slurm partition that has none: all is left to Slurm and to the defaults."""
    document = Document(Path(f"partition {name}"), {"partition": name})
    return ProfileFile(name, validate(document, Profile), document)


def profile_paths(first_folder: Path | None) -> dict[str, Path]:
    if first_folder is not None and not first_folder.is_dir():
        raise Place(first_folder).error("there is no such folder of profiles. Check --profiles.")
    paths: dict[str, Path] = {}
    for folder in [*([first_folder] if first_folder else []), *_usual_folders()]:
        for path in sorted([*folder.glob("*.yaml"), *folder.glob("*.yml")]):
            paths.setdefault(path.stem, path)
    return paths


def _usual_folders() -> list[Path]:
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    package = Path(__file__).parents[2]
    # A wheel holds the shipped profiles inside the package; a checkout has them beside it.
    inside = package / "_profiles"
    shipped = inside if inside.is_dir() else package.parent / "cluster_profiles"
    return [Path("cluster_profiles"), config / "vizdask" / "cluster_profiles", shipped]
