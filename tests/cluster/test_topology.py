"""topology/block, topology/tree and --contiguous. The gate must explain just the jobs that plain Slurm refuses."""
from dataclasses import replace

import pytest

from harness.cluster import slurm_version
from harness.installation import has_plugin
from harness.output import fixes, sgates_own, slurms_own, unwrapped
from harness.site import CLOUD, Site

NODES = CLOUD + """
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
NodeName=n[1,3,5,7] Sockets=1 CoresPerSocket=4 ThreadsPerCore=1 RealMemory=4000 Features=odd
NodeName=n[2,4,6,8] Sockets=1 CoresPerSocket=4 ThreadsPerCore=1 RealMemory=4000 Features=even
NodeName=x[1-3] Sockets=1 CoresPerSocket=4 ThreadsPerCore=1 RealMemory=4000 Features=far
PartitionName=all Nodes=ALL
PartitionName=main Nodes=n[1-8] Default=YES
PartitionName=edges Nodes=n[2-3],n[6-7]
PartitionName=spread Nodes=n[1-8] LLN=YES
PartitionName=outside Nodes=x[1-3]
PartitionName=pairs Nodes=n[1-8] LLN=YES MinNodes=2
"""
BLOCKS = Site(NODES + "TopologyPlugin=topology/block\n",
              topology="".join(f"BlockName=b{first} Nodes=n[{first}-{first + 1}]\n" for first in (1, 3, 5, 7)))
TREES = Site(NODES + "TopologyPlugin=topology/tree\n",
             topology="SwitchName=s1 Nodes=n[1-4]\nSwitchName=s2 Nodes=n[5-8],x[1-3]\n")
needs_blocks = pytest.mark.skipif(not has_plugin("topology_block"), reason="this Slurm has no topology/block")


@pytest.fixture(scope="module")
def blocks(start):
    return start(BLOCKS), start(BLOCKS, job_submit="")


@pytest.fixture(scope="module")
def trees(start):
    return start(TREES), start(TREES, job_submit="")


@pytest.fixture(scope="module")
def flat(start):
    return start(Site(NODES)), start(Site(NODES), job_submit="")


def explanation(clusters, arguments):
    """sgate's words, once Slurm's have been compared with plain Slurm's and each fix has started."""
    cluster, plain = clusters
    result, expected = cluster.sbatch(arguments), plain.sbatch(arguments)
    assert (result.returncode, slurms_own(result.stderr)) == (expected.returncode, slurms_own(expected.stderr))
    for fix in fixes(result.stderr):
        cluster.wait_started(cluster.submit(f"{arguments} {fix}"))
        cluster.cancel_all()
    for each in clusters:
        each.cancel_all()
    said = unwrapped(sgates_own(result.stderr))
    # sbatch itself refuses an option that its release lacks.
    assert ("can never start" in said) == ("Batch job submission failed" in expected.stderr), said
    return said


@needs_blocks
@pytest.mark.parametrize("arguments, words", [
    ("-n 12", ["it needs 3 nodes, and Slurm keeps it to one block of 2", "try: --nodes=3"]),
    ("-w n2,n3", ["the nodes n[2-3] are not in one block of 2 nodes"]),
    ("-N 2 -C odd", ["it needs 2 nodes in one block of 2"]),
    ("-N 2 -p edges", ["none in partition edges has them", "try: --partition=main"]),
    ("-C [odd*1&even*1] -x n2,n3,n6,n7", ["it needs 2 nodes in one block of 2"]),
    ("-N 3 -x n1,n2,n5,n6", ["it needs 3 nodes in one block of 4"])])
def test_a_job_that_no_block_holds(blocks, arguments, words):
    said = explanation(blocks, arguments)
    assert [part for part in words if part not in said] == [], said


@needs_blocks
@pytest.mark.parametrize("arguments", [
    "-n 8", "-N 3", "-N 3 -n 12", "-N 8", "-w n3,n4", "-w n2,n3,n4", "-n 12 --ntasks-per-node=4", "-p outside -n 12",
    "-N 2-4 -n 12", "-n 12 --spread-job", "-n 12 --contiguous", "-p edges,main -N 2", "-C [odd*1&even*1]",
    "-C odd*2 -N 3",
    "-N 4 --segment=2", "-N 3 --segment=2", "-N 4 --segment=4", "-N 1 --segment=2", "-N 2 --segment=1 -p edges",
    "-N 4 --segment=2 -p edges", "-N 4 --segment=2 -w n1", "-N 4 --segment=2 -w n[1-4]", "-N 2 --segment=2 -w n1",
    "-N 2 --segment=1 -C odd*1", "-N 2 --segment=2 -C odd*1"])
