"""Jobs with two faults: one that would keep them pending, and one for which Slurm refuses them."""
import re
from dataclasses import replace

import pytest

from harness.cluster import Cluster, slurm_version
from harness.output import fixes, sgates_own, slurms_own, unwrapped
from harness.site import CLOUD, Site

NODES = CLOUD + """
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
GresTypes=gpu
Licenses=tool:2
NodeName=n[1-4] Sockets=2 CoresPerSocket=4 ThreadsPerCore=1 RealMemory=8000 Features=ib,old
NodeName=g[1-2] Sockets=2 CoresPerSocket=4 ThreadsPerCore=1 RealMemory=8000 Gres=gpu:4
NodeName=x1
PartitionName=main Nodes=n[1-4] Default=YES MaxTime=60
PartitionName=extra Nodes=x1,n1 MaxNodes=1
PartitionName=part Nodes=n[1-4] MaxCPUsPerNode=6
PartitionName=gpu Nodes=g[1-2] DefMemPerGPU=4000
PartitionName=pair Nodes=g[1-2] MinNodes=2
PartitionName=halved Nodes=n[1-4] QOS=half
"""
ACCOUNTS = ["add qos small MaxTRESPerJob=cpu=4", "add qos half LimitFactor=0.5", "add qos over Flags=OverPartQOS",
            "add qos brief Flags=DenyOnLimit MaxTRESMinsPerJob=cpu=100", "add account lab", "add user lab2 Account=lab",
            "add account narrow GrpTRES=node=1",
            "add user lab1 Account=lab,narrow DefaultAccount=lab QOS=normal,small,over,brief DefaultQOS=normal"]
SITE = Site(NODES, ACCOUNTS, gres="NodeName=g[1-2] Name=gpu File=/dev/nvidia[0-3]\n",
            setup=["scontrol create reservation ReservationName=theirs StartTime=now Duration=infinite Users=lab2 "
                   "Nodes=n4",
                   "scontrol create reservation ReservationName=mine StartTime=now Duration=infinite Users=lab1 "
                   "Nodes=x1"])
TOO_LARGE = "it needs 5 CPUs, and the limit is 4"
# 26.05 refuses a component over a limit by itself, and looks at no later one.
LATER_COMPONENT = ".*it needs 9 CPUs on one node" if slurm_version() < (26, 5) else ""
# With what sgate must say of each.
REFUSED = {
    "-q small -n 5 : -c 9": TOO_LARGE + LATER_COMPONENT,
    "-q small -n 5 : -n 1 : -n 1 -c 9": TOO_LARGE + LATER_COMPONENT,
    **({"-q small -n 5 : -n 1 --licenses=tool:1": TOO_LARGE} if slurm_version() >= (23, 2) else {}),
    "-q small -n 5 -t 50 --time-min=40 --deadline=now+30minutes": "it needs 40:00, and its --deadline leaves",
    **({"-q small -n 5 -t 50 --deadline=now+30minutes": "it needs 50:00, and its --deadline leaves"}
       if slurm_version() >= (23, 2) else {}),
    "-q small -n 5 : -n 1 -C ib --batch=ib": "its --batch names the feature 'ib', so its --constraint and",
    "-q small -n 5 -C ib --prefer=old --batch=ib": "and any --prefer must too",
    **({"-q brief -t 20 -n 4 : -q brief -t 20 -n 4": "160 CPU-minutes together"} if slurm_version() < (26, 5) else {}),
    "-p gpu --gpus=1 --mem-per-gpu=100 --prefer=ib": "meets its constraint 'ib'",
    **({"-p gpu -n 1 --tres-per-task=gres/gpu:1": "cannot read --tres-per-task=gres/gpu:1"}
       if slurm_version()[:2] == (23, 2) else {}),
    "-p gpu,main -q small -n 5 -w n1 --reservation=mine": "it needs 5 CPUs",
    **({"-p main,extra -N 1-2 --reservation=mine": "mine has 0 in partition main"}
       if slurm_version() >= (25, 11, 2) else {}),
    "-t 90 --reservation=theirs": "reservation theirs is not for your user",
    "-q small -p gpu --gpus=1 --exclusive --mem=100": "it needs 8 CPUs, and the limit is 4",
    "-p gpu --gres=gpu:3 -N 1 --mem=100": "DefMemPerGPU applies despite --mem",
    "-p gpu --gpus=3 -N 1 -w g1 --mem=100": "DefMemPerGPU applies despite --mem",
    **({"-p gpu --gpus=3 -N 1 --mem=100": "DefMemPerGPU applies despite --mem"}
       if slurm_version() < (26, 5) else {}),
    "-p gpu --gres=gpu:1 --cpus-per-gpu=4 --exclusive --mem-per-gpu=100": "which bring 16 CPUs, and a node has 8",
    "-p pair --gpus=1 -n 2": "1 GPU in all, and each of its 2 nodes must have one|the minimum is 2",
    "-A narrow -q over -p halved -n 9": "it needs 2 nodes",
    "-A narrow -n 2 --prefer=ib*2": "it needs 2 nodes, and the limit is 1",
    "-q small -p gpu -n 5 -c 3 --gres=gpu:1 --mem-per-gpu=100": "and the limit is 4",
    "-p gpu -n 8 --gpus=1 --ntasks-per-gpu=1 --mem-per-gpu=100": "make room for 1",
    **({"-N 2 --contiguous -w n1,n3": "which makes 3 nodes, and --nodes allows 2"}
       if slurm_version() < (23, 2) else {}),
    **({"-N 1 -w n1,n2 -n 9": "it needs 9 CPUs"} if slurm_version() >= (23, 2) else {}),
    **({"-p part --exclusive=user": "need all 8 CPUs of a node, and partition part allows 6"}
       if slurm_version() < (24, 5) else {})}


