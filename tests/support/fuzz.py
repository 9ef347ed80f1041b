"""Damages files at random, and reads them. FUZZ_SECONDS=60 gives each test that much CPU time."""

import contextlib
import gzip
import itertools
import os
import re
import signal
import time
import traceback
import tracemalloc

import numpy as np
import pytest

from vizdask.errors import InputError

SECONDS = int(os.environ.get("FUZZ_SECONDS", "0"))
_HANG_SECONDS = 5  # of CPU time, for a read that takes a hundredth of one
_WORDS = [*'(){}[];"#$/*=,-. 0\n\0', "/*", "nan", "1e999", "7fffffff", "99999999999"]
_WORDS += ["2000000000*", "9999999*", "\nZONE ", "\npart\n", "\n(13 (5 1 ffffff 3 0)("]
_NUMBERS = [b"0", b"1", b"-1", b"3", b"16", b"99999", b"99999999999", b"1e999", b"nan", b""]
_INTEGERS = [-2, -1, 0, 7, 2**31 - 1]
# The first of these are what disks and interrupted writes do; the others keep a file's syntax.
ACCIDENTS = ("cut", "drop", "insert", "flip", "flip")
EVERY_WAY = (*ACCIDENTS, "integer", "number", "copy")


def damage(whole, random, ways):
    def any_of(choices):
        return choices[random.integers(len(choices))]

    def any_token():
        pattern = any_of([rb"\d+", rb"\d+", rb'(?<==")[^"]*', rb"<[^<>]*>", rb".+"])
        return slice(*any_of([found.span() for found in re.finditer(pattern, whole)] or [(0, 1)]))

    data = bytearray(whole)
    place = random.integers(len(whole)) // any_of([1, 1, 8])  # headers matter most
    match any_of(ways):
        case "cut":
            del data[place:]
        case "drop":
            del data[place : place + random.integers(1, 20)]
        case "insert":
            data[place:place] = any_of(_WORDS).encode()
        case "flip":
            data[place] ^= 1 << random.integers(8)
        case "integer":
            place -= place % 4
            data[place : place + 4] = np.int32(any_of(_INTEGERS)).tobytes()
        case "number":
            data[any_token()] = any_of(_NUMBERS)
        case "copy":
            data[any_token()] = whole[any_token()]
    return bytes(data)


@contextlib.contextmanager
def bounded(megabytes):
    before = signal.signal(signal.SIGPROF, lambda *_: pytest.fail("the read hangs"))
    signal.setitimer(signal.ITIMER_PROF, _HANG_SECONDS)
    tracemalloc.start()
    try:
        yield
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)
        assert peak < megabytes * 2**20, f"the read takes {peak} bytes"


def _rewrite(path, content, version):
    path.write_bytes(content)
    os.utime(path, ns=(0, version))  # or else a coarse clock hides the change


def fuzz(paths, read, rounds, check=lambda path, result: None, ways=EVERY_WAY, megabytes=8):
    """Damages each of `paths` in turn. `read` may only raise an `InputError` that names a file.

    The first damaged file of each fault is kept in a folder beside the test's.
    """
    read()
    folder = paths[0].parent
    random, started = np.random.default_rng(SECONDS), time.process_time()
    refused, faults = 0, {}
    for turn, path in enumerate(itertools.cycle(paths)):
        if time.process_time() - started > SECONDS and turn >= rounds:
            break
        whole = path.read_bytes()
        if path.suffix == ".gz" and random.integers(2):
            damaged = gzip.compress(damage(gzip.decompress(whole), random, ways))
        else:
            damaged = damage(whole, random, ways)
        _rewrite(path, damaged, 2 * turn)
        try:
            try:
                with bounded(megabytes):
                    result = read()
            except InputError as error:
                assert str(error).startswith("/") or str(folder) in str(error), "no file is named"
                refused += 1
            else:
                check(path, result)
        except (Exception, pytest.fail.Exception) as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            if (fault := (type(error), place.filename, place.lineno)) not in faults:
                kept = folder.with_name(f"{folder.name}-{turn}-{path.name}")
                kept.write_bytes(damaged)
                faults[fault] = f"{path} as {kept}:\n{traceback.format_exc()}"
        _rewrite(path, whole, 2 * turn + 1)
    print(f"{turn} rounds, {refused} refused, {time.process_time() - started:.0f} s of CPU")
    assert not faults, "\n".join(faults.values())
    assert 0 < refused < turn
