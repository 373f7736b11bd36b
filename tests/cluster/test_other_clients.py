"""Site rules hold for counts that Slurm works out only after the hook, since the client has left them out."""
import pytest

from harness.cluster import slurm_version
from harness.daemon import wait_for
from harness.site import CLOUD, Site
from harness.tools import client_command

NODES = CLOUD + """
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
GresTypes=gpu
NodeName=n[1-8] Sockets=2 CoresPerSocket=16 ThreadsPerCore=1 RealMemory=64000 Gres=gpu:4 Features=a
PartitionName=main Nodes=ALL Default=YES MaxTime=7-0
"""
ACCOUNTS = ["add account lab", "add user lab1,lab2 Account=lab"]
NO_VAL = 0xfffffffe


@pytest.fixture(scope="module")
def shared(start):
    cluster = start(Site(NODES, ACCOUNTS, "NodeName=n[1-8] Name=gpu File=/dev/nvidia[0-3]\n"))
    cluster.write_policy("", "User=lab1 MaxCores=32 MaxTime=4:00:00\n")
    cluster.restart()
    return cluster


@pytest.fixture
def cluster(shared):
    shared.cancel_all()
    return shared


def cpus_given(cluster, arguments, user):
    """None if the job is refused."""
    if cluster.sbatch(arguments, user).returncode:
        return None
    [job] = cluster.queue()
    cluster.wait_started(job)
    cpus = int(cluster.job(job)["NumCPUs"])
    cluster.cancel_all()
    return cpus


@pytest.mark.parametrize("arguments", [
    "--gpus=2 --ntasks-per-gpu=8 -c 2", "--gpus=4 --ntasks-per-gpu=8 -c 2", "--gpus=4 --gpus-per-task=1 -c 8",
    "--gpus=8 --gpus-per-task=1 -c 8", "-n 8 --gpus-per-task=1 --cpus-per-gpu=8",
    "--gpus=4 --gpus-per-node=4 --exclusive", "--gpus=8 --gpus-per-node=4 --exclusive"])
@pytest.mark.parametrize("clusters", ["", "--clusters=lab"])
def test_tasks_that_follow_from_gpus_count(cluster, arguments, clusters):
    exempt, capped = (cpus_given(cluster, f"{clusters} {arguments}", user) for user in ("lab2", "lab1"))
    assert capped == exempt if (exempt or 0) <= 32 else (capped or 0) <= 32


def test_a_client_that_names_only_tasks_is_held_to_a_cap(cluster):
    cluster.run(client_command(1, f"min_cpus={NO_VAL}", "num_tasks=256"), "lab1")
    assert all(int(cpus) <= 32 for cpus in cluster.queue("%C"))
    cluster.cancel_all()
    cluster.run(client_command(1, f"min_cpus={NO_VAL}", "num_tasks=32"), "lab1")
    assert len(cluster.queue()) == 1


@pytest.mark.skipif(slurm_version() < (24, 11), reason="this Slurm has no functions in node lists")
def test_the_nodes_of_a_function_in_a_node_list_count(cluster):
    for nodes in ("feature{a}", "n[1-2],feature{a}"):
        assert "needs 256 cores" in cluster.sbatch(f"--exclusive -w {nodes}").stderr and not cluster.queue()


@pytest.mark.parametrize("hours", [1, 5])
def test_max_time_lets_a_job_with_a_deadline_start(cluster, hours):
    client = cluster.spawn(f"salloc --no-shell --deadline=now+{hours}hours")
    job = wait_for(lambda: cluster.queue("%A", "-t R,CF"), "the job to start")[0]
    record = cluster.job(job)
    assert record["TimeLimit"] <= "04:00:00" and len(record["TimeLimit"]) == 8 and record["TimeMin"] == "00:01:00"
    cluster.cancel_all()
    client.communicate()
