"""Compares sgate with plain Slurm on generated sites, with no rule, under caps, and under the other rules."""
import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Sequence

from harness.cluster import slurm_version

from . import summary
from .cases import Fault
from .compare import EDGES, PASSES, REFUSALS, UPDATES, Settings, SiteResult, run_site, smallest
from .seeds import Seed


def pass_names(text: str) -> list[str]:
    if not set(text.split(",")) <= set(PASSES):
        raise argparse.ArgumentTypeError(f"choose from {','.join(PASSES)}")
    return text.split(",")


def request_numbers(text: str) -> list[int]:
    numbers = sorted({int(number) for number in text.split(",")})
    if numbers[0] < 1:
        raise argparse.ArgumentTypeError("requests are numbered from 1")
    return numbers


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/oracle", description=__doc__)
    kinds = parser.add_mutually_exclusive_group()
    kinds.add_argument("--untidy", action="store_true", help="untidy sites in place of tidy ones")
    kinds.add_argument("--mixed", action="store_true", help="a tidy and an untidy site for each seed")
    parser.add_argument("--crossed", action="store_true",
                        help="requests that combine many options, on sites with GPUs and without limits")
    parser.add_argument("--odd", action="store_true", help="give each request values such as 0, none or a repeat")
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--sites", type=int, default=30, help="in all")
    parser.add_argument("--seed", type=int, help="run this seed alone")
    parser.add_argument("--requests", type=int, default=100, help="per site")
    parser.add_argument("--only", type=request_numbers, metavar="N,...", help="run only these requests")
    parser.add_argument("--passes", type=pass_names, default=PASSES, metavar=",".join(PASSES),
                        help="with no rule, under a cap with room, under a tight cap, under other rules")
    parser.add_argument("--refusals", dest="passes", action="store_const", const=[REFUSALS],
                        help="compare only the words of refusals, and try their fixes, which is far quicker")
    parser.add_argument("--edges", dest="passes", action="store_const", const=[EDGES],
                        help="only set each rule just short of what plain Slurm gave a job")
    parser.add_argument("--updates", dest="passes", action="store_const", const=[UPDATES],
                        help="only change each pending job with scontrol update, with and without rules")
    parser.add_argument("--fix-cases", type=int, default=10,
                        help="per site: refusals whose try: lines are really submitted")
    parser.add_argument("--parallel", type=int, default=15, help="clusters at a time")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep plain Slurm's outcomes here, and reuse them")
    parser.add_argument("--show", type=int, metavar="SEED", help="print a site and its requests, and run nothing")
    parser.add_argument("--untidy-misses", action="store_true", help="also print each miss on an untidy site")
    parser.add_argument("--shrink", action="store_true", help="at the end, cut one failing request down")
    return parser.parse_args()


def chosen_seeds(args: argparse.Namespace) -> list[Seed]:
    kinds = (True, False) if args.mixed else (args.untidy,)
    single = args.seed if args.show is None else args.show
    if single is not None:
        return [Seed(single, untidy, args.crossed, args.odd) for untidy in kinds]
    return [Seed(args.first_seed + index // len(kinds), kinds[index % len(kinds)], args.crossed, args.odd)
            for index in range(args.sites)]


def describe_site(result: SiteResult, untidy_misses: bool) -> str:
    lines = [case.describe(fault) for case in result.cases for fault in case.faults
             if fault != Fault.MISS or untidy_misses or not result.seed.untidy]
    lines += [f"blocker did not run as meant on {result.seed}: {options}" for options in sorted(result.lost_blockers)]
    lines += [f"crashes plain Slurm on {result.seed}: {request}" for request in result.crashing]
    steps = ", ".join(f"{step} {seconds:.0f}" for step, seconds in result.seconds.items())
    ending = f"ended in an exception:\n{result.error}" if result.error else "done"
    return "\n".join([*lines, f"site {result.seed} ({sum(result.seconds.values()):.0f} s: {steps}) {ending}"])


def shrink(results: Sequence[SiteResult], settings: Settings) -> None:
    failures = [(case, fault) for result in results for case in result.cases for fault in case.faults]
    if failures:
        case, fault = min(failures, key=lambda pair: (pair[1] in summary.TOLERATED, len(pair[0].request.options)))
        small = smallest(case, fault, settings)
        print(f"Smallest {fault.value}, from {case.seed} request {case.number}: {small.request}\n"
              f"plain Slurm: {small.outcome}\n{small.faults[fault]}")


def main() -> int:
    args = parse_arguments()
    settings = Settings(args.passes, args.fix_cases, args.keep)
    numbers = args.only or range(1, args.requests + 1)
    requests = {seed: {number: request for number, request in seed.requests(max(numbers, default=0)).items()
                       if number in numbers} for seed in chosen_seeds(args)}
    if args.show is not None:
        for seed, asked in requests.items():
            print(seed.describe(), "\n# requests", *(f"{n} {request}" for n, request in asked.items()), sep="\n")
        return 0

    def run(seed: Seed) -> SiteResult:
        result = run_site(seed, requests[seed], settings)
        print(describe_site(result, args.untidy_misses or bool(args.only)), flush=True)
        return result

    with ThreadPoolExecutor(args.parallel) as pool:
        results = list(pool.map(run, requests))
    print(f"\nSlurm {'.'.join(map(str, slurm_version()))}\n{summary.table(results, args.passes)}", flush=True)
    if args.shrink:
        shrink(results, settings)
    return int(summary.failed(results))


sys.exit(main())
