"""Site rules under `scontrol update`, where Slurm derives some fields, denies others, and reuses the update."""
import pytest

from harness.cluster import slurm_version
from harness.daemon import wait_for
from harness.site import CLOUD, Site

NODES = CLOUD + """
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=1000
GresTypes=gpu
NodeName=x[1-8] Sockets=2 CoresPerSocket=20 ThreadsPerCore=1 RealMemory=192000
NodeName=g[1-4] Sockets=2 CoresPerSocket=32 ThreadsPerCore=1 RealMemory=512000 Gres=gpu:4
PartitionName=a Nodes=x[1-8] Default=YES
PartitionName=b Nodes=x[1-8]
PartitionName=gpu Nodes=g[1-4]
PartitionName=mixed Nodes=ALL
PartitionName=closed Nodes=g[1-4] RootOnly=YES
"""
GRES = "NodeName=g[1-4] Name=gpu File=/dev/nvidia[0-3]\n"
# A field that Slurm refuses before it sets a job's nodes, and that names nothing unknown.
REFUSED_EARLY = "Gres=gpu:a:b:2" if slurm_version() < (23, 11) else "CPUsPerTask=0"


@pytest.fixture(scope="module")
def cluster(start):
    return start(Site(NODES, gres=GRES))


def update(cluster, job, change):
    return cluster.run(f"scontrol update JobId={job} {change}", "lab1")


def released(cluster, job):
    """The job's record once it runs."""
    assert cluster.run(f"scontrol release {job}", "lab1").returncode == 0
    cluster.wait_started(job)
    return cluster.job(job)


def is_started_on_release(cluster, job):
    """For the only job in the queue."""
    assert cluster.run(f"scontrol release {job}", "lab1").returncode == 0
    wait_for(lambda: cluster.queue("%T %r") not in (["PENDING None"], ["PENDING JobHeldUser"]), "the scheduler")
    return not cluster.queue(options="-t PD")


@pytest.mark.parametrize("arguments, tasks", [("-n 1", 40), ("-p gpu -n 1 -c 2 --gpus-per-node=1", 4)])
def test_more_tasks_alone_do_not_take_a_job_past_a_cap(cluster, arguments, tasks):
    def updated_under(rules):
        cluster.put_in_force(rules)
        job = cluster.submit(f"-H {arguments}")
        update(cluster, job, f"NumTasks={tasks}")
        return job
    if slurm_version()[:2] == (24, 11) and "gpu" in arguments:  # The job pends, also with no rule.
        assert not is_started_on_release(cluster, updated_under(""))
        assert not is_started_on_release(cluster, updated_under("MaxCores=4\n"))
    else:
        assert int(released(cluster, updated_under("MaxCores=4\n"))["NumCPUs"]) <= 4


@pytest.mark.parametrize("arguments, change", [("-n 1 -c 16", "NumTasks=4"),
                                               ("-n 3 --ntasks-per-node=1 -c 3", "NumCPUs=10"),
                                               ("-n 2 --ntasks-per-node=1 -c 4", "NumTasks=4")])
def test_a_cap_with_room_does_not_stall_a_job_whose_counts_an_update_has_mismatched(cluster, arguments, change):
    def starts(rules):
        cluster.put_in_force(rules)
        job = cluster.submit(f"-H {arguments}")
        update(cluster, job, change)
        return is_started_on_release(cluster, job)
    assert starts("MaxNodes=6 MaxCores=1000\n") == starts("")


@pytest.mark.parametrize("user", ["lab1", "root"])
def test_the_nodes_that_a_rule_excluded_are_worked_out_anew(cluster, user):
    cluster.put_in_force("Partition=mixed MaxMemPerNode=200G\n")
    job = cluster.submit("-H -p mixed --mem=0 -x g1")
    assert cluster.run(f"scontrol update JobId={job} NumNodes=2-2", user).returncode == 0
    assert cluster.job(job)["ExcNodeList"].startswith("g[1-4]")
    assert cluster.run(f"scontrol update JobId={job} Partition=gpu", user).returncode == 0
    assert released(cluster, job)["NodeList"] == "g[2-3]"


