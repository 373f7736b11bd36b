"""One request on one site: what plain Slurm did with it, and where the gate disagrees."""
import re
from dataclasses import dataclass, field
from enum import Enum
from typing import Optional

from .reference import Outcome
from .requests import Request
from .scheduler import Answer
from .seeds import Seed


class Fault(Enum):
    FALSE_REFUSAL = "false refusal"
    STRAY_MESSAGE = "stray message"
    OVERCOUNT = "overcount"
    MISS = "miss"
    OTHER_WORDS = "other words"
    BAD_FIX = "bad fix"
    NO_FIX = "no fix"
    UNEXPLAINED = "unexplained"
    CHECK_ACCEPTS = "check accepts what sbatch refuses"
    CHECK_REFUSES = "check refuses what starts"
    REFUSED_WITH_ROOM = "refused under a cap with room"
    NO_ROOM = "refused or stalled under a cap that plain Slurm passes in another state"
    STALLED_WITH_ROOM = "stalled under a cap with room"
    OTHER_WORDS_WITH_ROOM = "other words under a cap with room"
    PAST_CAP = "allocation past a cap"
    BREACH = "allocation in breach of a rule"
    KEPT_OUT_BY_A_RULE = "refused or stalled under a rule that it keeps"
    STALLED_BY_A_REWRITE = "stalled after a rule rewrote it"
    MAY_BREAK_A_RULE = "refused or stalled under a rule that plain Slurm breaks in another state"
    UPDATE_KEPT_OUT = "update refused, or job stalled after it"
    UPDATE_PAST_A_RULE = "allocation in breach of a rule after an update"


@dataclass
class Case:
    seed: Seed
    number: int
    request: Request
    outcome: Outcome = field(default_factory=lambda: Outcome(""))
    answer: Answer = Answer(0, "")  # of sbatch, with the gate loaded and no rule
    faults: dict[Fault, str] = field(default_factory=dict)  # each with its evidence
    was_asked_again: bool = False  # since the gate had accepted what plain Slurm refuses
    fixes_tried: int = 0
    check_names_options: bool = False  # those behind a refusal that the gate cannot explain
    started_with_room: bool = False
    starts_under_tight_cap: int = 0
    starts_under_a_rule: int = 0
    rules_just_short: int = 0
    update: list[str] = field(default_factory=list)  # the fields of its scontrol update
    starts_after_its_update: bool = False  # on plain Slurm
    update_meets_a_rule: bool = False  # since plain Slurm then gave the job what the rule forbids
    keeps_its_rule: Optional[bool] = None  # on plain Slurm's idle cluster; None if it was given no rule

    @property
    def reached_the_controller(self) -> bool:
        """sbatch refuses some requests by itself, and no plugin of slurmctld sees those."""
        return bool(self.answer.job) or "Batch job submission failed" in self.answer.said

    @property
    def given_fewer_cpus(self) -> bool:
        """Slurm can give a job with --cpus-per-task fewer CPUs than it asks for, mostly on partly busy nodes."""
        per_task = self.request.value("cpus-per-task") or self.request.value("tres-per-task=cpu")
        if not per_task or self.request.components > 1 or "--overcommit" in self.request.options:
            return False
        nodes = int(re.match(r"\d*", self.request.value("nodes"))[0] or 1)
        asked = max(int(self.request.value("ntasks") or 1) * int(per_task),
                    nodes * int(self.request.value("mincpus") or 0))
        return any(int(re.findall(r"cpu=(\d+)", allocation.tres)[0]) < asked
                   for allocation in (self.outcome.allocation, self.outcome.alone) if allocation)

    def describe(self, fault: Fault) -> str:
        details = f"plain Slurm: {self.outcome}\n{self.faults[fault]}"
        return "\n".join([f"{fault.value}: {self.seed} request {self.number}: {self.request}",
                          *(f"  {line}" for line in details.splitlines()),
                          f"  again: scripts/oracle {'--untidy ' * self.seed.untidy}{'--crossed ' * self.seed.crossed}"
                          f"{'--odd ' * self.seed.odd}--seed {self.seed.number} --only {self.number}"
                          f"{' --edges' * bool(self.rules_just_short)}{' --updates' * bool(self.update)}"])
