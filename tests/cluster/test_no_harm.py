"""On untidy nodes, what plain Slurm starts must start with the gate too, and caps must hold."""
import time

import pytest

from harness.cluster import Cluster, slurm_version
from harness.daemon import wait_for
from harness.installation import has_program
from harness.output import sgates_own, slurms_own
from harness.placement import reserve_cores
from harness.site import CLOUD, Site

NODES = CLOUD + """
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
GresTypes=gpu
NodeName=n[1-12] Sockets=2 CoresPerSocket=4 ThreadsPerCore=1 RealMemory=8000 Features=a
NodeName=b[1-2] Sockets=2 CoresPerSocket=4 ThreadsPerCore=1 RealMemory=8000 Features=b
PartitionName=main Nodes=ALL Default=YES
"""


def assert_starts_in_silence(cluster, arguments):
    result = cluster.sbatch(arguments)
    assert (result.returncode, result.stderr) == (0, ""), arguments
    cluster.wait_started(int(result.stdout.split()[-1]))
    cluster.cancel_all()


@pytest.fixture(scope="module")
def shared(start):
    return start(Site(NODES))


@pytest.fixture
def cluster(shared):
    shared.write_policy("")
    shared.restart()  # without its jobs
    return shared


def with_rules(cluster, rules):
    cluster.write_policy(rules)
    cluster.restart()


@pytest.mark.parametrize("shared_gres, count", [("shard", 16), ("mps", 200)])
def test_a_whole_node_job_is_not_charged_the_shares_of_its_gpus(shared_gres, count):
    conf = CLOUD + f"""
        SelectTypeParameters=CR_Core_Memory
        DefMemPerCPU=100
        GresTypes=gpu,{shared_gres}
        AccountingStorageTRES=gres/gpu,gres/{shared_gres}
        NodeName=g1 CPUs=8 RealMemory=8000 Gres=gpu:2,{shared_gres}:{count}
        PartitionName=main Nodes=g1 Default=YES"""
    accounts = ["add account lab", "add user lab1 Account=lab",
                f"modify qos normal set MaxTRESPerUser=gres/{shared_gres}=4"]
    gres = f"NodeName=g1 Name=gpu File=/dev/tty[0-1]\nNodeName=g1 Name={shared_gres} Count={count}\n"
    with Cluster(Site(conf, accounts, gres=gres)) as cluster:
        assert_starts_in_silence(cluster, "--exclusive --gres=gpu:2")
        assert "can never start" in cluster.sbatch(f"--gres={shared_gres}:5").stderr


def test_select_linear_knows_neither_threads_nor_max_cpus_per_node():
    conf = CLOUD + """
        SelectType=select/linear
        NodeName=n[1-2] Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=8000
        PartitionName=main Nodes=ALL Default=YES
        PartitionName=half Nodes=ALL MaxCPUsPerNode=8"""
    with Cluster(Site(conf)) as cluster:
        assert_starts_in_silence(cluster, "-N1 -n16 --hint=nomultithread")
        assert_starts_in_silence(cluster, "-p half")


@pytest.mark.parametrize("arguments", ["-n 12 --prefer=a*3", "-n 1 --prefer=[a*1&b*1]"])
def test_select_linear_tests_a_preference_with_the_memory_of_one_cpu(arguments):
    conf = CLOUD + """
        SelectType=select/linear
        SelectTypeParameters=CR_Memory
        DefMemPerCPU=3000
        NodeName=n[1-4] Sockets=2 CoresPerSocket=4 ThreadsPerCore=1 RealMemory=8000 Features=a,b
        NodeName=m[1-4] Sockets=2 CoresPerSocket=4 ThreadsPerCore=1 RealMemory=32000
        PartitionName=main Nodes=ALL Default=YES"""
    with Cluster(Site(conf)) as cluster:
        assert_starts_in_silence(cluster, arguments)


def test_select_linear_gives_a_job_the_specialised_cores_too():
    conf = CLOUD + """
        SelectType=select/linear
        NodeName=n1 Sockets=2 CoresPerSocket=4 ThreadsPerCore=1 RealMemory=8000 CpuSpecList=0
        PartitionName=main Nodes=ALL Default=YES"""
    with Cluster(Site(conf), policy="MaxCores=7") as cluster:
        assert "it needs 8 cores" in cluster.sbatch().stderr


