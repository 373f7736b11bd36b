"""sgate submit when the controller's answer is lost."""
import pytest

from harness.faults import losing_one_reply, submit_under_faults
from harness.restore import controller_paused
from harness.site import Site


@pytest.fixture(scope="module")
def live(start):
    return start(Site.live(extra="MessageTimeout=2\n"))


@pytest.fixture
def cluster(live):
    live.cancel_all()
    return live


@pytest.mark.parametrize("options, line, expected", [
    ("", "", "Submitted batch job {}\n"), ("--pars", "", "{}\n"), ("", "--parsable", "{}\n"),
    ("-Q", "", ""), ("-a 1-2 --export=NONE", "", "Submitted batch job {}\n")])
def test_a_lost_reply_is_announced_as_sbatch_would(cluster, options, line, expected):
    result = cluster.run(f"sgate submit -H {options}", "lab1", f"#!/bin/sh\n#SBATCH {line}\ntrue\n",
                         losing_one_reply(cluster))
    [job] = cluster.queue("%F")
    assert (result.returncode, result.stdout, result.stderr) == (0, expected.format(job), "")


def test_wait_still_gives_the_exit_code(cluster):
    result = cluster.run("sgate submit -W --wrap 'exit 7'", "lab1", env=losing_one_reply(cluster))
    assert result.returncode == 7 and result.stdout.startswith("Submitted")


def test_identical_calls_make_separate_jobs(cluster):
    assert len({cluster.run("sgate submit -H --wrap true", "lab1").stdout for _ in range(3)}) == 3


def test_past_its_bound_it_says_that_the_job_may_exist(cluster):
    with controller_paused(cluster):
        result = cluster.run("sgate submit --max-wait=3 -H --wrap true", "lab1")
    assert (result.returncode, result.stdout) == (69, "") and "the job may exist" in result.stderr
    how = next(line for line in result.stderr.splitlines() if "squeue" in line)
    assert result.stderr.split()[-1] in cluster.run(how.removeprefix("sgate:"), "lab1").stdout


def test_without_the_plugin_it_never_sends_twice(start):
    cluster = start(Site(Site.live().conf), job_submit="")
    result = cluster.run("sgate submit -H --wrap true", "lab1", env=losing_one_reply(cluster))
    assert result.returncode == 69 and "may exist" in result.stderr and len(cluster.queue()) == 1


def test_each_job_runs_once_under_stalls_restarts_and_lost_replies(cluster):
    told, runs, faults = submit_under_faults(cluster, "sgate submit", clients=10, each=8, seed=1)
    assert faults["stalls"] and faults["dropped replies"] and not faults["failed commands"], faults
    assert len(told) == 80 and sorted(runs) == sorted(map(list, told.items()))
