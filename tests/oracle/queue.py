"""Reads and cancels a cluster's jobs through tests/tools/queue.cpp, which halves the oracle's CPU time."""
import subprocess
from typing import Iterable, NamedTuple

from harness.cluster import Cluster
from harness.tools import compiled


class Row(NamedTuple):
    job: int  # as sbatch printed it, also for an array task or a later component
    heterogeneous: bool
    state: str  # PENDING, RUNNING or COMPLETING


class Cycles(NamedTuple):
    main: int
    backfill: int


class Queue:
    def __init__(self, cluster: Cluster) -> None:
        self.process = cluster.spawn([str(compiled("queue", "-lslurm"))], "root", stdin=subprocess.PIPE)

    def __enter__(self) -> "Queue":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.communicate()

    def _ask(self, line: str) -> list[str]:
        print(line, file=self.process.stdin, flush=True)
        if answer := self.process.stdout.readline():
            return answer.split()
        raise RuntimeError(f"no answer to '{line}': {self.process.stderr.read()}")

    def rows(self) -> list[Row]:
        rows = (row.split(",") for row in self._ask("jobs"))
        return [Row(int(job), heterogeneous == "1", state) for job, heterogeneous, state in rows]

    def cycles(self) -> Cycles:
        return Cycles(*map(int, self._ask("cycles")))

    def cancel(self, jobs: Iterable[int]) -> None:
        if ids := " ".join(str(job) for job in jobs if job):
            self._ask(f"cancel {ids}")
