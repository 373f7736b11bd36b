"""sgate doctor: each finding has a cluster that gives it, and its fix makes one that does not."""
import dataclasses
import json
import re
import struct
from pathlib import Path

import pytest

from harness.cluster import Cluster, slurm_version
from harness.installation import PLUGINS
from harness.daemon import wait_for
from harness.restore import database_stopped
from harness.site import CLOUD, LIVE, Site

NODES = CLOUD + """
MessageTimeout=2
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=1000
NodeName=a[1-6] Sockets=2 CoresPerSocket=4 ThreadsPerCore=1 RealMemory=16000
NodeName=b[1-2] Sockets=2 CoresPerSocket=8 ThreadsPerCore=1 RealMemory=64000
"""
SMALL = "PartitionName=small Nodes=a[1-6] Default=YES MaxTime=60\n"
BIG = "PartitionName=big Nodes=b[1-2] MaxTime=60\n"
SOUND = SMALL + BIG
CONFINED = "TaskPlugin=task/cgroup,task/affinity\n"
ACCOUNTS = ["add qos capped MaxTRESPerUser=cpu=64", "add account lab",
            "add user lab1,lab2,lab3,lab4 Account=lab QOS=capped DefaultQOS=capped"]


def restart(cluster):
    """Start the controller on the files as they are now."""
    cluster.daemons["slurmctld"].stop()
    cluster.start_controller(*([] if cluster.site.slurmds else ["-c"]))


def configure(cluster, conf, cgroup="", **site):
    cluster.site = dataclasses.replace(cluster.site, conf=conf, **site)
    cluster.write_conf()
    with (cluster.dir / "cgroup.conf").open("a") as file:
        file.write(cgroup)
    restart(cluster)


def doctor(cluster, options="", code=None, **how):
    result = cluster.run(f"sgate --json doctor {options}", **how)
    report = json.loads(result.stdout)
    assert list(report) == ["schema", "findings", "notes"] and report["schema"] == 1
    for finding in report["findings"]:
        assert list(finding) == ["id", "severity", "summary", "evidence", "fix"]
        assert all(finding.values())
    assert result.returncode == (code or bool(report["findings"])), result.stderr
    return report


def ids(report):
    return [finding["id"] for finding in report["findings"]]


def only(report, name):
    assert ids(report) == [name], report
    return report["findings"][0]


def noted(report, text):
    return any(text in note for note in report["notes"])


def edits(finding):
    return re.findall(r"(?:replace|add this to|at the end of) (/[^\s:,]+)(?::([\d-]+))?.*\n  (.*)",
                      finding["fix"])


def follow(changes):
    """Edit the files exactly as a fix says."""
    assert changes
    for name, number, line in changes:
        lines = Path(name).read_text().splitlines()
        at = slice(int(number.split("-")[0]) - 1, int(number.split("-")[-1])) if number else slice(len(lines), None)
        lines[at] = [line]
        Path(name).write_text("\n".join(lines) + "\n")


def assert_cured(cluster, changes):
    follow(changes)
    restart(cluster)
    assert doctor(cluster)["findings"] == []


def seen_from(cluster, old, new):
    """The options for a client whose slurm.conf differs from the controller's."""
    path = cluster.dir / "client.conf"
    path.write_text((cluster.dir / "slurm.conf").read_text().replace(old, new))
    return {"env": {"SLURM_CONF": str(path)}}


def built_for(source, folder, major=0, micro=0):
    """A copy of a plugin, as if for a later Slurm. Returns that release's name."""
    def packed(version):
        return struct.pack("=I", version[0] << 16 | version[1] << 8 | version[2])
    now = slurm_version()
    later = (now[0] + major, now[1], now[2] + micro)
    content = Path(source).read_bytes()
    assert packed(now) in content
    folder.mkdir(exist_ok=True)
    (folder / Path(source).name).write_bytes(content.replace(packed(now), packed(later)))
    return "{}.{:02}.{}".format(*later)


@pytest.fixture(scope="module")
def plain(start):
    return start(Site(NODES + SOUND))


@pytest.fixture
def cluster(plain):
    """A sound cluster, which is made sound again if the test restarts it."""
    controller = plain.daemons["slurmctld"]
    yield plain
    plain.job_submit = "sgate"
    plain.write_policy("")
    if plain.daemons["slurmctld"] is not controller:
        configure(plain, NODES + SOUND)


