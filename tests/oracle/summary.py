"""The figures of a run, and whether it failed."""
from typing import Sequence

from .cases import Case, Fault
from .compare import EDGES, REFUSALS, UPDATES, SiteResult
from .reference import PENDS, REFUSED, STARTS

# A stray message costs no job. Misses fail a run only above MISSED_SHARE, on tidy sites.
TOLERATED = (Fault.MISS, Fault.STRAY_MESSAGE, Fault.NO_ROOM, Fault.NO_FIX, Fault.UNEXPLAINED, Fault.MAY_BREAK_A_RULE)
MISSED_SHARE = 0.01
KEPT_OUT = (Fault.REFUSED_WITH_ROOM, Fault.STALLED_WITH_ROOM, Fault.NO_ROOM)


def _cases(results: Sequence[SiteResult]) -> list[Case]:
    return [case for result in results for case in result.cases]


def _figures(results: Sequence[SiteResult], passes: Sequence[str]) -> dict[str, object]:
    cases = _cases(results)
    runnable, never, refused = ([case for case in cases if case.outcome.fate == fate]
                                for fate in (STARTS, PENDS, REFUSED))
    count = {fault: sum(fault in case.faults for case in cases) for fault in Fault}
    rows: list[tuple[str, str, object]] = [
        ("", "sites", len(results)),
        ("", "sites that ended in an exception", sum(bool(result.error) for result in results)),
        ("", "blockers that did not run as meant", sum(len(result.lost_blockers) for result in results)),
        ("", "requests that crash plain Slurm, left out", sum(len(result.crashing) for result in results)),
        ("", "requests", len(cases)),
        ("", "runnable", len(runnable)),
        ("", "runnable, with -c, given fewer CPUs than asked", sum(case.given_fewer_cpus for case in runnable)),
        ("none", "runnable, refused by sgate", count[Fault.FALSE_REFUSAL]),
        ("none", "runnable, accepted with a stray message", count[Fault.STRAY_MESSAGE]),
        ("none", "runnable, given less than sgate's lower bound", count[Fault.OVERCOUNT]),
        ("room", "runnable, started under a cap with room", sum(case.started_with_room for case in runnable)),
        ("room", "runnable, refused under a cap with room", count[Fault.REFUSED_WITH_ROOM]),
        ("room", "runnable, stalled under a cap with room", count[Fault.STALLED_WITH_ROOM]),
        ("room", "runnable, kept out by a cap that plain Slurm can pass", count[Fault.NO_ROOM]),
        ("room", "runnable, accepted under it, but starts alone neither way", sum(
            not (case.started_with_room or case.faults.keys() & KEPT_OUT)
            for case in runnable)),
        ("", "never starting", len(never)),
        ("none", "never starting, missed", count[Fault.MISS]),
        ("none", "never starting, missed, but told why",
         sum(Fault.MISS in case.faults and "can never start" in case.answer.said for case in never)),
        ("none", "never starting, share refused", f"{1 - count[Fault.MISS] / len(never):.1%}" if never else "-"),
        ("none", "never starting, refused without a fix", count[Fault.NO_FIX]),
        ("none", "never starting, of those, told what would meet the limits",
         sum("would be within the limits" in case.faults.get(Fault.NO_FIX, "") for case in cases)),
        ("", "refused by Slurm", len(refused)),
        ("", "refused by Slurm, in the controller", sum(case.reached_the_controller for case in refused)),
        ("none", "refused by Slurm, in the controller, unexplained", count[Fault.UNEXPLAINED]),
        ("none", "refused by Slurm, unexplained, but check names options",
         sum(Fault.UNEXPLAINED in case.faults and case.check_names_options for case in cases)),
        ("none", "refused by Slurm, with the gate only at a second try",
         sum(case.was_asked_again and not case.answer.job for case in cases)),
        ("none", "refused by Slurm, other words", count[Fault.OTHER_WORDS]),
        ("room", "refused by Slurm, other words under a cap with room", count[Fault.OTHER_WORDS_WITH_ROOM]),
        ("none", "refused by sbatch, accepted by sgate check", count[Fault.CHECK_ACCEPTS]),
        ("none", "runnable, refused by sgate check", count[Fault.CHECK_REFUSES]),
        ("", "try: lines submitted", sum(case.fixes_tried for case in cases)),
        ("", "refusals with a try: line that did not start", count[Fault.BAD_FIX]),
        ("tight", "allocations under a tight cap", sum(case.starts_under_tight_cap for case in cases)),
        ("", "requests with an allocation past a cap", count[Fault.PAST_CAP]),
        (EDGES, "rules set just short of an allocation", sum(case.rules_just_short for case in cases)),
        (UPDATES, "starts after its update", sum(case.starts_after_its_update for case in cases)),
        (UPDATES, "of those, refused or stalled with no rule or with room", count[Fault.UPDATE_KEPT_OUT]),
        (UPDATES, "updates that break a rule on plain Slurm", sum(case.update_meets_a_rule for case in cases)),
        (UPDATES, "allocations in breach of a rule after an update", count[Fault.UPDATE_PAST_A_RULE]),
        ("rules", "runnable, given a rule that it keeps when idle", sum(bool(case.keeps_its_rule) for case in cases)),
        ("rules", "runnable, given a rule that it breaks", sum(case.keeps_its_rule is False for case in cases)),
        ("rules", "allocations under a rule", sum(case.starts_under_a_rule for case in cases)),
        ("rules", "requests with an allocation in breach", count[Fault.BREACH]),
        ("rules", "keeps its rule, refused or stalled", count[Fault.KEPT_OUT_BY_A_RULE]),
        ("rules", "kept out by a rule that plain Slurm can break", count[Fault.MAY_BREAK_A_RULE]),
        ("rules", "stalled after a rewrite", count[Fault.STALLED_BY_A_REWRITE])]
    if REFUSALS in passes:
        return {label: value for needs, label, value in rows
                if label.startswith(("sites", "requests", "refused by", "try:", "refusals with"))
                and needs in ("", "none") and "allocation" not in label}
    if EDGES in passes or UPDATES in passes:
        return {label: value for needs, label, value in rows
                if label.startswith(("sites", "requests")) or label == "runnable" or needs in passes}
    return {label: value for needs, label, value in rows if not needs or needs in passes}


def table(results: Sequence[SiteResult], passes: Sequence[str]) -> str:
    tidy, untidy = (_figures([result for result in results if result.seed.untidy == flag], passes)
                    for flag in (False, True))
    rows = [("", "tidy", "untidy"), *((label, tidy[label], untidy[label]) for label in tidy)]
    return "\n".join(f"{label:<58}{left:>8}{right:>8}" for label, left, right in rows)


def failed(results: Sequence[SiteResult]) -> bool:
    cases = _cases(results)
    never = [case for case in cases if case.outcome.fate == PENDS and not case.seed.untidy]
    return (any(result.error for result in results)
            or any(fault not in TOLERATED for case in cases for fault in case.faults)
            or sum(Fault.MISS in case.faults for case in never) > MISSED_SHARE * len(never))
