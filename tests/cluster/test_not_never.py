"""Jobs that cannot start now, but could: the gate must let them in."""

import pytest

from harness.cluster import slurm_version
from harness.output import has_figures, sgates_own, slurms_own
from harness.site import CLOUD, Site

NODES = CLOUD + """
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
NodeName=n[1-2] Sockets=2 CoresPerSocket=4 ThreadsPerCore=1 RealMemory=8000 Features=old
NodeName=later[1-2] Sockets=2 CoresPerSocket=4 ThreadsPerCore=1 RealMemory=8000 State=FUTURE
PartitionName=main Nodes=n[1-2] Default=YES MaxTime=60
PartitionName=growing Nodes=n[1-2],later[1-2]
PartitionName=staff Nodes=n[1-2] AllowGroups=students Hidden=YES
"""
ACCOUNTS = ["add account top GrpTRES=cpu=12 GrpSubmitJobs=37", "add account team Parent=top",
            "add account broke GrpTRESMins=cpu=0", "add account stopped MaxJobs=0",
            "add user lab1,lab2 Account=team,broke,stopped DefaultAccount=team",
            "add user lab3 Account=team AdminLevel=Operator"]


@pytest.fixture(scope="module")
def shared(start):
    return start(Site(NODES, ACCOUNTS, enforce="safe"))


@pytest.fixture(scope="module")
def shared_plain(start):
    return start(Site(NODES, ACCOUNTS, enforce="safe"), job_submit="", policy=None)


@pytest.fixture
def cluster(shared):
    shared.cancel_all()
    return shared


@pytest.fixture
def plain(shared_plain):
    shared_plain.cancel_all()
    return shared_plain


def assert_queued(cluster, arguments, user="lab1"):
    result = cluster.sbatch(arguments, user)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.split()[-1] in cluster.queue("%F")


def refusal(cluster, arguments, user="lab1"):
    result = cluster.sbatch(arguments, user)
    assert (result.returncode, result.stdout) == (1, "")
    return result.stderr


def assert_queued_as_on_plain_slurm(cluster, plain, arguments):
    """Slurm 22.05 queues these jobs. Where a later release refuses one itself, the gate must add nothing."""
    theirs = plain.sbatch(arguments)
    if theirs.returncode == 0:
        assert_queued(cluster, arguments)
    else:
        assert slurm_version() >= (23, 2) and refusal(cluster, arguments) == theirs.stderr


def test_drained_nodes_count_as_hardware(cluster, plain, undo):
    for each in (cluster, plain):
        each.admin("scontrol update NodeName=n2 State=DRAIN Reason=test")
        undo(each.admin, "scontrol update NodeName=n2 State=UNDRAIN")
    assert_queued_as_on_plain_slurm(cluster, plain, "-N 2")


def test_future_nodes_count_as_hardware(cluster, plain):
    assert_queued_as_on_plain_slurm(cluster, plain, "-p growing -N 4")
    assert has_figures(sgates_own(refusal(cluster, "-p growing -N 5")), 4, 5)


def test_an_empty_budget_awaits_its_refill(cluster):
    assert_queued(cluster, "-A broke -t 5")


def test_a_cap_of_no_running_jobs_is_never(cluster):
    assert "AssocMaxJobsLimit" in refusal(cluster, "-A stopped")


def test_a_new_feature_counts_at_once(cluster, plain, undo):
    assert "meets its constraint" in refusal(cluster, "-C old -x n[1-2]")
    assert has_figures(sgates_own(refusal(cluster, "-C old -N 3 -p growing")), 2, 3)
    for each in (cluster, plain):
        each.admin("scontrol update NodeName=later1 AvailableFeatures=old")
        undo(each.admin, "scontrol update NodeName=later1 ActiveFeatures= AvailableFeatures=")
    assert_queued_as_on_plain_slurm(cluster, plain, "-C old -N 3 -p growing")


def test_a_new_partition_limit_counts_at_once(cluster, undo):
    assert "MaxTime" in refusal(cluster, "-t 90")
    cluster.admin("scontrol update PartitionName=main MaxTime=90")
    undo(cluster.admin, "scontrol update PartitionName=main MaxTime=60")
    assert_queued(cluster, "-t 90")


