"""sgate stats, and the fields of the gate's log lines."""
import json

import pytest

from harness.cluster import Cluster
from harness.daemon import wait_for
from harness.site import CLOUD, Site

NODES = CLOUD + """
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
NodeName=n[1-8] Sockets=2 CoresPerSocket=4 ThreadsPerCore=1 RealMemory=8000
PartitionName=main Nodes=ALL Default=YES MaxTime=60
"""


@pytest.fixture(scope="module")
def cluster():
    cluster = Cluster(Site(NODES, ["add account lab", "add user lab1,lab2 Account=lab"]))
    cluster.write_policy(f"rules={cluster.dir}/a\\b.conf")  # The backslash must be escaped in a label.
    (cluster.dir / "a\\b.conf").write_text("MaxNodes=2\nUser=lab2 Mode=log\n")
    with cluster:
        for arguments, user in [("", "lab1"), ("-N 1-4", "lab1"), ("-N 3", "lab1"), ("-N 3", "lab2"),
                                ("-N 1-4", "lab2"),
                                ("-t 61 -J 'my job=1'", "lab1"), ("-t 61 --test-only", "lab1"), ("--mem=9G", "lab1")]:
            cluster.sbatch(arguments, user)
        cluster.run("sgate check -N 3 --wrap true", "lab1")
        yield cluster


def stats(cluster):
    return json.loads(cluster.run("sgate stats --json", "lab1").stdout)


def test_verdicts_are_counted_by_reason_and_line_and_tests_apart(cluster):
    counters = stats(cluster)
    assert counters["calls"] == {"submission": 7, "test": 1, "probe": 1, "update": 0}
    assert {(row["action"], row["verdict"], row["reason"]): row["count"] for row in counters["verdicts"]} == {
        ("accepted", "ok", "None"): 3, ("refused", "never", "SgateMaxNodes"): 1,
        ("would_refuse", "never", "SgateMaxNodes"): 1, ("refused", "never", "PartitionTimeLimit"): 1,
        ("explained", "never", "BadConstraints"): 1}
    assert [(row["action"], row["key"], row["place"][-7:]) for row in counters["rules"]] == [
        ("refused", "MaxNodes", ".conf:1"), ("would_refuse", "MaxNodes", ".conf:1")]
    assert counters["rewrites"] == {"rewrote": 1, "would_rewrite": 1} and counters["faults"] == 0
    assert counters["hook_seconds"]["count"] >= 9 and counters["hook_seconds"]["sum"] > 0
    assert "refused: never, PartitionTimeLimit" in cluster.admin("sgate stats")


def test_promtool_accepts_the_metrics(cluster):
    text = cluster.admin("sgate stats --prometheus")
    result = cluster.run("promtool check metrics", stdin=text)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")
    assert 'sgate_verdicts_total{action="refused",verdict="never",reason="PartitionTimeLimit"} 1\n' in text


def test_a_log_line_names_the_job_and_says_whether_it_was_a_test(cluster):
    assert " job_name=my_job_1 partition=main account=lab test=no\n" in cluster.log()
    assert " job_name=wrap partition=main account=lab test=yes\n" in cluster.log()


def test_a_fallback_policy_shows():
    with Cluster(Site(NODES), policy="mode=warn") as cluster:
        assert stats(cluster)["policy"] == {
            "place": f"{cluster.plugstack}:1", "mode": "warn", "rules": 0, "fallback": False}
        cluster.set_policy("mode=wran")
        wait_for(lambda: stats(cluster)["policy"]["fallback"], "the fallback")
        assert "sgate_policy_fallback 1" in cluster.admin("sgate stats --prometheus")
        cluster.restart(job_submit="")
        result = cluster.run("sgate stats")
        assert result.returncode == 69 and "not loaded" in result.stderr
