"""The right answers to reported problems: what a refusal says, and which fixes come first."""
import json
import re

import pytest

from harness.cluster import Cluster, slurm_version
from harness.output import fixes, sgates_own, unwrapped
from harness.site import Site


def refusal(cluster, arguments, user="lab1"):
    result = cluster.sbatch(arguments, user)
    assert result.returncode == 1, arguments
    return unwrapped(sgates_own(result.stderr))


@pytest.mark.parametrize("name, rows", {
    "reports/feature": [("-C avx2", "no node has the feature 'avx2'.* nearest first: .*skylake"),
                        ("-C Skylak", "try: --constraint=skylake"),
                        ("-L matlab", "there is no licence 'matlab'"),
                        ("--reservation=x", "there is no reservation 'x'"),
                        ("-w x99", "'x99' names a node that does not exist.* nearest first")],
    "reports/defmempergpu": [("-N 1 --gres=gpu:6 -c 24", "memory is .* for each GPU, the default.* try: --mem-per-gpu"),
                             ("-N 1 --gres=gpu:6 -c 24 --mem=100G", "DefMemPerGPU applies despite --mem")],
    "reports/gpu-affinity": [("-N 1 --gres=gpu:1 -c 20 --gres-flags=enforce-binding", "one GPU is bound to 14 cores")],
    "reports/realmemory": [("--mem=2G", "no RealMemory in slurm.conf, which an admin must set(?!.*--mem=1M)")],
    "reports/mig-shard": [("--gres=gpu:2g.20gb:1", "nearest first: gpu:a100l.2g.20gb"),
                          ("-p shared --gres=shard:40", "one GPU has 32")],
    "reports/hetjob": [("-N 4 --exclusive : -N 2 --exclusive", r"need 6 nodes together \(4 \+ 2\).* has 5")],
    "reports/topology": [("-N 3", "no switch connects 3 nodes")],
    "dept": [("--mem-per-cpu=64G -c 4", "needs 256G .* 243000M"), ("-a 1-30000%100", "never start.*MaxJobCount")],
    "aifarm": [("-p cpu -n 8", "of memory.* for each CPU, the default here"),
               ("-p prod --gres=gpu:h800:1", "try: --gres=gpu:H800:1")],
    "rwth": [("-N2 --ntasks-per-node=128", "^[^-]*try: --nodes=3 [^:]*keeps all 256 tasks"),
             ("-p c18m -c 64", "try: --partition=c23ms(?!.*try: --partition=(c18g|c23g|dgx))")],
    "merlin7": [("-n 600", "try: --ntasks-per-core=2 keeps all 600 tasks.* try: --partition=hourly "
                           "cuts the time limit from 1 day to 30 minutes")],
}.items(), ids=lambda value: value if isinstance(value, str) else "")
def test_a_refusal_names_the_cause(name, rows):
    with Cluster(Site.load(name)) as cluster:
        for arguments, answer in rows:
            assert re.search(answer, refusal(cluster, arguments)), arguments


def test_a_partition_of_another_group_is_named_whether_slurm_refuses_or_queues_the_job():
    with Cluster(Site.load("reports/allowgroups")) as cluster:
        result = cluster.sbatch("-c 1")
        assert result.returncode == (slurm_version() < (23, 2))
        assert re.search("only for group students .AllowGroups.* try: --partition=open",
                         unwrapped(sgates_own(result.stderr)))


def test_a_shorter_array_says_what_it_leaves_out(rwth):
    result = rwth.sbatch("-p c18m -a 0-499")
    assert "--array=0-99" in fixes(result.stderr) and "leaves out 400 of the 500 array tasks" in result.stderr


@pytest.mark.parametrize("name, rows", {
    "maintenance": [("--time=240:00:00", "reservation", "cannot end before reservation monthly")],
    "down": [("-N 3", "unavailable_nodes", r"n3 is drained since \d{4}-\S+ disk"),
             ("-w n3", "unavailable_nodes", "n3 is drained"), ("-p paused", "partition_down", "paused is down"),
             # From 23.02 Slurm refuses this job.
             *([("-t 120 --deadline=now+1hour", "deadline", "cannot end by its deadline")]
               if slurm_version() < (23, 2) else [])],
    "dependency": [("-J tick -d singleton", "dependency", "job 102 .*, which is held")],
    "exclusive-gpu": [("--exclusive -t 10", "larger_nodes", "--exclusive counts.* 4 GPUs")],
}.items(), ids=lambda value: value if isinstance(value, str) else "")
def test_check_says_what_will_delay_a_job_and_its_fix_starts(name, rows):
    with Cluster(Site.load(f"reports/{name}")) as cluster:
        for arguments, cause, words in rows:
            answer = json.loads(cluster.run(f"sgate --json check {arguments} --wrap true", "lab1").stdout)
            [delay] = answer["delays"]
            assert (answer["verdict"], delay["cause"]) == ("ok", cause)
            assert re.search(words, " ".join(delay["message"]))
            assert bool(delay["fix"]) == (cause in ("reservation", "deadline", "larger_nodes"))
            if delay["fix"]:
                cluster.wait_started(cluster.submit([*arguments.split(), *delay["fix"]]))


def test_an_operator_checks_as_another_user(rwth):
    arguments = "check -u lab3 -A capped -N 5 --wrap true"
    assert "association of lab3" in unwrapped(rwth.run(f"sgate {arguments}").stdout)
    assert rwth.run("sgate check -u lab3 -A capped -N 1 --wrap true").returncode == 0
    result = rwth.run(f"sgate {arguments}", "lab1")
    assert (result.returncode, result.stdout) == (64, "") and "only an operator" in result.stderr


def test_check_says_whether_the_mode_lets_a_refused_job_in():
    with Cluster(Site.load("dept"), policy="mode=log") as cluster:
        for arguments in ("-t 31-0", "-c 58"):
            answer = json.loads(cluster.run(f"sgate --json check {arguments} --wrap true", "lab1").stdout)
            assert (answer["verdict"], answer["let_in"]) == ("never", cluster.sbatch(arguments).returncode == 0)
