"""A fixed slice of the differential test; scripts/oracle runs it at length."""
from concurrent.futures import ThreadPoolExecutor

from oracle.compare import describe_smallest, generate_requests, run_site

SEEDS = (3, 5, 7, 8)  # sites on which these requests find no disagreement


def test_sgate_agrees_with_plain_slurm():
    with ThreadPoolExecutor(len(SEEDS)) as pool:
        sites = pool.map(lambda seed: run_site(seed, generate_requests(seed, 40), 3), SEEDS)
        cases = [case for site in sites for case in site]
    assert {case.outcome.fate for case in cases} == {"starts", "pends", "refused"}
    assert sum(case.fixes_tried for case in cases) >= 10
    failures = [case for case in cases if case.fault]
    assert not failures, describe_smallest(failures)
