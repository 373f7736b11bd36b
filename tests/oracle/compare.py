"""Runs one generated site with and without sgate."""
import itertools
import time
import traceback
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Iterator, Mapping, Optional, Sequence

from harness.cluster import Cluster
from harness.output import sgates_own, unwrapped

from . import passes, reference
from .cases import Case, Fault
from .edge_pass import with_rules_just_short
from .kept import KeptOutcomes
from .queue import Queue
from .requests import Request
from .scheduler import Scheduler
from .seeds import Seed
from .shape_pass import with_shape_rules
from .update_pass import with_updates

PASSES = ("none", "room", "tight", "rules")
REFUSALS, EDGES, UPDATES = "refusals", "edges", "updates"  # each takes the place of all passes


@dataclass(frozen=True)
class Settings:
    passes: Sequence[str] = PASSES
    fix_cases: int = 10  # refusals on each site whose try: lines are submitted
    keep: Optional[Path] = None  # the folder for plain Slurm's outcomes


@dataclass
class SiteResult:
    seed: Seed
    cases: list[Case] = field(default_factory=list)  # empty if plain Slurm's outcomes are not known
    error: str = ""  # the traceback, if the site did not finish
    seconds: dict[str, float] = field(default_factory=dict)  # by step
    lost_blockers: set[str] = field(default_factory=set)
    crashing: list[Request] = field(default_factory=list)  # each kills slurmctld without the gate too


def _find_outcomes(scheduler: Scheduler, cases: Sequence[Case], kept: KeptOutcomes) -> None:
    """A request that the gate accepts counts as never starting only if it was submitted anew in every state."""
    def is_known(case: Case) -> bool:
        outcome = kept.get(case.request)
        return outcome is not None and (outcome.fate != reference.PENDS or outcome.resubmitted or not case.answer.job)

    if unknown := {case.number: case.request for case in cases if not is_known(case)}:
        scheduler.restart("")
        outcomes = reference.observe(scheduler, unknown, [case.number for case in cases if case.answer.job])
        kept.add({unknown[number]: outcome for number, outcome in outcomes.items()})
        scheduler.restart("sgate")
    for case in cases:
        case.outcome = kept.outcomes[str(case.request)]
        # Slurm queues some jobs that it otherwise refuses, if an earlier job has not yet left their nodes.
        if case.outcome.fate == reference.REFUSED and case.answer.job:
            scheduler.clear()
            case.answer, case.was_asked_again = scheduler.ask(case.request), True


def _compare_refusals(scheduler: Scheduler, cases: Sequence[Case], fix_cases: int) -> None:
    """Only fixes have to start, so this takes many times the requests of a full run."""
    for case in cases:
        if not case.answer.job:
            passes.compare_check(scheduler, case)
    passes.try_fixes(scheduler, cases, fix_cases)
    scheduler.restart("")
    for case in cases:
        job, said = case.answer if case.answer.job else scheduler.ask(case.request)
        if not job:
            case.outcome = reference.Outcome(reference.REFUSED, said)
            passes.compare_refusal(case)


def _crashes_plain_slurm(scheduler: Scheduler, case: Case) -> bool:
    """Tries a request that crashed slurmctld with the gate, or that the gate expects to crash it."""
    with_the_gate = scheduler.cluster.has_crashed(case.answer.said)
    if not with_the_gate and "drop --spread-job" not in unwrapped(sgates_own(case.answer.said)):
        return False
    scheduler.restart("")
    crashes = scheduler.cluster.has_crashed(scheduler.submit(case.request).said)
    if with_the_gate and not crashes:
        raise RuntimeError(f"slurmctld crashes only with the gate, on {case.request}")
    scheduler.restart("sgate")
    return crashes


def _steps(result: SiteResult, requests: Mapping[int, Request], settings: Settings) -> Iterator[str]:
    """Yields the name of each step when it is done."""
    site = result.seed.site()
    cases = [Case(result.seed, number, request) for number, request in requests.items()]
    with Cluster(site.site) as cluster, Queue(cluster) as queue:
        cluster.use_lean_clients()
        scheduler = Scheduler(cluster, queue, site)
        result.lost_blockers = scheduler.lost_blockers
        scheduler.power_up()
        yield "set-up"
        for case in list(cases):
            case.answer = scheduler.submit(case.request)
            if _crashes_plain_slurm(scheduler, case):
                result.crashing.append(case.request)
                cases.remove(case)
            scheduler.cancel([case.answer.job])
        scheduler.clear()
        for name, run in ((REFUSALS, partial(_compare_refusals, fix_cases=settings.fix_cases)),
                          (EDGES, with_rules_just_short), (UPDATES, with_updates)):
            if name in settings.passes:
                result.cases = cases
                run(scheduler, cases)
                yield name
                return
        _find_outcomes(scheduler, cases, KeptOutcomes(settings.keep, result.seed))
        result.cases = cases
        yield "plain"
        if "none" in settings.passes:
            passes.without_rules(scheduler, cases, settings.fix_cases)
            yield "none"
        if "room" in settings.passes:
            passes.with_room(scheduler, cases)
            yield "room"
        if "tight" in settings.passes:
            passes.with_tight_cap(scheduler, cases)
            yield "tight"
        if "rules" in settings.passes:
            with_shape_rules(scheduler, cases)
            yield "rules"


def run_site(seed: Seed, requests: Mapping[int, Request], settings: Settings) -> SiteResult:
    """An exception ends only this site, and the faults found before it stay in the result."""
    result = SiteResult(seed)
    start = time.monotonic()
    try:
        for step in _steps(result, requests, settings):
            result.seconds[step] = time.monotonic() - start - sum(result.seconds.values())
    except Exception:
        result.error = traceback.format_exc()
    return result


def smallest(failure: Case, fault: Fault, settings: Settings) -> Case:
    """The same fault with as few of the request's options as still show it, among the first 100 subsets."""
    options = failure.request.options
    subsets = itertools.chain.from_iterable(itertools.combinations(options, size) for size in range(len(options)))
    smaller = {number: Request(failure.request.user, subset) for number, subset in zip(range(1, 101), subsets)}
    result = run_site(failure.seed, smaller, replace(settings, fix_cases=len(smaller) * (fault == Fault.BAD_FIX)))
    return next((case for case in result.cases if fault in case.faults), failure)
