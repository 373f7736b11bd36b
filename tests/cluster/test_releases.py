"""Where Slurm's releases differ. Each case is judged by the plain slurmctld of the release under test."""
import shutil
import subprocess

import pytest

from harness.cluster import Cluster, slurm_version
from harness.comparison import PENDS, STARTS, compare_with_plain_slurm
from harness.daemon import wait_for
from harness.installation import has_plugin
from harness.output import fixes, sgates_own, slurms_own, unwrapped
from harness.services import BUILD, new_directory
from harness.site import CLOUD, Site
from harness.tools import call

NODES = CLOUD.replace("SchedulerParameters=", "SchedulerParameters=bf_min_age_reserve=86400,allow_zero_lic,") + """
SelectTypeParameters=CR_Core_Memory,CR_ONE_TASK_PER_CORE
DefMemPerCPU=100
Licenses=tool:2
NodeName=n[1-8] Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=64000
NodeName=small1 Sockets=1 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=64000
NodeName=s1 Sockets=2 CoresPerSocket=4 ThreadsPerCore=1 RealMemory=64000 CpuSpecList=0,1
PartitionName=special Nodes=s1 MaxCPUsPerNode=4
PartitionName=main Nodes=n[1-8] Default=YES
PartitionName=per_cpu Nodes=n[1-8] MaxMemPerCPU=3000
PartitionName=whole Nodes=n[1-8] OverSubscribe=EXCLUSIVE
PartitionName=two Nodes=n[1-8] MinNodes=2 MaxNodes=3
PartitionName=narrow Nodes=n[1-8] MaxNodes=2
PartitionName=shared Nodes=small1 OverSubscribe=FORCE:4
PartitionName=zero Nodes=n[1-8] DefMemPerCPU=0
PartitionName=mixed Nodes=n[1-8],small1 MaxMemPerNode=1000
"""
ACCOUNTS = ["add qos deny Flags=DenyOnLimit MaxTRESPerJob=cpu=12", "add qos small MaxTRESPerJob=cpu=8,mem=2000",
            "add qos least MinTRESPerJob=cpu=12", "add qos single GrpTRES=node=1", "add account lab",
            "add user lab1 Account=lab QOS=normal,deny,small,least,single DefaultQOS=normal"]
CASES = [
    "-p per_cpu -N 2 --mem=30000", "-p per_cpu -n 4 --ntasks-per-node=4 -c 2 --mem-per-cpu=3001",
    "-q deny -n 4 : -q deny -n 4", "-q small -p zero", "-p two -n 1", "-p two -n 2",
    "-p two -n 4 --ntasks-per-node=1", "-p mixed --exclusive", "-N 1 -n 3 -c 2 --overcommit",
    "-N 3 -n 3 -c 2 --overcommit", "-N 1 -w n1,n2", "-n 999", "-N 12", "-p narrow -n 8", "-p narrow -n 8 --spread-job",
    "--exclusive -c 12 --ntasks-per-core=2 --mem-per-cpu=5000", "-q least -N 1 -n 2 --overcommit", "-p two -N 1 -n 20",
    "-q small -N 1 -w n1,n2 -n 5", "-N 7 : -n 1", "-N 8 : -n 1", "-p shared -n 1 : -p shared -n 1",
    "-q single -n 1 : -q single -n 1", "-p two -n 1 --spread-job",
    "-p special -N 1 -n 2", "-p special -N 1 -n 3"]


@pytest.mark.parametrize("enforcement", ["NO", "ALL"])
def test_the_gate_follows_the_release(enforcement):
    with Cluster(Site(f"{NODES}EnforcePartLimits={enforcement}\n", ACCOUNTS), job_submit="") as cluster:
        compared = compare_with_plain_slurm(cluster, CASES)
    assert {STARTS, PENDS} <= {str(outcome) for outcome, _ in compared.values()}


