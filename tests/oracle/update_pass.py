"""The pass that submits each job held, changes it with `scontrol update` as its owner, and releases it.

A job that starts after its update on plain Slurm must do so with the gate too, with no rule and under a cap with
room. Under a rule that the job kept before its update, whatever comes of the update must keep it as well.
"""
import random
from typing import NamedTuple, Optional, Sequence

from . import rules
from .allocation import Allocation
from .caps import FAR_CORES, FAR_NODES, Cap
from .cases import Case, Fault
from .reference import STARTS, Outcome
from .rules import Rule, is_broken
from .scheduler import Scheduler
from .shapes import FIGURES, ShapeRule
from .updates import update_for

WITH_ROOM = Cap(nodes=FAR_NODES, cores=FAR_CORES, shared=True)
ROOM = 9999  # its number among those of the requests


class Run(NamedTuple):
    allocation: Optional[Allocation] = None
    was_updated: bool = False
    said: str = ""


def _run(scheduler: Scheduler, case: Case, gid: Optional[int] = None) -> Run:
    cluster, user = scheduler.cluster, case.request.user
    answer = scheduler.submit(case.request._replace(options=("--hold", *case.request.options)), gid)
    if not answer.job:
        return Run(said=answer.said)
    result = cluster.run(["scontrol", "update", f"JobId={answer.job}", *case.update], user)
    cluster.run(f"scontrol release {answer.job}", user)
    allocation = dict(scheduler.started([answer.job], 2)).get(answer.job)
    reason = "" if allocation else cluster.run(f"squeue -h -t all -o %T,%r -j {answer.job}").stdout
    scheduler.cancel([answer.job])
    return Run(allocation, result.returncode == 0, result.stderr + reason)


def _rule_in_the_way(case: Case, before: Allocation, after: Optional[Allocation]) -> Rule:
    """One that is set at what the job got before its update, and if possible one that the update breaks."""
    kept: list[Rule] = [Cap(nodes=before.nodes), Cap(cores=before.cores)]
    kept += [ShapeRule(((key, str(int(figure))),)) for key in sorted(FIGURES.keys() - {"MaxSubmitGPUs"})
             if 0 < (figure := FIGURES[key](before.parts[0])) < float("inf")]
    kept.append(ShapeRule((("WholeNodes", "multinode"),)))
    kept = [rule for rule in kept if not is_broken(rule, case.request, before)]
    broken = [rule for rule in kept if after and is_broken(rule, case.request, after)]
    return random.Random(f"rule {case.seed} {case.number}").choice(broken or kept)


def with_updates(scheduler: Scheduler, cases: Sequence[Case]) -> None:
    scheduler.restart("")
    plain: dict[int, Run] = {}
    drawn: dict[int, Rule] = {ROOM: WITH_ROOM}
    for case in cases:
        # The CPU_IDs of a job with specialised cores of its own do not show what it holds.
        if not case.answer.job or case.request.components > 1 or any("-spec=" in word for word in case.request.options):
            continue
        if before := scheduler.run_alone(case.request, cycles=1)[1]:
            case.outcome = Outcome(STARTS, "", "before the update", before, before)
            case.update = update_for(scheduler.site, case, before)
            plain[case.number] = _run(scheduler, case)
            drawn[case.number] = _rule_in_the_way(case, before, plain[case.number].allocation)
    gids = rules.put_in_force(scheduler, drawn)
    for case in (case for case in cases if case.number in plain):
        expected, rule = plain[case.number], drawn[case.number]
        heading = f"scontrol update {' '.join(case.update)}\nplain Slurm then: {expected.allocation} {expected.said}\n"
        case.starts_after_its_update = bool(expected.allocation and expected.was_updated)
        for name, gid in (("no rule", None), (WITH_ROOM, gids[ROOM])):
            run = _run(scheduler, case, gid) if case.starts_after_its_update else None
            if run and not (run.allocation and run.was_updated):
                case.faults.setdefault(Fault.UPDATE_KEPT_OUT, f"{heading}under {name}: {run.said}")
        case.update_meets_a_rule = bool(expected.allocation and is_broken(rule, case.request, expected.allocation))
        run = _run(scheduler, case, gids[case.number])
        if run.allocation and is_broken(rule, case.request, run.allocation):
            case.faults[Fault.UPDATE_PAST_A_RULE] = (f"{heading}under {rule}: {run.allocation} "
                                                     f"{run.allocation.parts[0].shares} {run.said}")
    scheduler.clear()
