"""Jobs that pass Slurm's test of the nodes at submission, and that its scheduler then never starts."""
import pytest

from harness.cluster import Cluster, slurm_version
from harness.comparison import PENDS, STARTS, compare_with_plain_slurm
from harness.daemon import wait_for
from harness.output import fixes, sgates_own, unwrapped
from harness.site import CLOUD, LIVE, Site

NODES = CLOUD + """
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
GresTypes=gpu,shard
AccountingStorageTRES=gres/gpu
AllowSpecResourcesUsage=Yes
NodeName=g[1-4] Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=32000 Gres=gpu:a100:2,shard:16
NodeName=one1 Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=32000 Gres=gpu:a100:1,shard:8
NodeName=s[1-2] Sockets=1 CoresPerSocket=4 ThreadsPerCore=1 RealMemory=8000 CpuSpecList=0
NodeName=few1 Sockets=1 CoresPerSocket=4 ThreadsPerCore=1 RealMemory=8000 MemSpecLimit=1000 Gres=gpu:a100:2
PartitionName=main Nodes=g[1-4] Default=YES MaxTime=60
PartitionName=both Nodes=g[1-4],few1
PartitionName=few Nodes=few1
PartitionName=closed Nodes=ALL DenyAccounts=lab
PartitionName=whole Nodes=g[1-4] OverSubscribe=EXCLUSIVE
PartitionName=pair Nodes=g[1-4] MinNodes=2
PartitionName=single Nodes=one1
PartitionName=special Nodes=s[1-2]
PartitionName=little Nodes=s[1-2] MaxMemPerNode=4000
PartitionName=odd Nodes=g[1-4] MaxCPUsPerNode=15
PartitionName=narrow Nodes=g[1-4] DefCpuPerGPU=2 MaxCPUsPerNode=3
"""
GRES = """NodeName=g[1-4] Name=gpu Type=a100 File=/dev/null Cores=0-3
NodeName=g[1-4] Name=gpu Type=a100 File=/dev/zero Cores=4-7
NodeName=g[1-4] Name=shard Count=16
NodeName=one1 Name=gpu Type=a100 File=/dev/null
NodeName=one1 Name=shard Count=8
NodeName=few1 Name=gpu Type=a100 File=/dev/nvidia[0-1]
"""
ACCOUNTS = ["add qos small MaxTRESPerJob=cpu=8", "add qos lean MaxTRESPerJob=gres/gpu=1",
            "add qos deny Flags=DenyOnLimit MaxTRESPerJob=gres/gpu=3", "add qos six MaxTRESPerJob=cpu=6",
            "add qos thin MaxTRESPerNode=cpu=8", "add qos single MaxTRESPerJob=node=1",
            "add qos half UsageFactor=0.5",
            "add qos twice UsageFactor=2", "add qos free UsageFactor=0", "add account lab",
            # Each case has its own, since on 22.05 a job that pended over the limit keeps the next from starting.
            "add account run1,run2,run3,run4 GrpTRESRunMins=cpu=100",
            "add user lab1 Account=lab,run1,run2,run3,run4 DefaultAccount=lab DefaultQOS=normal "
            "QOS=normal,small,lean,deny,six,thin,single,half,twice,free"]
SITE = Site(NODES, ACCOUNTS, gres=GRES)
# With what sgate must say of each.
STALLED = {
    "--mincpus=16 --mem-per-cpu=2200": "a node must have that for each CPU of --mincpus=16",
    "--exclusive --ntasks-per-core=1 --mem-per-cpu=3000": "48000M of memory on one node",
    "--exclusive --gres=shard:2": "a whole node with all 16 shard",
    "-p whole --gres=shard:2": "a whole node with all 16 shard",
    "-S 1 -t 61": "MaxTime of partition main",
    "-S 1 -q small": "with --core-spec it takes whole nodes",
    "--thread-spec=1 -q lean": "it needs 2 GPUs, and the limit is 1",
    "-S 1 -q thin": "it needs 16 CPUs per node",
    "-S 1 -q thin -n 32": "it needs 16 CPUs per node",
    "-p little --exclusive --mem-per-cpu=1200": "MaxMemPerNode of partition little",
    "-p both -q small --exclusive --gpus=1 --cpus-per-gpu=4": "it needs 16 CPUs, and the limit is 8",
    "-p both -N 3 -c 8 : -p both -N 2 --mem=9000": "only 4 nodes can serve them",
    "-p few : -p both -N 5": "its components need 6 nodes together (1 + 5)",
    **({"--exclusive -n 17 --overcommit": "its tasks need 17 CPUs",
        "-p whole -N 2 -n 9 -c 4 --overcommit": "does not overcommit a whole node"}
       if slurm_version() >= (24, 11, 1) else {}),
    "-A run1 -t 30 -n 2 : -A run1 -t 30 -n 2": "120 CPU-minutes together (60",
    **({"-p pair -n 1 --gres=gpu:1": "its GPUs need a task on each"}
       if (24, 11, 1) <= slurm_version() < (26, 5) else {}),
    **({"-p pair -n 1 --exclusive -q small": "it needs 32 CPUs"} if slurm_version() < (26, 5) else {}),
    **({"-N 1 --gpus=3": "it needs 3 GPUs", "-q single --gpus=3": "it needs 2 nodes, and the limit is 1"}
       if slurm_version() >= (26, 5) else {})}
