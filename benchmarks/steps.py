"""What a long run costs afterwards: one more step, and planning its finished movies again.

python -m benchmarks.steps
"""

import shutil
import subprocess
import time

from benchmarks import sides
from benchmarks.synthetic import write_cube
from tests.support.campaigns import write_yaml

FOLDER, FIELDS = sides.WORK / "steps", [f"p{number}" for number in range(12)]


def add_steps(case, steps):
    """Each has twelve fields, as copies of one."""
    for step in steps:
        (case / str(step)).mkdir()
        for field in FIELDS:
            shutil.copyfile(case / f"../template/{1 + step % 4}/p", case / f"{step}/{field}")


def new_case(steps):
    shutil.rmtree(FOLDER, ignore_errors=True)
    template = write_cube(FOLDER / "template", 4)
    for part in ("constant", "system"):
        shutil.copytree(template / part, FOLDER / "case" / part)
    add_steps(FOLDER / "case", range(1, steps + 1))


def seconds(verb):
    started = time.perf_counter()
    command = [*sides.VIZDASK, verb, FOLDER, "--partition", "local"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def campaign(variables, views, **keys):
    planes = {f"z{n}": {"slice": {"z": (n + 0.6) / (views + 1)}} for n in range(views)}
    write_yaml(
        FOLDER / "vizdask.yaml", {"case": "case", "variables": variables, "views": planes} | keys
    )


def one_more_step(steps):
    new_case(steps)
    campaign({field: {"range": [0, 1]} for field in FIELDS[:2]}, 1)
    seconds("run")
    found = []
    for step in range(steps + 1, steps + 6):
        add_steps(FOLDER / "case", [step])
        found.append(seconds("run"))
    return sorted(found)[2]


def planning_again():
    new_case(2000)
    campaign(FIELDS, 12, size=[32, 32], annotations=False)
    seconds("run")
    return sorted(seconds("plan") for _ in range(3))[1]


if __name__ == "__main__":
    for count in (20, 2000):
        print(f"One more step after {count:,}: {one_more_step(count):.2f} s", flush=True)
    print(f"Planning 144 finished movies of 2,000 steps: {planning_again():.2f} s")