@pytest.fixture(scope="module")
def cluster(start):
    return start(SITE)


def test_slurms_error_stands_and_the_job_is_explained(cluster):
    with Cluster(SITE, job_submit="") as plain:
        for arguments, explanation in REFUSED.items():
            own, gated = plain.sbatch(arguments), cluster.sbatch(arguments)
            assert (own.returncode, gated.returncode) == (1, 1), arguments
            assert slurms_own(gated.stderr) == slurms_own(own.stderr), arguments
            assert re.search(explanation, unwrapped(sgates_own(gated.stderr))), arguments


def test_a_job_that_a_limit_factor_leaves_no_node_starts_beside_another_of_its_account(cluster):
    cluster.wait_started(cluster.submit("-A narrow -w n1"))
    cluster.wait_started(cluster.submit("-A narrow -q over -p halved -w n1"))
    cluster.cancel_all()


def test_a_time_that_comes_from_a_limit_is_held_against_max_time_despite_time_min():
    site = Site(NODES + "EnforcePartLimits=ANY\n", [*ACCOUNTS, "modify qos small set MaxWall=600"], gres=SITE.gres)
    with Cluster(site, job_submit="") as cluster:
        jobs = [f"-q small {size} {time}" for size in ("-n 1", "-n 5")
                for time in ("--time-min=10", "--deadline=now+2hours")]
        own = [cluster.sbatch(job) for job in jobs]
        cluster.restart(job_submit="sgate")
        for job, plain in zip(jobs, own):
            gated = cluster.sbatch(job)
            assert (plain.returncode, slurms_own(plain.stderr)) == (1, slurms_own(gated.stderr)), job
            assert "MaxTime" in gated.stderr
            assert cluster.sbatch(f"{job} {fixes(gated.stderr)[0]}").returncode == 0, gated.stderr


@pytest.mark.skipif(slurm_version() < (26, 5), reason="older releases refuse the job")
def test_nothing_is_said_of_a_default_that_slurm_passes_over(cluster):
    result = cluster.sbatch("-p gpu --gpus=3 -N 1 --mem=100")
    assert (result.returncode, result.stderr) == (0, "")
    cluster.cancel_all()