def test_a_job_that_an_exclusive_partition_of_its_list_may_keep_out_is_explained_and_let_in():
    arguments = "-q small -p apart,main -n 2"
    apart = "NodeName=w1 CPUs=16 RealMemory=64000\nPartitionName=apart Nodes=w1 OverSubscribe=EXCLUSIVE\n"
    with Cluster(Site(NODES + apart, [*ACCOUNTS, "modify qos small set MaxJobsPerUser=1"])) as cluster:
        result = cluster.sbatch(arguments)
        stays_exclusive = slurm_version() < (23, 11, 6)
        assert result.returncode == 0 and ("can never start" in result.stderr) == stays_exclusive, result.stderr
        job = int(result.stdout.split()[-1])
        if stays_exclusive:
            wait_for(lambda: cluster.queue("%r") == ["QOSMaxCpuPerJobLimit"], "the job to be held to its limit")
            cluster.cancel_all()
            # Behind a full limit and a job that waits there, Slurm does not try the exclusive partition.
            first = cluster.submit("-q small")
            for running in (first, cluster.submit("-p apart", "root")):
                cluster.wait_started(running)
            cluster.submit("-p apart", "root")
            job = cluster.submit(arguments)
            cluster.admin(f"scancel {first}")
        cluster.wait_started(job)


@pytest.fixture(scope="module")
def cluster(start):
    return start(Site(NODES), policy="MaxNodes=3")


def test_an_overcommitted_job_that_would_stall_gets_a_fix_that_keeps_its_tasks(cluster):
    arguments = "-n 3 -c 2 --overcommit"
    if slurm_version() >= (24, 11, 1):
        assert fixes(cluster.sbatch(arguments).stderr)[0] == "--mincpus=6"
        arguments += " --mincpus=6"
    assert cluster.size_at_start(arguments)[0] == 1


def test_an_overcommitted_job_with_one_cpu_per_task_is_left_to_slurm(cluster):
    result = cluster.sbatch("-N 1 -n 3 -c 1 --overcommit")
    cluster.cancel_all()
    assert (result.returncode, result.stderr) == (0, "")


def test_an_overcommitted_job_of_libslurm_has_no_tres_per_task_and_starts(cluster):
    cluster.cancel_all()
    assert call(cluster, 1, "num_tasks=3", "cpus_per_task=2", "overcommit=1", "pn_min_cpus=2")[0][0] == 0
    job = int(cluster.queue()[0])
    cluster.admin(f"scontrol release {job}")
    cluster.wait_started(job)
    cluster.cancel_all()


def test_specialised_cores_are_blamed_where_they_count_against_max_cpus_per_node(cluster):
    said = unwrapped(sgates_own(cluster.sbatch("-p special -N 1 -n 3").stderr))
    cluster.cancel_all()
    counts = (24, 11, 1) <= slurm_version() < (25, 5, 3)
    assert ("it needs 3 CPUs, and MaxCPUsPerNode of partition special leaves it 2" in said) == counts, said


@pytest.mark.parametrize("enforcement", ["NO", "ANY"])
def test_a_cap_lets_in_no_job_that_slurms_own_maximum_keeps_out(enforcement):
    with Cluster(Site(f"{NODES}EnforcePartLimits={enforcement}\n")) as cluster:
        answers = []
        for rules in ("", "MaxNodes=100\n"):
            cluster.put_in_force(rules)
            results = [cluster.sbatch(arguments)
                       for arguments in ("-p two -n 1 --spread-job", "-p narrow -n 8 --ntasks-per-node=4")]
            answers.append([(result.returncode, slurms_own(result.stderr)) for result in results])
    assert answers[0] == answers[1]
    assert answers[0][0][0] == 1


