"""A fixed slice of the differential test; scripts/oracle runs it at length."""
from concurrent.futures import ThreadPoolExecutor

from harness.cluster import slurm_version
from harness.services import TOP
from oracle.compare import EDGES, UPDATES, Settings, run_site
from oracle.seeds import Seed

# Few requests can run on an untidy site, so it takes more of those.
SEEDS = [Seed(number, untidy) for untidy, count in ((False, 3), (True, 5)) for number in range(1, count + 1)]
CROSSED_SEEDS = [Seed(number, untidy, crossed=True) for untidy in (False, True) for number in (1, 2)]
# A known disagreement is listed by its site, so no two tests may share one.
UPDATE_SEEDS = [Seed(number, untidy, crossed=True) for untidy in (False, True) for number in (3, 4)]
REQUESTS = 30
KNOWN = TOP / "tests" / "oracle" / "known_disagreements.txt"


def compare(seeds, settings):
    with ThreadPoolExecutor(len(seeds)) as pool:
        results = list(pool.map(lambda seed: run_site(seed, seed.requests(REQUESTS), settings), seeds))
    errors = [f"{result.seed}: {result.error}" for result in results if result.error]
    assert not errors, "\n".join(errors)

    cases = [case for result in results for case in result.cases]
    release = "{}.{:02}".format(*slurm_version())
    found = {f"{release} | {case.seed} | {fault.value} | {case.number} | {case.request}": case.describe(fault)
             for case in cases for fault in case.faults}
    known = [line for line in KNOWN.read_text().splitlines()
             if line.startswith(tuple(f"{release} | {seed} |" for seed in seeds))]
    new, gone = [line for line in found if line not in known], [line for line in known if line not in found]
    assert not new and not gone, "\n".join([*(found[line] for line in new), f"\nAdd to {KNOWN.name}:", *new,
                                            f"\nRemove from {KNOWN.name}:", *gone])
    return cases


def test_no_job_breaks_a_rule_that_is_just_short_of_its_allocation():
    cases = compare(CROSSED_SEEDS, Settings([EDGES]))
    assert sum(case.rules_just_short for case in cases) >= 200


def test_no_update_takes_a_job_past_a_rule_or_keeps_it_from_starting():
    cases = compare(UPDATE_SEEDS, Settings([UPDATES]))
    assert sum(case.starts_after_its_update for case in cases) >= 20
    assert sum(case.update_meets_a_rule for case in cases) >= 10


def test_sgate_disagrees_with_plain_slurm_only_where_it_is_known_to():
    cases = compare(SEEDS, Settings(fix_cases=3))
    # Each pass must have had something to compare.
    for untidy in (False, True):
        some = [case for case in cases if case.seed.untidy == untidy]
        assert {case.outcome.fate for case in some} == {"starts", "pends", "refused"}
        assert sum(case.fixes_tried for case in some) >= 3
        assert sum(case.started_with_room for case in some) >= 10
        assert sum(case.starts_under_tight_cap for case in some) >= 10
