"""Runs requests on a plain slurmctld and then with the gate, and holds the outcomes against each other."""
from typing import Sequence, Union

from .cluster import Cluster
from .daemon import wait_for
from .output import sgates_own, slurms_own

STARTS, PENDS = "starts", "pends"
Outcome = Union[str, list[str]]  # STARTS, PENDS, or the lines of Slurm's refusal


def _outcome(cluster: Cluster, arguments: str) -> tuple[Outcome, str]:
    result = cluster.sbatch(arguments)
    if result.returncode:
        return slurms_own(result.stderr), result.stderr
    try:
        # Only backfill starts a heterogeneous job, and it takes several cycles.
        wait_for(lambda: cluster.queue(options="-t CF"), "a start", 20 if " : " in arguments else 5)
        return STARTS, ""
    except TimeoutError:
        return PENDS, ""
    finally:
        cluster.cancel_all()


def compare_with_plain_slurm(cluster: Cluster, cases: Sequence[str]) -> dict[str, tuple[Outcome, str]]:
    """The gate must refuse what pends, and change no other outcome. The cluster must be plain, and have cloud nodes.

    The result has for each case its outcome on plain Slurm, and the refusal with the gate."""
    plain = {arguments: _outcome(cluster, arguments)[0] for arguments in cases}
    cluster.restart(job_submit="sgate")
    found = {}
    for arguments, outcome in plain.items():
        gated, said = _outcome(cluster, arguments)
        if outcome == PENDS:
            assert "can never start" in sgates_own(said), f"{arguments} pends, and with the gate: {gated}"
        else:
            assert gated == outcome, f"{arguments}: {outcome}, and with the gate: {gated}"
        found[arguments] = outcome, said
    return found