@pytest.mark.skipif(slurm_version() < (24, 11), reason="this Slurm has no lists of QOS")
def test_slurms_words_stand_for_a_list_of_qos_of_which_one_lifts_max_time():
    accounts = ["add qos long Priority=2 Flags=PartitionTimeLimit MaxWall=600", "add account lab",
                "add user lab1 Account=lab QOS=normal,long DefaultQOS=normal"]
    conf = NODES + "EnforcePartLimits=ALL\nPartitionName=short Nodes=n[1-8] MaxTime=240\n"
    with Cluster(Site(conf, accounts), job_submit="") as cluster:
        arguments = "-p short -q normal,long -t 601"
        plain = cluster.sbatch(arguments)
        cluster.restart(job_submit="sgate")
        gated = cluster.sbatch(arguments)
    assert (plain.returncode, slurms_own(gated.stderr)) == (1, slurms_own(plain.stderr))
    assert "can never start" in gated.stderr


def test_a_spread_job_with_gpus_is_refused_only_where_it_crashes_slurm():
    conf = CLOUD + ("SelectTypeParameters=CR_Core\nGresTypes=gpu\nNodeName=g[1-4] CPUs=8 Gres=gpu:2 Features=a\n"
                    "PartitionName=main Nodes=ALL Default=YES\n")
    per_job = ["--gpus=1", "-n 2 --gpus-per-task=1", "-n 4 --ntasks-per-gpu=2", "-N 3 -n 3 --gpus=3 -w g1",
               "-n 2 --gpus=2 -C a*2", "-n 2 --gpus=4 --ntasks-per-gpu=4"]
    cases = [*per_job, "-n 2 --gres=gpu:1", "-n 2 --gpus=2 -w g1,g2", "-N 1 --gpus=2 -w g1"]
    with Cluster(Site(conf, gres="NodeName=g[1-4] Name=gpu File=/dev/nvidia[0-1]\n"), job_submit="") as cluster:
        crashing = []
        for arguments in cases:
            if cluster.has_crashed(cluster.sbatch(f"--spread-job {arguments}").stderr):
                crashing.append(arguments)
                cluster.restart()
            cluster.cancel_all()
        assert crashing == (per_job if (24, 5) <= slurm_version() < (25, 5) else [])
        cluster.restart(job_submit="sgate")
        for arguments in cases:
            checked = cluster.run(f"sgate check --spread-job {arguments} --wrap true", "lab1")
            said = cluster.sbatch(f"--spread-job {arguments}").stderr
            for text in (checked.stdout, sgates_own(said)):
                assert ("drop --spread-job" in unwrapped(text)) == (arguments in crashing), text
            cluster.cancel_all()


def test_a_spread_job_keeps_to_the_cap(cluster):
    assert cluster.size_at_start("-n 8 --spread-job")[0] == 3


def test_a_spread_job_keeps_to_the_cap_on_nodes_of_several_weights(start):
    conf = CLOUD + "SelectTypeParameters=CR_Core\n" + "".join(
        f"NodeName={name}[1-3] CPUs=4 Weight={weight}\n" for weight, name in enumerate("abc", 1))
    cluster = start(Site(conf + "PartitionName=main Nodes=ALL Default=YES"), policy="MaxNodes=3")
    for arguments in ("-n 3", "-n 3 -N 1-3", "-n 6 -N 3"):
        assert cluster.size_at_start(f"{arguments} --spread-job")[0] == 3, arguments
    assert cluster.size_at_start("-n 1 --spread-job")[0] == 1


def test_a_cap_with_room_leaves_a_job_on_the_node_that_slurm_picks(start):
    def node_of(each):
        job = each.submit("--exclusive")
        each.wait_started(job)
        return each.job(job)["NodeList"]
    assert node_of(start(Site(NODES), policy="MaxNodes=3")) == node_of(start(Site(NODES), job_submit=""))


def test_allow_zero_lic_lets_a_job_wait_for_more_licenses(cluster):
    assert cluster.sbatch("--hold -L tool:3").returncode == 0


