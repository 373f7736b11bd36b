"""sgate submit --split: every index of an array that is larger than a cap runs once."""
import json
import os
import pty
import re
import signal

import pytest

from harness.cluster import Cluster
from harness.daemon import wait_for
from harness.restore import policy_restored
from harness.site import Site
from harness.split import most_at_once, runs_of, split_under_faults, write_script

ACCOUNTS = ["add account lab", "add user lab1 Account=lab MaxSubmitJobs=10", "add user lab2 Account=lab"]
SPLIT = "sgate submit --split"


@pytest.fixture(scope="module")
def live(start):
    return start(Site.live(ACCOUNTS, "MessageTimeout=2\n"))


@pytest.fixture
def cluster(live):
    live.cancel_all()
    yield live
    live.admin("scontrol update PartitionName=main State=UP")


def tasks(runs):
    return [run.task for run in runs]


def stalled(cluster, command, **how):
    """The command, once it has filled the cap of a partition that starts nothing."""
    cluster.admin("scontrol update PartitionName=main State=DOWN")
    client = cluster.spawn(command, **how)
    wait_for(lambda: len(cluster.queue(options="-r")) == 10, "a full cap")
    return client


def test_the_refusal_of_a_large_array_names_the_command(cluster):
    for command in ("sbatch", "sgate submit"):
        result = cluster.run(f"{command} -a 1-11 --wrap true", "lab1")
        assert result.returncode == 1 and "sgate submit --split" in result.stderr and not cluster.queue()
    assert "--split" not in cluster.sbatch("-a 1-11 -n 99").stderr


def test_lists_steps_and_the_throttle_hold_over_the_whole_array(cluster):
    write_script(cluster, "list.sh", "sleep 0.5", "--array=3,10-70:4,100-105,14%4")
    result = cluster.run(f"{SPLIT} list.sh", "lab1")
    *slices, last = result.stdout.splitlines()
    jobs = [re.fullmatch(r"Submitted batch job (\d+)", line)[1] for line in slices]
    assert (result.returncode, result.stderr) == (0, "") and last.endswith("--dependency=afterok:" + ":".join(jobs))
    runs = runs_of(cluster, "list.sh")
    assert tasks(runs) == [3, *range(10, 71, 4), *range(100, 106)]
    assert {run.whole for run in runs} == {"23,3,105"} and 1 < most_at_once(runs) <= 4
    assert cluster.job(jobs[-1])["JobName"] == "list.sh"


def test_an_array_that_fits_is_submitted_whole_and_a_plain_job_as_it_is(cluster):
    job = cluster.run(f"{SPLIT} --parsable -H -a 1-10%3 --wrap true", "lab1").stdout.strip()
    assert cluster.queue("%F %K %r %j") == [f"{job} 1-10%3 JobHeldUser wrap"]
    result = cluster.run(f"{SPLIT} -W -o plain.out", "lab2", "#!/bin/sh\necho piped\n")
    assert result.returncode == 0 and (cluster.work / "plain.out").read_text() == "piped\n"


@pytest.mark.parametrize("command", ["-J named -a 1-12 -QW each.sh -a 'b c'", "--wait --array 1-12 -- each.sh -a 'b c'",
                                     "-Wa1-12 --wrap './each.sh -a \"b c\"'",
                                     "-a 1-12 --once=key --wait each.sh -a 'b c'"])
def test_wait_gives_the_highest_exit_code_of_all_slices(cluster, command):
    (cluster.work / "each.sh.ran").unlink(missing_ok=True)
    write_script(cluster, "each.sh", '[ "$1$2" = "-ab c" ] && (exit $((SLURM_ARRAY_TASK_ID == 2 ? 5 : 0)))')
    (cluster.work / "each.sh").chmod(0o755)
    result = cluster.run(f"sgate --json submit --split -o /dev/null {command}", "lab1")
    assert result.returncode == 5 and len((cluster.work / "each.sh.ran").read_text().splitlines()) == 12, result.stderr
    answer = json.loads(result.stdout)
    assert answer["verdict"] == "ok"
    assert answer["slices"][0] == {"job_id": answer["job_id"], "array": "1-10", "tasks": 10}
    assert answer["dependency"].count(":") == len(answer["slices"]) and answer["unsubmitted"] == ""


def test_after_a_kill_it_carries_on_with_the_script_as_it_was_and_then_begins_anew(cluster):
    write_script(cluster, "edit.sh")
    client = stalled(cluster, f"{SPLIT} -a 1-15 edit.sh")
    client.kill()
    client.wait()
    write_script(cluster, "edit.sh", "SLURM_ARRAY_TASK_ID=0")
    cluster.admin("scontrol update PartitionName=main State=UP")
    result = cluster.run(f"{SPLIT} -a 1-15 edit.sh", "lab1", env={"SSH_TTY": "/dev/pts/9", "LOADEDMODULES": "gcc"})
    assert result.returncode == 0 and "the script has changed" in result.stderr and "LOADEDMODULES" in result.stderr
    assert tasks(runs_of(cluster, "edit.sh")) == list(range(1, 16))
    assert cluster.run(f"{SPLIT} -a 1-15 edit.sh", "lab1").stderr == ""
    assert tasks(runs_of(cluster, "edit.sh")).count(0) == 15


