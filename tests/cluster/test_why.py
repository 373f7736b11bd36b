"""sgate why, with a job in each pending reason that a private cluster can produce."""
import json
import re

import pytest

from harness.cluster import Cluster
from harness.daemon import wait_for
from harness.installation import SOURCE, source_file
from harness.services import TOP
from harness.site import CLOUD, Site

CONF = CLOUD + """
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
Licenses=tool:2
NodeName=n[1-4] Sockets=1 CoresPerSocket=4 ThreadsPerCore=1 RealMemory=4000
PartitionName=main Nodes=n[1-4] Default=YES MaxTime=10-0 DefaultTime=60
PartitionName=short Nodes=n[1-4] MaxTime=30 MaxNodes=2
"""
ACCOUNTS = ["add qos small MaxTRESPerJob=cpu=2", "add qos one MaxJobsPerUser=1", "add account lab",
            "add account team GrpTRES=cpu=2", "add user lab1,lab2 Account=lab,team DefaultAccount=lab",
            "modify user lab1,lab2 set QOS=normal,small,one DefaultQOS=normal"]
FULL = "lab2 sbatch -N 4 --exclusive --wrap true"
LATER = "root scontrol create reservation ReservationName=r StartTime=now+1days Duration=60 "

# Slurm's reason: the commands before, the job, the commands after, what `why` must say, and whether
# its first step frees the job. {0} is the first job that is submitted, and {job} the one explained.
CASES = {
    "Resources": ([FULL], "-n 1", [], "which run job {0}.* due to end", False),
    "Priority": ([FULL, "lab2 sbatch -N 4 --wrap true"], "-n 1", [], "1 job of higher priority .*{1}", False),
    "JobHeldUser": ([], "--hold", [], "it is held", True),
    "JobHeldAdmin": ([], "-b now+600", ["root scontrol hold {job}"], "only an admin can release it", False),
    "BeginTime": ([], "-b now+1hour", [], r"--begin holds it until \d{{4}}-", True),
    "Dependency": (["lab1 sbatch -H --wrap true"], "-d afterok:{0}", [], "job {0}.*held", False),
    "DependencyNeverSatisfied": (["lab1 sbatch -H --wrap true"], "-d afterok:{0}", ["lab1 scancel {0}"],
                                 "job {0}.*cancelled", True),
    "JobArrayTaskLimit": ([], "-a 1-2%1", [], "at most 1 job at once", True),
    "Licenses": (["lab2 sbatch -L tool:2 --wrap true"], "-L tool", [], "2 are in use by job {0}", False),
    "Reservation": ([LATER + "Users=lab1 Nodes=n1"], "--reservation=r", [], "reservation r starts at", True),
    "Reservation ended": (["root scontrol create reservation ReservationName=r StartTime=now EndTime=now+3 "
                           "Users=lab1 Nodes=n1"], "--reservation=r -b now+600", [],
                          "its reservation (r has ended|was deleted)", False),
    "ReqNodeNotAvail": ([LATER + "Users=root Flags=maint Nodes=ALL"], "-t 5-0", [],
                        "cannot end before reservation r", True),
    "ReqNodeNotAvail drained": (["root scontrol update NodeName=n3 State=DRAIN Reason=disk"], "-w n3", [],
                                "n3 is drained since .* disk", True),
    "PartitionDown": (["root scontrol update PartitionName=main State=DOWN"], "", [], "main is down", False),
    "PartitionInactive": ([], "-b now+3", ["root scontrol update PartitionName=main State=INACTIVE"],
                          "until an admin sets it up", False),
    "PartitionTimeLimit": ([], "-p short -t 45", [], "partition short allows 30", True),
    "PartitionNodeLimit": ([], "-p short -N 3", [], "partition short allows 2", True),
    "QOSMaxCpuPerJobLimit": ([], "-q small -n 3", [], "QOS small allows 2", True),
    "QOSMaxJobsPerUserLimit": (["lab1 sbatch -q one --wrap true"], "-q one", [], "held by running job {0}", False),
    "AssocGrpCpuLimit": (["lab2 sbatch -A team -n 2 --wrap true"], "-A team", [],
                         "held by other users' job {0}", False),
    "PartitionConfig": ([], "-p short -n 17", [], "partition short has 16", True),
}


@pytest.fixture(scope="module")
def site(start):
    return start(Site(CONF, ACCOUNTS), policy="mode=log")


def why(cluster, job):
    return json.loads(cluster.run(f"sgate why --json {job}", "lab1").stdout)["groups"]


