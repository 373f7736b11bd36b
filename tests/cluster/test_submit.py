"""sgate submit as a drop-in for sbatch, under a submit cap."""
import json
import os
import pty
import re
import signal
import time

import pytest

from harness.daemon import wait_for
from harness.restore import controller_paused, policy_restored
from harness.site import Site

ACCOUNTS = ["add account lab", "add user lab1 Account=lab MaxSubmitJobs=20",
            "add user lab2 Account=lab MaxSubmitJobs=1"]


@pytest.fixture(scope="module")
def live(start):
    return start(Site.live(ACCOUNTS))


@pytest.fixture
def cluster(live):
    live.cancel_all()
    return live


def test_output_and_exit_codes_are_sbatchs(cluster):
    result = cluster.run("sgate submit --wrap true", "lab1")
    assert re.fullmatch(r"Submitted batch job \d+\n", result.stdout) and result.stderr == ""
    result = cluster.run("sgate submit --parsable --wait --wrap 'exit 3'", "lab1")
    assert re.fullmatch(r"\d+\n", result.stdout) and result.returncode == 3
    result = cluster.run("sgate submit --quiet --wait --wrap 'exit 4'", "lab1")
    assert (result.returncode, result.stdout, result.stderr) == (4, "", "")
    answer = json.loads(cluster.run("sgate --json submit --wrap true", "lab1").stdout)
    assert answer["verdict"] == "ok" and cluster.job(answer["job_id"])


def test_arguments_reach_the_job_untouched_and_stdin_is_left_alone(cluster):
    (cluster.work / "args.sh").write_text('#!/bin/sh\nprintf "[%s]" "$@"; env | grep SGATE_ATTEMPT\n')
    cluster.run(["sgate", "submit", "-W", "-o", "args.out", "args.sh", "a b", "$(id)", "", "--json"], "lab1")
    assert (cluster.work / "args.out").read_text() == "[a b][$(id)][][--json]"
    loop = "while read n; do sgate submit --parsable -H args.sh $n; done"
    assert len(cluster.run(["sh", "-c", loop], "lab1", stdin="1\n2\n3\n").stdout.split()) == 3


@pytest.mark.parametrize("command", ["printf '#!/bin/sh\\necho piped' | sbatch -W -o late.out",
                                     "sbatch -W -o late.out <(printf '#!/bin/sh\\necho piped')"])
def test_the_link_waits_for_room_with_a_piped_script(cluster, command):
    link = cluster.work / "bin" / "sbatch"
    link.parent.mkdir(exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(cluster.stage / "bin" / "sgate")
    blocker = cluster.submit("--hold", "lab2")
    refusals = cluster.log().count("verdict=retry")
    client = cluster.spawn(["bash", "-c", command], "lab2", env={"PATH": f"{link.parent}:/usr/bin"})
    wait_for(lambda: cluster.log().count("verdict=retry") >= refusals + 2, "two refusals")
    cluster.admin(f"scancel {blocker}")
    out, err = client.communicate()
    assert (client.returncode, err) == (0, "") and out.startswith("Submitted batch job")
    assert (cluster.work / "late.out").read_text() == "piped\n"


def test_never_stops_at_once_and_the_wait_has_a_bound(cluster):
    result = cluster.run("sgate submit -a 1-2 --wrap true", "lab2")
    assert result.returncode == 1 and result.stderr.count("can never start") == 1
    cluster.submit("--hold", "lab2")
    for command, env in (("--max-wait 1s", {}), ("", {"SGATE_MAX_WAIT": "0"})):
        result = cluster.run(f"sgate submit {command} --wrap true", "lab2", env=env)
        assert (result.returncode, result.stdout) == (75, "") and result.stderr.count("no room") == 1


def test_ctrl_c_while_waiting_leaves_no_job(cluster):
    blocker = cluster.submit("--hold", "lab2")
    screen, terminal = pty.openpty()
    client = cluster.spawn("sgate submit --wrap true", "lab2", stderr=terminal)
    assert "waiting for room (AssocMaxSubmitJobLimit)" in os.read(screen, 999).decode()
    client.send_signal(signal.SIGINT)
    assert client.wait() == -signal.SIGINT and cluster.queue() == [str(blocker)]


def test_ctrl_c_with_the_request_in_flight_leaves_no_job(cluster):
    with controller_paused(cluster):
        client = cluster.spawn("sgate submit -J flight --hold --wrap true")
        time.sleep(1.5)
        client.send_signal(signal.SIGINT)
    assert client.communicate()[0] == "" and client.returncode == -signal.SIGINT
    assert not cluster.queue()


def test_a_loop_of_300_against_a_cap_of_20(cluster):
    loop = "for n in $(seq 300); do sgate submit --parsable -o /dev/null --wrap \"echo $n >> ran\" || exit; done"
    refusals = cluster.log().count("verdict=retry")
    cluster.admin("scontrol update PartitionName=main State=DOWN")
    try:
        client = cluster.spawn(["sh", "-c", loop])
        wait_for(lambda: cluster.log().count("verdict=retry") > refusals, "a full queue")
    finally:
        cluster.admin("scontrol update PartitionName=main State=UP")
    ids, errors = client.communicate(timeout=600)
    assert (client.returncode, errors, len(set(ids.split()))) == (0, "", 300)
    wait_for(lambda: not cluster.queue(), "the last jobs")
    assert sorted(map(int, (cluster.work / "ran").read_text().split())) == list(range(1, 301))


def test_an_array_that_can_never_fit_is_not_waited_for_in_a_trial(cluster):
    with policy_restored(cluster):
        cluster.set_policy("mode=log")
        result = cluster.run("sgate submit --max-wait=20 -a 1-21 --wrap true", "lab1")
    assert result.returncode == 1 and "can never start" in result.stderr
