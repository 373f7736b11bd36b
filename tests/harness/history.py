"""Fills slurmdbd with jobs of the past, which would take as long to run as the past did."""
from dataclasses import dataclass

from .cluster import Cluster
from .daemon import wait_for

CANCELLED, COMPLETED = 4, 3


@dataclass
class PastJobs:
    """Copies of one ended job, evenly spread over the last days."""
    job: int
    count: int
    days: float
    waited: int  # seconds from submission to its start, or to its end if it never started
    ran: int = 0


def add_history(cluster: Cluster, history: list[PastJobs]) -> None:
    database = f"mariadb --no-defaults -S {cluster.services.dir}/db.sock lab{cluster.port}"
    columns = [row.split()[0] for row in cluster.admin(f"{database} -Ne 'describe lab_job_table'").splitlines()]
    first_id = 1_000_000
    for past in history:
        end = f"(unix_timestamp() - 60 - floor(seq * {past.days * 86400 / past.count}))"
        values = {"job_db_inx": f"{first_id} + seq", "id_job": f"{first_id} + seq", "time_end": end,
                  "time_start": f"{end} - {past.ran}" if past.ran else "0",
                  "state": str(COMPLETED if past.ran else CANCELLED),
                  **dict.fromkeys(("time_submit", "time_eligible"), f"{end} - {past.ran + past.waited}")}
        cluster.run(database, timeout=3600, stdin=f"""
            insert into lab_job_table ({','.join(f'`{name}`' for name in columns)})
            select {','.join(values.get(name, f'`{name}`') for name in columns)}
            from lab_job_table, seq_1_to_{past.count} where id_job={past.job};""").check_returncode()
        first_id += past.count


def wait_for_command_lines(cluster: Cluster) -> None:
    """slurmdbd hears of a job after some seconds, and keeps an almost empty record of one that ends sooner."""
    jobs = set(cluster.queue("%A"))

    def recorded() -> bool:
        rows = cluster.admin(f"sacct -nXP -j {','.join(jobs)} -o JobIDRaw,SubmitLine").splitlines()
        return jobs <= {row.split("|")[0] for row in rows if "sbatch" in row}
    if jobs:
        wait_for(recorded, "the command lines")


def ended_job(cluster: Cluster, arguments: str, user: str, starts: bool) -> int:
    """Submits a job, and returns when slurmdbd has its end."""
    job = cluster.submit(arguments, user)
    if starts:
        cluster.wait_started(job)
    wait_for_command_lines(cluster)
    cluster.admin(f"scancel {job}")
    wait_for(lambda: "CANCELLED" in cluster.admin(f"sacct -nXP -j {job} -o State"), "the job's record")
    return job
