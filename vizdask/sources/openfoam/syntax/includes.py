"""Where an `#include` points."""

import os
import re
from pathlib import Path

from vizdask.sources.openfoam.syntax.parser import existing
from vizdask.sources.openfoam.syntax.scopes import Dictionary, Unknown

OPTIONAL = ("#sinclude", "#includeIfPresent", "#sincludeEtc")
DIRECTIVES = ("#include", "#includeEtc", *OPTIONAL)

_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::-([^}]*))?\})")


def locate(
    directive: str, name: str, scope: Dictionary, folder: Path, case: Path
) -> Path | Unknown | None:
    """None for an optional file that is not there."""
    own = {"FOAM_CASE": str(case.absolute()), "FOAM_CASENAME": case.absolute().name}
    unset = []

    def expand(match: re.Match[str]) -> str:
        variable = match[1] or match[2]
        defined = scope.resolve(f"${variable}")
        if isinstance(defined, list) and len(defined) == 1 and isinstance(defined[0], str):
            return defined[0].strip('"')
        value = own.get(variable) or os.environ.get(variable) or match[3]
        if value is None:
            unset.append(variable)
        return value or ""

    text = _VARIABLE.sub(expand, name.strip('"')[:4096])
    if unset:
        return Unknown(f"{directive} {name[:200]} needs ${unset[0]}, which is not set")
    if tag := re.match(r"<(case|constant|system)>", text):
        text = str(case.absolute() / tag[1].replace("case", "")) + text[tag.end() :]
    if text.startswith("~/"):
        text = str(Path.home()) + text[1:]
    if directive.endswith("Etc"):
        installed = os.environ.get("WM_PROJECT_DIR")
        folder = Path(installed, "etc") if installed else Path(os.devnull)
    path = folder / text
    if path.name and os.path.isfile(existing(path)):  # noqa: PTH113 - it bears any name
        return existing(path)
    return None if directive in OPTIONAL else Unknown(f"{directive} {name[:200]} is not found")
