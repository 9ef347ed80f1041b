"""The `paraview` section of a profile: how ParaView starts on the partition's nodes."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from vizdask.config.validation import OneOrMany, Section, keyword

Display = Literal["auto", "xvfb", "inherit", "none"]


class ParaViewStart(Section):
    pvbatch: str = Field("pvbatch", min_length=1)
    arguments: tuple[str, ...] = ()
    setup: Annotated[tuple[str, ...], OneOrMany] = ()
    container: tuple[str, ...] = ()
    display: Annotated[Display, keyword(Display)] = "auto"

    @field_validator("pvbatch")
    @classmethod
    def _is_the_same_from_any_folder(cls, text: str) -> str:
        if "/" in text and not text.startswith(("/", "~")):
            raise ValueError(f"'{text}' is relative. Give an absolute path, or a bare name.")
        return text

    @field_validator("arguments", "container", mode="before")
    @classmethod
    def _is_not_a_shell_line(cls, value: Any) -> Any:
        if isinstance(value, str):
            raise ValueError("this is a list of arguments. Write [first, second, third].")
        return value


DEFAULT_START = ParaViewStart.model_construct()
