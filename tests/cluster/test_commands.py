"""sgate limits, check and why, against what the controller then does."""
import json
import os
import pty
import re
import time

import pytest

from harness.daemon import wait_for
from harness.output import has_figures
from harness.restore import policy_restored
from harness.site import Site

# The sites whose cases.tsv gives the figures that Slurm counts.
MEASURED = [name for name in Site.names() if "counted" in Site.load(name).cases[0]]
FINDING = {"reason", "limit", "owner", "resource", "value", "used", "requested"}


def ask(cluster, arguments, user="lab1", **options):
    result = cluster.run(f"sgate --json {arguments}", user, **options)
    answer = json.loads(result.stdout)
    assert answer["schema"] == 1
    return result.returncode, answer


def limit(answer, name, resource, **place):
    [found] = [row for entry in answer["places"] if place.items() <= entry.items()
               for row in entry["limits"] if (row["limit"], row["resource"]) == (name, resource)]
    return found


def on_terminal(cluster, command, user="lab1", **env):
    screen, terminal = pty.openpty()
    cluster.spawn(command, user, stdout=terminal, env=env).communicate()
    return os.read(screen, 1 << 16).decode()


@pytest.mark.parametrize("name, user", [("rwth", "lab1"), ("merlin7", "lab1"), ("merlin7", "lab3"),
                                        ("gmerlin7", "lab1")])
def test_limits_fit_a_screen(named, name, user):
    lines = on_terminal(named(name), "sgate limits", user, NO_COLOR="1").splitlines()
    assert 3 < len(lines) <= 24 and max(map(len, lines)) <= 80


def test_limits_show_the_room_that_the_controller_grants(rwth):
    rwth.submit("-p c18m --hold -a 1-97")
    _, answer = ask(rwth, "limits")
    assert len(answer["places"]) == 14
    assert limit(answer, "MaxSubmitJobs", "jobs", partition="c18m") == {
        "limit": "MaxSubmitJobs", "resource": "jobs", "value": 100, "used": 97, "room": 3,
        "owner": "the association of lab1 in account default, partition c18m"}
    assert re.search(r"MaxSubmitJobs +97 +100 +3", rwth.run("sgate limits -p c18m", "lab1").stdout)
    assert rwth.sbatch("-p c18m -a 1-4").returncode == 1
    assert rwth.sbatch("-p c18m -a 1-3").returncode == 0


def test_limits_include_parents_and_follow_precedence(rwth, merlin):
    _, answer = ask(rwth, "limits -u lab2 -A thesis -p c18m", "root")
    assert limit(answer, "GrpTRES", "mem")["owner"] == "account institute"
    _, answer = ask(merlin, "limits -q cpu_general")
    assert [place["partition"] for place in answer["places"]] == ["general", "daily", "hourly"]
    assert limit(answer, "MaxTRESPerUser", "cpu", partition="hourly")["value"] == 8192
    assert limit(answer, "MaxTime", "time", partition="hourly")["value"] == 60


def test_colour_and_bars_are_for_terminals(rwth):
    assert "\x1b[" in on_terminal(rwth, "sgate limits")
    plain = on_terminal(rwth, "sgate limits", NO_COLOR="1")
    assert "\x1b" not in plain and "[........]" in plain
    assert not re.search(r"[\x1b\[]", rwth.run("sgate limits", "lab1").stdout)


