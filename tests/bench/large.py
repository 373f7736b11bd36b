"""Clusters of a given size."""
import pwd

from harness.cluster import Cluster
from harness.site import CLOUD, Site
from harness.tools import call

LIMITS = "MaxTRESPerJob=cpu=512,node=16 MaxWall=2-0"
ACCOUNTS_PER_USER = 10


def large_site(nodes: int) -> Site:
    half = nodes // 2
    conf = CLOUD.replace("sched_interval=1,bf_interval=1,batch_sched_delay=0",
                         "defer,sched_interval=3600,bf_interval=3600")
    return Site(conf + f"""
        MaxJobCount=1000000
        MaxArraySize=100001
        MessageTimeout=100
        SlurmctldDebug=info
        SelectTypeParameters=CR_Core_Memory
        DefMemPerCPU=1000
        NodeName=a[1-{half}] Sockets=2 CoresPerSocket=32 ThreadsPerCore=2 RealMemory=256000
        NodeName=b[1-{half}] Sockets=2 CoresPerSocket=24 ThreadsPerCore=1 RealMemory=192000
        PartitionName=main Nodes=ALL Default=YES MaxTime=7-0 MaxNodes=64 DefaultTime=60
        PartitionName=short Nodes=b[1-{half}] MaxTime=60 DefaultTime=10
    """, ["add account top GrpTRES=cpu=100000", f"add account lab Parent=top {LIMITS}"])


def add_associations(cluster: Cluster, count: int) -> None:
    """Ten to a user. The users who submit come last, which is Slurm's slowest place."""
    users = [f"u{n}" for n in range(count // ACCOUNTS_PER_USER)]
    known = {entry.pw_name for entry in pwd.getpwall()}
    with open("/etc/passwd", "a") as passwd:
        passwd.writelines(f"{user}:x:{100000 + n}:65534::/:/bin/false\n"
                          for n, user in enumerate(users) if user not in known)
    cluster.daemons["slurmctld"].stop()
    cluster.admin("sacctmgr -i add user u0 Account=lab")
    database = f"mariadb --no-defaults -S {cluster.services.dir}/db.sock lab{cluster.port}"
    # sacctmgr would take hours. These rows hang from account lab, as u0's does.
    columns = [row.split()[0] for row in cluster.admin(f"{database} -Ne 'describe lab_assoc_table'").splitlines()]
    copied = ",".join(f"`{name}`" for name in columns if name not in ("id_assoc", "user", "partition", "lft", "rgt"))
    rows = len(users) * ACCOUNTS_PER_USER - 1
    cluster.run(database, stdin=f"""
        select rgt into @end from lab_assoc_table where user='u0';
        update lab_assoc_table set rgt=rgt+2*{rows} where rgt>@end;
        update lab_assoc_table set lft=lft+2*{rows} where lft>@end;
        insert into user_table (creation_time,name) select 1,concat('u',seq) from seq_1_to_{len(users) - 1};
        insert into lab_assoc_table (user,`partition`,lft,rgt,{copied})
          select concat('u',seq div 10),if(seq%10,concat('p',seq%10),''),@end+2*seq-1,@end+2*seq,{copied}
          from lab_assoc_table, seq_1_to_{rows} where user='u0';""").check_returncode()
    cluster.admin("sacctmgr -i add user lab1,lab3 Account=lab")
    cluster.admin("sacctmgr -i add user lab2 Account=lab MaxSubmitJobs=1")
    cluster.start_controller()


def fill_queue(cluster: Cluster, jobs: int, user: str = "lab3") -> None:
    assert {error for error, _ in call(cluster, jobs, user=user)} <= {0}
