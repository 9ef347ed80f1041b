"""Jobs that can never start, and those that only wait.

QOS and associations need a database, so stand-ins reply here, in the form in which Slurm 22.05 did.
"""

import itertools
import os
import re
from types import SimpleNamespace as Stub

import pytest

from tests.support.minislurm import wait_for
from tests.support.queue import shipped_pools
from vizdask.clusters.backend import JobStatus
from vizdask.clusters.batch.slurm import reasons as slurm_reasons
from vizdask.clusters.batch.slurm.queue import parse_queue
from vizdask.clusters.batch.slurm.system import Slurm
from vizdask.clusters.scaling.health import MOST_TAKEN, Health
from vizdask.clusters.scaling.job_tracker import JobTracker
from vizdask.clusters.scaling.jobs import Job
from vizdask.store.event_log import EventLog

UID = os.getuid()
RUNS = (f"limits-{number}" for number in itertools.count())
JOB = (
    "JobId={} JobName=run Account={} QOS={} TimeLimit=04:00:00 TimeMin=00:30:00 Partition={} "
    "NumNodes=1-1 ReqTRES=cpu={},mem=700G,node=1,billing=96,gres/gpu=2 AllocTRES=(null)\n"
)


def resources(**limits):
    names = ("cpu", "mem", "energy", "node", "billing", "fs/disk", "gres/gpu")
    return ",".join(f"{name}={limits.get(name.rpartition('/')[2], 'N(0)')}" for name in names)


def group(jobs="N(0)", wall="N(0.00)", grp=(), mins=(), run=()):
    return (
        f"GrpJobs={jobs} GrpJobsAccrue=N(1) GrpSubmitJobs=N(1) GrpWall={wall} "
        f"GrpTRES={resources(**dict(grp))} GrpTRESMins={resources(**dict(mins))} "
        f"GrpTRESRunMins={resources(**dict(run))}"
    )


def qos(name="own", user=(), account=(), user_jobs="N(0)", who=UID, row="||1.000000", **whole):
    def block(whose, per, jobs, limits):
        return (
            f"{whose}={{MaxJobs{per}={jobs} MaxJobsAccrue{per}=N(1) MaxSubmitJobs{per}=N(2) "
            f"MaxTRES{per}={resources(**dict(limits))}}}"
        )

    record = (
        f"QOS={name}(2) UsageRaw=0.000000 {group(**whole)} MaxWallPJ= MaxTRESPJ= Priority=0 "
        f"Account Limits= {block('aero', 'PA', 'N(0)', account)} "
        f"User Limits= {block(who, 'PU', user_jobs, user)} {block(f'9{UID}', 'PU', 'N(0)', {})}"
    )
    return {f"qos={name}": f"QOS Records\n{record}", f"row-{name}": f"{name}|{row}"}


def accounts(own=(), max_jobs="", **parent):
    def line(name, user, above, limits, jobs=""):
        return (
            f"ClusterName=c Account={name} UserName={user} Partition= Priority=0 ID=4 "
            f"ParentAccount={above} Lft=3 {group(**dict(limits))} MaxJobs={jobs} MaxJobsAccrue=\n"
        )

    return qos() | {
        "accounts=aero": line("aero", "", "dept(3)", {})
        + line("aero", f"other(9{UID})", "", {"grp": {"cpu": "1(0)"}})
        + line("aero", f"ada({UID})", "", own, max_jobs),
        "accounts=dept": line("dept", "", "root(1)", parent),
        "accounts=root": line("root", "", "", {}),
    }


@pytest.fixture
def pending(tmp_path, monkeypatch):
    """The status of a job of 96 CPUs, 700 GB and 2 GPUs that pends for a reason."""
    scripts = {
        "squeue": 'case "$*" in *%T*) cat queue;; *) echo "7|gpu own aero 96";; esac',
        "scontrol": 'echo >> asked; for last; do :; done; cat "./$last"',
        "sacctmgr": "cat row-*",
    }
    for tool, script in scripts.items():
        (tmp_path / tool).write_text(f"#!/bin/sh\ncd {tmp_path}\n{script}\n")
        (tmp_path / tool).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    run = next(RUNS)

    def status(reason, replies):
        partition_qos = "part" if "qos=part" in replies else "N/A"
        defaults = {
            "queue": f"7|PENDING|4:00:00||N/A|N/A|{reason}",
            "7": JOB.format(7, "aero", "own", "gpu", 96),
            "partition": f"PartitionName=gpu QoS={partition_qos} MaxNodes=UNLIMITED MinNodes=0",
        }
        for name, text in (defaults | replies).items():
            (tmp_path / name).write_text(text + "\n")
        return Slurm().read_queue(run)["7"]

    return status


