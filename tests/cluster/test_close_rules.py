"""Rules on a job's shape that are just short of what plain Slurm gives it, where that is not what it asks for."""
import pytest

from harness.cluster import Cluster, slurm_version
from harness.placement import reserve_cores, started
from harness.site import CLOUD, Site

MEMORY = "DefMemPerCPU=100\nGresTypes=gpu\n"
GPUS = Site(CLOUD + MEMORY + """SelectTypeParameters=CR_Core_Memory
NodeName=c1 Sockets=2 CoresPerSocket=8 ThreadsPerCore=1 RealMemory=8000
NodeName=g[1-3] Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=8000 Gres=gpu:2
PartitionName=main Nodes=g[1-3] Default=YES
PartitionName=first Nodes=g1 DefMemPerGPU=1000 PriorityTier=2
PartitionName=whole Nodes=c1,g1 OverSubscribe=EXCLUSIVE
""", gres="NodeName=g[1-3] Name=gpu File=/dev/null Cores=0-3\nNodeName=g[1-3] Name=gpu File=/dev/zero Cores=4-7\n")
SOCKETS = Site(CLOUD + """DefMemPerCPU=100
SelectTypeParameters=CR_Socket_Memory
NodeName=n1 Sockets=2 CoresPerSocket=6 ThreadsPerCore=1 RealMemory=8000 CpuSpecList=0
PartitionName=main Nodes=ALL Default=YES
""")
BOUND = "--gres-flags=enforce-binding"


@pytest.fixture(scope="module")
def gpus(start):
    return start(GPUS)


@pytest.mark.parametrize("rules, memory", [("", 8000), ("MaxMemPerNode=4000\n", 200)])
def test_after_a_try_in_a_partition_with_def_mem_per_gpu_a_job_would_get_all_memory_in_another(gpus, rules, memory):
    gpus.put_in_force(rules)
    gpus.wait_started(gpus.submit("-p first --exclusive --mem=100"))
    assert started(gpus, "-p main,first --gres=gpu:1")["memory"] == [memory]


def test_a_whole_node_without_gpus_counts_towards_the_cores_of_the_gpus_of_another(gpus):
    # Its 24 cores come with 2 GPUs, although the node with the GPUs has only 4 cores for each.
    gpus.put_in_force("MaxCoresPerGPU=12\n")
    assert len(started(gpus, "-p whole -N 2")["cpus"]) == 2
    gpus.put_in_force("MaxCoresPerGPU=11\n")
    assert "SgateMaxCoresPerGPU" in gpus.sbatch("-p whole -N 2").stderr


def test_only_on_newer_releases_does_binding_keep_a_job_with_gpus_on_several_nodes_to_one_socket(gpus):
    def spans_sockets(arguments):
        return any(min(cpus) < 8 <= max(cpus) for cpus in started(gpus, arguments)["cpus"])

    arguments, is_older = "-N 2 --ntasks-per-node=1 -c 4 --gpus=2", slurm_version() < (23, 11)
    gpus.put_in_force("")
    assert spans_sockets(f"{arguments} {BOUND}") == is_older
    gpus.put_in_force("MaxSockets=1\n")
    assert "SgateMaxSockets" in gpus.sbatch(arguments).stderr if is_older else not spans_sockets(arguments)


@pytest.mark.parametrize("rules, cpus", [*[("", 10)] * (slurm_version() < (23, 11)), ("MaxCoresPerGPU=2\n", 8)])
def test_the_first_node_of_a_bound_job_would_take_more_cores_for_its_gpu(gpus, rules, cpus):
    gpus.put_in_force(rules)
    assert gpus.size_at_start(f"-n 2 -c 4 -w g1,g2 --gres=gpu:1 {BOUND}") == (2, cpus)


def test_a_node_range_from_zero_would_keep_all_the_cores_of_its_nodes(gpus):
    def cores(arguments):
        return sum(len(cpus) for cpus in started(gpus, arguments)["cpus"]) // 2

    # Before 26.05, the mode enforce changes such a range even with no rule.
    gpus.cancel_all()
    gpus.write_policy("mode=log")
    gpus.restart()
    assert cores("-N 0-2 -n 4") == 16
    gpus.put_in_force("MaxCores=4\n")
    for arguments in ["-N 0-2 -n 4", "-N 0-2", *["-N 0 -n 4"] * (slurm_version() >= (26, 5))]:
        assert cores(arguments) <= 4, arguments
    gpus.put_in_force("MinCores=8\n")
    assert gpus.sbatch("-N 0 -n 4 -w g1").returncode == 1


def test_a_job_in_a_reservation_of_cores_is_held_to_one_node_where_that_has_room(gpus):
    gpus.put_in_force("WholeNodes=multinode\n")
    reserve_cores(gpus, "part", "lab1", "g[2-3]", 2)
    assert gpus.size_at_start("-n 2 --reservation=part")[0] == 1
    assert "SgateWholeNodes" in gpus.sbatch("-n 6 --reservation=part").stderr


def test_the_specialised_cores_of_a_socket_count_towards_no_minimum():
    with Cluster(SOCKETS) as cluster:
        jobs = [cluster.submit("-c 2") for _ in range(2)]
        for job in jobs:
            cluster.wait_started(job)
        assert "mem=500M" in cluster.admin("scontrol show job")
        for key, value in (("MinCores", 6), ("MinMemPerNode", 501)):
            cluster.put_in_force(f"{key}={value}\n")
            assert f"Sgate{key}" in cluster.sbatch("-c 2").stderr
