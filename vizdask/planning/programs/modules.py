"""The files that make up a user's program: its scripts, and the modules beside them."""

import os
import re
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

SCRIPT_SUFFIXES = (".py", ".sh", ".bash", ".pl", ".pm", ".R", ".jl", ".m", ".tcl", ".pvsm")
_MODULE_SUFFIXES = {".pl": (".pm",), ".pm": (".pm",), ".m": (".m",)}
_MOST_BYTES_READ = 2**20


def is_script(path: Path) -> bool:
    is_file = os.path.isfile(path)  # noqa: PTH113 - unlike Path's, it takes any text
    return is_file and (path.suffix in SCRIPT_SUFFIXES or os.access(path, os.X_OK))


def modules_of(scripts: Iterable[Path], folder: Path, text: str = "") -> list[Path]:
    """The scripts and packages that they mention by name, directly or not, in any language.

    They are looked for beside the script that mentions them and in `folder`, where the program
    starts. `text` is its command line.
    """
    given = {script for script in scripts if _text_of(script)}
    found, waiting = set(given), [(_text_of(s), s.resolve().parent, s.suffix) for s in given]
    waiting.append((text, folder, ""))
    while waiting:
        text, beside, suffix = waiting.pop()
        for module in set(_mentioned(text, {beside, folder}, suffix)) - found:
            found.add(module)
            waiting.append((_text_of(module), module.parent, module.suffix))
    return sorted(found - given)


def _mentioned(text: str, folders: Iterable[Path], suffix: str) -> Iterator[Path]:
    """By its path; or by its bare name, as Python, Perl and MATLAB name modules of their own."""
    words = set(re.findall(r"\w+", text))
    paths = {path for path in re.findall(r"[\w./-]+", text) if path.endswith(SCRIPT_SUFFIXES)}
    kinds = _MODULE_SUFFIXES.get(suffix, (".py",))  # a shell line may hold `python -m`
    for folder in folders:
        # In `$HERE/lib.sh`, only the name is known.
        for path in (folder / name for whole in paths for name in (whole, Path(whole).name)):
            if is_script(path):
                yield Path(os.path.normpath(path))
        for entry in _entries(folder):
            if entry.suffix in kinds and entry.stem in words:
                yield entry
            elif entry.name in words and entry.name.isidentifier():
                yield from _package(entry, kinds)


def _package(folder: Path, kinds: Container[str]) -> Iterator[Path]:
    """A folder without a module, such as a case or an output folder, is not searched further."""
    entries = _entries(folder)
    if modules := [entry for entry in entries if entry.suffix in kinds]:
        yield from modules
        for entry in entries:
            if entry.name.isidentifier() and not entry.is_symlink():
                yield from _package(entry, kinds)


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
