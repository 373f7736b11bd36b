"""Submits jobs to a generated site's cluster, and waits no longer than needed to see which start."""
import re
import time
from typing import Iterable, Iterator, NamedTuple, Optional

from harness.cluster import Cluster
from harness.daemon import wait_for

from .allocation import Allocation, read_allocation
from .queue import Queue
from .requests import Request
from .sites import GeneratedSite
from .states import State, blockers


class Answer(NamedTuple):
    job: int  # 0 if sbatch failed
    said: str


class Scheduler:
    def __init__(self, cluster: Cluster, queue: Queue, site: GeneratedSite) -> None:
        self.cluster = cluster
        self.queue = queue
        self.site = site
        self.lost_blockers: set[str] = set()  # refused, never started or too large, so a state was not as meant
        self._blockers: dict[int, str] = {}
        self._log_offset = 0

    def submit(self, request: Request, gid: Optional[int] = None) -> Answer:
        result = self.cluster.sbatch(request.options, request.user, gid=gid)
        return Answer(int(result.stdout.split()[-1]) if result.returncode == 0 else 0, result.stderr)

    def ask(self, request: Request, gid: Optional[int] = None) -> Answer:
        """sbatch's answer alone: the job is cancelled at once."""
        answer = self.submit(request, gid)
        self.cancel([answer.job])
        return answer

    def cancel(self, jobs: Iterable[int]) -> None:
        self.queue.cancel(jobs)

    def block(self, state: State) -> None:
        """Replaces the blockers. Their partition's PriorityTier starts them before any other job."""
        self._check_blocker_sizes()
        self.cancel(self._blockers)
        self._blockers = {}
        for options in blockers(self.site, state):
            if job := self.submit(Request("root", tuple(options.split()))).job:
                self._blockers[job] = options
            else:
                self.lost_blockers.add(options)

    def _check_blocker_sizes(self) -> None:
        """A blocker that is given more than it asks for can make a runnable job seem never to start."""
        sizes = {job: int(size[1]) for job, options in self._blockers.items()
                 if (size := re.search(r" -c (\d+)", options))}
        for row in self.cluster.queue("%A %C %D", "-p blocker -t R,CF") if sizes else []:
            job, cpus, nodes = map(int, row.split())
            if job in sizes and cpus > sizes[job] * nodes:
                self.lost_blockers.add(f"{self._blockers[job]} (given {cpus} CPUs)")

    def enter(self, state: State) -> None:
        """Returns when the blockers run."""
        self.block(state)
        if self._blockers:
            list(self.started([]))

    def clear(self) -> None:
        self._blockers = {}
        self.cluster.cancel_all()

    def restart(self, job_submit: str) -> None:
        self.cluster.restart(job_submit=job_submit)
        self.cluster.wait_for_nodes()
        self.power_up()

    def power_up(self) -> None:
        """Slurm prefers cloud nodes that have had a job, so each node gets one before any request does."""
        if not self.site.site.slurmds:
            self.enter(State((), 1))
        self.clear()

    def run_alone(self, request: Request, gid: Optional[int] = None,
                  cycles: int = 2) -> tuple[Answer, Optional[Allocation]]:
        answer = self.submit(request, gid)
        if not answer.job:
            return answer, None
        allocation = dict(self.started([answer.job], cycles)).get(answer.job)
        if not allocation:
            reasons = self.cluster.run(f"squeue -h -t all -o %T,%r -j {answer.job}").stdout.split("\n")
            answer = Answer(answer.job, f"{answer.said}squeue: {reasons[0]}\n")
            self.cancel([answer.job])
        return answer, allocation

    def run_at_once(self, request: Request, gid: Optional[int] = None) -> tuple[Answer, Optional[Allocation]]:
        """Gives the job a moment only, so an empty allocation does not show that it cannot start."""
        self._log_offset = (self.cluster.dir / "slurmctld.log").stat().st_size
        answer = self.submit(request, gid)
        if not answer.job:
            return answer, None
        self._sleep_until_a_start(0.6)
        allocation = read_allocation(self.cluster, self.site, answer.job)
        self.cancel([answer.job])
        return answer, allocation

    def started(self, jobs: Iterable[int], cycles: int = 1) -> Iterator[tuple[int, Allocation]]:
        """Yields and cancels what starts, until both schedulers have run `cycles` times and started nothing."""
        waiting = set(jobs)
        deadline = time.monotonic() + 600
        before, since = self.queue.cycles(), time.monotonic()
        while time.monotonic() < deadline:
            self._sleep_until_a_start(max(0.35, since + 1.05 - time.monotonic()))
            now = self.queue.cycles() if time.monotonic() > since + 1 else before
            rows = self.queue.rows()
            # A job also leaves the queue if it misses its deadline, or fails on a real node.
            left = waiting - {row.job for row in rows if row.state == "PENDING"}
            left |= waiting & {row.job for row in rows if row.state != "PENDING"}
            allocations = {job: read_allocation(self.cluster, self.site, job) for job in sorted(left)}
            self.cancel(left)
            waiting -= left
            yield from ((job, allocation) for job, allocation in allocations.items() if allocation)
            pending_blockers = [row.job for row in rows if row.job in self._blockers and row.state == "PENDING"]
            if not waiting and not pending_blockers:
                return
            if left or any(row.state == "COMPLETING" for row in rows):
                before, since = self.queue.cycles(), time.monotonic()
                continue
            # Only backfill starts a heterogeneous job, and it can take a second cycle.
            needed = cycles + any(row.heterogeneous and row.job in waiting for row in rows) + 2 * bool(pending_blockers)
            # Backfill counts no cycle while no pending job is eligible.
            if now.main >= before.main + needed and (now.backfill >= before.backfill + needed
                                                     or now.main >= before.main + needed + 3):
                if not self._free_owned_nodes():
                    if not pending_blockers:
                        return
                    self.lost_blockers.update(self._blockers.pop(job) for job in pending_blockers)
                    self.cancel(pending_blockers)
                before, since = self.queue.cycles(), time.monotonic()
            elif needed > 1 and now.backfill > before.backfill:
                # Backfill skips its turn unless something has changed.
                self.cluster.admin("scontrol update PartitionName=blocker State=UP")
        raise TimeoutError(f"the queue does not settle: {self.cluster.queue('%i %j %T %r')}")

    def _free_owned_nodes(self) -> bool:
        """A cloud node keeps the Owner of a cancelled --exclusive=user job, which closes it to other users.

        Setting it down clears the Owner. It takes jobs again only if it is resumed while POWERED_DOWN, and a
        repeated POWER_UP gives it that flag for a moment."""
        owned = ",".join(re.findall(r"(?m)^NodeName=(\S+) .* State=IDLE\+CLOUD.* Owner=(?!N/A)",
                                    self.cluster.admin("scontrol -o show node")))

        def are_powered_down() -> bool:
            return all("POWERED_DOWN" in node
                       for node in self.cluster.admin(f"scontrol -o show node {owned}").splitlines())

        def resume() -> bool:
            for state in ["DOWN Reason=owned", *([] if are_powered_down() else ["POWER_UP"]), "RESUME"]:
                self.cluster.admin(f"scontrol update NodeName={owned} State={state}")
            return are_powered_down()

        if owned:
            wait_for(resume, "the owned nodes to be free")
        return bool(owned)

    def _sleep_until_a_start(self, seconds: float) -> None:
        """Reading slurmctld's log costs far less than running squeue."""
        deadline = time.monotonic() + seconds
        with (self.cluster.dir / "slurmctld.log").open("rb") as log:
            log.seek(self._log_offset)
            while not re.search(rb"(Allocate|Started) JobId", log.read()) and time.monotonic() < deadline:
                time.sleep(0.05)
            self._log_offset = log.tell()
