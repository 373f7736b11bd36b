"""A differential test of sgate against a plain slurmctld, on generated sites and requests."""