def test_a_job_may_take_back_specialised_cores():
    conf = Site.live(extra="AllowSpecResourcesUsage=YES\n").conf.replace(
        "CoresPerSocket=8", "CoresPerSocket=4 CpuSpecList=0")
    with Cluster(Site(conf, slurmds=["n1", "n2"])) as cluster:
        assert_starts_in_silence(cluster, "-S0 -n16")
        cluster.set_policy("MaxSubmitNodes=100")
        assert cluster.size_at_start("-n 12 -S 2")[0] == 2
        cluster.set_policy("MaxCores=7")
        assert "MaxCores" in cluster.sbatch("-S 0").stderr


def test_slurm_itself_refuses_what_fits_no_node(cluster):
    def said():
        commands = ("sbatch {} --wrap=true", "sbatch {} --test-only --wrap=true", "salloc {} --no-shell", "srun {} id")
        results = [cluster.run(command.format("--mem=9000"), "lab1") for command in commands]
        assert all(result.returncode != 0 for result in results)
        return [result.stderr for result in results]
    gated = said()
    assert all("can never start: it needs 9000M" in sgates_own(text) for text in gated)
    assert cluster.log().count(" by=slurm") >= 4
    with_rules(cluster, "mode=log")
    assert list(map(slurms_own, gated)) == list(map(slurms_own, said()))


def test_the_gate_refuses_what_slurm_would_queue_untested(cluster):
    cluster.wait_started(cluster.submit("-w n1 --exclusive"))
    for arguments in ("--hold -N 1 -n 9", "-w n1 -N 1 -n 9"):
        result = cluster.sbatch(arguments)
        assert result.returncode == 1 and "can never start" in result.stderr, arguments


# From 23.02 a --nodelist that is longer than the job's node count is a list to choose from.
CHOOSES_FROM_NODELIST = slurm_version() >= (23, 2)


@pytest.mark.parametrize("arguments", ["-C a*12", "--prefer=a*12", "--contiguous -w n1,n12", "-w 'n1 n2 n3'"])
def test_options_that_bring_nodes_count_towards_a_cap(cluster, arguments):
    with_rules(cluster, "MaxNodes=2 MaxCores=8")
    if CHOOSES_FROM_NODELIST and "--contiguous" in arguments:
        assert cluster.size_at_start(arguments) == (2, 2)
    elif "--prefer" in arguments:  # The job loses its preference.
        assert cluster.size_at_start(arguments) == (1, 1)
    else:
        assert "MaxNodes" in sgates_own(cluster.sbatch(arguments).stderr)


def test_an_empty_preference_lifts_the_constraint_but_not_a_cap():
    conf = CLOUD + """
        SelectTypeParameters=CR_Core
        NodeName=large Sockets=1 CoresPerSocket=16 ThreadsPerCore=1 Weight=1
        NodeName=small Sockets=1 CoresPerSocket=4 ThreadsPerCore=1 Weight=2 Features=few
        PartitionName=main Nodes=ALL Default=YES
        """
    with Cluster(Site(conf), policy="MaxCores=8") as cluster:
        assert cluster.size_at_start("--exclusive -C few --prefer=") == (1, 4)


def test_the_cpus_of_gpus_per_node_fill_their_cores():
    conf = CLOUD + """
        SelectTypeParameters=CR_Core
        GresTypes=gpu
        NodeName=n[1-3] Sockets=2 CoresPerSocket=2 ThreadsPerCore=2 Gres=gpu:2
        PartitionName=main Nodes=ALL Default=YES DefCpuPerGPU=2
        """
    with Cluster(Site(conf, gres="NodeName=n[1-3] Name=gpu File=/dev/tty[0-1]\n"), policy="MaxCores=3") as cluster:
        job = cluster.submit("-N 3 --gres=gpu:1")
        cluster.wait_started(job)
        assert cluster.job(job)["NumCPUs"] == "6"


