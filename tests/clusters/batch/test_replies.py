"""Queues as Grid Engine, PBS and LSF print them."""

from datetime import datetime

import pytest

from vizdask.clusters.backend import BatchError, JobStatus
from vizdask.clusters.batch import lsf, pbs, sge
from vizdask.clusters.batch.jobs import Deadlines

RUN = "vizdask-0a1b2c3d"


def sge_job(number, letters, name=RUN, more=""):
    cells = f"<JB_job_number>{number}</JB_job_number><JB_name>{name}</JB_name>"
    return f"<job_list>{cells}<state>{letters}</state>{more}</job_list>"


@pytest.mark.parametrize(("start", "limit"), [("10:00:00", "3600"), ("10:00:00.000", "01:00:00")])
def test_the_replies_of_grid_engine_become_job_states(start, limit):
    placed = (
        f"<JAT_start_time>2030-03-02T{start}</JAT_start_time><queue_name>gpu.q@n7.org</queue_name>"
        f'<hard_request name="gpu">2</hard_request><hard_request name="h_rt">{limit}</hard_request>'
    )
    states = ["qw", "hqw", "Rq", "Eqw", "dr", "t", "S", "new", "z"]
    jobs = [sge_job(n, letters) for n, letters in enumerate(states)]
    jobs += [sge_job(9, "r", more=placed), sge_job(10, "r", name=RUN + "0")]
    now = datetime(2030, 3, 2, 10, 10).timestamp()
    queue = sge.parse_queue(f"<job_info>{''.join(jobs)}</job_info>", RUN, now)
    assert queue.pop("9") == JobStatus("running", "r", "n7.org", 3000)
    assert [job.state for job in queue.values()] == (
        ["pending"] * 3 + ["failed", "ending"] + ["running"] * 3
    )


@pytest.mark.parametrize("text", ["", "<job_info><queue_info>", "qstat: invalid option -- 'm'"])
def test_a_broken_reply_is_not_an_empty_queue(text):
    with pytest.raises(BatchError, match="not Grid Engine's"):
        sge.parse_queue(text, RUN, 0)


PBS = """
pbs-01.example.org:
                                                                             Req'd  Req'd   Elap
Job ID                         Username Queue Jobname      SessID NDS  TSK   Memory Time  S Time
------------------------------ -------- ----- ------------ ------ ---- ----- ------ ----- - -----
999999999999.pbs-01.example.o* ada      gpu   vzd-0a1b2c3d  49036    1    96  729gb 04:00 R 00:07
   n7/0*96
   Job run at Mon Mar 02 at 10:00 on (n7:ncpus=96:mem=747110400kb:ngpus=2)
2.pbs-01.example.org           ada      gpu   vzd-0a1b2c3d    --     1    96  729gb 04:00 Q  --
    --
   Not Running: Insufficient amount of resource: ngpus
3.pbs-01.example.org           ada      gpu   vzd-0a1b2c3d    --     1   200    --  04:00 Q  --
    --
   Can Never Run: Insufficient amount of resource: ncpus (R: 200 A: 96 T: 96)
4.pbs-01.example.org           ada      gpu   vzd-0a1b2c3d    --     1    96    --  04:00 Q  --
    --
   Can Never Run: Insufficient amount of server resource: home_fs (True != False)
5.pbs-01.example.org           ada      gpu   vzd-0a1b2c3d    --     1    96    --  04:00 H  --
    --
    --
6[].pbs-01.example.org         ada      gpu   a_longer_na*    --     1     1    2gb 00:30 B  --
    --
7.pbs-01.example.org           ada      gpu   vzd-0a1b2c3d    512    1    96    --  04:00 E 01:00:30
   n8/1*96
8.pbs-01.example.org           ada      gpu   vzd-0a1b2c3d    513    1    96    --  120:0 Z 00:01
   n9/0*96
9.pbs-01.example.org           ada      gpu   vzd-0a1b2c3e    514    1    96    --  04:00 R 00:01
   n9/1*96
"""


def test_the_replies_of_pbs_become_job_states():
    queue = pbs.parse_queue(PBS, RUN)
    assert {i: (job.state, job.node, job.seconds_left) for i, job in queue.items()} == {
        "999999999999": ("running", "n7", 233 * 60),
        "2": ("pending", "", None),
        "3": ("barred", "", None),
        "4": ("pending", "", None),
        "5": ("pending", "", None),
        "7": ("ending", "n8", 3 * 3600 - 30),
        "8": ("running", "n9", None),
    }
    assert queue["2"].words == "Not Running: Insufficient amount of resource: ngpus"
    assert queue["5"].words == "state H"
    assert pbs.parse_queue("", RUN) == {}


@pytest.mark.parametrize(
    ("cells", "status"),
    [
        ("RUN|n7|03:59:50 L|-|-", JobStatus("running", "RUN", "n7", 14390)),
        ("RUN|n7|70:5 L|-|-", JobStatus("running", "RUN", "n7", 70 * 3600 + 300)),
        ("SSUSP|n7|0:10 E|-|-", JobStatus("running", "SSUSP", "n7")),
        ("NEW|n7|-|-|-", JobStatus("running", "NEW", "n7")),
        (
            "PEND|-|-|-|Not met (a || b): 2 hosts;",
            JobStatus("pending", "Not met (a || b): 2 hosts;"),
        ),
        ("PSUSP|-|-|-|-", JobStatus("pending", "PSUSP")),
        ("DONE|n7|-|-|-", JobStatus("failed", "DONE", "n7")),
        ("EXIT|n7|-|TERM_RUNLIMIT: late|-", JobStatus("timeout", "TERM_RUNLIMIT: late", "n7")),
        ("EXIT|n7|-|TERM_MEMLIMIT: large|-", JobStatus("memory", "TERM_MEMLIMIT: large", "n7")),
        ("EXIT|-|-|TERM_FORCE_ADMIN: x|-", JobStatus("taken", "TERM_FORCE_ADMIN: x")),
        ("EXIT|n7|-|TERM_CWD_NOTEXIST: x|-", JobStatus("failed", "TERM_CWD_NOTEXIST: x", "n7")),
    ],
)
def test_the_replies_of_lsf_become_job_states(cells, status):
    assert lsf.parse_queue(f"A site's banner\n2147483646|{cells}\n") == {"2147483646": status}


def test_a_job_that_vanishes_at_its_deadline_ran_out_of_time():
    deadlines, fresh = Deadlines(), JobStatus("running", seconds_left=600)
    deadlines.explain({"early": fresh, "late": fresh}, now=0)
    assert deadlines.explain({"late": fresh}, now=100) == {"late": fresh}  # a stale figure
    assert {i: job.state for i, job in deadlines.explain({}, now=601).items()} == {
        "late": "timeout"
    }
