"""The three passes that compare the gate with plain Slurm: no rule, a cap with room and a tight cap."""
import json
import re
from typing import Any, Mapping, Optional, Sequence

from harness.output import fixes, slurms_own

from . import rules
from .allocation import Allocation
from .caps import Cap, cap_with_room, tight_cap
from .cases import Case, Fault
from .other_placements import find_breaches
from .reference import PENDS, REFUSED, STARTS
from .requests import Request
from .scheduler import Answer, Scheduler
from .states import IDLE, search_states, spreading_states


def _compare_words(case: Case, answer: Answer, fault: Fault, heading: str) -> None:
    if answer.job or slurms_own(answer.said) != slurms_own(case.outcome.detail):
        case.faults.setdefault(fault, f"{heading}: {'accepted ' * bool(answer.job)}{answer.said}")


def compare_refusal(case: Case) -> None:
    """For a request that plain Slurm refuses."""
    _compare_words(case, case.answer, Fault.OTHER_WORDS, "with sgate")
    if case.reached_the_controller and "sgate: " not in case.answer.said:
        case.faults[Fault.UNEXPLAINED] = f"with sgate: {case.answer.said}"


def compare_check(scheduler: Scheduler, case: Case) -> dict[str, Any]:
    """The answer of sgate check, which must refuse what sbatch refuses, and nothing that starts."""
    result = scheduler.cluster.run(["sgate", "--json", "check", *case.request.options, "--wrap=true"],
                                   case.request.user)
    if not result.returncode and not case.answer.job:
        case.faults[Fault.CHECK_ACCEPTS] = f"check: {result.stdout}sbatch: {case.answer.said}"
    if result.returncode and case.answer.job and case.outcome.fate == STARTS:
        case.faults[Fault.CHECK_REFUSES] = f"check: {result.stdout}"
    case.check_names_options = "would take the job without" in result.stdout
    return json.loads(result.stdout)


def _compare_counts(case: Case, counted: Mapping[str, Mapping[str, int]]) -> None:
    """Where Slurm gave less than sgate's lower bound, a tighter limit would be misjudged."""
    request = case.request
    if request.components > 1 or "," in request.value("partition") + request.value("qos") or case.given_fewer_cpus:
        return  # the figures would be those of one component, partition or QOS, or Slurm's own error
    least = {name: bounds["least"] for name, bounds in counted.items()}
    scale = {"": 1, "G": 1 << 10, "T": 1 << 20}
    for allocation in filter(None, (case.outcome.allocation, case.outcome.alone)):
        for name, amount, unit in re.findall(r"(cpu|mem|node|gres/gpu)=([\d.]+)([GT]?)", allocation.tres):
            if (float(amount) + 0.01) * scale[unit] < least.get(name, 0):
                case.faults[Fault.OVERCOUNT] = f"sgate counts {name} at least {least[name]}; Slurm gave {allocation}"


def _try_fixes(scheduler: Scheduler, case: Case) -> None:
    for fix in fixes(case.answer.said):
        case.fixes_tried += 1
        request = Request(case.request.user, (*case.request.options, *fix.split()))
        answer, allocation = scheduler.run_alone(request)
        if not allocation and scheduler.cluster.queue():  # An earlier job is still in its way.
            scheduler.clear()
            answer, allocation = scheduler.run_alone(request)
        if not allocation:
            case.faults.setdefault(Fault.BAD_FIX, f"with sgate: {case.answer.said}")
            case.faults[Fault.BAD_FIX] += f"did not start with {fix}: {answer.said}"


def try_fixes(scheduler: Scheduler, cases: Sequence[Case], fix_cases: int) -> None:
    """Submits the try: lines of the first `fix_cases` refusals that have any."""
    for case in [case for case in cases if not case.answer.job and fixes(case.answer.said)][:fix_cases]:
        _try_fixes(scheduler, case)
    scheduler.clear()


def without_rules(scheduler: Scheduler, cases: Sequence[Case], fix_cases: int) -> None:
    """With no rule the gate rewrites nothing, so a job that it accepts fares as on plain Slurm."""
    for case in cases:
        fate, (job, said) = case.outcome.fate, case.answer
        checked = compare_check(scheduler, case)
        if fate == PENDS and not job and not re.search("sgate: (try:|this component would pass)", said):
            case.faults[Fault.NO_FIX] = f"with sgate: {said}"
        if fate == REFUSED:
            compare_refusal(case)
        elif fate == PENDS and job:
            case.faults[Fault.MISS] = f"with sgate: accepted {said}"
        elif fate == STARTS and not job:
            case.faults[Fault.FALSE_REFUSAL] = f"with sgate: {said}"
        elif fate == STARTS and "can never start" in said:
            case.faults[Fault.STRAY_MESSAGE] = f"with sgate: accepted {said}"
        elif fate == STARTS:
            _compare_counts(case, checked.get("counted", {}))
    try_fixes(scheduler, cases, fix_cases)


