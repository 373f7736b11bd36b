"""The pass under the rules of shapes.py: no job may break its rule, and none that keeps it may be kept out."""
from typing import Mapping, Optional, Sequence

from harness.output import fixes

from . import rules
from .allocation import Allocation
from .cases import Case, Fault
from .other_placements import find_breaches
from .requests import Request
from .scheduler import Scheduler
from .shapes import ShapeRule, shape_rule
from .states import IDLE, spreading_states


def _record(case: Case, rule: ShapeRule, request: Request, state: str, allocation: Optional[Allocation]) -> None:
    case.starts_under_a_rule += bool(allocation)
    if allocation and rule.is_broken_by(request, allocation):
        case.faults.setdefault(Fault.BREACH, f"under {rule} ({state}): {request}\n{allocation} {allocation.parts}")


def _try_first_fix(scheduler: Scheduler, case: Case, rule: ShapeRule, gid: int, said: str) -> None:
    for fix in fixes(said)[:1]:
        case.fixes_tried += 1
        request = Request(case.request.user, (*case.request.options, *fix.split()))
        answer, allocation = scheduler.run_alone(request, gid)
        if "--exclusive=user" not in fix:  # which overrides the --exclusive that the request still shows
            _record(case, rule, request, IDLE, allocation)
        if not allocation:
            case.faults.setdefault(Fault.BAD_FIX, f"under {rule}: {said}did not start with {fix}: {answer.said}")


def _look_for_breaches(scheduler: Scheduler, cases: Sequence[Case], drawn: Mapping[int, ShapeRule]) -> None:
    """A request keeps its rule only if no allocation that plain Slurm gives it breaks the rule."""
    doubtful = [case for case in cases if Fault.KEPT_OUT_BY_A_RULE in case.faults]
    for case, state, allocation in find_breaches(
            scheduler, doubtful, lambda case, given: drawn[case.number].is_broken_by(case.request, given)):
        evidence = case.faults.pop(Fault.KEPT_OUT_BY_A_RULE)
        case.faults[Fault.MAY_BREAK_A_RULE] = f"{evidence}without the rule ({state}): {allocation}"


def with_shape_rules(scheduler: Scheduler, cases: Sequence[Case]) -> None:
    # The CPU_IDs of a job with specialised cores of its own do not show what it holds.
    cases = [case for case in cases if case.outcome.alone and case.outcome.state == IDLE and case.answer.job
             and not (case.request.value("core-spec") or case.request.value("thread-spec"))]
    drawn = {case.number: shape_rule(case, case.outcome.alone) for case in cases}
    gids = rules.put_in_force(scheduler, drawn)
    accepted = list(cases)
    for name, state in spreading_states(scheduler.site).items():
        scheduler.enter(state)
        for case in list(accepted):
            rule, gid = drawn[case.number], gids[case.number]
            answer, allocation = scheduler.run_alone(case.request, gid, cycles=2 if name == IDLE else 1)
            _record(case, rule, case.request, name, allocation)
            if name != IDLE:
                continue
            case.keeps_its_rule = not rule.is_broken_by(case.request, case.outcome.alone)
            # A job that is let in must start, even if it had to be rewritten.
            if not allocation and (case.keeps_its_rule or answer.job) and scheduler.run_alone(case.request)[1]:
                fault = Fault.KEPT_OUT_BY_A_RULE if case.keeps_its_rule else Fault.STALLED_BY_A_REWRITE
                case.faults[fault] = f"under {rule}: {answer.said}"
            if not answer.job:
                accepted.remove(case)
                _try_first_fix(scheduler, case, rule, gid, answer.said)
    _look_for_breaches(scheduler, cases, drawn)
    scheduler.clear()
