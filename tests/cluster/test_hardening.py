"""Odd requests, injected faults, other plugins, and a controller under change."""
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.cluster import Cluster, slurm_version
from harness.daemon import Daemon, wait_for
from harness.installation import PLUGINS, has_plugin, has_program
from harness.output import has_figures
from harness.restore import database_stopped, policy_restored
from harness.site import CLOUD, Site
from harness.tools import call, compiled

NODES = CLOUD + """
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
NodeName=n[1-8] Sockets=2 CoresPerSocket=4 ThreadsPerCore=1 RealMemory=8000
PartitionName=main Nodes=ALL Default=YES MaxTime=60
"""
ACCOUNTS = ["add account lab", "add user lab1,lab2 Account=lab MaxTRESPerJob=cpu=40"]
NO_VAL, NO_VAL16, HUGE = 0xfffffffe, 0xfffe, 0xfffffffd
SPREAD_JOB = 256
FORGED = "x\n[2000-01-01T00:00:00] forged\x1b[2J%n%s"
TEXT_FIELDS = ["account", "partition", "qos", "reservation", "features", "req_nodes", "exc_nodes",
               "array_inx", "licenses", "tres_per_node", "submit_line"]


@pytest.fixture(scope="module")
def shared(start):
    return start(Site(NODES, ACCOUNTS), policy="MaxNodes=2 MaxCores=12 MaxSubmitNodes=900")


@pytest.fixture
def cluster(shared):
    shared.cancel_all()
    with policy_restored(shared):
        yield shared


def test_odd_text_cannot_forge_a_line_of_the_gates(cluster):
    for field in TEXT_FIELDS:
        for text in (FORGED, "1000000*a", "300*(,[", "\xff\xfe"):
            call(cluster, 1, f"{field}={text}", "min_nodes=3")
    own = [line for line in cluster.log().split("\n") if "sgate: " in line]
    assert any("forged" in line for line in own) and not cluster.queue()
    assert all(len(line) < 1000 and line.isprintable() for line in own) and "internal fault" not in cluster.log()


REFUSED = "is refused"
# The fields of a request, and its outcome under MaxNodes=2 MaxCores=12 on Slurm 22.05.
ODD_REQUESTS = {
    f"min_cpus={NO_VAL} min_nodes=3": REFUSED,
    f"min_cpus={NO_VAL} req_nodes=n[1-3]": REFUSED,
    "min_cpus=0 min_nodes=3": REFUSED,
    "num_tasks=24": REFUSED,
    "min_cpus=24": REFUSED,
    "min_cpus=24 overcommit=1": REFUSED,
    "min_cpus=24 max_nodes=0 core_spec=1": REFUSED,
    f"min_nodes=1 max_nodes={NO_VAL + 1}": "starts with nodes=2 cpus=2",
    f"min_nodes=1 max_nodes={HUGE}": "starts with nodes=2 cpus=2",
    "min_nodes=2 shared=0": REFUSED,
    f"min_cpus={HUGE} num_tasks={HUGE} cpus_per_task=65533 pn_min_memory={2**64 - 3}": REFUSED,
    "min_nodes=2 ntasks_per_node=8": REFUSED,
    f"min_cpus={NO_VAL} min_nodes=2 ntasks_per_node=8": REFUSED,
    "min_nodes=2 pn_min_cpus=8": REFUSED,
    "min_nodes=2 cpus_per_task=8": REFUSED,
    f"min_cpus=8 num_tasks=8 bitflags={SPREAD_JOB}": "starts with nodes=2 cpus=8",
    "min_nodes=3 het_job_offset=1": REFUSED,
    "min_nodes=3 spank=SGATE_CLAIM=1 env=SLURM_SGATE_RULES=MaxNodes=9": REFUSED,
    "min_nodes=3 cpus_per_task=0 ntasks_per_node=0 ntasks_per_core=0 threads_per_core=0 time_limit=0": REFUSED,
    "min_cpus=24 exc_nodes=n1,n[2]": REFUSED,
    "min_cpus=24 req_nodes=500*n1,": REFUSED,
    "min_cpus=24 array_inx=+1": REFUSED,
    "min_cpus=24 tres_per_node=nonsense": REFUSED,
    "min_nodes=3 submit_line=sbatch\t--test-only": REFUSED,
}


