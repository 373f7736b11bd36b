"""The measured cases of the real sites and of the reports."""
import json
import re

import pytest

from harness.cluster import Cluster, slurm_version
from harness.daemon import wait_for
from harness.output import fixes, has_figures, sgates_own, slurms_own, unwrapped
from harness.site import Site

SITES = Site.names() + Site.reports()
CASES = [pytest.param(name, case, id=f"{name} {case['arguments']}")
         for name in SITES for case in Site.load(name).cases]
# What `sgate check` says, where that is not "ok" for a case to accept and "never" for one to refuse.
# sbatch itself rejects some GRES, which is wrong usage and has no verdict.
OTHER_VERDICTS = {("reports/down", "-p off"): "retry", ("dept", "-p gpus --gres=gpus:1"): None,
                  ("reports/mig-shard", "-p shared --gres=gpu:1,shard:8"): None}
# The gate does not look at other jobs' states, so only `sgate check` and `sgate why` see this.
LET_IN = {("reports/dependency", "-d afterok:101")}
# Refused with Slurm's words alone.
UNEXPLAINED = set(OTHER_VERDICTS)
# Slurm's own error would make sbatch try again for two minutes.
OTHER_WORDS = {("dept", "-a 1-30000%100")}
# The cases were measured on 22.05. These end otherwise from a later release on. "tell" is for a job that Slurm
# queues for ever, and that the gate explains but does not refuse.
LATER = {("aifarm", "lab1", "-p prod --gpus=16 -n 1"): {(24, 5): "accept", (26, 5): "refuse"},
         ("reports/allowgroups", "lab1", "-c 1"): {(23, 2): "tell"},
         ("reports/allowgroups", "lab1", "-p closed,open"): {(23, 2): "accept"},
         ("reports/dependency", "lab1", "-d afterok:55"): {(23, 2): "refuse"}}


def expected_of(name, case):
    ends = {(): case["expected"], **LATER.get((name, case["user"], case["arguments"]), {})}
    return ends[max(release for release in ends if release <= slurm_version())]


@pytest.fixture(scope="module")
def site_for_cases():
    """One cluster at a time, as the cases come site by site. Each keeps the jobs of its setup.txt."""
    running = {}

    def get(name):
        if name not in running:
            close()
            cluster = Cluster(Site.load(name)).__enter__()
            running[name] = cluster, set(cluster.queue("%F"))
        cluster, kept = running[name]
        wait_for(lambda: not (jobs := set(cluster.queue("%F")) - kept) or not cluster.run(["scancel", *jobs]),
                 "the last case's jobs to go")
        return cluster

    def close():
        while running:
            running.popitem()[1][0].__exit__()
    yield get
    close()


def figures_in(column):
    return re.findall(r"\d+[MG]?", column) if column[0].isdigit() else []


def assert_figures(message, case):
    assert has_figures(message, *figures_in(case["limit_value"]), *figures_in(case["counted"]))
    if not case["counted"][0].isdigit() and case["counted"] != "not shown":
        assert has_figures(message, case["limit_value"], case["counted"])


@pytest.mark.parametrize("name, case", CASES)
def test_case_ends_as_expected(site_for_cases, name, case):
    cluster, arguments = site_for_cases(name), case["arguments"]
    check = cluster.run(f"sgate --json check {arguments} --wrap true", case["user"])
    expected = expected_of(name, case)
    verdict = OTHER_VERDICTS.get((name, arguments), "ok" if expected == "accept" else "never")
    assert (check.returncode, json.loads(check.stdout).get("verdict")) == (
        {None: 64, "ok": 0, "never": 1, "retry": 75}[verdict], verdict), check.stdout
    result = cluster.sbatch(arguments, case["user"])
    if expected == "accept" or (name, arguments) in LET_IN:
        assert (result.returncode, result.stderr) == (0, "")
        assert re.fullmatch(r"Submitted batch job \d+\n", result.stdout)
        return
    assert (result.returncode, bool(result.stdout)) == ((0, True) if expected == "tell" else (1, False))
    message = sgates_own(result.stderr)
    assert bool(message) != ((name, arguments) in UNEXPLAINED), result.stderr
    assert len(message.splitlines()) <= 10
    assert all(len(line) <= 100 for line in result.stderr.splitlines() if "sgate: " in line)
    if "counted" in case:
        assert_figures(message, case)
    if case["stock"] == "rejected" and slurm_version() < (23, 2) and (name, arguments) not in OTHER_WORDS:
        assert slurms_own(result.stderr)[-1].endswith(case["stock_says"].split(" / ")[-1])
        assert "counted" not in case or slurms_own(result.stderr) == case["stock_says"].split(" / ")
    elif re.fullmatch(r"(QOS|Assoc)\w+", case["stock_says"]):
        assert slurms_own(result.stderr)[0] == case["stock_says"]
    assert len(re.findall(r"(?m)^try: .*\n  \S", message)) == len(fixes(result.stderr)), "a fix without its effect"
    for fix in fixes(result.stderr):
        cluster.wait_started(site_for_cases(name).submit(f"{arguments} {fix}", case["user"]))


def test_full_association_is_named_while_another_still_accepts(rwth):
    rwth.submit("-p c18m --hold -a 1-97")
    result = rwth.sbatch("-p c18m -a 1-7")
    assert slurms_own(result.stderr)[0] == "AssocMaxSubmitJobLimit"
    cause, places = unwrapped(sgates_own(result.stderr)).split("with room for it")
    assert cause.startswith("no room now") and has_figures(cause, 97, 7, 100, "c18m")
    assert "default/c18g (100)" in places
    assert "--array=1-3" in fixes(result.stderr)
    assert rwth.sbatch("-p c23ms -a 1-7").stderr == ""
    assert rwth.sbatch("-p c18m -a 1-3").stderr == ""
    assert ("sgate: refused uid=60001 user=lab1 verdict=retry reason=AssocMaxSubmitJobLimit "
            "limit=MaxSubmitJobs owner=association:default/lab1/c18m resource=jobs value=100 "
            "used=97 requested=7 job_name=wrap partition=c18m account=default test=no\n") in rwth.log()


@pytest.mark.parametrize("command", ["salloc -n 600 true", "srun -n 600 true",
                                     "sbatch --test-only -n 600 --wrap true",
                                     "salloc -n 400 : -n 400 true"])
def test_every_client_gets_the_explanation(merlin, command):
    result = merlin.run(command, "lab1")
    assert (result.returncode, result.stdout) == (1, "")
    assert "this job can never start" in result.stderr and has_figures(result.stderr, 1024)


def test_the_owner_is_judged_not_the_caller(rwth):
    result = rwth.run("sbatch --uid=lab3 --gid=lab3 -A capped -N 5 --wrap true")
    assert "association of lab3" in result.stderr


def test_a_job_that_only_waits_is_accepted(merlin):
    merlin.wait_started(merlin.submit("-n 512"))
    assert merlin.sbatch("-n 512").stderr == ""


def test_components_of_one_job_are_not_added_to_the_next(merlin):
    for _ in range(3):
        assert merlin.sbatch("-n 256 : -n 256").stderr == ""
