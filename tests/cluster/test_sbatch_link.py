"""A link to sgate named sbatch makes the jobs and prints the lines that sbatch does, even if a reply is lost."""
import re
import signal

import pytest

from harness.cluster import Cluster
from harness.daemon import wait_for
from harness.faults import losing_one_reply
from harness.site import Site

FILES = {
    "job.sh": "#!/bin/sh\ntrue\n", "fail.sh": "#!/bin/sh\nexit 3\n", "vars": "A=1\0B=2\0",
    "options.sh": "#!/bin/sh\n#SBATCH -J inner -n 2 -t 5\ntrue\n",
    "parsable.sh": "#!/bin/sh\n#SBATCH --parsable\ntrue\n",
    "wait.sh": "#!/bin/sh\n#SBATCH --wait\nexit 4\n",
    "parts.sh": "#!/bin/sh\n#SBATCH -n 1\n#SBATCH hetjob\n#SBATCH -n 2\ntrue\n",
    "pbs.sh": "#!/bin/sh\n#PBS -N pbs\ntrue\n", "bad.sh": "true\n",
    "banner/sbatch": '#!/bin/sh\necho "Welcome to lab 2"\nexec /usr/bin/sbatch "$@"\n',
    "adds/sbatch": '#!/bin/sh\nexec /usr/bin/sbatch --comment=site "$@"\n',
    "clean/sbatch": '#!/bin/sh\nexec env -i SLURM_CONF="$SLURM_CONF" /usr/bin/sbatch "$@"\n'}
HELD = ["job.sh", "job.sh a 'b c' -Q", "--parsable job.sh", "--pars job.sh", "-Q job.sh", "--qui job.sh",
        "-Q --parsable job.sh", "-v job.sh", "options.sh", "-J outer options.sh", "parsable.sh", "-Q parsable.sh",
        "pbs.sh", "--ignore-pbs pbs.sh", "--wrap 'echo -Q'", "--wrap=true -J -Q", "< job.sh", "<(cat options.sh)",
        "-- job.sh", "-a 1-3 job.sh", "-a 1-9:4%2 --parsable job.sh", "parts.sh", "-n 1 : -H -n 2 job.sh",
        "--export=NONE job.sh", "--export=A=1 job.sh", "--export=ALL,A=1 -Q job.sh", "--export-file=vars job.sh",
        "-Q --export-file=vars job.sh", "-D /run/sgate job.sh", "-b 2099-01-01 job.sh", "-d singleton job.sh",
        "-N 2 --exclusive --mem=1G job.sh", "-M lab job.sh", "-M lab --parsable job.sh"]
# The wrapper that the link finds on PATH, and the command.
WAYS = [("", f"sbatch -H {way}") for way in HELD] + [("", way) for way in (
    "cat job.sh | sbatch -H", "SBATCH_JOB_NAME=env sbatch -H job.sh", "sbatch -W fail.sh", "sbatch -QW fail.sh",
    "sbatch -Q wait.sh", "sbatch --parsable wait.sh", "SBATCH_WAIT=1 sbatch -Q fail.sh", "sbatch -M lab -W fail.sh",
    "sbatch -n 99 job.sh", "sbatch -p nope job.sh", "sbatch bad.sh", "sbatch missing.sh", "sbatch --nope", "sbatch -V",
    "sbatch --test-only job.sh")] + [
    ("banner", "sbatch -H job.sh"), ("banner", "sbatch -H --parsable job.sh"), ("banner", "sbatch -W fail.sh"),
    ("adds", "sbatch -H job.sh"), ("clean", "sbatch -H job.sh"), ("clean", "sbatch -H -Q job.sh")]


@pytest.fixture(scope="module")
def live(start):
    cluster = start(Site.live(["add account lab", "add user lab1 Account=lab",
                               "add user lab2 Account=lab MaxSubmitJobs=1"], "MessageTimeout=2\n"))
    for name, text in FILES.items():
        (cluster.work / name).parent.mkdir(exist_ok=True)
        (cluster.work / name).write_text(text)
        (cluster.work / name).chmod(0o755)
    (cluster.work / "link").mkdir()
    (cluster.work / "link/sbatch").symlink_to(cluster.stage / "bin/sgate")
    return cluster


