"""A running cluster is upgraded from release 3a18833, and loses nothing that the release wrote.

One cluster is filled under the release and upgraded once. Each subject has a user of its own.
"""
import json
import re
from types import SimpleNamespace

import pytest

from harness.daemon import wait_for
from harness.output import has_figures, sgates_own
from harness.released import install_released, released_build, released_login_node, upgrade
from harness.site import LIVE, Site

pytestmark = pytest.mark.skipif(
    not released_build().is_dir(),
    reason="release 3a18833 is not built: the git history lacks that commit, or it does not compile for this Slurm")

KEYS, STUDENT, CORES, NODES, STEPS, WARNED, ONE_JOB, ONE_NODE, HASTY, OTHER = USERS = (
    "lab1", "lab2", "lab4", "lab5", "lab6", "lab7", "lab8", "lab9", "lab10", "lab11")
ACCOUNTS = ["add account lab", f"add user {','.join(USERS)} Account=lab",
            f"modify user {ONE_JOB} set MaxSubmitJobs=1"]
ARGUMENTS = "MaxCores=24 help=https://example.org/limits"
RULES = f"""# The line numbers of this file appear in refusals.
Group=students Partition=main \\
    MaxNodes=1 Layout=socket
user={WARNED} maxnodes=1 mode=warn
User={CORES} MaxSubmitCores=24
User={NODES} MaxSubmitNodes=12
User={STEPS} Overcommit=no MpiMapping=auto
User={ONE_NODE} MaxSubmitNodes=1
User={HASTY} SubmitRate=1/3600
User={OTHER} MaxCores=UNLIMITED
"""

SHAPES = {"plain": "", "array": "-a 1-3", "heterogeneous": "-n 1 : -n 1"}
# The arguments of sbatch for each job that has a key. A default key covers the text of the script.
KEYED = {
    **{f"named, {name}": f"--once={name} --hold {shape} --wrap true" for name, shape in SHAPES.items()},
    **{f"default, {name}": f"--once --hold {shape} --wrap 'echo {name}'" for name, shape in SHAPES.items()},
    "default, with arguments": "--once --hold script.sh a 'b c'",
    "named, running": "--once=running --wrap 'sleep 3600'",
    "named, completed": "--once=completed --wrap true",
}
ATTEMPT = {"SLURM_SGATE_ATTEMPT": "0123456789abcdef0123456789abcdef"}

# These jobs of one user take 10 nodes and 19 cores.
SUMMED_RUNNING = ["-N 1 -n 4", "-a 1-2 -N 1 -n 1"]
SUMMED_PENDING = ["-N 1 -n 3", "-a 1-3 -N 1 -n 2", "-n 2", "-N 2 -n 2"]
# user, key, cap, usage, a job that takes all the room, and a job that takes one more
SUMS = [(CORES, "MaxSubmitCores", 24, 19, "-N 1 -n 5", "-N 1 -n 6"),
        (NODES, "MaxSubmitNodes", 12, 10, "-a 1-2 -N 1", "-a 1-3 -N 1")]

STEP_SCRIPT = ("until [ -e upgraded ]; do sleep 0.2; done; srun -n 1 printenv OMPI_MCA_rmaps_base_mapping_policy; "
               "srun -O -n 5 echo ran; echo rc=$?")


def ask(cluster, arguments, user, env=None):
    result = cluster.run(f"sgate --json {arguments}", user, env=env)
    return result.returncode, json.loads(result.stdout)


def marks(cluster, job):
    return re.findall(r"sgate:once=\w+", cluster.admin(f"scontrol show job {job}"))


def submit(cluster, arguments, user, env=None):
    result = cluster.run(f"sbatch --parsable {arguments}", user, env=env)
    assert result.returncode == 0, result.stderr
    return int(result.stdout)


def usage(cluster, user, key, cap, env=None):
    row = re.search(rf"{key} +(\d+) +{cap} +(\d+)", cluster.run("sgate limits", user, env=env).stdout)
    return int(row[1]), int(row[2])