STARTING = ["--mincpus=14 --mem-per-cpu=2200", "--exclusive --threads-per-core=1 --mem-per-cpu=3000",
            "-p single --exclusive --gres=shard:2", "--exclusive=user --gres=shard:2", "-S 1 -t 60",
            "-p special -S 0 -n 8", "-p special -S 0 -n 8 -q six", "-p pair -n 2 --gres=gpu:1",
            "-p little --exclusive --mem-per-cpu=1000", "-A run3 -t 30 -n 2 -q half : -A run3 -t 30 -n 2",
            "--ntasks-per-core=2 -c 8", "--ntasks-per-core=2 -c 10 --ntasks-per-node=1", "-p narrow --gpus=2",
            "-A run4 -t 30 -n 2 -q normal : -A run4 -t 30 -n 2 -q free", "-p narrow -n 1 --mincpus=6",
            "-w g1 : -w g2", "-p both -N 3 -c 8 : -p both -N 1 --mem=9000", "-p few : -p both -N 4",
            "--exclusive -n 16 --overcommit"]
# Where a job with --nodelist loses its --exclude, the gate cannot tell that components require the same node.
FORGETS_EXCLUSIONS = (23, 2) <= slurm_version() < (23, 11, 6)
# Slurm's own error must stand for these.
REFUSED = ["-p special -n 7", "-p special --mincpus=3 --mem-per-cpu=3000 --gres=gpu:1",
           "-p closed,special --mincpus=4 -w s1", "-p closed,few --mem=7500 -w few1",
           "-q deny -t 61 -N 2 --gpus-per-socket=1 --sockets-per-node=2", *["-w g1 : -w g1"] * FORGETS_EXCLUSIONS]
# Slurm refuses these too, and sgate must say this of each.
EXPLAINED = {
    **({} if FORGETS_EXCLUSIONS else {"-w g1 : -w g1": "Slurm excludes the nodes of the other"}),
    "-p both -S 4 --mem-per-cpu=5000 -w few1": "it needs 5 cores",
    "--ntasks-per-core=2 -c 10": "a node must have room for the 2 tasks of --ntasks-per-core",
    **({"-N 1 --ntasks-per-node=3 --mincpus=4": "only the CPUs of the tasks of --ntasks-per-node",
        "-N 1 --ntasks-per-node=3 --ntasks-per-core=1 --mincpus=7": "it needs 7 CPUs on one node"}
       if slurm_version() >= (23, 2, 5) else {})}


@pytest.fixture(scope="module")
def compared(start):
    cluster = start(SITE, job_submit="")
    return cluster, compare_with_plain_slurm(cluster, [*STALLED, *STARTING, *REFUSED, *EXPLAINED])


def test_the_cases_fare_on_plain_slurm_as_they_are_listed(compared):
    outcomes = {arguments: outcome for arguments, (outcome, _) in compared[1].items()}
    assert [arguments for arguments, outcome in outcomes.items() if outcome == PENDS] == list(STALLED)
    assert [arguments for arguments, outcome in outcomes.items() if outcome == STARTS] == STARTING


@pytest.mark.parametrize("arguments", STALLED | EXPLAINED)
def test_the_job_is_explained_and_its_fixes_start(compared, arguments):
    cluster, outcomes = compared
    said = outcomes[arguments][1]
    assert (STALLED | EXPLAINED)[arguments] in unwrapped(said), said
    for fix in fixes(said):
        cluster.size_at_start(f"{arguments} {fix}")


def test_a_job_whose_tasks_of_a_core_fit_no_node_is_told_to_have_one_task_there(compared):
    assert "--ntasks-per-core=1" in fixes(compared[1]["--ntasks-per-core=2 -c 10"][1])


def test_a_job_with_core_spec_gets_a_fix(compared):
    assert "--time=1:00:00" in fixes(compared[1]["-S 1 -t 61"][1])
    assert "--qos=normal" in fixes(compared[1]["-S 1 -q small"][1])


