"""Caps close to a job's size: one with room changes nothing, and one just short of it holds."""
import pytest

from harness.cluster import Cluster, slurm_version
from harness.output import slurms_own
from harness.placement import reserve_cores
from harness.site import CLOUD, Site

GPUS = "GresTypes=gpu\nPartitionName=main Nodes=ALL Default=YES\n"
THREADS = Site(CLOUD + "SelectTypeParameters=CR_Core\n"
               "NodeName=n[1-4] Sockets=4 CoresPerSocket=6 ThreadsPerCore=2 Gres=gpu:2\n" + GPUS,
               gres="Name=gpu File=/dev/nvidia[0-1]\n")
SPECIALISED = Site(CLOUD + """SelectTypeParameters=CR_Socket
NodeName=n[1-2] Sockets=2 CoresPerSocket=4 ThreadsPerCore=1 CpuSpecList=0
PartitionName=main Nodes=ALL Default=YES
""")
# select/linear cannot give a job with a GPU one of the large nodes, since half their cores are far from it.
LINEAR = Site(CLOUD + """SelectType=select/linear
SelectTypeParameters=CR_Memory
NodeName=large[1-2] Sockets=2 CoresPerSocket=6 ThreadsPerCore=1 Gres=gpu:1
NodeName=small[1-4] Sockets=1 CoresPerSocket=6 ThreadsPerCore=1 Gres=gpu:1
""" + GPUS, gres="Name=gpu File=/dev/null Cores=0-5\n")
TWO_SIZES = Site(CLOUD + """SelectTypeParameters=CR_Core
NodeName=small[1-2] Sockets=1 CoresPerSocket=4 ThreadsPerCore=1
NodeName=large[1-2] Sockets=1 CoresPerSocket=8 ThreadsPerCore=1 Weight=5
PartitionName=main Nodes=ALL Default=YES
""")
BOUND = "--gres=gpu:1 --gres-flags=enforce-binding"


@pytest.mark.parametrize("site, cores_by_job", [
    (THREADS, {"-N 2 --gpus=2 --cpus-per-gpu=4": 4, "-N 3 -n 8 -c 3": 13, "-N 3 -n 10 -c 3 --ntasks-per-core=1": 20,
               "-n 64 --gres=gpu:1 --overcommit": 1,
               **({BOUND: 1, f"-N 2 {BOUND}": 2} if slurm_version() < (24, 11, 1) else {})}),
    (SPECIALISED, {"-N 2 --ntasks-per-node=2": 14}),
    (LINEAR, {"-n 12 --gres=gpu:1": 16})], ids=["threads", "specialised cores", "linear"])
def test_the_job_gets_what_it_gets_without_the_cap(site, cores_by_job):
    with Cluster(site) as cluster:
        for arguments, cores in cores_by_job.items():
            sizes = []
            for rules in ("", f"MaxCores={cores}\n"):
                cluster.put_in_force(rules)
                sizes.append(cluster.size_at_start(arguments))
                cluster.cancel_all()
            assert sizes[0] == sizes[1], arguments


def test_a_job_with_a_nodelist_gets_the_small_nodes_but_for_a_known_miss_where_slurm_forgets_exclusions():
    arguments = "-n 5 --exclusive -w small1"
    with Cluster(TWO_SIZES) as cluster:
        assert cluster.size_at_start(arguments) == (2, 8)
        cluster.cancel_all()
        cluster.put_in_force("MaxCores=8\n")
        if (23, 2) <= slurm_version() < (23, 11, 6):
            assert "it needs 12 cores" in cluster.sbatch(arguments).stderr
        else:
            assert cluster.size_at_start(arguments) == (2, 8)


def test_under_select_linear_a_node_beyond_its_gpu_is_explained_despite_overcommit():
    with Cluster(LINEAR) as cluster:
        result = cluster.sbatch("-n 12 --gres=gpu:1 --overcommit -x small[1-4]")
        assert result.returncode and "can never start" in result.stderr, result.stderr


def test_slurm_still_refuses_a_job_that_fits_no_node_of_a_list_with_min_nodes():
    conf = THREADS.conf + "PartitionName=pair Nodes=ALL MinNodes=2\n"
    with Cluster(Site(conf, gres=THREADS.gres)) as cluster:
        results = []
        for rules in ("", "MaxNodes=3\n"):
            cluster.put_in_force(rules)
            results.append(cluster.sbatch("-p main,pair --gres=gpu:3"))
        assert [result.returncode for result in results] == [1, 1]
        assert slurms_own(results[0].stderr) == slurms_own(results[1].stderr)


def test_a_job_is_not_held_to_fewer_nodes_than_a_reservation_of_cores_leaves_it():
    with Cluster(THREADS, policy="MaxCores=30") as cluster:
        reserve_cores(cluster, "part", "lab2", "n[1-4]", 12)
        # Two nodes would keep it to 30 cores, but they have only 24 free. On three it can get 31.
        assert "it needs 31 cores" in cluster.sbatch("-N 1-3 -n 60").stderr


def test_a_node_range_can_leave_half_a_core_on_each_node():
    with Cluster(THREADS, policy="MaxCores=38") as cluster:
        assert cluster.size_at_start("-N 2-3 -n 75")[1] <= 2 * 38


def test_tasks_per_gpu_follow_a_node_range_to_its_end():
    arguments = f"-N 2-3 --ntasks-per-gpu=1 {BOUND}"
    with Cluster(THREADS, policy="MaxCores=11") as cluster:
        assert cluster.size_at_start(arguments)[1] <= 2 * 11
