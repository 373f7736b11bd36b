"""MaxNodes, MaxCores and their sums, without slurmdbd unless a test needs accounts."""
import json
import re
import time

import pytest

from harness.cluster import Cluster, slurm_version
from harness.daemon import wait_for
from harness.output import fixes, has_figures, sgates_own
from harness.site import CLOUD, Site

NODES = CLOUD + """
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
NodeName=big[1-4] Sockets=2 CoresPerSocket=16 ThreadsPerCore=2 RealMemory=64000 Weight=1
NodeName=small[1-8] Sockets=2 CoresPerSocket=4 ThreadsPerCore=1 RealMemory=8000 Weight=2
PartitionName=small Nodes=small[1-8] Default=YES
PartitionName=big Nodes=big[1-4]
PartitionName=mixed Nodes=ALL
PartitionName=narrow Nodes=small[1-8] MaxNodes=2
"""


@pytest.fixture(scope="module")
def shared(start):
    return start(Site(NODES))


@pytest.fixture
def cluster(shared):
    shared.cancel_all()
    return shared


def test_max_nodes_holds_however_the_job_is_spelt(cluster):
    cluster.set_policy("", "# caps\nMaxNodes=3\n")
    for arguments in ("-N 4", "-n 25", "-N 4-8", "-w small[1-4]", "-n 8 --ntasks-per-node=2",
                      "-a 1-2 -N 4", "-N 2 : -N 2", "-n 4 --mem-per-cpu=8000"):
        result = cluster.sbatch(arguments)
        assert has_figures(sgates_own(result.stderr), 3, 4, "MaxNodes"), arguments
        assert f"{cluster.dir}/rules.conf:2" in result.stderr
    assert cluster.size_at_start("-N 2-8") == (3, 3)
    assert cluster.size_at_start("-n 6") == (1, 6)
    assert cluster.size_at_start("-n 8 --spread-job")[0] == 3
    narrow = "-p narrow -n 12"
    if (26, 5) <= slurm_version() < (26, 5, 4):  # Plain Slurm never starts it; see test_releases.py.
        assert fixes(cluster.sbatch(narrow).stderr)[0] == "--nodes=2"
        narrow += " --nodes=2"
    assert cluster.size_at_start(narrow) == (2, 12)
    assert cluster.size_at_start("-p big -n 100")[0] == 2
    nodes, _ = cluster.size_at_start("-p mixed -n 100")
    if slurm_version() < (24, 11):
        assert nodes == 2
    else:
        assert nodes in (2, 3)  # The exact count has not been measured on this release.


def test_the_scheduler_cannot_spread_a_job_past_the_cap(start):
    cluster = start(Site(NODES))  # with every node fresh
    cluster.set_policy("", "User=lab1 MaxNodes=3\n")
    cluster.wait_started(cluster.submit("-N 8 --ntasks-per-node=7", "root"))
    capped = cluster.submit("-n 4 -t 5")
    # Without slurmdbd, the main scheduler of Slurm 23.11 and 24.05 gives a waiting job the reason InvalidAccount.
    reasons = ["Resources"] + ["InvalidAccount"] * (slurm_version()[:2] in ((23, 11), (24, 5)))
    wait_for(lambda: cluster.job(capped)["Reason"] in reasons, "the capped job to be tried")
    assert cluster.size_at_start("-n 4 -t 5", "lab2") == (4, 4)
    assert cluster.job(capped)["JobState"] == "PENDING"


def test_max_cores_counts_physical_cores_and_whole_nodes(cluster):
    cluster.set_policy("MaxCores=16")
    for arguments, cores in (("-n 17", 17), ("-N 3 --exclusive", 24), ("-p big --exclusive", 32),
                             ("-p big -n 33", 17), ("-p big -n 17 --hint=nomultithread", 17),
                             ("-n 9 : -n 9", 18)):
        assert has_figures(sgates_own(cluster.sbatch(arguments).stderr), 16, cores), arguments
    assert cluster.size_at_start("-p big -n 32") == (1, 32)
    assert cluster.size_at_start("-N 1-8 --exclusive") == (2, 16)
    assert cluster.size_at_start("-p mixed --exclusive") == (1, 8)
    assert cluster.size_at_start("-p mixed -n 12 --exclusive -x small1") == (2, 16)