def run_all(cluster, commands, *jobs, **names):
    for command in commands:
        user, words = command.format(*jobs, **names).split(" ", 1)
        result = cluster.run(words, user)
        assert result.returncode == 0, result.stderr
        yield from re.findall(r"Submitted batch job (\d+)", result.stdout)


def free(cluster, job, group):
    result = cluster.run(["sh", "-c", group["next"][0]["command"]], "lab1")
    assert result.returncode == 0, (group, result.stderr)
    wait_for(lambda: not cluster.queue(options=f"-t PD -j {job}"), f"{group['next'][0]} to free the job")


@pytest.mark.parametrize("name", CASES)
def test_a_pending_reason_has_its_cause_and_a_next_step(site, name):
    before, arguments, after, words, frees = CASES[name]
    site.cancel_all()
    site.restart()
    jobs = list(run_all(site, before))
    if jobs and "-H" not in before[0]:
        site.wait_started(jobs[0])
    job = site.submit(arguments.format(*jobs))
    assert not list(run_all(site, after, *jobs, job=job))
    reason = name.split()[0]
    wait_for(lambda: any(line.startswith(reason) for line in site.queue("%r", f"-j {job}")), reason)
    [group] = why(site, job)
    text = " ".join(group["message"])
    assert re.search(words.format(*jobs), text) and reason in group["reason"] + text and group["next"], group
    if frees:
        free(site, job, group)


@pytest.fixture(scope="module")
def gpus(start):
    conf = CONF.replace("RealMemory=4000", "RealMemory=4000 Gres=gpu:4")
    conf += "GresTypes=gpu\nAccountingStorageTRES=gres/gpu\n"
    accounts = ["add qos few MaxTRESPerJob=gres/gpu=2,cpu=4", "add account lab",
                "add user lab1 Account=lab QOS=few DefaultQOS=few"]
    return start(Site(conf, accounts, "NodeName=n[1-4] Name=gpu File=/dev/nvidia[0-3]\n"), policy="mode=log")


@pytest.mark.parametrize("arguments", [
    "--gpus=4", "-n 4 --gpus-per-task=1", "--gres=gpu:4", "--gpus=2 --cpus-per-gpu=4", "-N 2 --ntasks-per-node=4",
    "-N 2 --ntasks-per-node=2 -c 2", "-p short -N 1-4", "-n 8 --array=0-40:2"])
def test_slurm_takes_each_next_step_from_the_owner_and_an_update_frees_the_job(gpus, arguments):
    step = 0
    while True:
        gpus.cancel_all()
        job = gpus.submit(arguments)
        [group] = why(gpus, job)
        assert group["verdict"] == "never", group
        if step == len(group["next"]):
            return
        command = group["next"][step]["command"]
        result = gpus.run(["sh", "-c", command], "lab1")
        assert (result.returncode, result.stderr) == (0, ""), command
        wait_for(lambda: gpus.queue("%T", f"-t all -j {job}") != ["PENDING"], f"{command} to free the job")
        step += 1


def test_a_next_step_leaves_the_running_tasks_of_an_array_alone(site):
    site.cancel_all()
    site.restart()
    job = site.submit("-N 4 --exclusive -t 5-0 --array=0-40:2")
    site.wait_started(job)
    site.admin(LATER.split(" ", 1)[1] + "Users=root Flags=maint,ignore_jobs Nodes=ALL")
    [group] = why(site, job)
    assert site.run(["sh", "-c", group["next"][0]["command"]], "lab1").returncode == 0, group
    assert site.queue("%l", "-t R,CF") == ["5-00:00:00"] and site.queue("%l", "-t PD") != ["5-00:00:00"]


def test_a_job_in_a_draining_partition_is_not_held_to_the_limits_of_its_alternate(site):
    site.cancel_all()
    site.restart()
    job = site.submit("-t 2-0 -b now+1hour")
    site.admin("scontrol update PartitionName=main Alternate=short State=DRAIN")
    assert why(site, job)[0]["verdict"] == "ok"


def test_a_limit_that_the_qos_of_a_hidden_partition_overrides_is_not_blamed():
    conf = CONF.replace("PrivateData=cloud", "PrivateData=cloud,partitions").replace("DefaultTime=60", "QOS=week")
    accounts = ["add qos week MaxWall=7-0", "add account lab", "add user lab1 Account=lab MaxWall=1-0"]
    with Cluster(Site(conf, accounts)) as cluster:
        job = cluster.submit("-t 3-0 -b now+1hour")
        answer = json.loads(cluster.run(f"sgate why --json {job}", "lab1").stdout)
        assert answer["groups"][0]["verdict"] == "ok" and "hides the partitions" in " ".join(answer["notes"])