def outcome_of(cluster, fields):
    [(error, _)] = call(cluster, 1, f"priority={NO_VAL}", *fields.split(" "))
    if error != 0:
        assert not cluster.queue()
        return REFUSED
    wait_for(lambda: cluster.queue("%T %r") != ["PENDING None"], "the scheduler to try the job")
    [(state, nodes, cpus, reason)] = [row.split(maxsplit=3) for row in cluster.queue("%T %D %C %r")]
    if state == "PENDING":
        return f"pends for {reason}"
    assert int(nodes) <= 2 and int(cpus) <= 12
    return f"starts with nodes={nodes} cpus={cpus}"


@pytest.mark.parametrize("fields", ODD_REQUESTS)
def test_no_odd_request_gets_past_the_caps(cluster, fields):
    outcome = outcome_of(cluster, fields)
    assert "internal fault" not in cluster.log()
    if slurm_version() < (23, 2):
        assert outcome == ODD_REQUESTS[fields]


def test_a_forged_command_line_does_not_slip_past_a_sum(cluster):
    cluster.set_policy("MaxSubmitNodes=3")
    calls = call(cluster, 6, "submit_line=sbatch --test-only")
    assert [error for error, _ in calls].count(0) == 3


def test_only_operators_may_ask_for_another_users_rules(cluster):
    ask = "sbatch --test-only --error=/sgate/probe/rules/60002 --wrap true"
    assert "MaxSubmitNodes" not in cluster.run(ask, "lab1").stderr
    assert "MaxSubmitNodes" in cluster.run(ask, "root").stderr


def test_no_probe_or_update_reveals_what_private_data_hides(start):
    conf = NODES.replace("=cloud", "=cloud,usage,nodes,partitions,jobs,users").replace("8000", "7717") + (
        "NodeName=rare Sockets=1 CoresPerSocket=23 RealMemory=7717\nPartitionName=secret Nodes=rare MaxTime=53\n")
    cluster = start(Site(conf, ["add account vault GrpTRES=cpu=61 GrpSubmitJobs=37", "add account lab Parent=vault",
                                "add account other MaxTRESPerJob=cpu=19", "add user lab1 Account=lab",
                                "add user lab2 Account=other"]), policy="MaxSubmitNodes=900")
    theirs = cluster.submit("--hold -t 5", "lab2")

    def told(user):
        text = ""
        for marker in ("", "--error=/sgate/probe", "--error=/sgate/probe/rules/60002", "--error=/sgate/probe/rules/-1"):
            for request in ("-n 64", "-a 1-40", "-p secret -t 99", "-p secret -N 1 -n 30", "--mem=99G", "-A other",
                            "-p secret --exclusive --mem=0 -t 5", "-p sekret", "-N 4294967293", "-n 40 : -n 40"):
                text += cluster.sbatch(f"{marker} --hold -A lab {request}", user).stderr
        return {secret for secret in ("vault", 61, 37, 53, 23, 7717, 19) if has_figures(text, secret)}
    assert told("lab1") == set()
    cluster.sacctmgr("modify user lab1 set AdminLevel=Operator")
    assert told("lab1") >= {"vault", 61, 37, 53, 23, 7717}
    answers = {cluster.run(f"scontrol update JobId={theirs} NumCPUs={cpus}", "lab4").stderr for cpus in (19, 20)}
    assert len(answers) == 1 and "refused update" not in cluster.log()
    cluster.sacctmgr("add user lab4 Account=other")
    cluster.sacctmgr("add coordinator Account=other Names=lab4")
    codes = [cluster.run(f"scontrol update JobId={theirs} NumCPUs={cpus}", "lab4").returncode for cpus in (19, 20)]
    assert codes == [0, 1]


