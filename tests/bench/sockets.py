"""What Layout prevents, and what it costs."""
import math
import random
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from harness.cluster import Cluster
from harness.daemon import wait_for
from harness.placement import HARDWARE, RULES, USERS, is_fatal, placements, site_of
from harness.site import CLOUD, Site


def fatal_splits(size: float) -> None:
    wanted = math.ceil(1000 * size / len(HARDWARE))

    def on(name: str) -> Counter[tuple[str, str]]:
        nodes, settings = HARDWARE[name]
        counts: Counter[tuple[str, str]] = Counter()
        with Cluster(site_of(nodes, settings)) as cluster:
            cluster.set_policy("", RULES)
            for layout, shape, shares in placements(cluster, nodes, 7, list(USERS), states=20 * wanted):
                uneven = any(len(set(cores)) > 1 for cores in shares)
                counts.update([(layout, "placed")] + [(layout, "uneven")] * uneven
                              + [(layout, "fatal")] * any(map(is_fatal, shares)))
                if uneven and layout != "plain":
                    print(f"uneven under {layout} on '{name}': {shape} got {shares}", flush=True)
                if min(counts[layout, "placed"] for layout in USERS) >= wanted:
                    break
        return counts

    with ThreadPoolExecutor(len(HARDWARE)) as pool:
        total = sum(pool.map(on, HARDWARE), Counter())
    for layout in USERS:
        print(f"{layout}: " + ", ".join(f"{total[layout, what]} {what}" for what in ("placed", "uneven", "fatal")))


def idle_share(layout: str, seed: int, steps: int) -> float:
    """Time is virtual: the job due first is cancelled, and the others' limits are set to what they
    have left, so that backfill plans with the right ends."""
    conf = CLOUD + """SelectTypeParameters=CR_Core
        NodeName=n[1-4] Sockets=2 CoresPerSocket=8 ThreadsPerCore=1
        PartitionName=main Nodes=ALL Default=YES"""
    chance = random.Random(seed)
    length, cores, ends, now, idle, measured = {}, {}, {}, 0, 0, 0
    policy = f"Layout={layout}" if layout in ("balanced", "socket") else ""

    def cycles() -> int:
        time.sleep(0.5)
        cluster.admin("scontrol update PartitionName=main State=UP")
        return int(re.findall(r"Total cycles: *(\d+)", cluster.admin("sdiag"))[-1])

    with Cluster(Site(conf), policy=policy) as cluster:
        for step in range(steps):
            while len(length) - len(ends) < 20:
                is_mpi, minutes = chance.random() < 0.5, chance.randint(10, 120)
                tasks = chance.choice([4, 8] if is_mpi else [1, 1, 3, 5, 7])
                whole = " --exclusive" * (is_mpi and layout == "exclusive")
                job = cluster.submit(f"-n {tasks} -t {minutes}{whole}")
                length[job], cores[job] = minutes, tasks
            seen = cycles()
            wait_for(lambda: cycles() >= seen + 2, "backfill")
            for job in map(int, cluster.queue(options="-t CF")):
                ends.setdefault(job, now + length[job])
            first = min(ends, key=ends.__getitem__)
            if step >= 10:
                idle += (64 - sum(cores[job] for job in ends)) * (ends[first] - now)
                measured += 64 * (ends[first] - now)
            now = ends.pop(first)
            del length[first]
            updates = (f"update JobId={job} TimeLimit={end - now + 1}\n" for job, end in ends.items())
            cluster.run("scontrol", stdin="".join(updates))
            cluster.admin(f"scancel {first}")
    return idle / measured


def idle_cores(size: float) -> None:
    layouts, seeds = ("plain", "balanced", "socket", "exclusive"), (1, 2, 3)
    with ThreadPoolExecutor(len(layouts) * len(seeds)) as pool:
        runs = {layout: [pool.submit(idle_share, layout, seed, int(150 * size)) for seed in seeds]
                for layout in layouts}
    for layout in layouts:
        shares = [run.result() for run in runs[layout]]
        each = ", ".join(f"{share:.1%}" for share in shares)
        print(f"{layout}: {sum(shares) / len(shares):.1%} of cores idle ({each})")
