"""Cameras that are given by name: the campaign's own, directions, and ParaView's files."""

from pathlib import Path
from typing import Any, get_args

from vizdask.config.campaign.camera import Direction
from vizdask.config.campaign.pvcc import read_camera
from vizdask.config.paths import with_home
from vizdask.config.yamlfile import Document
from vizdask.errors import InputError, Place, suggest


def look_up_cameras(document: Document) -> None:
    """Replaces each name with the settings that it stands for."""
    named, views = _section(document, "cameras"), _section(document, "views")
    folder = document.path.absolute().parent
    for name, camera in named.items():
        if isinstance(camera, str):
            named[name] = _settings(camera, {}, folder, document.place("cameras", name))
    for name, view in views.items():
        if isinstance(view, dict) and isinstance(camera := view.get("camera"), str):
            keys = ("views", name, "camera")
            view["camera"] = _settings(camera, named, folder, document.place(*keys))
            if camera in named:  # so that a mistake in it is shown where it stands
                for at in [at for at in document.lines if at[:2] == ("cameras", camera)]:
                    document.lines[*keys, *at[2:]] = document.lines[at]
    own = [
        (("views", n, "camera"), v.get("camera")) for n, v in views.items() if isinstance(v, dict)
    ]
    for where, camera in [*((("cameras", n), c) for n, c in named.items()), *own]:
        if isinstance(camera, dict) and isinstance(path := camera.get("path"), list):
            place = document.place(*where, "path")
            camera["path"] = [
                _settings(stop, named, folder, place) if isinstance(stop, str) else stop
                for stop in path
            ]


def _section(document: Document, key: str) -> dict[str, Any]:
    section = document.data.get(key) if isinstance(document.data, dict) else None
    return section if isinstance(section, dict) else {}


def _settings(name: str, named: dict[str, Any], folder: Path, place: Place) -> Any:
    if name in named:
        return named[name]
    if name.lower() in get_args(Direction):
        return {"direction": name}
    if not name.lower().endswith(".pvcc"):
        known = suggest(name, [*named, *get_args(Direction)])
        raise place.error(f"camera: '{name}' is not known. {known} Or name a .pvcc file.")
    try:
        return read_camera(folder / with_home(name))
    except InputError as error:
        raise place.error(f"camera: {error}") from None