def test_blocks_are_blamed_only_where_slurm_refuses(blocks, arguments):
    explanation(blocks, arguments)


@pytest.mark.skipif(slurm_version() < (24, 5), reason="this Slurm has no --segment")
def test_a_segment_that_divides_the_job_is_named(blocks):
    if slurm_version() < (26, 5):
        assert "try: --segment=1 " in explanation(blocks, "-N 3 --segment=2")
    else:  # sbatch itself refuses it, so the gate never sees it.
        assert "sbatch: fatal: --segment=2 does not fit" in blocks[0].sbatch("-N 3 --segment=2").stderr
    blocks[0].size_at_start("-N 3 --segment=1")
    assert "try: --segment=1 " in explanation(blocks, "-p edges -N 4 --segment=2")
    assert blocks[0].size_at_start("-p edges -N 4 --segment=1")[0] == 4


@pytest.mark.skipif(slurm_version() < (24, 5), reason="this Slurm has no BlockSizes")
def test_block_sizes_leave_out_a_size(start):
    site = replace(BLOCKS, topology=BLOCKS.topology + "blocksizes=2,8\n")
    clusters = start(site), start(site, job_submit="")
    assert explanation(clusters, "-N 3 -x n1,n2,n5,n6") == ""
    assert "in one block of 2" in explanation(clusters, "-N 2 -C odd")


@pytest.mark.parametrize("arguments", ["-N 5", "-N 5 --spread-job", "-N 5 -p spread", "-w n4,n5 --spread-job"])
def test_switches_are_blamed_only_where_slurm_looks_at_them(trees, arguments):
    explanation(trees, arguments)


@pytest.mark.parametrize("arguments, words", [
    ("-N 3 -C odd", "no switch connects enough nodes of partition main that can serve it"),
    ("-n 9 --prefer=odd", "no switch connects enough nodes of partition main"),
    ("-N 4 -x n1,n5", "no switch connects enough nodes"),
    ("-p all -C [odd*1&far*1] -x n5,n7", "no switch connects enough nodes"),
    ("-N 2 -C odd", ""), ("-N 4 -x n1", ""), ("-p all -C [odd*1&far*1] -x n1,n3", "")])
def test_one_tree_must_have_the_nodes_that_suit_a_job(trees, arguments, words):
    said = explanation(trees, arguments)
    assert words in said and bool(words) == bool(said), said


@pytest.mark.parametrize("arguments, words", [
    ("-N 5 -x n4", "it needs 5 nodes in a row, and partition main has at most 4 that can serve it"),
    ("-n 17 -x n4", "it needs 5 nodes in a row"),
    ("-N 2 -C odd", "it needs 2 nodes in a row, and partition main has at most 1"),
    ("-N 2 --prefer=odd", "it needs 2 nodes in a row"),
    ("-N 3 -C odd*2", "it needs 2 nodes in a row"),
    ("-N 2 -C [odd|even]", "it needs 2 nodes in a row, and partition main has at most 1"),
    ("-p all -N 2 -C [odd|far]", ""),
    ("-N 3 -p edges", "it needs 3 nodes in a row, and partition edges has at most 2"),
    ("-p all -C [odd*1&far*1]", ""), ("-H -p spread -n 1 --prefer=odd*2", ""),
    ("-N 4 -x n4", ""), ("-N 2 -p edges", ""), ("-N 5 -x n4 -p spread", ""), ("-N 5 -n 5 -x n4 --spread-job", "")])
def test_a_contiguous_job_needs_consecutive_nodes_that_suit_it(flat, arguments, words):
    said = explanation(flat, f"--contiguous {arguments}")
    assert words in said and bool(words) == bool(said), said


def test_a_contiguous_job_gets_a_fix(flat):
    assert "try: --nodes=4" in explanation(flat, "--contiguous -N 5 -x n4")


@pytest.mark.parametrize("arguments", ["-p pairs -n 1", "-p spread -n 1 -C odd*2"])
def test_under_lln_a_job_gets_no_more_nodes_than_tasks(flat, arguments):
    # From 26.05 Slurm refuses that in any partition, and first.
    words = "it needs 2 nodes but has 1 task, and under LLN" if slurm_version() < (26, 5) else "can never start"
    assert words in explanation(flat, arguments)