def test_a_partition_list_keeps_those_whose_rules_allow_the_job(cluster):
    cluster.set_policy("", "Partition=small MaxNodes=1\n")
    assert cluster.job(cluster.submit("--hold -p small,big -N 2"))["Partition"] == "big"


def test_updates_keep_to_the_caps(cluster):
    cluster.set_policy("MaxNodes=2 MaxSubmitCores=20")
    job, _ = cluster.submit("--hold"), cluster.submit("--hold -n 8")

    def update(change, user="lab1"):
        return cluster.run(f"scontrol update JobId={job} {change}", user).returncode
    assert update("NumNodes=3") == update("NumCPUs=17") == update("NumCPUs=13") == 1
    assert update("NumCPUs=12") == 0 and cluster.job(job)["NumNodes"].endswith("-2")
    assert update("NumNodes=1-6") == 0 and cluster.job(job)["NumNodes"].endswith("-2")
    assert update("NumNodes=4-4", "root") == 0


def test_sums_follow_an_update(cluster):
    cluster.set_policy("MaxSubmitNodes=4")
    job = cluster.submit("--hold -N 3")
    time.sleep(1)  # from now on the gate keeps what it has worked out
    for nodes in (3, 1, 3):
        cluster.admin(f"scontrol update JobId={job} NumNodes={nodes}-{nodes} NumTasks={nodes} NumCPUs={nodes}")
        assert re.search(rf"MaxSubmitNodes +{nodes} +4", cluster.run("sgate limits", "lab1").stdout)


@pytest.fixture(scope="module")
def shared_five_nodes(start):
    """A cluster of its own, as no job starts after a reconfigure on a cloud node that is still powering up."""
    cluster = start(Site(NODES))
    cluster.set_policy("", "Partition=small MaxSubmitNodes=5\n")
    return cluster


@pytest.fixture
def five_nodes(shared_five_nodes):
    """Each user may have five nodes in partition small."""
    shared_five_nodes.cancel_all()
    return shared_five_nodes


def used_and_room(cluster):
    row = re.search(r"MaxSubmitNodes +(\d+) +5 +(\d+)", cluster.run("sgate limits", "lab1").stdout)
    return int(row[1]), int(row[2])


def test_a_sum_counts_only_the_users_jobs_that_the_line_selects(five_nodes):
    five_nodes.submit("--hold -p big -N 4")
    five_nodes.submit("--hold -N 4", "lab2")
    assert used_and_room(five_nodes) == (0, 5)
    assert five_nodes.sbatch("--hold -N 5").returncode == 0


def test_a_pending_job_counts_the_most_that_it_can_get(five_nodes):
    five_nodes.submit("--hold -N 1-4 --use-min-nodes")
    result = five_nodes.sbatch("-N 2")
    assert result.returncode == 1
    assert "no room now" in result.stderr and has_figures(sgates_own(result.stderr), 2, 5, 4)


def test_a_running_job_counts_its_allocation(five_nodes):
    job = five_nodes.submit("--hold -N 1-4 --use-min-nodes")
    assert used_and_room(five_nodes) == (4, 1)
    five_nodes.admin(f"scontrol release {job}")
    five_nodes.wait_started(job)
    assert used_and_room(five_nodes) == (1, 4)


def test_each_task_of_an_array_counts_until_it_is_cancelled(five_nodes):
    five_nodes.wait_started(five_nodes.submit("-N 1"))
    array = five_nodes.submit("-a 1-3 -n 4")
    wait_for(lambda: len(five_nodes.queue(options=f"-t CF -j {array}")) == 3, "the array to start")
    assert used_and_room(five_nodes) == (4, 1)
    five_nodes.admin(f"scancel {array}")
    assert five_nodes.sbatch("--hold -N 4").returncode == 0


