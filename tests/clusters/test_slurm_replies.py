import pytest

from vizdask.clusters.backend import JobStatus
from vizdask.clusters.slurm.accounting import parse_accounts
from vizdask.clusters.slurm.queue import parse_queue
from vizdask.clusters.slurm.site import node_facts, parse_records
from vizdask.units import MB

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
