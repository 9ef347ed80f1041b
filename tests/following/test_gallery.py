import subprocess
import sys

import psutil

from tests.support.campaigns import is_gone
from tests.support.minislurm import wait_for

DRIVER = """
import asyncio, pathlib, sys, time
from vizdask.execution import gallery
from vizdask.store.paths import OutputFolder

sys.executable, gallery._LEAST_REST_S = "./report", 0
asyncio.run(gallery.keep_gallery_fresh(OutputFolder(pathlib.Path()), time.time_ns))
"""


def test_its_writer_does_not_outlive_a_killed_driver(tmp_path):
    (tmp_path / "report").write_text("#!/bin/sh\nexec sleep 30\n")
    (tmp_path / "report").chmod(0o755)
    with subprocess.Popen([sys.executable, "-c", DRIVER], cwd=tmp_path) as driver:
        try:
            process = psutil.Process(driver.pid)
            wait_for(lambda: len(process.children()) == 2, 20, "the writer and its watchdog")
            children = process.children()
        finally:
            driver.kill()
    wait_for(lambda: all(is_gone(child.pid) for child in children), 10, "them to end")
