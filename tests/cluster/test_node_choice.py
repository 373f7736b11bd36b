"""Jobs that fit the partition, but perhaps not the nodes that a reservation or a constraint leaves them."""
import re

import pytest

from harness.cluster import slurm_version
from harness.output import fixes, sgates_own, unwrapped
from harness.site import CLOUD, Site

NODES = CLOUD + """
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
NodeName=s[1-3] CPUs=4 RealMemory=8000 Features=small
NodeName=b[1-2] CPUs=16 RealMemory=64000 Features=big
NodeName=m1 CPUs=32 RealMemory=8000 Features=many
NodeName=r[1-2] CPUs=4 RealMemory=8000
PartitionName=main Nodes=ALL Default=YES MaxTime=1:00:00
"""
RESERVE = "scontrol create reservation Users=lab1 StartTime=now Duration=1-0 ReservationName="
RESERVATIONS = [RESERVE + "course Nodes=r[1-2]", RESERVE + "pull Nodes=m1 Flags=MAGNETIC"]


@pytest.fixture(scope="module")
def cluster(start):
    return start(Site(NODES, setup=RESERVATIONS))


def check(cluster, arguments):
    return cluster.run(f"sgate check {arguments} --wrap true", "lab1")


@pytest.mark.parametrize("arguments, words", [
    ("--reservation=course -c 8", "it needs 8 CPUs on one node, and the best in reservation course can give it 4"),
    ("--reservation=course --mem=9000", "9000M .* the best in reservation course can give it 8000M"),
    ("--reservation=course -C big", "no node of reservation course meets its constraint 'big'"),
    ("--reservation=course -w s3", "not all of the nodes s3 are in reservation course"),
    ("-N 4 -C [small|big]", r"the same one of the features in '\[small\|big\]'"),
    ("--prefer=small -c 8", "it needs 8 CPUs on one node"),
])
def test_slurm_refuses_the_job_and_sgate_says_why(cluster, arguments, words):
    result = cluster.sbatch(arguments)
    assert result.returncode == 1
    assert re.search(words, unwrapped(sgates_own(result.stderr)))
    assert cluster.log().rstrip().rsplit("sgate: ", 1)[1].splitlines()[0].endswith(" by=slurm")
    assert check(cluster, arguments).returncode == 1
    for fix in fixes(result.stderr):
        cluster.size_at_start(f"{arguments} {fix}")


def test_a_job_under_one_of_several_features_gets_a_fix(cluster):
    assert fixes(cluster.sbatch("-N 2 -C [small|big] --mem=100G").stderr)


@pytest.mark.parametrize("arguments", ["-c 32", "-C many", "-N 2 -C [small|big]", "--prefer=big -C small -c 8"])
def test_check_accepts_what_starts_although_test_only_may_find_no_nodes(cluster, arguments):
    assert check(cluster, arguments).returncode == 0
    cluster.size_at_start(arguments)


def test_the_nodes_of_a_nodelist_may_differ_in_a_choice_of_features(cluster):
    assert check(cluster, "-w s1,b1 -C [big|small]").returncode == 0
    result = cluster.sbatch("-w s1,b1 -C [big|small]")
    assert (result.returncode, result.stderr) == (0, "")
    # Without slurmdbd these releases start a job only by backfill, which wants one feature on all its nodes.
    if not (23, 11) <= slurm_version() < (24, 11):
        cluster.wait_started(int(result.stdout.split()[-1]))
    cluster.cancel_all()


@pytest.mark.parametrize("access", ["Groups=lab1", "Users=-lab2"])
def test_a_reservation_by_group_or_with_barred_users_is_explained_to_those_outside(cluster, access):
    cluster.admin(f"scontrol create reservation ReservationName=own StartTime=now+2days Duration=60 Nodes=r1 {access}")
    inside, outside = (cluster.sbatch("-H --reservation=own", user) for user in ("lab1", "lab2"))
    cluster.cancel_all()
    cluster.admin("scontrol delete ReservationName=own")
    assert (inside.returncode, inside.stderr) == (0, "")
    assert outside.returncode == 1 and "reservation own is not for your user or account" in outside.stderr
