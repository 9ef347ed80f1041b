"""What this process may use of the machine that it runs on."""

import math
import os

import psutil

from vizdask.clusters.hardware.cgroups import cgroup_values
from vizdask.clusters.hardware.gpus import granted_gpus, installed_gpus
from vizdask.clusters.hardware.partition import NodeFacts
from vizdask.clusters.hardware.placement import read_cores


def this_machine() -> NodeFacts:
    cpus = os.sched_getaffinity(0)
    cores = len(read_cores(cpus))
    memory = psutil.virtual_memory().total
    for text in cgroup_values("memory.max", "memory.limit_in_bytes"):
        memory = min(memory, int(text)) if text.isdigit() else memory
    for text in cgroup_values("cpu.max"):
        quota, _, period = text.partition(" ")
        cores = min(cores, math.ceil(int(quota) / int(period))) if quota.isdigit() else cores
    threads = 2 if len(cpus) == 2 * cores else 1
    gpus = len(granted_gpus(os.environ, installed_gpus()))
    return NodeFacts("this machine", cores * threads, threads, memory, gpus)
