"""What the campaign and profile schemas share: value types, and errors with their lines."""

import re
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails, PydanticCustomError

from vizdask.config.units import parse_duration, parse_memory
from vizdask.config.yamlfile import Document
from vizdask.errors import InputError, suggest

_MOST_ERRORS_SHOWN = 10


class Section(BaseModel):
    """A mapping with fixed keys. An empty one may be left blank."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        if isinstance(data, dict):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in data:
                if key not in known:
                    raise wrong_key(key, f"unknown key '{key}'. {suggest(key, known)}")
        return {} if data is None else data


def wrong_key(key: str, message: str) -> PydanticCustomError:
    """An error that a section raises about one of its keys, so that it gets that key's line."""
    return PydanticCustomError("wrong_key", "{message}", {"key": key, "message": message})


def keyword(choices: Any) -> BeforeValidator:
    """Accepts the values of a `Literal` in any letter case."""

    def choose(text: Any) -> Any:
        text = "" if text is None else text
        if str(text).lower() not in get_args(choices):
            raise ValueError(f"'{text}' is not known. {suggest(str(text), get_args(choices))}")
        return str(text).lower()

    return BeforeValidator(choose)


def _memory_or_auto(text: Any) -> int | None:
    return None if str(text).lower() == "auto" else parse_memory(str(text))


def file_name_for(text: str) -> str:
    """The nearest name that is safe in a path and in a URL's last part."""
    name = re.sub(r"[^\w .+,=@()\[\]-]+", "_", text)
    name = re.sub(r"^\W+", "", name)[:100].encode()[:200].decode(errors="ignore")
    return name.rstrip() or "_"


def check_file_name(text: Any) -> Any:
    if file_name_for(str(text)) != text:
        raise ValueError(
            f"'{text}' cannot name a file. Start with a letter or digit, use at most 100 letters, "
            "digits, spaces and . _ - + , = @ ( ) [ ], and put other text in 'label'."
        )
    return text


OneOrMany = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Memory = Annotated[int, BeforeValidator(lambda text: parse_memory(str(text)))]
MemoryOrAuto = Annotated[int | None, BeforeValidator(_memory_or_auto)]
Duration = Annotated[float, BeforeValidator(lambda text: parse_duration(str(text)))]
FileName = Annotated[str, BeforeValidator(check_file_name)]
StageName = Literal["base", "heavy"]
Stage = Annotated[StageName, keyword(StageName)]
STAGES: tuple[StageName, ...] = get_args(StageName)

Model = TypeVar("Model", bound=Section)


def validate(document: Document, model: type[Model]) -> Model:
    try:
        return model.model_validate(document.data)
    except ValidationError as error:
        lines: dict[str, None] = {}
        for details in error.errors(include_url=False):
            lines[_describe(document, details)] = None
            if len(lines) == _MOST_ERRORS_SHOWN:
                break
        raise InputError("\n".join(lines)) from None


def _describe(document: Document, details: ErrorDetails) -> str:
    keys = tuple(key for key in details["loc"] if key != "[key]")
    at, message, given = keys, details["msg"], details["input"]
    match details["type"]:
        case "wrong_key":
            at = (*keys, details["ctx"]["key"])
        case "value_error":
            message = message.removeprefix("Value error, ")
        case "missing":
            keys, last = keys[:-1], keys[-1]
            message = (
                f"'{last}' is missing. Add it." if isinstance(last, str) else "too few values."
            )
        case "model_type" | "dict_type":
            message = f"expected 'key: value' pairs, found {_shown(given)}."
        case "tuple_type" | "list_type":
            message = f"expected a list such as [a, b], found {_shown(given)}."
        case "too_long":
            message = (
                f"expected {details['ctx']['max_length']} values, found {len(given)}. "
                "Decimals are written with a point."
            )
        case "too_short":
            message = "it is empty. Give at least one."
        case _:
            expected = message.partition(", unable to")[0].replace("Input should be", "expected")
            message = f"{expected}, found {_shown(given)}."
    return f"{document.heading(keys, at)}: {message}"


def _shown(value: Any) -> str:
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "a mapping"
    return "nothing" if value is None else f"'{str(value)[:60]}'"
