"""Jobs that cannot start now, but could: the gate must let them in."""
import pytest

from harness.cluster import slurm_version
from harness.output import has_figures, sgates_own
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
def cluster(start):
    return start(Site(NODES, ACCOUNTS, enforce="safe"))


def test_drained_and_future_nodes_count_as_hardware(cluster):
    cluster.admin("scontrol update NodeName=n2 State=DRAIN Reason=test")
    assert "sgate" not in cluster.sbatch("-N 2").stderr
    cluster.admin("scontrol update NodeName=n2 State=UNDRAIN")
    assert "sgate" not in cluster.sbatch("-p growing -N 4").stderr
    assert "sgate" in cluster.sbatch("-p growing -N 5").stderr


def test_an_empty_budget_awaits_its_refill(cluster):
    assert cluster.sbatch("-A broke -t 5").stderr == ""


def test_a_cap_of_no_running_jobs_is_never(cluster):
    assert "AssocMaxJobsLimit" in cluster.sbatch("-A stopped").stderr


def test_changes_to_nodes_partitions_and_limits_count_at_once(cluster):
    assert "meets its constraint" in cluster.sbatch("-C old -x n[1-2]").stderr
    assert "sgate" in cluster.sbatch("-C old -N 3 -p growing").stderr
    cluster.admin("scontrol update NodeName=later1 AvailableFeatures=old")
    assert "sgate" not in cluster.sbatch("-C old -N 3 -p growing").stderr
    assert "MaxTime" in cluster.sbatch("-t 90").stderr
    cluster.admin("scontrol update PartitionName=main MaxTime=90")
    assert cluster.sbatch("-t 90").stderr == ""
    assert "GrpTRES" in cluster.sbatch("-n 13").stderr
    cluster.sacctmgr("modify account top set GrpTRES=cpu=13")
    assert cluster.sbatch("-n 13").stderr == ""


def test_a_new_default_account_counts_at_once(cluster):
    cluster.sacctmgr("modify user lab2 set DefaultAccount=stopped")
    assert "AssocMaxJobsLimit" in cluster.sbatch("", "lab2").stderr
    cluster.sacctmgr("modify user lab2 set DefaultAccount=team")
    assert cluster.sbatch("--hold", "lab2").stderr == ""


def test_group_access_is_left_to_slurm(cluster):
    assert "sgate" not in cluster.sbatch("-p staff -n 99", "lab1").stderr
    assert "sgate" in cluster.sbatch("-p staff -n 99", "lab2").stderr
    assert "staff" not in cluster.sbatch("-p nowhere", "lab2").stderr


def test_update_is_refused_only_for_what_it_breaks(cluster):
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
    assert update("TimeLimit=5") == 0
    assert update(too_wide, "lab3") == 0
    cluster.sacctmgr("modify account top set GrpTRES=cpu=12")


def test_hardware_proves_nothing_with_dynamic_nodes(start):
    cluster = start(Site(NODES + "MaxNodeCount=16\n"))
    assert "sgate" not in cluster.sbatch("-N 8").stderr
    assert "MaxTime" in cluster.sbatch("-t 61").stderr


def test_without_slurmdbd_only_partitions_and_hardware_apply(start):
    cluster = start(Site(NODES), policy=None)
    assert cluster.sbatch("-A anything -n 16").stderr == ""
    assert has_figures(sgates_own(cluster.sbatch("-n 17").stderr), 16, 17)


@pytest.mark.parametrize("enforce", ["", "associations"])
def test_limits_that_are_not_enforced_do_not_apply(start, enforce):
    cluster = start(Site(NODES, ACCOUNTS, enforce=enforce))
    assert cluster.sbatch("-n 16 -a 1-50").stderr == ""
    assert ("sgate" in cluster.sbatch("-A unknown").stderr) == bool(enforce)


def test_private_data_hides_parents_and_partitions(start):
    conf = NODES.replace("PrivateData=cloud", "PrivateData=cloud,usage,partitions")
    cluster = start(Site(conf, ACCOUNTS))
    cluster.submit("--hold -a 1-29", "lab2")
    for arguments in ("-a 1-10", "-n 16", "-t 61", "-p nowhere"):
        message = sgates_own(cluster.sbatch(arguments).stderr)
        assert message and not any(has_figures(message, secret)
                                   for secret in (29, 37, 8, 12, 60, "top", "growing")), message
    assert has_figures(cluster.sbatch("-a 1-10", "lab3").stderr, 29, 37, "top")
