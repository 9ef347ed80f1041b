"""Plays a finished OpenFOAM solution into a case, file by file, as a solver would write it."""

import shutil
from collections import deque
from pathlib import Path

HEADER = "FoamFile { version 2.0; format ascii; class dictionary; object controlDict; }\n"


class Solver:
    def __init__(self, solution, case, keeps=5):
        """Like `purgeWrite`, it removes only the steps that it has written itself."""
        self.solution, self.case, self.keeps = Path(solution), Path(case), keeps
        self.ranks = sorted(path.name for path in self.solution.glob("processor*")) or ["."]
        self._written = deque()

    def set_up(self, end):
        for rank in self.ranks:
            shutil.copytree(self.solution / rank / "constant", self.case / rank / "constant")
        (self.case / "system").mkdir()
        (self.case / "system/controlDict").write_text(f"{HEADER}stopAt endTime; endTime {end};\n")
        return self

    def writing(self, step):
        """Rank by rank. It yields in the middle of each file."""
        for rank in self.ranks:
            for source in sorted((self.solution / rank / str(step)).rglob("*")):
                if source.is_file():
                    target = self.case / source.relative_to(self.solution)
                    target.parent.mkdir(parents=True, exist_ok=True)
                    data = source.read_bytes()
                    with target.open("wb", buffering=0) as file:
                        file.write(data[: len(data) * 2 // 3])
                        yield target
                        file.write(data[len(data) * 2 // 3 :])
        self._written.append(step)
        if len(self._written) > self.keeps:
            oldest = self._written.popleft()
            for rank in self.ranks:
                shutil.rmtree(self.case / rank / str(oldest))

    def write(self, *steps):
        for step in steps:
            list(self.writing(step))
