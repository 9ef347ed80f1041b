"""The steps that outputs can no longer show. Outputs that lack the same ones share a warning."""

from collections import defaultdict
from collections.abc import Iterable

from vizdask.config.units import counted, listed
from vizdask.sources.model import Step


class Lacking:
    def __init__(self) -> None:
        self._steps = defaultdict[tuple[str, str], set[Step]](set)

    def add(self, output: str, steps: Iterable[Step], why: str) -> None:
        self._steps[output, why].update(steps)

    def warnings(self) -> list[str]:
        outputs = defaultdict[tuple[tuple[str, ...], str], list[str]](list)
        for (output, why), steps in self._steps.items():
            names = tuple(step.name for step in sorted(steps, key=lambda step: step.time))
            outputs[names, why].append(output)
        return [
            f"{listed(names)} lack{'s' * (len(names) == 1)} {counted(len(steps), 'step')}: "
            f"t = {listed(steps)}. {why}"
            for (steps, why), names in outputs.items()
            if steps
        ]
