"""Gives each request its own cap under one policy: a rules line selects a group, and sbatch runs in it."""
import functools
import threading
from pathlib import Path
from typing import Mapping, Union

from .allocation import Allocation
from .caps import Cap
from .requests import Request
from .scheduler import Scheduler
from .shapes import ShapeRule

Rule = Union[Cap, ShapeRule]
FIRST_GID = 70000
_lock = threading.Lock()


@functools.cache
def _group(index: int) -> int:
    """The sandbox has its own /etc, and no cluster starts outside it."""
    with Path("/etc/group").open("a") as groups:
        groups.write(f"cap{index}:x:{FIRST_GID + index}:\n")
    return FIRST_GID + index


def is_broken(rule: Rule, request: Request, allocation: Allocation) -> bool:
    return rule.is_passed_by(allocation) if isinstance(rule, Cap) else rule.is_broken_by(request, allocation)


def put_in_force(scheduler: Scheduler, caps: Mapping[int, Rule]) -> dict[int, int]:
    """Returns the gid for each request number. A job submitted without one meets no rule."""
    first_with = {cap: number for number, cap in reversed(list(caps.items())) if cap.shared}
    indices = {number: first_with[cap] if cap.shared else number for number, cap in caps.items()}
    lines = {0: Cap(nodes=1), **{index: caps[index] for index in indices.values()}}
    with _lock:
        gids = {index: _group(index) for index in lines}
    cluster = scheduler.cluster
    cluster.write_policy("", "".join(f"Group={gids[index]} {cap}\n" for index, cap in lines.items()))
    scheduler.restart("sgate")  # After a reconfigure, no job starts on cloud nodes that are powering up.
    # If the policy were not in force, every request would pass under its cap with room.
    check = cluster.sbatch("--hold -p blocker -N 2", "root", gid=gids[0])
    if check.returncode == 0 or "MaxNodes" not in check.stderr:
        raise RuntimeError(f"the caps are not in force: {check.stderr}\n{cluster.log()[-1500:]}")
    return {number: gids[index] for number, index in indices.items()}