def test_a_second_copy_doubles_nothing_and_a_sweep_loses_nothing(cluster):
    write_script(cluster, "twice.sh", "SLURM_ARRAY_TASK_ID=$((SLURM_ARRAY_TASK_ID + SHIFT))")
    command = f"{SPLIT} --parsable -a 1-12 twice.sh"
    clients = [stalled(cluster, command, env={"SHIFT": "0"}), cluster.spawn(command, env={"SHIFT": "0"})]
    assert "another copy" in clients[1].stderr.readline()
    hasty = command.replace("--split", "--split --max-wait=1")
    assert cluster.run(hasty, "lab1", env={"SHIFT": "100"}).returncode == 75
    cluster.admin("scontrol update PartitionName=main State=UP")
    assert clients[0].communicate()[0] == clients[1].communicate()[0]
    assert cluster.run(command, "lab1", env={"SHIFT": "100"}).returncode == 0
    assert tasks(runs_of(cluster, "twice.sh")) == [*range(1, 13), *range(101, 113)]


def test_a_terminal_shows_progress_and_ctrl_c_leaves_the_slices(cluster):
    screen, terminal = pty.openpty()
    client = stalled(cluster, f"{SPLIT} -a 1-40 -J progress --wrap true", stderr=terminal)
    wait_for(lambda: "10 of 40 tasks submitted" in os.read(screen, 9999).decode(), "the progress")
    client.send_signal(signal.SIGINT)
    assert client.wait() == -signal.SIGINT and "the same command carries on" in os.read(screen, 9999).decode()
    assert len(cluster.queue(options="-r")) == 10


@pytest.mark.parametrize("arguments, code, words", [
    ("-a 1-20 -n 99", 1, "can never start"), ("-a 1-2000", 1, "MaxArraySize"), ("-a 1-20 -p nope", 1, "no partition"),
    ("-a 1-20 --test-only", 1, "allocation failure"), ("-a 1-20 --nope", 64, "unrecognized option")])
def test_what_no_slice_mends_ends_at_once(cluster, arguments, code, words):
    result = cluster.run(f"{SPLIT} {arguments} --wrap true", "lab1")
    assert (result.returncode, result.stdout) == (code, "") and words in result.stderr and not cluster.queue()


def test_a_summed_cap_is_split_too(cluster):
    write_script(cluster, "sum.sh", options="-n 2 -N 1")
    with policy_restored(cluster):
        cluster.set_policy("MaxSubmitCores=9")
        answer = json.loads(cluster.run("sgate --json submit --split -a 1-10 sum.sh", "lab2").stdout)
    assert answer["slices"][0]["tasks"] == 4 and tasks(runs_of(cluster, "sum.sh")) == list(range(1, 11))


def test_max_job_count_without_the_plugins_and_a_kill_for_longer_than_min_job_age():
    with Cluster(Site.live(extra="MaxJobCount=12\nMinJobAge=2\nMessageTimeout=2\n"), "", None) as cluster:
        write_script(cluster, "count.sh")
        result = cluster.run("sgate submit -a 1-14 count.sh", "lab1")
        assert result.returncode == 1 and "--split" in result.stderr
        client = cluster.spawn(f"{SPLIT} -a 1-14 count.sh")
        assert "describe a slice" in client.stderr.readline()
        wait_for(lambda: (cluster.work / "count.sh.ran").read_text(), "the first task")
        client.kill()
        wait_for(lambda: not cluster.queue(options="-t all"), "the purge", 150)
        assert cluster.run(f"{SPLIT} -a 1-14 count.sh", "lab1").returncode == 0
        assert tasks(runs_of(cluster, "count.sh")) == list(range(1, 15))


def test_each_index_runs_once_under_kills_stalls_restarts_and_lost_replies(cluster):
    runs, faults = split_under_faults(cluster, "0-59%8", seed=1)
    assert faults["kills"] and faults["stalls"] and faults["dropped replies"], faults
    assert tasks(runs) == list(range(60)) and most_at_once(runs) <= 8


def test_a_dependency_that_slurm_has_purged_does_not_stop_later_slices(start):
    cluster = start(Site.live(ACCOUNTS, "MinJobAge=2\n"))
    parent = cluster.submit("--hold", script="true")
    write_script(cluster, "after.sh", "while [ ! -e go ]; do sleep 0.2; done")
    client = cluster.spawn(f"{SPLIT} -d afterok:{parent} -a 1-25 after.sh")
    wait_for(lambda: len(cluster.queue(options="-r")) == 10, "a full cap")
    cluster.admin(f"scontrol release {parent}")
    wait_for(lambda: cluster.run(f"scontrol show job {parent}").returncode, "the parent to be purged", 150)
    (cluster.work / "go").touch()
    errors = client.communicate()[1]
    assert client.returncode == 0, errors
    assert tasks(runs_of(cluster, "after.sh")) == list(range(1, 26))


def test_a_users_format_of_times_does_not_change_the_begin_time(cluster):
    result = cluster.run(f"{SPLIT} -a 1-3 --begin=2099-01-02T03:04 --wrap true", "lab1",
                         env={"SLURM_TIME_FORMAT": "%F %T"})
    assert cluster.job(result.stdout.split()[-1])["EligibleTime"] == "2099-01-02T03:04:00"
