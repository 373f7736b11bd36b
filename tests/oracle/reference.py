"""What plain Slurm does with requests: refuses them, starts them in some state, or never does."""
import re
from dataclasses import dataclass
from typing import Collection, Mapping, Optional

from .allocation import Allocation
from .requests import Request
from .scheduler import Scheduler
from .states import IDLE, search_states

REFUSED, STARTS, PENDS = "refused", "starts", "pends"


@dataclass
class Outcome:
    fate: str
    detail: str = ""  # the error, or the reason on the idle cluster
    state: str = ""  # of the cluster when the job started
    allocation: Optional[Allocation] = None  # at that start, when other requests may have been running
    alone: Optional[Allocation] = None  # in the same state with no other request, if it starts then
    resubmitted: bool = False  # in every state

    def __str__(self) -> str:
        if self.fate != STARTS:
            return f"{self.fate}: {self.detail.strip()}"
        company = "" if self.alone else ", only among other requests"
        return f"starts ({self.state}{company}): {self.alone or self.allocation}"


class Observation:
    """Requests queue together, and whatever starts is cancelled to make room for the rest."""

    def __init__(self, scheduler: Scheduler, requests: Mapping[int, Request]) -> None:
        self.scheduler = scheduler
        self.requests = requests
        self.states = search_states(scheduler.site)
        self.outcomes: dict[int, Outcome] = {}
        self.queued: dict[int, int] = {}  # request numbers by job id

    def pending(self) -> list[int]:
        return [number for number, outcome in self.outcomes.items() if outcome.fate == PENDS]

    def submit(self, numbers: Collection[int], nice: int = 0) -> list[int]:
        jobs = {self.scheduler.submit(self.requests[number].with_nice(nice)).job: number for number in numbers}
        jobs.pop(0, None)
        self.queued.update(jobs)
        return list(jobs)

    def collect(self, state: str, cycles: int) -> None:
        for job, allocation in self.scheduler.started(self.queued, cycles):
            number = self.queued.pop(job)
            if self.outcomes[number].fate == PENDS:
                self.outcomes[number] = Outcome(STARTS, state=state, allocation=allocation)

    def try_idle(self) -> list[int]:
        """Returns the requests that no limit holds back, each of which can keep later jobs from being tried."""
        self.submit(self.pending())
        self.collect(IDLE, 2)
        for job, reason in (row.split(maxsplit=1) for row in self.scheduler.cluster.queue("%F %r")):
            if int(job) in self.queued:
                self.outcomes[self.queued[int(job)]].detail = reason
        self.scheduler.clear()
        self.queued.clear()
        unplaced = [number for number in self.pending()
                    if re.match("Priority|Resources|Nodes|None|$", self.outcomes[number].detail)]
        # A limit that jobs share may have been full of other requests, such as a heterogeneous job in backfill.
        crowded_out = [number for number in self.pending()
                       if re.search("Grp|Jobs|PerUser|PerAccount", self.outcomes[number].detail)]
        for number in unplaced + crowded_out:
            answer, allocation = self.scheduler.run_alone(self.requests[number], cycles=1)
            self.outcomes[number] = (Outcome(STARTS, "", IDLE, allocation, allocation) if allocation
                                     else Outcome(PENDS, answer.said))
        return unplaced

    def release_held(self) -> None:
        """Slurm holds a job whose tasks it failed to lay out, though another state may suit it."""
        rows = [row.split(maxsplit=3) for row in self.scheduler.cluster.queue("%Q %F %u %r")]
        for _, job, user, reason in (row for row in rows if row[0] == "0"):
            # Not as root if the owner can: in newer releases an operator's update can exempt a job from limits.
            self.scheduler.cluster.run(f"scontrol release {job}", user if reason == "JobHeldUser" else "root")

    def try_blocked(self, resubmit: list[int]) -> None:
        # Backfill keeps nodes for a heterogeneous job even if it never starts, so each is tried after all others.
        apart = [number for number in self.pending() if self.requests[number].components > 1]
        turns = [[number for number in resubmit if number not in apart], *([number] for number in apart)]
        # A job that waits for resources keeps the main scheduler from those behind it, so these go last.
        self.submit([number for number in self.pending() if number not in resubmit + apart], nice=100)
        for name, state in self.states.items():
            if name != IDLE and self.pending():
                self.scheduler.block(state)
                self.release_held()
                for turn in turns:
                    fresh = self.submit([number for number in turn if self.outcomes[number].fate == PENDS])
                    if fresh or turn is turns[0]:
                        self.collect(name, 1)
                    self.scheduler.cancel(job for job in fresh if self.queued.pop(job, None))
        self.scheduler.clear()

    def repeat_alone(self) -> None:
        for name, state in self.states.items():
            if numbers := [n for n, outcome in self.outcomes.items() if outcome.state == name and not outcome.alone]:
                self.scheduler.enter(state)
                for number in numbers:
                    self.outcomes[number].alone = self.scheduler.run_alone(self.requests[number])[1]
        self.scheduler.clear()


def observe(scheduler: Scheduler, requests: Mapping[int, Request], resubmit: Collection[int]) -> dict[int, Outcome]:
    """Those in `resubmit` are submitted anew in each state: a failed try can leave a job figures that stop it."""
    observation = Observation(scheduler, requests)
    for number, request in requests.items():
        job, said = scheduler.ask(request)
        observation.outcomes[number] = Outcome(PENDS) if job else Outcome(REFUSED, said)
    unplaced = observation.try_idle()
    anew = [number for number in observation.pending() if number in resubmit and number not in unplaced] + unplaced
    observation.try_blocked(anew)
    observation.repeat_alone()
    for number in anew:
        observation.outcomes[number].resubmitted = True
    return observation.outcomes
