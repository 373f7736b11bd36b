"""Benchmarks and long runs. Each prints its figures beside a reference from the same run."""
