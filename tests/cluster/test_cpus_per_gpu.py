"""Jobs with more tasks than their GPUs bring CPUs, which newer releases spread over more nodes."""
import json
from dataclasses import replace

import pytest

from harness.daemon import wait_for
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
PartitionName=mixed Nodes=ALL DefCpuPerGPU=3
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


@pytest.mark.parametrize("arguments", CASES)
def test_a_refusal_is_explained(cluster, plain, arguments):
    cluster.put_in_force("")
    result, expected = cluster.sbatch(arguments), plain.sbatch(arguments)
    for each in (cluster, plain):
        each.cancel_all()
    assert (result.returncode, slurms_own(result.stderr)) == (expected.returncode, slurms_own(expected.stderr))
    if result.returncode == 0:
        assert result.stderr == ""
        return
    assert ", and a node gives it no more" in unwrapped(sgates_own(result.stderr)), result.stderr
    assert "--ntasks=" not in fixes(result.stderr)[0], result.stderr
    for fix in fixes(result.stderr):
        cluster.size_at_start(f"{arguments} {fix}")


@pytest.mark.parametrize("cap", [1, 2])
@pytest.mark.parametrize("arguments", ["-n 4 --gres=gpu:1", "-n 8 --gres=gpu:1", "-n 12 --gres=gpu:2",
                                       "-n 6 --gres=gpu:1 --exclusive"])
def test_under_a_cap_the_job_starts_on_fewer_nodes_with_all_its_tasks(cluster, plain, cap, arguments):
    cluster.put_in_force(f"MaxNodes={cap}\n")
    unbounded = plain.size_at_start(arguments)
    assert cluster.sbatch(f"-H {arguments}").stderr == ""
    nodes, cpus = cluster.size_at_start(arguments)
    assert nodes <= cap and cpus >= int(arguments.split()[1])
    assert (nodes, cpus) == unbounded or unbounded[0] > cap


def test_a_job_that_starts_only_under_a_cap_is_not_told_that_it_cannot(cluster):
    cluster.put_in_force("MaxNodes=1\n")
    result = cluster.sbatch("-n 9 --gres=gpu:1")
    assert (result.returncode, result.stderr) == (0, "")
    cluster.cancel_all()


def test_on_one_node_the_job_keeps_to_a_cap_on_cores(cluster):
    cluster.put_in_force("MaxCores=2\n")
    job = cluster.submit("-p mixed -n 4 --gres=gpu:1")
    cluster.wait_started(job)
    assert cluster.job(job)["NodeList"] in ("t1", "t2", "t3", "t4") and cluster.job(job)["ExcNodeList"] == "n[1-4]"
    cluster.cancel_all()


def test_one_node_does_not_help_a_job_that_names_its_tasks_per_socket(cluster, plain):
    cluster.put_in_force("")
    result, expected = (each.sbatch("-n 8 --gres=gpu:1 -N 1 --ntasks-per-socket=4") for each in (cluster, plain))
    for each in (cluster, plain):
        each.cancel_all()
    assert result.returncode == expected.returncode
    assert (", and a node gives it no more" in unwrapped(result.stderr)) == (expected.returncode == 1)


def test_why_does_not_spread_a_queued_job_on_one_node(plain):
    job = plain.submit("-H -N 1 -n 12 --gres=gpu:1")
    result = plain.run(f"sgate why {job}", "lab1")
    plain.cancel_all()
    assert result.returncode == 0 and "scontrol release" in result.stdout and "never" not in result.stdout


def test_the_audit_does_not_spread_a_job_whose_options_are_in_its_script(start):
    cluster = start(replace(SITE, accounts=["add account lab", "add user lab1 Account=lab"],
                            conf=SITE.conf + "AccountingStorageTRES=gres/gpu\n"), job_submit="")
    script = cluster.work / "job.sh"
    script.write_text("#!/bin/sh\n#SBATCH -N 1 -c 8 --gres=gpu:1\nsleep 600\n")
    job = int(cluster.run(["sbatch", "--parsable", script], "lab1").stdout)
    cluster.wait_started(job)
    cluster.cancel_all()
    wait_for(lambda: "CANCELLED" in cluster.admin(f"sacct -nXj {job} -o state"), "the record")

    def refused(rules):
        (cluster.dir / "draft.conf").write_text(rules)
        report = json.loads(cluster.admin(f"sgate --json audit --rules {cluster.dir}/draft.conf"))
        return sum(rule["refused"] for rule in report["rules"])
    wait_for(lambda: refused("MaxCores=4\n") == 1, "the audit to see the job", 20)
    assert refused("MaxNodes=2 MaxGPUs=1\n") == 0


@pytest.mark.parametrize("arguments", ["-N 1 -n 8", "--ntasks-per-node=8", "-n 8",
                                       *(f"{tasks} -c 1 --gres-flags=enforce-binding"
                                         for tasks in ("-N 1 -n 8", "--ntasks-per-node=8", "-n 8"))])
def test_a_cap_holds_for_an_overcommitted_job_whose_node_must_hold_all_its_tasks(cluster, arguments):
    cluster.put_in_force("MaxNodes=1 MaxCores=7\n")
    arguments += " --gres=gpu:1 --overcommit"
    if "SgateMaxCores" not in cluster.sbatch(f"--test-only {arguments}").stderr:
        assert cluster.size_at_start(arguments)[1] <= 7
    cluster.cancel_all()


def test_a_listed_node_takes_more_tasks_than_its_gpus_bring_cpus_if_the_job_is_bound(cluster):
    cluster.put_in_force("")
    arguments = "-n 8 --gres=gpu:1 --gres-flags=enforce-binding -w n1,n2"
    counted = json.loads(cluster.run(f"sgate --json check {arguments} --wrap true", "lab1").stdout)["counted"]
    assert counted["node"]["least"] <= cluster.size_at_start(arguments)[0]
    cluster.cancel_all()


def test_a_rule_per_gpu_counts_the_default_cpus_of_a_task(cluster):
    cluster.put_in_force("MaxCoresPerGPU=1\n")
    arguments = "-n 3 --ntasks-per-node=3 --gpus-per-task=1 --cpus-per-gpu=1"
    assert "MaxCoresPerGPU" in cluster.sbatch(f"--test-only {arguments}").stderr or (
        cluster.size_at_start(arguments)[1] <= 3)


def test_under_cr_socket_an_exclusive_partition_gives_all_its_cpus_to_a_job_with_few_gpus(start):
    conf = SITE.conf.replace("CR_Core", "CR_Socket").replace("Default=YES", "Default=YES OverSubscribe=EXCLUSIVE")
    cluster = start(replace(SITE, conf=conf))
    result = cluster.sbatch("-n 32 --gpus=2")
    assert (result.returncode, result.stderr) == (0, "")
    cluster.wait_started(int(result.stdout.split()[-1]))