def test_licenses_of_a_later_component_are_explained_where_slurm_refuses_them(cluster):
    arguments = "-H -n 1 : -n 1 -L tool:1"
    result = cluster.sbatch(arguments)
    refused = slurm_version() >= (23, 2)
    assert (result.returncode == 1, "only its first component" in unwrapped(result.stderr)) == (refused, refused)
    assert cluster.run(f"sgate check {arguments} --wrap=true", "lab1").stdout.startswith("never" if refused else "ok")


def test_a_list_of_node_counts_is_kept_under_a_cap(cluster):
    if slurm_version() < (23, 2):
        assert "not a valid node count" in cluster.sbatch("-N 1,2,4").stderr
    else:
        assert cluster.size_at_start("-N 1,2,4")[0] == 2
        # The tasks need two nodes, which is within the cap but not in the list.
        assert "SgateMaxNodes" in cluster.sbatch("-N 1,4 -n 12").stderr


@pytest.mark.skipif(not has_plugin("auth_slurm"), reason="this Slurm has no auth/slurm")
def test_rules_name_users_and_groups_that_only_the_client_knows():
    cluster = Cluster(Site(NODES, client_ids=True))
    cluster.write_policy("", "User=lab1 MaxNodes=1\nGroup=students MaxNodes=2\n")
    with cluster:
        assert [cluster.sbatch(f"--hold -N {nodes}", user).returncode
                for user, nodes in [("lab1", 1), ("lab1", 2), ("lab2", 2), ("lab2", 3), ("lab4", 3)]] == [0, 1, 0, 1, 0]
        job = cluster.submit("--hold")
        assert cluster.run(f"scontrol update JobId={job} NumNodes=2", "lab1").returncode == 1
        assert "there is no" not in cluster.log()


def built_before_this_slurm():
    """An install of sgate that takes 21.08 for the newest Slurm. Only one file is compiled again."""
    folder = new_directory("untested")
    shutil.copytree(BUILD / "obj", folder / "obj", ignore=shutil.ignore_patterns("tests", "release.lo"))
    subprocess.run(["make", "-C", folder / "obj", "-o", "Makefile", "install", f"prefix={folder}/stage",
                    f"CPPFLAGS=-USGATE_NEWEST_SLURM -DSGATE_NEWEST_SLURM={21 << 16 | 8 << 8}"],
                   check=True, capture_output=True)
    return folder / "stage"


def test_on_a_newer_slurm_predictions_are_logged_until_the_admin_enforces():
    with Cluster(Site(NODES, ACCOUNTS), policy="MaxNodes=3", stage=built_before_this_slurm()) as cluster:
        assert "is newer than 21.08" in cluster.log() and "is newer than 21.08" in cluster.run("sgate doctor").stdout
        stuck = cluster.sbatch("-q small -n 8")
        assert (stuck.returncode, stuck.stderr) == (0, "")
        assert "would refuse uid=60001 user=lab1 verdict=never reason=QOSMaxCpuPerJobLimit" in cluster.log()
        assert "can never start" in sgates_own(cluster.sbatch("-q deny -n 13").stderr)
        assert "MaxNodes" in sgates_own(cluster.sbatch("-N 4").stderr)
        cluster.set_policy("mode=enforce")
        assert cluster.sbatch("-q small -n 8").returncode == 1
        assert "is newer than" not in cluster.run("sgate doctor").stdout


