"""sbatch --once, and SubmitRate."""
import json
import re
import time

import pytest

from harness.cluster import slurm_version
from harness.daemon import wait_for
from harness.restore import controller_paused, policy_restored
from harness.site import Site


@pytest.fixture(scope="module")
def live(start):
    return start(Site.live())


@pytest.fixture
def cluster(live):
    live.cancel_all()
    with policy_restored(live):
        yield live


def assert_repeat_of(result, job):
    assert (result.returncode, result.stdout) == (1, "")
    assert f"sgate: already submitted as job {job}\n" in result.stderr


@pytest.mark.parametrize("shape", ["", "-a 1-3", "-n 1 : -n 1"])
def test_a_repeat_names_the_first_job_even_after_a_restart(cluster, shape):
    arguments = f"--once='key {shape}' --hold {shape}"
    job = cluster.submit(arguments)
    assert_repeat_of(cluster.sbatch(arguments, script="another script"), job)
    assert cluster.sbatch(arguments, "lab2").returncode == 0
    cluster.restart()
    assert_repeat_of(cluster.sbatch(arguments), job)
    answer = json.loads(cluster.run(f"sgate --json check {arguments} --wrap true", "lab1").stdout)
    assert (answer["verdict"], answer["job_id"]) == ("duplicate", job)
    result = cluster.run(f"sgate submit --parsable {arguments} --wrap true", "lab1")
    assert (result.returncode, result.stdout) == (0, f"{job}\n")


def test_the_default_key_is_script_arguments_options_and_directory(cluster):
    (cluster.work / "once.sh").write_text("#!/bin/sh\n#SBATCH --once\ntrue\n")
    first = cluster.run("sbatch --parsable once.sh a b", "lab1").stdout.strip()
    wait_for(lambda: cluster.job(first)["JobState"] == "COMPLETED", "the job")
    assert_repeat_of(cluster.run("sbatch -Q once.sh a b", "lab1", env={"TERM": "vt100"}), first)
    assert json.loads(cluster.run("sgate --json check once.sh a b", "lab1").stdout)["job_id"] == int(first)
    (cluster.work / "vars").touch()
    (cluster.work / "vars").chmod(0o666)
    others = [f"sbatch {options} once.sh a b" for options in (
        "-D /run/sgate", "-t 5", "-a 0-2", "-a 3-5", "-b now+60", "-b now+90", "--export=ALL,LR=1",
        "--export=ALL,LR=2")]
    others += ["sbatch once.sh 'a b'", "sbatch once.sh a"]
    for value in (1, 2):
        others += [f"LR={value} sbatch --export=LR once.sh", f"SBATCH_OUTPUT={value} sbatch once.sh",
                   f"SBATCH_ARRAY_INX={value} sbatch --export=NONE once.sh"]
        if slurm_version()[:2] != (23, 11):  # which lacks the option
            export = "--export=ALL " * (slurm_version() >= (26, 5))  # without which 26.05 ignores the file
            others.append(f"printf 'LR={value}\\0' > vars; sbatch {export}--export-file=vars once.sh")
    for other in others:
        assert [cluster.run(["sh", "-c", other], "lab1").returncode for _ in range(2)] == [0, 1], other


@pytest.mark.parametrize("first", ["--test-only", "-t 5 --test", "-d afterok:none", "-n 999",
                                   "--contiguous -N 2 -n 40 -O -c 17", "-n 1 : -d afterok:none"])
def test_an_attempt_that_made_no_job_blocks_nothing(cluster, first):
    assert "Submitted" not in cluster.sbatch(f"--once='{first}' {first}").stdout
    assert cluster.sbatch(f"--once='{first}' --hold").returncode == 0


def test_a_job_that_slurm_refused_late_blocks_nothing(cluster):
    cluster.set_policy("mode=log")
    assert cluster.sbatch("--once=late -N 1 -n 17").returncode == 1
    job = cluster.submit("--once=late --hold")
    assert_repeat_of(cluster.sbatch("--once=late"), job)


def test_a_job_does_not_pass_its_key_on(cluster):
    script = "sbatch -H --wrap true; sbatch -H --wrap true; env | grep -ci sgate_once"
    cluster.run(["sbatch", "--once=parent", "-W", "-o", "parent.out", "--wrap", script], "lab1")
    assert re.fullmatch(r"(Submitted batch job \d+\n){2}0\n", (cluster.work / "parent.out").read_text())


def test_twenty_at_once_make_one_job(cluster):
    with controller_paused(cluster):
        clients = [cluster.spawn("sbatch --once=race --hold --wrap true") for _ in range(20)]
        time.sleep(2)
    errors = [client.communicate()[1] for client in clients]
    [job] = cluster.queue()
    assert sum(f"already submitted as job {job}\n" in error for error in errors) == 19


def test_a_key_lasts_as_long_as_slurm_remembers_the_job(start):
    cluster = start(Site(Site.live().conf + "MinJobAge=2\n"))
    job = cluster.submit("--once=brief --hold")
    cluster.admin(f"scancel {job}")
    wait_for(lambda: cluster.sbatch("--once=brief --hold").returncode == 0, "the purge", 120)
    assert cluster.run(f"scontrol show job {job}").returncode == 1


def test_submit_rate(cluster):
    cluster.set_policy("", "SubmitRate=3/3600\nUser=lab3 SubmitRate=1/2\n")
    for _ in range(3):
        assert cluster.run("sgate check --wrap true", "lab1").returncode == 0
        assert cluster.sbatch("-n 999").returncode == 1
    for shape in ("", "-a 1-9", "-n 1 : -n 1"):
        cluster.submit(f"--hold {shape}")
    lines = len(cluster.log().splitlines())
    for _ in range(30):
        result = cluster.sbatch()
        assert "no room now" in result.stderr and 1000 < int(re.search(r"again in (\d+) s", result.stderr)[1]) <= 1200
    assert cluster.run("sgate check --wrap true", "lab1").returncode == 75
    assert cluster.sbatch("--hold", "lab2").returncode == 0
    wait_for(lambda: sum(map(int, re.findall(r"over SubmitRate: uid=60001 count=(\d+)", cluster.log()))) == 30,
             "the summary")
    assert sum("sgate" in line for line in cluster.log().splitlines()[lines:]) <= 4
    for _ in range(3):
        assert cluster.run("sgate submit --hold --wrap true", "lab3").returncode == 0