def _check_cap(case: Case, cap: Cap, state: str, allocation: Optional[Allocation]) -> None:
    if allocation and cap.is_passed_by(allocation):
        case.faults.setdefault(Fault.PAST_CAP, f"under {cap} ({state}): {allocation}")


def _run_with_room(scheduler: Scheduler, case: Case, cap: Cap, gid: int) -> None:
    if case.outcome.alone:
        answer, allocation = scheduler.run_alone(case.request, gid)
    else:
        answer, allocation = scheduler.ask(case.request, gid), None
    case.started_with_room = bool(allocation)
    _check_cap(case, cap, case.outcome.state, allocation)
    # The cap is to blame only if the job is still taken without it, or still starts.
    if not answer.job and scheduler.ask(case.request).job:
        case.faults[Fault.REFUSED_WITH_ROOM] = f"under {cap}: {answer.said}"
    elif answer.job and not allocation and case.outcome.alone and scheduler.run_alone(case.request)[1]:
        case.faults[Fault.STALLED_WITH_ROOM] = f"under {cap}: {answer.said}"


def _check_room(scheduler: Scheduler, cases: Sequence[Case], caps: Mapping[int, Cap]) -> None:
    """A cap near the job's size was drawn from one allocation. It had no room if Slurm can give the job more."""
    faults = (Fault.REFUSED_WITH_ROOM, Fault.STALLED_WITH_ROOM)
    doubtful = [case for case in cases if caps[case.number].is_near and case.faults.keys() & faults]
    for case, state, allocation in find_breaches(scheduler, doubtful,
                                                 lambda case, given: caps[case.number].is_passed_by(given)):
        evidence = "".join(case.faults.pop(fault, "") for fault in faults)
        case.faults[Fault.NO_ROOM] = f"{evidence}without the cap ({state}): {allocation}"


def with_room(scheduler: Scheduler, cases: Sequence[Case]) -> None:
    """Each runnable request runs alone, in the state in which plain Slurm started it."""
    caps = {case.number: cap_with_room(scheduler.site, case) for case in cases}
    gids = rules.put_in_force(scheduler, caps)
    for case in cases:
        if case.outcome.fate == REFUSED:
            answer = scheduler.ask(case.request, gids[case.number])
            _compare_words(case, answer, Fault.OTHER_WORDS_WITH_ROOM, f"under {caps[case.number]}")
        elif case.outcome.fate == PENDS:
            scheduler.ask(case.request, gids[case.number])  # so that the sums see a job come and go
    scheduler.clear()  # Slurm 26.05 keeps a pending record of a heterogeneous job that it has refused.
    for name, state in search_states(scheduler.site).items():
        if runnable := [case for case in cases if case.outcome.state == name]:
            scheduler.enter(state)
            for case in runnable:
                _run_with_room(scheduler, case, caps[case.number], gids[case.number])
    _check_room(scheduler, cases, caps)
    scheduler.clear()


def with_tight_cap(scheduler: Scheduler, cases: Sequence[Case]) -> None:
    """Runnable requests run alone, so that their allocations are the same in every run."""
    caps = {case.number: tight_cap(scheduler.site, case) for case in cases}
    gids = rules.put_in_force(scheduler, caps)
    refused = set()

    def record(case: Case, state: str, allocation: Optional[Allocation]) -> None:
        case.starts_under_tight_cap += bool(allocation)
        _check_cap(case, caps[case.number], state, allocation)

    for name, state in spreading_states(scheduler.site).items():
        accepted = [case for case in cases if case.number not in refused]
        if not accepted:
            break
        scheduler.enter(state)
        together = {}
        for case in sorted(accepted, key=lambda case: case.outcome.fate != STARTS):
            if case.outcome.fate == STARTS:
                answer, allocation = scheduler.run_alone(case.request, gids[case.number], cycles=1)
                record(case, name, allocation)
            else:  # it can start only if the gate's bound makes it runnable
                answer = scheduler.submit(case.request, gids[case.number])
                together[answer.job] = case
            if not answer.job and name == IDLE:
                refused.add(case.number)
        together.pop(0, None)
        for job, allocation in scheduler.started(together) if together else []:
            record(together[job], name, allocation)
        scheduler.cancel(together)
    scheduler.clear()