def jobs(cluster):
    return sorted(cluster.queue("%i %u %T %D %C"))


def fill(cluster):
    """Submits the jobs that the tests look for, and returns their ids."""
    (cluster.work / "script.sh").write_text("#!/bin/sh\ntrue\n")
    keyed = {name: submit(cluster, arguments, KEYS) for name, arguments in KEYED.items()}
    attempt = submit(cluster, "--hold --wrap true", KEYS, ATTEMPT)
    steps = {state: cluster.submit(f"-n 2 -N 1 -o {state}.out {option}", STEPS, STEP_SCRIPT)
             for state, option in (("running", ""), ("pending", "--hold"))}
    for user in (CORES, NODES):
        for arguments in SUMMED_RUNNING:
            cluster.submit(arguments, user, "sleep 3600")
        for arguments in SUMMED_PENDING:
            cluster.submit(f"--hold {arguments}", user)
    blockers = {user: cluster.submit("--hold", user) for user in (ONE_JOB, ONE_NODE)}
    stuck = cluster.submit("-t 8-0", WARNED)
    wait_for(lambda: len(cluster.queue(options="-t R")) == 8 and cluster.job(stuck)["Reason"] == "PartitionTimeLimit"
             and cluster.job(keyed["named, completed"])["JobState"] == "COMPLETED", "the scheduler")
    return SimpleNamespace(keyed=keyed, attempt=attempt, steps=steps, blockers=blockers, stuck=stuck)


@pytest.fixture(scope="module")
def site(start):
    """The upgraded cluster, with the ids of its old jobs and what was seen just before and after the upgrade."""
    cluster = start(Site.live(ACCOUNTS, "MinJobAge=3600\n"), stage=install_released())
    cluster.set_policy(ARGUMENTS, RULES)
    old = fill(cluster)
    login_node = released_login_node(cluster)

    def look():
        return SimpleNamespace(
            jobs=jobs(cluster),
            marks={name: marks(cluster, job) for name, job in old.keyed.items()},
            usage={key: usage(cluster, user, key, cap) for user, key, cap, *_ in SUMS},
            released_limits={user: ask(cluster, "limits", user, login_node) for user in USERS},
            released_why={user: ask(cluster, "why", user, login_node) for user in (CORES, WARNED)})
    before, logged = look(), len(cluster.log())
    upgrade(cluster)
    return SimpleNamespace(cluster=cluster, old=old, login_node=login_node, before=before, after=look(),
                           log=cluster.log()[logged:])


@pytest.fixture
def cluster(site):
    """Cancels the jobs that a test adds."""
    cluster = site.cluster
    known = set(cluster.queue("%F"))
    yield cluster
    if added := set(cluster.queue("%F")) - known:
        cluster.run(["scancel", *added])  # It complains of a heterogeneous job's later components.
        wait_for(lambda: not added & set(cluster.queue("%F")), "the added jobs to end")


def assert_repeat_of(result, job):
    assert (result.returncode, result.stdout) == (1, "")
    assert f"sgate: already submitted as job {job}\n" in result.stderr


def assert_rules_hold(cluster):
    rules = cluster.dir / "rules.conf"
    for user, arguments, words in ((KEYS, "-n 25", ("MaxCores", 24, f"{cluster.plugstack}:1")),
                                   (STUDENT, "-N 2", ("MaxNodes", 1, f"{rules}:2"))):
        result = cluster.sbatch(f"--hold {arguments}", user)
        assert result.returncode == 1
        assert has_figures(sgates_own(result.stderr), *words, "https://example.org/limits"), result.stderr
    assert "--ntasks-per-socket=4" in ask(cluster, "check -n 4 --wrap true", STUDENT)[1]["rewrite"]
    warned = cluster.sbatch("--hold -N 2", WARNED)
    assert warned.returncode == 0 and has_figures(warned.stderr, "MaxNodes", f"{rules}:4")
    assert cluster.sbatch("--hold -n 25", OTHER).returncode == 0


