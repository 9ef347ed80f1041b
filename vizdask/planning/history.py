"""What each family of tasks has taken, in this and earlier runs of the campaign."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from vizdask._util.files import append_lines
from vizdask.store.event_log import read_lines

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Usage:
    peak_bytes: int = 0  # of attempts that succeeded
    threads: int = 1
    seconds: float = 0.0


class History:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._timed: set[str] = set()
        self._usage = {
            line["family"]: Usage(line["peak_bytes"], line["threads"], line["seconds"])
            for line in read_lines(path)
            if isinstance(line, dict) and line.get("version") == FORMAT_VERSION
        }

    def __getitem__(self, family: str) -> Usage:
        return self._usage.get(family, Usage())

    def note(self, family: str, seen: Usage) -> None:
        known = self[family]
        larger = seen if seen.peak_bytes > known.peak_bytes else known
        # This run's times replace earlier ones, which may come from a stall or another machine.
        longest = max(known.seconds if family in self._timed else 0, seen.seconds)
        usage = replace(larger, seconds=round(longest, 2))
        self._timed.add(family)
        if usage != known:
            self._usage[family] = usage
            with suppress(OSError):
                line = {"version": FORMAT_VERSION, "family": family, **vars(usage)}
                append_lines(self.path, [line])
