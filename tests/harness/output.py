"""Reading what sbatch prints."""
import re


def slurms_own(text: str) -> list[str]:
    """Slurm's lines of an error, without a heterogeneous job's component numbers."""
    lines = [re.sub(r"^\w+: error: (\d+: )?", "", line) for line in text.splitlines()
             if re.match(r"\w+: error: ", line)]
    return [line for line in lines if not line.startswith("sgate: ")]


def sgates_own(text: str) -> str:
    return "\n".join(re.findall(r"sgate: (.*)", text))


def fixes(text: str) -> list[str]:
    return re.findall(r"sgate: try: (.*)", text)


def has_figures(text: str, *figures: object) -> bool:
    return all(re.search(rf"(?<![\w.]){re.escape(str(figure))}(?!\w)", text) for figure in figures)


def unwrapped(text: str) -> str:
    """sgate's sentences on one line, wherever they were broken."""
    return " ".join(text.split())