def test_the_queue_is_as_it_was(site):
    assert site.after.jobs == site.before.jobs and sum(" RUNNING " in job for job in site.after.jobs) == 8


def test_the_rules_file_is_read_without_complaint_and_holds(site, cluster):
    assert "sgate: policy in force" in site.log
    assert not re.search(r"error: sgate|sgate: warning|faulty|internal fault", site.log)
    assert_rules_hold(cluster)


@pytest.mark.parametrize("fault", ["plugstack.conf", "rules file"])
def test_the_saved_policy_stands_in_for_a_faulty_one(start, fault):
    cluster = start(Site(LIVE), stage=install_released())
    cluster.set_policy(ARGUMENTS, RULES)
    assert (cluster.dir / "state" / "sgate_policy.json").exists()
    if fault == "plugstack.conf":
        cluster.write_policy("MaxCroes=99", "")
    else:
        cluster.write_policy("", "MaxCroes=99\n")
    upgrade(cluster)
    assert "unknown key 'MaxCroes'" in cluster.log()
    assert_rules_hold(cluster)
    cluster.restart()  # The new gate must not have spoilt the saved policy.
    assert_rules_hold(cluster)


@pytest.mark.parametrize("name", KEYED)
def test_a_key_still_names_its_job(site, cluster, name):
    for env in (None, site.login_node):
        assert_repeat_of(cluster.run(f"sbatch {KEYED[name]}", KEYS, env=env), site.old.keyed[name])


@pytest.mark.parametrize("name", KEYED)
def test_a_key_keeps_its_mark_in_the_admin_comment(site, cluster, name):
    assert site.before.marks[name] and site.after.marks[name] == site.before.marks[name]
    assert marks(cluster, submit(cluster, f"--hold {KEYED[name]}", OTHER)) == site.before.marks[name]


def test_an_attempt_of_sgate_submit_still_names_its_job(site, cluster):
    assert_repeat_of(cluster.run("sbatch --hold --wrap true", KEYS, env=ATTEMPT), site.old.attempt)


@pytest.mark.parametrize("user, key, cap, used, fits, too_large", SUMS, ids=[row[1] for row in SUMS])
def test_a_sum_has_the_same_usage_and_room(site, cluster, user, key, cap, used, fits, too_large):
    assert site.before.usage[key] == site.after.usage[key] == (used, cap - used)
    result = cluster.sbatch(f"--hold {too_large}", user)
    assert result.returncode == 1 and "no room now" in result.stderr
    assert has_figures(sgates_own(result.stderr), key, cap, used)
    cluster.submit(f"--hold {fits}", user)
    assert usage(cluster, user, key, cap) == usage(cluster, user, key, cap, site.login_node) == (cap, 0)

    cluster.admin(f"scancel --user={user}")
    wait_for(lambda: not cluster.queue(options=f"-u {user}"), "the old jobs to end")
    assert usage(cluster, user, key, cap) == (0, cap)


@pytest.mark.parametrize("state", ["running", "pending"])
def test_the_rules_in_an_old_jobs_environment_bind_its_steps(site, cluster, state):
    job = site.old.steps[state]
    (cluster.work / "upgraded").touch()
    if state == "pending":
        cluster.admin(f"scontrol release {job}")
    wait_for(lambda: cluster.job(job)["JobState"] == "COMPLETED", "the job")
    lines = (cluster.work / f"{state}.out").read_text().splitlines()
    assert (lines[0], lines[-1]) == ("socket", "rc=1") and "ran" not in lines
    assert sum("5 tasks on 2 CPUs" in line for line in lines) == 1


def test_the_released_limits_reads_the_new_gate(site):
    assert site.after.released_limits == site.before.released_limits
    code, answer = site.after.released_limits[CORES]
    assert code == 0 and ("MaxSubmitCores", 19) in [(row["key"], row["used"]) for row in answer["places"][0]["rules"]]


