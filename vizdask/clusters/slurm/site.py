"""What Slurm says about a partition."""

import re
from contextlib import suppress

from vizdask.clusters.backend import BatchError
from vizdask.clusters.slurm.commands import call
from vizdask.errors import suggest
from vizdask.hardware.partition import NodeFacts, SiteFacts
from vizdask.hardware.profiles import ProfileFile
from vizdask.units import MB, parse_duration

_PATIENCE_S = 10


def ask_slurm(source: ProfileFile) -> SiteFacts | None:
    """None if Slurm does not answer."""
    queue = source.profile.partition or source.name
    try:
        partitions = {r["PartitionName"]: r for r in _show("PartitionName", "partition")}
        if queue not in partitions:
            raise source.place("partition").error(
                f"Slurm has no partition '{queue}'. {suggest(queue, partitions)}"
            )
        hosts = partitions[queue].get("Nodes", "(null)")
        if hosts == "(null)":
            raise source.place("partition").error(f"'{queue}' has no nodes. Choose another.")
        nodes = [node_facts(r, partitions[queue]) for r in _show("NodeName", "node", hosts)]
        config = call("scontrol", "show", "config", timeout_s=_PATIENCE_S)
    except BatchError:
        return None
    limit = None
    with suppress(ValueError):  # UNLIMITED
        limit = parse_duration(partitions[queue].get("MaxTime", ""))
    tracked = re.search(r"^SelectTypeParameters\s*=.*MEMORY", config, re.MULTILINE | re.IGNORECASE)
    return SiteFacts(nodes, limit, bool(tracked)) if nodes else None


def parse_records(text: str, first_key: str) -> list[dict[str, str]]:
    """`Key=Value` records. Free text comes late in a record, so a key's first value counts."""
    records = []
    for part in re.split(rf"(?m)^(?={first_key}=)", text)[1:]:
        records.append(dict(reversed(re.findall(r"(?<!\S)(\w+)=(\S*)", part))))
    return records


def node_facts(node: dict[str, str], partition: dict[str, str]) -> NodeFacts:
    def number(record: dict[str, str], key: str, default: int) -> int:
        return int(record[key]) if record.get(key, "").isdigit() else default

    threads = number(node, "ThreadsPerCore", 1)
    total = number(node, "CPUTot", 1)
    if total == number(node, "Sockets", 0) * number(node, "CoresPerSocket", 0):
        threads = 1  # this site counts cores as CPUs
    cpus = number(node, "CPUEfctv", total - threads * number(node, "CoreSpecCount", 0))
    cpus = min(cpus, number(partition, "MaxCPUsPerNode", cpus))
    memory = number(node, "RealMemory", 1) - number(node, "MemSpecLimit", 0)
    memory = min(memory, number(partition, "MaxMemPerNode", 0) or memory)
    memory = min(memory, cpus * number(partition, "MaxMemPerCPU", 0) or memory)
    resources = re.sub(r"\(.*?\)", "", node.get("Gres", "")).split(",")
    gpus = sum(int(m[1]) for r in resources if (m := re.fullmatch(r"gpu(?::.*)?:(\d+)", r)))
    on_loopback = node.get("NodeAddr", "").startswith(("127.", "localhost"))
    return NodeFacts(node["NodeName"], cpus, threads, memory * MB, gpus, on_loopback)


def _show(first_key: str, *what: str) -> list[dict[str, str]]:
    reply = call("scontrol", "--all", "--oneliner", "show", *what, timeout_s=_PATIENCE_S)
    return parse_records(reply, first_key)
