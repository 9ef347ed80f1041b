"""The model behind `memory: auto`."""

from dataclasses import dataclass

from vizdask.config.units import MB, format_memory

METADATA = 0.10
HEADROOM = 1.25  # over a measured peak


@dataclass(frozen=True)
class Estimate:
    """(data + 10%) × copies + maps + frames in flight + arguments + process."""

    data_bytes: int = 0
    copies: float = 1
    maps_bytes: int = 0
    per_thread_bytes: int = 0
    arguments_bytes: int = MB
    process_bytes: int = 0

    def total(self, threads: int) -> int:
        fixed = self.maps_bytes + self.arguments_bytes + self.process_bytes
        working = self.data_bytes * (1 + METADATA) * self.copies
        return int(working + fixed + threads * self.per_thread_bytes)

    def terms(self, threads: int) -> str:
        return (
            f"({format_memory(self.data_bytes)} data + {METADATA:.0%}) × {self.copies:g} copies + "
            f"{format_memory(self.maps_bytes)} maps + {threads} × "
            f"{format_memory(self.per_thread_bytes)} a thread + "
            f"{format_memory(self.arguments_bytes)} arguments + "
            f"{format_memory(self.process_bytes)} process = {format_memory(self.total(threads))}"
        )


@dataclass(frozen=True)
class Peak:
    """The most that any task of a kind has used, and with how many threads."""

    used_bytes: int
    threads: int


@dataclass(frozen=True)
class Need:
    """What tasks of one kind need: the model's figure, until one has been measured."""

    kind: str
    estimate: Estimate
    peak: Peak | None = None

    def total(self, threads: int) -> int:
        if self.peak is None:
            return self.estimate.total(threads)
        further = max(threads - self.peak.threads, 0) * self.estimate.per_thread_bytes
        return int(self.peak.used_bytes * HEADROOM) + further

    def explain(self, threads: int) -> str:
        line = f"{self.kind}: {self.estimate.terms(threads)}"
        if self.peak:
            line += (
                f"; corrected to {format_memory(self.total(threads))} by a measured peak of "
                f"{format_memory(self.peak.used_bytes)} × {HEADROOM}"
            )
        return line