def test_check_does_not_take_a_refusal_for_the_delay_of_a_reservation(site):
    site.cancel_all()
    site.restart()
    site.admin(LATER.split(" ", 1)[1] + "Users=root Flags=maint,daily Nodes=ALL")
    for arguments, code in (("-N 3 --contiguous -x n2", 1), ("-N 2 --contiguous -x n2", 0)):
        assert site.run(f"sgate check -t 5-0 {arguments} --wrap true", "lab1").returncode == code
    assert site.sbatch("-N 3 --contiguous -x n2").returncode == 1


def test_jobs_with_different_begin_times_get_the_first_and_the_last(site):
    site.cancel_all()
    site.restart()
    last, first = site.submit("-b now+3days"), site.submit("-b now+1hour")
    [group] = json.loads(site.run("sgate why --json", "lab1").stdout)["groups"]
    assert re.search(f"holds job {first} until .* the last, job {last}, ", " ".join(group["message"]))


def test_a_node_that_powers_down_is_named():
    with Cluster(Site(CONF + "SuspendTimeout=600\n", ACCOUNTS)) as cluster:
        cluster.admin("scontrol update NodeName=n3 State=POWER_DOWN_FORCE")
        wait_for(lambda: "POWERING_DOWN" in cluster.admin("scontrol show node n3"), "n3 to power down")
        job = cluster.submit("-w n3")
        wait_for(lambda: cluster.queue("%r", f"-j {job}") != ["None"], "a reason")
        assert "n3 is powering down" in " ".join(why(cluster, job)[0]["message"])


def test_a_job_behind_one_that_can_never_start_can_never_start(site):
    site.cancel_all()
    site.restart()
    first = site.submit("-q small -n 3")
    second = site.submit(f"-d afterok:{first}")
    third = site.submit(f"-d afterany:{second}")
    either = site.submit(f"-d afterok:{first}?afterok:{site.submit('--hold')}")
    assert [why(site, job)[0]["verdict"] for job in (first, second, third, either)] == ["never"] * 3 + ["ok"]
    assert f"job {second}" in " ".join(why(site, third)[0]["message"])


def test_a_job_without_a_time_is_not_held_to_the_max_time_of_another_partition_in_its_list():
    with Cluster(Site.load("dept")) as cluster:
        first, second = (cluster.submit("-p long,interactive --mem=245G") for _ in range(2))
        cluster.wait_started(first)
        assert [group["verdict"] for group in why(cluster, second)] == ["ok"]
        cluster.admin(f"scancel {first}")
        cluster.wait_started(second)


def test_slurms_estimate_of_the_nodes_is_not_taken_for_the_most_that_a_job_may_have(site):
    site.cancel_all()
    site.restart()
    job = site.submit("--hold -n 4 --mem-per-cpu=3000")
    assert [group["verdict"] for group in why(site, job)] == ["ok"]
    site.admin(f"scontrol release {job}")
    site.wait_started(job)


def test_nobody_is_blamed_on_an_empty_cluster():
    with Cluster(Site.load("reports/exclusive-gpu")) as cluster:
        job = cluster.submit("--exclusive -t 10")
        wait_for(lambda: cluster.job(job)["Reason"] != "None", "the scheduler")
        [group] = why(cluster, job)
        assert "4 GPUs" in " ".join(group["message"]) and "other users" not in " ".join(group["message"])
        free(cluster, job, group)


# A job in one of these states has ended or runs, or Slurm no longer gives the reason to any job.
NOT_PENDING = {"DeadLine", "InactiveLimit", "NonZeroExitCode", "OutOfMemory", "RaisedSignal", "TimeLimit",
               "BlockMaxError", "BlockFreeAction", "BurstBufferStageOut"}


def test_every_reason_in_slurms_table_is_known():
    table = source_file("src/common/job_state_reason.c" if (SOURCE / "src/common/job_state_reason.c").exists()
                        else "src/common/slurm_protocol_defs.c")
    reasons = set(re.findall(r'(?:case (?:WAIT|FAIL)_\w+:\s*return|\.str =) "(\w+)"', table))
    ours = "".join(path.read_text() for path in (TOP / "src/cli/why").glob("*.cpp"))
    unknown = {reason for reason in reasons - NOT_PENDING
               if not re.match("Assoc|QOS|Max|Partition|Dependency", reason) and f'"{reason}"' not in ours}
    assert len(reasons) > 150 and unknown == set()