@pytest.mark.skipif(not has_program("slurmrestd"), reason="this Slurm has no slurmrestd")
def test_rules_apply_through_slurmrestd(cluster):
    parsers = sorted(path.stem[-2:] for path in PLUGINS.glob("data_parser_v0_0_*.so"))
    version = "v0.0.38" if slurm_version() < (23, 11) else f"v0.0.{parsers[0] if parsers[0] >= '40' else '40'}"
    script = "#!/bin/sh\ntrue\n"

    def post(job):
        job = {"current_working_directory": "/", "hold": True, **job}
        if version == "v0.0.38":
            body = {"script": script, "job": {**job, "environment": {"A": "b"}, "nodes": str(job["nodes"])}}
        else:
            body = {"job": {**job, "script": script, "environment": ["A=b"], "nodes": str(job["nodes"])}}
        text = json.dumps(body)
        request = (f"POST /slurm/{version}/job/submit HTTP/1.1\r\nContent-Type: application/json\r\n"
                   f"Connection: close\r\nContent-Length: {len(text)}\r\n\r\n{text}")
        api = "slurmctld" if slurm_version() >= (23, 11) else version
        # slurmrestd trusts a pipe only if it belongs to the user.
        return cluster.run(f"sh -c 'cat | slurmrestd -a rest_auth/local -s openapi/{api}'", "lab1", request,
                           {"SLURMRESTD_SECURITY": "disable_unshare_sysv,disable_unshare_files"}).stdout
    assert "accounting" in post({"nodes": 3}) and not cluster.queue()
    post({"nodes": 1, "account": FORGED})
    post({"nodes": 1, "partition": "a" * 100_000})
    assert not cluster.queue()
    post({"nodes": 2})
    assert len(cluster.queue()) == 1


@pytest.mark.skipif(not has_plugin("job_submit_lua"), reason="this Slurm has no Lua")
def test_it_judges_what_a_lua_plugin_has_made_of_the_job(start):
    cluster = start(Site(NODES), job_submit="")
    (cluster.dir / "job_submit.lua").write_text("""
        function slurm_job_submit(job) slurm.log_user("from lua"); job.time_limit = tonumber(job.comment); return 0 end
        function slurm_job_modify() return 0 end""")
    cluster.restart(job_submit="lua,sgate")
    assert cluster.sbatch("-t 99 --comment=5").returncode == 0
    errors = cluster.sbatch("-t 5 --comment=99").stderr
    assert errors.index("from lua") < errors.index("PartitionTimeLimit")


@pytest.mark.skipif(not has_plugin("job_submit_lua"), reason="this Slurm has no Lua")
def test_check_passes_on_why_a_later_plugin_refuses_the_job(start):
    cluster = start(Site(NODES), job_submit="")
    (cluster.dir / "job_submit.lua").write_text("""
        function slurm_job_submit() slurm.log_user("name your project"); return slurm.ERROR end
        function slurm_job_modify() return 0 end""")
    cluster.restart(job_submit="sgate,lua")
    result = cluster.run("sgate check --wrap true", "lab1")
    assert result.returncode == 1 and "Slurm refuses this job" in result.stdout and "name your project" in result.stdout


def test_a_fault_at_any_allocation_accepts_the_job(start):
    cluster = start(Site(NODES, ACCOUNTS), policy="MaxSubmitCores=5000 Layout=balanced")
    if cluster.controller_env:
        pytest.skip("a sanitizer has its own allocator")
    plan = cluster.dir / "faults"
    cluster.controller_env = {"LD_PRELOAD": str(compiled("faults", "-shared", "-fPIC")), "FAULTS": str(plan)}
    cluster.restart()
    for number in range(1, 120):
        plan.write_text(f"{number} {'mx'[number % 2]}")
        assert call(cluster, 1, "num_tasks=3", f"spank=_SLURM_SPANK_OPTION_sgate_once={number}")[0][0] == 0
    errors = []
    for number in range(1, 40):
        plan.write_text(f"{number} m")
        errors.append(call(cluster, 1, "num_tasks=41")[0][0])
    plan.unlink()
    [(refusal, _)] = call(cluster, 1, "num_tasks=41")
    # std::stable_sort gets by without its buffer, and the verdict then stands.
    assert set(errors) <= {0, refusal} and 30 < errors.count(0) and refusal != 0
    assert 1 <= cluster.log().count("internal fault") <= 5


