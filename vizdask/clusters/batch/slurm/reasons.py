"""Which of Slurm's reasons for pending can never clear.

Unless a site has told it to refuse them, Slurm accepts jobs that break a limit, and keeps them.
"""

import math
import os
import re
import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress

from vizdask.clusters.backend import BatchError, JobStatus
from vizdask.clusters.batch.slurm import limits, site
from vizdask.clusters.batch.slurm.commands import call
from vizdask.clusters.batch.slurm.limits import Ask, Holder
from vizdask.clusters.batch.slurm.site import Record
from vizdask.config.units import parse_duration

_CHECK = "Check the profile's 'node' and 'directives'."
_SMALLER = "Give the profile a smaller 'node', or another 'qos' or 'account'."
_WHO_PAYS = "Give the profile another 'qos' or 'account'."
# Those that say so themselves, and what helps. Some come as sentences.
_FINAL = {
    r"PartitionTimeLimit|(QOS|Assoc)Max(WallDuration|\w+Minutes)PerJob\w*": (
        "Lower 'walltime' in the profile."
    ),
    r"(QOS|Assoc)Max\w+Per(Job|Node)\w*": _SMALLER,
    r"QOSMin\w+|InvalidQOS|(Account|QOS)NotAllowed|Job's (QOS|account) not .*": _WHO_PAYS,
    r"uid \d+ not in group permitted .*": "Choose another partition.",
    r"BadConstraints|MaxMemPerLimit|DependencyNeverSatisfied|ReservationInvalid": _CHECK,
}
_SHARED = r"(QOS|Assoc)(Grp|Max)\w+|Max\w+Per(Account|User)"
# These may or may not clear: the first is also given while nodes are drained, and 23.11 gives the
# second for sound jobs where there is no accounting database. The third is final, but it is
# backfill's word for any of a partition's limits.
_DOUBTFUL = re.compile(f"PartitionNodeLimit|InvalidAccount|PartitionConfig|{_SHARED}")
_LEAST_PAUSE_S = 20
_LONGEST_PAUSE_S = 600  # a budget runs out, or a limit is lowered, under the same reason
_PATIENCE_S = 10


def final(reason: str) -> JobStatus | None:
    fix = next((fix for pattern, fix in _FINAL.items() if re.fullmatch(pattern, reason)), None)
    return JobStatus("barred", f"it can never start ({reason}). {fix}") if fix else None


class Doubts:
    """Looks up the figures behind one run's doubtful reasons, seldom, to spare the controller."""

    def __init__(self, ours: tuple[str, ...]) -> None:
        self._ours = ours  # squeue's options for the run's jobs
        self._cleared: set[tuple[str, str]] = set()  # ids and reasons
        self._asked_at, self._pause_s = -math.inf, _LEAST_PAUSE_S

    def settle(self, queue: Mapping[str, JobStatus]) -> dict[str, JobStatus]:
        """The jobs that can never start. Where Slurm does not tell, they are waited for."""
        doubtful = {
            job_id: status.words
            for job_id, status in queue.items()
            if status.state == "pending" and _DOUBTFUL.fullmatch(status.words)
        }
        pause = _LONGEST_PAUSE_S if doubtful.items() <= self._cleared else self._pause_s
        barred: dict[str, JobStatus] = {}
        if not doubtful or time.monotonic() < self._asked_at + pause:
            return barred
        self._asked_at = time.monotonic()
        try:
            for (reason, _), ids in self._alike(doubtful).items():
                if why := _why_never(ids[0], reason):
                    status = JobStatus("barred", f"it can never start ({reason}): {why}")
                    barred |= dict.fromkeys(ids, status)
        except BatchError:  # a passing fault, or a site that never lets us ask
            self._pause_s = min(2 * self._pause_s, _LONGEST_PAUSE_S)
        else:
            self._cleared, self._pause_s = set(doubtful.items()), _LEAST_PAUSE_S
        return barred

    def _alike(self, reasons: Mapping[str, str]) -> dict[tuple[str, str], list[str]]:
        groups = defaultdict(list)
        for line in call("squeue", *self._ours, "--format=%i|%P %q %a %c %m %b").splitlines():
            job_id, _, shape = line.partition("|")
            if job_id in reasons:
                groups[reasons[job_id], shape].append(job_id)
        return groups


def _why_never(job_id: str, reason: str) -> str | None:
    if reason == "InvalidAccount":
        is_enforced = "assoc" in site.read_config().get("AccountingStorageEnforce", "")
        return f"its account is closed to you. {_WHO_PAYS}" if is_enforced else None
    job, partitions = site.read_job(job_id), site.read_partitions()
    unfit = f"it does not suit its partition. {_CHECK}" if reason == "PartitionConfig" else None
    if not (partition := partitions.get(job.get("Partition", ""))):  # a directive has named several
        return unfit
    if reason.startswith("Partition"):
        why = site.node_limit(partition, int(re.split(r"\D", job["NumNodes"])[0]))
        return f"{why}. Choose another partition." if why else _time_limit(job, partition) or unfit
    return _shared_limit(job, partitions, reason)


