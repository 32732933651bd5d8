"""Lay out a working folder with the workflow and its config, for an install without a clone."""

import argparse
import shlex
import shutil
from pathlib import Path

from twa.errors import UserError
from twa.settings.home import packaged_home

_LINKS = {"profiles": "workflow/profiles", "slurm": "workflow/profiles/slurm"}
"""Snakemake finds profiles only at the top."""
_FOLDERS = ("figures", "profiles", "protocols", "tables")
_FILES = ("config.yaml", "workflow/claims.yaml", "workflow/paper.yaml")
"""What a user may edit. The rules stay in the package, so that an upgrade brings new ones."""
_SNAKEFILE = """\
import twa


include: twa.SNAKEFILE


rule all:
    default_target: True
    input:
        rules.quickstart.input,


# Your own rules go here.
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")


def run(arguments: argparse.Namespace) -> None:
    folder, home = arguments.folder, packaged_home()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} is not an empty folder, and is left as it is. Name a new one.")
    files = [home / name for name in _FILES]
    for name in _FOLDERS:
        files += [file for file in (home / "workflow" / name).rglob("*") if file.is_file()]
    for file in files:
        copy = folder / file.relative_to(home)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)  # Without the mode: an install may be read-only.
    (folder / "Snakefile").write_text(_SNAKEFILE, encoding="utf-8")
    for name, target in _LINKS.items():
        try:
            (folder / name).symlink_to(target)
        except OSError:  # Some file systems have no links.
            shutil.copytree(folder / target, folder / name)
    print(f"For the quick start, run: cd {shlex.quote(str(folder))} && snakemake")
