"""Counts the failures in the lines of job.sh. Under a rule of sgate's, no mpirun may fail."""
import sys
from collections import defaultdict

SPLITS = {f"{first}+{second}" for first in range(5) for second in range(5) if first + second >= 2}


def main(path: str) -> int:
    rows = [line.split(maxsplit=5) for line in open(path)]
    splits: dict[tuple[str, ...], dict[str, bool]] = defaultdict(dict)
    for partition, cores, version, binding, result, *words in rows:
        splits[partition, version, binding][cores] = result == "ok"
        if result != "ok" and partition != "plain":
            print(partition, cores, version, binding, *words)
    checks = []
    for (partition, version, binding), results in sorted(splits.items()):
        failed = [cores for cores, ok in results.items() if not ok]
        print(f"{partition:9} Open MPI {version}, binding {binding:8} {len(failed)} of {len(results)} failed", *failed)
        if partition != "plain":
            checks.append(not failed)
        if partition in ("plain", "mapping"):
            checks.append(set(results) == SPLITS)
    # Unless plain Slurm shows the fault, the rest proves nothing.
    checks += [len(splits) == 4 * 2 * 3, not all(splits["plain", "4", "socket"].values())]
    print(f"{sum(checks)} passed, {checks.count(False)} failed")
    return 0 if all(checks) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