@pytest.mark.parametrize("change", ["ExcNodeList=", "ExcNodeList=x1", "MinMemoryNode=1024 TimeLimit=9-0",
                                    "Partition=mistyped", "ExcNodeList=nosuch1", "Partition=gpu Reservation=nosuch",
                                    "Partition=gpu ReqNodeList=nosuch1", "Partition=gpu Gres=gpu:mistyped:1",
                                    "Partition=gpu Licenses=nosuch", "Partition=closed",
                                    "ExcNodeList=x1 Partition=mistyped", "ExcNodeList=x1 Partition=closed",
                                    "ExcNodeList=x1 MinMemoryNode=1024 Reservation=nosuch"])
def test_no_update_frees_a_job_of_the_exclusions_that_it_still_needs(cluster, change):
    cluster.put_in_force("Partition=mixed MaxMemPerNode=200G\n")
    job = cluster.submit("-H -p mixed --mem=0 -t 10")
    update(cluster, job, change)
    record = cluster.job(job)
    assert "g[1-4]" in record["ExcNodeList"], record
    assert update(cluster, job, "Partition=gpu ReqNodeList=g2").returncode == 0
    assert released(cluster, job)["NodeList"] == "g2"


def test_an_operators_exception_to_one_rule_leaves_the_exclusions_of_another(cluster):
    cluster.put_in_force("Partition=mixed MaxMemPerNode=200G MaxTime=10\n")
    job = cluster.submit("-H -p mixed --mem=0 -t 10")
    cluster.admin(f"scontrol update JobId={job} TimeLimit=20 NumCPUs=2")
    assert "g[1-4]" in cluster.job(job)["ExcNodeList"]


def test_more_tasks_alone_get_the_nodes_that_they_need_under_a_cap_with_room(cluster):
    # Before 23.02, Slurm gives further tasks no CPUs by itself.
    change = "NumTasks=64" + " NumCPUs=64" * (slurm_version() < (23, 2))
    records = []
    for rules in ("", "MaxNodes=8\n"):
        cluster.put_in_force(rules)
        job = cluster.submit("-H -n 1")
        assert update(cluster, job, change).returncode == 0
        records.append([released(cluster, job)[field] for field in ("NumNodes", "NumCPUs")])
    assert records[0] == records[1]


@pytest.mark.parametrize("rule, arguments, change", [
    ("MinCores=4", "-c 4", "MinCPUsNode=1"), ("MinCores=4", "-N 2 --ntasks-per-node=2", "MinCPUsNode=1"),
    ("MaxCores=4", "-n 8 --overcommit", "NumCPUs=8"), ("MinCores=6", "-N 2 -c 3", "NumTasks=1"),
    ("MaxCores=4", "-n 4", "NumTasks=16 NumCPUs=4-16")])
def test_cpus_that_do_not_match_the_tasks_count_as_slurm_gives_them(cluster, rule, arguments, change):
    cluster.put_in_force(rule + "\n")
    assert update(cluster, cluster.submit(f"-H {arguments}"), change).returncode == 1


@pytest.mark.parametrize("arguments, change, cpus", [
    ("-N 3 -c 2", "CPUsPerTask=4", 12), ("-n 3 -c 2", "CPUsPerTask=4", 12), ("-n 4 -c 3", "NumTasks=5", 15),
    ("-N 2 --ntasks-per-node=3", "CPUsPerTask=2", 12), ("-a 1-3 -n 3 -c 2", "CPUsPerTask=4", 12)])
def test_under_a_minimum_more_or_larger_tasks_bring_their_cpus(cluster, arguments, change, cpus):
    cluster.put_in_force("MinCores=6\n")
    job = cluster.submit(f"-H {arguments}")
    assert update(cluster, job, change).returncode == 0
    released(cluster, job)
    wait_for(lambda: not cluster.queue(options="-t PD"), "all tasks to start")
    assert set(cluster.queue("%C")) == {str(cpus)}


