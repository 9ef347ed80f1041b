"""Two commits in two minutes, on a synthetic case. It needs no peer and no solver.

python -m benchmarks.compare HEAD~1 HEAD
"""

import compileall
import subprocess
import sys
import tempfile

from benchmarks import sides
from benchmarks.synthetic import cube

OUT, STEPS = sides.WORK / "out", 32
FORMATS = {"png": 2 * STEPS, "mp4": 2}  # and the files that each makes


def main(commits):
    case = sides.link_steps(cube(100, 1), STEPS)
    with tempfile.TemporaryDirectory() as folder:
        trees = {commit: f"{folder}/{index}" for index, commit in enumerate(commits)}
        for commit, tree in trees.items():
            archive = ["git", "archive", commit, "vizdask", "cluster_profiles"]
            files = subprocess.check_output(archive, cwd=sides.HERE.parent)
            subprocess.run(["tar", "x", f"--one-top-level={tree}"], input=files, check=True)
            compileall.compile_dir(tree, quiet=1)
        for format, count in FORMATS.items():
            command = sides.ours(case, OUT, sides.CUBE, formats=[format])
            costs = {commit: [] for commit in trees}
            for _ in range(4):  # in turns; the first one compiles the kernels
                for commit, tree in trees.items():
                    cost = sides.time_side([command], OUT, count, f"*.{format}", PYTHONPATH=tree)
                    costs[commit].append(cost)
            for commit, found in costs.items():
                seconds, cpu, peak = sorted(found[1:])[1]
                print(f"{format} {commit}: {seconds:.1f} s, {cpu:.1f} CPU s, {peak} MB", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
