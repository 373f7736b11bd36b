"""What a controller and its job_submit plugin use: CPU time, instructions and memory."""
import contextlib
import re
import shutil
import struct
import time
from collections import Counter
from pathlib import Path
from typing import Callable

from harness.cluster import Cluster
from harness.tools import compiled

MIB = 1 << 20
# The threads of slurmctld that work on timers and serve no request, by the names that Slurm gives them.
BACKGROUND_THREADS = {"sstate", "statesave", "bckfl", "sched_agent", "powersave", "purge_files", "dbdagent", "decay"}


def pid(cluster: Cluster) -> int:
    return cluster.daemons["slurmctld"].process.pid


def cpu_microseconds(cluster: Cluster) -> float:
    process_clock = (~pid(cluster) << 3) | 2  # as clock_getcpuclockid(3) makes it
    return time.clock_gettime(process_clock) * 1e6


def background_microseconds(cluster: Cluster) -> float:
    """The CPU time of the main thread, which runs Slurm's periodic checks, and of BACKGROUND_THREADS."""
    nanoseconds = 0
    for task in Path(f"/proc/{pid(cluster)}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # A request's thread has ended.
            if int(task.name) == pid(cluster) or (task / "comm").read_text().strip() in BACKGROUND_THREADS:
                nanoseconds += int((task / "schedstat").read_text().split()[0])
    return nanoseconds / 1000


def request_microseconds(cluster: Cluster) -> float:
    """CPU time without the background threads: saving a long queue costs far more than a submission does."""
    while True:
        background, total = background_microseconds(cluster), cpu_microseconds(cluster)
        if background_microseconds(cluster) == background:
            return total - background


def resident_mib(cluster: Cluster) -> float:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid(cluster)}/status").read_text())[0]) / 1024


def restart_with_stopwatch(cluster: Cluster, plugin: str) -> None:
    for side in ("before", "after"):
        target = cluster.plugins / f"job_submit_{side}.so"
        if not target.exists():
            shutil.copy(compiled("stopwatch", "-shared", "-fPIC", f"-DSIDE={side}"), target)
    (cluster.dir / "watch").write_bytes(bytes(24))
    cluster.controller_env = {"STOPWATCH": str(cluster.dir / "watch")}
    cluster.restart(",".join(filter(None, ["before", plugin, "after"])), keep_jobs=True)


def hook_microseconds(cluster: Cluster) -> float:
    """Summed over accepted jobs: Slurm calls no plugin after one that refuses."""
    return struct.unpack("qqq", (cluster.dir / "watch").read_bytes())[1] / 1000


def time_all_hooks(cluster: Cluster) -> None:
    """From the controller's next start. The stand-in takes the gate's name, as the command looks for that."""
    stand_in, gate = cluster.plugins / "job_submit_sgate.so", cluster.stage / "timed_gate.so"
    if not gate.exists():
        stand_in.rename(gate)
        shutil.copy(compiled("timed", "-shared", "-fPIC"), stand_in)
    (cluster.dir / "timed").write_bytes(bytes(8))
    cluster.controller_env = {"TIMED": str(cluster.dir / "timed"), "TIMED_PLUGIN": str(gate)}


def all_hooks_microseconds(cluster: Cluster) -> float:
    path = cluster.dir / "timed"
    return struct.unpack("q", path.read_bytes())[0] / 1000 if path.exists() else 0


def restart_with_heap_count(cluster: Cluster) -> None:
    (cluster.dir / "heap").write_bytes(bytes(16))
    cluster.controller_env = {"HEAP": str(cluster.dir / "heap"),
                              "LD_PRELOAD": str(compiled("heap", "-shared", "-fPIC"))}
    cluster.restart("sgate", keep_jobs=True)


def plugin_mib(cluster: Cluster) -> tuple[float, float]:
    """Now, and at the peak."""
    used, peak = struct.unpack("QQ", (cluster.dir / "heap").read_bytes())
    return used / MIB, peak / MIB


def hook_instructions(cluster: Cluster, warm_up: Callable[[], object], work: Callable[[], object]) -> Counter[str]:
    """What the hook executes during `work`, as "slurm" for Slurm's own functions and "own" for the rest."""
    profile = cluster.dir / "callgrind"
    pipes = f"--vgdb-prefix={cluster.dir}/vgdb"
    cluster.controller_env = {"USER": "root"}  # which is part of the pipes' names
    cluster.controller_wrapper = [
        "valgrind", "--tool=callgrind", "--instr-atstart=no", "--collect-atstart=no", "--toggle-collect=job_submit",
        "--compress-strings=no", f"--callgrind-out-file={profile}", pipes]
    cluster.restart("sgate")  # without its jobs, which would take callgrind too long to load
    cluster.controller_wrapper = []
    cluster.admin(f"vgdb {pipes} instrumentation on")
    warm_up()
    cluster.admin(f"vgdb {pipes} zero")
    work()
    cluster.admin(f"vgdb {pipes} dump")

    counts: Counter[str] = Counter()
    owner, previous = "", ""
    for line in Path(f"{profile}.1").read_text().splitlines():
        if line.startswith("ob="):
            owner = "slurm" if re.search(r"/(libslurm|slurmctld)[^/]*$", line) else "own"
        # The line after "calls=" repeats the cost of the function that is called.
        elif re.fullmatch(r"[-+*\d]+ \d+", line) and not previous.startswith("calls="):
            counts[owner] += int(line.split()[1])
        previous = line
    return counts
