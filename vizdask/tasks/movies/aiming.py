"""Where a scene's camera is kept. A task fits it, and the keys of its frames follow from it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vizdask._util.files import fingerprint, read_json, write_json
from vizdask.errors import InputError

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Aiming:
    path: Path
    key: str  # of the settings, and of all the geometry that it fits
    keeps: bool = False  # the camera that is there stands for steps that are not fitted

    def settled(self) -> Any:
        """None until it has been fitted."""
        found = read_json(self.path)
        is_ours = isinstance(found, dict) and (self.keeps or found["key"] == self.key)
        return found["rig"] if is_ours else None

    def needed(self) -> Any:
        if (rig := self.settled()) is None:
            raise InputError(f"{self.path} was removed during the run. Run again.")
        return rig

    def digest(self) -> str:
        """Equal for one camera, whichever steps led to it."""
        return fingerprint(rig) if (rig := self.settled()) else self.key

    def write(self, rig: Any) -> None:
        write_json(self.path, {"version": FORMAT_VERSION, "key": self.key, "rig": rig})
