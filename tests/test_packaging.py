"""The package as users install it. The dependencies come from this environment, not the network."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest

from tests.support.campaigns import ROOT, movie_frames, write_example


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, text=True, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def files_in(folder):
    return {
        path.relative_to(folder) for path in folder.rglob("*") if "__pycache__" not in path.parts
    }


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_renders_elsewhere_and_finds_its_profiles(source, tmp_path, monkeypatch):
    project, env = tmp_path / "project", tmp_path / "env"
    for name in ("vizdask", "cluster_profiles"):
        shutil.copytree(ROOT / name, project / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, project)
    if source == "wheel":  # by way of the sdist
        run(sys.executable, "-m", "build", "--no-isolation", project)
        (target,) = project.glob("dist/*.whl")
    else:
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for arguments in (["init"], ["add", "."], [*identity, "commit", "-m", "All"]):
            run("git", *arguments, cwd=project)
        target = f"git+{project.as_uri()}"
    venv.create(env)
    (packages,) = env.glob("lib/python*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    flags = [
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--ignore-installed",
        "--no-compile",
    ]
    run(env / "bin/python", "-m", "pip", "install", *flags, target)
    shutil.rmtree(project)

    work = tmp_path / "elsewhere"
    write_example(work, views={"mid": {"slice": {"z": 1.01}, "variables": ["Cp"]}})
    located = run(env / "bin/python", "-c", "import vizdask; print(vizdask.__file__)", cwd=work)
    assert located.startswith(str(packages))
    names = "od_b6000,od_h200,od_a100"
    plan = json.loads(run(env / "bin/vizdask", "plan", "--json", "--partition", names, cwd=work))
    assert [pool["workers_per_node"] for pool in plan["pools"]] == [3, 8, 2]
    assert files_in(packages / "vizdask") >= files_in(ROOT / "vizdask")
    if source == "wheel":  # once will do, since it compiles every kernel
        monkeypatch.setenv("NUMBA_OPT", "0")  # they are only this copy's, and draw 12 small frames
        run(env / "bin/vizdask", "run", cwd=work)
        assert len(movie_frames(work / "out/mid/Cp.mp4")) == 12


def test_help_imports_nothing_heavy():
    code = "import sys, vizdask.cli.main; print(*sys.modules)"
    assert not {"numpy", "dask", "pydantic", "numba"} & set(run(sys.executable, "-c", code).split())


def test_planning_loads_no_kernel(tmp_path):
    campaign = write_example(tmp_path, mirror={"z": 0})
    plan = f"vizdask.plan({str(campaign)!r}, partition='local')"
    code = f"import sys, vizdask; {plan}; print(*sys.modules)"
    assert "numba" not in run(sys.executable, "-c", code).split()
