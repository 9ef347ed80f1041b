"""A run's deadline and budget."""

import math
import re
import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from datetime import time as time_of_day
from typing import Self

from vizdask.config.units import counted, listed, parse_duration
from vizdask.errors import InputError
from vizdask.planning.plan import Options
from vizdask.planning.task import Task


@dataclass(frozen=True)
class Limits:
    deadline: float = math.inf  # as `time.time` counts
    core_hours: float = math.inf
    idle_s: float = math.inf  # without a new step, while following

    @classmethod
    def of(cls, options: Options) -> Self:
        deadline, core_hours, idle = options.deadline, options.max_core_hours, options.idle
        if core_hours is not None and not core_hours > 0:
            raise InputError("--max-core-hours must be more than 0.")
        try:
            idle_s = math.inf if idle is None else parse_duration(idle)
        except ValueError as error:
            raise InputError(f"--idle: {error}") from None
        moment = math.inf if deadline is None else parse_deadline(deadline, datetime.now())
        return cls(moment, core_hours or math.inf, idle_s)

    def reached(self, now: float, core_hours: float) -> str | None:
        if now >= self.deadline:
            return f"It is the deadline, {time.strftime('%H:%M', time.localtime(self.deadline))}."
        if core_hours >= self.core_hours:
            return f"The budget of {self.core_hours:g} core-hours is used up."
        return None


def parse_deadline(text: str, now: datetime) -> float:
    """The next such time of day, a date with its time, or a span from now."""
    try:
        if re.fullmatch(r"\d\d?:\d\d(:\d\d)?", text := text.strip()):
            moment = datetime.combine(
                now, time_of_day.fromisoformat(text.zfill(text.count(":") * 3 + 2))
            )
            moment += timedelta(days=moment <= now)
        elif re.match(r"\d{4}-", text):
            moment = datetime.fromisoformat(text)
        else:
            return now.timestamp() + parse_duration(text)
    except ValueError:
        raise InputError(
            f"--deadline: '{text}' is not a time. Write it like 07:00, 2030-01-31T07:00 or 8h."
        ) from None
    if moment.timestamp() <= now.timestamp():
        raise InputError(f"--deadline: {text} has passed. Give a later one.")
    return moment.timestamp()


def what_is_left(unfinished: Iterable[Task], is_following: bool) -> str:
    tasks = list(unfinished)
    names = list(dict.fromkeys("/".join(task.output) for task in tasks if task.output))
    left = [counted(len(tasks), "task")] * bool(tasks)
    left += [counted(frames, "frame")] if (frames := sum(task.frames for task in tasks)) else []
    words = " with ".join(left) + f", of {listed(names)}" * bool(names)
    later = ["the solver's later steps, and the final colour ranges"] * is_following
    return f"Left to do: {'; '.join(filter(None, [words, *later]))}."
