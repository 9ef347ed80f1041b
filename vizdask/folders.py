"""Where things are in an output folder."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class OutputFolder:
    root: Path

    @property
    def record(self) -> Path:
        return self.root / "run.json"

    @property
    def report(self) -> Path:
        return self.root / "index.html"

    @property
    def private(self) -> Path:
        return self.root / ".vizdask"

    @property
    def events(self) -> Path:
        return self.private / "events.jsonl"

    @property
    def earlier_events(self) -> Path:
        """Of the last run before this one that had something to do."""
        return self.private / "earlier-events.jsonl"

    @property
    def token(self) -> Path:
        return self.private / "keys" / "token"

    @property
    def store(self) -> Path:
        """View maps, samples and ranges, each named by its fingerprint."""
        return self.private / "store"

    @property
    def logs(self) -> Path:
        return self.private / "logs"

    def frames(self, view: str, variable: str) -> Path:
        return self.root / view / variable

    def movie(self, view: str, variable: str) -> Path:
        return self.root / view / f"{variable}.mp4"

    def receipts(self, view: str, variable: str) -> Path:
        """The receipts and video segments of one variable on one view."""
        return self.private / "done" / view / variable
