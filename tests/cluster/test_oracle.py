"""A fixed slice of the differential test; scripts/oracle runs it at length."""
from concurrent.futures import ThreadPoolExecutor

from harness.cluster import slurm_version
from harness.services import TOP
from oracle.compare import Settings, run_site
from oracle.seeds import Seed

# Few requests can run on an untidy site, so it takes more of those.
SEEDS = [Seed(number, untidy) for untidy, count in ((False, 3), (True, 5)) for number in range(1, count + 1)]
REQUESTS = 30
KNOWN = TOP / "tests" / "oracle" / "known_disagreements.txt"


def test_sgate_disagrees_with_plain_slurm_only_where_it_is_known_to():
    with ThreadPoolExecutor(len(SEEDS)) as pool:
        results = list(pool.map(lambda seed: run_site(seed, seed.requests(REQUESTS), Settings(fix_cases=3)), SEEDS))
    errors = [f"{result.seed}: {result.error}" for result in results if result.error]
    assert not errors, "\n".join(errors)

    cases = [case for result in results for case in result.cases]
    release = "{}.{:02}".format(*slurm_version())
    found = {f"{release} | {case.seed} | {fault.value} | {case.number} | {case.request}": case.describe(fault)
             for case in cases for fault in case.faults}
    known = [line for line in KNOWN.read_text().splitlines() if line.startswith(f"{release} |")]
    new, gone = [line for line in found if line not in known], [line for line in known if line not in found]
    assert not new and not gone, "\n".join([*(found[line] for line in new), f"\nAdd to {KNOWN.name}:", *new,
                                            f"\nRemove from {KNOWN.name}:", *gone])

    # Each pass must have had something to compare.
    for untidy in (False, True):
        some = [case for case in cases if case.seed.untidy == untidy]
        assert {case.outcome.fate for case in some} == {"starts", "pends", "refused"}
        assert sum(case.fixes_tried for case in some) >= 3
        assert sum(case.started_with_room for case in some) >= 10
        assert sum(case.starts_under_tight_cap for case in some) >= 10