@pytest.fixture
def cluster(live):
    live.cancel_all()
    return live


def path(cluster, *folders):
    return {"PATH": ":".join([*(str(cluster.work / folder) for folder in folders if folder), "/usr/bin"])}


def outcome(cluster, command, env):
    """The exit code, stdout and the new jobs, without their ids."""
    fields = "%A|%j|%K|%C|%D|%l|%m|%k|%E|%Z|%o"
    before = set(cluster.queue("%A", "-t all"))
    result = cluster.run(["bash", "-c", command], "lab1", env=env)
    jobs = [row.split("|", 1) for row in cluster.queue(fields, "-t all") if row.split("|")[0] not in before]
    cluster.cancel_all()
    first = min((job for job, _ in jobs), key=int, default="none")
    return result.returncode, re.sub(rf"\b{first}(?=[;\n]| on)", "ID", result.stdout), sorted(job for _, job in jobs)


@pytest.mark.parametrize("wrapper, command", WAYS)
def test_the_link_and_sbatch_agree(cluster, wrapper, command):
    code, out, jobs = outcome(cluster, command, path(cluster, wrapper))
    linked = path(cluster, "link", wrapper)
    for lossy in (False, True):
        own_code, own_out, own_jobs = outcome(cluster, command, linked | (losing_one_reply(cluster) if lossy else {}))
        assert own_jobs == jobs
        if lossy and wrapper == "clean":  # the attempt's key does not reach the gate
            assert (own_code, own_out) == (69, "")
        else:
            assert own_out == out and (own_code == code or (own_code == 64 and code and not jobs))


def test_json_names_the_job_behind_a_banner_and_under_quiet(cluster):
    for wrapper, option in (("banner", ""), ("", "-Q")):
        result = cluster.run(f"{cluster.stage}/bin/sgate --json submit {option} -H job.sh", "lab1",
                             env=path(cluster, wrapper))
        assert f'"job_id":{max(map(int, cluster.queue()))},' in result.stdout


def test_a_banner_does_not_end_the_wait_for_room(cluster):
    cluster.submit("--hold", "lab2")
    result = cluster.run(f"{cluster.stage}/bin/sgate submit --max-wait=1 job.sh", "lab2", env=path(cluster, "banner"))
    assert (result.returncode, result.stdout) == (75, "Welcome to lab 2\n") and "gave up waiting" in result.stderr


def test_a_hang_up_leaves_a_quiet_job_running(cluster):
    client = cluster.spawn("sgate submit -Q -W --wrap 'sleep 600'")
    [job] = wait_for(lambda: cluster.queue(options="-t R"), "the job")
    client.send_signal(signal.SIGHUP)
    assert client.wait() == -signal.SIGHUP and cluster.job(job)["JobState"] == "RUNNING"


def test_a_test_under_a_full_cap_is_not_repeated(cluster):
    cluster.submit("--hold", "lab2")
    before = cluster.log().count("verdict=retry")
    assert cluster.run("sgate submit --test-only job.sh", "lab2").returncode == 75
    assert cluster.log().count("verdict=retry") == before + 1


def test_an_explicit_wait_covers_a_closed_partition(cluster):
    cluster.admin("scontrol update PartitionName=main State=DRAIN")
    try:
        codes = [cluster.run(f"sgate submit {wait} job.sh", "lab1").returncode for wait in ("", "--max-wait=1")]
        assert codes == [1, 75]
        client = cluster.spawn("sgate submit --max-wait=1h job.sh")
    finally:
        cluster.admin("scontrol update PartitionName=main State=UP")
    assert client.communicate()[0].startswith("Submitted batch job")


def test_max_wait_ends_sbatchs_own_retries_at_max_job_count():
    with Cluster(Site(Site.live().conf + "MaxJobCount=3\n")) as cluster:
        results = [cluster.run("sgate submit --max-wait=1 -H --wrap true", "lab1") for _ in range(4)]
        assert results[-1].returncode == 75 and "Batch job submission failed" not in results[-1].stderr
        assert len(cluster.queue()) == sum(result.returncode == 0 for result in results)
