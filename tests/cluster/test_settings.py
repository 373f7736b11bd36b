"""Settings of slurm.conf that change which jobs Slurm takes, or what it gives them."""
import pytest

from harness.cluster import slurm_version
from harness.daemon import wait_for
from harness.output import fixes, sgates_own, slurms_own, unwrapped
from harness.site import CLOUD, Site

PARAMETERS = "max_array_tasks=10,ignore_prefer_validation,ignore_constraint_validation,"
SITE = Site(CLOUD.replace("SchedulerParameters=", f"SchedulerParameters={PARAMETERS}") + """
NodeName=small[1-2] Sockets=1 CoresPerSocket=2 ThreadsPerCore=1 Features=small
NodeName=large[1-2] Sockets=2 CoresPerSocket=4 ThreadsPerCore=1
PartitionName=main Nodes=ALL Default=YES
PartitionName=old Nodes=ALL AllowAccounts=gone
PartitionName=typed Nodes=ALL
PartitionName=new Nodes=ALL AllowAccounts=later
""" + "PartitionName=halves Nodes=large[1-2]" + " MaxCPUsPerSocket=2" * (slurm_version() >= (23, 2)),
            ["add account lab", "add user lab1 Account=lab"],
            setup=["scontrol update PartitionName=typed AllowAccounts=Lab"])


@pytest.fixture(scope="module", params=["", "MaxSubmitNodes=100"])
def cluster(start, request):
    return start(SITE, policy=request.param)


@pytest.fixture(scope="module")
def plain(start):
    return start(SITE, job_submit="")


def test_an_array_over_max_array_tasks_is_explained_in_slurms_words(cluster, plain):
    said = cluster.sbatch("-H -a 0-10").stderr
    assert "its array has 11 tasks, and the limit is 10 (max_array_tasks)" in unwrapped(sgates_own(said))
    assert "sgate submit --split" in unwrapped(said) and fixes(said) == ["--array=0-9"]
    assert slurms_own(said) == slurms_own(plain.sbatch("-H -a 0-10").stderr) != []
    assert cluster.sbatch("-H -a 100-109").returncode == 0


@pytest.mark.parametrize("arguments", ["--prefer=small -c 8", "--prefer=small*3", "--prefer=absent"])
def test_a_preference_that_no_nodes_meet_is_no_obstacle(cluster, arguments):
    assert cluster.run(f"sgate check {arguments} --wrap true", "lab1").returncode == 0
    result = cluster.sbatch(arguments)
    assert (result.returncode, result.stderr) == (0, "")
    # Plain 25.05 starts a job with such a count only if backfill gets to it before the main scheduler holds it.
    if "*" not in arguments or slurm_version()[:2] != (25, 5):
        cluster.wait_started(int(result.stdout.split()[-1]))
    cluster.cancel_all()


def test_a_feature_that_no_node_has_yet_is_blamed_only_where_slurm_refuses_it(cluster, plain):
    own, gated = plain.sbatch("-C absent"), cluster.sbatch("-C absent")
    assert gated.returncode == own.returncode and ("sgate" in gated.stderr) == (own.returncode == 1)


def starts(cluster, arguments):
    result = cluster.sbatch(arguments)
    if result.returncode == 0:
        job = int(result.stdout.split()[-1])
        wait_for(lambda: cluster.queue("%T %r", f"-j {job}") != ["PENDING None"], "the scheduler")
    started = result.returncode == 0 and not cluster.queue("%A", f"-j {job} -t PD")
    cluster.cancel_all()
    return started, result.stderr


@pytest.mark.parametrize("arguments", ["-p old", "-p typed", "-p halves -n 6", "-p halves -N 1 -n 4",
                                       "-p halves -N 1 -n 5", "-p halves --exclusive -n 6"])
def test_a_job_starts_as_on_plain_slurm_or_is_told_why_not(cluster, plain, arguments):
    for each in (cluster, plain):
        each.cancel_all()
    started, said = starts(cluster, arguments)
    assert (started, said == "") == (starts(plain, arguments)[0],) * 2, said
    assert started or "can never start" in said


def test_an_account_that_is_added_later_closes_its_partition_to_others(cluster):
    cluster.sbatch("-H -p new")
    cluster.sacctmgr("add account later")
    wait_for(lambda: "allows only account later" in unwrapped(cluster.sbatch("-H -p new").stderr), "the refusal", 10)
    cluster.cancel_all()


def test_a_sum_does_not_hold_a_job_to_cores_that_are_kept_for_gpus(start):
    restricted = " RestrictedCoresPerGPU=2" * (slurm_version() >= (24, 5))
    conf = Site.live().conf.replace("RealMemory=64000", f"RealMemory=64000 Gres=gpu:2{restricted}")
    gres = "Name=gpu File=/dev/null Cores=0-7\nName=gpu File=/dev/zero Cores=8-15\n"
    cluster = start(Site(conf + "GresTypes=gpu\n", gres=gres, slurmds=["n1", "n2"]), policy="MaxSubmitNodes=8")
    assert cluster.size_at_start("-n 16")[0] == (2 if restricted else 1)
