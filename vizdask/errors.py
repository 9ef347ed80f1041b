"""The errors that users are meant to read."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

_MOST_NAMES_LISTED = 12


class VizdaskError(Exception):
    """A failure whose message is complete: it is shown without a traceback."""


class InputError(VizdaskError):
    """Something is wrong with a campaign, a profile, an option or a result file."""


class DamagedFileError(InputError):
    """A result file is cut short or corrupt. Other files of the same result may be sound."""


class StepGoneError(InputError):
    """The solver has purged a step since the run was planned."""


class PluginError(InputError):
    """What an installed package adds cannot be used."""


class NotYetError(InputError):
    """The case lacks something that a solver may still write. A run that follows it waits."""

    def __init__(self, message: str, is_overdue: bool = False) -> None:
        """`is_overdue` if the solver would hardly begin to write it now."""
        super().__init__(message)
        self.is_overdue = is_overdue


class NoStepError(NotYetError):
    """A case has no chosen step, as is normal when a run starts before its solver."""


@dataclass(frozen=True)
class Place:
    """A file, and the line in it where that is known; or the keys of a campaign without a file."""

    path: Path
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.path}:{self.line}" if self.line else str(self.path)

    def error(self, message: str) -> InputError:
        return InputError(f"{self}: {message}")

    def not_yet(self, message: str, is_overdue: bool = False) -> NotYetError:
        return NotYetError(f"{self}: {message}", is_overdue)


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, and the others if they are few."""
    names = sorted(set(known))
    if not names:
        return "There are none."
    folded = {candidate.casefold(): candidate for candidate in names}
    nearest = difflib.get_close_matches(name.casefold(), folded, n=1, cutoff=0.5)
    guess = f"Did you mean '{folded[nearest[0]]}'?" if nearest else ""
    if guess and (len(names) == 1 or len(names) > _MOST_NAMES_LISTED):
        return guess
    more = ", …" if len(names) > _MOST_NAMES_LISTED else "."
    return f"{guess} Choose from: {', '.join(names[:_MOST_NAMES_LISTED])}{more}".strip()