def test_the_released_why_reads_the_new_gate(site):
    assert site.after.released_why == site.before.released_why
    [group] = site.after.released_why[WARNED][1]["groups"]
    assert (group["reason"], group["jobs"]) == ("PartitionTimeLimit", [str(site.old.stuck)])


@pytest.mark.parametrize("user, arguments, code, verdict, words", [
    (OTHER, "-n 2", 0, "ok", "cpu=2"),
    (STUDENT, "-n 4", 0, "ok", "--ntasks-per-socket=4"),
    (STUDENT, "-N 2", 1, "never", "try: --nodes=1"),
    (OTHER, "-t 8-0", 1, "never", "MaxTime"),
    (OTHER, "-N 1 -n 17", 1, "never", "17"),
    (ONE_JOB, "", 75, "retry", "MaxSubmitJobs"),
    (ONE_NODE, "", 75, "retry", "MaxSubmitNodes")])
def test_the_released_check_reads_the_new_gate(site, cluster, user, arguments, code, verdict, words):
    queue = cluster.queue("%F", f"-u {user}")
    command = f"check {arguments} --wrap true"
    exit_code, answer = ask(cluster, command, user, site.login_node)
    assert (exit_code, answer["verdict"]) == (code, verdict)
    result = cluster.run(f"sgate {command}", user, env=site.login_node)
    assert result.returncode == code and result.stdout.startswith(verdict) and words in result.stdout
    assert cluster.queue("%F", f"-u {user}") == queue


def test_the_released_command_adopts_the_job_of_a_key(site, cluster):
    arguments, job = KEYED["named, plain"], site.old.keyed["named, plain"]
    _, answer = ask(cluster, f"check {arguments}", KEYS, site.login_node)
    assert (answer["verdict"], answer["job_id"]) == ("duplicate", job)
    result = cluster.run(f"sgate submit --parsable {arguments}", KEYS, env=site.login_node)
    assert (result.returncode, result.stdout) == (0, f"{job}\n")


@pytest.mark.parametrize("user", [ONE_JOB, ONE_NODE, HASTY], ids=["MaxSubmitJobs", "MaxSubmitNodes", "SubmitRate"])
def test_the_released_submit_gives_up_on_a_full_cap_with_75(site, cluster, user):
    if user == HASTY:
        cluster.submit("--hold", user)
    result = cluster.run("sgate submit --max-wait=1 --hold --wrap true", user, env=site.login_node)
    assert (result.returncode, result.stdout) == (75, "") and "gave up waiting for room" in result.stderr
    assert len(cluster.queue(options=f"-u {user}")) == 1


@pytest.mark.parametrize("user, arguments", [(STUDENT, "-N 2"), (OTHER, "-t 8-0"), (OTHER, "-N 1 -n 17")])
def test_the_released_submit_does_not_wait_for_a_job_that_can_never_start(site, cluster, user, arguments):
    result = cluster.run(f"sgate submit --max-wait=5 {arguments} --wrap true", user, env=site.login_node)
    assert (result.returncode, result.stdout) == (1, "") and result.stderr.count("can never start") == 1


@pytest.mark.parametrize("user", [ONE_JOB, ONE_NODE], ids=["MaxSubmitJobs", "MaxSubmitNodes"])
def test_the_released_submit_waits_for_room(site, user):
    """The job that it submits fills the cap again."""
    cluster = site.cluster
    refusals = cluster.log().count("verdict=retry")
    client = cluster.spawn("sgate submit --max-wait=120 --parsable --hold --wrap true", user, site.login_node)
    try:
        wait_for(lambda: cluster.log().count("verdict=retry") >= refusals + 2, "two refusals")
    finally:
        cluster.admin(f"scancel {site.old.blockers[user]}")
        out, err = client.communicate()
    assert (client.returncode, err) == (0, "") and out.split() == cluster.queue(options=f"-u {user}")


def test_an_older_default_key_does_not_stop_a_job_with_other_options(site):
    assert site.cluster.run(f"sbatch -t 7 {KEYED['default, plain']}", KEYS).returncode == 0