CPUS, GROUP = "QOSMaxCpuPerUserLimit", "AssocGrpCpuLimit"
LOW, HIGH = {"cpu": "50(0)"}, {"cpu": "100(96)"}


@pytest.mark.parametrize(
    ("reason", "replies", "words"),
    [
        (CPUS, qos(user=LOW), "QOS own allows cpu=50 (MaxTRESPU), and the job asks for 96"),
        (CPUS, qos(user={"cpu": "50(40)"}, who=f"ada({UID})"), "cpu=50"),  # as later Slurms write
        (CPUS, qos(user=HIGH), None),
        (CPUS, qos(user={"cpu": "96(96)"}), None),
        (CPUS, qos(user=HIGH | {"gpu": "1(0)"}), "gres/gpu=1"),
        (CPUS, qos(user=HIGH | {"energy": "0(0)"}), None),
        (CPUS, qos(user=HIGH) | qos("part", user=LOW), "QOS part"),
        (CPUS, qos(user=LOW) | qos("part", user=HIGH), None),
        (CPUS, qos(user=HIGH, row="OverPartQOS||1.000000") | qos("part", user=LOW), None),
        (CPUS, {}, None),  # the figures are kept from us
        ("MaxMemoryPerAccount", qos(account={"mem": "716799(0)"}), "asks for 700 GB"),
        ("MaxMemoryPerAccount", qos(account={"mem": "716800(9)"}), None),
        ("QOSMaxJobsPerUserLimit", qos(user_jobs="0(0)"), "allows 0 (MaxJobsPU)"),
        ("QOSMaxJobsPerUserLimit", qos(user_jobs="1(1)"), None),
        ("QOSGrpNodeLimit", qos(grp={"node": "0(0)"}), "node=0 (GrpTRES)"),
        ("QOSGrpCPURunMinutesLimit", qos(run={"cpu": "2879(0)"}), "asks for 2880"),
        ("QOSGrpCPURunMinutesLimit", qos(run={"cpu": "2880(2000)"}), None),
        ("QOSGrpWallLimit", qos(wall="60(61.50)"), "has 0 left of 60 (GrpWall)"),
        (GROUP, accounts(grp=LOW), "account dept allows cpu=50"),
        (GROUP, accounts({"grp": LOW}), "your association with aero allows cpu=50"),
        (GROUP, accounts(grp=HIGH), None),
        (GROUP, accounts(grp=LOW) | qos(row="|2.000000|1.000000"), None),
        (GROUP, accounts(grp=LOW) | qos(grp=HIGH), None),
        (GROUP, accounts(grp=HIGH, mins={"cpu": "9000(8000)"}), None),
        ("AssocMaxJobsLimit", accounts(max_jobs="0(0)"), "(MaxJobs)"),
        ("AssocMaxJobsLimit", accounts(max_jobs="2(2)"), None),
        ("AssocGrpBillingMinutes", accounts(mins={"billing": "9000(8000)"}), "has 1000 left"),
        ("AssocGrpBillingMinutes", accounts(mins={"billing": "9000(6000)"}), None),
        ("InvalidAccount", {"config": "AccountingStorageEnforce = associations"}, "is closed"),
        ("InvalidAccount", {"config": "AccountingStorageEnforce = none"}, None),
        ("PartitionNodeLimit", {}, None),  # its nodes are drained
    ],
)
def test_a_shared_limit_bars_only_a_job_that_is_above_it_alone(reason, replies, words, pending):
    status = pending(reason, replies)
    assert status.state == ("barred" if words else "pending")
    assert reason in status.words
    assert (words or reason) in status.words


@pytest.mark.parametrize(
    ("drivers_qos", "limits", "state"),
    [
        ("own", {"user_jobs": "1(1)"}, "barred"),
        ("own", {"user": {"cpu": "96(2)"}}, "barred"),
        ("own", {"user": {"cpu": "98(50)"}, "user_jobs": "2(2)"}, "pending"),
        ("service", {"user_jobs": "1(1)"}, "pending"),
    ],
)
def test_the_drivers_own_job_is_not_waited_for(drivers_qos, limits, state, pending, monkeypatch):
    monkeypatch.setenv("SLURM_JOB_ID", "5")
    driver = JOB.format(5, "aero", drivers_qos, "cpu", 2)
    assert pending(CPUS, qos(**limits) | {"5": driver}).state == state


def test_the_figures_are_not_asked_for_at_every_poll(pending, tmp_path):
    pending(CPUS, qos(user=HIGH))
    (tmp_path / "asked").unlink()
    assert pending(CPUS, {}).state == "pending"
    assert not (tmp_path / "asked").exists()


