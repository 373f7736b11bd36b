"""The long run: scripts/oracle --help."""
import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.cluster import slurm_version

from .compare import (BAD_FIX, FALSE_REFUSAL, MISS, OTHER_WORDS, OVERCOUNT, Case,
                      describe_smallest, generate_requests, run_site)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/oracle", description=__doc__)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--sites", type=int, default=32)
    parser.add_argument("--requests", type=int, default=100, help="per site")
    parser.add_argument("--fix-cases", type=int, default=10,
                        help="per site: refusals whose try: lines are really submitted")
    parser.add_argument("--parallel", type=int, default=11, help="clusters at a time")
    parser.add_argument("--keep", type=Path, help="reuse plain Slurm's outcomes from this folder")
    parser.add_argument("--no-shrink", action="store_true")
    args = parser.parse_args()

    def run(seed: int) -> list[Case]:
        cases = run_site(seed, generate_requests(seed, args.requests), args.fix_cases, args.keep)
        print(*(case for case in cases if case.fault), f"site {seed} done", sep="\n", flush=True)
        return cases

    with ThreadPoolExecutor(args.parallel) as pool:
        seeds = range(args.first_seed, args.first_seed + args.sites)
        cases = [case for site in pool.map(run, seeds) for case in site]
    failures = [case for case in cases if case.fault]

    def with_fate(fate: str) -> list[Case]:
        return [case for case in cases if case.outcome.fate == fate]

    def faults(name: str) -> int:
        return sum(case.fault == name for case in cases)

    never, refused = len(with_fate("pends")), with_fate("refused")
    print(f"Slurm {'.'.join(map(str, slurm_version()))}: {len(cases)} requests on {args.sites} sites")
    print(f"runnable: {len(with_fate('starts'))}, refused by sgate: {faults(FALSE_REFUSAL)}, "
          f"given less than sgate's lower bound: {faults(OVERCOUNT)}")
    print(f"never starting: {never}, refused by sgate: {never - faults(MISS)} "
          f"({1 - faults(MISS) / max(never, 1):.1%})")
    print(f"refused by Slurm: {len(refused)}, explained: {sum(case.refused for case in refused)}, "
          f"with another token or last line: {faults(OTHER_WORDS)}")
    print(f"try: lines submitted: {sum(case.fixes_tried for case in cases)} from "
          f"{sum(case.fixes_tried > 0 for case in cases)} refusals, "
          f"not started: {sum(len(case.bad_fixes) for case in cases)}", flush=True)
    if failures and not args.no_shrink:
        print(describe_smallest([case for case in failures if case.fault != MISS] or failures))
    wrong = sum(map(faults, (FALSE_REFUSAL, OVERCOUNT, OTHER_WORDS, BAD_FIX)))
    return int(wrong > 0 or faults(MISS) > never / 100)


sys.exit(main())
