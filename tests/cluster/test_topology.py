"""topology/block and topology/tree. The gate must explain just the jobs that plain Slurm refuses."""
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
NodeName=n[2,4,6,8] Sockets=1 CoresPerSocket=4 ThreadsPerCore=1 RealMemory=4000
NodeName=x[1-3] Sockets=1 CoresPerSocket=4 ThreadsPerCore=1 RealMemory=4000
PartitionName=main Nodes=n[1-8] Default=YES
PartitionName=edges Nodes=n[2-3],n[6-7]
PartitionName=spread Nodes=n[1-8] LLN=YES
PartitionName=outside Nodes=x[1-3]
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
    ("-N 3 -x n1,n2,n5,n6", ["it needs 3 nodes in one block of 4"])])
def test_a_job_that_no_block_holds(blocks, arguments, words):
    said = explanation(blocks, arguments)
    assert [part for part in words if part not in said] == [], said


@needs_blocks
@pytest.mark.parametrize("arguments", [
    "-n 8", "-N 3", "-N 3 -n 12", "-N 8", "-w n3,n4", "-w n2,n3,n4", "-n 12 --ntasks-per-node=4", "-p outside -n 12",
    "-N 2-4 -n 12", "-n 12 --spread-job", "-n 12 --contiguous", "-p edges,main -N 2",
    "-N 4 --segment=2", "-N 3 --segment=2", "-N 4 --segment=4", "-N 1 --segment=2", "-N 2 --segment=1 -p edges",
    "-N 4 --segment=2 -p edges"])
def test_blocks_are_blamed_only_where_slurm_refuses(blocks, arguments):
    explanation(blocks, arguments)


@pytest.mark.skipif(slurm_version() < (24, 5), reason="this Slurm has no --segment")
def test_a_segment_that_divides_the_job_is_named(blocks):
    if slurm_version() < (26, 5):
        assert "with --segment=1 " in explanation(blocks, "-N 3 --segment=2")
    else:  # sbatch itself refuses it, so the gate never sees it.
        assert "sbatch: fatal: --segment=2 does not fit" in blocks[0].sbatch("-N 3 --segment=2").stderr
    blocks[0].size_at_start("-N 3 --segment=1")
    assert "with --segment=1 " in explanation(blocks, "-p edges -N 4 --segment=2")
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
