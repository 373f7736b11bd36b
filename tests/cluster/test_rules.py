"""The rules on GPUs, memory, sockets, whole nodes, time and options, and the selectors that go with them."""
import datetime
import json
import re

import pytest

from harness.cluster import slurm_version
from harness.daemon import wait_for
from harness.output import fixes, has_figures, sgates_own, unwrapped
from harness.placement import reserve_cores, started
from harness.services import TOP
from harness.site import CLOUD, Site

NODES = CLOUD + """
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=1000
GresTypes=gpu
NodeName=x[1-8] Sockets=2 CoresPerSocket=20 ThreadsPerCore=1 RealMemory=192000
NodeName=g[1-4] Sockets=2 CoresPerSocket=32 ThreadsPerCore=1 RealMemory=512000 Gres=gpu:a100:4
NodeName=m[1-2] Sockets=4 CoresPerSocket=8 ThreadsPerCore=2 RealMemory=1500000 Features=fat
PartitionName=xeon40 Nodes=x[1-8] Default=YES MaxTime=7-0 DefaultTime=1-0
PartitionName=large Nodes=x[1-8] MaxTime=7-0
PartitionName=short Nodes=x[1-8] MaxTime=60
PartitionName=gpu_a Nodes=g[1-4] MaxTime=7-0
PartitionName=bigmem Nodes=m[1-2] MaxTime=7-0
PartitionName=mixed Nodes=ALL MaxTime=7-0
"""
GRES = """NodeName=g[1-4] Name=gpu Type=a100 File=/dev/nvidia[0-1] Cores=0-31
NodeName=g[1-4] Name=gpu Type=a100 File=/dev/nvidia[2-3] Cores=32-63
"""
ACCOUNTS = ["add account physics", "add account astro,optics Parent=physics", "add account law",
            "add user lab1,lab2 Account=astro,optics,law DefaultAccount=astro", "add user lab3 Account=law"]
HERO = "scontrol create reservation ReservationName=hero StartTime=now Duration=60 Users=lab1 Nodes=x[5-8]"
YESTERDAY, TODAY = (datetime.date.today() - datetime.timedelta(days) for days in (1, 0))


@pytest.fixture(scope="module")
def cluster(start):
    return start(Site(NODES, ACCOUNTS, GRES))


def refused(cluster, arguments, *words, user="lab1", has_fix=True):
    """The job is refused with these words, check agrees, and each fix starts."""
    result = cluster.sbatch(arguments, user)
    message = sgates_own(result.stderr)
    assert result.returncode == 1 and has_figures(unwrapped(message), *words), (arguments, result.stderr)
    assert len(message.splitlines()) <= 10
    assert cluster.run(f"sgate check {arguments} --wrap true", user).returncode in (1, 75)
    assert fixes(result.stderr) or not has_fix, result.stderr
    for fix in fixes(result.stderr) if has_fix else []:
        started(cluster, f"{arguments} {fix}", user)
    return result.stderr


def update(cluster, job, change):
    return cluster.run(f"scontrol update JobId={job} {change}", "lab1").returncode


def cookbook():
    page = (TOP / "docs" / "rules.md").read_text().split("## Cookbook")[1].split("\n## ")[0]
    return {int(number): lines for number, lines in re.findall(r"(?m)^    # (\d+)\..*\n((?:    [^#].*\n)+)", page)}


# For each recipe: a job that it refuses, the key to blame, and a job that it lets start.
RECIPES = {
    1: ("-p gpu_a", "MinGPUs", "-p gpu_a --gpus=1"),
    2: ("-p gpu_a --gres=gpu:1 -c 17", "MaxCoresPerGPU", "-p gpu_a --gres=gpu:2 -c 32 --mem=240G"),
    3: ("-p bigmem --mem=100G", "MinMemPerNode", "-p bigmem -n 8 --mem-per-cpu=100G"),
    4: ("-N 2 -n 40", "WholeNodes", "-N 2 -n 80"),
    5: ("-p short --exclusive", "WholeNodes", "-p short --exclusive=user"),
    6: ("-p large -N 2", "MinNodes", "-p large -n 160"),
    7: ("-A law", "Require", "-A law -t 5"),
    8: ("srun -t 5:00:00", "MaxTime", "-t 5:00:00"),
    9: ("-p gpu_a -a 1-5 --gres=gpu:4", "MaxSubmitGPUs", "-p gpu_a -a 1-4 --gres=gpu:4"),
    10: ("-N 3", "MaxNodes", "-N 3 --reservation=hero")}


