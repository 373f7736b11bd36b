# The sources of sgate doctor.