def test_an_array_larger_than_a_summed_cap_can_never_start(five_nodes):
    five_nodes.submit("--hold -N 4")
    result = five_nodes.sbatch("-a 1-6")
    assert result.returncode == 1 and "can never start" in result.stderr


def test_check_exits_75_where_a_sum_has_no_room(five_nodes):
    five_nodes.submit("--hold -N 4")
    assert five_nodes.run("sgate check -N 2 --wrap true", "lab1").returncode == 75
    assert five_nodes.run("sgate check -N 1 --wrap true", "lab1").returncode == 0


def test_a_node_range_is_clipped_to_the_room_in_a_sum(five_nodes):
    five_nodes.submit("--hold -N 4")
    assert five_nodes.size_at_start("-N 1-4") == (1, 1)


def test_each_component_of_a_heterogeneous_job_counts_in_a_sum(five_nodes):
    five_nodes.wait_started(five_nodes.submit("-N 1"))
    assert five_nodes.sbatch("-N 2 : -N 2").returncode == 0
    result = five_nodes.sbatch()
    assert result.returncode == 1 and "no room now" in result.stderr


@pytest.mark.parametrize("rule, size, fit", [("MaxSubmitNodes=7", "-N 1", 7), ("MaxSubmitCores=20", "-n 4", 5)])
def test_sums_hold_in_a_race_and_after_a_restart(cluster, rule, size, fit):
    cluster.set_policy(rule)
    for _ in range(40):
        cluster.sbatch(f"--test-only {size}")
    clients = [cluster.spawn(f"sbatch --hold {size} --wrap true") for _ in range(20)]
    assert [client.wait() for client in clients].count(0) == len(cluster.queue()) == fit
    try:
        cluster.restart(keep_jobs=True)
        assert "no room now" in cluster.sbatch(f"--hold {size}").stderr
        cluster.admin(f"scancel {cluster.queue()[0]}")
        assert cluster.sbatch(f"--hold {size}").returncode == 0
    finally:
        cluster.restart()  # which drops the state of the cloud nodes


def test_selectors_and_modes(start):
    cluster = start(Site(NODES, ["add qos long", "add account a,b QOS=normal,long",
                                 "add user lab1,lab2,lab4,lab5 Account=a,b DefaultAccount=a"]))
    cluster.set_policy("MaxNodes=4", "Group=students,lab4 MaxNodes=3\nAccount=B MaxNodes=2\n"
                       "Account=b QOS=long MaxNodes=UNLIMITED\nUser=lab5,nobody_at_all Mode=warn\n")
    assert "warning: " in cluster.log() and "rules.conf:4: there is no user 'nobody_at_all'" in cluster.log()
    for user, place, cap in (("lab1", "", 4), ("lab2", "", 3), ("lab4", "", 3), ("lab2", "-A b", 2)):
        assert cluster.sbatch(f"--hold {place} -N {cap}", user).returncode == 0
        assert cluster.sbatch(f"--hold {place} -N {cap + 1}", user).returncode == 1
    assert cluster.sbatch("--hold -A b -q long -N 8", "lab2").returncode == 0
    warned = cluster.sbatch("--hold -N 8", "lab5")
    assert warned.returncode == 0 and "MaxNodes" in warned.stderr
    answer = json.loads(cluster.run("sgate --json limits -u lab2 -A a -p big -q normal").stdout)
    assert answer["places"][0]["rules"] == [
        {"key": "MaxNodes", "value": "3", "place": f"{cluster.dir}/rules.conf:1", "used": None}]


