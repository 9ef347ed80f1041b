"""The `paraview` section of a view."""

from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from vizdask.config.validation import OneOrMany, Section, wrong_key


class ParaView(Section):
    state: str | None = None
    script: str | None = None
    readers: Annotated[tuple[str, ...], OneOrMany] = ()
    arguments: tuple[str, ...] = ()
    allow_blank: bool = False
    ignore: Annotated[tuple[Annotated[str, Field(min_length=1)], ...], OneOrMany] = ()

    @field_validator("arguments", mode="before")
    @classmethod
    def _is_not_a_shell_line(cls, value: Any) -> Any:
        if isinstance(value, str):
            raise ValueError("this is a list of arguments. Write [first, second, third].")
        return value

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if (self.state is None) == (self.script is None):
            raise ValueError("give either 'state' or 'script'.")
        if self.arguments and self.state is not None:
            raise wrong_key("arguments", "'arguments' go with 'script'. Remove them.")
        if self.readers and self.script is not None:
            raise wrong_key("readers", "'readers' go with 'state'. Remove them.")
        return self
