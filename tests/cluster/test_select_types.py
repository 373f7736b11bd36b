"""Clusters whose CPUs are handed out otherwise than by select/cons_tres with a CPU for each core or thread."""
import pytest

from harness.cluster import Cluster, slurm_version
from harness.comparison import PENDS, STARTS, compare_with_plain_slurm
from harness.installation import has_plugin
from harness.output import fixes, unwrapped
from harness.site import CLOUD, Site

NODES = CLOUD + """
DefMemPerCPU=100
GresTypes=gpu
NodeName=g[1-2] Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=32000 Gres=gpu:2
PartitionName=main Nodes=g[1-2] Default=YES MaxTime=60 DefCpuPerGPU=20 DefMemPerGPU=40000
"""
# On 22.05 only select/linear takes a node that has fewer CPUs than cores.
BY_SOCKET = ("SelectTypeParameters=CR_Socket_Memory\n" if slurm_version() >= (23, 2)
             else "SelectType=select/linear\nSelectTypeParameters=CR_Memory\n")
GRES = "Name=gpu File=/dev/null\nName=gpu File=/dev/zero\n"
CONS_RES = CLOUD + """
SelectType=select/cons_res
SelectTypeParameters=CR_Core,CR_ONE_TASK_PER_CORE
GresTypes=gpu
NodeName=n[1-6] Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 Gres=gpu:2
PartitionName=main Nodes=ALL Default=YES
PartitionName=gaps Nodes=n[1,3,5]
PartitionName=narrow Nodes=ALL MaxCPUsPerNode=15
"""
GPUS_ON_SOCKETS = "Name=gpu File=/dev/null Cores=0-3\nName=gpu File=/dev/zero Cores=4-7\n"
needs_cons_res = pytest.mark.skipif(not has_plugin("select_cons_res"), reason="this Slurm has no select/cons_res")


@needs_cons_res
def test_cons_res_ignores_the_defaults_per_gpu_and_needs_no_room_for_more_tasks():
    starting = ["--gres=gpu:1", "-n 1 -c 10 --ntasks-per-core=2"]
    site = Site(NODES + "SelectType=select/cons_res\nSelectTypeParameters=CR_Core_Memory\n", gres=GRES)
    with Cluster(site, job_submit="") as cluster:
        found = compare_with_plain_slurm(cluster, [*starting, "-t 61"])
    assert [arguments for arguments, (outcome, _) in found.items() if outcome == STARTS] == starting
    assert found["-t 61"][0] == PENDS


@needs_cons_res
@pytest.mark.parametrize("topology, arguments, starts", [
    ("", "-p gaps -N 2 --contiguous", False),
    ("SwitchName=s1 Nodes=n[1-6]\n", "-p gaps -N 2 --contiguous", True),
    ("SwitchName=s1 Nodes=n[1-3]\nSwitchName=s2 Nodes=n[4-6]\n", "-N 4 --contiguous", False)])
def test_under_cons_res_the_switches_come_before_contiguous(topology, arguments, starts):
    conf = CONS_RES + ("TopologyPlugin=topology/tree\n" if topology else "")
    with Cluster(Site(conf, gres=GPUS_ON_SOCKETS, topology=topology), job_submit="") as cluster:
        assert (compare_with_plain_slurm(cluster, [arguments])[arguments][0] == STARTS) == starts
        assert ("can never start" in cluster.sbatch(arguments).stderr) != starts


@needs_cons_res
@pytest.mark.parametrize("exclusive, cpus", [("--exclusive", 16), ("--exclusive=user", 2)])
def test_cons_res_holds_only_the_cores_of_a_jobs_gpus_against_max_cpus_per_node(exclusive, cpus):
    arguments = f"-p narrow -N 1 --gres=gpu:1 {exclusive}"
    with Cluster(Site(CONS_RES, gres=GPUS_ON_SOCKETS)) as cluster:
        assert cluster.size_at_start(arguments) == (1, cpus)
        held = cluster.sbatch(f"--hold {arguments}")
        assert (held.returncode, held.stderr) == (0, "")
        cluster.set_policy("MaxCores=7")
        assert ("SgateMaxCores" in cluster.sbatch(arguments).stderr) == (cpus == 16)


@needs_cons_res
def test_a_sum_with_room_leaves_a_job_the_nodes_that_cons_res_needs_for_whole_cores():
    with Cluster(Site(CONS_RES, gres=GPUS_ON_SOCKETS)) as cluster:
        assert cluster.size_at_start("-p narrow -n 32") == (5, 64)
        cluster.cancel_all()
        cluster.put_in_force("MaxSubmitNodes=100\n")
        assert cluster.size_at_start("-p narrow -n 32") == (5, 64)


@needs_cons_res
def test_cons_res_keeps_a_job_to_the_cores_of_its_gpus_and_a_sum_leaves_it_the_nodes_for_that():
    with Cluster(Site(CONS_RES, gres=GPUS_ON_SOCKETS)) as cluster:
        said = cluster.sbatch("-N 1 -n 6 --gres=gpu:1").stderr
        assert "one GPU is bound to 4 cores" in unwrapped(said) and "--gres-flags=disable-binding" in fixes(said), said
        for fix in [*fixes(said), "--gres=gpu:2"]:
            assert cluster.size_at_start(f"-N 1 -n 6 --gres=gpu:1 {fix}")[0] == 1
            cluster.cancel_all()
        for rules in ("", "MaxSubmitNodes=100\n"):
            cluster.put_in_force(rules)
            assert cluster.size_at_start("-n 6 --gres=gpu:1") == (2, 12)
            cluster.cancel_all()


@needs_cons_res
def test_cons_res_adds_no_cores_to_a_job_that_is_bound_to_its_gpus():
    with Cluster(Site(CONS_RES, gres=GRES), policy="MaxCores=1") as cluster:
        assert cluster.size_at_start("-n 1 --gres=gpu:1 --gres-flags=enforce-binding") == (1, 2)


@pytest.mark.parametrize("conf", [
    pytest.param(NODES.replace("Sockets=2", "CPUs=2 Sockets=2") + BY_SOCKET, id="a CPU for each socket"),
    pytest.param(NODES + "SelectType=select/cray_aries\nSelectTypeParameters=CR_Core_Memory,OTHER_CONS_TRES\n",
                 id="select/cray_aries", marks=pytest.mark.skipif(not has_plugin("select_cray_aries"),
                                                                  reason="this Slurm has no select/cray_aries"))])
def test_a_cluster_beyond_the_model_keeps_slurms_verdict_and_the_sites_rules(conf):
    with Cluster(Site(conf, gres=GRES)) as cluster:
        cluster.set_policy("MaxNodes=1")
        assert "SgateMaxNodes" in cluster.sbatch("-N 2").stderr
        assert cluster.size_at_start("-n 1")[0] == 1
        assert cluster.sbatch("-t 61").returncode == 0
