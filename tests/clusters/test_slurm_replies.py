import os
from types import SimpleNamespace as Stub

import pytest

from vizdask.clusters.backend import BatchError, ConnectionInfo, JobStatus
from vizdask.clusters.batch.slurm.accounting import parse_accounts
from vizdask.clusters.batch.slurm.queue import parse_queue
from vizdask.clusters.batch.slurm.site import node_facts, parse_records
from vizdask.clusters.batch.slurm.system import Slurm
from vizdask.config.profiles.profile import Profile
from vizdask.config.units import MB

NODE = "NodeName=g1 CoresPerSocket=24 Sockets=2 ThreadsPerCore=2 OS=Linux 5.4 #1 RealMemory=1000"


@pytest.mark.parametrize(
    ("more", "partition", "expected"),
    [
        ("CPUTot=96 Gres=(null)", {}, (96, 2, 1000, 0)),
        ("CPUTot=48 Gres=gpu:2(S:1)", {}, (48, 1, 1000, 2)),
        ("CPUTot=96 CPUEfctv=92 MemSpecLimit=100", {}, (92, 2, 900, 0)),
        ("CPUTot=96 CoreSpecCount=2 Reason=had RealMemory=5", {}, (92, 2, 1000, 0)),
        ("CPUTot=96 Gres=gpu:a100:3(S:2,4,7),gpu:t4:1,shard:8", {}, (96, 2, 1000, 4)),
        ("CPUTot=96", {"MaxMemPerCPU": "10", "MaxCPUsPerNode": "80"}, (80, 2, 800, 0)),
        ("CPUTot=96", {"MaxMemPerNode": "UNLIMITED"}, (96, 2, 1000, 0)),
    ],
)
def test_a_node_offers_what_slurm_can_grant(more, partition, expected):
    (record,) = parse_records(f"{NODE} {more}\n", "NodeName")
    facts = node_facts(record, partition)
    assert (facts.cpus, facts.threads_per_core, facts.memory_bytes // MB, facts.gpus) == expected


def test_the_queue_gives_states_reasons_and_the_time_left():
    reply = "7|PENDING|1-00:00:00||N/A|N/A|ReqNodeNotAvail, Reserved\n"
    reply += "8|RUNNING|3:05|g1|100|900|None\n9|OUT_OF_MEMORY|INVALID|g2|100|130|x\n"
    assert parse_queue(reply) == {
        "7": JobStatus("pending", "ReqNodeNotAvail, Reserved", "", 86400),
        "8": JobStatus("running", "RUNNING", "g1", 185),
        "9": JobStatus("memory", "OUT_OF_MEMORY", "g2", None, (100, 130)),
    }


def test_the_accounts_give_our_ended_jobs_only():
    reply = "7|ours|100|160|96\n8|ours|100|Unknown|4\n9|ours|None|120|0\n6|old|1|2|3\n"
    assert parse_accounts(reply, "ours") == {"7": {"held_from": 100, "held_until": 160, "cpus": 96}}


@pytest.mark.parametrize(
    ("name", "reason", "state", "is_frozen"),
    [
        ("REQUEUE_FED", "None", "pending", False),
        ("RESV_DEL_HOLD", "ReservationDeleted", "taken", False),
        ("SUSPENDED", "None", "running", True),
    ],
)
def test_only_what_cannot_pass_ends_a_job(name, reason, state, is_frozen):
    status = parse_queue(f"7|{name}|1:00||N/A|N/A|{reason}")["7"]
    assert (status.state, status.is_frozen) == (state, is_frozen)


def test_in_a_federation_the_cluster_that_has_the_job_counts():
    revoked = "67108891|REVOKED|UNLIMITED||1798593566|NONE|None"
    others = {
        "running": "67108891|RUNNING|3:05|far-1|1798593561|1830129561|None",
        "taken": "67108891|CANCELLED|3:05|far-1|1798593561|1798593566|None",
        "pending": "4294967294|REVOKED|UNLIMITED||1798593561|1798593561|None",
    }
    for state, line in others.items():
        for reply in (f"{revoked}\n{line}", f"{line}\n{revoked}"):
            assert parse_queue(reply)["67108891"].state == state
    reply = "7|PENDING|1:00||N/A|N/A|Resources\n7|PENDING|1:00||N/A|N/A|PartitionConfig"
    assert parse_queue(reply)["7"].state == "pending"


@pytest.fixture
def submit(tmp_path, monkeypatch):
    """To stand-ins on the cluster `here`, which note their arguments."""
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")

    def with_reply(reply, scontrol="ClusterName = here", **profile):
        for tool, text in {
            "sbatch": reply,
            "scontrol": scontrol,
            "scancel": "",
        }.items():
            (tmp_path / tool).write_text(f'#!/bin/sh\necho "$@" > "$0.log"; echo "{text}"\n')
            (tmp_path / tool).chmod(0o755)
        order = Stub(pool=Stub(partition=Stub(profile=Profile(**profile))))
        return Slurm().submit(
            tmp_path / "job.sh", order, ConnectionInfo(tmp_path.name, "", tmp_path, None, True)
        )

    return with_reply


def test_a_job_that_lands_on_another_cluster_is_cancelled_there(submit, tmp_path):
    assert [submit(reply) for reply in ("7", "filter: 2 notes\n7;here")] == ["7", "7"]
    with pytest.raises(BatchError, match=r"cluster far.*SLURM_CLUSTERS"):
        submit("8;far")
    assert (tmp_path / "scancel.log").read_text() == "--clusters=far 8\n"


def test_a_federated_job_stays_on_this_cluster_unless_the_profile_chooses(submit, tmp_path):
    federation = "Federation: fed\nSelf:       here:10.0.0.1:6817 ID:1 FedState:ACTIVE Features:\n"
    federation += "Sibling:    far:10.0.0.2:6817 ID:2 FedState:ACTIVE Features: Synced:Yes"
    assert submit("7;here", federation) == "7"
    assert "--clusters=here " in (tmp_path / "sbatch.log").read_text()
    assert submit("8;far", federation, directives=["-M here,far"]) == "8"
    assert "--clusters" not in (tmp_path / "sbatch.log").read_text()


def test_who_pays_goes_on_the_command_line_where_it_beats_variables(submit, tmp_path):
    submit("7", qos="high", directives=["--account=aero", "--constraint=ib"])
    words = (tmp_path / "sbatch.log").read_text().split()
    assert [word for word in words if "=aero" in word or "=high" in word or "=ib" in word] == [
        "--account=aero",
        "--qos=high",
    ]