def test_larger_tasks_count_towards_the_cores_per_gpu(cluster):
    cluster.put_in_force("MaxCoresPerGPU=2\n")
    job = cluster.submit("-H -p gpu -n 2 -c 2 --gpus-per-task=1")
    assert update(cluster, job, "CPUsPerTask=4").returncode == 1


@pytest.mark.skipif(slurm_version() < (23, 2), reason="this Slurm has no lists of node counts")
@pytest.mark.parametrize("arguments, change, nodes", [
    ("-N 2 -n 2 -c 3", "NumNodes=1,3,5", "1"), ("-N 1 -n 2 -c 3", "NumNodes=1,2,5", "2"),
    ("-N 1 -n 6", "NumNodes=1,3,5", "5")])
def test_a_list_of_node_counts_in_an_update_keeps_to_a_cap(cluster, arguments, change, nodes):
    cluster.put_in_force("MaxCores=6\n")
    job = cluster.submit(f"-H {arguments}")
    assert update(cluster, job, change).returncode == 0
    record = released(cluster, job)
    assert (record["NumNodes"], record["NumCPUs"]) == (nodes, "6")


def test_fewer_cpus_per_task_are_no_breach_of_a_minimum_that_the_job_still_meets(cluster):
    cluster.put_in_force("MinCores=8\n")
    job = cluster.submit("-H -N 1 --ntasks-per-node=8 -c 4")
    assert update(cluster, job, "CPUsPerTask=2 MinCPUsNode=2 NumCPUs=16").returncode == 0
    assert int(released(cluster, job)["NumCPUs"]) >= 8


def test_a_job_that_is_below_a_minimum_is_still_held_to_a_cap(cluster):
    cluster.put_in_force("")
    job = cluster.submit("-H -N 1 -n 16 -c 2")
    cluster.set_policy("", "MinCores=64 MaxCores=32\n")
    assert update(cluster, job, "MinCPUsNode=1 NumTasks=32 NumCPUs=40").returncode == 1


def test_a_priority_that_slurm_denies_does_not_move_a_job_without_its_new_memory(cluster):
    cluster.put_in_force("Partition=b MaxMemPerNode=4G\n")
    job = cluster.submit("--mem=64G --begin=now+1hour")
    assert update(cluster, job, "Partition=b MinMemoryNode=4096 Priority=4294967290").returncode == 1
    assert cluster.job(job)["Partition"] == "a"


@pytest.mark.parametrize("cpus", [1, 4])
def test_more_tasks_than_its_cpus_or_nodes_hold_are_left_to_slurm(cluster, cpus):
    cluster.put_in_force("")
    job = cluster.submit("-H -N 1-2 -n 1 --ntasks-per-node=1")
    assert update(cluster, job, f"NumTasks=4 NumCPUs={cpus}").returncode == 0


@pytest.mark.parametrize("rule, arguments", [("MinNodes=3", "-n 6 --ntasks-per-node=2"),
                                             ("MaxCores=6", "-N 2 -n 5 --ntasks-per-node=3")])
def test_a_release_leaves_a_job_under_a_rule_its_tasks(cluster, rule, arguments):
    cluster.put_in_force(rule + "\n")
    never_held = cluster.submit(arguments)
    cluster.wait_started(never_held)
    assert released(cluster, cluster.submit(f"-H {arguments}"))["NumTasks"] == cluster.job(never_held)["NumTasks"]


def test_exclusive_mcs_does_not_pass_for_whole_nodes(cluster):
    cluster.put_in_force("WholeNodes=multinode\n")
    assert update(cluster, cluster.submit("-H --exclusive=mcs"), "NumNodes=3-3").returncode == 1