@pytest.fixture(scope="module")
def live(start):
    return start(Site.live(ACCOUNTS))


@pytest.fixture
def accounted(live):
    """The live cluster, which gets its slurm.conf back if the test restarts it."""
    controller, site = live.daemons["slurmctld"], live.site
    yield live
    live.cancel_all()
    if live.daemons["slurmctld"] is not controller:
        configure(live, site.conf, enforce=site.enforce)


def test_a_sound_cluster_has_no_findings(cluster, live):
    assert doctor(live) == doctor(live, user="lab1") == {"schema": 1, "findings": [], "notes": []}
    result = cluster.run("sgate doctor")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.endswith("No findings.\n")


def test_wrong_usage(plain):
    for options in ("--bogus", "extra", "--rules", "--rules ''", "--rules /nowhere",
                    "--plugstack /nowhere", "--plugstack /run"):
        assert plain.run(f"sgate doctor {options}").returncode == 64, options


@pytest.mark.parametrize("plugins, name, line", [
    ("", "plugin-not-loaded", "JobSubmitPlugins=sgate"),
    ("sgate,logging", "plugin-not-last", "JobSubmitPlugins=logging,sgate")])
def test_the_plugin_list(cluster, plugins, name, line):
    cluster.restart(job_submit=plugins)
    finding = only(doctor(cluster), name)
    assert finding["fix"].endswith(line)
    follow(edits(finding))
    assert "right already" in only(doctor(cluster), name)["fix"]
    restart(cluster)
    assert ids(doctor(cluster)) == []


def test_a_plugin_that_the_next_start_would_drop(cluster):
    report = doctor(cluster, **seen_from(cluster, "JobSubmitPlugins", "#JobSubmitPlugins"))
    assert "will drop" in only(report, "plugin-not-loaded")["summary"]


def test_slurm_upgraded_on_disk_and_not_restarted(cluster):
    upgrade = cluster.dir / "upgrade"
    release = built_for(f"{PLUGINS}/sched_backfill.so", upgrade, micro=1)
    client = seen_from(cluster, "PluginDir=", f"PluginDir={upgrade}:")
    finding = only(doctor(cluster, **client), "plugin-version")  # SPANK ignores the micro release
    assert f"installed Slurm is {release}" in finding["evidence"] and release in finding["fix"]
    assert "running slurmctld is {}.{:02}.{}".format(*slurm_version()) in finding["evidence"]

    built_for(cluster.plugins / "job_submit_sgate.so", upgrade, micro=1)
    only(doctor(cluster, **client), "restart-pending")
    built_for(f"{PLUGINS}/sched_backfill.so", upgrade, major=1)
    assert ids(doctor(cluster, **client)) == ["plugin-version", "spank-version"]


def test_a_controller_that_the_plugin_keeps_from_starting(cluster):
    stale = cluster.dir / "stale"
    release = built_for(cluster.plugins / "job_submit_sgate.so", stale, micro=1)
    cluster.daemons["slurmctld"].stop()
    try:
        report = doctor(cluster, code=69)
        assert ids(report) == [] and noted(report, "needs the controller")
        client = seen_from(cluster, str(cluster.plugins), str(stale))
        assert cluster.run("slurmctld -D -i", timeout=30, **client).returncode != 0
        assert release in only(doctor(cluster, code=69, **client), "plugin-version")["evidence"]

        rules = cluster.dir / "offline.conf"
        rules.write_text("CpuBind=cores\n")
        assert "binding-unconstrained" in ids(doctor(cluster, f"--rules {rules}"))
    finally:
        cluster.start_controller()


