"""The files that make up a user's program: its scripts, and the modules beside them."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

SCRIPT_SUFFIXES = (".py", ".sh", ".bash", ".pl", ".pm", ".R", ".jl", ".m", ".tcl", ".pvsm")
_MOST_BYTES_READ = 2**20


def is_script(path: Path) -> bool:
    is_file = os.path.isfile(path)  # noqa: PTH113 - unlike Path's, it takes any text
    return is_file and (path.suffix in SCRIPT_SUFFIXES or os.access(path, os.X_OK))


def modules_of(scripts: Iterable[Path], folder: Path, text: str = "") -> list[Path]:
    """The scripts and packages that they mention by name, directly or not, in any language.

    They are looked for beside the script that mentions them and in `folder`, where the program
    starts. `text` is its command line.
    """
    given = [script for script in scripts if _text_of(script)]
    found, waiting = (
        set(given),
        [(text, folder), *((_text_of(s), s.resolve().parent) for s in given)],
    )
    while waiting:
        text, beside = waiting.pop()
        for module in set(_mentioned(text, {beside, folder})) - found:
            found.add(module)
            waiting.append((_text_of(module), module.parent))
    return sorted(found - set(given))


def _mentioned(text: str, folders: Iterable[Path]) -> Iterator[Path]:
    words = {*re.findall(r"\w+", text), *re.findall(r"[\w.-]+", text)}
    for entry in (entry for folder in folders for entry in _entries(folder)):
        if entry.suffix in SCRIPT_SUFFIXES and {entry.stem, entry.name} & words:
            yield entry
        elif entry.name in words and entry.name.isidentifier():
            yield from _package(entry)


def _package(folder: Path) -> Iterator[Path]:
    """A folder without a script, such as a case or an output folder, is not searched further."""
    entries = _entries(folder)
    if scripts := [entry for entry in entries if entry.suffix in SCRIPT_SUFFIXES]:
        yield from scripts
        for entry in entries:
            if entry.name.isidentifier() and not entry.is_symlink():
                yield from _package(entry)


def _entries(folder: Path) -> list[Path]:
    try:
        return list(folder.iterdir())
    except OSError:
        return []


def _text_of(script: Path) -> str:
    """Nothing for a compiled program, or for a ParaView state."""
    with suppress(OSError), script.open("rb") as file:
        content = file.read(_MOST_BYTES_READ)
        if script.suffix != ".pvsm" and (script.suffix in SCRIPT_SUFFIXES or content[:2] == b"#!"):
            return os.fsdecode(content)
    return ""