@pytest.mark.parametrize("command", [
    "sbatch -q small -n 5 : -n 1 --wrap true", "sbatch -q small -n 5 : -n 1 : -n 1 --wrap 'srun a : b'",
    "sbatch parts.sh", "salloc -q small -n 5 : -n 1 srun true : true"])
def test_a_job_whose_first_component_never_starts_is_refused(cluster, command):
    (cluster.work / "parts.sh").write_text("#!/bin/sh\n#SBATCH -q small -n 5\n#SBATCH hetjob\n#SBATCH -n 1\n"
                                           "true\n#SBATCH hetjob\n")
    logged = cluster.log().count("sgate: refused uid")
    result = cluster.run(command, "lab1")
    assert result.returncode == 1 and TOO_LARGE in result.stderr and not cluster.queue()
    # 26.05 names no limit when it refuses a component.
    names_limit = any(line.endswith("QOSMaxCpuPerJobLimit") for line in slurms_own(result.stderr))
    assert names_limit == (slurm_version() < (26, 5))
    assert cluster.log().count("sgate: refused uid") == logged + 1


@pytest.mark.parametrize("arguments, words", [
    ("-q small -n 5 -C ib*2", TOO_LARGE), ("-q small -n 5 : -n 2 -C ib*2", TOO_LARGE),
    ("-q small --exclusive -C ib*2", "it needs 8 CPUs, and the limit is 4")])
def test_a_job_over_a_limit_is_refused_though_slurm_may_or_may_not_find_it_nodes(cluster, arguments, words):
    result = cluster.sbatch(arguments)
    assert result.returncode == 1 and words in result.stderr and not cluster.queue()


def test_check_names_the_options_behind_a_refusal_that_the_gate_cannot_explain(start):
    cluster = start(replace(SITE, conf=NODES.replace("CR_Core_Memory", "CR_Memory") + "SelectType=select/linear\n",
                            setup=()))
    (cluster.work / "gaps.sh").write_text("#!/bin/sh\n#SBATCH --contiguous --mem=10\n#SBATCH -x n2,n4\ntrue\n")
    refused = cluster.run("sbatch -N 2 gaps.sh", "lab1")
    assert refused.returncode == 1 and "sgate" not in refused.stderr
    result = cluster.run("sgate check -N 2 gaps.sh", "lab1")
    assert result.returncode == 1 and not cluster.queue()
    assert "without any one of --contiguous, --exclude=n2,n4, --nodes=2 " in " ".join(result.stdout.split())
    spread = cluster.run("sgate check -N 2 --spread-job gaps.sh", "lab1")
    assert "Slurm refuses this job" in spread.stdout and "without" not in spread.stdout, spread.stdout


def test_slurms_words_stand_for_a_job_that_its_qos_lets_past_max_nodes_only_at_first():
    conf = CLOUD + ("SelectTypeParameters=CR_Core\nEnforcePartLimits=ALL\nNodeName=n[1-4] CPUs=8\n"
                    "PartitionName=main Nodes=ALL Default=YES MaxNodes=3\n")
    accounts = ["add qos wide Flags=PartitionMaxNodes", "add account lab",
                "add user lab1 Account=lab QOS=wide DefaultQOS=wide"]
    with Cluster(Site(conf, accounts), job_submit="") as cluster:
        plain = cluster.sbatch("-n 23 --ntasks-per-node=7")
        cluster.restart(job_submit="sgate")
        gated = cluster.sbatch("-n 23 --ntasks-per-node=7")
        if gated.returncode == 0:
            cluster.wait_started(int(gated.stdout.split()[-1]))
    is_refused = slurm_version() < (26, 5)  # from then, the job's tasks count as a maximum of its own
    assert gated.returncode == plain.returncode == is_refused and slurms_own(gated.stderr) == slurms_own(plain.stderr)
    assert ("the limit is MaxNodes of partition main" in gated.stderr) == is_refused