def test_an_oversized_rules_file_is_refused_and_the_saved_one_survives(cluster):
    cluster.set_policy("", "MaxNodes=1\n")
    cluster.set_policy("", "MaxNodes=8\n" * 400_000)
    assert "over the limit of 4 MiB" in cluster.log()
    cluster.restart()
    assert "rules.conf:1" in cluster.sbatch("-N 2").stderr


def test_cpus_per_gpu_count_the_cores_that_one_task_per_core_gives_them(start):
    conf = CLOUD + """
SelectTypeParameters=CR_Core,CR_ONE_TASK_PER_CORE
GresTypes=gpu
NodeName=n[1-4] Sockets=2 CoresPerSocket=6 ThreadsPerCore=2 Gres=gpu:4
PartitionName=main Nodes=ALL Default=YES DefCpuPerGPU=4
"""
    cluster = start(Site(conf, gres="NodeName=n[1-4] Name=gpu File=/dev/nvidia[0-3]\n"), policy="MaxCores=6")
    for arguments in ("--ntasks-per-node=12 --gpus-per-node=1", "-N 1 --gpus-per-node=2", "--gpus=3",
                      "-n 2 --gpus-per-node=2"):
        if "MaxCores" not in cluster.sbatch(f"--test-only {arguments}").stderr:
            assert cluster.size_at_start(arguments)[1] <= 12, arguments
    assert cluster.size_at_start("-N 1 -n 8 --gpus-per-node=1") == (1, 8)


@pytest.mark.parametrize("select, partition, arguments, cores", [
    ("SelectTypeParameters=CR_Core", "MaxCPUsPerNode=3", "-n 4", 2),
    ("SelectTypeParameters=CR_Core,CR_ONE_TASK_PER_CORE", "", "-n 12 --overcommit --cores-per-socket=2", 1),
    ("SelectTypeParameters=CR_Core,CR_ONE_TASK_PER_CORE", "", "-n 12 --overcommit --mincpus=2", 1),
    ("SelectTypeParameters=CR_Core", "", "-n 12 --overcommit -B 1:2:1", 1),
    ("SelectTypeParameters=CR_Core,CR_ONE_TASK_PER_CORE", "DefCpuPerGPU=2",
     "--ntasks-per-socket=3 --gres=gpu:1 --gres-flags=enforce-binding --threads-per-core=1", 2),
    ("SelectType=select/linear", "", "-n 1 --spread-job --contiguous", 9)])
def test_a_cap_on_cores_holds_where_slurm_adds_some(start, select, partition, arguments, cores):
    conf = CLOUD + f"""
{select}
GresTypes=gpu
NodeName=n[1-4] Sockets=1 CoresPerSocket=8 ThreadsPerCore=2 Gres=gpu:2
PartitionName=main Nodes=ALL Default=YES {partition}
"""
    cluster = start(Site(conf, gres="NodeName=n[1-4] Name=gpu File=/dev/nvidia[0-1]\n"),
                    policy=f"MaxNodes=3 MaxCores={cores}")
    if "MaxCores" not in cluster.sbatch(f"--test-only {arguments}").stderr:
        assert cluster.size_at_start(arguments)[1] <= 2 * cores


@pytest.mark.parametrize("select, partition, arguments, cores", [
    ("CR_CPU", "MinNodes=2", "-n 1 -c 2", 4), ("CR_CPU", "MinNodes=2", "-n 1 -c 2 --overcommit", 4),
    ("CR_Core", "MinNodes=2", "-n 1 -m block:block", 4), ("CR_CPU", "", "-n 1 -c 2 -C a*2", 4),
    ("CR_Core", "DefCpuPerGPU=2", "-n 1 --gres=gpu:1 --ntasks-per-socket=8", 2)])
