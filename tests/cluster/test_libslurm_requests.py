"""Seeded requests through libslurm, whose counts need not match each other as those of sbatch do."""
import os
import random
import re

import pytest

from harness.cluster import slurm_version
from harness.daemon import wait_for
from harness.site import CLOUD, Site
from harness.tools import call

NO_VAL = 0xfffffffe
GPU = "gres/gpu" if slurm_version() >= (23, 11) else "gres:gpu"
SEED = int(os.environ.get("SGATE_LIBSLURM_SEED", 1))
REQUESTS = int(os.environ.get("SGATE_LIBSLURM_REQUESTS", 60))
# By partition: the TRES that its rule caps, and the cap.
CAPS = {"cores": ("cpu", 6), "more_cores": ("cpu", 12), "gpus": ("gres/gpu", 2), "nodes": ("node", 2)}
RULES = """Partition=cores MaxCores=6
Partition=more_cores MaxCores=12
Partition=gpus MaxGPUs=2
Partition=nodes MaxNodes=2
Partition=room MaxNodes=500 MaxCores=5000 MaxGPUs=2000
"""
NODES = CLOUD.replace("SchedulerParameters=", "SchedulerParameters=bf_max_job_test=5000,") + """
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
GresTypes=gpu
AccountingStorageTRES=gres/gpu
NodeName=n[1-1200] Sockets=2 CoresPerSocket=8 ThreadsPerCore=1 RealMemory=64000 Gres=gpu:4
""" + "".join(f"PartitionName={name} Nodes=ALL MaxTime=60\n" for name in (*CAPS, "room", "free"))
SITE = Site(NODES, ["add account lab", "add user lab1 Account=lab"],
            "NodeName=n[1-1200] Name=gpu File=/dev/nvidia[0-3]\n")


def request(number):
    draw = random.Random(f"{SEED} {number}")
    fields = {"min_cpus": draw.choice([NO_VAL, NO_VAL, 1, 2, 4, 16]), "priority": NO_VAL}
    for name, share, values in (
            ("num_tasks", 0.5, [1, 2, 4, 8, 24]), ("cpus_per_task", 0.4, [1, 2, 4]), ("min_nodes", 0.4, [1, 2, 3]),
            ("ntasks_per_node", 0.25, [1, 2, 4, 8]), ("pn_min_cpus", 0.15, [2, 8]), ("overcommit", 0.25, [0, 0, 1]),
            ("max_cpus", 0.15, [4, 16, 32]), ("ntasks_per_tres", 0.15, [1, 2, 8]),
            ("tres_per_node", 0.15, [f"{GPU}:1", f"{GPU}:2"]), ("tres_per_job", 0.1, [f"{GPU}:1", f"{GPU}:3"]),
            ("tres_per_task", 0.1, [f"{GPU}:1"])):
        if draw.random() < share:
            fields[name] = draw.choice(values)
    if "min_nodes" in fields and draw.random() < 0.5:
        fields["max_nodes"] = fields["min_nodes"] + draw.choice([0, 0, 2])
    return [f"{name}={value}" for name, value in fields.items()]


def allocations(cluster, partition):
    """The TRES of each request that starts, by its fields."""
    cluster.cancel_all()
    for number in range(REQUESTS):
        call(cluster, 1, f"name={number}", f"partition={partition}", *request(number))

    # Backfill reaches a job behind one that never starts, and runs only once the queue has changed.
    last = cluster.submit(f"-p {partition} -J last --nice=100")
    cluster.wait_started(last)
    cluster.admin(f"scancel {last}")
    wait_for(lambda: "last" not in cluster.queue("%j"), "the last job to end")
    rows = cluster.admin("squeue -h -t CF,R -O Name:|,tres-alloc:").split()
    return {" ".join(request(int(name))): {tres: int(count) for tres, count in re.findall(r"([a-z/]+)=(\d+)", amounts)}
            for name, amounts in (row.split("|") for row in rows)}


@pytest.fixture(scope="module")
def cluster(start):
    cluster = start(SITE)
    cluster.put_in_force(RULES)
    return cluster


@pytest.fixture(scope="module")
def plain(start):
    started = allocations(start(SITE, job_submit=""), "free")
    assert len(started) > REQUESTS / 2
    return started


@pytest.mark.parametrize("partition", ["free", "room"])
def test_what_starts_on_plain_slurm_starts_with_no_rule_and_under_a_cap_with_room(cluster, plain, partition):
    kept_out = plain.keys() - allocations(cluster, partition).keys()
    assert not kept_out, "\n".join(f"{fields}: {plain[fields]}" for fields in kept_out)


@pytest.mark.parametrize("partition", CAPS)
def test_no_allocation_passes_a_cap(cluster, plain, partition):
    tres, cap = CAPS[partition]
    assert any(given.get(tres, 0) > cap for given in plain.values())
    started = allocations(cluster, partition)
    past = [f"{fields}: {given}" for fields, given in started.items() if given.get(tres, 0) > cap]
    assert started and not past, "\n".join(past)
