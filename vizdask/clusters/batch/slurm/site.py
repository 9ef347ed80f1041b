"""What Slurm says about a partition."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from vizdask.clusters.backend import BatchError
from vizdask.clusters.batch.slurm.commands import call
from vizdask.clusters.hardware.partition import NodeFacts, SiteFacts
from vizdask.config.profiles.profile import ProfileFile
from vizdask.config.units import MB, counted, parse_duration
from vizdask.errors import suggest

_PATIENCE_S = 10

Record = dict[str, str]


def ask_slurm(source: ProfileFile, hosts: str | None = None) -> SiteFacts | None:
    """About a profile's partition, or about these of its nodes. None if Slurm does not answer."""
    queue = source.profile.partition or source.name
    try:
        partitions = read_partitions()
        if queue not in partitions:
            raise source.place("partition").error(
                f"Slurm has no partition '{queue}'. {suggest(queue, partitions)}"
            )
        barred = None if hosts else _hosts_in(source, "--exclude=|-x ?")
        chosen = hosts or _hosts_in(source, "--nodelist=|-w ?")
        hosts = chosen or partitions[queue].get("Nodes", "(null)")
        records = _read_nodes(hosts) if hosts not in ("(null)", "") else []
        hidden = 0 if chosen else max(int(partitions[queue].get("TotalNodes", 0)) - len(records), 0)
        if barred:
            names = _host_names(barred)
            records = [record for record in records if record["NodeName"] not in names]
        site = replace(site_facts(partitions[queue], records, read_config()), hidden_nodes=hidden)
    except BatchError:
        return None
    if not site.nodes:
        raise source.place("partition").error(f"'{queue}' has no nodes. Choose another.")
    return site


def _hosts_in(source: ProfileFile, option: str) -> str | None:
    named = (re.fullmatch(rf"(?:{option})([\w.,\[\]-]+)", d) for d in source.profile.directives)
    return next((match[1] for match in named if match), None)


def read_partitions() -> dict[str, Record]:
    return {record["PartitionName"]: record for record in _show("PartitionName", "partition")}


def read_job(job_id: str) -> Record:
    """The id of an array's last task is also the array's, so Slurm lists all the others too."""
    return next((job for job in _show("JobId", "job", job_id) if job["JobId"] == job_id), {})


def node_limit(partition: Record, nodes: int) -> str | None:
    """How a job of so many nodes is outside the partition's limits, if it is."""
    least, most = partition.get("MinNodes", ""), partition.get("MaxNodes", "")
    if least.isdigit() and nodes < int(least):
        limit = f"MinNodes={least}"
    elif most.isdigit() and nodes > int(most):
        limit = f"MaxNodes={most}"
    else:
        return None
    return f"{partition['PartitionName']} has {limit}, and the job has {counted(nodes, 'node')}"


def _read_nodes(hosts: str) -> list[Record]:
    """Asking for a hidden node (a future one, or a cloud's that is off) is an error."""
    try:
        return _show("NodeName", "node", hosts)
    except BatchError as error:
        if error.busy:
            raise
        names = _host_names(hosts)
        if shown := [node for node in _show("NodeName", "node") if node["NodeName"] in names]:
            return shown
        raise


def _host_names(hosts: str) -> set[str]:
    return set(call("scontrol", "show", "hostnames", hosts, timeout_s=_PATIENCE_S).split())


def read_config() -> Record:
    return parse_config(call("scontrol", "show", "config", timeout_s=_PATIENCE_S))


def parse_config(text: str) -> Record:
    return dict(re.findall(r"(?m)^(\w+)[ \t]*=[ \t]*(.*?)\s*$", text))


def site_facts(partition: Record, nodes: Sequence[Record], config: Record) -> SiteFacts:
    limit, queue = None, partition["PartitionName"]
    with suppress(ValueError):  # UNLIMITED
        limit = parse_duration(partition.get("MaxTime", ""))
    keys = ("MaxMemPerCPU", "MaxMemPerNode")
    if not any(partition.get(key, "").strip("0").isdigit() for key in keys):  # then the cluster's
        partition = partition | {key: config[key] for key in keys if key in config}
    selection = partition.get("SelectTypeParameters", "NONE")
    selection = config.get("SelectTypeParameters", "") if selection == "NONE" else selection
    tracks_memory, remarks = "MEMORY" in selection.upper(), []
    if re.match(r"FORCE(?!:1$)", partition.get("OverSubscribe", "")) and not tracks_memory:
        remarks.append(
            "it gives each core to several jobs and tracks no memory, so cores are no barricade. "
            "Set 'max_nodes: 1', or choose another partition."
        )
    if (state := partition.get("State", "UP")) != "UP":
        remarks.append(f"Slurm has {queue} in state {state}, so no job starts there now.")
    present = [node for node in nodes if "FUTURE" not in node.get("State", "")]
    return SiteFacts([node_facts(n, partition) for n in present], limit, tracks_memory, remarks)


def parse_records(text: str, first_key: str) -> list[Record]:
    """`Key=Value` records. Free text comes late in a record, so a key's first value counts."""
    records = []
    for part in re.split(rf"(?m)^(?={first_key}=)", text)[1:]:
        records.append(dict(reversed(re.findall(r"(?<!\S)(\w+)=(\S*)", part))))
    return records


def node_facts(node: Record, partition: Record) -> NodeFacts:
    def number(record: Record, key: str, default: int) -> int:
        return int(record[key]) if record.get(key, "").isdigit() else default

    threads = number(node, "ThreadsPerCore", 1)
    total = number(node, "CPUTot", 1)
    if total == number(node, "Sockets", 0) * number(node, "CoresPerSocket", 0):
        threads = 1  # this site counts cores as CPUs
    cpus = number(node, "CPUEfctv", total - threads * number(node, "CoreSpecCount", 0))
    all_cpus, cpus = cpus, min(cpus, number(partition, "MaxCPUsPerNode", cpus))
    memory = number(node, "RealMemory", 1) - number(node, "MemSpecLimit", 0)
    memory = memory if memory > 1 else 0  # 1 is Slurm's default, where the site has stated none
    memory = memory * cpus // max(all_cpus, 1)  # the rest goes with the cores that others get
    memory = min(memory, number(partition, "MaxMemPerNode", 0) or memory)
    memory = min(memory, cpus * number(partition, "MaxMemPerCPU", 0) or memory)
    gpus = count_gpus(node.get("Gres", ""))
    on_loopback = node.get("NodeAddr", "").startswith(("127.", "localhost"))
    return NodeFacts(node["NodeName"], cpus, threads, memory * MB, gpus, on_loopback)


def count_gpus(gres: str) -> int:
    """In text such as `gpu:a100:3(S:2,4),nsight:no_consume:1`."""
    resources = re.sub(r"\(.*?\)", "", gres).split(",")
    return sum(int(m[1]) for r in resources if (m := re.fullmatch(r"gpu(?::.*)?:(\d+)", r)))


def _show(first_key: str, *what: str) -> list[Record]:
    reply = call("scontrol", "--all", "--oneliner", "show", *what, timeout_s=_PATIENCE_S)
    return parse_records(reply, first_key)