@pytest.mark.skipif(slurm_version() >= (24, 5), reason="newer releases start the job in either partition")
def test_check_takes_the_nodes_of_one_listed_partition_under_enforce_part_limits_all():
    with Cluster(Site(NODES + "EnforcePartLimits=ALL\n", ACCOUNTS, gres=SITE.gres)) as cluster:
        arguments = "-p part,main --exclusive=user"
        checked = cluster.run(f"sgate check {arguments} --wrap true", "lab1")
        assert checked.returncode == 0, checked.stdout
        assert cluster.size_at_start(arguments) == (1, 1)


def test_check_tries_each_partition_of_a_list_on_which_the_test_of_sbatch_fails():
    conf = CLOUD + """
SelectTypeParameters=CR_Core
EnforcePartLimits=ANY
AllowSpecResourcesUsage=YES
NodeName=a[1-6] Sockets=2 CoresPerSocket=6 ThreadsPerCore=1
NodeName=b[1-6] Sockets=4 CoresPerSocket=8 ThreadsPerCore=2
PartitionName=part Nodes=b[1-6] Default=YES MaxNodes=3 MaxCPUsPerNode=32
PartitionName=full Nodes=ALL MaxNodes=3
"""
    # Without --nodes, 26.05 never starts a job with more tasks than MaxNodes.
    arguments = "-p part,full --core-spec=0 -n 64" + " -N 1" * (slurm_version() >= (26, 5))
    with Cluster(Site(conf)) as cluster:
        if slurm_version() < (23, 2):
            assert "Requested node configuration" in cluster.sbatch(f"--test-only {arguments}").stderr
        checked = cluster.run(f"sgate check {arguments} --wrap true", "lab1")
        assert checked.returncode == 0, checked.stdout
        assert cluster.size_at_start(arguments) == (1, 64)


def test_check_takes_nodes_that_power_down_for_a_delay():
    with Cluster(SITE) as cluster:
        cluster.admin("scontrol update NodeName=g[1-2] State=POWER_DOWN_FORCE")
        assert cluster.sbatch("--test-only -p gpu").returncode == 1
        result = cluster.run("sgate check -p gpu --wrap true", "lab1")
        assert result.returncode == 0 and "g[1-2] are powering down" in result.stdout, result.stdout
        assert "admin" not in result.stdout
        cluster.submit("-p gpu")


@pytest.mark.parametrize("arguments, dropped", [
    ("-p gpu --gres=gpu:1 -C ib", "--constraint=ib"), ("-C ib -x n[1-4]", "--exclude=n[1-4]"),
    ("-p gpu --gres=gpu:1 --prefer=ib", "--prefer=ib")])
def test_a_fix_drops_the_option_that_leaves_no_nodes(cluster, arguments, dropped):
    said = cluster.sbatch(arguments).stderr
    assert f"drops {dropped}" in unwrapped(said), said
    cluster.wait_started(cluster.submit(f"{arguments} {fixes(said)[0]}"))
    cluster.cancel_all()


def test_no_fix_needs_a_node_that_is_reserved_for_good(cluster):
    assert "--time=1:00:00" in fixes(cluster.sbatch("-t 90 -N 3").stderr)
    assert "--time=1:00:00" not in fixes(cluster.sbatch("-t 90 -N 4").stderr)


def test_a_fix_keeps_within_a_magnetic_reservation_or_out_of_it():
    magnet = "scontrol create reservation ReservationName=magnet StartTime=now Duration=infinite Users=lab1 "
    with Cluster(Site(NODES, ACCOUNTS, SITE.gres, setup=[magnet + "Nodes=n[2-4] Flags=MAGNETIC"])) as cluster:
        assert "--time=1:00:00" not in fixes(cluster.sbatch("-t 90 -N 4").stderr)
        assert "--time=1:00:00" in fixes(cluster.sbatch("-t 90 -N 3").stderr)
        cluster.wait_started(cluster.submit("-t 60 -N 3"))
        refusal = cluster.sbatch("-t 90 -N 3", "lab2").stderr
        assert "MaxTime" in refusal and "--time=1:00:00" not in fixes(refusal)