def test_a_gres_that_slurm_does_not_read_meets_no_minimum(cluster):
    cluster.put_in_force("Partition=gpu MinGPUs=1\n")
    result = update(cluster, cluster.submit("-H"), "Partition=gpu TresPerNode=gres/gpu:1")
    assert result.returncode == (slurm_version() < (23, 11))


def test_a_list_of_node_counts_is_cut_to_the_cap(cluster):
    cluster.put_in_force("MaxNodes=4\n")
    job = cluster.submit("-H")
    has_lists = slurm_version() >= (23, 2)
    assert update(cluster, job, f"NumNodes={'1,2,8' if has_lists else '1-8'} NumTasks=8").returncode == 0
    assert released(cluster, job)["NumNodes"] == ("2" if has_lists else "4")


@pytest.mark.parametrize("field", ["OverSubscribe=NO", "TasksPerNode=40", "CoreSpec=1"])
def test_a_field_that_slurm_denies_does_not_meet_a_rule(cluster, field):
    cluster.put_in_force("WholeNodes=multinode\n")
    job = cluster.submit("-H -N 1")
    result = update(cluster, job, f"NumNodes=2-2 {field}")
    assert result.returncode == 1 and "permission denied" in result.stderr
    assert released(cluster, job)["NumNodes"] == "1"


def test_each_task_of_an_array_is_judged_by_what_slurm_leaves_of_the_update(cluster):
    """Slurm gives the GRES to the first task only."""
    cluster.put_in_force("Partition=gpu MinGPUs=1\n")
    job = cluster.submit("-H --array=0-3")
    update(cluster, f"{job}_[0-2]", "Partition=gpu Gres=gpu:1")
    moved = [row for row in cluster.queue("%P %b", "--array") if row.startswith("gpu ")]
    assert moved and all("gpu" in row.split()[1] for row in moved), moved


def test_the_exclusions_of_one_task_are_not_added_to_those_of_the_next(cluster):
    cluster.put_in_force("MaxMemPerNode=200G\n")
    job = cluster.submit("-H -p mixed --mem=1G --array=0-5")
    assert update(cluster, f"{job}_[0-4]", "MinMemoryNode=0").returncode == 0
    assert [cluster.job(f"{job}_{task}")["ExcNodeList"] for task in range(5)] == ["g[1-4]"] * 5


def test_the_exclusions_of_one_component_do_not_reach_the_next(cluster):
    cluster.put_in_force("MaxMemPerNode=200G\n")
    job = cluster.submit("-H -p mixed --mem=1G : -p a --mem=1G")
    assert update(cluster, job, "MinMemoryNode=0").returncode == 0
    assert [cluster.job(f"{job}+{component}")["ExcNodeList"] for component in (0, 1)] == ["g[1-4]", "(null)"]


def test_the_rules_of_a_draining_partition_hold_for_its_jobs(cluster):
    cluster.put_in_force("Partition=a MaxNodes=2\n")
    job = cluster.submit("-H")
    cluster.admin("scontrol update PartitionName=a State=DRAIN")
    assert update(cluster, job, "NumNodes=4-4").returncode == 1


def test_a_partition_on_trial_does_not_lift_the_rules_of_another_in_the_list(cluster):
    cluster.put_in_force("Mode=warn\nPartition=a MaxNodes=2 Mode=enforce\n")
    assert cluster.job(cluster.submit("-H -p a,b -N 4"))["Partition"] == "b"
    job = cluster.submit("-H -p a,b")
    assert update(cluster, job, "NumNodes=4-4").returncode == 0
    assert cluster.job(job)["Partition"] == "b"


@pytest.mark.parametrize("change", ["Partition=mistyped", "NumNodes=1 Partition=mistyped",
                                    "NumNodes=1-2 Reservation=nosuch Partition=b",
                                    f"NumNodes=1-1 {REFUSED_EARLY}"])
def test_a_refused_update_does_not_turn_the_gates_maximum_into_a_node_range(cluster, change):
    cluster.put_in_force("Partition=a MaxCores=4\n")
    job = cluster.submit("-H -c 4")
    assert update(cluster, job, "MinMemoryNode=100").returncode == 0
    assert update(cluster, job, change).returncode == 1
    record = released(cluster, job)
    assert (record["Partition"], record["NumCPUs"]) == ("a", "4")


