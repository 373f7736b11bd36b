"""The Slurm that the tests run on: Debian's, or the one that --slurm and --slurm-source name."""
import os
import re
import sysconfig
from pathlib import Path

PREFIX = Path(os.environ.get("SGATE_SLURM") or "/usr")
SOURCE = Path(os.environ.get("SGATE_SLURM_SOURCE", ""))
_LIBRARIES = [PREFIX / "lib", PREFIX / "lib64", PREFIX / "lib" / sysconfig.get_config_var("MULTIARCH")]
PLUGINS = next(path.parent for folder in _LIBRARIES for path in folder.glob("slurm*/select_cons_tres.so"))
# For a program that uses libslurm.
COMPILER_OPTIONS = (f"-I{PREFIX}/include", f"-L{PLUGINS.parent}", f"-Wl,-rpath,{PLUGINS.parent}")


def has_plugin(name: str) -> bool:
    return (PLUGINS / f"{name}.so").exists()


def has_program(name: str) -> bool:
    return any((PREFIX / folder / name).exists() for folder in ("bin", "sbin"))


def _without_comments(path: Path) -> str:
    return re.sub(r"(?s)/\*.*?\*/|//[^\n]*", "", path.read_text())


def header(name: str) -> str:
    return _without_comments(PREFIX / "include" / "slurm" / name)


def source_file(pattern: str) -> str:
    return _without_comments(next(SOURCE.glob(pattern)))