def test_a_missing_or_damaged_plugin(cluster):
    folder = cluster.dir / "damaged"
    folder.mkdir()
    client = seen_from(cluster, str(cluster.plugins), str(folder))
    assert str(folder) in only(doctor(cluster, **client), "plugin-missing")["evidence"]
    whole = (cluster.plugins / "job_submit_sgate.so").read_bytes()
    for content in (b"", b"text\n" * 99, whole[:len(whole) // 2],
                    whole[:40] + b"\xff" * 8 + whole[48:]):
        (folder / "job_submit_sgate.so").write_bytes(content)
        assert "damaged" in only(doctor(cluster, **client), "plugin-missing")["evidence"]
    (folder / "job_submit_sgate.so").chmod(0o600)
    report = doctor(cluster, user="lab1", **client)
    assert ids(report) == [] and noted(report, "may not read")


def test_a_plugin_that_is_missing_is_not_to_be_loaded(cluster):
    cluster.restart(job_submit="")
    try:
        report = doctor(cluster, **seen_from(cluster, f":{cluster.plugins}", ""))
    finally:
        cluster.restart(job_submit="sgate")
    [finding] = [finding for finding in report["findings"] if finding["id"] == "plugin-not-loaded"]
    assert "plugin-missing" in ids(report) and "JobSubmitPlugins" not in finding["fix"]


def test_a_login_node_needs_neither_the_gate_nor_the_rules(cluster):
    cluster.write_policy("rules=/nowhere")
    client = seen_from(cluster, f":{cluster.plugins}", "")
    assert ids(doctor(cluster, **client)) == ["policy-invalid", "plugin-missing"]
    path = Path(client["env"]["SLURM_CONF"])
    path.write_text(path.read_text().replace("Host=localhost(127.0.0.1)", "Host=head(127.0.0.1)"))
    report = doctor(cluster, **client)
    assert ids(report) == [] and noted(report, "/nowhere") and noted(report, "job_submit_sgate.so")


@pytest.mark.parametrize("line, name", [
    ("required spank_sgate.so help=x", "spank-required"),
    ("optional /nowhere/spank_sgate.so help=x", "spank-missing")])
def test_the_plugstack_line(cluster, line, name):
    cluster.plugstack.write_text(f"# site\n{line}\n")
    finding = only(doctor(cluster), name)
    assert finding["fix"].endswith("spank_sgate.so help=x")
    follow(edits(finding))
    assert ids(doctor(cluster)) == []


def test_no_plugstack_line_is_only_a_note(cluster):
    cluster.write_policy(None)
    report = doctor(cluster)
    assert ids(report) == [] and noted(report, "no line for spank_sgate.so")


def test_the_live_policy(cluster):
    for rules, name, evidence in [
            ("MaxNodez=2", "policy-invalid", "did you mean MaxNodes?"),
            ("Max\x1b[2J=2", "policy-invalid", "Max\\x1b[2J"),
            ("User=ghost MaxNodes=2", "policy-ignored", "no user 'ghost'"),
            ("Partition=smal MaxNodes=2", "policy-unknown-partition", "did you mean small?")]:
        cluster.write_policy("", f"User=lab1 Partition=small MaxNodes=4\n{rules}\n")
        finding = only(doctor(cluster), name)
        assert evidence in finding["evidence"] and "rules.conf:2" in finding["fix"]
    cluster.write_policy("", "User=lab1 Partition=small MaxNodes=4\n")
    assert ids(doctor(cluster)) == []


def test_an_unreadable_file_is_a_note(cluster):
    secret = cluster.dir / "secret.conf"
    secret.write_text("MaxNodez=2\n")
    secret.chmod(0o600)
    cluster.write_policy(f"rules={secret}")
    report = doctor(cluster, user="lab1")
    assert ids(report) == [] and noted(report, "Permission denied")


@pytest.mark.parametrize("env", [{}, {"SLURM_CONF": "/nowhere/slurm.conf"},
                                 {"SLURM_CONF": "/run/sgate/none.conf"}])
def test_candidates_stand_in_for_the_live_files(cluster, env):
    cluster.write_policy("", "Broken\n")
    rules, stack = cluster.dir / "new.conf", cluster.dir / "new-stack.conf"
    rules.write_text("MaxNodes=2\n")
    stack.write_text(f"optional {cluster.plugins}/spank_sgate.so rules=not-yet.conf\n")
    assert ids(doctor(cluster, f"--rules {rules}", env=env)) == []
    assert ids(doctor(cluster, f"--plugstack {stack} --rules {rules}", env=env)) == []
    finding = only(doctor(cluster, f"--plugstack {stack}", env=env), "policy-invalid")
    assert "not-yet.conf" in finding["evidence"]
    rules.write_text("\nMaxNodes=two\n")
    finding = only(doctor(cluster, f"--rules {rules}", env=env), "policy-invalid")
    assert finding["evidence"].startswith(f"{rules}:2: ")
    if env:
        assert noted(doctor(cluster, code=69, env=env), "cannot load Slurm's configuration")


def test_complete_wait(cluster):
    configure(cluster, NODES + "CompleteWait=32\n" + SMALL + "PartitionName=long Nodes=a[1-4]\n")
    assert ids(doctor(cluster)) == []  # partitions that overlap would wait anyway
    configure(cluster, NODES + "CompleteWait=32\n" + SOUND)
    finding = only(doctor(cluster), "completing-frag")
    assert finding["fix"].endswith("batch_sched_delay=0,reduce_completing_frag")
    assert_cured(cluster, edits(finding))


def test_a_line_of_an_included_file_is_edited_there(cluster):
    extra = cluster.dir / "extra.conf"
    extra.write_text("# large\npartitionname=big \\\n Nodes = b[1-2] DefMemPerNode=99000 # too much\n")
    configure(cluster, NODES + SMALL + "Include extra.conf\n")
    changes = edits(only(doctor(cluster), "defaults-never-start"))
    assert changes == [(str(extra), "2-3", "partitionname=big Nodes=b[1-2] DefMemPerCPU=4000")]
    assert_cured(cluster, changes)


def test_spanning_partitions_share_a_finding_with_nothing_to_paste(cluster):
    wide = "PartitionName=all Nodes=ALL Default=YES\nPartitionName=spare Nodes=ALL\n"
    configure(cluster, NODES + SOUND.replace(" Default=YES", "") + wide)
    finding = only(doctor(cluster), "spanning-partition")
    assert finding["summary"].endswith("all, spare") and not edits(finding)


def test_only_the_nodes_that_are_in_many_partitions_are_named(cluster):
    lines = [f"PartitionName=p{n} Nodes=a[1-{n}]\n" for n in range(1, 6)]
    configure(cluster, NODES + BIG + "".join(lines[:4]))
    assert ids(doctor(cluster)) == []
    configure(cluster, NODES + BIG + "".join(lines))
    finding = only(doctor(cluster), "many-partitions")
    assert finding["evidence"].startswith("a1 is in p1, p2, p3, p4, p5") and not edits(finding)


@pytest.mark.parametrize("old, new, name, evidence", [
    (" RealMemory=64000", "", "no-real-memory", "b[1-2] have no RealMemory"),
    ("DefMemPerCPU=1000", "DefMemPerCPU=3000", "default-memory-too-large", "5 of a node's 8 CPUs"),
    ("MessageTimeout", "MaxArraySize=20000\nMessageTimeout", "array-above-job-count", "MaxJobCount=10000")])
def test_settings_that_refuse_sound_jobs(cluster, old, new, name, evidence):
    configure(cluster, NODES.replace(old, new) + SOUND)
    [finding] = [each for each in doctor(cluster)["findings"] if each["id"] == name]
    assert evidence in finding["evidence"] and not edits(finding)


@pytest.mark.parametrize("name", Site.names())
def test_pasting_every_line_loses_no_job_and_opens_no_node(name):
    def access():
        fields = r"\b(PartitionName|Nodes|State|Default|Allow\w+|Deny\w+|RootOnly|Hidden|QoS)=(\S+)"
        return re.findall(fields, cluster.admin("scontrol -a show partitions"))

    def runnable():
        cases = [case for case in cluster.site.cases if case["stock"] == "runs" and " : " not in case["arguments"]]
        return [case for case in cases
                if cluster.sbatch(f"--test-only {case['arguments']}", case["user"]).returncode == 0]
    site = Site.load(name)
    site.conf += "CompleteWait=30\n"
    with Cluster(site, policy="Layout=any CpuBind=cores") as cluster:
        before = access(), runnable()
        follow([edit for finding in doctor(cluster)["findings"] for edit in edits(finding)])
        restart(cluster)
        assert before[1] and (access(), runnable()) == before


def test_default_memory_that_no_node_has(cluster):
    configure(cluster, NODES + SMALL + BIG.replace("\n", " DefMemPerNode=99000\n"))
    assert cluster.sbatch("-p big").returncode == 1
    finding = only(doctor(cluster), "defaults-never-start")
    assert finding["fix"].endswith("PartitionName=big Nodes=b[1-2] MaxTime=60 DefMemPerCPU=4000")
    assert_cured(cluster, edits(finding))
    cluster.wait_started(cluster.submit("-p big"))


def test_binding_needs_confinement_and_affinity(cluster):
    for policy in ("Layout=socket", "MpiMapping=auto"):
        cluster.write_policy(policy)
        assert policy in only(doctor(cluster), "binding-unconstrained")["evidence"]
    for policy in ("Layout=any CpuBind=off", "mode=log Layout=socket"):
        cluster.write_policy(policy)
        assert ids(doctor(cluster)) == []
    cluster.write_policy("", "Group=students CpuBind=cores\n")
    report = doctor(cluster)
    assert ids(report) == ["binding-unconstrained", "binding-without-affinity"]
    assert_cured(cluster, edits(report["findings"][0]))
    configure(cluster, NODES + SOUND + CONFINED, "ConstrainCores=no\n")
    assert_cured(cluster, edits(only(doctor(cluster), "binding-unconstrained")))


def test_binding_with_oversubscribe(cluster):
    shared = BIG.replace("\n", " OverSubscribe=FORCE:2\n")
    configure(cluster, NODES + CONFINED + SMALL + shared, "ConstrainCores=yes\n")
    cluster.write_policy("", "Partition=small Layout=socket\n")
    assert ids(doctor(cluster)) == []
    cluster.write_policy("CpuBind=cores", "User=lab1 Layout=socket\n")
    [exempt] = edits(only(doctor(cluster), "binding-oversubscribed"))
    follow([exempt])
    assert ids(doctor(cluster)) == []


def test_text_fits_80_columns_and_says_what_json_says(cluster):
    cluster.write_policy("Layout=socket")
    configure(cluster, NODES + "CompleteWait=9\n" + SOUND + "PartitionName=all Nodes=ALL\n")
    result = cluster.run("sgate doctor")
    report = doctor(cluster)
    assert result.returncode == 1 and re.findall(r"\[([a-z-]+)\]:", result.stdout) == ids(report)
    assert len(ids(report)) == 3
    verbatim = [f"    {edit[2]}" for finding in report["findings"] for edit in edits(finding)]
    lines = result.stdout.splitlines()
    assert set(verbatim) <= set(lines)
    assert all(len(line) <= 80 for line in lines if line not in verbatim)


def test_private_data_is_noted(cluster):
    hidden = NODES.replace("PrivateData=cloud", "PrivateData=cloud,jobs,nodes,partitions,usage")
    configure(cluster, hidden + SOUND + "PartitionName=all Nodes=ALL\n")
    report = doctor(cluster, user="lab1")
    assert ids(report) == [] and noted(report, "the partitions") and noted(report, "users' jobs")
    report = doctor(cluster)
    assert ids(report) == ["spanning-partition"] and not noted(report, "PrivateData")


@pytest.mark.parametrize("enforce, names", [
    ("", ["limits-not-enforced", "qos-not-enforced"]), ("limits", ["qos-not-enforced"])])
def test_limits_that_are_not_enforced(accounted, enforce, names):
    def complaint():
        return accounted.sbatch("--hold --qos=normal").stderr
    configure(accounted, LIVE, enforce=enforce)
    report = doctor(accounted)
    assert ids(report) == names
    assert complaint() == ""
    assert all("QOS capped (MaxTRESPerUser)" in each["evidence"] for each in report["findings"])
    assert_cured(accounted, edits(report["findings"][0]))
    assert "Invalid qos" in complaint()


def test_a_default_time_that_can_never_start(accounted):
    accounted.sacctmgr("modify user lab3 set MaxSubmitJobs=0")  # shut out on purpose
    try:
        assert ids(doctor(accounted)) == []
    finally:
        accounted.sacctmgr("modify user lab3 set MaxSubmitJobs=-1")
    accounted.sacctmgr("modify user lab2 set MaxWall=8-0")
    try:
        assert "can never start" in accounted.sbatch(user="lab2").stderr
        finding = only(doctor(accounted), "defaults-never-start")
        assert "user lab2" in finding["evidence"]
        assert finding["fix"].endswith("MaxTime=7-0 DefaultTime=7-00:00:00")
        assert_cured(accounted, edits(finding))
        accounted.wait_started(accounted.submit(user="lab2", script="true"))
    finally:
        accounted.sacctmgr("modify user lab2 set MaxWall=-1")


def test_rules_that_name_no_account_or_qos(accounted):
    try:
        accounted.write_policy("", "Account=labs MaxNodes=1\nQOS=caped MaxNodes=1\nAccount=LAB QOS=capped MaxNodes=2\n")
        report = doctor(accounted)
        assert ids(report) == ["policy-unknown-account", "policy-unknown-qos"]
        assert "did you mean capped?" in report["findings"][1]["evidence"]
    finally:
        accounted.write_policy("")


def test_an_association_without_a_uid():
    with Cluster(Site(NODES + SOUND, [*ACCOUNTS, "add user ghost Account=lab"])) as cluster:
        assert "ghost" in only(doctor(cluster), "association-without-uid")["evidence"]
        assert "has not linked it to your uid" in cluster.sbatch(user="lab5").stderr


def test_the_number_of_requests_is_fixed(live):
    live.admin("sdiag --reset")
    doctor(live, user="lab4")
    assert re.search(r"lab4 +\( *\d+\) count:6 ", live.admin("sdiag"))


def floods_of(cluster, user):
    return [each for each in doctor(cluster)["findings"] if f"user {user} " in each["summary"]]


# Floods stay in Slurm's memory, so these come last.
def test_a_flood_of_short_jobs(live):
    array = live.submit("-o /dev/null --array=1-99", "lab1", "true")
    wait_for(lambda: not live.queue(), "the jobs to end", 180)
    assert floods_of(live, "lab1") == []
    live.run("srun true", "lab1").check_returncode()
    [finding] = wait_for(lambda: floods_of(live, "lab1"), "the last job to end")
    assert finding["id"] == "short-job-flood" and finding["evidence"].startswith("100 jobs")
    assert f"JobId={array} ArrayTaskThrottle" in finding["fix"]


def test_a_flood_of_failing_jobs(live):
    for _ in range(49):
        live.submit("-o /dev/null", "lab2", "false")
    wait_for(lambda: not live.queue(), "the jobs to end", 180)
    assert floods_of(live, "lab2") == []
    live.submit("-o /dev/null", "lab2", "false")
    [finding] = wait_for(lambda: floods_of(live, "lab2"), "the last job to end")
    assert finding["id"] == "failing-job-flood" and finding["evidence"].startswith("50 jobs")
    rule = finding["fix"].splitlines()[-1]
    assert "User=lab2 SubmitRate=" in rule
    (live.dir / "rate.conf").write_text(rule)
    assert ids(doctor(live, f"--rules {live.dir}/rate.conf")) == []


def test_a_flood_of_steps(live):
    job = live.submit("-n 8 -N 1 -o /dev/null", "lab3")
    live.wait_started(job)
    srun = f"srun --jobid={job} --overlap -n 1"
    live.run(["sh", "-c", f"seq 99 | xargs -P 8 -I % {srun} true"], "lab3").check_returncode()
    assert floods_of(live, "lab3") == []
    live.run(f"{srun} false", "lab3")
    [finding] = wait_for(lambda: floods_of(live, "lab3"), "slurmdbd to record the steps")
    assert finding["id"] == "step-flood" and "100 steps" in finding["evidence"]
    assert "1 of them failed" in finding["evidence"] and f"job {job}" in finding["evidence"]
    try:
        follow(edits(finding))
        assert "steprate=" in live.plugstack.read_text() and "policy-invalid" not in ids(doctor(live))
    finally:
        live.write_policy("")

    with database_stopped(live):
        report = doctor(live)
        assert "step-flood" not in ids(report) and noted(report, "slurmdbd did not list")
        with live.spawn(f"{srun} sleep 600", "lab3"):
            try:
                [finding] = wait_for(lambda: floods_of(live, "lab3"), "the step to start")
                assert "running jobs went through 100 steps" in finding["evidence"]
            finally:
                live.cancel_all()
