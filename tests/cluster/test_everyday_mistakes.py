"""Mistakes that users often make, and whether the answer names the real cause and a fix that starts."""
import json

import pytest

from harness.cluster import slurm_version
from harness.daemon import wait_for
from harness.output import fixes, sgates_own, unwrapped
from harness.site import CLOUD, Site

CONF = CLOUD + """
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=2000
GresTypes=gpu
NodeName=c[1-4] Sockets=2 CoresPerSocket=16 ThreadsPerCore=2 RealMemory=191000
NodeName=m1 Sockets=2 CoresPerSocket=16 ThreadsPerCore=2 RealMemory=1500000
NodeName=a[1-2] Sockets=2 CoresPerSocket=24 ThreadsPerCore=2 RealMemory=500000 Gres=gpu:a100:4
NodeName=v1 Sockets=2 CoresPerSocket=10 ThreadsPerCore=1 RealMemory=190000 Gres=gpu:v100:2 Features=volta
NodeName=h1 Sockets=2 CoresPerSocket=32 ThreadsPerCore=1 RealMemory=1000000 Gres=gpu:nvidia_h100_80gb:4
PartitionName=short Nodes=c[1-4] Default=YES MaxTime=4:00:00 DefaultTime=60 MaxMemPerCPU=4000
PartitionName=long Nodes=c[1-4] MaxTime=7-0
PartitionName=dense Nodes=c[1-4] DefMemPerCPU=4000
PartitionName=wide Nodes=c[1-4] MinNodes=2 OverSubscribe=EXCLUSIVE
PartitionName=bigmem Nodes=m1 MaxTime=2-0
PartitionName=gpu Nodes=a[1-2],v1 MaxTime=2-0 DefaultTime=60
PartitionName=hopper Nodes=h1 DefaultTime=60 MaxMemPerCPU=15000
"""
GRES = """NodeName=a[1-2] Name=gpu Type=a100 File=/dev/nvidia[0-3]
NodeName=v1 Name=gpu Type=v100 File=/dev/nvidia[0-1]
NodeName=h1 Name=gpu Type=nvidia_h100_80gb File=/dev/nvidia[0-3]
"""
ACCOUNTS = ["add qos one MaxJobsPerUser=1", "add account lab", "add account poor GrpTRESMins=cpu=6000",
            "add account rich GrpTRESMins=cpu=1000000",
            "add user lab1,lab2 Account=lab,poor,rich DefaultAccount=lab QOS=normal,one DefaultQOS=normal"]
SITE = Site(CONF, ACCOUNTS, GRES, enforce="safe,qos")
RESERVE = "scontrol create reservation ReservationName=course "


@pytest.fixture(scope="module")
def shared(start):
    return start(SITE)


@pytest.fixture(scope="module")
def ungated(start):
    return start(SITE, job_submit="")


@pytest.fixture
def cluster(shared):
    yield shared
    shared.cancel_all()
    shared.run("scontrol delete ReservationName=course")


def answer_to(cluster, arguments):
    """sgate's words to a refused job, once each of its fixes has started."""
    result = cluster.sbatch(arguments)
    assert result.returncode == 1
    for fix in fixes(result.stderr):
        cluster.wait_started(cluster.submit(f"{arguments} {fix}"))
        cluster.cancel_all()
    return unwrapped(sgates_own(result.stderr))


def why(cluster, job):
    wait_for(lambda: cluster.queue("%r", f"-j {job}") != ["None"], "a reason")
    return unwrapped(cluster.run(f"sgate why {job}", "lab1").stdout)


@pytest.mark.parametrize("arguments, words", [
    ("-c 16 --mem=400G", ["it needs 400G (409600M) of memory on one node", "try: --partition=bigmem"]),
    ("-c 8 --mem-per-cpu=64G", ["it needs 512G", "memory is 64G for each CPU", "cuts the memory per CPU from 64G"]),
    ("-p hopper --gres=gpu:1 --mem=0", ["(MaxMemPerCPU)", "cuts the memory from 1000000M"]),
    ("-p gpu -N 2 --gpus-per-node=4 --ntasks-per-node=4 -c 32", ["try: --cpus-per-task=24"]),
    ("-p gpu --gres=gpu:h100:1", ["try: --gres=gpu:nvidia_h100_80gb:1 --partition=hopper"]),
    ("-p gpu --gres=gpu:v100:4", ["try: --gres=gpu:4", "takes any type in place of v100"]),
    ("-p gpu --gres=gpu:a100:1 -w v1", ["a node of its --nodelist can give it none", "try: --gres=gpu:1"]),
    ("-p gpu --gres=gpu:a100:1 -C volta", ["the best that --constraint leaves in partition gpu can give it none"]),
    ("-p shrot --mem=2T -t 10", ["cuts the memory from 2T"]),
    ("-p hoper --gres=gpu:1 --mem=0", ["try: --partition=hopper --mem=", "cuts the memory from all of each node"]),
    ("-p 'short, long'", ["try: --partition=short,long", "gets a time limit of 1 hour"]),
    ("-q oen", ["normal, one try: --qos=one"]),
    ("-p gpu --gres=gpu:1 -C a100", ["try: --constraint= --gres=gpu:a100:1"]),
    ("-x c[1-9]", ["'c5' names a node that does not exist", "c[1-4]"]),
    ("-w v1", ["partitions you can use with those nodes: gpu"]),
    ("-p dense --exclusive", ["each CPU of a whole node", "try: --mem=0", "takes all the memory of its nodes"]),
    ("-p wdie", ["try: --partition=wide", "takes 2 nodes whole"]),
    ("-p bigmem --mem=1T -t 5-0 --time-min=3-0", ["try: --time=2-00:00:00 --time-min=2-00:00:00"]),
    ("-d afterok:", ["its dependency 'afterok:' lacks a job id"]),
    ("-d 'afterany:Submitted batch job 12'", ["lacks a job id; sbatch --parsable"])])
