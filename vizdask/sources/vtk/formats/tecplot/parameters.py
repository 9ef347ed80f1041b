"""What the parameters of a ZONE record say. Faults are raised as `ValueError`."""

import re

from vizdask.sources.vtk.formats.tecplot.zones import ZONE_TYPES, Zone

_SET = re.compile(r"\[([^\[\]]*)\]\s*(?:=\s*(\w+))?")
KNOWN = {
    *("t", "c", "dt", "i", "j", "k", "n", "e", "nodes", "elements", "faces", "f", "et", "d", "nv"),
    *("zonetype", "datapacking", "varlocation", "varsharelist", "passivevarlist", "parentzone"),
    *("connectivitysharezone", "strandid", "solutiontime", "totalnumfacenodes"),
    *("faceneighbormode", "faceneighborconnections", "fefaceneighborscomplete"),
    *("numconnectedboundaryfaces", "totalnumboundaryconnections"),
}


def describe(zone: Zone, given: dict[str, str]) -> None:
    def number(*keys: str, default: int | None = None) -> int:
        key = next((key for key in keys if key in given), keys[0])
        if key not in given and default is not None:
            return default
        if not re.fullmatch(r"\+?\d{1,10}(\.0*)?", given.get(key, "")):
            raise ValueError(f"{key.upper()} needs a whole number")
        return int(float(given[key]))

    is_unstructured = given.get("f", "").lower().startswith("fe") or given.keys() & {
        "e",
        "elements",
    }
    kind = given.get("zonetype") or given.get("et") or ("quad" if is_unstructured else "ordered")
    kind = kind.lower().removeprefix("fe")
    kinds = [known for known in ZONE_TYPES if known.startswith(kind)]
    if len(kinds) != 1:
        raise ValueError(f"the type {kind.upper()!r} is not one that can be read")
    zone.kind, zone.title = kinds[0], given.get("t", "")
    if zone.kind != "ordered":
        zone.points, zone.cells = number("nodes", "n", "i"), number("elements", "e", "j")
    elif given.keys() & set("ijk"):
        zone.order(tuple(number(key, default=1) for key in "ijk"))
    if zone.kind.startswith("poly"):
        zone.faces = number("faces", default=0)
        zone.face_points = 2 * zone.faces
        if zone.kind == "polyhedron":
            zone.face_points = number("totalnumfacenodes", default=0)
    zone.time = time_of(given)
    if not given.get("strandid", "-").startswith("-"):
        zone.strand = number("strandid")
    if number("nv", default=0):
        zone.numbering = number("nv") - 1
    if source := number("connectivitysharezone", default=0):
        zone.cells_from = source - 1
    _describe_variables(zone, given)


def time_of(given: dict[str, str]) -> float | None:
    if "solutiontime" not in given:
        return None
    time = re.sub(r"[dD]|(?<=[\d.])(?=[-+])", "e", given["solutiontime"])
    if not re.fullmatch(r"(?i)[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", time):
        raise ValueError("SOLUTIONTIME needs a number")
    return float(time)


def _describe_variables(zone: Zone, given: dict[str, str]) -> None:
    count, locations = len(zone.variables), given.get("varlocation", "").lower()
    if "[" not in locations:  # one word for each variable, or for one that has its number
        words = enumerate(re.findall(r"(?:(\d+)\s*=\s*)?([a-z]+)", locations), 1)
        locations = "".join(f"[{number or place}]={word} " for place, (number, word) in words)
    for listed, location in _SET.findall(locations):
        if not location.startswith(("cell", "nod")):
            raise ValueError("VARLOCATION needs NODAL or CELLCENTERED")
        if location.startswith("cell"):
            zone.on_cells |= _variables(listed, count)
    zone.passive = _variables(given.get("passivevarlist", "").strip("()[]"), count)
    for listed, source in _SET.findall(given.get("varsharelist", "")):
        if source and not source.isdecimal():
            raise ValueError("VARSHARELIST needs the number of a zone")
        zone.shared |= dict.fromkeys(_variables(listed, count), int(source or zone.number) - 1)
    duplicated, is_connected = re.subn("(?i)feconnect", "", given.get("d", "").strip("()"))
    zone.shared |= dict.fromkeys(_variables(duplicated, count, zone.variables), zone.number - 1)
    if is_connected:
        zone.cells_from = zone.number - 1


def _variables(listed: str, count: int, names: tuple[str, ...] = ()) -> set[int]:
    found: set[int] = set()
    for item in re.sub(r"\s*-\s*", "-", listed).replace(",", " ").split():
        if item in names:
            found.add(names.index(item))
            continue
        span = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", item)
        if not span or not 1 <= int(span[1]) <= count:
            raise ValueError(f"{item[:20]!r} is not among its {count} variables")
        found.update(range(int(span[1]) - 1, min(int(span[2] or span[1]), count)))
    return found