def test_a_site_that_refuses_the_figures_is_asked_ever_less_often(pending, tmp_path, monkeypatch):
    (tmp_path / "sacctmgr").write_text(f"#!/bin/sh\necho >> {tmp_path}/refused; exit 1\n")
    for seconds in range(0, 1000, 25):
        monkeypatch.setattr(slurm_reasons, "time", Stub(monotonic=lambda now=seconds: now))
        assert pending(CPUS, {}).state == "pending"
    assert 2 <= len((tmp_path / "refused").read_text()) <= 5


@pytest.mark.parametrize(
    ("state", "reasons"),
    [
        (
            "barred",
            [
                *("QOSMaxCpuPerNode", "AssocMaxGRESPerJob", "QOSMaxWallDurationPerJobLimit"),
                *("QOSMinGRES", "BadConstraints", "DependencyNeverSatisfied", "InvalidQOS"),
                "Job's QOS not permitted to use this partition (b allows high not normal)",
                "Job's account not permitted to use this partition (g denies aero including aero)",
                "uid 1000 not in group permitted to use this partition (f). groups allowed: cfd",
            ],
        ),
        ("failed", ["launch failed requeued held", "JobHoldMaxRequeue"]),
        (
            "pending",
            [
                *("Resources", "Priority", "PartitionDown", "JobHeldAdmin", "Licenses"),
                *("Dependency", "Reservation", "MaxPoweredUpNodes", "QOSUsageThreshold"),
                "ReqNodeNotAvail, Reserved for maintenance",
            ],
        ),
    ],
)
def test_other_reasons_speak_for_themselves(state, reasons):
    for reason in reasons:
        status = parse_queue(f"7|PENDING|1:00||N/A|N/A|{reason}")["7"]
        assert (status.state, reason in status.words) == (state, True)


def test_a_real_slurm_bars_what_breaks_a_partitions_limits_and_not_what_waits(slurm):
    run, flags = next(RUNS), ("--parsable", "-N1", "-o/dev/null", "--wrap=true")
    slurm.occupy("small", 1)
    asked = {"MinNodes=2": ["-pwide"], "Lower .walltime": ["-pcapped", "-t99"], "": ["-psmall"]}
    ids = {why: slurm("sbatch", f"-J{run}", *flags, *more).strip() for why, more in asked.items()}
    wait_for(lambda: "None" not in slurm("squeue", "-h", "-tPD", "-o%r"))
    queue = Slurm().read_queue(run)
    for why, job_id in ids.items():
        assert queue[job_id].state == ("barred" if why else "pending")
        assert re.search(why, queue[job_id].words)
    # Slurm's two schedulers give different reasons, and either may have been the last to look.
    pending = dict.fromkeys(ids.values(), JobStatus("pending", "PartitionConfig"))
    settled = slurm_reasons.Doubts(("--noheader",)).settle(pending)
    assert all(re.search(why, settled[job_id].words) for why, job_id in ids.items())


def test_a_partition_is_kept_while_jobs_of_another_size_are_on_it():
    health = Health(Stub(name="gpu"))
    health.barred("too large", has_jobs=True, now=0)
    assert (health.given_up, health.paused_until > 0) == (None, True)
    health.emptied()
    assert health.paused_until == 0
    health.barred("too large", has_jobs=False, now=1)
    assert "too large" in health.given_up


@pytest.mark.parametrize(("sizes", "warnings"), [([3, 3, 3], 0), ([3, 3, 1], 1)])
def test_the_limit_is_named_once_when_a_smaller_job_keeps_the_run_going(sizes, warnings):
    told, (pool,) = [], shipped_pools("od_b6000")["base"]
    tracker = JobTracker(Stub(add_plugin=lambda plugin: None), None, EventLog(None, told.append))
    tracker.health["od_b6000"] = Health(pool.partition)
    tracker.jobs |= {str(i): Job(str(i), pool, size, 0, 0) for i, size in enumerate(sizes)}
    for name in "01":
        job = tracker.jobs.pop(name)
        job.status = slurm_reasons.final("QOSMaxCpuPerJobLimit")
        tracker._note_false_start(job, hung=False)
    assert ["QOSMaxCpuPerJobLimit" in event["message"] for event in told] == [True] * warnings


def test_jobs_that_are_always_taken_away_are_not_submitted_without_end():
    health = Health(Stub(name="gpu"))
    for _ in range(500):  # one scancel
        health.taken("CANCELLED", submitted_at=0, has_workers=False, now=1)
    health.connected()
    for turn in range(1, MOST_TAKEN + 1):
        assert not health.given_up
        health.taken("CANCELLED", submitted_at=2 * turn, has_workers=False, now=2 * turn + 1)
    assert "CANCELLED" in health.given_up