def test_a_refusal(cluster, arguments, words):
    said = answer_to(cluster, arguments)
    assert [part for part in words if part not in said] == [], said


def test_a_dependency_on_a_job_that_slurm_has_forgotten(cluster):
    array = cluster.submit("-H -a 1-2")
    for known in (f"afterok:{array}", f"afterok:{array}_2+5?afterany:99999"):
        assert cluster.sbatch(["-d", known]).stderr == ""
    result = cluster.sbatch(f"-d afterok:{array}:99999")
    # Slurm 22.05 takes such a dependency for met.
    assert (result.returncode, "depends on job 99999" in result.stderr) == (slurm_version() >= (23, 2),) * 2


def test_a_reservation_in_another_partition(cluster):
    cluster.admin(RESERVE + "Users=lab1 Nodes=a1 StartTime=now Duration=120")
    assert "try: --partition=gpu" in answer_to(cluster, "--reservation=course")


def test_a_list_of_nodes_to_choose_from_in_a_reservation(cluster):
    cluster.admin(RESERVE + "Users=lab1 Nodes=c[1-2] StartTime=now Duration=120")
    result = cluster.sbatch("--reservation=course -N 1 -w c[1-2]")
    # Slurm 22.05 has no such lists.
    assert (result.returncode, result.stderr) == (0, "") if slurm_version() >= (23, 2) else result.returncode == 1


def test_a_job_that_is_longer_than_the_gaps_of_a_daily_reservation(cluster):
    cluster.admin(RESERVE + "Users=root Flags=DAILY Nodes=a[1-2],v1 StartTime=now+2hours Duration=480")
    said = why(cluster, cluster.submit("-p gpu -t 2-0"))
    assert "between two occurrences of reservation course, which leave at most 16:00:00" in said
    assert "TimeLimit=15:00:00" in said
    assert "the reservation ends at" in why(cluster, cluster.submit("-p gpu -t 15:00:00"))


def test_check_promises_no_start_behind_a_full_limit(cluster):
    cluster.wait_started(cluster.submit("-q one"))
    answer = json.loads(cluster.run("sgate --json check -q one --wrap true", "lab1").stdout)
    assert (answer["verdict"], answer["start"]) == ("waits", None)


def test_a_budget_that_a_running_job_holds(cluster):
    holder = cluster.submit("-A poor -c 20 -t 240", "lab2")
    cluster.wait_started(holder)
    said = why(cluster, cluster.submit("-A poor -c 20 -t 240"))
    assert "set aside for running jobs" in said and f"other users' job {holder}" in said and "refilled" not in said


def test_a_job_that_waits_for_a_node_of_its_nodelist(cluster):
    jobs = [cluster.submit(arguments, "lab2") for arguments in ("-w c1 -t 10", "-w c2 --exclusive")]
    for job in jobs:
        cluster.wait_started(job)
    job = cluster.submit("-w c2")
    said = why(cluster, job)
    assert f"its --nodelist names c2, in use by job {jobs[1]} " in said and f"JobId={job} ReqNodeList=" in said


def test_a_job_that_excludes_the_nodes_which_are_not_drained(cluster, undo):
    cluster.admin("scontrol update NodeName=a2 State=DRAIN Reason=fan")
    undo(cluster.admin, "scontrol update NodeName=a2 State=UNDRAIN")
    job = cluster.submit("-p gpu --gres=gpu:a100:1 -x a1")
    command = f"scontrol update JobId={job} ExcNodeList="
    assert command in why(cluster, job) and cluster.run(command, "lab1").returncode == 0
    cluster.wait_started(job)


def test_a_job_on_one_node_below_min_nodes(ungated):
    assert "requires at least 2 (MinNodes)" in why(ungated, ungated.submit("-p wide -N 1 -t 10"))


def test_a_job_without_a_time_that_a_budget_holds(ungated):
    ungated.cancel_all()
    job = ungated.submit("-A rich -p long -c 2")
    wait_for(lambda: ungated.queue("%r", f"-j {job}") == ["AssocGrpCPUMinutesLimit"], "the budget to hold it")
    command = f"scontrol update JobId={job} TimeLimit=7-00:00:00"
    assert command in why(ungated, job)
    assert ungated.run(command, "lab1").returncode == 0
    ungated.wait_started(job)