@pytest.mark.parametrize("number", range(1, 11))
def test_a_recipe_of_the_cookbook(cluster, number):
    bad, key, good = RECIPES[number]
    cluster.put_in_force(cookbook()[number])
    if "hero" in good:
        cluster.admin(HERO)
    if bad.startswith("srun"):
        assert key in cluster.run(f"{bad} true", "lab1").stderr
    else:
        refused(cluster, bad, key)
    started(cluster, good)


@pytest.mark.parametrize("no_nodes", ["-N 0", "--nodelist="])
def test_a_node_count_of_zero_is_no_way_round_a_rule(cluster, no_nodes):
    """Slurm 26.05 gives such a job nodes for its tasks, and older releases refuse it."""
    cluster.put_in_force("MinCores=4\n")
    assert cluster.sbatch(f"{no_nodes} -n 2").returncode == 1


def test_gpus_are_counted_however_they_are_spelt(cluster):
    cluster.put_in_force("Partition=gpu* MinGPUs=2 MaxGPUs=3\n")
    refused(cluster, "-p gpu_a -N 0-4 -n 4", 0, 2, "MinGPUs")
    for few in ("--gres=gpu", "--gpus=a100:1", "--gpus-per-node=1", "-n 1 --gpus-per-task=1"):
        refused(cluster, f"-p gpu_a {few}", 1, 2, "MinGPUs")
    for many in ("--gres=gpu:a100:4", "-N 2 --gpus-per-node=2", "-n 4 --gpus-per-task=1", "--gpus=4"):
        refused(cluster, f"-p gpu_a {many}", 4, 3, "MaxGPUs")
    for many in ("--exclusive", "--sockets-per-node=2 --gpus-per-socket=2", "--gpus=2 : -p gpu_a --gpus=2"):
        refused(cluster, f"-p gpu_a {many}", 4, 3, "MaxGPUs", has_fix=False)
    assert started(cluster, "-p gpu_a -N 1-4 --gres=gpu:1")["NumNodes"] == "3"
    assert started(cluster, "-p gpu_a,xeon40")["Partition"] == "xeon40"
    job = cluster.submit("-H -p gpu_a --gres=gpu:2")
    changes = ("Gres=gpu:4", "Gres=gpu:1", "NumNodes=2", "Gres=gpu:3")
    assert [update(cluster, job, change) for change in changes] == [1, 1, 1, 0]
    assert update(cluster, cluster.submit("-H"), "Partition=gpu_a") == 1


def test_memory_per_node_and_per_gpu(cluster):
    cluster.put_in_force("Partition=mixed,xeon40 MaxMemPerNode=190000\nPartition=mixed MaxMemPerNode=200G\n"
                         "Partition=gpu_a MaxMemPerGPU=100G\nPartition=bigmem MinMemPerNode=700G\n")
    for arguments in ("--mem=0", "--mem=191000", "-N 1 -n 10 --mem-per-cpu=19100"):
        refused(cluster, arguments, "190000M", "MaxMemPerNode")
    for arguments in ("--gpus=1 --mem=101G", "--gpus=2 --mem-per-gpu=101G", "--gres=gpu:4 --mem=0"):
        refused(cluster, f"-p gpu_a {arguments}", "MaxMemPerGPU")
    refused(cluster, "-p bigmem -c 4", "4000M", "MinMemPerNode")
    started(cluster, "-p bigmem --mem=0")
    # Only some of the nodes have too much, and Slurm would put 40 of the 42 tasks on one.
    cluster.admin(HERO)
    assert started(cluster, "-p mixed -N 4 --mem=0")["NodeList"] == "x[1-4]"
    assert {len(cpus) for cpus in started(cluster, "-N 2 -n 42 --mem-per-cpu=4790")["cpus"]} == {21}


