"""Layout, on nodes that really hand out cores."""
import itertools
import json

import pytest

from harness.cluster import Cluster, slurm_version
from harness.output import fixes
from harness.placement import (HARDWARE, RULES, SHAPES, USERS, Node, allocate, is_fatal, keeps_layout, pads, place,
                               placements, site_of)

TWO = [Node(2, 8), Node(2, 8)]
LAYOUTS = ["balanced", "socket"]
LARGER_THAN_A_SOCKET = ["-c 10", "-n 3 -c 4", "-n 11", "-n 3 --mincpus=16"]
# Only 22.05 can be made to divide the cores of one task evenly between two sockets.
SPLITS_A_TASK = slurm_version() < (23, 2)


def without_a_rewrite(name):
    """The shapes that the gate refuses on an idle cluster, as it knows no certain rewrite."""
    too_small = ["CPUs, not cores"] + ["two sockets", "block by default", "mixed, with GPUs"] * (not SPLITS_A_TASK)
    return ["-c 10"] * (name in too_small)


@pytest.mark.parametrize("name", HARDWARE)
def test_no_uneven_split_on_an_idle_or_a_fragmented_cluster(name):
    nodes, settings = HARDWARE[name]
    with Cluster(site_of(nodes, settings)) as cluster:
        cluster.set_policy("", RULES)
        idle = []
        for layout in LAYOUTS:
            shares = {shape: place(cluster, nodes, shape, layout) for shape in LARGER_THAN_A_SOCKET}
            unplaced = [shape for shape in shares if shares[shape] is None]
            assert unplaced != LARGER_THAN_A_SOCKET
            if pads():
                assert unplaced == without_a_rewrite(name)
                for shape in unplaced:
                    refusal = cluster.sbatch(shape, USERS[layout])
                    assert refusal.returncode == 1 and "(Layout)" in refusal.stderr
            idle += [(layout, shape, shares[shape]) for shape in shares if shape not in unplaced]
        fragmented = list(itertools.islice(placements(cluster, nodes, 1, LAYOUTS, states=100), 50))
    assert len(fragmented) == 50 and {layout for layout, _, _ in fragmented} == set(LAYOUTS)
    assert [case for case in idle + fragmented if not all(map(keeps_layout, case[2]))] == []


@pytest.fixture(scope="module")
def live(start):
    return start(site_of(TWO))


@pytest.fixture
def cluster(live):
    live.cancel_all()
    live.set_policy("", RULES)
    return live


def rewrite(cluster, arguments, user):
    return json.loads(cluster.run(f"sgate --json check {arguments} --wrap true", user).stdout)["rewrite"]


def test_the_split_that_kills_mpirun(cluster):
    assert allocate(cluster, "-w n0 -n 7 -m block:block", "root")
    assert place(cluster, TWO, "-w n0 -n 4", "plain") == [[1, 3]] and is_fatal([1, 3])
    assert place(cluster, TWO, "-w n0 -n 4", "socket") == [[4]]
    assert place(cluster, TWO, "-w n0 -n 4", "balanced") is None
    assert place(cluster, TWO, "-n 4", "balanced") == [[2, 2]]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_shape_starts_on_an_idle_cluster(cluster, layout):
    unplaced = [shape for shape in SHAPES if place(cluster, TWO, shape, layout) is None]
    assert unplaced == without_a_rewrite("two sockets")


@pytest.mark.parametrize("shape, layout, expected", [
    ("-n 5", "balanced", [[5]]), ("-n 9", "balanced", [[5, 5 if pads() else 4]]), ("-n 8", "socket", [[8]]),
    ("-n 3 -c 4", "socket", [[6, 6]] if SPLITS_A_TASK or not pads() else [[8, 8]]),
    ("-n 20", "socket", [[5, 5], [5, 5]])])
def test_padding_is_the_least_that_makes_it_certain(cluster, shape, layout, expected):
    assert place(cluster, TWO, shape, layout) == expected


def test_padding_adds_no_tasks(cluster):
    cluster.run("sbatch -W -n 9 -o tasks.out --wrap 'srun echo $SLURM_NTASKS'", "lab2")
    assert (cluster.work / "tasks.out").read_text() == "9\n" * 9
    assert cluster.run("srun -n 9 echo x", "lab2").stdout == "x\n" * 9


def test_a_safe_request_is_left_alone_and_check_shows_a_rewrite(cluster):
    for arguments in ("", "-N 2", "-n 7 --exclusive", "-N 1 -n 8 --ntasks-per-socket=4",
                      "-N 1 -n 4 --cores-per-socket=4 -m block:block"):
        assert rewrite(cluster, arguments, "lab3") == [], arguments
    assert rewrite(cluster, "-n 4", "lab3") == ["--nodes=1", "--ntasks-per-socket=4", "--cores-per-socket=4"]
    assert "site's rules add --nodes=1" in cluster.run("sgate check -n 4 --wrap true", "lab3").stdout


def test_caps_are_judged_after_the_padding(cluster):
    cluster.set_policy("Layout=balanced MaxCores=9")
    result = cluster.sbatch("-n 9")
    assert result.returncode == 1 and "it needs 10 cores" in result.stderr
    assert "--ntasks=8" in fixes(result.stderr)


def test_without_a_certain_rewrite_safe_shapes_are_offered(cluster):
    shape = "-N 1 -n 10 --overcommit -c 9" if SPLITS_A_TASK else "-c 10"
    result = cluster.sbatch(shape, "lab2")
    assert "(Layout)" in result.stderr and "rules.conf:1" in result.stderr and fixes(result.stderr)
    for fix in fixes(result.stderr):
        [cores] = place(cluster, TWO, f"{shape} {fix}", "balanced")
        assert keeps_layout(cores)


def test_an_update_cannot_undo_the_layout(cluster):
    job = cluster.submit("--hold -n 4", "lab3")
    assert cluster.run(f"scontrol update JobId={job} CoresPerSocket=1", "lab3").returncode == 1
    assert cluster.run(f"scontrol update JobId={job} TimeLimit=5", "lab3").returncode == 0