@pytest.mark.parametrize("change", ["Gres=gpu:0", "Gres=", "TresPerNode="])
def test_gpus_that_slurm_keeps_despite_an_update_still_count(cluster, change):
    cluster.put_in_force("MaxGPUs=4\n")
    job = cluster.submit("-H -p gpu -N 1 --gres=gpu:4")
    update(cluster, job, change)
    gives_them_up = change == "TresPerNode=" and slurm_version() < (23, 2)
    assert (update(cluster, job, "NumNodes=4-4").returncode == 0) == gives_them_up
    assert released(cluster, job)["NumNodes"] == ("4" if gives_them_up else "1")
    cluster.cancel_all()


def test_gpus_that_slurm_keeps_outside_a_rule_count_once_the_job_is_moved_under_it(cluster):
    cluster.put_in_force("Partition=gpu MaxGPUs=4\n")
    job = cluster.submit("-H -p mixed -N 1 --gres=gpu:4")
    assert update(cluster, job, "Gres=gpu:0").returncode == 0
    assert update(cluster, job, "Partition=gpu NumNodes=4-4").returncode == 1
    assert update(cluster, job, "Partition=gpu").returncode == 0


def test_gpus_of_another_type_count_beside_those_that_slurm_keeps(start):
    conf = NODES.replace("Gres=gpu:4", "Gres=gpu:a:2,gpu:b:2")
    cluster = start(Site(conf, gres="NodeName=g[1-4] Name=gpu Type=a File=/dev/nvidia[0-1]\n"
                                    "NodeName=g[1-4] Name=gpu Type=b File=/dev/nvidia[2-3]\n"), policy="MaxGPUs=2")
    job = cluster.submit("-H -p gpu -N 1 --gres=gpu:a:2")
    assert update(cluster, job, "Gres=gpu:a:1").returncode == 0
    assert update(cluster, job, "Gres=gpu:b:2").returncode == (1 if slurm_version() < (23, 2) else 0)


def test_a_value_that_the_job_has_by_default_does_not_replace_the_default_of_its_new_partition(start):
    conf = NODES + ("PartitionName=lean Nodes=x[1-8] DefMemPerNode=1000\n"
                    "PartitionName=rich Nodes=x[1-8] DefMemPerNode=100000\n")
    cluster = start(Site(conf, gres=GRES))
    cluster.put_in_force("Partition=rich MaxMemPerNode=10G\n")
    job = cluster.submit("-H -p lean")
    assert update(cluster, job, "Partition=rich MinMemoryNode=1000").returncode == 1
    assert update(cluster, job, "Partition=rich MinMemoryNode=1001").returncode == 0
    assert released(cluster, job)["MinMemoryNode"] == "1001M"


def test_an_update_cannot_rest_on_a_distribution_over_sockets(start):
    cluster = start(Site(NODES.replace("CR_Core_Memory", "CR_Socket_Memory"), gres=GRES), policy="MaxCores=20")
    job = cluster.submit("-H -N 1 -n 1")
    assert update(cluster, job, "NumTasks=4 NumCPUs=4").returncode == 1
    assert released(cluster, job)["NumCPUs"] == "20"


def test_the_node_count_that_one_component_is_raised_to_leaves_the_memory_of_the_next(cluster):
    cluster.put_in_force("Partition=b MinNodes=3\n")
    job = cluster.submit("-H -p a -N 1-4 --mincpus=4 --mem=1G : -p a -N 4 --mem=50G")
    assert update(cluster, job, "Partition=b").returncode == 0
    records = [cluster.job(f"{job}+{component}") for component in (0, 1)]
    assert records[0]["NumNodes"].startswith("3")
    assert [record["MinMemoryNode"] for record in records] == ["1G", "50G"]
