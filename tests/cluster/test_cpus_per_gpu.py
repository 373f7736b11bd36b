"""Jobs with more tasks than their GPUs bring CPUs, which newer releases spread over more nodes."""
import pytest

from harness.output import fixes, sgates_own, slurms_own, unwrapped
from harness.site import CLOUD, Site

SITE = Site(CLOUD + """
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
GresTypes=gpu
NodeName=n[1-4] Sockets=2 CoresPerSocket=8 ThreadsPerCore=1 RealMemory=64000 Gres=gpu:4
NodeName=t[1-4] Sockets=2 CoresPerSocket=8 ThreadsPerCore=2 RealMemory=64000 Gres=gpu:4
PartitionName=main Nodes=n[1-4] Default=YES DefCpuPerGPU=2
PartitionName=threads Nodes=t[1-4] DefCpuPerGPU=3
""", gres="NodeName=n[1-4],t[1-4] Name=gpu File=/dev/nvidia[0-3]\n")
CASES = ["-n 8 --gres=gpu:1", "-n 9 --gres=gpu:1", "-n 12 --gres=gpu:1 -N 1", "-n 12 --gres=gpu:1 -N 2",
         "-n 12 --gres=gpu:1 --ntasks-per-node=6", "-n 12 --gres=gpu:2", "-n 20 --gres=gpu:1 --cpus-per-gpu=4",
         "-p threads -n 16 --gres=gpu:1", "-p threads -n 17 --gres=gpu:1", "-n 9 --gres=gpu:1 --exclusive",
         "-n 4 --gres=gpu:1 -N 1 --ntasks-per-core=1"]


@pytest.fixture(scope="module")
def plain(start):
    return start(SITE, job_submit="")


@pytest.fixture(scope="module")
def cluster(start):
    return start(SITE)


def assert_a_fix_keeps_the_tasks(cluster, arguments, result):
    assert ", and a node gives it no more" in unwrapped(sgates_own(result.stderr)), result.stderr
    assert "--ntasks=" not in fixes(result.stderr)[0], result.stderr
    for fix in fixes(result.stderr):
        cluster.size_at_start(f"{arguments} {fix}")


@pytest.mark.parametrize("arguments", CASES)
def test_a_refusal_is_explained(cluster, plain, arguments):
    cluster.put_in_force("")
    result, expected = cluster.sbatch(arguments), plain.sbatch(arguments)
    for each in (cluster, plain):
        each.cancel_all()
    assert (result.returncode, slurms_own(result.stderr)) == (expected.returncode, slurms_own(expected.stderr))
    if result.returncode == 0:
        assert result.stderr == ""
    else:
        assert_a_fix_keeps_the_tasks(cluster, arguments, result)


@pytest.mark.parametrize("arguments", ["-n 4 --gres=gpu:1", "-n 8 --gres=gpu:1", "-n 12 --gres=gpu:2",
                                       "-n 6 --gres=gpu:1 --exclusive"])
def test_a_cap_refuses_the_job_in_its_own_words_or_lets_it_start(cluster, plain, arguments):
    cluster.put_in_force("MaxNodes=2\n")
    nodes, cpus = plain.size_at_start(arguments)
    if nodes <= 2:
        assert cluster.size_at_start(arguments) == (nodes, cpus)
    else:
        result = cluster.sbatch(arguments)
        assert f"it needs {nodes} nodes, and the limit is 2" in unwrapped(result.stderr)
        assert_a_fix_keeps_the_tasks(cluster, arguments, result)


def test_one_node_does_not_help_a_job_that_names_its_tasks_per_socket(cluster, plain):
    cluster.put_in_force("")
    result, expected = (each.sbatch("-n 8 --gres=gpu:1 -N 1 --ntasks-per-socket=4") for each in (cluster, plain))
    for each in (cluster, plain):
        each.cancel_all()
    assert result.returncode == expected.returncode
    assert (", and a node gives it no more" in unwrapped(result.stderr)) == (expected.returncode == 1)


def test_why_does_not_spread_a_queued_job_on_one_node(plain):
    job = plain.submit("-H -N 1 -n 12 --gres=gpu:1")
    assert "never" not in plain.run(f"sgate why {job}", "lab1").stdout
    plain.cancel_all()
