"""The jobs that are due. Snakemake is asked, so that a plan cannot differ from what it would do."""

import argparse
import subprocess
from pathlib import Path

from twa.cli._project import snakemake_command
from twa.errors import UserError
from twa.paper.estimate.pending import Pending
from twa.paper.jobs.kinds import KINDS
from twa.paper.jobs.project import Project
from twa.system import layout


def pending_jobs(project: Project, arguments: argparse.Namespace) -> Pending:
    by_rule: dict[str, set[str]] = {kind.rule: set() for kind in KINDS.values()}
    for line in _summary(project, arguments).splitlines():
        if line.endswith("\tupdate pending"):
            file, _, rule, *_ = line.split("\t")
            if rule in by_rule:
                path = Path(file).relative_to(project.results).as_posix()
                by_rule[rule].add(layout.folder_of(path))
    return {rule: folders for rule, folders in by_rule.items() if folders}


def _summary(project: Project, arguments: argparse.Namespace) -> str:
    """Snakemake's table of the targets' files, each with its date and rule, and last its state."""
    command = snakemake_command(project.home / "Snakefile", arguments, *arguments.targets)
    done = subprocess.run([*command, "--summary"], capture_output=True, text=True)
    if done.returncode:
        after_progress = done.stderr.rpartition("jobs...\n")[2]  # "Building DAG of jobs..."
        raise UserError(after_progress.strip().rpartition("Error: ")[2])
    return done.stdout
