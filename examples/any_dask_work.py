"""Dask work that is not rendering, behind the barricade: the shedding frequency of many wakes.

python examples/any_dask_work.py [PARTITION BASE_GB HEAVY_GB], such as: od_b6000 230 350
"""

import os
import sys
import time

import numpy as np
from distributed import Client

import vizdask


def strouhal_number(reynolds):
    """Finds the frequency in a noisy lift signal, made from Roshko's relation."""
    times = np.arange(2**18) * 0.01
    lift = np.sin(2 * np.pi * 0.212 * (1 - 21.2 / reynolds) * times)
    lift += np.random.default_rng(reynolds).normal(0, 3, len(times))
    peak = np.fft.rfftfreq(len(times), 0.01)[np.abs(np.fft.rfft(lift)).argmax()]
    print(f"Re {reynolds} ran on GPU {os.environ.get('VIZDASK_GPU')}")  # into its job's log
    return reynolds, peak


def fit(results):
    """Stands for work that needs more memory. St = a + b / Re."""
    reynolds, strouhal = np.transpose(results)
    b, a = np.polyfit(1 / reynolds, strouhal, 1)
    return f"St = {a:.3f} (1 - {-b / a:.0f} / Re), fitted by a {os.environ['VIZDASK_STAGE']} worker"


if __name__ == "__main__":
    partition, base_gb, heavy_gb = sys.argv[1:] or ("local", 1, 2)
    base, heavy = {"MEM": float(base_gb)}, {"MEM": float(heavy_gb)}
    with vizdask.cluster(partition) as cluster, Client(cluster) as client:
        cluster.scale(jobs=1)
        wakes = client.gather(client.map(strouhal_number, range(50, 151, 20), resources=base))

        # No base worker carries enough for the next task, so a heavy job is submitted for it.
        cluster.adapt(minimum_jobs=0, maximum_jobs=2, wait_count=1)
        print(client.submit(fit, wakes, resources=heavy).result())

        while cluster.jobs:
            time.sleep(0.2)
        print("No job is left.")