def test_updates_of_features_and_nodes_keep_to_a_cap(cluster):
    with_rules(cluster, "MaxNodes=2 MaxCores=8")
    job = cluster.submit("--hold")
    for change in (["Features=a*12"], ["ReqNodeList=n1 n2 n3", *["NumNodes=3"] * CHOOSES_FROM_NODELIST]):
        assert cluster.run(["scontrol", "update", f"JobId={job}", *change], "lab1").returncode == 1, change
    assert cluster.run(f"scontrol update JobId={job} ReqNodeList=n1,n2 NumNodes=2", "lab1").returncode == 0
    cluster.admin(f"scontrol release {job}")
    cluster.wait_started(job)
    assert cluster.job(job)["NodeList"] == "n[1-2]"
    if CHOOSES_FROM_NODELIST:
        job = cluster.submit("--hold")
        assert cluster.run(["scontrol", "update", f"JobId={job}", "ReqNodeList=n1 n2 n3"], "lab1").returncode == 0
        cluster.admin(f"scontrol release {job}")
        cluster.wait_started(job)
        assert cluster.job(job)["NumNodes"] == "1"


@pytest.mark.parametrize("user, tasks, nodes", [("lab1", 20, 3), ("root", 20, 3), ("root", 48, 6)])
def test_a_job_that_is_enlarged_is_not_held_to_its_old_bound(cluster, user, tasks, nodes):
    with_rules(cluster, "MaxSubmitNodes=4")
    job = cluster.submit("--hold -n 2")
    assert cluster.run(f"scontrol update JobId={job} NumTasks={tasks} NumCPUs={tasks}", user).returncode == 0
    cluster.admin(f"scontrol release {job}")
    cluster.wait_started(job)
    assert int(cluster.job(job)["NumNodes"]) == nodes


def test_an_update_of_an_array_stops_at_the_sum(cluster):
    with_rules(cluster, "MaxSubmitNodes=14")
    job = cluster.submit("--hold -n 1 -a 0-9")
    assert cluster.run(f"scontrol update JobId={job}_[1-9] NumTasks=16 NumCPUs=16", "lab1").returncode == 1
    assert cluster.queue("%C", "-r").count("16") == 4


def test_a_sum_with_room_changes_nothing(cluster):
    with_rules(cluster, "MaxSubmitNodes=100")
    # From 24.11 plain Slurm never starts this job if it names a task count.
    assert cluster.size_at_start("-n 4 " * (slurm_version() < (24, 11)) + "-C [a*1&b*1]")[0] == 2
    reserve_cores(cluster, "r", "lab1", "n[5-8]", 4)
    assert cluster.size_at_start("--reservation=r -n 16 -t 5") == (4, 16)


def test_a_job_that_a_cap_leaves_too_few_reserved_cores_is_refused_and_not_queued(start):
    cluster = start(Site(NODES), policy="MaxNodes=2")
    reserve_cores(cluster, "r", "lab1", "n[5-8]", 4)
    result = cluster.sbatch("--reservation=r -n 16 -t 5")
    assert result.returncode == 1 and "can never start" in result.stderr and not cluster.queue(), result.stderr
    assert cluster.size_at_start("--reservation=r -n 8 -t 5") == (2, 8)


def test_a_job_that_is_bound_to_its_gpus_starts_under_a_sum_and_keeps_to_a_cap():
    conf = NODES.replace("Features=a", "Gres=gpu:2")
    gres = "".join(f"NodeName=n[1-12] Name=gpu File=/dev/tty{n} Cores={4 * n}-{4 * n + 3}\n" for n in range(2))
    with Cluster(Site(conf, gres=gres), job_submit="") as cluster:
        plain = cluster.size_at_start("-n 16 --gres=gpu:1 --gres-flags=enforce-binding")
        cluster.write_policy("MaxSubmitNodes=100")
        cluster.restart(job_submit="sgate")
        assert cluster.size_at_start("-n 16 --gres=gpu:1 --gres-flags=enforce-binding") == plain
        with_rules(cluster, "MaxCores=1")
        both = "--gres=gpu:2 --gres-flags=enforce-binding"
        assert "it needs 2 cores" in cluster.sbatch(f"-n 1 {both}").stderr
        if slurm_version() < (24, 11, 1):  # Without a task count, Slurm adds no core for the second GPU.
            assert cluster.size_at_start(both) == (1, 1)
        else:
            assert "it needs 2 cores" in cluster.sbatch(both).stderr
        # On partly busy nodes, plain Slurm gives this job two cores on its first node.
        with_rules(cluster, "MaxCores=2")
        assert "MaxCores" in cluster.sbatch("-N 2 -n 2 --gpus=2 --gres-flags=enforce-binding").stderr


