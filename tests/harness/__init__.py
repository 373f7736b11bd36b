"""A private Slurm cluster for the demo, the tests and the benchmarks. Runs in scripts/sandbox."""
