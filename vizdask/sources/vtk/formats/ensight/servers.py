"""EnSight's server-of-servers file, which lists the cases that are the pieces of one result."""

import os
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from vizdask.errors import Place
from vizdask.sources.vtk.file_format import damaged, mapped
from vizdask.sources.vtk.formats.ensight.case_file import Lines, lines_of, numbered, read_case


def read_servers(path: Path) -> list[str]:
    """The cases, as seen from its folder. The machines that it names are never used."""
    lines = lines_of(path)
    servers = _casefiles(lines)
    given = {key: " ".join(words) for key, words in lines}
    try:
        is_listed = "total number of cfiles" in given
        count = int(
            given["total number of cfiles" if is_listed else "number of servers"].split()[0]
        )
        cases = _cfiles(path, lines, count) if is_listed else servers
    except (ValueError, LookupError):
        raise damaged(path, "it does not say which cases it has, or how many") from None
    is_distinct = is_listed or len({name for _, name in servers}) == len(servers)
    found: dict[str, None] = {}
    for folder, name in cases:  # one by one, so that a wrong count ends at the first missing file
        if (name := _find(path, folder, name, is_distinct)) in found:
            raise Place(path).error("it names one case several times. Name that case instead.")
        found[name] = None
    if not found or len(found) < count:
        raise damaged(path, f"it names {len(found)} of its {count} cases")
    names = list(found)
    times = [read_case(path.parent / name).times for name in names]
    for name, own in zip(names, times, strict=True):
        # While a solver runs, some pieces are a step ahead.
        if own[: len(times[0])] != times[0][: len(own)] or bool(own) != bool(times[0]):
            raise Place(path).error(
                f"{name} has other times than {names[0]}. Name one of them, or export them anew."
            )
    return names


def _casefiles(lines: Lines) -> list[tuple[str, str]]:
    servers: list[dict[str, str]] = [{}]
    for key, words in lines:
        if key in servers[-1]:
            servers.append({})
        if key in ("machine id", "data_path", "directory", "casefile"):
            servers[-1][key] = " ".join(words)
    return [
        (server.get("data_path") or server.get("directory", ""), server["casefile"])
        for server in servers
        if server.get("casefile")
    ]


def _cfiles(path: Path, lines: Lines, count: int) -> Iterable[tuple[str, str]]:
    given = dict(lines)
    folder = " ".join(given.get("cfiles global path", []))
    names: Iterable[str] = given.get("cfiles", [])
    if "cfiles file" in given:
        with mapped(path.parent / " ".join(given["cfiles file"])) as content:
            names = content[:].decode(errors="replace").split()
    if pattern := " ".join(given.get("cfiles pattern", [])):
        start = int(given.get("cfiles start number", ["0"])[0])
        increment = int(given.get("cfiles increment", ["1"])[0])
        names = (numbered(pattern, start + place * increment) for place in range(count))
    return ((folder, name) for name in names)


def _find(path: Path, folder: str, name: str, is_distinct: bool) -> str:
    """Paths are those of the machine that wrote it, so a copy beside this file comes first."""
    whole = PurePosixPath(folder.replace("\\", "/"), name.replace("\\", "/"))
    parts = whole.parts[whole.is_absolute() :]
    tails = ["/".join(parts[start:]) for start in range(len(parts) - (not is_distinct))]
    for candidate in (*tails, str(whole), name):
        if os.path.isfile(path.parent / candidate):  # noqa: PTH113 - it does not raise
            if not candidate.lower().endswith((".case", ".encas")):
                raise Place(path).error(f"{name} is not a case. End its name with .case.")
            return candidate
    raise damaged(path.parent / name, f"there is no such file, though {path.name} lists it")