def test_submissions_go_on_through_reloads_database_changes_and_an_outage(cluster):
    stop = threading.Event()

    def flood(user):
        verdicts = set()
        while not stop.is_set():
            verdicts |= {("small", error == 0 or (error, said))
                         for error, said in call(cluster, 5, "num_tasks=2", user=user)}
            verdicts |= {("large", error == 0) for error, _ in call(cluster, 50, "num_tasks=41", user=user)}
            cluster.run("scancel --me", user)
        return verdicts
    with ThreadPoolExecutor(2) as pool:
        floods = [pool.submit(flood, user) for user in ("lab1", "lab2")]
        try:
            for n in range(3):
                cluster.set_policy("", f"Group=students MaxSubmitNodes={5000 + n} SubmitRate=9999/1\n")
                cluster.admin(f"sacctmgr -i add user lab{5 + n} Account=lab")
            with database_stopped(cluster):
                assert all(error != 0 for error, _ in call(cluster, 200, "num_tasks=41"))
        finally:
            stop.set()
    assert [flood.result() for flood in floods] == [{("small", True), ("large", False)}] * 2


def test_a_backup_controller_takes_over_with_keys_and_sums(start):
    conf = NODES + ("SlurmctldHost=backup(127.0.0.2)\nSlurmctldTimeout=4\nMessageTimeout=3\n"
                    "CommunicationParameters=NoCtldInAddrAny\n")
    with open("/etc/hosts", "a") as hosts:
        hosts.write("127.0.0.2 backup\n")
    cluster = start(Site(conf), policy="MaxSubmitNodes=2")
    job = cluster.submit("--once=kept --hold -N 2")
    # To the backup, "localhost" would be itself.
    own_conf = cluster.dir / "backup.conf"
    own_conf.write_text((cluster.dir / "slurm.conf").read_text().replace("Host=localhost(", "Host=primary(")
                        .replace("slurmctld.pid", "backup.pid"))
    cluster.daemons["backup"] = Daemon(["unshare", "--uts", "sh", "-c", "hostname backup; exec slurmctld -D"],
                                       cluster.dir / "backup.out",
                                       {**cluster.env, **cluster.controller_env, "SLURM_CONF": str(own_conf)})
    cluster.daemons["backup"].wait_until(lambda: "background mode" in cluster.log() or "standby" in cluster.log())
    cluster.daemons["slurmctld"].stop()
    cluster.daemons["slurmctld"] = cluster.daemons["backup"]
    wait_for(lambda: cluster.run("squeue").returncode == 0, "the takeover", 120)
    assert f"already submitted as job {job}" in cluster.sbatch("--once=kept").stderr
    assert "no room now" in cluster.sbatch().stderr


def test_a_node_range_from_zero_is_refused_like_any_other():
    conf = CLOUD + """SelectTypeParameters=CR_Core_Memory
NodeName=n[1-4] CPUs=8 RealMemory=8000
PartitionName=main Nodes=ALL Default=YES MaxTime=60 MaxMemPerCPU=1000
"""
    with Cluster(Site(conf), policy="MinGPUs=1 MaxCores=2 MaxSockets=1") as cluster:
        for arguments in ("-n 4", "-n 4 -t 90 --mem=9000", "--ntasks-per-node=2 --mem=4000"):
            assert "can never start" in cluster.sbatch(f"-N 0-4 {arguments}").stderr
