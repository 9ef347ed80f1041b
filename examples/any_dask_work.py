"""Dask work that is not rendering, behind the barricade: the shedding frequency of many wakes.

python examples/any_dask_work.py [PARTITION]
"""

import os
import sys

import numpy as np
from distributed import Client

import vizdask


def strouhal_number(reynolds):
    """Finds the frequency in a noisy lift signal, made from Roshko's relation."""
    time = np.arange(2**18) * 0.01
    lift = np.sin(2 * np.pi * 0.212 * (1 - 21.2 / reynolds) * time)
    lift += np.random.default_rng(reynolds).normal(0, 3, len(time))
    peak = np.fft.rfftfreq(len(time), 0.01)[np.abs(np.fft.rfft(lift)).argmax()]
    return reynolds, peak, os.environ["VIZDASK_WORKER_INDEX"], os.environ.get("VIZDASK_GPU", "none")


if __name__ == "__main__":
    partition = sys.argv[1] if len(sys.argv) > 1 else None
    with vizdask.cluster(partition, stage="base") as cluster, Client(cluster) as client:
        results = client.gather(client.map(strouhal_number, range(50, 151, 20)))
    for reynolds, strouhal, worker, gpu in results:
        print(f"Re {reynolds:3}: St = {strouhal:.3f} (worker {worker}, GPU {gpu})")