def test_max_sockets_holds_on_busy_nodes(cluster):
    cluster.put_in_force("Group=stud* MaxSockets=1\nGroup=students Partition=bigmem MaxSockets=2\n")
    for blocker in ("-N 7 --ntasks-per-node=30", "-p gpu_a -N 4 --ntasks-per-node=20 --gres=gpu:1"):
        cluster.wait_started(cluster.submit(f"{blocker} -m block:cyclic"))
    cases = [("-n 8", 20, 1), ("-c 4", 20, 1), ("-N 3 -n 9", 20, 1), ("-p bigmem -c 32", 16, 2),
             ("-p gpu_a -N 2 -n 24", 32, 1), ("-p gpu_a --gpus=1 -c 16", 32, 1),
             ("-p gpu_a -N 2 --ntasks-per-node=4 --gres=gpu:1", 32, 1), ("-p gpu_a -N 1 -n 4 --gres=gpu:3", 32, 1)]
    if slurm_version() >= (25, 11):  # No option keeps a job with several GPUs on one socket there.
        refused(cluster, cases.pop()[0], "MaxSockets", user="lab2", has_fix=False)
    for arguments, size, most in cases:
        sockets = [len({cpu // size for cpu in cpus}) for cpus in started(cluster, arguments, "lab2")["cpus"]]
        assert max(sockets) == most, arguments
    cluster.cancel_all()
    refused(cluster, "-N 1 -n 21", 2, 1, "MaxSockets", user="lab2")
    refused(cluster, "--exclusive", "MaxSockets", user="lab2")
    started(cluster, "--exclusive")


def test_a_minimum_raises_a_range_and_no_fixed_count(cluster):
    cluster.put_in_force("Partition=xeon40 MinNodes=3\nPartition=bigmem MinCores=4\n")
    job = cluster.submit("-H -N 1-4")
    assert cluster.job(job)["NumNodes"] == "3-4" and update(cluster, job, "NumNodes=2-2") == 1
    refused(cluster, "-n 8", 1, 3, "MinNodes")
    refused(cluster, "-p bigmem -n 4", 2, 4, "MinCores")
    started(cluster, "-p bigmem -n 4 --hint=nomultithread")


def test_max_time_is_also_the_default_where_that_is_longer(cluster):
    cluster.put_in_force("Account=astro MaxTime=4:00:00\n")
    limits = {arguments: started(cluster, arguments)["TimeLimit"]
              for arguments in ("", "-p large", "-p short", "-t 5", "-A law")}
    assert list(limits.values()) == ["04:00:00", "04:00:00", "01:00:00", "00:05:00", "1-00:00:00"]
    # It is held at first, since backfill may start it with its --time-min.
    job = cluster.submit("-H -t 9:00:00 --time-min=60")
    assert cluster.job(job)["TimeLimit"] == "04:00:00"
    cluster.admin(f"scontrol release {job}")
    cluster.wait_started(job)
    cluster.admin(f"scancel {job}")
    for arguments in ("-t 241", "-t 2-0 --time-min=5:00:00", "-a 1-3 -t 1-0"):
        refused(cluster, arguments, "4:00:00", "MaxTime", has_fix="min" not in arguments)
    job = cluster.submit("-H")
    assert [update(cluster, job, f"TimeLimit={time}") for time in ("5:00:00", "+1", "60")] == [1, 1, 0]
    unnamed, named = cluster.submit("-H -A law"), cluster.submit("-H -A law -t 1-0")
    assert [update(cluster, job, "Account=astro") for job in (unnamed, named)] == [0, 1]
    assert cluster.job(unnamed)["TimeLimit"] == "04:00:00"


def test_max_time_keeps_a_job_without_a_time_to_the_listed_partition_that_has_its_nodes(cluster):
    cluster.put_in_force("MaxTime=4:00:00\n")
    assert started(cluster, "-p short,gpu_a -w x1")["TimeLimit"] == "01:00:00"
    assert started(cluster, "-p short,gpu_a --gres=gpu:1")["TimeLimit"] == "04:00:00"


def test_the_minimum_of_one_listed_partition_does_not_close_another(cluster):
    cluster.put_in_force("Partition=gpu* MinGPUs=1\nPartition=bigmem MinMemPerNode=700G\n")
    assert started(cluster, "-p xeon40,gpu_a --exclusive")["Partition"] == "xeon40"
    assert started(cluster, "-p xeon40,bigmem --mem=0")["Partition"] == "xeon40"


def test_a_job_loses_a_preference_for_nodes_that_a_rule_excludes(cluster):
    cluster.put_in_force("MaxMemPerNode=200G\n")
    assert started(cluster, "-p mixed --mem=0 --prefer=fat")["NodeList"].startswith("x")


def test_a_job_loses_a_preference_that_would_take_it_past_a_cap(cluster):
    cluster.put_in_force("MaxNodes=1\n")
    assert started(cluster, "-p mixed --prefer=fat*2")["NumNodes"] == "1"


def test_a_preference_is_also_lost_in_a_shorter_list_and_behind_a_full_sum(cluster):
    cluster.put_in_force("Partition=mixed MaxMemPerNode=200G MaxSubmitNodes=1\nPartition=xeon40 MinGPUs=1\n")
    assert cluster.job(cluster.submit("-H -p mixed,xeon40 --mem=0 --prefer=fat"))["Partition"] == "mixed"
    assert cluster.run("sgate check -p mixed --mem=0 --prefer=fat --wrap true", "lab1").returncode == 75
    cluster.cancel_all()


def test_a_list_loses_only_the_partition_whose_rule_would_close_another(cluster):
    cluster.put_in_force("Partition=gpu* MinGPUs=1\n")
    job = cluster.submit("-H -p xeon40,gpu_a,large --exclusive")
    assert sorted(cluster.job(job)["Partition"].split(",")) == ["large", "xeon40"]
    cluster.cancel_all()


@pytest.mark.parametrize("rule, arguments", [
    ("WholeNodes=always", "-n 4 -s"),
    ("MinCores=4", "-p gpu_a -n 1 --tres-per-task=gres/gpu=1,cpu=2"),
    ("MinCores=4", "-p gpu_a --gpus=1 --tres-per-task=cpu=2"),
    ("MinGPUs=2", "-p gpu_a -n 1 --tres-per-task=gres/gpu=1")])
def test_no_fix_has_an_option_that_sbatch_refuses_beside_the_users(cluster, rule, arguments):
    cluster.put_in_force(rule + "\n")
    result = cluster.sbatch(arguments)
    assert result.returncode != 0
    # Before 23.11, sbatch lacks --tres-per-task or spells its values otherwise.
    assert fixes(result.stderr) or "-s" in arguments.split() or slurm_version() < (23, 11)
    for fix in fixes(result.stderr):
        started(cluster, f"{arguments} {fix}")


def test_a_memory_cap_under_select_linear_counts_idle_threads_where_slurm_does(start):
    conf = CLOUD + """
SelectType=select/linear
SelectTypeParameters=CR_Memory
DefMemPerCPU=100
NodeName=n1 Sockets=2 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=1000
PartitionName=main Nodes=ALL Default=YES
"""
    cluster = start(Site(conf))
    job = cluster.submit("--threads-per-core=1")
    cluster.wait_started(job)
    is_within = "mem=400M" in cluster.admin(f"squeue -h -j {job} -O tres-alloc:100")
    cluster.put_in_force("MaxMemPerNode=400\n")
    assert (cluster.sbatch("--threads-per-core=1").returncode == 0) == is_within


def test_the_memory_of_a_node_follows_the_gpus_that_it_must_hold(cluster):
    cluster.put_in_force("MinMemPerNode=400G\n")
    started(cluster, "-p gpu_a -N 2 --gpus=8 --mem-per-gpu=100G")
    refused(cluster, "-p gpu_a -N 2 --gpus=7 --mem-per-gpu=100G", "300G", "MinMemPerNode", has_fix=False)


def test_a_minimum_trims_a_list_of_node_counts(cluster):
    cluster.put_in_force("MinNodes=3\n")
    blocker = cluster.submit("-N 6 --exclusive")
    cluster.wait_started(blocker)
    job = cluster.submit("-N 2,4" if slurm_version() >= (23, 2) else "-N 2-4")  # older releases have no lists
    wait_for(lambda: cluster.job(job)["Reason"] != "None" or cluster.job(job)["JobState"] != "PENDING", "a try")
    assert cluster.job(job)["JobState"] == "PENDING"
    cluster.admin(f"scancel {blocker}")
    cluster.wait_started(job)
    assert cluster.job(job)["NumNodes"] == "4"


def test_specialised_cores_are_no_way_to_a_whole_node(start):
    cluster = start(Site(NODES + "AllowSpecResourcesUsage=YES\n", ACCOUNTS, GRES), policy="WholeNodes=never")
    assert "it may not take whole nodes with --core-spec" in cluster.sbatch("-n 1 -S 0").stderr
    assert not cluster.queue()


def test_a_change_of_qos_does_not_take_a_job_past_max_time(start):
    """Some releases give the job the MaxWall of its new QOS."""
    accounts = ["add qos long MaxWall=7-0", "add qos over MaxWall=7-0 Flags=PartitionTimeLimit", "add account lab",
                "add user lab1 Account=lab QOS=normal,long,over DefaultQOS=normal"]
    cluster = start(Site(NODES + "EnforcePartLimits=ALL\n", accounts, GRES), policy="MaxTime=4:00:00")
    job = cluster.submit("-H -t 60")
    assert update(cluster, job, "QOS=long") == 0
    assert (cluster.job(job)["QOS"], cluster.job(job)["TimeLimit"]) == ("long", "01:00:00")
    assert started(cluster, "-p short -q over")["TimeLimit"] == "04:00:00"
    older_than_its_cap = cluster.submit("-H -t 60 -N 2")
    cluster.set_policy("MaxTime=4:00:00 MaxNodes=1")
    assert update(cluster, older_than_its_cap, "QOS=long") == 0
    assert cluster.job(older_than_its_cap)["TimeLimit"] == "01:00:00"


def test_limits_lists_the_reservations_that_rules_name_among_many(cluster):
    cluster.put_in_force("MaxNodes=2\nReservation=r9 Exempt=yes\n")
    for day in range(1, 10):
        cluster.admin(f"scontrol create reservation ReservationName=r{day} StartTime=now+{day}days Duration=60 "
                      "Users=lab1 Nodes=x1")
    assert "reservation r9: Exempt=yes" in cluster.run("sgate limits -A astro -p short", "lab1").stdout


def test_a_name_that_is_unknown_when_the_policy_is_read_holds_once_it_is_known(cluster):
    cluster.put_in_force("Group=newcomers MaxNodes=1\n")
    assert "there is no group 'newcomers'" in cluster.log()
    with open("/etc/group", "a") as groups:  # The sandbox has its own.
        groups.write("newcomers:x:69999:lab3\n")
    wait_for(lambda: "MaxNodes" in cluster.sbatch("--test-only -N 2", "lab3").stderr, "the group to be learnt")


def test_required_options_are_named_and_hold_for_an_update(cluster):
    cluster.put_in_force("Account=astro Require=time,partition,account,mem,nodes\n")
    said = refused(cluster, "-n 2", "--time", "--partition", "--account", "--mem", "--nodes")
    assert fixes(said)[0] == "--time=1-00:00:00 --partition=xeon40 --account=astro --mem-per-cpu=1000M --nodes=1"
    assert "must give --nodes" in cluster.run("srun -t 5 -p short -A astro --mem=1G true", "lab1").stderr
    job = cluster.submit("-H -A law -p xeon40 --mem=1G -N 1")
    assert [update(cluster, job, change) for change in ("Account=astro", "TimeLimit=5", "Account=astro")] == [1, 0, 0]


def test_a_sum_over_an_account_counts_all_its_users(cluster):
    cluster.put_in_force("ParentAccount=physics MaxSubmitNodes=4 SumOver=account\nAccount=law MaxSubmitGPUs=6\n")
    first = cluster.submit("-H -N 3")
    assert "no room now" in refused(cluster, "-N 2", 2, 4, 3, "account", user="lab2", has_fix=False)
    listing = cluster.run("sgate limits -p short", "lab2").stdout
    assert re.search(r"MaxSubmitNodes +3 +4 +1 +site rule, all users", listing), listing
    other = cluster.submit("-H -N 3 -A optics")
    assert update(cluster, other, "Account=astro") == 1
    assert update(cluster, first, "Account=law") == update(cluster, other, "Account=astro") == 0
    cluster.submit("-H -N 4 -A optics", "lab2")
    assert cluster.sbatch("-N 2", "lab2").returncode == 1
    cluster.wait_started(cluster.submit("-A law -p gpu_a --exclusive"))
    refused(cluster, "-A law -p gpu_a --gpus=3", 3, 6, 4, "MaxSubmitGPUs", has_fix=False)
    cluster.submit("-A law -p gpu_a --gpus=2")
    cluster.submit("-A law -n 2")


def test_a_users_sum_covers_every_account_below_the_parent(cluster):
    cluster.put_in_force("ParentAccount=physics MaxSubmitNodes=4\n")
    for arguments in ("-A astro -N 2", "-A optics -N 2", "-A law -N 8"):
        cluster.submit(f"-H {arguments}")
    assert cluster.sbatch().returncode == 1 and cluster.sbatch(user="lab2").returncode == 0


def test_job_types_days_exemptions_and_messages(cluster):
    cluster.put_in_force(f'Reservation=her* Exempt=yes\nMaxNodes=2 Message="voir le guide # 3 à N=2"\n'
                         f"Users=lab2 Until={TODAY} MaxNodes=3\nUser=lab1 Until={YESTERDAY} MaxNodes=3\n"
                         "JobType=interactive MaxCores=2\n")
    assert "the site says: voir le guide # 3 à N=2\n" in refused(cluster, "-N 3", "MaxNodes")
    started(cluster, "-N 3", "lab2")
    for command in ("srun -n 3 true", "salloc -n 3 true", "srun --test-only -n 3 true", "salloc -n 1 : -n 3 true"):
        assert "MaxCores" in cluster.run(command, "lab1").stderr, command
    for arguments in ("-H -n 3 : -n 3", "--test-only -n 3 : -n 3"):
        assert cluster.sbatch(arguments).returncode == 0
    cluster.admin(HERO)
    job = cluster.submit("-H -N 4 --reservation=hero")
    assert update(cluster, job, "ReservationName=") == 1
    assert "can never start" in cluster.sbatch("--reservation=hero -t 8-0").stderr
    listing = cluster.run("sgate limits -A astro -p short", "lab1").stdout
    assert "interactive: MaxCores=2" in listing and "reservation hero: Exempt=yes" in listing
    assert f"MaxNodes=3 (until {TODAY})" in cluster.run("sgate limits", "lab2").stdout


def test_an_update_finds_no_way_around_a_rule(cluster):
    cluster.put_in_force("")
    old = cluster.submit("-H -t 2-0")
    cluster.set_policy("", "MaxNodes=2\nPartition=xeon40 MaxTime=1-0\nPartition=large MaxTime=60 WholeNodes=never\n"
                           "Reservation=hero Exempt=yes\n")
    assert update(cluster, old, "NumNodes=1-8 NumTasks=8") == 0 and cluster.job(old)["NumNodes"] == "1-2"
    whole = cluster.submit("-H -t 5 --exclusive")
    assert update(cluster, whole, "Partition=large OverSubscribe=yes") == 1
    assert cluster.job(whole)["Partition"] == "xeon40"
    late = cluster.submit("-H -p large --begin=now+5days --deadline=now+7230minutes")
    assert update(cluster, late, "StartTime=now") == 0 and cluster.job(late)["TimeLimit"] == "01:00:00"
    cluster.admin(HERO)
    wide = cluster.submit("-N 4 --reservation=hero --begin=now+1days")
    cluster.admin("scontrol update ReservationName=hero EndTime=now+1")
    wait_for(lambda: "Reservation" not in cluster.job(wide), "the reservation to go")
    assert cluster.run(f"scontrol release {wide}", "lab1").returncode == 1


def test_a_job_in_a_reservation_of_cores_is_not_left_with_a_partition_of_whole_nodes(start):
    cluster = start(Site(NODES + "PartitionName=whole Nodes=x[1-8] OverSubscribe=EXCLUSIVE\n", ACCOUNTS, GRES),
                    policy="WholeNodes=always")
    reserve_cores(cluster, "half", "lab1", "x[1-2]", 20)
    assert "WholeNodes" in cluster.sbatch("-p xeon40,whole --reservation=half").stderr and not cluster.queue()
    assert started(cluster, "-p xeon40,whole")["Partition"] == "whole"


def test_a_trial_changes_no_job_and_is_counted(cluster):
    cluster.put_in_force("Mode=warn MaxTime=60\nPartition=gpu_a MinGPUs=1\n")
    result = cluster.sbatch("-H -p gpu_a -t 5")
    assert result.returncode == 0 and "on trial would refuse" in result.stderr
    job = cluster.job(cluster.submit("-H"))
    assert (job["TimeLimit"], job["AdminComment"]) == ("1-00:00:00", "sgate:trial=changed")
    counted = json.loads(cluster.admin("sgate stats --json"))["rules"]
    assert [(rule["key"], rule["action"], rule["count"]) for rule in counted] == [("MinGPUs", "would_refuse", 1)]


def test_included_files_are_read_in_place_and_kept_with_the_last_good_policy(cluster):
    (cluster.dir / "rules.d").mkdir()
    included = cluster.dir / "rules.d" / "a.conf"
    included.write_text("\r\nPartitionName=DEFAULT MaxNodes=2\r\n")
    cluster.put_in_force("MaxNodes=1\ninclude rules.d/*.conf\nAccounts=law MaxNodes=3\n")
    refused(cluster, "-N 3", f"{included}:2")
    started(cluster, "-N 3 -A law")
    included.write_text("Include ../rules.conf\n")
    cluster.restart()
    wait_for(lambda: "includes itself" in cluster.log(), "the fault to be logged")
    refused(cluster, "-N 3", f"{included}:2")
    (cluster.dir / "rules.conf").write_text("Include gone.d/*.conf\n")
    assert f"cannot read {cluster.dir}/gone.d" in unwrapped(cluster.run("sgate doctor").stdout)


def test_the_doctor_names_lines_that_do_nothing_or_refuse_everything(cluster):
    cluster.put_in_force("")
    draft = cluster.dir / "draft.conf"
    lines = {"policy-shadowed": "Partition=gpu_a MaxGPUs=2", "": "Partition=gpu* MaxGPUs=4",
             "policy-expired": f"Until={YESTERDAY} MaxNodes=1", "policy-contradiction": "Partition=short MinGPUs=1",
             "policy-matches-nothing": "User=lab3 ParentAccount=physics MaxNodes=1",
             "policy-unknown-partition": "Partition=cpu* MaxNodes=1", "policy-ignored": "User=guest* MaxNodes=1",
             "policy-unknown-reservation": "Reservation=hero Exempt=yes"}
    draft.write_text("\n".join(lines.values()))
    findings = json.loads(cluster.run(f"sgate doctor --json --rules {draft}").stdout)["findings"]
    assert {finding["id"]: re.findall(r"(?m)^\S+:(\d+):", finding["evidence"]) for finding in findings} == {
        name: [str(number)] for number, name in enumerate(lines, 1) if name}


def test_a_job_with_all_the_memory_of_its_nodes_fills_them_beside_a_reservation_of_cores(start):
    conf = CLOUD + """
SelectTypeParameters=CR_Core_Memory
NodeName=n[1-4] Sockets=1 CoresPerSocket=8 ThreadsPerCore=1 RealMemory=8000
NodeName=n[5-6] Sockets=1 CoresPerSocket=8 ThreadsPerCore=1 RealMemory=8000 Weight=5
PartitionName=main Nodes=ALL Default=YES
"""
    cluster = start(Site(conf))
    reserve_cores(cluster, "halves", "lab2", "n[1-4]", 4)
    cluster.put_in_force("WholeNodes=multinode\n")
    assert cluster.size_at_start("-n 16 --mem=0") == (2, 16)
