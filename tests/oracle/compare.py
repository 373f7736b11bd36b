"""Runs one generated site with and without sgate, and names each disagreement."""
import hashlib
import itertools
import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Optional, Sequence

from harness.cluster import Cluster, slurm_version
from harness.output import fixes, slurms_own

from . import reference, requests, sites
from .reference import Outcome
from .requests import Request

FALSE_REFUSAL, MISS, OTHER_WORDS, BAD_FIX = "false refusal", "miss", "other words", "bad fix"
OVERCOUNT = "overcount"


@dataclass
class Case:
    seed: int
    request: Request
    said: str = ""  # by sbatch with sgate loaded
    outcome: Outcome = field(default_factory=lambda: Outcome(""))
    least: dict[str, int] = field(default_factory=dict)  # that `sgate check` says Slurm counts
    fixes_tried: int = 0
    bad_fixes: list[str] = field(default_factory=list)

    @property
    def refused(self) -> bool:
        return "sgate: " in self.said

    def overcounted(self) -> list[str]:
        """Where Slurm gave less than sgate's lower bound, a tighter limit would be misjudged."""
        amounts = re.findall(r"(cpu|mem|node|gres/gpu)=([\d.]+)([GT]?)", self.outcome.detail)
        asked = dict(option[2:].split("=") for option in self.request.options if "=" in option)
        cpus = int(asked.get("ntasks", 1)) * int(asked.get("cpus-per-task", 1))
        if amounts and int(amounts[0][1]) < cpus and "--overcommit" not in self.request.options:
            return []  # Slurm gave less than was asked for, as it can on partly busy nodes
        scale = {"": 1, "G": 1 << 10, "T": 1 << 20}
        return [f"{name} at least {self.least[name]}" for name, amount, unit in amounts
                if (float(amount) + 0.01) * scale[unit] < self.least.get(name, 0)]

    @property
    def fault(self) -> Optional[str]:
        fate = self.outcome.fate
        if self.refused and fate == "starts":
            return FALSE_REFUSAL
        if not self.refused and fate == "pends":
            return MISS
        if fate == "starts" and self.overcounted():
            return OVERCOUNT
        # The gate answers for one component before it can know of a fault in the next.
        if (fate == "refused" and "error: 0: " not in self.said
                and slurms_own(self.said) != slurms_own(self.outcome.detail)):
            return OTHER_WORDS
        return BAD_FIX if self.bad_fixes else None

    def __str__(self) -> str:
        return "\n".join([f"{self.fault} on site {self.seed}: {self.request}",
                          f"  Slurm {self.outcome.fate}: {self.outcome.detail.strip()} "
                          f"{self.outcome.state}",
                          *(f"  {line}" for line in self.said.splitlines()),
                          *(f"  sgate counts {text}" for text in self.overcounted()),
                          *(f"  did not start: {fix}" for fix in self.bad_fixes)])


def generate_site(seed: int) -> sites.GeneratedSite:
    return sites.Generator(seed, run_minute_caps=slurm_version() >= (24, 5)).generate()


def generate_requests(seed: int, count: int) -> list[Request]:
    generator = requests.Generator(seed, generate_site(seed), qos_lists=slurm_version() >= (24, 11))
    return [generator.request() for _ in range(count)]


def least_counted(cluster: Cluster, request: Request) -> dict[str, int]:
    if ":" in request.options or any("," in option for option in request.options):
        return {}  # the figures would be those of one component, partition or QOS
    result = cluster.run(["sgate", "--json", "check", *request.options, "--wrap=true"], request.user)
    return {name: bounds["least"] for name, bounds in json.loads(result.stdout)["counted"].items()}


def try_fixes(cluster: Cluster, case: Case) -> None:
    """Each one alone on the empty cluster, through the gate."""
    for fix in fixes(case.said):
        request = Request(case.request.user, (*case.request.options, *fix.split()))
        job, said = reference.submit(cluster, request, "fix")
        case.fixes_tried += 1
        if not job or not list(reference.started_jobs(cluster, {"fix": job})):
            case.bad_fixes.append(f"{fix} ({said.strip() or cluster.queue('%r')})")
        cluster.cancel_all()


def run_site(seed: int, asked: Sequence[Request], fix_cases: int = 0,
             keep: Optional[Path] = None) -> list[Case]:
    """`keep` is a folder for plain Slurm's outcomes, which do not change when sgate does."""
    site = generate_site(seed)
    cases = [Case(seed, request) for request in asked]
    method = Path(reference.__file__).read_text()
    digest = hashlib.sha256(repr((slurm_version(), site.site, asked, method)).encode()).hexdigest()
    kept = keep / f"{digest}.json" if keep else None
    with Cluster(site.site) as cluster:
        for case in cases:
            job, case.said = reference.submit(cluster, case.request, "gate")
            if job:
                cluster.admin(f"scancel {job}")
                case.least = least_counted(cluster, case.request)
        cluster.cancel_all()
        for case in [case for case in cases if fixes(case.said)][:fix_cases]:
            try_fixes(cluster, case)
        if kept and kept.exists():
            outcomes = [Outcome(**fields) for fields in json.loads(kept.read_text())]
        else:
            cluster.restart(job_submit="")
            outcomes = reference.observe(cluster, site, asked)
        for case, outcome in zip(cases, outcomes):
            case.outcome = outcome
        if misses := [case for case in cases if case.fault == MISS]:
            cluster.restart(job_submit="")
            again = reference.observe_afresh(cluster, site, [case.request for case in misses])
            for index, outcome in again.items():
                misses[index].outcome = outcome
    if kept:
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps([asdict(case.outcome) for case in cases]))
    return cases


def smallest(failure: Case) -> Case:
    """The same fault with as few of the request's options as still show it."""
    options = failure.request.options
    subsets = itertools.chain.from_iterable(itertools.combinations(options, size)
                                            for size in range(len(options)))
    smaller = [Request(failure.request.user, subset) for subset in itertools.islice(subsets, 100)]
    cases = run_site(failure.seed, smaller, len(smaller) if failure.fault == BAD_FIX else 0)
    return next((case for case in cases if case.fault == failure.fault), failure)


def describe_smallest(failures: Sequence[Case]) -> str:
    case = smallest(min(failures, key=lambda case: len(case.request.options)))
    site = generate_site(case.seed).site
    return "\n".join([f"Smallest failing case: {case}", site.conf,
                      f"AccountingStorageEnforce={site.enforce}", *site.accounts])