def test_gpus_under_select_linear_are_explained_only_where_slurm_refuses_them(start):
    conf = CLOUD + """
SelectType=select/linear
GresTypes=gpu
NodeName=n[1-2] Sockets=1 CoresPerSocket=4 ThreadsPerCore=1 Gres=gpu:2
PartitionName=main Nodes=ALL Default=YES
"""
    cluster = start(Site(conf, gres="NodeName=n[1-2] Name=gpu File=/dev/nvidia[0-1]\n"))
    cases = ["--gpus=1", "--gpus=1 -c 2", "--gres=gpu:1 --mem-per-gpu=10", "-n 1 --gpus-per-task=1"]
    results = [cluster.sbatch(f"-H {arguments}") for arguments in cases]
    cluster.restart("")
    for arguments, result in zip(cases, results):
        plain = cluster.sbatch(f"-H {arguments}")
        assert (result.returncode, slurms_own(result.stderr)) == (plain.returncode, slurms_own(plain.stderr))
        # Older releases refuse the job in sbatch, where the gate never sees it.
        assert ("sgate" in result.stderr) == ("Batch job submission failed" in plain.stderr), arguments
        assert ("sgate" in result.stderr) == ("only per node" in result.stderr)


def test_a_limit_on_gpus_under_select_linear_refuses_no_job_that_starts():
    conf = CLOUD + """
SelectType=select/linear
GresTypes=gpu
AccountingStorageTRES=gres/gpu
NodeName=n[1-2] Sockets=1 CoresPerSocket=4 ThreadsPerCore=1 Gres=gpu:4
PartitionName=main Nodes=ALL Default=YES
"""
    accounts = ["add qos few MaxTRESPerUser=gres/gpu=4", "add account lab",
                "add user lab1 Account=lab QOS=few DefaultQOS=few"]
    with Cluster(Site(conf, accounts, "NodeName=n[1-2] Name=gpu File=/dev/nvidia[0-3]\n"), job_submit="") as cluster:
        arguments = "-n 5 --gpus-per-node=3 --exclusive"
        job = cluster.submit(arguments)
        wait_for(lambda: cluster.queue("%T %r", f"-j {job}") != ["PENDING None"], "the scheduler")
        starts = cluster.queue("%T", f"-j {job}") != ["PENDING"]
        cluster.restart(job_submit="sgate")
        assert (cluster.sbatch(arguments).returncode == 0) == starts


@pytest.mark.parametrize("parameters", ["CR_Core", "CR_Socket", "CR_CPU", "CR_Core,CR_CORE_DEFAULT_DIST_BLOCK"])
def test_a_job_with_more_gpus_than_a_node_for_each_task_has_is_refused_unless_it_starts(parameters):
    conf = CLOUD + f"""
SelectTypeParameters={parameters}
GresTypes=gpu
NodeName=n[1-48] Sockets=2 CoresPerSocket=4 ThreadsPerCore=1 Gres=gpu:2
PartitionName=main Nodes=ALL Default=YES
"""
    cases = [f"-n 2 --gpus=5 {more}" for more in (
        "", "-c 2", "--exclusive", "--cpus-per-gpu=2", "-m block:block", "-m block:cyclic", "-m plane=1", "-O")]
    with Cluster(Site(conf, gres="NodeName=n[1-48] Name=gpu File=/dev/nvidia[0-1]\n"), job_submit="") as cluster:
        plain = [cluster.sbatch(f"-J {number} {arguments}") for number, arguments in enumerate(cases)]
        wait_for(lambda: "None" not in cluster.queue("%r", "-t PD"), "the scheduler")
        started = {cases[int(number)] for number in cluster.queue("%j", "-t CF,R")}
        cluster.restart("sgate")
        gated = [cluster.sbatch(arguments) for arguments in cases]
        cluster.cancel_all()
        for arguments, result in zip(cases, gated):
            for fix in fixes(result.stderr):
                cluster.size_at_start(f"{arguments} {fix}")
    assert cases[0] in started or fixes(gated[0].stderr) == ["--nodes=3 --ntasks=3", "--gpus=4"]
    assert {arguments for arguments, result in zip(cases, gated) if result.returncode == 0} == started
    assert {arguments for arguments, result in zip(cases, gated) if "it needs 5 GPUs" not in result.stderr} == started
    for before, result in zip(plain, gated):
        assert before.returncode == 0 or slurms_own(result.stderr) == slurms_own(before.stderr)
