"""sgate submit with -M: a job id of the other cluster is never taken for the local job of that id."""
import signal
import time

import pytest

from harness.daemon import wait_for
from harness.restore import controller_paused
from harness.site import Site
from harness.split import runs_of, write_script


def site(cluster, limit=""):
    return Site.live([f"add account lab Cluster={cluster}", f"add user lab1 Account=lab Cluster={cluster} {limit}"],
                     "MessageTimeout=2\n")


@pytest.fixture(scope="module")
def both(start):
    local = start(site("lab"))
    other = start(site("other", "MaxSubmitJobs=4"), beside=local)
    # These have the ids that the other cluster will give out.
    for _ in range(60):
        local.submit("--hold")
    return local, other


@pytest.fixture
def clusters(both):
    local, other = both
    other.cancel_all()
    yield both
    assert local.queue("%T") == ["PENDING"] * 60


def timed_out(clusters, arguments):
    """The command, after its first sbatch has given up on a request that then becomes a job."""
    local, other = clusters
    with controller_paused(other):
        client = local.spawn(f"sgate submit -M other {arguments}")
        time.sleep(4)
    return client


def test_a_lost_reply_makes_one_job_there(clusters):
    out, errors = timed_out(clusters, "--parsable -H --wrap true").communicate()
    [job] = clusters[1].queue()
    assert (out, errors) == (f"{job};other\n", "")


def test_wait_gives_the_exit_code_of_the_job_there(clusters):
    client = timed_out(clusters, "-W --wrap 'exit 7'")
    assert client.communicate(timeout=120)[0].endswith(" on cluster other\n") and client.returncode == 7


def test_an_interrupt_cancels_the_job_there(clusters):
    local, other = clusters
    before = len(other.queue(options="-t all"))
    with controller_paused(other):
        client = local.spawn("sgate submit -M other -H --wrap true")
        time.sleep(1.5)
        client.send_signal(signal.SIGINT)
    assert client.wait() == -signal.SIGINT
    wait_for(lambda: len(other.queue(options="-t all")) > before and not other.queue(), "the job to be cancelled")


def test_an_array_is_split_under_the_cap_there(clusters):
    local, other = clusters
    write_script(other, "there.sh")
    result = local.run(f"sgate submit --split -M other -a 1-9 -D {other.work} {other.work}/there.sh", "lab1")
    assert result.returncode == 0, result.stderr
    assert [run.task for run in runs_of(other, "there.sh")] == list(range(1, 10))