@pytest.mark.skipif(slurm_version() < (24, 11, 1), reason="older releases start the job")
def test_an_overcommitted_job_on_whole_nodes_is_told_the_nodes_for_its_tasks(compared):
    assert fixes(compared[1]["--exclusive -n 17 --overcommit"][1])[0] == "--nodes=2"


def test_known_miss_components_that_pass_the_running_minutes_only_by_a_usage_factor(compared):
    cluster = compared[0]
    try:
        cluster.submit("-A run2 -t 20 -n 2 -q twice : -A run2 -t 20 -n 2 -q twice")
        wait_for(lambda: "RunMinutes" in cluster.admin("squeue -o %r"), "the job to pend over the limit", 30)
    finally:
        cluster.cancel_all()


@pytest.mark.parametrize("arguments", ["-n 2 --gpus-per-task=1", "-n 2 --gpus=2", "--gpus=2"])
def test_a_sum_with_room_leaves_a_job_the_nodes_that_the_cpus_of_its_gpus_need(compared, arguments):
    cluster = compared[0]
    cluster.put_in_force("MaxSubmitNodes=100\n")
    try:
        assert cluster.size_at_start(f"-p narrow {arguments}") == (2, 4)
    finally:
        cluster.put_in_force("")


def test_a_sum_with_room_changes_no_job_with_gpus_where_max_cpus_per_node_splits_a_core(compared):
    cluster = compared[0]
    alone = cluster.size_at_start("-p odd -n 2 --gres=gpu:1")
    cluster.put_in_force("MaxSubmitNodes=100\n")
    try:
        assert cluster.size_at_start("-p odd -n 2 --gres=gpu:1") == alone
    finally:
        cluster.put_in_force("")


def test_under_cr_socket_a_cap_with_room_changes_no_job_and_a_lost_socket_is_explained():
    conf = CLOUD + """
SelectTypeParameters=CR_Socket
NodeName=s[1-4] Sockets=2 CoresPerSocket=6 ThreadsPerCore=1 CpuSpecList=0
NodeName=t[1-2] Sockets=2 CoresPerSocket=6 ThreadsPerCore=2
PartitionName=special Nodes=s[1-4]
PartitionName=threads Nodes=t[1-2]
"""
    with Cluster(Site(conf)) as cluster:
        for arguments, rule in (("-p special -n 13", "MaxSubmitNodes=100"), ("-p threads -N 1 -n 2", "MaxCores=6")):
            sizes = []
            for rules in ("", rule + "\n"):
                cluster.put_in_force(rules)
                sizes.append(cluster.size_at_start(arguments))
                cluster.cancel_all()
            assert sizes[0] == sizes[1], arguments
        cluster.put_in_force("")
        said = cluster.sbatch("-p special -N 1 -n 7").stderr
        assert ("can give it 6; under CR_Socket, Slurm leaves out each socket that has specialised cores"
                in unwrapped(sgates_own(said))), said
        assert fixes(said) and not cluster.queue()
        for fix in fixes(said):
            cluster.size_at_start(f"-p special -N 1 -n 7 {fix}")
            cluster.cancel_all()


def test_a_job_without_a_time_never_starts_under_a_parents_lower_grp_wall():
    accounts = ["add account top GrpWall=30", "add account lab Parent=top", "add account open Parent=top",
                "add user lab1 Account=lab DefaultAccount=lab GrpWall=240", "add user lab1 Account=open"]
    with Cluster(Site(NODES, accounts, GRES, "associations,limits,qos,safe"), job_submit="") as cluster:
        compared = compare_with_plain_slurm(cluster, ["-p whole", "-p whole -A open", "-p whole -t 30"])
        assert [outcome for outcome, _ in compared.values()] == [PENDS, STARTS, STARTS]
        assert "--time=30:00" in fixes(compared["-p whole"][1])


def test_a_sum_with_room_leaves_a_job_with_shards_the_nodes_that_it_takes():
    """Slurm learns the cores of a shard only from a running slurmd."""
    conf = LIVE.replace("RealMemory=64000", "RealMemory=64000 Gres=gpu:2,shard:16") + "GresTypes=gpu,shard\n"
    gres = "Name=gpu File=/dev/null Cores=0-7\nName=gpu File=/dev/zero Cores=8-15\nName=shard Count=16\n"
    with Cluster(Site(conf, gres=gres, slurmds=("n1", "n2"))) as cluster:
        assert cluster.size_at_start("-n 16 --gres=shard:2") == (2, 16)
        cluster.cancel_all()
        cluster.set_policy("MaxSubmitNodes=100")
        assert cluster.size_at_start("-n 16 --gres=shard:2") == (2, 16)