def test_no_job_passes_a_cap_with_the_idle_cores_that_its_gpus_bring():
    conf = NODES.replace("Features=a", "Gres=gpu:2")
    jobs = [f"{job} --gres-flags=enforce-binding" for job in (
        "-N 2 -n 4 --gres=gpu:1", "-c 3 --gres=gpu:1", "-N 2 -n 4 -c 2 --gres=gpu:1", "-N 2 -n 2 -c 2 --gpus=2",
        "-N 2 --cpus-per-gpu=4 --gres=gpu:1", "-n 2 -c 2 -w n1,n2 --contiguous --gres=gpu:1")]
    jobs.append("-N 2 --cpus-per-gpu=4 --gpus=3")
    with Cluster(Site(conf, gres="NodeName=n[1-12] Name=gpu File=/dev/tty[0-1]\n")) as cluster:
        for job, (_, cores) in [(job, cluster.size_at_start(job)) for job in jobs]:
            with_rules(cluster, f"MaxCores={cores - 1}")
            if cluster.sbatch(f"--test-only {job}").returncode == 0:
                assert cluster.size_at_start(job)[1] < cores, job
        with_rules(cluster, "MaxCores=5")
        assert cluster.size_at_start(jobs[0]) == (2, 4)


def test_a_requeued_job_counts_again(cluster):
    with_rules(cluster, "MaxSubmitNodes=4")
    job = cluster.submit("-N 3 --requeue")
    cluster.wait_started(job)
    cluster.cancel_all()
    cluster.restart(keep_jobs=True)
    assert cluster.sbatch("--test-only -N 4").returncode == 0
    assert cluster.run(f"scontrol requeue {job}", "lab1").returncode == 0
    assert "with 3 taken" in cluster.sbatch("-N 2").stderr


def test_a_trial_gives_the_verdicts_of_enforcement(cluster):
    verdicts = {}
    for mode in ("enforce", "warn", "log"):
        with_rules(cluster, f"MaxSubmitNodes=5 MaxNodes=4 mode={mode}")
        start = len(cluster.log())
        said = [cluster.sbatch(f"--hold {size}").stderr for size in ("-n 16", "-N 5", "-N 4", "-n 16", "-N 2", "-N 1")]
        verdicts[mode] = [line.split(" uid=")[1] for line in cluster.log()[start:].splitlines() if " verdict=" in line]
        if mode == "warn":
            assert ["on trial" in text for text in said] == [False, True, True, False, True, False]
            assert "never" not in "".join(said) and "try again" not in "".join(said)
        cluster.cancel_all()
    assert len(verdicts["enforce"]) == 3 and verdicts["enforce"] == verdicts["warn"] == verdicts["log"]


def test_test_only_takes_no_token_and_no_room(cluster):
    with_rules(cluster, "SubmitRate=1/3600 MaxSubmitNodes=2")
    for _ in range(3):
        assert cluster.sbatch("-N 2 --test-only").returncode == 0
    assert cluster.sbatch("-N 2").returncode == 0


@pytest.mark.skipif(not has_program("scrontab"), reason="this Slurm has no scrontab")
def test_a_crontab_takes_no_token_and_replaces_itself():
    with Cluster(Site(NODES + "ScronParameters=enable\n"), policy="SubmitRate=1/3600 MaxSubmitNodes=3") as cluster:
        def install(entries):
            (cluster.work / "tab").write_text("".join(f"0 0 1 1 * /bin/echo {n}\n" for n in range(entries)))
            return cluster.run("scrontab tab", "lab1")
        for _ in range(2):
            install(3)
            assert len(cluster.queue()) == 3
        before = cluster.queue()
        result = install(4)
        assert "lines 4-4" in result.stdout and "limit=MaxSubmitNodes" in cluster.log()
        assert cluster.queue() == before
        # On a thread that has served the last crontab, a later first line must not pass for more of it.
        for line in range(1, 4):
            time.sleep(1.1)
            (cluster.work / "tab").write_text("# moved\n" * 4 * line + "#SCRON -N 3\n0 0 1 1 * /bin/true\n")
            cluster.run("scrontab tab", "lab1")
            assert cluster.queue() != before
            before = cluster.queue()


