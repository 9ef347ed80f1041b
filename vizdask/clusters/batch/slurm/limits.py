"""The limits that a job shares with other jobs, and whether one rules it out whatever those do.

Slurm gives the same reason for a job that waits for the user's others to end, and for one that is
above the limit all alone. Only the figures tell them apart.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from vizdask.config.units import MB, format_memory

# By key and resource, such as ("MaxTRESPU", "cpu"): the most that is allowed, and what is used.
Limits = dict[tuple[str, str], tuple[float, float]]

_SHARED = re.compile(
    r"(?<![\w/])(Grp(?:Jobs|Wall|TRES(?:Mins|RunMins)?)|Max(?:Jobs|TRES|TRESRunMins)P[UA]|MaxJobs)"
    r"=([^\s}]*)"
)
# A QOS that sets one of these replaces the association's limit of the second name.
_REPLACES = {"MaxJobsPU": "MaxJobs"}
_MIB = {"K": 2**-10, "M": 1, "G": 2**10, "T": 2**20, "P": 2**30}


@dataclass(frozen=True)
class Holder:
    """A QOS or an association."""

    name: str  # such as "QOS normal"
    limits: Limits


@dataclass(frozen=True)
class Ask:
    resources: Mapping[str, float]  # memory is in MiB
    minutes: float  # the least that backfill may cut it to


def parse_resources(text: str) -> dict[str, float]:
    """Such as `cpu=96,mem=1.50T,node=1,gres/gpu=2`."""
    found = re.findall(r"([^,=]+)=([\d.]+)([KMGTP]?)", text)
    return {name: float(number) * _MIB.get(unit, 1) for name, number, unit in found}


def parse_limits(record: str) -> Limits:
    """Of a line of `scontrol --oneliner show assoc_mgr`, where `N` stands for no limit."""
    limits: Limits = {}
    for key, text in _SHARED.findall(record):
        for resource, most, used in re.findall(r"(?:^|,)(?:([^,=]+)=)?(\d+)\(([\d.]+)\)", text):
            limits[key, resource] = float(most), float(used)
    return limits


def binding(
    qos: Sequence[Holder], associations: Sequence[Holder], limit_factor: float
) -> Iterator[tuple[str, tuple[str, str], float, float]]:
    """The first QOS to set a limit overrides the other, and every association."""
    taken = set[tuple[str, str]]()
    for holder in qos:
        for (key, resource), figures in holder.limits.items():
            if (key, resource) not in taken:
                taken |= {(key, resource), (_REPLACES.get(key, key), resource)}
                yield holder.name, (key, resource), *figures
    for level, holder in enumerate(associations):
        for (key, resource), (most, used) in holder.limits.items():
            # The user's own association has inherited its parents' MaxJobs, or overrides them.
            if (key, resource) not in taken and (key != "MaxJobs" or not level):
                factor = limit_factor if key == "GrpTRES" else 1
                yield holder.name, (key, resource), most * factor, used


def exceeded(
    limit: tuple[str, str], most: float, used: float, ask: Ask, driver: Ask | None, reason: str
) -> str | None:
    """How the job is above the limit, if no other job's end can change that.

    `driver` is the job that we run in, if it counts against this limit: it outlasts ours.
    """
    key, resource = limit
    if key in ("GrpTRESMins", "GrpWall"):  # a budget, which not every site enforces in advance
        needed = ask.resources.get(resource, 1 if key == "GrpWall" else 0) * ask.minutes
        is_named = re.search("Grp.*(?<!Run)(Minutes|Wall)", reason)
        if not (is_named and needed and used + needed > most):
            return None
        left = f"{max(most - used, 0):.0f} left of {_amount(resource, most, '')}"
        return f"has {left} ({key}), and the job needs {needed:.0f}"
    if not (needed := ask.resources.get(resource, 0) if resource else 1):
        return None
    if "RunMins" in key:
        needed, held = needed * ask.minutes, 0.0
    else:
        held = 0 if driver is None else driver.resources.get(resource, 0) if resource else 1
        held *= resource != "node"  # two jobs on one node count as one
    if needed + held <= most:
        return None
    unit = "" if "RunMins" in key else resource
    words = f"allows {_amount(resource, most, unit)} ({key})"
    words += f", and the job asks for {_amount('', needed, unit)}" * bool(resource)
    if needed <= most:
        words += f", while the job that runs vizdask itself holds {_amount('', held, unit)}"
    return words


def _amount(resource: str, number: float, unit: str) -> str:
    figure = format_memory(int(number * MB)) if unit == "mem" else f"{number:.0f}"
    return f"{resource}={figure}" if resource else figure