@pytest.mark.parametrize("name", MEASURED)
def test_check_agrees_with_the_controller(named, name):
    cluster = named(name)
    for case in cluster.site.cases:
        code, answer = ask(cluster, f"check {case['arguments']} --wrap true", case["user"])
        assert not cluster.queue(), "check made a job"
        assert (code, answer["verdict"]) == {"accept": (0, "ok"), "refuse": (1, "never")}[case["expected"]]
        assert answer["findings"] or case["expected"] == "accept", case["arguments"]
        assert all(set(finding) == FINDING for finding in answer["findings"])
        if case["stock"] == "runs":
            job = cluster.submit(case["arguments"], case["user"])
            wait_for(lambda: cluster.queue(options="-t CF"), f"job {job} to start")
            given = cluster.admin("squeue -h -t CF -O tres-alloc:200").split()[0]
            amounts = dict(re.findall(r"(cpu|node|gres/gpu)=(\d+)", given))
            assert {"cpu", "node"} <= set(amounts)
            for resource, amount in amounts.items():
                counted = answer["counted"][resource]
                assert counted["least"] <= int(amount) <= counted["most"], case["arguments"]
            cluster.cancel_all()


def test_check_reads_the_script_the_environment_and_stdin(merlin):
    script = "#!/bin/sh\n#SBATCH -n 600\ntrue\n"
    (merlin.work / "big.sh").write_text(script)
    code, answer = ask(merlin, "check big.sh")
    assert code == 1 and ["--ntasks=512"] in answer["fixes"]
    assert answer["findings"][0] == {
        "reason": "QOSMaxCpuPerJobLimit", "limit": "MaxTRESPerJob", "resource": "cpu", "value": 1024,
        "owner": "QOS cpu_general (partition general)", "used": 0, "requested": 1200}
    assert ask(merlin, "check big.sh", env={"SBATCH_PARTITION": "hourly"})[1]["verdict"] == "ok"
    assert ask(merlin, "check --export=NONE", stdin=script)[1]["verdict"] == "never"
    parts = "#!/bin/sh\n#SBATCH -n 400\n#SBATCH hetjob\n#SBATCH -n 400\ntrue\n"
    code, answer = ask(merlin, "check", stdin=parts)
    assert code == 1 and [part["verdict"] for part in answer["components"]] == ["ok", "never"]
    code, answer = ask(merlin, "check", stdin=script + "# This is no hetjob.\n")
    assert (code, answer["verdict"]) == (1, "never") and "components" not in answer and answer["fixes"]
    text = merlin.run("sgate check big.sh", "lab1").stdout
    assert text.startswith("never: ") and "cpu=1200" in text and "try: --ntasks=512" in text
    assert not merlin.queue()


def test_check_tells_waiting_from_no_room(rwth):
    rwth.wait_started(rwth.submit("-A capped -N 4 -n 380", "lab3"))
    code, answer = ask(rwth, "check -A capped -n 5 --wrap true", "lab3")
    assert (code, answer["verdict"], answer["findings"][0]["reason"]) == (0, "waits", "AssocGrpNodeLimit")
    assert ask(rwth, "check -A capped -n 1 --wrap true", "lab3")[1]["verdict"] == "ok"
    rwth.wait_started(rwth.submit("-A capped -n 1", "lab3"))
    waiting = rwth.submit("-A capped -n 5", "lab3")
    wait_for(lambda: rwth.job(waiting)["Reason"] == "AssocGrpNodeLimit", "the node cap")
    rwth.submit("--hold -a 1-100")
    code, answer = ask(rwth, "check --wrap true")
    assert (code, answer["verdict"]) == (75, "retry")


def test_check_passes_on_what_only_slurm_knows(merlin):
    code, answer = ask(merlin, "check -d before:1 --wrap true")
    assert code == 1 and "Job dependency problem" in answer["message"][0]


@pytest.mark.parametrize("arguments", ["", "nonesuch", "limits --nope", "limits -A nonesuch",
                                       "limits -u nonesuch", "why x", "check --nope",
                                       "check missing.sh", "submit --nope", "submit --max-wait=x"])
def test_wrong_usage_exits_64(rwth, arguments):
    result = rwth.run(f"sgate {arguments}", "lab1")
    assert (result.returncode, result.stdout) == (64, "") and result.stderr


