"""Clusters whose CPUs are handed out otherwise than by select/cons_tres with a CPU for each core or thread."""
import pytest

from harness.cluster import Cluster, slurm_version
from harness.comparison import PENDS, STARTS, compare_with_plain_slurm
from harness.installation import has_plugin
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


@pytest.mark.skipif(not has_plugin("select_cons_res"), reason="this Slurm has no select/cons_res")
def test_cons_res_ignores_the_defaults_per_gpu_and_needs_no_room_for_more_tasks():
    starting = ["--gres=gpu:1", "-n 1 -c 10 --ntasks-per-core=2"]
    site = Site(NODES + "SelectType=select/cons_res\nSelectTypeParameters=CR_Core_Memory\n", gres=GRES)
    with Cluster(site, job_submit="") as cluster:
        found = compare_with_plain_slurm(cluster, [*starting, "-t 61"])
    assert [arguments for arguments, (outcome, _) in found.items() if outcome == STARTS] == starting
    assert found["-t 61"][0] == PENDS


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
