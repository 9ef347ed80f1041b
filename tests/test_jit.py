"""The cache of compiled kernels."""

import os
import subprocess
import sys

import pytest

LOOP = """
import sys
from vizdask._util.jit import kernel

@kernel
def total(count):
    return sum(range(count))

print(total(5), misses := sum(total.stats.cache_misses.values()))
assert misses or "numba.np.polynomial.polynomial_core" not in sys.modules  # a part of the compiler
"""


def compilations(folder, count, **environment):
    if not (script := folder / "loop.py").exists():
        script.write_text(LOOP)
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")} | environment}
    workers = [
        subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE, text=True, **options)
        for _ in range(count)
    ]
    replies = [worker.communicate()[0].split() for worker in workers]
    assert [worker.returncode for worker in workers] == [0] * count
    assert [total for total, _ in replies] == ["10"] * count
    return sum(int(misses) for _, misses in replies)


def test_workers_that_start_together_compile_once_for_each_kind_of_cpu(tmp_path):
    assert compilations(tmp_path, 3) == 1
    assert compilations(tmp_path, 1, NUMBA_CPU_NAME="generic") == 1
    assert len(list((tmp_path / "cache").iterdir())) == 2
    assert not (tmp_path / "__pycache__").exists()


def test_a_cache_that_cannot_be_written_is_passed_over(tmp_path):
    (tmp_path / "cache").touch()
    assert [compilations(tmp_path, 1) for _ in "ab"] == [1, 0]


@pytest.mark.parametrize(
    ("imports", "call"),
    [("from loops.middle import f", "f"), ("from loops import middle", "middle.f")],
)
def test_a_kernel_is_compiled_again_when_one_that_it_calls_has_changed(imports, call, tmp_path):
    def write(module, name, head, result):
        body = f"from vizdask._util.jit import kernel\n@kernel\ndef {name}():\n return {result}"
        (tmp_path / f"loops/{module}.py").write_text(f"{head}\n{body}\n")

    (tmp_path / "loops").mkdir()
    write("top", "g", imports, f"{call}()")
    write("middle", "f", "from loops.bottom import e", "e()")
    command = [sys.executable, "-c", "from loops.top import g; print(g())"]
    options = {"cwd": tmp_path, "env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}}
    for number in (1, 22):
        write("bottom", "e", "", number)
        assert int(subprocess.check_output(command, **options)) == number


def test_a_kernel_is_compiled_again_when_a_constant_that_it_imports_has_changed(tmp_path):
    (tmp_path / "loops").mkdir()
    (tmp_path / "loops/top.py").write_text(
        "from loops.constants import NUMBER, PAIR, TABLE, Row\n"
        "from vizdask._util.jit import kernel\n"
        "@kernel\ndef g():\n return NUMBER + PAIR[1] + TABLE[1500] + Row(0, 1).a\n"
    )
    command = [sys.executable, "-B", "-c", "from loops.top import g; print(g())"]
    options = {"cwd": tmp_path, "env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}}
    for changed in range(5):
        number, second, entry, is_swapped = (int(n < changed) for n in range(4))
        (tmp_path / "loops/constants.py").write_text(
            "import collections, numpy\n"
            f"NUMBER, PAIR, TABLE = {number}, (0, {second}), numpy.zeros(3000, int)\n"
            f"TABLE[1500] = {entry}\n"
            f"Row = collections.namedtuple('Row', {'b a' if is_swapped else 'a b'!r})\n"
        )
        assert int(subprocess.check_output(command, **options)) == changed
