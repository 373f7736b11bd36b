"""The pass that sets each rule just short of what plain Slurm gave a job. The gate must then refuse or bound the job.

It waits for no job that does not start at once, so it tries many times the rules of the other passes.
"""
from typing import Iterator, Optional, Sequence

from harness.placement import hosts

from . import rules
from .allocation import Allocation
from .caps import Cap
from .cases import Case, Fault
from .reference import STARTS, Outcome
from .rules import Rule, is_broken
from .scheduler import Answer, Scheduler
from .shapes import FIGURES, ShapeRule
from .states import spreading_states


def _broken_rules(allocation: Allocation) -> Iterator[Rule]:
    part = allocation.parts[0]
    yield from [Cap(nodes=allocation.nodes - 1, shared=True)] * (allocation.nodes > 1)
    yield from [Cap(cores=allocation.cores - 1, shared=True)] * (allocation.cores > 1)
    for key in FIGURES.keys() - {"MaxTime", "MaxSubmitGPUs"}:
        figure = int(FIGURES[key](part))
        value = figure + 1 if key.startswith("Min") else figure - 1
        if figure > 0 and value > 0:
            yield ShapeRule(((key, str(value)),), shared=True)
    if not all(share.fills for share in part.shares):
        yield ShapeRule((("WholeNodes", "always"),), shared=True)


def _run(scheduler: Scheduler, case: Case, gid: Optional[int] = None) -> tuple[Answer, Optional[Allocation]]:
    """With feature counts or --batch, newer releases can list nodes of which they show no share."""
    answer, allocation = scheduler.run_at_once(case.request, gid)
    return answer, allocation if allocation and len(hosts(allocation.node_list)) == allocation.nodes else None


def with_rules_just_short(scheduler: Scheduler, cases: Sequence[Case]) -> None:
    states = spreading_states(scheduler.site)
    trials: list[tuple[str, Case, Rule]] = []
    for name, state in states.items():
        scheduler.enter(state)
        for case in (case for case in cases if case.answer.job):
            if allocation := _run(scheduler, case)[1]:
                if case.outcome.fate != STARTS:
                    case.outcome = Outcome(STARTS, "", name, allocation)
                tried = {rule for _, other, rule in trials if other is case}
                trials += [(name, case, rule) for rule in sorted(set(_broken_rules(allocation)) - tried, key=str)]
    gids = rules.put_in_force(scheduler, {number: rule for number, (_, _, rule) in enumerate(trials, 1)})
    for name, state in states.items():
        scheduler.enter(state)
        for number, (seen_in, case, rule) in enumerate(trials, 1):
            if seen_in != name:
                continue
            case.rules_just_short += 1
            answer, allocation = _run(scheduler, case, gids[number])
            if allocation and is_broken(rule, case.request, allocation):
                fault = Fault.PAST_CAP if isinstance(rule, Cap) else Fault.BREACH
                case.faults[fault] = (f"{case.faults.get(fault, '')}under {rule} ({name}): {allocation} "
                                      f"{allocation.parts[0].shares}\n{answer.said}")
    scheduler.clear()
