"""Where things are in an output folder."""

import time
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class OutputFolder:
    root: Path
    began: str = field(default_factory=lambda: time.strftime("%Y-%m-%d_%H%M%S"), compare=False)

    @property
    def record(self) -> Path:
        return self.root / "run.json"

    @property
    def report(self) -> Path:
        return self.root / "index.html"

    @property
    def sheet(self) -> Path:
        return self.root / "preview.png"

    @property
    def set_aside(self) -> Path:
        """Where this run puts what is in its way, and must not be lost."""
        return self.root / "set-aside" / self.began

    @property
    def preview(self) -> "OutputFolder":
        """Of the run that draws the sheet's frames."""
        return OutputFolder(self.private / "preview")

    @property
    def done(self) -> Path:
        return self.private / "done"

    @property
    def summaries(self) -> Path:
        """The receipt of the record, the report and the sheet."""
        return self.private / "summaries.jsonl"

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
    def contents(self) -> Path:
        return self.private / "contents.json"

    @property
    def token(self) -> Path:
        return self.private / "keys" / "token"

    @property
    def caches(self) -> Path:
        """Each is named by its fingerprint. The folder may be deleted between runs."""
        return self.private / "store"

    @property
    def extracts(self) -> Path:
        """Geometry and values, of which the case may no longer have a copy."""
        return self.private / "extracts"

    @property
    def kept_frames(self) -> Path:
        """What commands have drawn, by case."""
        return self.private / "frames"

    @property
    def cameras(self) -> Path:
        """Those that were fitted to scenes."""
        return self.private / "cameras"

    @property
    def pace(self) -> Path:
        return self.private / "pace.json"

    @property
    def logs(self) -> Path:
        return self.private / "logs"

    def frames(self, view: str, variable: str) -> Path:
        return self.root / view / variable

    def movie(self, view: str, variable: str) -> Path:
        return self.root / view / f"{variable}.mp4"

    def receipts(self, view: str, variable: str) -> Path:
        """The receipts and video segments of one variable on one view."""
        return self.done / view / variable