def test_a_cap_on_cores_counts_those_that_no_task_uses(select, partition, arguments, cores):
    conf = CLOUD + f"""
SelectTypeParameters={select}
GresTypes=gpu
NodeName=n[1-2] Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 Gres=gpu:2 Features=a
PartitionName=main Nodes=ALL Default=YES {partition}
"""
    with Cluster(Site(conf, gres="NodeName=n[1-2] Name=gpu File=/dev/nvidia[0-1]\n")) as cluster:
        def cores_given():
            result = cluster.sbatch(arguments)
            if result.returncode:
                return 0
            job = int(result.stdout.split()[-1])
            cluster.wait_started(job)
            rows = re.findall(r" Nodes=(\S+) CPU_IDs=(\S*)", cluster.admin(f"scontrol -d show job {job}"))
            return sum((2 if "[" in nodes else 1) * (int(last) - int(first) + 1) // 2
                       for nodes, ids in rows for first, last in re.findall(r"(\d+)-(\d+)", ids))
        without_a_cap = cores_given()
        cluster.put_in_force(f"MaxCores={cores}\n")
        assert cores_given() == (without_a_cap if without_a_cap <= cores else 0)


def test_whole_nodes_under_a_cap_are_taken_from_the_smaller_kind(start):
    conf = NODES + """NodeName=mid[1-2] Sockets=2 CoresPerSocket=8 ThreadsPerCore=1 RealMemory=8000 Weight=1
PartitionName=whole Nodes=mid[1-2],small[1-8] OverSubscribe=EXCLUSIVE
"""
    cluster = start(Site(conf), policy="MaxCores=16")
    assert cluster.size_at_start("-p whole -N 2 --ntasks-per-node=8") == (2, 16)


def test_a_cap_adds_no_node_range_that_max_mem_per_node_would_refuse(start):
    conf = NODES + "PartitionName=lean Nodes=big[1-4] MaxNodes=2 MaxMemPerNode=40000\n"
    cluster = start(Site(conf))
    arguments = "-p lean -n 32 -c 3 --mem-per-cpu=900"
    if (26, 5) <= slurm_version() < (26, 5, 4):  # Plain Slurm never starts it; see test_releases.py.
        for rules in ("", "MaxNodes=2\n"):
            cluster.put_in_force(rules)
            result = cluster.sbatch(arguments)
            assert result.returncode == 1 and "MaxNodes of partition lean" in result.stderr, result.stderr
        return
    without_a_cap = cluster.size_at_start(arguments)
    cluster.put_in_force("MaxNodes=2\n")
    assert cluster.size_at_start(arguments) == without_a_cap


def test_cpus_that_max_mem_per_cpu_adds_to_each_node_count_no_spare_core(start):
    conf = CLOUD + """SelectTypeParameters=CR_Core_Memory,CR_ONE_TASK_PER_CORE
NodeName=n[1-2] Sockets=2 CoresPerSocket=6 ThreadsPerCore=2 RealMemory=48000
PartitionName=main Nodes=ALL Default=YES MaxMemPerCPU=2000
"""
    nodes, cpus = start(Site(conf), policy="MaxCores=16").size_at_start("-N 2 -c 3 --mem=24000")
    assert nodes == 2 and cpus <= 32


def test_the_first_component_of_salloc_leaves_a_node_for_the_second(cluster):
    cluster.set_policy("MaxNodes=4")
    client = cluster.spawn("salloc --no-shell -N 1-4 : -N 1")
    wait_for(lambda: len(cluster.queue(options="-t CF,R")) == 2 or client.poll() is not None, "both to start")
    assert sorted(cluster.queue("%D")) == ["1", "3"]
    cluster.cancel_all()
    client.communicate()


def test_a_sum_with_room_leaves_an_immediate_job_the_scattered_cores(start):
    cluster = start(Site(NODES), policy="MaxSubmitNodes=100")
    cluster.wait_started(cluster.submit("-N 8 --ntasks-per-node=6"))
    client = cluster.spawn("salloc --no-shell --immediate -n 16")
    wait_for(lambda: len(cluster.queue(options="-t CF,R")) == 2 or client.poll() is not None, "it to start")
    assert cluster.queue("%D") == ["8", "8"]
    cluster.cancel_all()
    client.communicate()
