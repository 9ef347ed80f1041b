"""The camera files that ParaView's Adjust Camera dialog saves."""

import math
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from vizdask.errors import Place

_SAVE_AGAIN = "Save it from ParaView's Adjust Camera dialog."


def read_camera(path: Path) -> dict[str, Any]:
    """The keys of a `Camera`. Raises `InputError`."""
    try:
        root = ElementTree.parse(path).getroot()
    except OSError as error:
        raise Place(path).error(f"it cannot be read: {error.strerror}. Check the path.") from None
    except ElementTree.ParseError as error:
        raise Place(path, error.position[0]).error(f"it is not XML. {_SAVE_AGAIN}") from None
    if root.tag != "PVCameraConfiguration":
        raise Place(path).error(f"it holds <{root.tag}>, not a camera. {_SAVE_AGAIN}")

    def numbers(name: str, count: int) -> tuple[float, ...]:
        elements = root.findall(f"Proxy/Property[@name='{name}']/Element")
        try:
            by_index = {int(e.attrib["index"]): float(e.attrib["value"]) for e in elements}
            found = tuple(by_index[index] for index in range(count))
        except (KeyError, ValueError):
            found = (math.nan,)
        if not all(map(math.isfinite, found)):
            raise Place(path).error(f"its {name} is missing or damaged. {_SAVE_AGAIN}")
        return found

    camera: dict[str, Any] = {
        "position": numbers("CameraPosition", 3),
        "target": numbers("CameraFocalPoint", 3),
        "up": numbers("CameraViewUp", 3),
    }
    if numbers("CameraParallelProjection", 1)[0]:
        half_height = numbers("CameraParallelScale", 1)[0]
        return camera | {"projection": "parallel", "height": 2 * half_height}
    return camera | {"projection": "perspective", "angle": numbers("CameraViewAngle", 1)[0]}
