"""src/slurm/coverage.cpp against the headers of the Slurm that sgate is built for."""
import re

import pytest

from harness.installation import header, source_file
from harness.services import TOP

TABLE = (TOP / "src/slurm/coverage.cpp").read_text()


def bits_in(text, prefix):
    """The flags of one bit that start with the prefix, as pairs of the rest of the name and the bit."""
    found = re.findall(rf"\b(?:{prefix})(\w+)\s+=?\s*(?:SLURM_BIT\((\d+)\)|(0x[0-9a-fA-F]+))", text)
    return {(name, int(bit) if bit else int(mask, 16).bit_length() - 1) for name, bit, mask in found
            if bit or int(mask, 16).bit_count() == 1}


def between(text, first, last):
    return text[text.index(first):text.index(last, text.index(first))]


def job_flags():
    """They share no prefix, but stand together with rising bits."""
    text = header("slurm.h")
    flags = re.findall(r"(\w+)\s+=?\s*SLURM_BIT\((\d+)\)", text[text.index("KILL_INV_DEP"):])
    count = next(n for n in range(1, len(flags)) if int(flags[n][1]) < int(flags[n - 1][1]))
    return {(name, int(bit)) for name, bit in flags[:count]}


FLAGS = {
    "Job": job_flags,
    "Select": lambda: bits_in(header("slurm.h"), "CR_|SELECT_"),
    "Priority": lambda: bits_in(header("slurm.h"), "PRIORITY_FLAGS_"),
    "Qos": lambda: bits_in(header("slurmdb.h"), "QOS_FLAG_"),
    "Partition": lambda: bits_in(header("slurm.h"), "PART_FLAG_"),
    "Gres": lambda: bits_in(source_file("src/*/gres.h"), "GRES_CONF_")}


def test_every_field_of_a_job_request_is_in_the_table():
    fields = re.findall(r"(\w+)(?:\[\w+\])?;", between(header("slurm.h"), "struct job_descriptor {", "} job_desc"))
    listed = " ".join(re.findall(r'"(.*?)"', between(TABLE, "auto kFields", "});"))).split()
    assert len(fields) > 100 and set(fields) - set(listed) == set()
    assert len(listed) == len(set(listed))


@pytest.mark.parametrize("kind", FLAGS)
def test_every_flag_is_in_the_table_with_its_bit(kind):
    rows = re.findall(r'"(\w+)", (\d+)', between(TABLE, f"k{kind}Flags =", "});"))
    flags = FLAGS[kind]()
    assert len(flags) > 8 and flags - {(name, int(bit)) for name, bit in rows} == set()