@pytest.mark.parametrize("command", ["", "limits", "check", "why", "submit"])
def test_help(rwth, command):
    result = rwth.run(f"sgate {command} --help", "lab1")
    assert result.returncode == 0 and f"Usage: sgate {command}" in result.stdout


def test_why_groups_jobs_and_names_who_holds_the_limit(merlin):
    running = [merlin.submit(f"-n 256 -t {minutes}") for minutes in (90, 30)]
    elsewhere = merlin.submit("-n 8", "lab2")
    for job in (*running, elsewhere):
        merlin.wait_started(job)
    waiting = [merlin.submit("-n 8") for _ in range(2)]
    later = merlin.submit(f"-d afterok:{running[0]}")
    wait_for(lambda: merlin.job(waiting[1])["Reason"] == "QOSMaxCpuPerUserLimit", "the limit")
    code, answer = ask(merlin, "why")
    full, other = answer["groups"]
    assert code == 0 and full["jobs"] == [str(job) for job in waiting]
    assert full["reason"] == "QOSMaxCpuPerUserLimit" and set(full["finding"]) == FINDING
    assert (full["finding"]["used"], full["finding"]["requested"]) == (1024, 16)
    assert full["holders"] == [str(running[1]), str(running[0])]
    assert time.strftime("%FT%T", time.localtime(full["first_end"])) == merlin.job(running[1])["EndTime"]
    assert (other["reason"], other["jobs"], other["finding"]) == ("Dependency", [str(later)], None)
    assert f"{running[1]} is due to end first" in merlin.run(f"sgate why {waiting[0]}", "lab1").stdout
    assert ask(merlin, "why --never")[1]["groups"] == []


@pytest.mark.parametrize("name", Site.names())
def test_why_finds_the_jobs_that_slurm_let_in_for_ever(named, name):
    cluster = named(name)
    stuck = set()
    with policy_restored(cluster):
        cluster.set_policy("mode=log")
        for case in (case for case in cluster.site.cases if case["stock"] != "rejected"):
            result = cluster.sbatch(case["arguments"], case["user"])
            if result.returncode == 0 and case["expected"] == "refuse":
                stuck.add(result.stdout.split()[-1])
        code, answer = ask(cluster, "why --never --all", "root")
    assert code == bool(stuck)
    assert {job.split("+")[0] for group in answer["groups"] for job in group["jobs"]} == stuck


def test_without_the_plugin_and_with_private_data(start):
    site = Site.load("rwth")
    site.conf = site.conf.replace("PrivateData=cloud", "PrivateData=cloud,usage,jobs,nodes,users")
    site.conf += "MessageTimeout=2\n"
    cluster = start(site, job_submit="", policy=None)
    assert has_figures(cluster.run("sgate limits", "lab1").stdout, 80, 100, 768)
    hidden = cluster.run("sgate limits", "lab2").stdout
    assert "PrivateData hides the parent accounts" in hidden and "institute" not in hidden
    cluster.submit("-A supp0003 -p dgx2 -t 6-0")
    assert "MaxWall" in cluster.run("sgate why", "lab1").stdout
    result = cluster.run("sgate check --wrap true", "lab1")
    assert result.returncode == 69 and "plugin is not loaded" in result.stderr

    cluster.daemons["slurmctld"].stop()
    try:
        for command in ("limits", "why", "check --wrap true", "submit --max-wait=1 --wrap true"):
            code, answer = ask(cluster, command)
            assert code == 69 and answer["error"]
    finally:
        cluster.start_controller()


def test_rpc_count_is_fixed(rwth):
    def rpcs():
        return sum(map(int, re.findall(r"(?m)^\s+lab1 .*count:(\d+)", rwth.admin("sdiag"))))
    for _ in range(5):
        rwth.submit("--hold")
    for command, most in (("limits", 5), ("why", 5), ("check --wrap true", 4)):
        before = rpcs()
        result = rwth.run(f"sgate {command}", "lab1")
        assert 1 <= rpcs() - before <= most, result.stdout + result.stderr
