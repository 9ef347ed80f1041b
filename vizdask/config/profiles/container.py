"""The `container` section of a profile."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from vizdask.config.validation import OneOrMany, Section, keyword

Runtime = Literal["apptainer", "singularity", "docker"]


class Container(Section):
    image: str = Field(min_length=1)
    runtime: Annotated[Runtime, keyword(Runtime)] = "apptainer"
    binds: Annotated[tuple[str, ...], OneOrMany] = ()
    arguments: tuple[str, ...] = ()
    python: str = "python3"

    @model_validator(mode="before")
    @classmethod
    def _a_name_is_an_image(cls, value: Any) -> Any:
        return {"image": value} if isinstance(value, str) else value

    @field_validator("image")
    @classmethod
    def _is_the_same_from_any_folder(cls, image: str) -> str:
        if image.startswith(("-", "~")) or (image.endswith(".sif") and not image.startswith("/")):
            raise ValueError(f"the nodes cannot find '{image}'. Give an absolute path.")
        return image

    @field_validator("binds")
    @classmethod
    def _keep_their_paths(cls, binds: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(bind if ":" in bind else f"{bind}:{bind}" for bind in binds)
