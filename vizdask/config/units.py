"""Memory sizes and durations, read as Slurm reads them. Inside, they are bytes and seconds."""

import math
import re
from collections.abc import Sequence

MB = 2**20
GB = 2**30

_NUMBER = r"(\d+(?:\.\d*)?|\.\d+)"
_SIZE = re.compile(rf"{_NUMBER}\s*([kmgt])(?:i?b)?", re.IGNORECASE)
_SPAN = re.compile(rf"{_NUMBER}\s*(s|sec|m|min|h|d)", re.IGNORECASE)
_CLOCK = re.compile(r"(?:(\d+)-)?(\d+)(?::(\d\d?))?(?::(\d\d?))?")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def parse_memory(text: str) -> int:
    """Bytes in a size such as `230GB`. G, GB and GiB all mean 2**30."""
    text = text.strip()
    if match := _SIZE.fullmatch(text):
        size = int(float(match[1]) * 1024 ** ("kmgt".index(match[2].lower()) + 1))
        if size > 0:
            return size
    if re.fullmatch(_NUMBER, text) and float(text) > 0:
        raise ValueError(f"'{text}' has no unit. Write {text}GB or {text}MB.")
    raise ValueError(f"'{text}' is not a memory size. Write it like 230GB, 512MB or 2.2TB.")


def format_memory(size: float) -> str:
    if size < GB:
        return f"{size / MB:.0f} MB"
    return f"{size / GB:.1f}".removesuffix(".0") + " GB"


def parse_duration(text: str) -> float:
    """Seconds in `90s`, `30min`, `4h`, or in Slurm's `[D-]HH:MM:SS`, `D-HH[:MM]` and `MM:SS`."""
    text = text.strip()
    seconds = 0.0
    if match := _SPAN.fullmatch(text):
        seconds = float(match[1]) * _SECONDS[match[2][0].lower()]
    elif (match := _CLOCK.fullmatch(text)) and not text.isdigit():
        days, *clock = match.groups()
        parts = [int(part) for part in clock if part is not None]
        scales = (60, 1) if days is None and len(parts) == 2 else (3600, 60, 1)
        seconds = int(days or 0) * 86400 + sum(p * s for p, s in zip(parts, scales, strict=False))
    if seconds <= 0:
        raise ValueError(f"'{text}' is not a duration. Write it like 04:00:00, 4h, 30min or 90s.")
    return seconds


def format_clock(seconds: float) -> str:
    """`HH:MM:SS`, rounded up."""
    minutes, rest = divmod(math.ceil(seconds), 60)
    return f"{minutes // 60:02d}:{minutes % 60:02d}:{rest:02d}"


def format_duration(seconds: float) -> str:
    if seconds < 59.5:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def listed(names: Sequence[str], most: int = 6) -> str:
    return ", ".join(names[:most]) + (
        f" and {len(names) - most:,} more" if len(names) > most else ""
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")