def test_a_new_association_limit_counts_at_once(cluster, undo):
    assert "GrpTRES" in refusal(cluster, "-n 13")
    cluster.sacctmgr("modify account top set GrpTRES=cpu=13")
    undo(cluster.sacctmgr, "modify account top set GrpTRES=cpu=12")
    assert_queued(cluster, "-n 13")


def test_a_new_default_account_counts_at_once(cluster):
    cluster.sacctmgr("modify user lab2 set DefaultAccount=stopped")
    try:
        assert "AssocMaxJobsLimit" in refusal(cluster, "", "lab2")
    finally:
        cluster.sacctmgr("modify user lab2 set DefaultAccount=team")
    assert_queued(cluster, "--hold", "lab2")


def test_group_access_is_left_to_slurm(cluster, plain):
    # lab1 is not in the partition's AllowGroups. Slurm 22.05 refuses this job, and some later releases queue it.
    outsider, without = (each.sbatch("-p staff -n 99", "lab1") for each in (cluster, plain))
    assert (outsider.returncode, slurms_own(outsider.stderr)) == (without.returncode, slurms_own(without.stderr))
    assert "(AllowGroups)" in outsider.stderr and (outsider.returncode != 0 or slurm_version() >= (23, 2))
    assert has_figures(sgates_own(refusal(cluster, "-p staff -n 99", "lab2")), 99, 16)
    unknown = refusal(cluster, "-p nowhere", "lab2")
    assert "growing" in unknown and "staff" not in unknown


def test_update_is_refused_only_for_what_it_breaks(cluster, undo):
    job = cluster.submit("--hold -n 2 -t 10")

    def update(change, user="lab1"):
        return cluster.run(f"scontrol update JobId={job} {change}", user).returncode
    too_wide = "NumTasks=16 NumCPUs=16" if slurm_version() >= (24, 11) else "NumCPUs=16"
    assert update(too_wide) == 1 and cluster.job(job)["NumCPUs"] == "2"
    assert f"refused update job={job} uid=60001 user=lab1 verdict=never" in cluster.log()
    assert update("NumNodes=3") == 1
    assert update("Account=stopped") == 1
    assert update("NumCPUs=4") == 0
    cluster.sacctmgr("modify account top set GrpTRES=cpu=3")
    undo(cluster.sacctmgr, "modify account top set GrpTRES=cpu=12")
    assert update("TimeLimit=5") == 0
    assert update(too_wide, "lab3") == 0


def test_hardware_proves_nothing_with_dynamic_nodes(start):
    site = Site(NODES + "MaxNodeCount=16\n")
    cluster = start(site)
    assert_queued_as_on_plain_slurm(cluster, start(site, job_submit="", policy=None), "-N 8")
    assert "MaxTime" in refusal(cluster, "-t 61")


def test_without_slurmdbd_only_partitions_and_hardware_apply(start):
    cluster = start(Site(NODES), policy=None)
    assert_queued(cluster, "-A anything -n 16")
    assert has_figures(sgates_own(refusal(cluster, "-n 17")), 16, 17)


@pytest.mark.parametrize("enforce", ["", "associations"])
def test_limits_that_are_not_enforced_do_not_apply(start, enforce):
    cluster = start(Site(NODES, ACCOUNTS, enforce=enforce))
    assert_queued(cluster, "-n 16 -a 1-50")
    if enforce:
        assert "sgate" in refusal(cluster, "-A unknown")
    else:
        assert_queued(cluster, "-A unknown")


def test_private_data_hides_parents_and_partitions(start):
    conf = NODES.replace("PrivateData=cloud", "PrivateData=cloud,usage,partitions")
    cluster = start(Site(conf, ACCOUNTS))
    cluster.submit("--hold -a 1-29", "lab2")
    for arguments in ("-a 1-10", "-n 16", "-t 61", "-p nowhere"):
        message = sgates_own(refusal(cluster, arguments))
        assert message and not any(has_figures(message, secret)
                                   for secret in (29, 37, 8, 12, 60, "top", "growing")), message
    assert has_figures(cluster.sbatch("-a 1-10", "lab3").stderr, 29, 37, "top")