@pytest.mark.skipif(not has_program("scrontab"), reason="this Slurm has no scrontab")
def test_a_running_job_of_a_crontab_counts_beside_a_new_crontab():
    with Cluster(Site(NODES + "ScronParameters=enable\n"), policy="MaxSubmitNodes=3") as cluster:
        (cluster.work / "tab").write_text("#SCRON -N 2\n* * * * * /bin/sleep 600\n")
        cluster.run("scrontab tab", "lab1")
        before = cluster.queue("%A")
        wait_for(lambda: not cluster.queue("%A", "-t PD"), "the next minute", 90)
        cluster.run("scrontab tab", "lab1")
        assert cluster.queue("%A") == before and "limit=MaxSubmitNodes" in cluster.log()


def test_sums_and_keys_hold_when_job_ids_wrap():
    site = Site(NODES + "FirstJobId=100\nMaxJobId=130\nMaxJobCount=25\nMinJobAge=2\n")
    with Cluster(site, policy="MaxSubmitNodes=8") as cluster:
        for _ in range(24):
            cluster.sbatch("--test-only")
        jobs = [cluster.submit(f"--hold --once={n}") for n in range(8)]
        assert jobs != sorted(jobs)
        assert "with 8 taken" in cluster.sbatch("--hold").stderr
        for n, job in enumerate(jobs):
            assert f"already submitted as job {job}" in cluster.sbatch(f"--hold --once={n}").stderr


def test_a_time_limit_that_slurm_chose_follows_the_qos():
    accounts = ["add qos long MaxWall=600", "add qos short MaxWall=10", "add account lab",
                "add user lab1 Account=lab QOS=long,short DefaultQOS=long"]
    with Cluster(Site(NODES, accounts)) as cluster:
        chosen, given = cluster.submit("--hold"), cluster.submit("--hold -t 600")
        status = cluster.run(f"scontrol update JobId={given} QOS=short", "lab1").returncode
        # These releases give the job the MaxWall of its new QOS, so that it can start there too.
        release = slurm_version()
        takes_max_wall = (25, 5, 6) <= release < (25, 11) or (25, 11, 1) <= release < (25, 11, 5)
        assert (status, cluster.job(given)["QOS"], cluster.job(given)["TimeLimit"]) == (
            (0, "short", "00:10:00") if takes_max_wall else (1, "long", "10:00:00"))
        assert cluster.run(f"scontrol update JobId={chosen} QOS=short", "lab1").returncode == 0
        cluster.run(f"scontrol release {chosen}", "lab1")
        cluster.wait_started(chosen)


def test_a_call_that_runs_out_of_steps_is_logged_and_its_cap_holds():
    nodes = "".join(f"NodeName=n{n} CPUs={n} RealMemory=64000\n" for n in range(1, 301))
    partitions = [f"p{n}" for n in range(100)]
    conf = CLOUD + "SelectTypeParameters=CR_Core\n" + nodes + "".join(
        f"PartitionName={name} Nodes=ALL MaxTime=60\n" for name in partitions)
    with Cluster(Site(conf), policy="MaxNodes=3") as cluster:
        assert cluster.size_at_start(f"-p {','.join(partitions)} -n 12 --spread-job")[0] == 3
        wait_for(lambda: "sgate: out of steps: count=1 " in cluster.log(), "the count")
        arguments = f"-p {','.join(partitions)} -N 2 -n 700"
        assert cluster.sbatch(arguments).returncode == 1
        checked = cluster.run(f"sgate check {arguments} --wrap=true", "lab1")
        assert checked.returncode == 0 and "sbatch may refuse it" in checked.stdout, checked.stdout