def _time_limit(job: Record, partition: Record) -> str | None:
    with suppress(ValueError):  # UNLIMITED
        if 60 * _ask(job, 1).minutes > parse_duration(most := partition.get("MaxTime", "")):
            return f"its partition has MaxTime={most}. Lower 'walltime' in the profile."
    return None


def _shared_limit(job: Record, partitions: Mapping[str, Record], reason: str) -> str | None:
    names = _qos_names(job, partitions)
    columns = "format=Name,Flags,LimitFactor,UsageFactor"
    reply = call("sacctmgr", "-nP", "show", "qos", ",".join(names), columns, timeout_s=_PATIENCE_S)
    rows = {name: rest for name, *rest in (line.split("|") for line in reply.splitlines())}
    if not names or any(len(rows.get(name, ())) != 3 for name in names):
        return None
    flags, _, usage_factor = rows[names[-1]]
    names = names[::-1] if "OverPartQOS" in flags else names
    limit_factor = next((float(rows[name][1]) for name in names if rows[name][1]), 1.0)
    ask = _ask(job, float(usage_factor or 1) if "UsageFactorSafe" in flags else 1)
    qos = [Holder(f"QOS {name}", _qos_limits(name, job["Account"])) for name in names]
    associations = _associations(job) if reason.startswith("Assoc") else []
    driver = site.read_job(own) if (own := os.environ.get("SLURM_JOB_ID")) else {}
    # Those of the job's limits that the driver's own job is sure to count against too.
    shared = {f"QOS {name}" for name in _qos_names(driver, partitions)}
    if same_account := driver.get("Account") == job["Account"]:
        shared |= {holder.name for holder in associations}
    for name, limit, most, used in limits.binding(qos, associations, limit_factor):
        counts = name in shared and (same_account or not limit[0].endswith("PA"))
        beside = _ask(driver, 1) if counts and used else None
        if words := limits.exceeded(limit, most, used, ask, beside, reason):
            is_size = limit[1] and limit[0] != "GrpTRESMins"
            return f"{name} {words}. {_SMALLER if is_size else _WHO_PAYS}"
    return None


def _qos_names(job: Record, partitions: Mapping[str, Record]) -> list[str]:
    """The partition's, and then the job's own."""
    names = partitions.get(job.get("Partition", ""), {}).get("QoS"), job.get("QOS")
    return [name for name in dict.fromkeys(names) if name and name not in ("N/A", "(null)")]


def _ask(job: Record, usage_factor: float) -> Ask:
    seconds = 60.0
    for key in ("TimeLimit", "TimeMin"):
        with suppress(ValueError):  # UNLIMITED or N/A
            seconds = parse_duration(job.get(key, ""))
    listed = (job.get(key, "") for key in ("AllocTRES", "ReqTRES", "TRES"))  # the last before 23.02
    return Ask(
        next(filter(None, map(limits.parse_resources, listed)), {}), seconds / 60 * usage_factor
    )


def _qos_limits(name: str, account: str) -> limits.Limits:
    """A QOS lists its limits again for each account and user that has jobs in it."""
    record = "".join(line for line in _held("qos", f"qos={name}") if line.startswith("QOS="))
    blocks = re.findall(r"(\S+)=\{(.*?)\}", record)
    user = rf"(.*\()?{os.getuid()}\)?"
    ours = [
        text
        for who, text in blocks
        if (re.fullmatch(user, who) if "MaxJobsPU" in text else who == account)
    ]
    return limits.parse_limits(" ".join([record.partition("Account Limits")[0], *ours]))


def _associations(job: Record) -> list[Holder]:
    """The user's own in the job's account, and then each account above that Slurm lets us see."""
    found, account = list[Holder](), job["Account"]
    while account:
        lines = [line for line in _held("assoc", f"accounts={account}") if "UserName=" in line]
        records = [(site.parse_records(line, "ClusterName")[0], line) for line in lines]
        if not found:
            own = {
                r["Partition"]: x for r, x in records if r["UserName"].endswith(f"({os.getuid()})")
            }
            line = own.get(job["Partition"]) or own.get("", "")
            found.append(Holder(f"your association with {account}", limits.parse_limits(line)))
        record, line = next(((r, x) for r, x in records if not r["UserName"]), ({}, ""))
        found.append(Holder(f"account {account}", limits.parse_limits(line)))
        account = record.get("ParentAccount", "").partition("(")[0]
    return found


def _held(kind: str, choice: str) -> list[str]:
    """What the controller itself enforces."""
    options = ("--oneliner", "show", "assoc_mgr", f"flags={kind}", choice)
    return call("scontrol", *options, timeout_s=_PATIENCE_S).splitlines()
