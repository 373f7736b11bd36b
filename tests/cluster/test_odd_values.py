"""Values that a script's template can leave in an option. Slurm refuses many, and names neither option nor value."""
import pytest

from harness.cluster import slurm_version
from harness.comparison import STARTS, compare_with_plain_slurm
from harness.daemon import wait_for
from harness.output import fixes, sgates_own, unwrapped
from harness.site import CLOUD, Site

SITE = Site(CLOUD + """SelectTypeParameters=CR_Core
GresTypes=gpu
NodeName=n[1-4] Sockets=2 CoresPerSocket=4 ThreadsPerCore=1 Gres=gpu:v100:2 Features=a,b
PartitionName=main Nodes=ALL Default=YES MaxTime=60
PartitionName=brief Nodes=ALL DefaultTime=10
PartitionName=long Nodes=ALL
""", ["add qos small MaxTRESPerJob=cpu=2", "add qos lifted Flags=PartitionTimeLimit", "add account lab",
      "add user lab1 Account=lab QOS=normal,small,lifted DefaultQOS=normal"],
    gres="Name=gpu Type=v100 File=/dev/nvidia[0-1]\n")
# With what sgate must say, and its first fix.
REFUSED = {
    "--qos=": ("its --qos is empty", "--qos=normal"),
    "--account=": ("its --account is empty", "--account=lab"),
    "--nodelist=": ("its --nodelist is empty", None),
    # The gate would refuse these two by itself, and Slurm's words would be lost.
    "--account= -q small -n 4": ("its --account is empty", "--account=lab --qos=normal"),
    "-q small -n 4 -t 10 --time-min=0": ("a --time-min of 0 or UNLIMITED", None),
    "--qos= -p nowhere": ("its --qos is empty", None),
    "-t 10 --time-min=11": ("its --time-min is 11:00, which is more than its time limit of 10:00", "--time-min=10:00"),
    "-p brief --time-min=11": ("more than its time limit of 10:00", "--time-min=10:00"),
    "-p long --time-min=0": ("needs --time=UNLIMITED beside it", None),
    "--mincpus=65535": ("it needs 65535 CPUs", None),
    # An older sbatch refuses these by itself.
    **{f"--gres={gres}": (f"cannot read the GRES '{gres}'", None)
       for gres in ("gpu::1", "gpu:v100:1:2") if slurm_version() >= (23, 11)},
    "-C a*0": ("a count of 1 or more", None),
    "--prefer=a*": ("a count of 1 or more", None),
    "-C a&&b": ("has no feature before it", None),
    "-C (a|b": ("do not pair up", None),
    "-C [a]&[b]": ("only one pair of brackets", None),
    "-C ((a))": ("cannot hold further parentheses", None),
    "-C a --batch=a --prefer=": ("its --batch names the feature 'a'", None)}
STARTING = ["-p ,main", "--exclude=", "--gpus=", "--gres=gpu:1,gpu:0", "-C a|", "-C a*2", "-C [(a&b)*1&b*1]",
            "-t 10 --time-min=10", "-p long -t 0 --time-min=0", "-p long --time-min=11",
            "-q lifted -t 10 --time-min=11"]
for arguments, is_refused, answer in [
        ("--partition=", slurm_version() < (25, 11), ("its --partition is empty", "--partition=main")),
        ("--gres=", slurm_version() < (23, 11), ("its --gres is empty", "--gres=none")),
        ("--gres=gpu:1,", slurm_version() < (23, 11), ("has a comma too many", "--gres=gpu:1")),
        ("-C a*1&b*1", slurm_version() >= (23, 2), ("needs brackets", None)),
        ("-C (a|b)*2", slurm_version() >= (23, 2), ("needs brackets", None))]:
    if is_refused:
        REFUSED[arguments] = answer
    else:
        STARTING.append(arguments)


@pytest.fixture(scope="module")
def compared(start):
    cluster = start(SITE, job_submit="")
    return cluster, compare_with_plain_slurm(cluster, [*REFUSED, *STARTING])


def test_the_jobs_that_start_are_told_nothing(compared):
    cluster, outcomes = compared
    assert [arguments for arguments, (outcome, _) in outcomes.items() if outcome == STARTS] == STARTING
    assert [arguments for arguments in STARTING if sgates_own(cluster.sbatch(arguments).stderr)] == []
    cluster.cancel_all()


@pytest.mark.parametrize("arguments", REFUSED)
def test_the_value_is_named_and_the_fixes_start(compared, arguments):
    cluster, outcomes = compared
    said, (words, first_fix) = outcomes[arguments][1], REFUSED[arguments]
    assert words in unwrapped(sgates_own(said)), said
    assert not first_fix or fixes(said)[:1] == [first_fix], said
    assert cluster.run(f"sgate check {arguments} --wrap true", "lab1").returncode == 1
    for fix in fixes(said):
        cluster.size_at_start(f"{arguments} {fix}")
        cluster.cancel_all()


def test_the_fix_of_a_job_with_both_spellings_of_gpus_per_node_changes_the_one_that_counts(compared):
    if slurm_version() >= (26, 5):
        assert "mutually exclusive" in compared[0].sbatch("--gres=gpu:3 --gpus-per-node=1").stderr
    else:
        assert "--gres=gpu:2" in fixes(compared[0].sbatch("--gres=gpu:3 --gpus-per-node=1").stderr)


def test_a_job_whose_node_range_starts_at_0_waits_for_a_node(compared):
    """Before 26.05, plain Slurm starts it on no nodes and crashes."""
    cluster = compared[0]
    blocker = cluster.submit("-N 4 --exclusive")
    cluster.wait_started(blocker)
    job = cluster.submit("-N 0-1")
    wait_for(lambda: cluster.job(job)["Scheduler"].startswith("Backfill"), "backfill to try the job")
    assert cluster.job(job)["JobState"] == "PENDING"
    cluster.admin(f"scancel {blocker}")
    cluster.wait_started(job)
    assert cluster.job(job)["NumNodes"] == "1"
    cluster.cancel_all()
